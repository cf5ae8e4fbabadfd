// SPDX-License-Identifier: MIT
/* Whether RoCE and CNPs travel in the right classes, and both ends of each link agree. */
#include <string.h>

#include "base/memory.h"
#include "tools/check/review.h"
#include "tools/check/walk.h"

static const struct rule roce_lossy = {
	"roce-in-lossy-class", SEVERITY_ERROR, PLACE_WORKLOAD, "RoCE is sent in a lossy class",
	"Congestion drops its packets, and each drop resends all that followed it."
};
static const struct rule no_pfc = {
	"no-lossless-class", SEVERITY_WARNING, PLACE_PORT,
	"RoCE arrives at ports that have no lossless class",
	"Unless this fabric is meant to be lossy, congestion drops packets."
};
static const struct rule usual_dscp = { "usual-dscp-lossy", SEVERITY_WARNING, PLACE_PORT,
					"RoCE's usual DSCP is lossy",
					"Hosts that follow the NIC vendors' guides get no PFC." };
static const struct rule class_changes = {
	"class-changes", SEVERITY_ERROR, PLACE_PORT, "Traffic changes class on its way",
	"The pauses that it causes do not stop its sender, so it is dropped."
};
static const struct rule maps_differ = {
	"maps-differ", SEVERITY_WARNING, PLACE_PORT, "The ends of a link map a DSCP differently",
	"This lab does not send it there, but traffic that did would not be lossless."
};
static const struct rule pfc_mismatch = {
	"pfc-mismatch", SEVERITY_ERROR, PLACE_PORT, "Only one end of a link has PFC",
	"The other end neither sends nor obeys pauses, so congestion drops packets."
};
static const struct rule pfc_mismatch_idle = {
	"pfc-mismatch-unused", SEVERITY_WARNING, PLACE_PORT,
	"Only one end of a link has PFC, in a class that is idle there",
	"Traffic that used this class here would not be lossless."
};
static const struct rule cnp_class = {
	"cnp-in-data-class", SEVERITY_ERROR, PLACE_NODE, "CNPs share a class with RoCE data",
	"They wait behind data and are paused with it, so senders slow down late."
};
static const struct rule no_route = { "no-route", SEVERITY_WARNING, PLACE_NODE,
				      "Traffic reaches a switch that has no route for it",
				      "It is dropped there, until a link comes up." };
static const struct rule crosses_tenants = {
	"crosses-tenants", SEVERITY_ERROR, PLACE_WORKLOAD, "Traffic runs between two tenants",
	"The sender's leaf drops it. Give both hosts one tenant, or each tenant its own traffic."
};

struct journey {
	struct review *review;
	const struct workload *workload;
	u64 *dscps;	/* by port: those that arrive there */
	u32 lossy_port; /* a first hop that has lossless classes, but not for this traffic */
};

static u32 priority_at(const struct lab *lab, u32 port, u32 dscp)
{
	return lab->ports[port].settings.dscp_to_priority[dscp];
}

static void note_dead_end(struct review *review, u32 node)
{
	const struct lab *lab = review->lab;
	struct finding *finding = review_note(review, &no_route, node, NO_PRIORITY,
					      "Links that are up at the start give it 0 paths.");

	if (finding->places.count > 1 || finding->fix_count)
		return;
	for (u32 i = 0; i < lab->link_count; i++)
		if (!lab->links[i].up)
			finding_fix(
				finding, FIX_LAB, 0, "links.%s.state=up",
				lab->ports[max_u64(lab->links[i].ports[0], lab->links[i].ports[1])]
					.name);
}

static void visit_port(struct journey *journey, const struct arrival *arrival)
{
	const struct lab *lab = journey->review->lab;
	u32 port = arrival->port;
	u32 dscp = journey->workload->dscp, sent = journey->workload->priority;
	u32 here = priority_at(lab, port, dscp);
	u8 lossless = lossless_of(lab, port), upstream = lossless_of(lab, lab->ports[port].peer);

	journey->review->arriving[port] |= BIT(sent);
	journey->dscps[port] |= 1ULL << dscp;
	if (port < first_switch_port(lab))
		return;
	if (arrival->dead_end)
		note_dead_end(journey->review, lab->ports[port].node);
	if (here != sent && (upstream & BIT(sent) || lossless & BIT(here)))
		finding_fix(review_note(journey->review, &class_changes, port, sent,
					"DSCP %u is sent in priority %u, but mapped to priority %u "
					"here, which is %s.",
					dscp, sent, here,
					lossless & BIT(here) ? "lossless" : "lossy"),
			    FIX_PORT, port, "dscp_map.%u=%u", dscp, sent);
	if (journey->workload->transport != TRANSPORT_RC || (lossless | upstream) & BIT(sent))
		return;
	/* That class is lossy on purpose. */
	if (lab_port_node(lab, port)->sw.trim.enabled && !journey->review->real_hosts)
		return;
	if (!lossless)
		finding_fix(review_note(journey->review, &no_pfc, port, sent,
					"DSCP %u maps to priority %u; PFC is on for none.", dscp,
					here),
			    FIX_PORT, port, "pfc.priorities=[%u]", sent);
	else if (here == sent && journey->lossy_port == LAB_NONE)
		journey->lossy_port = port;
}

/* The usual one if it will do; DSCP_VALUES if none does. */
static u32 lossless_dscp(const struct lab *lab, u32 port)
{
	u32 dscp = 0;

	if (lossless_of(lab, port) & BIT(priority_at(lab, port, USUAL_ROCE_DSCP)))
		return USUAL_ROCE_DSCP;
	while (dscp < DSCP_VALUES && !(lossless_of(lab, port) & BIT(priority_at(lab, port, dscp))))
		dscp++;
	return dscp;
}

static void note_lossy_workload(struct review *review, u32 number, u32 port)
{
	const struct lab *lab = review->lab;
	const struct workload *workload = &lab->workloads[number];
	u32 dscp = lossless_dscp(lab, port);
	struct finding *finding = review_note(
		review, &roce_lossy, number, workload->priority,
		"DSCP %u maps to priority %u, but the lossless priorities are %s.", workload->dscp,
		workload->priority, spell_priorities(lossless_of(lab, port)).text);

	finding->last_option = 0;
	if (dscp < DSCP_VALUES) {
		finding_fix(finding, FIX_WORKLOAD, number, "dscp=%u", dscp);
		finding_fix(finding, FIX_WORKLOAD, number, "priority=%u",
			    priority_at(lab, port, dscp));
	}
	finding->last_option = 1;
	if (finding->places.count > 1)
		return;
	for (port = first_switch_port(lab); port < lab->port_count; port++)
		finding_fix(
			finding, FIX_PORT, port, "pfc.priorities=%s",
			spell_priorities(lossless_of(lab, port) | BIT(workload->priority)).text);
}

static char *spell_tenant(const struct lab *lab, u32 host)
{
	if (!lab->nodes[host].tenant)
		return xstrdup("no tenant");
	return xasprintf("'%s'", name_shown(lab_tenant_of(lab, host)->name).text);
}

static bool note_crossing(struct review *review, u32 number, u32 from, u32 to)
{
	const struct lab *lab = review->lab;

	if (lab->nodes[from].tenant == lab->nodes[to].tenant)
		return false;
	CLEANUP(freep) char *own = spell_tenant(lab, from);
	CLEANUP(freep) char *other = spell_tenant(lab, to);

	return review_note(review, &crosses_tenants, number, NO_PRIORITY,
			   "%s is in %s, and %s in %s.", lab->nodes[from].name, own,
			   lab->nodes[to].name, other);
}

/* Except in a shift, any sender may have any receiver, so each is held to the other side's first.
 */
static void review_tenants(struct review *review, u32 number)
{
	const struct workload *workload = &review->lab->workloads[number];
	struct host_set from = workload->from, to = workload_receivers(workload);
	bool shifts = workload->kind == WORKLOAD_SHIFT;

	for (u32 i = 0; !shifts && i < to.count; i++)
		if (note_crossing(review, number, from.nodes[0], to.nodes[i]))
			return;
	for (u32 i = 0; i < from.count; i++)
		if (note_crossing(review, number, from.nodes[i],
				  to.nodes[shifts ? (i + (u64)workload->shift_by) % to.count : 0]))
			return;
}

static void follow_traffic(struct review *review, u64 *dscps)
{
	const struct lab *lab = review->lab;
	struct journey journey = { review, .dscps = dscps };

	for (u32 i = 0; i < lab->workload_count; i++) {
		const struct footprint *footprint = chart_footprint(review->chart, lab, i);

		journey.workload = &lab->workloads[i];
		journey.lossy_port = LAB_NONE;
		for (u32 j = 0; j < footprint->count; j++)
			visit_port(&journey, &footprint->arrivals[j]);
		review_add_load(review, journey.workload, footprint);
		review_tenants(review, i);
		if (journey.lossy_port != LAB_NONE)
			note_lossy_workload(review, i, journey.lossy_port);
		review->traffic_dscps |= 1ULL << journey.workload->dscp;
		if (journey.workload->transport == TRANSPORT_RC)
			review->roce_priorities |= BIT(journey.workload->priority);
	}
	for (u32 port = 0; !lab->workload_count && port < lab->port_count; port++)
		review->roce_priorities |= lossless_of(lab, port);
}

/* `port` has PFC for the priority, and its peer does not. */
static void note_mismatch(struct review *review, u32 port, u32 priority)
{
	const struct lab *lab = review->lab;
	u32 peer = lab->ports[port].peer, node = lab->ports[peer].node;
	u8 own = lossless_of(lab, port), other = lossless_of(lab, peer);
	bool used = lab->workload_count
			    ? (review->arriving[port] | review->arriving[peer]) & BIT(priority)
			    : !(own & other);
	bool at_nic = lab_is_host(lab, node);

	finding_fix(review_note(review, used ? &pfc_mismatch : &pfc_mismatch_idle,
				lab_is_host(lab, lab->ports[port].node) ? peer : port, priority,
				"PFC is on for %s here, and for %s at the other end.",
				spell_priorities(port < first_switch_port(lab) ? other : own).text,
				spell_priorities(port < first_switch_port(lab) ? own : other).text),
		    at_nic ? FIX_NIC : FIX_PORT, at_nic ? node : peer, "pfc.priorities=%s",
		    spell_priorities(own | other).text);
}

static void compare_ends(struct review *review, u32 port, const u64 *dscps)
{
	const struct lab *lab = review->lab;
	u32 peer = lab->ports[port].peer;
	u8 lossless = lossless_of(lab, port), other = lossless_of(lab, peer);

	for (u32 priority = 0; priority < PRIORITIES; priority++)
		if (lossless & ~other & BIT(priority))
			note_mismatch(review, port, priority);
	if (!memcmp(lab->ports[port].settings.dscp_to_priority,
		    lab->ports[peer].settings.dscp_to_priority, DSCP_VALUES))
		return;
	for (u32 dscp = 0; dscp < DSCP_VALUES; dscp++) {
		u32 here = priority_at(lab, port, dscp), there = priority_at(lab, peer, dscp);

		/* Where both are lossless, one end is enough to name. */
		if (here == there || (dscps[port] | dscps[peer]) >> dscp & 1 ||
		    !(other & BIT(there)) || (lossless & BIT(here) && port < peer))
			continue;
		finding_fix(
			review_note(review, &maps_differ, port, there,
				    "DSCP %u maps to priority %u here, and to lossless priority "
				    "%u at the other end.",
				    dscp, here, there),
			FIX_PORT, port, "dscp_map.%u=%u", dscp, there);
	}
}

/* A lab's own traffic says which DSCP it uses. Other people's hosts do not. */
static void review_usual_dscp(struct review *review)
{
	const struct lab *lab = review->lab;

	if (lab->workload_count && !review->real_hosts)
		return;
	for (u32 port = first_switch_port(lab); port < lab->port_count; port++) {
		u32 priority = priority_at(lab, port, USUAL_ROCE_DSCP);
		u8 lossless = lossless_of(lab, port);

		if (lossless && !(lossless & BIT(priority)))
			finding_fix(review_note(review, &usual_dscp, port, NO_PRIORITY,
						"DSCP %u maps to priority %u, but the lossless "
						"priorities are %s.",
						USUAL_ROCE_DSCP, priority,
						spell_priorities(lossless).text),
				    FIX_PORT, port, "dscp_map.%u=%u", USUAL_ROCE_DSCP,
				    __builtin_ctz(lossless));
	}
}

/* Gives CNPs a DSCP and a priority that no data has. */
static void move_cnps(const struct review *review, struct finding *finding, u32 host)
{
	const struct lab *lab = review->lab;
	const struct dcqcn_settings *dcqcn = &lab->nodes[host].nic.dcqcn;
	u32 dscp = USUAL_CNP_DSCP, priority = USUAL_CNP_PRIORITY;

	while (dscp < DSCP_VALUES - 1 && review->traffic_dscps >> dscp & 1)
		dscp++;
	for (u32 i = 0; i < PRIORITIES && review->roce_priorities & BIT(priority); i++)
		priority = (priority + 1) % PRIORITIES;
	if (dcqcn->cnp_dscp != dscp)
		finding_fix(finding, FIX_NIC, host, "dcqcn.cnp_dscp=%u", dscp);
	if (dcqcn->cnp_802p_prio != priority)
		finding_fix(finding, FIX_NIC, host, "dcqcn.cnp_802p_prio=%u", priority);
	for (u32 port = first_switch_port(lab);
	     finding->places.count == 1 && port < lab->port_count; port++)
		if (priority_at(lab, port, dscp) != priority)
			finding_fix(finding, FIX_PORT, port, "dscp_map.%u=%u", dscp, priority);
}

static void review_cnps(struct review *review)
{
	const struct lab *lab = review->lab;
	u32 shared_at[DSCP_VALUES]; /* a port that puts the DSCP among RoCE data */

	memset(shared_at, 0xff, sizeof(shared_at));
	for (u32 port = lab->port_count; port-- > first_switch_port(lab);)
		for (u32 dscp = 0; dscp < DSCP_VALUES; dscp++)
			if (review->roce_priorities & BIT(priority_at(lab, port, dscp)))
				shared_at[dscp] = port;
	for (u32 host = 0; host < lab->host_count; host++) {
		const struct dcqcn_settings *dcqcn = &lab->nodes[host].nic.dcqcn;
		u32 port = shared_at[dcqcn->cnp_dscp], priority;
		u64 queue_bytes, speed_bps;

		if (!(lab->nodes[host].nic.signals & SIGNAL_CNP))
			continue;
		if (port == LAB_NONE) {
			if (review->roce_priorities & BIT(dcqcn->cnp_802p_prio))
				move_cnps(review,
					  review_note(review, &cnp_class, host,
						      dcqcn->cnp_802p_prio,
						      "The NIC sends them in priority %u, so they "
						      "stop whenever its data is paused.",
						      dcqcn->cnp_802p_prio),
					  host);
			continue;
		}
		priority = priority_at(lab, port, dcqcn->cnp_dscp);
		queue_bytes = class_of(lab, port, priority)->ecn.kmax_bytes;
		speed_bps = speed_of(lab, port);
		move_cnps(review,
			  review_note(review, &cnp_class, host, priority,
				      "Their DSCP %u maps to priority %u at %s.\n"
				      "A queue at Kmax delays one by %s / %s = %s, at each hop.",
				      dcqcn->cnp_dscp, priority, lab->ports[port].name,
				      format_bytes(queue_bytes).text, format_rate(speed_bps).text,
				      format_time(drain_time_ps(queue_bytes, speed_bps)).text),
			  host);
	}
}

void review_classes(struct review *review)
{
	CLEANUP(freep) u64 *dscps = xcalloc(review->lab->port_count, sizeof(*dscps));

	follow_traffic(review, dscps);
	for (u32 port = 0; port < review->lab->port_count; port++)
		compare_ends(review, port, dscps);
	review_usual_dscp(review);
	review_cnps(review);
}
