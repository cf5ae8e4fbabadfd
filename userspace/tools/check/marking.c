// SPDX-License-Identifier: MIT
/* Whether a growing queue is marked first, then paused, and never dropped. */
#include "base/memory.h"
#include "tools/check/review.h"

static const struct rule pfc_first = {
	"pfc-before-ecn", SEVERITY_ERROR, PLACE_PORT, "PFC fires before ECN marks",
	"Pauses hold the queue below Kmin, so senders hear nothing and bystanders are paused too."
};
static const struct rule pfc_first_under_load = {
	"pfc-before-ecn-under-load", SEVERITY_WARNING, PLACE_PORT,
	"PFC can fire before ECN marks, when the whole switch is congested",
	"Dynamic limits shrink as the pool fills, while Kmin stays where it is."
};
static const struct rule drop_first = {
	"drop-before-pause", SEVERITY_ERROR, PLACE_PORT, "A lossless queue drops before it pauses",
	"Packets that cannot carry a mark are dropped in place of being marked."
};
static const struct rule drop_before_mark = {
	"drop-before-ecn", SEVERITY_WARNING, PLACE_PORT, "A lossy RoCE queue drops before it marks",
	"The senders hear nothing, and only loss slows them."
};
static const struct rule ecn_off = {
	"ecn-off", SEVERITY_WARNING, PLACE_PORT, "NICs heed ECN marks, but these queues never mark",
	"Congestion here is left to PFC, which also pauses bystanders."
};

/* The ingress class of a switch that pauses soonest. */
struct weakest {
	const struct class_buffer *buffer;
	u64 pool_bytes, fastest_bps;
	u32 classes;
};

u64 held_bytes(const struct class_buffer *buffer, u64 pool_bytes, u32 congested)
{
	u64 shared_bytes = buffer->alpha > 0
				   ? buffer->alpha * pool_bytes / (1 + congested * buffer->alpha)
				   : min_u64(buffer->static_bytes, pool_bytes / congested);

	return buffer->reserved_bytes + shared_bytes;
}

static char *explain_held(const struct class_buffer *buffer, u64 pool_bytes, u32 congested)
{
	u64 bytes = held_bytes(buffer, pool_bytes, congested);

	if (buffer->alpha > 0)
		return xasprintf("reserve %llu + alpha %g x pool %llu / (1 + %u x %g) = %llu B",
				 buffer->reserved_bytes, buffer->alpha, pool_bytes, congested,
				 buffer->alpha, bytes);
	return xasprintf("reserve %llu + min(static %llu, pool %llu / %u) = %llu B",
			 buffer->reserved_bytes, buffer->static_bytes, pool_bytes, congested,
			 bytes);
}

static struct weakest find_weakest(const struct lab *lab, const struct lab_node *node, u32 priority)
{
	struct weakest found = { .pool_bytes = node->sw.pool_bytes };

	FOR_EACH_PORT(port, node) {
		const struct class_buffer *buffer = &class_of(lab, port, priority)->buffer;

		if (!class_pauses(lab, port, priority))
			continue;
		found.classes++;
		found.fastest_bps = max_u64(found.fastest_bps, speed_of(lab, port));
		if (!found.buffer || held_bytes(buffer, found.pool_bytes, 2) <
					     held_bytes(found.buffer, found.pool_bytes, 2))
			found.buffer = buffer;
	}
	return found;
}

void finding_fix_curve(struct finding *finding, u32 port, u32 priority, u64 kmin_bytes)
{
	finding_fix(finding, FIX_PORT, port, "priorities.%u.ecn.kmin=%s", priority,
		    spell_bytes(kmin_bytes).text);
	finding_fix(finding, FIX_PORT, port, "priorities.%u.ecn.kmax=%s", priority,
		    spell_bytes(4 * kmin_bytes).text);
}

/* Puts the whole curve well below a depth, leaving the rest for what arrives until DCQCN acts. */
static void lower_curve(struct finding *finding, u32 port, u32 priority, u64 depth_bytes)
{
	finding_fix_curve(finding, port, priority, max_u64(depth_bytes / 8 / KB, 1) * KB);
}

/* The fewest senders that overload a port give the shallowest queue at which PFC fires. */
static void review_order(struct review *review, u32 port, u32 priority,
			 const struct weakest *ingress)
{
	const struct lab *lab = review->lab;
	u64 kmin_bytes = class_of(lab, port, priority)->ecn.kmin_bytes;
	u32 senders = ingress->fastest_bps > speed_of(lab, port) ? 1 : 2;
	u64 alone_bytes = senders * held_bytes(ingress->buffer, ingress->pool_bytes, senders);
	u64 loaded_bytes =
		senders * held_bytes(ingress->buffer, ingress->pool_bytes, ingress->classes);
	bool always = alone_bytes <= kmin_bytes;
	u32 congested = always ? senders : ingress->classes;
	CLEANUP(freep) char *held = NULL;

	if (ingress->classes <= senders || loaded_bytes > kmin_bytes)
		return;
	held = explain_held(ingress->buffer, ingress->pool_bytes, congested);
	lower_curve(review_note(review, always ? &pfc_first : &pfc_first_under_load, port, priority,
				"With %u congested, an ingress port pauses at\n%s.\n"
				"A queue that %s holds %llu B by then; Kmin = %llu B.",
				congested, held,
				senders == 1 ? "one faster port feeds" : "two ports feed",
				always ? alone_bytes : loaded_bytes, kmin_bytes),
		    port, priority, loaded_bytes);
}

static void review_lossy_queue(struct review *review, u32 port, u32 priority)
{
	const struct lab *lab = review->lab;
	const struct switch_settings *sw = &lab_port_node(lab, port)->sw;
	const struct class_settings *class = class_of(lab, port, priority);
	u64 pool_bytes = sw->lossy_pool_bytes ?: sw->pool_bytes;
	u64 limit_bytes = held_bytes(&class->buffer, pool_bytes, 1);
	CLEANUP(freep) char *held = NULL;

	if (limit_bytes > class->ecn.kmin_bytes)
		return;
	held = explain_held(&class->buffer, pool_bytes, 1);
	lower_curve(review_note(review, &drop_before_mark, port, priority,
				"It drops at %s; Kmin = %llu B.", held, class->ecn.kmin_bytes),
		    port, priority, limit_bytes);
}

/* All the other ports together can fill the queue furthest before they are paused. */
static void review_non_ect(struct review *review, u32 port, u32 priority,
			   const struct weakest *ingress)
{
	u64 kmin_bytes = class_of(review->lab, port, priority)->ecn.kmin_bytes;
	u32 senders = max_u64(ingress->classes - 1, 1);
	u64 each_bytes = held_bytes(ingress->buffer, ingress->pool_bytes, senders);

	if (senders * each_bytes > kmin_bytes)
		finding_fix(
			review_note(review, &drop_first, port, priority,
				    "The lab sends traffic with ect off, and non_ect is drop.\n"
				    "Drops start at Kmin = %llu B, but %u ports x %llu B = %llu B "
				    "can queue before a pause.",
				    kmin_bytes, senders, each_bytes, senders * each_bytes),
			FIX_PORT, port, "priorities.%u.ecn.non_ect=forward", priority);
}

static void review_queues(struct review *review, const struct lab_node *node, u32 priority,
			  bool reacts, bool non_ect)
{
	const struct lab *lab = review->lab;
	struct weakest ingress = find_weakest(lab, node, priority);

	FOR_EACH_PORT(port, node) {
		const struct class_settings *class = class_of(lab, port, priority);
		bool pauses = class_pauses(lab, port, priority);

		if (pauses && non_ect && class->ecn.enabled && class->ecn.drop_non_ect)
			review_non_ect(review, port, priority, &ingress);
		if (!reacts || node->tier == TIER_SCALE_UP)
			continue;
		if (!class->ecn.enabled && !lab->ports[port].settings.credit_bytes)
			finding_fix(review_note(review, &ecn_off, port, priority,
						"ECN is off for a priority that carries RoCE."),
				    FIX_PORT, port, "priorities.%u.ecn=on", priority);
		else if (pauses)
			review_order(review, port, priority, &ingress);
		else if (!class->lossless)
			review_lossy_queue(review, port, priority);
	}
}

void review_marking(struct review *review)
{
	const struct lab *lab = review->lab;
	u8 reacting = 0, non_ect = 0;

	for (u32 host = 0; host < lab->host_count; host++)
		if (nic_heeds_marks(&lab->nodes[host].nic))
			reacting = review->roce_priorities;
	for (u32 i = 0; i < lab->workload_count; i++)
		non_ect |= !lab->workloads[i].ecn_capable << lab->workloads[i].priority;
	/* Without a pool there are no thresholds to compare, and the buffer's rules say so. */
	for (u32 node = lab->host_count; node < lab->node_count; node++)
		for (u32 i = 0; i < PRIORITIES && lab->nodes[node].sw.pool_bytes; i++)
			review_queues(review, &lab->nodes[node], i, reacting & BIT(i),
				      non_ect & BIT(i));
}
