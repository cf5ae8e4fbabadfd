// SPDX-License-Identifier: MIT
/*
 * Whether an ECN curve suits its link's speed, judged by the time that the link takes to send a
 * queue of that depth. DCQCN's authors mark 1% of packets at 40 us (200 KB at 40 Gb/s), and HPCC's
 * simulator at 37 us (460 KB at 100 Gb/s). The lowest Kmax among the vendors' defaults is
 * Cumulus's 1.5 MB, which is 15 us at 800 Gb/s.
 */
#include "tools/check/review.h"

#define FELT_SHARE 0.01
#define MOST_FELT_PS (160 * PS_PER_US)
#define LEAST_KMAX_PS (10 * PS_PER_US)
/* The remedy is HPCC's curve, which is also the default at 100 Gb/s. */
#define USUAL_KMIN_PS (32 * PS_PER_US)
#define USUAL_PMAX "20%"

static const struct rule too_low = {
	"ecn-too-low", SEVERITY_WARNING, PLACE_PORT, "The ECN curve is far too low for the link",
	"The smallest burst is marked in full, so senders cut too far and leave the link idle."
};
static const struct rule too_high = {
	"ecn-too-high", SEVERITY_WARNING, PLACE_PORT, "The ECN curve is far too high for the link",
	"A deep queue stands before any sender slows down, and every packet waits in it."
};

/* The depth from which senders get enough marks to matter. */
static u64 felt_bytes(const struct class_ecn *ecn)
{
	return ecn->kmin_bytes +
	       (ecn->kmax_bytes - ecn->kmin_bytes) * FELT_SHARE / fmax(ecn->pmax, FELT_SHARE);
}

/* Kmin stays above a few frames, and below the depth at which a busy switch would pause. */
static void offer_curve(const struct lab *lab, struct finding *finding, u32 port, u32 priority)
{
	const struct lab_node *node = lab_port_node(lab, port);
	u64 kmin_bytes = speed_of(lab, port) / 8.0 * USUAL_KMIN_PS / PS_PER_S;

	kmin_bytes = min_u64(kmin_bytes, held_bytes(&class_of(lab, port, priority)->buffer,
						    node->sw.pool_bytes, node->port_count) /
						 2);
	kmin_bytes = (max_u64(kmin_bytes, 2 * lab->max_frame_bytes) + KB - 1) / KB * KB;
	finding_fix_curve(finding, port, priority, kmin_bytes);
	finding_fix(finding, FIX_PORT, port, "priorities.%u.ecn.pmax=%s", priority, USUAL_PMAX);
}

static void review_curve(struct review *review, u32 port, u32 priority)
{
	const struct lab *lab = review->now;
	const struct class_ecn *ecn = &class_of(lab, port, priority)->ecn;
	u64 speed_bps = speed_of(lab, port);
	u64 kmax_ps = drain_time_ps(ecn->kmax_bytes, speed_bps);
	u64 felt_ps = drain_time_ps(felt_bytes(ecn), speed_bps);

	/* A link that an event slows is a fault, and no reason for another curve. */
	if (!ecn->enabled || speed_bps != speed_of(review->lab, port))
		return;
	if (kmax_ps < LEAST_KMAX_PS && review_is_news(review, &too_low, port, priority))
		offer_curve(
			lab,
			review_note(review, &too_low, port, priority,
				    "Every packet is marked from Kmax = %s, which is %s at %s.\n"
				    "Curves in use have 15 us or more; this warns below %s.",
				    format_bytes(ecn->kmax_bytes).text, format_time(kmax_ps).text,
				    format_rate(speed_bps).text, format_time(LEAST_KMAX_PS).text),
			port, priority);
	/* On a slow link a few frames take that long, and no curve can be lower. */
	if (felt_ps > MOST_FELT_PS && felt_bytes(ecn) > 4 * lab->max_frame_bytes &&
	    review_is_news(review, &too_high, port, priority))
		offer_curve(
			lab,
			review_note(review, &too_high, port, priority,
				    "1%% of packets are marked only from %s, which is %s at %s.\n"
				    "Curves in use have about 40 us; this warns above %s.",
				    format_bytes(felt_bytes(ecn)).text, format_time(felt_ps).text,
				    format_rate(speed_bps).text, format_time(MOST_FELT_PS).text),
			port, priority);
}

void review_curves(struct review *review)
{
	const struct lab *lab = review->now;
	bool reacts = false;

	for (u32 host = 0; host < lab->host_count; host++)
		reacts |= lab->nodes[host].nic.dcqcn.enabled;
	for (u32 priority = 0; reacts && priority < PRIORITIES; priority++) {
		if (!(review->roce_priorities & BIT(priority)))
			continue;
		for (u32 port = first_switch_port(lab); port < lab->port_count; port++)
			review_curve(review, port, priority);
	}
}
