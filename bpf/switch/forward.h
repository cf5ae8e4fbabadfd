/* SPDX-License-Identifier: MIT */
/* A switch's routing stages, from a classified frame to its egress port. */
#pragma once

#include "switch/balance.h"
#include "switch/cpu.h"
#include "switch/neighbour.h"

/* CNPs belong in a lossy class, and nothing reacts to a mark on a CNP or an ACK. */
INLINE void count_misconfigured_roce(u32 index, const struct dp_port *port,
				     const struct dp_frame *frame)
{
	bool lossy = !(port->lossless_mask & BIT(frame->priority));
	bool not_ect = !(frame->packet.tos & ECN_MASK);
	bool marked = packet_is_marked(&frame->packet);

	if (UNLIKELY(lossy || not_ect || marked) && frame->packet.opcode != OP_CNP &&
	    frame->packet.opcode != OP_ACK) {
		struct dp_port_counters *counters = counters_at(index);

		/* Where a switch trims, a lossy class is no mistake. */
		counters->roce_lossy +=
			lossy && !(switch_at(port->owner)->trims && frame->flags & FRAME_BUILT);
		counters->roce_not_ect += not_ect;
		counters->roce_already_marked += marked;
	}
}

/* What a port does with any frame, routed or bridged. Returns false if it has dropped it. */
INLINE bool switch_screen(u32 index, const struct dp_port *port, u32 id,
			  const struct dp_frame *frame)
{
	if (frame->packet.kind == PACKET_ROCE)
		count_misconfigured_roce(index, port, frame);
	if (!UNLIKELY(port->discard_mask & BIT(frame->priority)))
		return true;
	group_at(class_index(index, frame->priority))->watchdog_drops++;
	return frame_drop(index, id, DROP_WATCHDOG);
}

RARE_STAGE frame_end_on_link(u32 index, u32 id)
{
	counters_at(index)->link_local_frames++;
	frame_free(id, frame_at(id));
	return STAGE_GONE;
}

INLINE bool packet_is_routable(const struct dp_packet *packet)
{
	return !(packet->flags & PACKET_MULTICAST) && packet->kind <= PACKET_IP;
}

/* The TTL is checked only once the frame is known to go on (RFC 1812, 4.2.2.9). */
INLINE u64 switch_follow(u32 index, u32 id, struct dp_packet *packet, u32 route)
{
	if (UNLIKELY(!route_at(route)->path_count))
		return cpu_receive_unrouted(index, id, route);
	if (UNLIKELY(packet->ttl <= 1))
		return frame_trap(index, id, DROP_TTL);
	packet->ttl--;
	return go_to(STAGE_CHOOSE_PATH, route);
}

STAGE switch_look_up(u32 index, u32 id)
{
	const struct dp_port *port = port_at(index);
	struct dp_frame *frame = frame_at(id);

	if (UNLIKELY(!packet_is_routable(&frame->packet)))
		return cpu_receive_on_link(index, id);
	if (!switch_screen(index, port, id, frame))
		return STAGE_GONE;
	return switch_follow(index, id, &frame->packet, route_find(port->owner, id));
}

/* A lab's own link has a known peer. Behind an attached port, the next hop must be found. */
STAGE switch_choose_path(u32 route, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	const struct dp_port *port = port_at(frame->in_port);
	u32 out = balance(port->owner, route, id);

	if (MAY_NEED(outside) && UNLIKELY(CLOCK->has_routers)) {
		if (exceeds_ip_mtu(port_at(out), frame))
			return cpu_trap_oversize(out, id);
		if (port_at(out)->attachment)
			return go_to(STAGE_NEIGHBOUR, out);
	}
	frame->flags |= FRAME_ROUTED;
	return go_to(UNLIKELY(port->attachment) ? STAGE_TAG : STAGE_ADMIT, out);
}
