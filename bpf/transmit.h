/* SPDX-License-Identifier: MIT */
/* What an idle port sends next: flow control first, or else schedule, mark, rewrite and send. */
#pragma once

#include "nic/builtin.h"
#include "nic/real.h"
#include "port/ecn.h"
#include "port/link.h"
#include "switch/tunnel.h"

/* The packet of the QP whose turn it is, or 0. qp_review() must follow, once the port is busy. */
ROUTINE u32 nic_next(u32 index, u32 slot)
{
	const struct dp_port *port = port_at(index);
	struct dp_qp *qp = qp_at(slot);
	u32 id = MAY_NEED(outside) && port->role == ROLE_REAL_NIC ? real_next(slot)
								  : builtin_next(slot, qp);

	queue_at(class_index(index, qp->priority))->ready_qp = qp->ring_next;
	if (id) {
		const struct dp_frame *frame = frame_at(id);

		qp_pace(qp, frame_wire_bytes(frame));
		if (UNLIKELY(port->host_limited))
			host_charge(index, id);
		congestion_on_send(slot, qp, frame_bytes_with_fcs(frame));
	}
	return id;
}

/* A frame for a dead link still takes its time, so that a sender cannot spin. */
RARE_ROUTINE int transmit_into_nothing(u32 index, u32 id)
{
	struct dp_port *port = port_at(index);

	port->busy_until_ps =
		CLOCK->now_ps + bytes_time_ps(port->byte_time, frame_wire_bytes(frame_at(id)));
	return queue_drop(index, id, DROP_LINK_DOWN);
}

/* A slow built-in host takes the next frame from its NIC's receive buffer. */
INLINE void transmit_to_memory(struct dp_port *port, u32 id)
{
	link_occupy(port, frame_at(id));
	nic_at(port->owner)->buffering = port->byte_time || port->backlog_mask;
	builtin_deliver(port->owner, id);
}

INLINE void transmit_frame(u32 index, struct dp_port *port, struct dp_queue *queue, u32 id)
{
	const struct dp_frame *frame = frame_at(id);
	const struct dp_packet *packet = &frame->packet;

	if (UNLIKELY(!port->up)) {
		transmit_into_nothing(index, id);
		return;
	}
	queue->tx_frames++;
	queue->tx_bytes += frame_bytes_with_fcs(frame);
	if (UNLIKELY(port->role == ROLE_HOST_SIDE) &&
	    (port->kind == PORT_MEMORY || real_keeps(frame))) {
		transmit_to_memory(port, id);
		return;
	}
	if (packet->kind != PACKET_ROCE || (packet->opcode != OP_ACK && packet->opcode != OP_CNP))
		port->tx_data_frames++;
	else if (packet->opcode == OP_CNP && port->role != ROLE_SWITCH)
		nic_at(port->owner)->counters.np_cnp_sent++;
	if (UNLIKELY(packet->signals & SIGNAL_TELEMETRY) && packet->opcode != OP_ACK &&
	    port->role == ROLE_SWITCH)
		feedback_add_hop(index, id);
	if (UNLIKELY(port->credit_mask & BIT(frame->priority)))
		credit_spend(index, frame->priority, frame_bytes_with_fcs(frame));
	link_send(index, id);
}

/* Within a class, a NIC's own ACKs and CNPs go ahead of its QPs' data. */
INLINE void transmit_scheduled(u32 index, struct dp_port *port, u32 eligible_mask)
{
	u32 priority = schedule_next(index, port, eligible_mask), id;
	struct dp_queue *queue = queue_at(class_index(index, priority));
	u32 slot = queue->frames.head ? 0 : queue->ready_qp;

	id = slot ? nic_next(index, slot) : queue_pop(index, priority);
	if (id && ecn_passes(index, queue, id, false) && tunnel_passes(index, id)) {
		if (UNLIKELY(schedule_contended(port, eligible_mask)))
			schedule_charge(port, priority, frame_at(id));
		transmit_frame(index, port, queue, id);
	}
	if (slot)
		qp_review(slot);
}

INLINE void transmit_control(u32 index, const struct dp_port *port)
{
	u32 id = port->pfc_due_mask ? pfc_build(index) : credit_build(index);

	if (id)
		link_send(index, id);
}

/* The port is idle. `timer_fired` says that its transmit timer still stands in the tree. */
INLINE void on_transmit(u32 index, bool timer_fired)
{
	struct dp_port *port = port_at(index);
	u32 eligible_mask = UNLIKELY(port->host_limited) ? host_eligible_mask(index, CLOCK->now_ps)
							 : port_eligible_mask(port);
	u32 discard_mask = port->backlog_mask & port->discard_mask;
	u64 next_ps;

	if (UNLIKELY(port_has_control_due(port)))
		transmit_control(index, port);
	else if (UNLIKELY(discard_mask))
		queue_drop(index, queue_pop(index, highest_priority(discard_mask)), DROP_WATCHDOG);
	else if (eligible_mask)
		transmit_scheduled(index, port, eligible_mask);
	port->waking = port_has_work(port);
	next_ps = port->waking ? max_u64(port->busy_until_ps, CLOCK->now_ps) : NEVER_PS;
	if (UNLIKELY(port->host_limited) && port->waking)
		next_ps = host_next_turn_ps(index, port, next_ps);
	if (next_ps != NEVER_PS || timer_fired)
		timer_set(transmit_timer(index), next_ps);
}
