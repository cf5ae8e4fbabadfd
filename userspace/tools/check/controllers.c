// SPDX-License-Identifier: MIT
/* Whether the settings of DCTCP, TIMELY, HPCC and NSCC suit the fabric. curves.c has DCQCN's. */
#include "tools/check/review.h"

/* A window may fall this far short of the round trip before it is worth a warning. */
#define ENOUGH_SHARE 0.9
/* DCTCP's paper: a queue that marks below a seventh of the bandwidth-delay product runs empty. */
#define DCTCP_LEAST_SHARE (1.0 / 7)
/* Ultra Ethernet's simulator marks from a fifth of that product on. */
#define USUAL_KMIN_SHARE 0.2

static const struct rule small_window = {
	"window-below-round-trip", SEVERITY_WARNING, PLACE_NODE,
	"The controller's largest window cannot fill the longest path",
	"A flow on that path waits for ACKs, and stays below line rate on an idle fabric."
};
static const struct rule low_threshold = {
	"t-high-below-round-trip", SEVERITY_WARNING, PLACE_NODE,
	"TIMELY takes the idle fabric's round trip for congestion",
	"A flow on the longest path is cut in every round trip, down to min_rate."
};
static const struct rule early_marks = {
	"ecn-too-low-for-dctcp", SEVERITY_WARNING, PLACE_PORT, "ECN marks too early for DCTCP",
	"A cut takes more than the queue holds, and leaves the link idle."
};
static const struct rule late_marks = {
	"ecn-above-target-delay", SEVERITY_WARNING, PLACE_PORT,
	"ECN marks only beyond NSCC's target delay",
	"NSCC cuts its window only for a marked packet, so the queue stands above the target."
};
static const struct rule free_reads = {
	"read-uncontrolled", SEVERITY_WARNING, PLACE_WORKLOAD,
	"The controller needs ACKs, and RDMA READ has none",
	"The responses leave at full rate, so the run says nothing of that controller."
};

double largest_window_ps(const struct nic_settings *nic)
{
	if (nic->controller == CONTROLLER_NSCC)
		return nic->nscc.max_window.value * nic->base_rtt_ps;
	return nic->controller == CONTROLLER_HPCC ? nic->base_rtt_ps : INFINITY;
}

static void review_nic(struct review *review, u32 host)
{
	const struct nic_settings *nic = &review->now->nodes[host].nic;
	u64 round_trip_ps = review->now->round_trip_ps;
	struct finding *finding;

	if (largest_window_ps(nic) < ENOUGH_SHARE * round_trip_ps &&
	    review_is_news(review, &small_window, host, NO_PRIORITY)) {
		finding = review_note(
			review, &small_window, host, NO_PRIORITY,
			"window     = %s at line rate\nround trip = %s without queues",
			format_time(largest_window_ps(nic)).text, format_time(round_trip_ps).text);
		finding_fix(finding, FIX_NIC, host, "base_rtt=auto");
		if (nic->controller == CONTROLLER_NSCC && nic->nscc.max_window.value < 1)
			finding_fix(finding, FIX_NIC, host, "nscc.max_window=1.5");
	}
	if (nic->controller == CONTROLLER_TIMELY && nic->timely.t_high_ps < round_trip_ps &&
	    review_is_news(review, &low_threshold, host, NO_PRIORITY)) {
		u64 low_us = 2 * round_trip_ps / PS_PER_US + 1;

		finding = review_note(review, &low_threshold, host, NO_PRIORITY,
				      "t_high     = %s\nround trip = %s without queues",
				      format_time(nic->timely.t_high_ps).text,
				      format_time(round_trip_ps).text);
		finding_fix(finding, FIX_NIC, host, "timely.t_high=%lluus", 10 * low_us);
		finding_fix(finding, FIX_NIC, host, "timely.t_low=%lluus", low_us);
	}
}

static void note_curve(struct review *review, const struct rule *rule, u32 port, u32 priority,
		       const struct nic_settings *nic)
{
	const struct class_ecn *ecn = &class_of(review->now, port, priority)->ecn;
	u64 speed_bps = speed_of(review->now, port);
	bool early = rule == &early_marks;
	u64 bytes = early ? ecn->kmax_bytes : ecn->kmin_bytes;
	u64 scale_ps = early ? nic->base_rtt_ps : nic->nscc.target_delay_ps;
	u64 kmin_kb = USUAL_KMIN_SHARE * speed_bps / 8 * scale_ps / PS_PER_S / KB + 1;

	if (review_is_news(review, rule, port, priority))
		finding_fix_curve(review_note(review, rule, port, priority,
					      "%s = %s, which is %s at %s; %s is %s.",
					      early ? "Kmax" : "Kmin", format_bytes(bytes).text,
					      format_time(drain_time_ps(bytes, speed_bps)).text,
					      format_rate(speed_bps).text,
					      early ? "the round trip" : "the target",
					      format_time(scale_ps).text),
				  port, priority, kmin_kb * KB);
}

static void review_marks(struct review *review, u32 port, u32 priority,
			 const struct nic_settings *dctcp, const struct nic_settings *nscc)
{
	const struct class_ecn *ecn = &class_of(review->now, port, priority)->ecn;
	u64 speed_bps = speed_of(review->now, port);

	/* A link that an event slows is a fault, and no reason for another curve. */
	if (!ecn->enabled || speed_bps != speed_of(review->lab, port))
		return;
	if (dctcp &&
	    drain_time_ps(ecn->kmax_bytes, speed_bps) < DCTCP_LEAST_SHARE * dctcp->base_rtt_ps)
		note_curve(review, &early_marks, port, priority, dctcp);
	if (nscc && drain_time_ps(ecn->kmin_bytes, speed_bps) > nscc->nscc.target_delay_ps)
		note_curve(review, &late_marks, port, priority, nscc);
}

/* One that hears CNPs too still has those. */
static bool needs_acks(const struct nic_settings *nic)
{
	return nic->signals & SIGNAL_ACK && !(nic->signals & SIGNAL_CNP);
}

static void review_reads(struct review *review, u32 index)
{
	const struct workload *workload = &review->now->workloads[index];

	if (workload->transport != TRANSPORT_RC || workload->operation != OPERATION_READ)
		return;
	for (u32 i = 0; i < workload->from.count; i++)
		if (needs_acks(&review->now->nodes[workload->from.nodes[i]].nic) &&
		    review_is_news(review, &free_reads, index, NO_PRIORITY))
			finding_fix(review_note(review, &free_reads, index, NO_PRIORITY,
						"operation is read, and a sender hears no CNPs."),
				    FIX_WORKLOAD, index, "operation=write");
}

/* One NIC stands for all that run its controller. */
void review_controllers(struct review *review)
{
	const struct nic_settings *dctcp = NULL, *nscc = NULL;
	const struct lab *lab = review->now;

	for (u32 host = 0; host < lab->host_count; host++) {
		const struct nic_settings *nic = &lab->nodes[host].nic;

		if (lab_nic_host(lab, host) == host)
			review_nic(review, host);
		dctcp = nic->controller == CONTROLLER_DCTCP ? nic : dctcp;
		nscc = nic->controller == CONTROLLER_NSCC ? nic : nscc;
	}
	for (u32 i = 0; i < lab->workload_count; i++)
		review_reads(review, i);
	for (u32 priority = 0; (dctcp || nscc) && priority < PRIORITIES; priority++) {
		if (!(review->roce_priorities & BIT(priority)))
			continue;
		for (u32 port = first_switch_port(lab); port < lab->port_count; port++)
			review_marks(review, port, priority, dctcp, nscc);
	}
}
