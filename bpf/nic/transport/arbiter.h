/* SPDX-License-Identifier: MIT */
/* Which QP sends next. Those that may send take turns in a ring; the others wait on a timer. */
#pragma once

#include "nic/congestion/feedback.h"
#include "port/queue.h"

INLINE void ring_join(u32 slot, struct dp_qp *qp)
{
	struct dp_queue *queue = queue_at(class_index(qp->port, qp->priority));

	qp->ready = true;
	if (queue->ready_qp) {
		struct dp_qp *first = qp_at(queue->ready_qp);

		qp->ring_next = queue->ready_qp;
		qp->ring_previous = first->ring_previous;
		qp_at(first->ring_previous)->ring_next = slot;
		first->ring_previous = slot;
	} else {
		queue->ready_qp = qp->ring_next = qp->ring_previous = slot;
	}
	port_offer(qp->port, port_at(qp->port), qp->priority);
}

INLINE void ring_leave(u32 slot, struct dp_qp *qp)
{
	struct dp_queue *queue = queue_at(class_index(qp->port, qp->priority));

	qp->ready = false;
	if (qp->ring_next == slot) {
		queue->ready_qp = 0;
		queue_note_if_empty(port_at(qp->port), queue, qp->priority);
		return;
	}
	qp_at(qp->ring_previous)->ring_next = qp->ring_next;
	qp_at(qp->ring_next)->ring_previous = qp->ring_previous;
	if (queue->ready_qp == slot)
		queue->ready_qp = qp->ring_next;
}

INLINE bool qp_congestion_window_full(const struct dp_qp *qp)
{
	return UNLIKELY(qp->congestion.window_packets != ~0U) &&
	       qp_packets_in_flight(qp) >= qp->congestion.window_packets;
}

/* A window that has shrunk may let one more packet out, to ask for the ACK that opens it. */
INLINE bool qp_awaits_room(const struct dp_qp *qp)
{
	return qp_congestion_window_full(qp) && !qp->unrequested_packets;
}

INLINE bool qp_window_full(const struct dp_qp *qp)
{
	u32 outstanding = qp->next_packet - qp->acked_packets;

	return outstanding >= (nic_at(qp->nic)->settings.window_packets ?: MAX_WINDOW_PACKETS) ||
	       (qp->selective && outstanding >= REORDER_PACKETS);
}

INLINE bool qp_has_packet(const struct dp_qp *qp)
{
	if (qp->state != QP_OPEN || qp->held || qp->cut_off)
		return false;
	if (qp->frames.head || qp->probes_due)
		return qp->probes_due || !qp->waiting_resends || !qp_awaits_room(qp);
	/* If its window has shrunk with no ACK owed, one more packet must go and ask for one. */
	return qp->sending_message && (!qp_window_full(qp) || qp->timeout_ps == NEVER_PS) &&
	       !qp_awaits_room(qp);
}

INLINE u64 qp_paced_until_ps(const struct dp_qp *qp)
{
	return qp->paced_from_ps + bytes_time_ps(qp->congestion.byte_time, qp->paced_bytes);
}

/* Up to one packet's worth of lateness is made up, so sharing a port does not lower a rate. */
INLINE void qp_pace(struct dp_qp *qp, u32 wire_bytes)
{
	u64 from_ps = CLOCK->now_ps;

	if (qp->congestion.byte_time && qp->paced_bytes) {
		u64 gap_ps = bytes_time_ps(qp->congestion.byte_time, wire_bytes);
		u64 allowed_ps = qp_paced_until_ps(qp);

		if (allowed_ps + gap_ps >= from_ps)
			from_ps = allowed_ps;
	}
	qp->paced_from_ps = from_ps;
	qp->paced_bytes = wire_bytes;
}

/*
 * To be called after any change to a QP. The timer is only ever brought forward here; a deadline
 * that has moved back costs one idle firing instead of a tree update for every ACK.
 */
ROUTINE int qp_review(u32 slot)
{
	struct dp_qp *qp = qp_at(slot);
	u64 due_ps = min_u64(qp->timeout_ps, qp->congestion.due_ps);
	bool ready = qp_has_packet(qp);

	/* A packet that is to be sent again need not wait for the next message. */
	if (UNLIKELY(qp->posted_ps > CLOCK->now_ps) && ready &&
	    !(qp->probes_due || (qp->selective && qp->frames.head))) {
		ready = false;
		due_ps = min_u64(due_ps, qp->posted_ps);
	}
	if (ready && qp->congestion.byte_time) {
		u64 allowed_ps = qp_paced_until_ps(qp);

		ready = allowed_ps <= max_u64(CLOCK->now_ps, port_at(qp->port)->busy_until_ps);
		if (!ready)
			due_ps = min_u64(due_ps, allowed_ps);
	}
	if (ready && !qp->ready)
		ring_join(slot, qp);
	else if (!ready && qp->ready)
		ring_leave(slot, qp);
	if (due_ps < qp->timer_ps) {
		qp->timer_ps = due_ps;
		timer_set(sender_timer(slot), due_ps);
	}
	return 0;
}

/* Makes a slot that is in no ring a fresh QP of `port`. congestion_start() must follow. */
INLINE void qp_init(u32 slot, struct dp_qp *qp, u32 port_index, u64 ceiling_bps)
{
	const struct dp_port *port = port_at(port_index);

	if (qp->timer_ps && qp->timer_ps != NEVER_PS)
		timer_set(sender_timer(slot), NEVER_PS);
	__builtin_memset(qp, 0, sizeof(*qp));
	qp->state = QP_OPEN;
	qp->port = port_index;
	qp->nic = port->owner;
	qp->timeout_ps = qp->timer_ps = NEVER_PS;
	qp->congestion.ceiling_bps = ceiling_bps ? ceiling_bps : ~0ULL;
}
