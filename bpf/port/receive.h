/* SPDX-License-Identifier: MIT */
/* The first stages at any port: what the link did to a frame, flow control, and its class. */
#pragma once

#include "port/link.h"
#include "switch/route.h"

INLINE void count_received(struct dp_port *port, const struct dp_frame *frame)
{
	port->rx_frames++;
	port->rx_bytes += frame_bytes_with_fcs(frame);
}

/* Frames that end at the port, whatever node it belongs to. */
RARE_ROUTINE int receive_special(u32 index, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	const struct dp_packet *packet = &frame->packet;

	if (packet->kind == PACKET_FAULTY)
		return frame_drop(index, id, packet->drop_reason);
	if (packet->kind == PACKET_CREDIT)
		credit_receive(index, packet->credit.priority, packet->credit.limit_blocks);
	else
		counters_at(index)->global_pauses++;
	frame_free(id, frame);
	return 0;
}

/* A frame cannot be cut through to a faster port, which would run out of bytes to send. */
RARE_ROUTINE int port_must_store(u32 index, u32 id)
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

STAGE port_arrive(u32 index, u32 id)
{
	struct dp_port *port = port_at(index);
	struct dp_frame *frame = frame_at(id);

	if (UNLIKELY(frame->flags & FRAME_HEAD_ONLY) && port_must_store(index, id)) {
		frame->flags &= ~FRAME_HEAD_ONLY;
		frame->due_ps += bytes_time_ps(port->byte_time,
					       frame_wire_bytes(frame) - frame_head_bytes(frame));
		/* On a link that jitters or was shortened, it may have waited longer than that. */
		timer_set(arrival_timer(index), max_u64(frame->due_ps, CLOCK->now_ps));
		return STAGE_WAITING;
	}
	port->arriving.head = frame->next;
	timer_set(arrival_timer(index),
		  frame->next ? max_u64(frame_at(frame->next)->due_ps, CLOCK->now_ps) : NEVER_PS);
	if (UNLIKELY(port->impaired) && !link_survive(index, id))
		return STAGE_GONE;
	count_received(port, frame);
	if (UNLIKELY(frame->flags & FRAME_CORRUPT)) {
		/* A cut-through switch has sent the head on before it sees the FCS. */
		if (!(frame->flags & FRAME_HEAD_ONLY))
			return frame_drop(index, id, DROP_FCS);
		counters_at(index)->corrupt_passed++;
	}
	frame->flags &= ~FRAME_HEAD_ONLY;
	if (UNLIKELY(frame->packet.kind > PACKET_NOT_IP))
		return receive_special(index, id);
	return go_to(STAGE_CLASSIFY, index);
}

INLINE u8 packet_priority(const struct dp_port *port, const struct dp_packet *packet)
{
	if (UNLIKELY(packet->flags & PACKET_TAGGED) &&
	    (port->trust_pcp || packet->kind > PACKET_IP))
		return port->pcp_to_priority[bounded(packet->vlan_tci >> PCP_SHIFT, PRIORITIES)];
	return port->dscp_to_priority[bounded(packet->tos >> 2, DSCP_VALUES)];
}

STAGE port_classify(u32 index, u32 id)
{
	const struct dp_port *port = port_at(index);
	struct dp_frame *frame = frame_at(id);
	struct dp_group *group;

	/* Under credits a frame keeps the sender's class, as it would keep its virtual lane. */
	if (!port->credit_mask)
		frame->priority = packet_priority(port, &frame->packet);
	frame->in_port = index;
	group = group_at(class_index(index, frame->priority));
	group->rx_frames++;
	group->rx_bytes += frame_bytes_with_fcs(frame);
	if (port->role == ROLE_SWITCH)
		return go_to(UNLIKELY(port->unusual) ? STAGE_UNUSUAL : STAGE_LOOK_UP, index);
	if (port->role == ROLE_BUILTIN_NIC)
		return go_to(STAGE_BUILTIN_NIC, index);
	return go_to(port->role == ROLE_REAL_NIC ? STAGE_REAL_NIC : STAGE_FROM_HOST, index);
}

RARE_ROUTINE int receive_pause(u32 index, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	struct dp_port *port = port_at(index);

	port->pauses_arriving.head = frame->next;
	if (port->impaired && !link_survive(index, id))
		return 0;
	count_received(port, frame);
	if (frame->flags & FRAME_CORRUPT)
		return frame_drop(index, id, DROP_FCS);
	if (port->role == ROLE_HOST_SIDE)
		return frame_drop(index, id, DROP_HOST_PAUSE);
	NO_UNROLL
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		if (frame->packet.pfc.vector & BIT(priority))
			pfc_obey(index, priority,
				 frame->packet.pfc.quanta[bounded(priority, PRIORITIES)]);
	frame_free(id, frame);
	return 0;
}

/* A pause frame takes effect, a pause runs out, a refresh is due, or the watchdog looks. */
INLINE void on_pause_timer(u32 index)
{
	u32 id = port_at(index)->pauses_arriving.head;

	if (id && frame_at(id)->due_ps <= CLOCK->now_ps)
		receive_pause(index, id);
	pfc_review(index);
}
