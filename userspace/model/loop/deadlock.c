// SPDX-License-Identifier: MIT
#include "model/loop/deadlock.h"

#include "base/memory.h"
#include "model/loop/stuck.h"

/* For one priority. */
struct search {
	const struct lab *lab;
	const struct dp_tables *tables;
	u32 priority;
	const u8 *stuck;
	u32 *waits_for; /* by port: a stuck port that holds frames which this one sent */
};

/* Every stuck port waits for another, so a walk from any must come to a cycle. */
static struct deadlock trace_cycle(const struct search *search, u32 port)
{
	struct deadlock deadlock = { .priority = search->priority, .standing = true };
	u32 lowest;

	for (u32 step = 0; step < search->lab->port_count; step++)
		port = search->waits_for[port];
	lowest = port;
	for (u32 at = search->waits_for[port]; at != port; at = search->waits_for[at])
		lowest = min_u64(lowest, at);
	port = lowest;
	do {
		const struct dp_queue *queue =
			&search->tables->queues[class_index(port, search->priority)];

		*ARRAY_APPEND(deadlock.ports, deadlock.port_count) = port;
		deadlock.since_ps = max_u64(deadlock.since_ps, queue->paused_since_ps);
		port = search->waits_for[port];
	} while (port != lowest);
	return deadlock;
}

static struct deadlock find_in_priority(struct search *search)
{
	const struct dp_tables *tables = search->tables;
	u32 first = LAB_NONE;

	for (u32 port = 0; port < search->lab->port_count; port++) {
		if (!(search->stuck[port] & BIT(search->priority)) ||
		    tables->ports[port].role != ROLE_SWITCH)
			continue;
		first = min_u64(first, port);
		FOR_EACH_FRAME(frame, tables,
			       tables->queues[class_index(port, search->priority)].frames) {
			const struct dp_port *in = &tables->ports[frame->in_port];

			if (in->kind == PORT_FABRIC)
				search->waits_for[in->peer] = port;
		}
	}
	return first == LAB_NONE ? (struct deadlock){ 0 } : trace_cycle(search, first);
}

struct deadlock deadlock_find(const struct lab *lab, const struct dp_tables *tables, bool quiet)
{
	CLEANUP(freep) u8 *stuck = stuck_find(tables, (struct stuck_rules){ .quiet = quiet });
	CLEANUP(freep) u32 *waits_for = xcalloc(lab->port_count, sizeof(u32));
	struct search search = { lab, tables, 0, stuck, waits_for };
	struct deadlock deadlock = { 0 };

	for (; search.priority < PRIORITIES && !deadlock.ports; search.priority++)
		deadlock = find_in_priority(&search);
	return deadlock;
}
