// SPDX-License-Identifier: MIT
#include "model/loop/health.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/loop/stuck.h"

#define SHORTEST_INTERVAL_PS PS_PER_MS
#define LONGEST_IDLE_PS PS_PER_S
#define EMPTY_FABRIC_INTERVAL_PS (100 * PS_PER_US)
/* A trapped QP can only fail. Its timeout is not awaited if that takes millions of pauses. */
#define LONGEST_AWAITED_PS (100 * PS_PER_S)
/* What a real host will send is out of our sight, so there alone a stall is judged by waiting. */
#define REAL_HOST_PATIENCE_PS PS_PER_S

/* Long enough for any frame to cross its link. It decides when a verdict comes, not which. */
static u64 check_interval_ps(const struct lab *lab, const struct dp_tables *tables)
{
	u64 longest_ps = 0, earliest_watchdog_ps = NEVER_PS;

	for (u32 i = 0; i < lab->port_count; i++) {
		const struct dp_port *port = &tables->ports[i];

		longest_ps = max_u64(longest_ps,
				     port->flight_ps + port->jitter_ps + port->pause_flight_ps +
					     bytes_time_ps(port->byte_time, port->max_frame_bytes));
		if (port->detection_ps)
			earliest_watchdog_ps = min_u64(earliest_watchdog_ps, port->detection_ps);
	}
	return max_u64(min_u64(SHORTEST_INTERVAL_PS, earliest_watchdog_ps / 3), 4 * longest_ps);
}

static u64 count_progress(const struct lab *lab, const struct dp_tables *tables)
{
	u64 progress = 0;

	for (u32 i = 0; i < tables->sizes.ports; i++)
		progress += tables->ports[i].tx_data_frames + tables->ports[i].queued_bytes;
	/* Routing daemons go on talking over a fabric that is stuck. */
	for (u32 i = 0; lab->runs_bgp && i < lab->port_count; i++)
		if (tables->ports[i].role == ROLE_SWITCH)
			progress -= tables->queues[class_index(i, CONTROL_PRIORITY)].tx_frames;
	for (u32 host = 0; host < lab->host_count; host++)
		progress += tables->nics[host].delivered_packets;
	return progress;
}

static bool anything_held(const struct dp_tables *tables)
{
	for (u32 i = 0; i < tables->sizes.ports; i++)
		if (tables->ports[i].backlog_mask)
			return true;
	return false;
}

static bool frames_can_move(const struct dp_tables *tables, const u8 *stuck)
{
	for (u32 i = 0; i < tables->sizes.ports; i++)
		if (tables->ports[i].backlog_mask & ~stuck[i])
			return true;
	for (u32 i = 0; i < tables->sizes.nics; i++)
		if (tables->nics[i].delayed_cnps.head)
			return true;
	return false;
}

/* Flags, by slot, the QPs whose packets or ACKs stand in a queue. Resends would join them. */
static bool *find_trapped_qps(const struct dp_tables *tables)
{
	bool *trapped = xcalloc(tables->sizes.qps, sizeof(bool));

	for (u32 i = 0; i < tables->sizes.queues; i++) {
		FOR_EACH_FRAME(frame, tables, tables->queues[i].frames) {
			const struct dp_packet *packet = &frame->packet;
			u32 slot = packet->dest_qp >> 1 & QPN_SLOT_MASK;

			if (packet->kind == PACKET_ROCE && packet->opcode != OP_CNP &&
			    slot < tables->clock->builtin_qps &&
			    tables->qps[slot].peer_qpn == (packet->dest_qp | 1))
				trapped[slot] = true;
		}
	}
	return trapped;
}

/* When a QP's timer next may send a packet or end a flow. */
struct wakings {
	u64 any_ps, free_ps; /* of all QPs, and of those that are not trapped */
};

static struct wakings find_wakings(const struct dp_tables *tables, const u8 *stuck)
{
	CLEANUP(freep) bool *trapped = find_trapped_qps(tables);
	struct wakings wakings = { NEVER_PS, NEVER_PS };

	for (u32 slot = 1; slot < tables->sizes.qps; slot++) {
		const struct dp_qp *qp = &tables->qps[slot];
		bool shut_in = stuck[qp->port] & BIT(qp->priority);
		u64 due_ps = qp->timeout_ps;

		if (qp->state != QP_OPEN)
			continue;
		if ((qp->sending_message || qp->frames.head) && !shut_in)
			due_ps = min_u64(due_ps, qp->timer_ps);
		if (tables->responders[slot].watching)
			due_ps = min_u64(due_ps, tables->responders[slot].overdue_ps);
		wakings.any_ps = min_u64(wakings.any_ps, due_ps);
		if (!shut_in && !trapped[slot])
			wakings.free_ps = min_u64(wakings.free_ps, due_ps);
	}
	return wakings;
}

/* Once a watchdog has broken a cycle, that one stays on record unless another stands at the end. */
static void look_for_deadlock(struct health *health, const struct lab *lab,
			      const struct dp_tables *tables, bool quiet)
{
	struct deadlock found = { 0 };

	if (anything_held(tables))
		found = deadlock_find(lab, tables, quiet);
	health->deadlock.standing = false;
	if (!found.ports)
		return;
	free(health->deadlock.ports);
	found.since_ps += tables->clock->skipped_ps;
	health->deadlock = found;
}

/* When a watchdog next finds a storm that holds frames. One that only alerts counts once. */
static u64 next_storm_ps(const struct dp_tables *tables)
{
	u64 next_ps = NEVER_PS;

	for (u32 i = 0; i < tables->sizes.ports; i++) {
		const struct dp_port *port = &tables->ports[i];
		u32 mask = port->backlog_mask & port->paused_mask & ~port->credit_mask &
			   port->watched_mask & ~port->stormed_mask;

		for (u32 priority = 0; mask && priority < PRIORITIES; priority++) {
			const struct dp_queue *queue = &tables->queues[class_index(i, priority)];
			u64 since_ps = max_u64(queue->paused_since_ps, queue->storm_changed_ps);

			if (mask & BIT(priority) && (port->watchdog_action != WATCHDOG_ALERT ||
						     since_ps == queue->paused_since_ps))
				next_ps = min_u64(next_ps, since_ps + port->detection_ps);
		}
	}
	return next_ps;
}

/* For a fabric in which no frame is plainly on the move. Gives when that may change. */
static u64 judge(struct health *health, const struct lab *lab, const struct dp_tables *tables)
{
	CLEANUP(freep) u8 *stuck = stuck_find(tables, (struct stuck_rules){ true, true });
	u64 now_ps = tables->clock->now_ps;
	bool real_hosts = tables->clock->edge_count;
	struct wakings wakings;

	if (frames_can_move(tables, stuck))
		return now_ps;
	wakings = find_wakings(tables, stuck);
	if (wakings.free_ps == NEVER_PS) {
		look_for_deadlock(health, lab, tables, true);
		if (health->deadlock.standing)
			health->verdict = VERDICT_DEADLOCK;
		else if (wakings.any_ps - now_ps > LONGEST_AWAITED_PS &&
			 next_storm_ps(tables) == NEVER_PS &&
			 (!real_hosts || (anything_held(tables) &&
					  now_ps - health->progress_ps > REAL_HOST_PATIENCE_PS)))
			health->verdict = VERDICT_AT_REST;
	}
	return real_hosts ? now_ps : wakings.any_ps;
}

/* Gives when to look again. */
static u64 look(struct health *health, const struct lab *lab, const struct fabric *fabric,
		u64 wake_ps)
{
	const struct dp_tables *tables = fabric->tables;
	u64 now_ps = tables->clock->now_ps, interval_ps = check_interval_ps(lab, tables);
	u64 progress = count_progress(lab, tables), storm_ps = next_storm_ps(tables);
	u64 next_ps = fabric_next_ps(fabric);

	/* A deadlock is to be seen before a watchdog breaks it. */
	if (storm_ps <= now_ps + 2 * interval_ps)
		look_for_deadlock(health, lab, tables, false);
	if (progress != health->progress) {
		health->progress = progress;
		health->progress_ps = next_ps = now_ps;
	} else if (!stuck_is_ruled_out(tables)) {
		next_ps = max_u64(next_ps, judge(health, lab, tables));
	}
	/* Looks are skipped while nothing can happen, but always keep to the same grid. */
	next_ps = min_u64(next_ps, storm_ps - min_u64(storm_ps, 2 * interval_ps));
	next_ps = min_u64(next_ps, wake_ps - tables->clock->skipped_ps);
	next_ps = max_u64(min_u64(next_ps, now_ps + LONGEST_IDLE_PS), now_ps);
	return (next_ps / interval_ps + 1) * interval_ps;
}

enum verdict health_check(struct health *health, const struct lab *lab, const struct fabric *fabric,
			  struct outlook outlook)
{
	const struct dp_clock *state = fabric->tables->clock;

	health->verdict = VERDICT_MOVING;
	/* A step that is mostly skipped wakes all the time, with nothing in the fabric to judge. */
	if (outlook.fast && outlook.wake_ps != NEVER_PS && !state->frames.in_use)
		health->due_ps = state->now_ps + EMPTY_FABRIC_INTERVAL_PS;
	/* Commands that have yet to run would change what is seen, so look right after them. */
	else if (fabric_has_commands(fabric))
		health->due_ps = state->now_ps + 1;
	else
		health->due_ps =
			look(health, lab, fabric, min_u64(outlook.wake_ps, outlook.event_ps));
	return health->verdict;
}

void health_refresh(struct health *health, const struct lab *lab, const struct dp_tables *tables)
{
	look_for_deadlock(health, lab, tables, health->verdict != VERDICT_MOVING);
}

void health_wake(struct health *health, u64 now_ps)
{
	health->due_ps = now_ps;
}

void health_note_storm(struct health *health, const struct dp_tables *tables,
		       const struct report *report)
{
	struct deadlock *deadlock = &health->deadlock;

	for (u32 i = 0; deadlock->standing && i < deadlock->port_count; i++)
		if (deadlock->ports[i] == report->port && deadlock->priority == report->priority &&
		    tables->ports[report->port].watchdog_action != WATCHDOG_ALERT) {
			deadlock->broken_by_watchdog = true;
			/* The traffic may finish before the next check would notice. */
			deadlock->standing = false;
		}
}

void health_free(struct health *health)
{
	free(health->deadlock.ports);
}
