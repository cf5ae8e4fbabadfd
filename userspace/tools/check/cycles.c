// SPDX-License-Identifier: MIT
/*
 * Routes that can deadlock. A frame that waits to leave a switch holds the buffer of the port that
 * it came in by, and needs that of the next switch's port. PFC can deadlock only where those needs
 * form a cycle (Dally and Seitz, 1987).
 */
#include "base/memory.h"
#include "tools/check/review.h"

#define MOST_NAMED_HOPS 24

static const struct rule deadlock = {
	"deadlock",
	SEVERITY_ERROR,
	PLACE_PORT,
	"Routes can deadlock",
	"Once these queues fill, each is paused by the next, and none ever moves again.",
	.moves = true
};
static const struct rule deadlock_idle = {
	"deadlock-other-traffic",
	SEVERITY_WARNING,
	PLACE_PORT,
	"Routes can deadlock, though not with this lab's traffic",
	"Traffic between other hosts could pause these queues for ever.",
	.moves = true
};
static const struct rule deadlock_watched = {
	"deadlock-until-watchdog",
	SEVERITY_WARNING,
	PLACE_PORT,
	"Routes can deadlock until a watchdog acts",
	"Traffic stops for the detection time, and may then be dropped.",
	.moves = true
};

struct search {
	const struct lab *lab;
	const struct wait_graph *graph;
	u32 priority;
	bool unwatched_only;
	u8 *state;
	struct step {
		u32 port, next_exit;
	} *path;
	u32 depth;
};

enum {
	UNSEEN,
	ON_PATH,
	CLEARED
};

static bool watched(const struct lab *lab, u32 port)
{
	const struct port_settings *settings = &lab->ports[port].settings;

	return settings->watchdog.enabled && settings->watchdog.action != WATCHDOG_ALERT &&
	       !settings->credit_bytes;
}

/* The next switch port whose buffer the step's frames wait for, or LAB_NONE. */
static u32 next_need(const struct search *search, struct step *step)
{
	const struct lab *lab = search->lab;
	const struct lab_node *node = lab_port_node(lab, step->port);
	const u64 *exits = &search->graph->exits[step->port * search->graph->words];

	while (step->next_exit < node->port_count) {
		u32 exit = step->next_exit++, out = node->first_port + exit;
		u32 next = lab->ports[out].peer;

		if (exits[exit / EXIT_WORD_BITS] >> exit % EXIT_WORD_BITS & 1 &&
		    next >= first_switch_port(lab) &&
		    class_of(lab, out, search->priority)->lossless &&
		    class_of(lab, next, search->priority)->lossless &&
		    !(search->unwatched_only && watched(lab, out)))
			return next;
	}
	return LAB_NONE;
}

static void enter(struct search *search, u32 port)
{
	search->state[port] = ON_PATH;
	search->path[search->depth++] = (struct step){ port };
}

/* The egress ports of one cycle, in order; none if there is no cycle. The caller frees them. */
static struct index_list find_cycle(const struct lab *lab, const struct wait_graph *graph,
				    u32 priority, bool unwatched_only)
{
	CLEANUP(freep) u8 *state = xcalloc(lab->port_count, sizeof(*state));
	CLEANUP(freep) struct step *path = xcalloc(lab->port_count, sizeof(*path));
	struct search search = { lab, graph, priority, unwatched_only, state, path };
	struct index_list cycle = { 0 };

	for (u32 root = first_switch_port(lab); root < lab->port_count; root++) {
		if (state[root] == UNSEEN && class_of(lab, root, priority)->lossless)
			enter(&search, root);
		while (search.depth) {
			u32 next = next_need(&search, &path[search.depth - 1]);

			if (next == LAB_NONE) {
				state[path[--search.depth].port] = CLEARED;
			} else if (state[next] == UNSEEN) {
				enter(&search, next);
			} else if (state[next] == ON_PATH) {
				for (u32 i = 0; i < search.depth; i++)
					if (cycle.count || path[i].port == next)
						*ARRAY_APPEND(cycle.items, cycle.count) =
							lab->ports[path[i].port].peer;
				return cycle;
			}
		}
	}
	return cycle;
}

static void offer_remedies(const struct lab *lab, struct finding *finding, struct index_list cycle)
{
	if (lab->route_count)
		finding_fix(finding, FIX_LAB, 0, "routes=null");
	else if (lab->is_infiniband)
		finding_fix(finding, FIX_LAB, 0, "infiniband.routing=updn");
	finding->last_option++;
	finding_fix(finding, FIX_LAB, 0, "links.%s.state=down", lab->ports[cycle.items[0]].name);
	finding->last_option++;
	for (u32 port = first_switch_port(lab); port < lab->port_count; port++)
		if (finding->rule != &deadlock_watched && !watched(lab, port))
			finding_fix(finding, FIX_PORT, port, "watchdog.action=drop");
}

static bool note_cycle(struct review *review, const struct rule *rule,
		       const struct wait_graph *graph, u32 priority, const char *when)
{
	const struct lab *lab = review->lab;
	struct index_list cycle =
		find_cycle(review->now, graph, priority, rule != &deadlock_watched);
	CLEANUP(freep) u32 *ports = cycle.items;
	char chain[(MOST_NAMED_HOPS + 1) * (sizeof(lab->ports->name) + 4)];
	struct finding *finding = NULL;
	size_t length = 0;

	for (u32 i = 0; i < cycle.count && i <= MOST_NAMED_HOPS; i++)
		length += snprintf(chain + length, sizeof(chain) - length, "%s -> ",
				   i < MOST_NAMED_HOPS ? lab->ports[ports[i]].name : "...");
	for (u32 i = 0; i < cycle.count; i++)
		finding = review_note(review, rule, ports[i], priority,
				      "%s, each of %u queues holds frames for the next:\n%s%s",
				      when, cycle.count, chain, lab->ports[ports[0]].name);
	if (finding)
		offer_remedies(lab, finding, cycle);
	return finding;
}

/* All of InfiniBand's lanes are lossless and have the same routes, so those in use say it all. */
static bool is_idle_lane(const struct lab *lab, u32 priority)
{
	for (u32 i = 0; i < lab->workload_count; i++)
		if (lab->workloads[i].priority == priority)
			return false;
	return lab->is_infiniband && (lab->workload_count || priority);
}

/* A failed link can turn shortest paths down and up again, so each event's routes count too. */
void review_cycles(struct review *review, struct chart *chart)
{
	const struct lab *lab = review->now;
	const struct wait_graph *all = chart_graph(chart);
	const char *when = review->after_event[0] ? review->after_event : "From the start";

	for (u32 i = 0; i < review->chart_count; i++)
		if (review->charts[i] == chart)
			return;
	*ARRAY_APPEND(review->charts, review->chart_count) = chart;
	review->stranded += all->stranded;
	for (u32 priority = 0; priority < PRIORITIES; priority++) {
		CLEANUP(freep) u32 *any = find_cycle(lab, all, priority, false).items;

		if (!any || review->deadlocked_priorities & BIT(priority) ||
		    is_idle_lane(lab, priority))
			continue;
		if (note_cycle(review, &deadlock,
			       lab->workload_count ? chart_traffic_graph(chart, lab, priority)
						   : all,
			       priority, when))
			review->deadlocked_priorities |= BIT(priority);
		else if (!note_cycle(review, &deadlock_idle, all, priority, when))
			note_cycle(review, &deadlock_watched, all, priority, when);
	}
}
