/* SPDX-License-Identifier: MIT */
/*
 * A tick, in steps small enough for bpf_loop(): tick_begin(), tick_chore() until it returns 0, then
 * tick_event() until it returns 0. The engine then renders and moves the frames in the outbox.
 *
 * Where a tick ends depends on the engine, so nothing in the logic may depend on it.
 */
#pragma once

#include "pipeline.h"
#include "port/edge.h"
#include "transmit.h"

/* Acts on new settings: a link's state, a pause storm, a host's rate. pfc_review() must follow. */
RARE_ROUTINE int port_review(u32 index)
{
	struct dp_port *port = port_at(index);

	/* The peer forgets its pauses with the link, so they are due again when that returns. */
	if (!port->up)
		port->sent_xoff_mask = 0;
	port->pfc_due_mask |= (port->xoff_mask | port->storm_mask) ^ port->sent_xoff_mask;
	NO_UNROLL
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		if (port->credit_mask & BIT(priority))
			credit_receive(index, priority,
				       queue_at(class_index(index, priority))->limit_blocks);
	return 0;
}

INLINE void retry_held(u32 out)
{
	u32 id = neighbour_unhold(out);

	if (id)
		pipeline_egress(id, neighbour_find(out, id, true));
}

INLINE int command_run(u32 command_index)
{
	const struct command *command = command_at(command_index);

	switch (command->kind) {
	case COMMAND_OPEN:
		return builtin_open(command_index);
	case COMMAND_POST:
		return requester_post(command->qp, command->post.message, command->post.bytes);
	case COMMAND_CLOSE:
		responder_at(command->qp)->closed = true;
		report_if_drained(command->qp);
		return requester_stop(command->qp, QP_CLOSED);
	case COMMAND_RELEASE:
		qp_at(command->qp)->held = false;
		return qp_review(command->qp);
	case COMMAND_REVIEW_QP:
		if (qp_at(command->qp)->links.count)
			failover_review(command->qp);
		congestion_review(command->qp);
		return qp_review(command->qp);
	case COMMAND_RETRY_HELD:
		if (MAY_NEED(outside))
			retry_held(command->port);
		return 0;
	case COMMAND_SEND:
		if (MAY_NEED(outside) && MAY_NEED(tunnels) && CLOCK->has_tenants)
			tenant_send_own(command->send.port, command->send.frame);
		return MAY_NEED(outside) && attached_send(command->send.port, command->send.frame);
	default:
		port_review(command->port);
		return pfc_review(command->port);
	}
}

INLINE void tick_begin(void)
{
	CLOCK->ticks++;
	CLOCK->outbox_count = 0;
	CLOCK->horizon_ps = NEVER_PS;
	CLOCK->idle_edges = 0;
	CLOCK->kicked = KICK_CLOSED;
}

INLINE bool take_from_edge(u32 edge_index)
{
	u32 id = edge_take(edge_index), index = edge_at(edge_index)->port;
	struct dp_frame *frame = frame_at(id);

	if (!id)
		return false;
	if (CLOCK->hold_new_qps && frame->packet.kind == PACKET_ROCE &&
	    port_at(index)->role == ROLE_HOST_SIDE) {
		count_received(port_at(index), frame);
		frame->priority = packet_priority(port_at(index), &frame->packet);
		frame->in_port = index;
		real_from_host(index, id);
	} else {
		edge_schedule(edge_index, id);
	}
	return true;
}

/* Edges take turns, and have half the outbox, so that a flood cannot stop the clock. */
INLINE bool take_from_edges(void)
{
	if (CLOCK->idle_edges >= CLOCK->edge_count || CLOCK->outbox_count >= BATCH_SLOTS / 2)
		return false;
	CLOCK->edge_cursor = (CLOCK->edge_cursor + 1) % CLOCK->edge_count;
	CLOCK->idle_edges = take_from_edge(CLOCK->edge_cursor) ? 0 : CLOCK->idle_edges + 1;
	return true;
}

INLINE bool tick_chore(void)
{
	if (CLOCK->spent_frames) {
		u32 id = CLOCK->spent_frames;
		struct dp_frame *frame = frame_at(id);

		CLOCK->spent_frames = frame->next;
		frame_free(id, frame);
		return true;
	}
	/* The tick has stopped, so the commands that are left still come before any event. */
	if (reports_need_taking())
		return false;
	if (CLOCK->commands_done != CLOCK->command_count) {
		command_run(CLOCK->commands_done++ % COMMAND_SLOTS);
		return true;
	}
	return MAY_NEED(outside) && take_from_edges();
}

INLINE void on_ack_overdue(u32 slot, const struct dp_qp *qp)
{
	u32 earlier_timeouts = qp->timeouts_in_a_row;

	if (requester_would_probe(qp))
		requester_probe(slot);
	else
		requester_on_timeout(slot);
	/* A probe or an early resend is no sign of a lost link. */
	if (qp->links.count && qp->state == QP_OPEN && qp->timeouts_in_a_row != earlier_timeouts) {
		failover_on_timeout(slot);
		failover_settle(slot);
	}
}

INLINE void on_sender_timer(u32 slot)
{
	struct dp_qp *qp = qp_at(slot);

	if (UNLIKELY(qp->timeout_ps <= CLOCK->now_ps))
		on_ack_overdue(slot, qp);
	if (qp->congestion.due_ps <= CLOCK->now_ps) {
		qp->congestion.due_ps = NEVER_PS;
		congestion_tell(slot, qp, CC_TIMER);
	}
	/* Later than never, so that the review is sure to replace the timer that has fired. */
	qp->timer_ps = NEVER_PS + 1;
	qp_review(slot);
}

INLINE void on_timer(u32 leaf)
{
	if (leaf < CLOCK->port_timers_end && leaf >= CLOCK->port_timers)
		on_arrival((leaf - CLOCK->port_timers) / 2);
	else if (leaf < CLOCK->nic_timers)
		on_pause_timer(leaf - CLOCK->slow_timers);
	else if (leaf < CLOCK->qp_timers)
		notify_on_timer(leaf - CLOCK->nic_timers);
	else if ((leaf - CLOCK->qp_timers) % 2)
		responder_on_timer((leaf - CLOCK->qp_timers) / 2);
	else
		on_sender_timer((leaf - CLOCK->qp_timers) / 2);
}

/* Handles the earliest event, unless the tick must end first. */
INLINE bool tick_event(void)
{
	struct dp_timer first = timer_first();
	u32 leaf = first.leaf, index = (leaf - CLOCK->port_timers) / 2;
	bool transmit = leaf % 2 && leaf >= CLOCK->port_timers && leaf < CLOCK->port_timers_end;

	if (UNLIKELY(CLOCK->stopped))
		return false;
	if (UNLIKELY(first.due_ps >= CLOCK->limit_ps)) {
		if (CLOCK->limit_ps != NEVER_PS)
			CLOCK->now_ps = CLOCK->limit_ps;
		CLOCK->stopped = true;
		return false;
	}
	if (UNLIKELY(first.due_ps >= CLOCK->horizon_ps))
		return false;
	CLOCK->now_ps = first.due_ps;
	if (!transmit) {
		CLOCK->kicked = KICK_OPEN;
		on_timer(leaf);
		index = CLOCK->kicked;
		CLOCK->kicked = KICK_CLOSED;
		if (index == KICK_OPEN)
			return true;
	}
	on_transmit(index, transmit);
	return true;
}
