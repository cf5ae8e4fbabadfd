/* SPDX-License-Identifier: MIT */
/* A frame's way through a switch, from its ingress port to an egress queue. */
#pragma once

#include "port/buffer.h"
#include "switch/balance.h"
#include "switch/ecn.h"

#define NO_PORT 0xffffffffU

/* CNPs belong in a lossy class, and nothing reacts to a mark on a CNP or an ACK. */
INLINE void count_misconfigured_roce(u32 index, const struct dp_port *port,
				     const struct dp_frame *frame)
{
	bool lossy = !(port->lossless_mask & BIT(frame->priority));
	bool not_ect = !(frame->packet.tos & ECN_MASK);

	if (UNLIKELY(lossy || not_ect) && frame->packet.opcode != OP_CNP &&
	    frame->packet.opcode != OP_ACK) {
		struct dp_port_counters *counters = counters_at(index);

		counters->roce_lossy += lossy;
		counters->roce_not_ect += not_ect;
	}
}

/* The egress port of an IP packet, or NO_PORT. */
ROUTINE u32 switch_route(u32 owner, u32 id)
{
	const struct dp_route *route = route_at(route_find(owner, id));

	if (route->path_count == 1)
		return route->first;
	return route->path_count ? balance(owner, route, &frame_at(id)->packet) : NO_PORT;
}

/* Returns 1 if the frame is now in a queue of port `out`. */
INLINE int switch_enqueue(u32 out, u32 id, const struct dp_frame *frame)
{
	const struct dp_port *port = port_at(out);

	if (UNLIKELY(!port->up))
		return queue_drop(out, id, DROP_LINK_DOWN);
	if (UNLIKELY(port->discard_mask & BIT(frame->priority)))
		return queue_drop(out, id, DROP_WATCHDOG);
	if (!ecn_passes(out, queue_at(class_index(out, frame->priority)), id, true))
		return 0;
	return buffer_admit(out, id) && queue_push(out, id);
}

/* Takes a classified frame. Returns 1 if the frame is now in a queue. */
ROUTINE int switch_receive(u32 index, u32 id)
{
	const struct dp_port *port = port_at(index);
	struct dp_frame *frame = frame_at(id);
	struct dp_packet *packet = &frame->packet;
	u32 out;

	if (UNLIKELY(packet->flags & PACKET_MULTICAST)) {
		counters_at(index)->link_local_frames++;
		frame_free(id, frame);
		return 0;
	}
	if (UNLIKELY(packet->kind > PACKET_IP))
		return frame_drop(index, id, DROP_NOT_IP);
	if (packet->kind == PACKET_ROCE)
		count_misconfigured_roce(index, port, frame);
	if (UNLIKELY(port->discard_mask & BIT(frame->priority))) {
		group_at(class_index(index, frame->priority))->watchdog_drops++;
		return frame_drop(index, id, DROP_WATCHDOG);
	}
	if (UNLIKELY(packet->ttl <= 1))
		return frame_drop(index, id, DROP_TTL);
	out = switch_route(port->owner, id);
	if (UNLIKELY(out == NO_PORT))
		return frame_drop(index, id, DROP_NO_ROUTE);
	packet->ttl--;
	frame->flags |= FRAME_ROUTED;
	return switch_enqueue(out, id, frame);
}

/* A frame cannot be cut through to a faster port, which would run out of bytes to send. */
RARE_ROUTINE int switch_must_store(u32 index, u32 id)
{
	const struct dp_port *port = port_at(index);
	const struct dp_route *route;

	if (frame_at(id)->packet.kind > PACKET_IP)
		return true;
	route = route_at(route_find(port->owner, id));
	NO_UNROLL
	for (u32 i = 0; i < MAX_PATHS && i < route->path_count; i++)
		if (port_at(route_port(route, i))->byte_time < port->byte_time)
			return true;
	return false;
}
