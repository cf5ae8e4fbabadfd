// SPDX-License-Identifier: MIT
/* For each cause, the settings that answer it, and the conditions under which they do. */
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "lab/document/tree.h"
#include "lab/resolve/headroom.h"
#include "report/findings/advice.h"

/* A run's length tells of a change only where it ended because its traffic did. */
#define RUN_TIME "duration_ns"
/* A wait for an ACK is safe at this many of the longest round trips that were seen. */
#define SAFE_TRIPS 4
#define DEFAULT_TIMEOUT_PS 67108864000ULL

static void because(struct advice *advice, const char *lowers, const char *reason)
{
	advice->lowers = lowers;
	advice->reason = reason;
}

static u64 field(const struct advice *advice, const char *key)
{
	return json_get_count(advice->finding->entry, key);
}

static u64 total(const struct advice *advice, const char *key)
{
	return inquiry_total(advice->inquiry, key);
}

static u64 whole_us(double ps)
{
	return (u64)ceil(ps / PS_PER_US);
}

static const struct nic_settings *any_nic(const struct advice *advice)
{
	const struct lab *lab = advice->inquiry->lab;
	u32 node = lab->ports[advice->finding->place.port].node;

	return &lab->nodes[lab_is_host(lab, node) ? node : 0].nic;
}

static bool costs_share(const struct advice *advice, double share)
{
	return inquiry_reaches(advice->inquiry, (double)field(advice, "cost_ns") * PS_PER_NS,
			       share);
}

/* A stream ends when it is told to, and of several workloads another may be the last to end. */
static const char *pace_figure(const struct advice *advice)
{
	const struct lab *lab = advice->inquiry->lab;
	bool timed = strcmp(json_get_text(advice->inquiry->result, "status"), "finished") != 0;

	for (u32 i = 0; i < lab->workload_count; i++)
		timed |= lab->workloads[i].duration_ps || lab->workloads[i].during ||
			 lab->workloads[i].every_ps;
	return timed || lab->workload_count > 1 ? "cost_ns" : RUN_TIME;
}

void remedy_watchdog(struct advice *advice)
{
	const struct inquiry *inquiry = advice->inquiry;
	u64 detection_ps = 100 * PS_PER_US;

	if (total(advice, "watchdog_storms") || !total(advice, "pause_frames") ||
	    (advice->finding->standing != STANDING_FATAL &&
	     queue_paused_ps(inquiry->tables, inquiry->lab->ports[advice->finding->place.port].peer,
			     advice->finding->place.priority) < 4 * detection_ps))
		return;
	advice_set(advice, "switch.watchdog.detection=%lluus", detection_ps / PS_PER_US);
	because(advice, "totals.paused_ns",
		"the watchdog drops the frames of a queue that stays paused, to free the rest");
}

/* When flows that used the link can get through again, from the start of its latest outage. */
static u64 outage_ps(const struct inquiry *inquiry, const struct link_fault *fault)
{
	const struct lab *lab = inquiry->lab;
	u64 mended_ps = fault_mended_ps(inquiry, fault);

	return mended_ps == NEVER_PS
		       ? NEVER_PS
		       : max_u64(fault->longest_outage_ps, mended_ps - fault->down_ps) +
				 lab->route_delay_ps;
}

static void lengthen_timeout(struct advice *advice, u64 timeout_ps)
{
	advice_set(advice, "nic.timeout=%lluus", whole_us((double)timeout_ps));
}

static bool some_host_is_stuck(const struct lab *lab)
{
	for (u32 host = 0; host < lab->host_count; host++)
		if (lab->nodes[host].nic.storm_priorities || !lab->nodes[host].nic.receive_rate_bps)
			return true;
	return false;
}

void remedy_failure(struct advice *advice)
{
	const struct inquiry *inquiry = advice->inquiry;
	const struct failure *failure = &inquiry->evidence->first_failure;
	u64 needed_ps = DEFAULT_TIMEOUT_PS;

	if (failure->cause.kind == COST_LINK) {
		const struct link_fault *fault = links_fault(
			&inquiry->evidence->links, inquiry->lab->ports[failure->cause.port].link);

		/* How long BGP takes to bring routes back is no setting that we could read. */
		if (!fault->outages || outage_ps(inquiry, fault) == NEVER_PS || !failure->retries ||
		    inquiry->lab->runs_bgp)
			return;
		needed_ps = outage_ps(inquiry, fault) / failure->retries * 5 / 4;
	} else if (failure->cause.kind != COST_SPURIOUS || json_has(inquiry->result, "deadlock")) {
		return;
	}
	if (needed_ps <= failure->timeout_ps || some_host_is_stuck(inquiry->lab) ||
	    strcmp(json_get_text(inquiry->result, "status"), "stalled") == 0)
		return;
	lengthen_timeout(advice, needed_ps);
	because(advice, "failed", "the retries then outlast the silence");
}

/* Where a run was spent waiting for timeouts that are far longer than they need be. */
static bool resend_early(struct advice *advice, u64 silence_ps)
{
	const struct nic_settings *nic = any_nic(advice);
	double wait_ps = fmax(SAFE_TRIPS * advice->inquiry->evidence->ledger.longest_trip_ps,
			      (double)(2 * nic->reorder_timeout_ps));

	if (!field(advice, "timeouts") || nic->early_resend_ps || nic->tail_probe_ps ||
	    !costs_share(advice, 0.5) ||
	    4 * fmax(wait_ps, (double)silence_ps) > (double)nic->timeout_ps ||
	    field(advice, "cost_ns") * PS_PER_NS < nic->timeout_ps / 2)
		return false;
	advice_set(advice, "nic.early_resend=%lluus", whole_us(wait_ps));
	because(advice, pace_figure(advice),
		"senders then find out about a loss long before their timeout");
	return true;
}

/* What an event does to a link is the lab's experiment, and undoing it would be no advice. */
static void mend_link(struct advice *advice, const struct link_fault *fault)
{
	const struct inquiry *inquiry = advice->inquiry;
	const struct lab_link *link = &inquiry->agent->first_lab->links[fault->link];
	const char *port = inquiry_port_name(inquiry, link->ports[0]);
	u64 speed_bps = inquiry->evidence->links.norms[fault->link].speed_bps;

	if (field(advice, "others") || fault->outages || !costs_share(advice, 0.1))
		return;
	if (link->speed_bps < speed_bps)
		advice_set(advice, "links.%s.speed=%s", port, spell_rate(speed_bps).text);
	if (link->loss)
		advice_set(advice, "links.%s.loss=0", port);
	if (link->corruption)
		advice_set(advice, "links.%s.corruption=0", port);
	because(advice, pace_figure(advice), "it shows what repairing that link would gain");
}

void remedy_link(struct advice *advice)
{
	const struct inquiry *inquiry = advice->inquiry;
	const struct link_fault *fault = links_fault(
		&inquiry->evidence->links, inquiry->lab->ports[advice->finding->place.port].link);
	u64 silence_ps = fault->outages ? outage_ps(inquiry, fault) : 0;

	/* No transfer failed, so routes went round a link that stayed down. */
	if (silence_ps == NEVER_PS)
		silence_ps = inquiry->lab->route_delay_ps;
	mend_link(advice, fault);
	if (!json_array_size(advice->settings) && !inquiry->lab->runs_bgp)
		resend_early(advice, silence_ps);
}

void remedy_headroom(struct advice *advice)
{
	advice_set(advice, "switch.buffer.headroom=auto");
	because(advice, "totals.drops",
		"it makes room for all that is in flight when a pause is sent");
}

void remedy_quanta(struct advice *advice)
{
	const struct lab *lab = advice->inquiry->lab;
	u64 least = 0;

	for (u32 port = 0; port < lab->port_count; port++)
		if (!inquiry_at_host(advice->inquiry, port))
			least = max_u64(least, pause_least_quanta(lab, port));
	if (least > LONGEST_PAUSE_QUANTA)
		return;
	advice_set(advice, "switch.pfc.quanta=%llu", least);
	because(advice, "totals.drops", "each pause then lasts until the next one comes");
}

static u32 lossless_at(const struct advice *advice)
{
	return port_lossless_priorities(
		&advice->inquiry->lab->ports[advice->finding->place.port].settings);
}

void remedy_obeying(struct advice *advice)
{
	advice_set(advice, "nic.pfc.priorities=[%s]", format_bits(lossless_at(advice)).text);
	because(advice, "totals.drops",
		"a class is lossless only if its senders stop when they are asked to");
}

void remedy_lossy_drops(struct advice *advice)
{
	struct place at = advice->finding->place;
	const struct dp_queue *queue = inquiry_queue(advice->inquiry, at);
	const struct dp_pool *pool = &advice->inquiry->tables->pools[queue->account.pool];

	if (strcmp(json_get_text(advice->finding->entry, "cause"), drop_name(DROP_QUEUE_LIMIT)) !=
	    0)
		return;
	if (total(advice, "roce_in_lossy_class") && field(advice, "resent_packets")) {
		advice_set(advice, "switch.pfc.priorities=[%s]",
			   format_bits(lossless_at(advice) | BIT(at.priority)).text);
		because(advice, "totals.drops",
			lossless_at(advice)
				? "the drops were in a class that PFC does not protect; or give "
				  "RoCE the DSCP of the class that it does"
				: "PFC pauses the senders instead of dropping their frames");
	} else if (pool->peak_bytes < pool->size_bytes / 4 * 3) {
		advice_set(advice, "switch.buffer.lossy.alpha=8");
		because(advice, "totals.drops",
			"the queue dropped frames while the shared buffer still had room");
	}
}

static bool can_tolerate(const struct advice *advice)
{
	return !lab_has_real_hosts(advice->inquiry->lab) && !inquiry_has_reads(advice->inquiry);
}

void remedy_reordering(struct advice *advice)
{
	const struct nic_settings *nic = any_nic(advice);
	double wait_ps = SAFE_TRIPS * fmax(advice->inquiry->evidence->ledger.longest_trip_ps,
					   (double)nic->reorder_timeout_ps);

	if (!can_tolerate(advice)) {
		advice_set(advice, "switch.load_balancing.mode=ecmp");
		because(advice, "totals.retransmitted_packets",
			"these receivers need their packets in order, which one path keeps them "
			"in");
	} else if (nic->tolerate_reordering) {
		advice_set(advice, "nic.reorder_timeout=%lluus", whole_us(wait_ps));
		because(advice, "totals.retransmitted_packets",
			"receivers then wait for a packet that is only late");
	} else {
		advice_set(advice, "nic.reordering=tolerate");
		because(advice, "totals.retransmitted_packets",
			"receivers then take packets out of order");
	}
}

void remedy_short_timeout(struct advice *advice)
{
	const struct nic_settings *nic = any_nic(advice);
	double wait_ps = SAFE_TRIPS * advice->inquiry->evidence->ledger.longest_trip_ps;

	if (nic->early_resend_ps)
		advice_set(advice, "nic.early_resend=off");
	if (!nic->early_resend_ps || wait_ps > (double)nic->timeout_ps)
		lengthen_timeout(advice, (u64)fmax(wait_ps, 16.0 * (double)nic->timeout_ps));
	because(advice, "totals.timeouts", "senders then wait out the queues and pauses");
}

void remedy_spraying(struct advice *advice)
{
	if (!can_tolerate(advice) || !costs_share(advice, 0.1) ||
	    advice->inquiry->evidence->links.fault_count)
		return;
	advice_set(advice, "switch.load_balancing.mode=spray");
	advice_set(advice, "nic.reordering=tolerate");
	because(advice, pace_figure(advice),
		"every flow then uses every path, and receivers take packets out of order");
}

/* What the flows that meet at a port add to its queue before a mark can have slowed them. */
static double overshoot_bytes(const struct advice *advice)
{
	const struct inquiry *inquiry = advice->inquiry;
	double link_bps =
		(double)lab_port_link(inquiry->lab, advice->finding->place.port)->speed_bps;

	return fmax((double)field(advice, "flows") - 1, 1) * link_bps / 8 *
	       inquiry->evidence->ledger.longest_empty_trip_ps / PS_PER_S;
}

/* Thresholds well below the depth at which PFC held the queue, so that marks can come first. */
void remedy_ecn(struct advice *advice)
{
	const struct dp_queue *queue = inquiry_queue(advice->inquiry, advice->finding->place);
	const struct queue_evidence *evidence =
		inquiry_evidence(advice->inquiry, advice->finding->place);
	u64 peak_bytes = queue->watermark.peak_bytes;
	u64 kmax_kb = min_u64(queue_marks(queue) ? queue->kmax_bytes : ~0ULL, peak_bytes) / 2000;
	u64 kmin_kb = min_u64(queue->kmin_bytes / 2000, kmax_kb / 4);
	bool reacts = any_sender_reacts(advice->inquiry->lab);
	bool late = !queue_marks(queue) || queue->kmin_bytes > peak_bytes / 4 ||
		    queue->kmax_bytes > peak_bytes;

	if (!reacts && any_nic(advice)->controller != CONTROLLER_NONE)
		return; /* it goes by delay or telemetry, on purpose */
	if (!evidence || !evidence->caused_ps || !total(advice, "pause_frames") ||
	    total(advice, "roce_without_ect") || !kmin_kb ||
	    overshoot_bytes(advice) > (double)peak_bytes / 3 || (reacts && !late))
		return;
	if (reacts || !queue->marked) {
		advice_set(advice, "switch.ecn.kmin=%lluKB", kmin_kb);
		advice_set(advice, "switch.ecn.kmax=%lluKB", kmax_kb);
	}
	if (!reacts)
		advice_set(advice, "nic.dcqcn=on");
	if (!reacts &&
	    node_get(node_get(advice->inquiry->lab->doc->root, "nic"), "congestion_control"))
		advice_set(advice, "nic.congestion_control=dcqcn");
	because(advice, "totals.paused_ns",
		queue->marked && reacts
			? "earlier marks slow the senders before PFC has to stop them, though the "
			  "transfers may then take longer"
			: "marks slow only the flows that cause congestion, while a pause stops "
			  "all; the transfers may take longer, though");
}

/* Steps in proportion to the link, taken sooner. Without PFC, bolder senders would lose frames. */
void remedy_recovery(struct advice *advice)
{
	const struct lab *lab = advice->inquiry->lab;
	const struct nic_settings *nic = any_nic(advice);
	u64 step_mbps = lab_port_link(lab, lab->nodes[0].first_port)->speed_bps / 100 / 1000000;
	u64 period_us =
		max_u64(50, whole_us(2 * advice->inquiry->evidence->ledger.longest_empty_trip_ps));

	if (!nic->dcqcn.enabled || total(advice, "drops") ||
	    total(advice, "retransmitted_packets") || total(advice, "roce_in_lossy_class") ||
	    step_mbps * 1000000 < 4 * nic->dcqcn.rpg_ai_rate_bps || !costs_share(advice, 0.2))
		return;
	if (period_us * PS_PER_US * 2 < nic->dcqcn.rpg_time_reset_ps)
		advice_set(advice, "nic.dcqcn.rpg_time_reset=%lluus", period_us);
	advice_set(advice, "nic.dcqcn.rpg_ai_rate=%lluMbps", step_mbps);
	advice_set(advice, "nic.dcqcn.rpg_hai_rate=%lluMbps", 5 * step_mbps);
	because(advice, pace_figure(advice),
		"senders then win their rate back sooner, at the price of longer queues");
}

/* What a link holds over the longest round trip, twice over. */
static double pipe_bytes(const struct advice *advice)
{
	const struct inquiry *inquiry = advice->inquiry;

	return 2 * inquiry->evidence->ledger.longest_empty_trip_ps / PS_PER_S / 8 *
	       (double)lab_port_link(inquiry->lab, advice->finding->place.port)->speed_bps;
}

void remedy_window(struct advice *advice)
{
	const struct nic_settings *nic = any_nic(advice);
	u64 packets = (u64)(pipe_bytes(advice) / advice->inquiry->lab->mtu_bytes) + nic->ack_every;

	/* More in flight would only add to losses. */
	if (!nic->window_packets || packets <= nic->window_packets ||
	    total(advice, "roce_in_lossy_class") || total(advice, "drops") ||
	    total(advice, "retransmitted_packets"))
		return;
	advice_set(advice, "nic.window=%llu", packets);
	because(advice, pace_figure(advice), "that many packets fill the round trip");
}

void remedy_credits(struct advice *advice)
{
	const struct lab *lab = advice->inquiry->lab;
	/* Small packets waste part of each block, and can starve where full ones would not. */
	u64 bytes = max_u64(credit_least_bytes_of_all(lab),
			    2 * lab->ports[advice->finding->place.port].settings.credit_bytes);

	advice_set(advice, "switch.credits.buffer=%lluKiB", bytes / 1024);
	because(advice, pace_figure(advice), "the credits then last for the round trip");
}
