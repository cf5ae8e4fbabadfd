// SPDX-License-Identifier: MIT
/* Time that senders lost by their own doing: needless resends, slow recovery, and their limits. */
#include "base/units.h"
#include "report/findings/advice.h"

/* Congestion control always leaves a link a little idle, and limits are often by design. */
#define NOTABLE_SHARE 0.1
#define FAR_SLOWER 2

static json_t *finding_of_flow(struct inquiry *inquiry, const char *kind, struct place sender,
			       const struct cost *cost)
{
	json_t *finding = finding_at(inquiry, kind, sender);

	json_set_text(finding, "from", inquiry_node_name(inquiry, sender.port));
	json_set_text(finding, "to", inquiry->lab->nodes[cost->to].name);
	return finding;
}

static const struct nic_settings *nic_of(const struct inquiry *inquiry, u32 port)
{
	return &inquiry_node(inquiry, port)->nic;
}

static u64 path_changes(const struct inquiry *inquiry, const struct lab_node *node)
{
	u64 changes = 0;

	for (u32 i = 0; i < node->port_count; i++)
		changes +=
			tables_port_counters(inquiry->tables, node->first_port + i)->path_changes;
	return changes;
}

static void say_who_reordered(const struct inquiry *inquiry, json_t *finding)
{
	const struct lab *lab = inquiry->lab;
	const struct lab_node *mover = NULL;
	u64 most = 0;

	for (u32 node = lab->host_count; node < lab->node_count; node++) {
		u64 changes = path_changes(inquiry, &lab->nodes[node]);

		if (changes > most) {
			most = changes;
			mover = &lab->nodes[node];
		}
	}
	json_set_text_or_null(finding, "switch", mover ? mover->name : NULL);
	if (mover)
		finding_say(finding, "Load balancing %s, at %s above all, and ",
			    mover->sw.balancing.mode == BALANCE_SPRAY ? "sprayed packets over paths"
								      : "moved flows between paths",
			    mover->name);
	else if (lab_has_multipath(lab))
		finding_say(finding, "NICs sprayed packets over paths, and ");
	else
		finding_say(finding, "Routes changed, and ");
}

static void explain_reordering(struct inquiry *inquiry)
{
	u64 reordered = inquiry_total(inquiry, "reordered_packets");
	struct place sender;
	struct cost cost = inquiry_total_cost(inquiry, COST_REORDERING, &sender);
	const struct nic_settings *receiver = &inquiry->lab->nodes[cost.to].nic;
	bool selective = receiver->tolerate_reordering && !inquiry_has_reads(inquiry);
	json_t *finding;

	if (!cost.resent_packets || !reordered)
		return;
	finding = finding_of_flow(inquiry, "reordering", sender, &cost);
	json_set_text(finding, "cause", selective ? "reorder_timeout" : "go_back_n");
	json_set_count(finding, "reordered_packets", reordered);
	say_who_reordered(inquiry, finding);
	finding_say(finding, "%llu packet%s arrived out of order. ", reordered, plural(reordered));
	if (selective)
		finding_say(finding, "Receivers took a gap of over %s for a loss",
			    format_time(receiver->reorder_timeout_ps).text);
	else
		finding_say(finding, "Go-back-N takes each gap for a loss");
	finding_say(finding, ", which hurt %s to %s most.", json_get_text(finding, "from"),
		    json_get_text(finding, "to"));
	finding_say_resends(finding, &cost);
	finding_costs(inquiry, cost.ps, 0);
	finding_offers(inquiry, remedy_reordering);
}

static void explain_spurious_timeouts(struct inquiry *inquiry)
{
	u64 trip_ps = (u64)inquiry->evidence->ledger.longest_trip_ps, timeout_ps;
	struct place sender;
	struct cost cost = inquiry_total_cost(inquiry, COST_SPURIOUS, &sender);
	json_t *finding;

	if (!cost.timeouts)
		return;
	timeout_ps = nic_first_wait_ps(nic_of(inquiry, sender.port));
	finding = finding_of_flow(inquiry, "spurious_timeout", sender, &cost);
	json_set_count(finding, "timeout_ns", timeout_ps / PS_PER_NS);
	finding_say(finding, "Senders timed out though nothing was lost, %s to %s above all. ",
		    json_get_text(finding, "from"), json_get_text(finding, "to"));
	finding_say(finding, "Its %s is %s, and ",
		    timeout_ps < nic_of(inquiry, sender.port)->timeout_ps ? "`early_resend`"
									  : "timeout",
		    format_time(timeout_ps).text);
	if (trip_ps > timeout_ps)
		finding_say(finding, "round trips took up to about %s", format_time(trip_ps).text);
	else
		finding_say(finding, "acknowledgements took longer");
	if (inquiry->has_root)
		finding_say(finding, ", with the wait at %s",
			    inquiry_port_name(inquiry, inquiry->root.port));
	finding_say(finding, ".");
	finding_say_resends(finding, &cost);
	finding_costs(inquiry, cost.ps, 0);
	finding_offers(inquiry, remedy_short_timeout);
}

void explain_resends(struct inquiry *inquiry)
{
	explain_reordering(inquiry);
	explain_spurious_timeouts(inquiry);
}

/* Whether a flow took far longer than its ideal, and nothing that has a cost says why. */
static bool lacks_a_reason(const struct inquiry *inquiry)
{
	json_t *entry;
	size_t i;

	for (u32 at = 0; at < inquiry->finding_count; at++)
		if (inquiry->findings[at].standing < STANDING_SLIGHT)
			return false;
	json_array_foreach(json_object_get(inquiry->result, "traffic"), i, entry)
		if (json_get_real(entry, "slowdown_p99") >= FAR_SLOWER)
			return true;
	return false;
}

static bool is_notable(const struct inquiry *inquiry, double ps)
{
	return inquiry_reaches(inquiry, ps, lacks_a_reason(inquiry) ? SLIGHT_SHARE : NOTABLE_SHARE);
}

void explain_slow_recovery(struct inquiry *inquiry)
{
	struct place place;
	struct cost cost = inquiry_total_cost(inquiry, COST_THROTTLED, &place);
	bool stray_cnps = inquiry_total(inquiry, "cnps") && !inquiry_total(inquiry, "ecn_marked");
	json_t *finding;

	if (!is_notable(inquiry, cost.ps))
		return;
	finding = finding_at(inquiry, "slow_recovery", place);
	json_set_count(finding, "cnps", inquiry_total(inquiry, "cnps"));
	finding_say(
		finding,
		"Senders stayed throttled while their links stood idle: after %s %s, congestion "
		"control cut their rates further than it needed to, and raised them slowly.",
		stray_cnps ? "CNPs for the way through" : "congestion at",
		inquiry_port_name(inquiry, place.port));
	if (inquiry_reaches(inquiry, cost.explained_ps, SLIGHT_SHARE))
		finding_say(
			finding,
			" Where a fault or a collision began it, the time counts against that.");
	finding_costs(inquiry, cost.ps - cost.explained_ps, 0);
	finding_offers(inquiry, remedy_recovery);
}

/* What a limit cost over all senders, if that is worth a finding; or else 0. */
static double notable_ps(const struct inquiry *inquiry, enum cost_kind limit, struct place *worst)
{
	double ps = inquiry_total_cost(inquiry, limit, worst).ps;

	return is_notable(inquiry, ps) ? ps : 0;
}

static json_t *limit_at(struct inquiry *inquiry, const char *cause, struct place place)
{
	json_t *finding = finding_at(inquiry, "sender_limit", place);

	json_set_text(finding, "cause", cause);
	return finding;
}

static void explain_window(struct inquiry *inquiry)
{
	struct place place;
	double cost_ps = notable_ps(inquiry, COST_WINDOW, &place);
	u32 packets;

	if (!cost_ps)
		return;
	packets = nic_of(inquiry, place.port)->window_packets ?: REORDER_PACKETS;
	finding_say(limit_at(inquiry, "window", place),
		    "%s may have %u packet%s in flight on a QP, too few to fill a round trip.",
		    inquiry_node_name(inquiry, place.port), packets, plural(packets));
	finding_costs(inquiry, cost_ps, 0);
	finding_offers(inquiry, remedy_window);
}

static void explain_credits(struct inquiry *inquiry)
{
	struct place place;
	double cost_ps = notable_ps(inquiry, COST_CREDITS, &place);

	if (!cost_ps || json_has(inquiry->result, "deadlock"))
		return;
	finding_say(limit_at(inquiry, "credits", place),
		    "%s ran out of credit with no congestion ahead: the buffer at the other end is "
		    "too small to fill the link's round trip.",
		    inquiry_port_name(inquiry, place.port));
	finding_costs(inquiry, cost_ps, 0);
	finding_offers(inquiry, remedy_credits);
}

/* A stream that keeps to its own `rate` is not slow: it has no ideal but that. */
static void explain_rate(struct inquiry *inquiry)
{
	const struct lab *lab = inquiry->agent->first_lab;
	struct place place;
	double cost_ps = notable_ps(inquiry, COST_RATE, &place);
	bool sized = false;

	if (!cost_ps)
		return;
	for (u32 i = 0; i < lab->workload_count; i++)
		sized |= lab->workloads[i].rate_bps &&
			 (lab->workloads[i].size_bytes || lab->workloads[i].sizes);
	if (!sized)
		return;
	finding_say(limit_at(inquiry, "rate", place),
		    "%s sent below the speed of its path, because `rate` sets a ceiling.",
		    inquiry_node_name(inquiry, place.port));
	finding_costs(inquiry, cost_ps, 0);
}

static void explain_host(struct inquiry *inquiry)
{
	struct place place;
	double cost_ps = notable_ps(inquiry, COST_BUS, &place);

	if (cost_ps) {
		finding_say(limit_at(inquiry, "pcie", place),
			    "%s could not fill its link: its bus carries %s (`nic.pcie`).",
			    inquiry_node_name(inquiry, place.port),
			    format_rate(nic_of(inquiry, place.port)->pcie_bps).text);
		finding_costs(inquiry, cost_ps, 0);
	}
	cost_ps = notable_ps(inquiry, COST_MESSAGE_RATE, &place);
	if (cost_ps) {
		finding_say(limit_at(inquiry, "message_rate", place),
			    "%s could not fill its link with messages this small: its NIC sends "
			    "at most %llu a second (`nic.message_rate`).",
			    inquiry_node_name(inquiry, place.port),
			    nic_of(inquiry, place.port)->messages_per_s);
		finding_costs(inquiry, cost_ps, 0);
	}
	cost_ps = notable_ps(inquiry, COST_HOST_TIME, &place);
	if (cost_ps) {
		const struct nic_settings *nic = nic_of(inquiry, place.port);

		finding_say(
			limit_at(inquiry, "host_time", place),
			"Messages waited for their hosts, %s above all, which takes up to %s to "
			"post one and %s to hear of its end (`nic.post_time`, `fetch_time` and "
			"`completion_time`).",
			inquiry_node_name(inquiry, place.port),
			format_time(nic->post_ps + nic->fetch_ps).text,
			format_time(nic->completion_ps).text);
		finding_costs(inquiry, cost_ps, 0);
	}
}

static double sharing_at_host(const struct inquiry *inquiry, struct place place)
{
	bool sender = inquiry_at_host(inquiry, place.port) &&
		      !inquiry_cost(inquiry, COST_RECEIVER, place).ps;

	return sender ? inquiry_own_ps(inquiry, COST_SHARING, place) : 0;
}

static void explain_fan_out(struct inquiry *inquiry)
{
	struct place place;
	double sharing_ps = 0;

	if (!inquiry_find(inquiry, sharing_at_host, &place))
		return;
	FOR_EACH_PLACE(at, inquiry)
		sharing_ps += sharing_at_host(inquiry, at);
	if (!is_notable(inquiry, sharing_ps))
		return;
	finding_say(limit_at(inquiry, "shared_link", place),
		    "Flows shared their sender's own link, at %s above all.",
		    inquiry_port_name(inquiry, place.port));
	finding_costs(inquiry, 0, sharing_ps);
}

/* The ledger sees a QP at full speed, while each burst waits for the one before. */
static void explain_bursts(struct inquiry *inquiry)
{
	const struct lab *lab = inquiry->agent->first_lab;

	for (u32 i = 0; i < lab->workload_count; i++) {
		const struct workload *workload = &lab->workloads[i];
		const json_t *entry =
			json_array_get(json_object_get(inquiry->result, "traffic"), i);
		u64 quickest_ps = json_get_count(entry, "fct_min_ns") * PS_PER_NS;
		struct place place = { lab_host_port(lab, workload->from.nodes[0], 0),
				       workload->priority };

		if (!workload->every_ps || quickest_ps <= workload->every_ps ||
		    json_get_count(entry, "fct_max_ns") < 1.5 * json_get_real(entry, "fct_min_ns"))
			continue;
		finding_say(limit_at(inquiry, "bursts", place),
			    "The bursts of %s start every %s, but the quickest took %s, so each "
			    "waited for the one before.",
			    workload->name, format_time(workload->every_ps).text,
			    format_time(quickest_ps).text);
		finding_stands(inquiry, STANDING_SHARING);
		return;
	}
}

void explain_sender_limits(struct inquiry *inquiry)
{
	explain_window(inquiry);
	explain_credits(inquiry);
	explain_rate(inquiry);
	explain_host(inquiry);
	explain_bursts(inquiry);
	explain_fan_out(inquiry);
}
