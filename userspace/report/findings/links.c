// SPDX-License-Identifier: MIT
#include "report/findings/links.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/compare.h"
#include "base/memory.h"

#define TIERS (TIER_SCALE_UP + 1)

static u32 tier_pair(const struct lab *lab, const struct lab_link *link)
{
	enum tier a = lab->nodes[lab->ports[link->ports[0]].node].tier;
	enum tier b = lab->nodes[lab->ports[link->ports[1]].node].tier;

	return min_u64(a, b) * TIERS + max_u64(a, b);
}

/* The median, and the faster of two. */
static u64 usual_speed_bps(const struct lab *lab, u32 pair)
{
	CLEANUP(freep) u64 *speeds = NULL;
	u32 count = 0;

	for (u32 i = 0; i < lab->link_count; i++)
		if (tier_pair(lab, &lab->links[i]) == pair)
			*ARRAY_APPEND(speeds, count) = lab->links[i].speed_bps;
	if (!count)
		return 0;
	qsort(speeds, count, sizeof(*speeds), compare_u64);
	return speeds[count / 2];
}

u8 *hops_from(const struct lab *lab, u32 start, bool start_sends)
{
	CLEANUP(freep) u32 *queue = xcalloc(lab->node_count, sizeof(*queue));
	u8 *hops = memset(xcalloc(lab->node_count, 1), UNREACHED, lab->node_count);
	u32 count = start_sends || !lab_is_host(lab, start);

	hops[start] = 0;
	queue[0] = start;
	for (u32 i = 0; i < count; i++) {
		const struct lab_node *node = &lab->nodes[queue[i]];

		for (u32 port = 0; port < node->port_count; port++) {
			u32 next = lab_peer_node(lab, node->first_port + port);

			if (hops[next] != UNREACHED || hops[queue[i]] + 1 == UNREACHED)
				continue;
			hops[next] = hops[queue[i]] + 1;
			if (!lab_is_host(lab, next))
				queue[count++] = next;
		}
	}
	return hops;
}

static struct link_fault *open_fault(struct link_history *history, u32 link)
{
	struct link_norm *norm = &history->norms[link];
	struct link_fault *fault;

	if (norm->fault != LAB_NONE)
		return &history->faults[norm->fault];
	norm->fault = history->fault_count;
	fault = ARRAY_APPEND(history->faults, history->fault_count);
	*fault = (struct link_fault){ link, norm->speed_bps, norm->delay_ps };
	return fault;
}

static void note_state(struct link_history *history, const struct lab *lab,
		       struct link_fault *fault, u64 now_ps)
{
	const struct lab_link *link = &lab->links[fault->link];

	if (link->up != fault_is_down(fault))
		return;
	if (link->up) {
		fault->up_ps = now_ps;
		fault->longest_outage_ps =
			max_u64(fault->longest_outage_ps, now_ps - fault->down_ps);
		return;
	}
	fault->down_ps = now_ps;
	fault->up_ps = NEVER_PS;
	if (fault->outages++)
		return;
	fault->first_down_ps = now_ps;
	if (history->mapped_count == MAPPED_FAULTS)
		return;
	history->mapped[history->mapped_count++] = fault - history->faults;
	for (int end = 0; end < 2; end++)
		fault->hops_from[end] = hops_from(lab, lab->ports[link->ports[end]].node, false);
}

void links_note(struct link_history *history, const struct lab *lab, u64 now_ps)
{
	for (u32 i = 0; i < lab->link_count; i++) {
		const struct link_norm *norm = &history->norms[i];
		const struct lab_link *link = &lab->links[i];
		u64 delay_ps = link->delay_ps + link->jitter_ps;
		struct link_fault *fault;

		if (norm->fault == LAB_NONE && link->up && !link->loss && !link->corruption &&
		    link->speed_bps >= norm->speed_bps && delay_ps <= norm->delay_ps)
			continue;
		fault = open_fault(history, i);
		fault->speed_bps = min_u64(fault->speed_bps, link->speed_bps);
		fault->delay_ps = max_u64(fault->delay_ps, delay_ps);
		fault->loss = fmax(fault->loss, link->loss);
		fault->corruption = fmax(fault->corruption, link->corruption);
		note_state(history, lab, fault, now_ps);
	}
}

void links_start(struct link_history *history, const struct lab *lab)
{
	u64 usual_bps[TIERS * TIERS] = { 0 };

	history->norms = xcalloc(lab->link_count, sizeof(*history->norms));
	for (u32 i = 0; i < lab->link_count; i++) {
		const struct lab_link *link = &lab->links[i];
		u32 pair = tier_pair(lab, link);

		if (!usual_bps[pair])
			usual_bps[pair] = usual_speed_bps(lab, pair);
		history->norms[i] =
			(struct link_norm){ max_u64(link->speed_bps, usual_bps[pair]),
					    link->delay_ps + link->jitter_ps, LAB_NONE };
	}
	links_note(history, lab, 0);
}

void links_free(struct link_history *history)
{
	for (u32 i = 0; i < history->fault_count; i++) {
		free(history->faults[i].hops_from[0]);
		free(history->faults[i].hops_from[1]);
	}
	free(history->faults);
	free(history->norms);
}

const struct link_fault *links_fault(const struct link_history *history, u32 link)
{
	u32 fault = history->norms[link].fault;

	return fault == LAB_NONE ? NULL : &history->faults[fault];
}

u32 links_missing(const struct link_history *history, u32 from, u32 to, u32 hops, u64 since_ps)
{
	u32 best = LAB_NONE;

	for (u32 i = 0; i < history->mapped_count; i++) {
		const struct link_fault *fault = &history->faults[history->mapped[i]];
		u8 *const *ends = fault->hops_from;
		u32 way = 1 + min_u64(ends[0][from] + ends[1][to], ends[1][from] + ends[0][to]);

		if (fault->up_ps > since_ps && way <= hops) {
			best = fault->link;
			hops = way - 1;
		}
	}
	return best;
}

u32 links_corrupter(const struct link_history *history, const struct lab *lab, u32 port)
{
	const struct link_fault *worst = links_fault(history, lab->ports[port].link);

	if (worst && worst->corruption)
		return worst->link;
	for (u32 i = 0; i < history->fault_count; i++)
		if (history->faults[i].corruption > (worst ? worst->corruption : 0))
			worst = &history->faults[i];
	return worst ? worst->link : LAB_NONE;
}
