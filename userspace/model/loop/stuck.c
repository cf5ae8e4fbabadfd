// SPDX-License-Identifier: MIT
/*
 * Starts from every queue that is held now, and supposes that all others drain. Whichever would
 * then be released drains too, and so on. Those that are left hold each other, or are held by a
 * fault.
 */
#include "model/loop/stuck.h"

#include "base/memory.h"

#define PAUSE_WIRE_BYTES (MIN_FRAME_BYTES + FCS_BYTES + GAP_BYTES)
/* A pause lapses when two renewals in a row are lost. Below this chance of one, that is ignored. */
#define LEAKY_CHANCE ((1ULL << 63) / 1000)

struct search {
	const struct dp_tables *tables;
	struct stuck_rules rules;
	u8 *stuck;
	/* By class_index(): what each ingress group has in stuck queues. */
	u64 *kept_bytes;
	/* By pool: what stays in use once all else has drained. */
	u64 *pool_bytes;
};

/* Whether no gap opens between the pause in force, those on their way, and all later renewals. */
static bool pause_is_unbroken(const struct search *search, u32 index, u32 priority)
{
	const struct dp_tables *tables = search->tables;
	const struct dp_port *port = &tables->ports[index], *peer = &tables->ports[port->peer];
	u64 until_ps = tables->queues[class_index(index, priority)].paused_until_ps;
	u64 pause_bytes = (u64)peer->pause_quanta * QUANTUM_BYTES;
	u64 wait_bytes = search->rules.quiet ? 0 : peer->max_frame_bytes + FCS_BYTES + GAP_BYTES;
	u64 renewal_ps = max_u64(tables->groups[class_index(port->peer, priority)].refresh_ps,
				 max_u64(peer->busy_until_ps, tables->clock->now_ps));

	if (port->loss_chance / 2 + port->corruption_chance / 2 >= LEAKY_CHANCE / 2 ||
	    max_u64(pause_bytes / 2, PAUSE_WIRE_BYTES) + wait_bytes > pause_bytes)
		return false;
	FOR_EACH_FRAME(frame, tables, port->pauses_arriving) {
		u64 bytes = (u64)frame->packet.pfc.quanta[priority] * QUANTUM_BYTES;

		if (frame->due_ps > until_ps)
			return false;
		if (frame->packet.pfc.vector & BIT(priority))
			until_ps = frame->due_ps + bytes_time_ps(port->byte_time, bytes);
	}
	return renewal_ps + bytes_time_ps(peer->byte_time, PAUSE_WIRE_BYTES + wait_bytes) +
		       peer->pause_flight_ps <=
	       until_ps;
}

static bool is_arriving(const struct dp_tables *tables, const struct dp_port *port, u32 priority)
{
	FOR_EACH_FRAME(frame, tables, port->arriving)
		if ((frame->packet.kind == PACKET_CREDIT ? frame->packet.credit.priority
							 : frame->priority) == priority)
			return true;
	return false;
}

/* Whether it is held, and nothing that is already under way on its link will release it. */
static bool is_firmly_held(const struct search *search, u32 index, u32 priority)
{
	const struct dp_tables *tables = search->tables;
	const struct dp_port *port = &tables->ports[index], *peer = &tables->ports[port->peer];

	if (!(port->blocked_mask & BIT(priority)) || port->kind != PORT_FABRIC ||
	    is_arriving(tables, peer, priority))
		return false;
	if (port->credit_mask & BIT(priority))
		return !(peer->credit_due_mask & BIT(priority)) &&
		       !is_arriving(tables, port, priority);
	if (search->rules.faults && port->watched_mask & BIT(priority) &&
	    port->watchdog_action != WATCHDOG_ALERT)
		return false;
	return pause_is_unbroken(search, index, priority);
}

/* A group as it will be. Cells go back in the reverse of the order in which it fills. */
static struct dp_group drained_group(const struct search *search, u32 index)
{
	struct dp_group group = search->tables->groups[index];
	u64 *parts[] = { &group.account.reserve_used_bytes, &group.account.shared_used_bytes,
			 &group.headroom_used_bytes };
	u64 left_bytes = search->kept_bytes[index];

	for (u32 i = 0; i < ARRAY_SIZE(parts); i++) {
		*parts[i] = min_u64(*parts[i], left_bytes);
		left_bytes -= *parts[i];
	}
	return group;
}

/* With a `sign` of 1 or -1, counts a queue's frames as staying, or no longer. */
static void count_queue(struct search *search, u32 port, u32 priority, s64 sign)
{
	const struct dp_tables *tables = search->tables;
	const struct dp_queue *queue = &tables->queues[class_index(port, priority)];

	search->pool_bytes[queue->account.pool] += sign * queue->account.shared_used_bytes;
	FOR_EACH_FRAME(frame, tables, queue->frames) {
		u32 index = class_index(frame->in_port, priority);
		const struct dp_account *account = &tables->groups[index].account;
		u64 *kept_bytes = &search->kept_bytes[index];
		u64 least_bytes = account->reserve_used_bytes;
		u64 most_bytes = least_bytes + account->shared_used_bytes;

		if (!(frame->flags & FRAME_LOSSLESS))
			continue;
		search->pool_bytes[account->pool] -=
			min_u64(max_u64(*kept_bytes, least_bytes), most_bytes);
		*kept_bytes += sign * frame->buffer_bytes;
		search->pool_bytes[account->pool] +=
			min_u64(max_u64(*kept_bytes, least_bytes), most_bytes);
	}
}

/* Whether a port will go on pausing its peer, or withholding credit. */
static bool keeps_refusing(const struct search *search, u32 index, u32 priority)
{
	const struct dp_port *port = &search->tables->ports[index];
	const struct dp_group *now = &search->tables->groups[class_index(index, priority)];
	struct dp_group group = drained_group(search, class_index(index, priority));
	struct dp_pool pool = search->tables->pools[group.account.pool];

	if (port->credit_mask & BIT(priority))
		return group_used_bytes(&group) == group_used_bytes(now) &&
		       (group_used_bytes(now) || search->rules.faults);
	if (search->rules.faults && port->storm_mask & BIT(priority))
		return true;
	pool.used_bytes = search->pool_bytes[group.account.pool];
	return port->xoff_mask & BIT(priority) && !group_may_resume(&group, &pool);
}

/* Very short pauses are renewed so often that they leave their port no time for anything else. */
static bool is_silenced(const struct search *search, u32 index)
{
	const struct dp_port *port = &search->tables->ports[index];
	u64 renewals_bytes = 0;

	if (!search->rules.faults || !port->transmit)
		return search->rules.faults;
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		if (port->sent_xoff_mask & BIT(priority) && keeps_refusing(search, index, priority))
			renewals_bytes += PAUSE_WIRE_BYTES;
	return search->rules.quiet && renewals_bytes &&
	       renewals_bytes >= (u64)port->pause_quanta * QUANTUM_BYTES / 2;
}

/* Gives whether it released any of the port's queues. `held` are those that its peer holds. */
static bool release(struct search *search, u32 index, u8 held)
{
	u8 before = search->stuck[index];

	if (!before || is_silenced(search, index))
		return false;
	for (u32 priority = 0; priority < PRIORITIES; priority++) {
		if (!(before & BIT(priority)) ||
		    (held & BIT(priority) &&
		     keeps_refusing(search, search->tables->ports[index].peer, priority)))
			continue;
		search->stuck[index] &= ~BIT(priority);
		count_queue(search, index, priority, -1);
	}
	return search->stuck[index] != before;
}

bool stuck_is_ruled_out(const struct dp_tables *tables)
{
	for (u32 i = 0; i < tables->sizes.ports; i++) {
		const struct dp_port *port = &tables->ports[i];
		bool may_be_silenced =
			port->sent_xoff_mask &&
			port->pause_quanta * QUANTUM_BYTES / 2 <= PRIORITIES * PAUSE_WIRE_BYTES;

		if (port->arriving.head ||
		    (port->transmit && port->backlog_mask & ~port->blocked_mask &&
		     !may_be_silenced))
			return true;
	}
	return false;
}

u8 *stuck_find(const struct dp_tables *tables, struct stuck_rules rules)
{
	u32 port_count = tables->sizes.ports;
	CLEANUP(freep) u64 *kept_bytes = xcalloc(tables->sizes.groups, sizeof(u64));
	CLEANUP(freep) u64 *pool_bytes = xcalloc(tables->sizes.pools, sizeof(u64));
	CLEANUP(freep) u8 *held = xcalloc(port_count, 1);
	struct search search = { tables, rules, xcalloc(port_count, 1), kept_bytes, pool_bytes };

	for (u32 index = 0; index < port_count; index++) {
		const struct dp_port *port = &tables->ports[index];
		bool suspect = rules.faults && (!port->transmit || port->sent_xoff_mask);

		for (u32 priority = 0; priority < PRIORITIES; priority++) {
			held[index] |= is_firmly_held(&search, index, priority) << priority;
			if (!(held[index] & BIT(priority)) &&
			    (!suspect || port->discard_mask & BIT(priority)))
				continue;
			search.stuck[index] |= BIT(priority);
			count_queue(&search, index, priority, 1);
		}
	}
	for (bool released = true; released;) {
		released = false;
		for (u32 index = 0; index < port_count; index++)
			released |= release(&search, index, held[index]);
	}
	return search.stuck;
}
