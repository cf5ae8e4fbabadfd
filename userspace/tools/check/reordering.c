// SPDX-License-Identifier: MIT
/* Whether switches reorder packets on their way to a NIC that takes them only in order. */
#include <rocelab/wire.h>

#include "tools/check/review.h"

#define USUAL_INACTIVITY "64us"
/* Pacing, or sharing a link, soon spreads the packets of a flow this many times further apart. */
#define FLOWLET_PACKETS 16

static const struct rule reordered = {
	"spray-onto-go-back-n", SEVERITY_WARNING, PLACE_NODE,
	"Packets are sprayed over several paths, onto go-back-N receivers",
	"One packet that overtakes another has all after it sent again. Paths that are exactly "
	"alike hide that in a run; link.jitter shows it."
};

static const struct rule trimmed = {
	"trim-onto-go-back-n", SEVERITY_WARNING, PLACE_NODE,
	"Switches trim frames on their way to go-back-N receivers",
	"All that follows a trimmed packet is sent again, and fills the queue that had no room."
};

/* The least time from one full packet of a flow to the next. */
static u64 packet_gap_ps(const struct lab *lab, u32 port)
{
	return drain_time_ps(lab->mtu_bytes + ROCE_FRAME_OVERHEAD_BYTES + FCS_BYTES + GAP_BYTES,
			     speed_of(lab, port));
}

/* Whether the switch may choose a new path for each packet that comes in by this port. */
static bool sprays(const struct lab *lab, u32 port)
{
	const struct switch_settings *sw = &lab_port_node(lab, port)->sw;

	return sw->balancing.mode == BALANCE_SPRAY ||
	       (sw->balancing.mode != BALANCE_ECMP &&
		sw->balancing.inactivity_ps < FLOWLET_PACKETS * packet_gap_ps(lab, port));
}

/* Whether it is a host whose NIC gives each packet its own entropy. */
static bool is_multipath(const struct lab *lab, u32 node)
{
	return lab_is_host(lab, node) && lab->nodes[node].nic.multipath &&
	       lab->nodes[node].host_kind == HOST_BUILTIN;
}

static bool trims(const struct lab *lab, u32 port)
{
	return lab_port_node(lab, port)->sw.trim.enabled;
}

static struct finding *note_receiver(struct review *review, u32 host, u32 port)
{
	const struct lab *lab = review->now;
	const struct switch_settings *sw = &lab_port_node(lab, port)->sw;

	if (!sprays(lab, port))
		return review_note(review, &reordered, host, NO_PRIORITY,
				   "A sender has multipath, and reordering is go-back-n.");
	if (sw->balancing.mode == BALANCE_SPRAY)
		return review_note(review, &reordered, host, NO_PRIORITY,
				   "%s, and reordering is go-back-n.",
				   lab->is_infiniband ? "adaptive_routing is on"
						      : "load_balancing.mode is spray");
	return review_note(
		review, &reordered, host, NO_PRIORITY,
		"A flowlet ends after %s, and a flow's packets are at least %s apart, so "
		"single packets\nchange path; reordering is go-back-n.",
		format_time(sw->balancing.inactivity_ps).text,
		format_time(packet_gap_ps(lab, port)).text);
}

/* Only built-in hosts can be made to tolerate it. The other way is to stop spraying. */
static void offer_remedies(const struct lab *lab, struct finding *finding, u32 host)
{
	finding->last_option = 0;
	finding_fix(finding, FIX_NIC, host, "reordering=tolerate");
	finding->last_option = 1;
	if (finding->places.count > 1)
		return;
	for (u32 node = 0; node < lab->host_count; node++)
		if (is_multipath(lab, node))
			finding_fix(finding, FIX_NIC, node, "multipath=off");
	for (u32 node = lab->host_count; node < lab->node_count; node++) {
		enum balancing_mode mode = lab->nodes[node].sw.balancing.mode;

		if (mode != BALANCE_ECMP)
			finding_fix(finding, FIX_SWITCH, node, "load_balancing.%s",
				    mode == BALANCE_SPRAY ? "mode=flowlet"
							  : "inactivity=" USUAL_INACTIVITY);
	}
}

static bool goes_back_n(const struct lab_node *host)
{
	return host->host_kind != HOST_LINUX && !host->nic.tolerate_reordering;
}

static void review_footprint(struct review *review, const struct footprint *footprint)
{
	const struct lab *lab = review->now;
	u32 spraying = LAB_NONE;
	bool multipath = false;

	for (u32 i = 0; i < footprint->count; i++)
		multipath |= is_multipath(lab, lab_peer_node(lab, footprint->arrivals[i].port));
	for (u32 i = 0; i < footprint->count && spraying == LAB_NONE; i++)
		if (footprint->arrivals[i].forks &&
		    (multipath || sprays(lab, footprint->arrivals[i].port)))
			spraying = footprint->arrivals[i].port;
	for (u32 i = 0; i < footprint->count && spraying != LAB_NONE; i++) {
		u32 node = lab->ports[footprint->arrivals[i].port].node;

		if (lab_is_host(lab, node) && goes_back_n(&lab->nodes[node]) &&
		    review_is_news(review, &reordered, node, NO_PRIORITY))
			offer_remedies(lab, note_receiver(review, node, spraying), node);
	}
}

static void review_trimming(struct review *review, const struct footprint *footprint, u32 priority)
{
	const struct lab *lab = review->now;
	bool trimming = false;

	for (u32 i = 0; i < footprint->count; i++) {
		u32 port = footprint->arrivals[i].port;

		trimming |= trims(lab, port) && !(lossless_of(lab, port) & BIT(priority));
	}
	for (u32 i = 0; i < footprint->count && trimming; i++) {
		u32 node = lab->ports[footprint->arrivals[i].port].node;

		if (lab_is_host(lab, node) && goes_back_n(&lab->nodes[node]) &&
		    review_is_news(review, &trimmed, node, NO_PRIORITY))
			finding_fix(review_note(review, &trimmed, node, NO_PRIORITY,
						"trim is on, and reordering is go-back-n."),
				    FIX_NIC, node, "reordering=tolerate");
	}
}

void review_reordering(struct review *review)
{
	const struct lab *lab = review->now;
	bool any = false;

	for (u32 port = first_switch_port(lab); port < lab->port_count && !any; port++)
		any = sprays(lab, port) || is_multipath(lab, lab_peer_node(lab, port)) ||
		      trims(lab, port);
	if (!any)
		return;
	for (u32 i = 0; i < lab->workload_count; i++) {
		const struct footprint *footprint;

		if (lab->workloads[i].transport != TRANSPORT_RC)
			continue;
		footprint = chart_footprint(review->chart, review->lab, i);
		review_footprint(review, footprint);
		review_trimming(review, footprint, lab->workloads[i].priority);
	}
	if (!lab->workload_count || review->real_hosts)
		review_footprint(review, chart_footprint(review->chart, review->lab, LAB_NONE));
}
