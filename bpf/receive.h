/* SPDX-License-Identifier: MIT */
/* What happens when a frame reaches a port. */
#pragma once

#include "nic/builtin.h"
#include "nic/real.h"
#include "port/link.h"
#include "switch/attached.h"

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

/* Returns 1 if the frame now holds buffer space. */
INLINE int receive_frame(u32 index, struct dp_port *port, u32 id, struct dp_frame *frame)
{
	struct dp_group *group;

	if (UNLIKELY(port->impaired) && !link_survive(index, id))
		return 0;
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
	/* Under credits a frame keeps the sender's class, as it would keep its virtual lane. */
	if (!port->credit_mask)
		frame->priority = port_classify(port, &frame->packet);
	frame->in_port = index;
	group = group_at(class_index(index, frame->priority));
	group->rx_frames++;
	group->rx_bytes += frame_bytes_with_fcs(frame);
	switch (port->role) {
	case ROLE_SWITCH:
		if (UNLIKELY(port->beside_attached))
			return attached_receive(index, id);
		return switch_receive(index, id);
	case ROLE_BUILTIN_NIC:
		return builtin_receive(index, id);
	case ROLE_REAL_NIC:
		return real_receive(index, id);
	default:
		return real_from_host(index, id);
	}
}

/* The first frame in flight towards a port is due. */
ROUTINE int on_arrival(u32 index)
{
	struct dp_port *port = port_at(index);
	u32 id = port->arriving.head, owed_bytes = 0, priority;
	struct dp_frame *frame = frame_at(id);

	if (UNLIKELY(frame->flags & FRAME_HEAD_ONLY) && switch_must_store(index, id)) {
		frame->flags &= ~FRAME_HEAD_ONLY;
		frame->due_ps += bytes_time_ps(port->byte_time,
					       frame_wire_bytes(frame) - CUT_THROUGH_WIRE_BYTES);
		return timer_set(arrival_timer(index), frame->due_ps);
	}
	port->arriving.head = frame->next;
	timer_set(arrival_timer(index),
		  frame->next ? max_u64(frame_at(frame->next)->due_ps, CLOCK->now_ps) : NEVER_PS);
	priority = frame->priority;
	if (UNLIKELY(port->credit_mask & BIT(priority)) && frame->packet.kind != PACKET_CREDIT)
		owed_bytes = frame_bytes_with_fcs(frame);
	if (!receive_frame(index, port, id, frame) && owed_bytes)
		credit_return(index, priority, owed_bytes);
	return 0;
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
RARE_ROUTINE int on_pause_timer(u32 index)
{
	u32 id = port_at(index)->pauses_arriving.head;

	if (id && frame_at(id)->due_ps <= CLOCK->now_ps)
		receive_pause(index, id);
	return pfc_review(index);
}
