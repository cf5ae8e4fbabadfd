// SPDX-License-Identifier: MIT
/* Whether pauses hold, headroom covers each cable, and each switch has the memory promised. */
#include <rocelab/wire.h>

#include "lab/resolve/headroom.h"
#include "tools/check/review.h"

#define KIB 1024
#define MIB (1024 * 1024)

static const struct rule headroom_short = {
	"headroom", SEVERITY_ERROR, PLACE_PORT, "Headroom is too small for the cable",
	"Frames that are already on their way when the port pauses are dropped."
};
static const struct rule headroom_small_frames = {
	"headroom-small-frames", SEVERITY_WARNING, PLACE_PORT,
	"Headroom covers this lab's packets, but not every frame size",
	"A line-rate burst of the worst size could be dropped after a pause."
};
static const struct rule pause_lapses = { "pause-too-short", SEVERITY_WARNING, PLACE_PORT,
					  "Pauses are too short to hold",
					  "The sender starts again between them, so lossless "
					  "frames are dropped whatever the headroom." };
static const struct rule credits_short = {
	"credits-below-round-trip", SEVERITY_WARNING, PLACE_PORT,
	"Credits are too few for the cable",
	"The sender waits for them with no congestion ahead, so one class cannot fill the link."
};
static const struct rule pool_short = {
	"headroom-pool", SEVERITY_ERROR, PLACE_NODE, "The shared headroom is too small",
	"When these ports pause together it runs out, and lossless frames are dropped."
};
static const struct rule pool_oversubscribed = {
	"headroom-pool-oversubscribed", SEVERITY_WARNING, PLACE_NODE,
	"The shared headroom is oversubscribed",
	"That is usual, and drops frames only if most classes of most ports pause together."
};
static const struct rule exhausted = { "buffer-exhausted", SEVERITY_ERROR, PLACE_NODE,
				       "The settings do not fit the buffer",
				       "No switch could take them, and a run refuses them." };
static const struct rule overcommitted = {
	"buffer-overcommitted", SEVERITY_ERROR, PLACE_NODE, "The buffer is overcommitted",
	"Under load it needs more memory than it has. A real switch then drops lossless frames; "
	"a run holds them, and so flatters it."
};
static const struct rule overcommitted_on_paper = {
	"buffer-overcommitted-on-paper", SEVERITY_WARNING, PLACE_NODE,
	"The buffer is overcommitted, by headroom that this lab's packets would not fill",
	"Small frames on most ports at once could need more memory than it has."
};

/* Over the classes of one switch that pause. */
struct demand {
	u64 reserved_bytes, headroom_bytes;
	u64 need_bytes, used_need_bytes, greatest_need_bytes;
	u32 classes, used_classes;
};

/* As headroom_of_port(), but for full packets of one payload, in place of the worst frames. */
static struct headroom_terms need_for_payload(const struct review *review, u32 port,
					      u32 payload_bytes)
{
	const struct lab *lab = review->lab;
	struct headroom_terms terms = headroom_of_port(lab, port);
	u32 frame = payload_bytes + ROCE_FRAME_OVERHEAD_BYTES + FCS_BYTES;

	if (!review->real_hosts) {
		terms.largest_frame_bytes =
			lab->mtu_bytes + ROCE_FRAME_OVERHEAD_BYTES + RETH_BYTES + FCS_BYTES;
		headroom_derive(&terms);
	}
	terms.worst_frame_bytes = frame;
	terms.worst_frame_cost_bytes = whole_cells(frame, terms.cell_bytes);
	terms.total_bytes =
		whole_cells(terms.window_bytes * terms.worst_frame_cost_bytes / (frame + GAP_BYTES),
			    terms.cell_bytes) +
		whole_cells(terms.largest_frame_bytes, terms.cell_bytes);
	return terms;
}

static void note_headroom(struct review *review, const struct rule *rule, u32 port, u32 priority,
			  const struct headroom_terms *terms)
{
	const struct lab *lab = review->lab;
	struct finding *finding = review_note(
		review, rule, port, priority,
		"in flight = %s x (2 x %s cable + %s response + %s latency) = %llu B\n"
		"window    = %llu + 2 x (%u + %u) for frames under way + 84 for the pause = %llu "
		"B\n"
		"needed    = %llu x %u / (%u + %u) for %u B frames in %u B cells + %llu = %llu B\n"
		"headroom  = %llu B",
		format_rate(terms->speed_bps).text, format_time(terms->delay_ps).text,
		format_time(terms->response_ps).text, format_time(terms->latency_ps).text,
		terms->in_flight_bytes, terms->in_flight_bytes, terms->largest_frame_bytes,
		GAP_BYTES, terms->window_bytes, terms->window_bytes, terms->worst_frame_cost_bytes,
		terms->worst_frame_bytes, GAP_BYTES, terms->worst_frame_bytes, terms->cell_bytes,
		whole_cells(terms->largest_frame_bytes, terms->cell_bytes), terms->total_bytes,
		class_of(lab, port, priority)->buffer.headroom_bytes);

	finding_fix(finding, FIX_PORT, port, "priorities.%u.buffer.headroom=%lluB", priority,
		    headroom_of_port(lab, port).total_bytes);
}

/* Gives what the class needs for the lab's own packets. */
static u64 review_headroom(struct review *review, u32 port, u32 priority, u32 least_payload_bytes)
{
	const struct lab *lab = review->lab;
	u64 headroom_bytes = class_of(lab, port, priority)->buffer.headroom_bytes;
	struct headroom_terms worst = headroom_of_port(lab, port);
	struct headroom_terms full = need_for_payload(review, port, lab->mtu_bytes);
	struct headroom_terms least = need_for_payload(review, port, least_payload_bytes);
	const struct headroom_terms *need = least.total_bytes > full.total_bytes ? &least : &full;

	if (headroom_bytes < need->total_bytes)
		note_headroom(review, &headroom_short, port, priority, need);
	else if (headroom_bytes < worst.total_bytes)
		note_headroom(review, &headroom_small_frames, port, priority, &worst);
	return need->total_bytes;
}

static struct demand review_ports(struct review *review, const struct lab_node *node,
				  const u32 *least_payload_bytes)
{
	const struct lab *lab = review->lab;
	struct demand sum = { 0 };

	FOR_EACH_PORT(port, node)
		for (u32 priority = 0; priority < PRIORITIES; priority++) {
			const struct class_buffer *buffer = &class_of(lab, port, priority)->buffer;
			bool used = review->arriving[port] & BIT(priority);
			u64 need_bytes;

			sum.reserved_bytes += buffer->reserved_bytes;
			sum.headroom_bytes += buffer->headroom_bytes;
			if (!class_pauses(lab, port, priority))
				continue;
			need_bytes = review_headroom(review, port, priority,
						     least_payload_bytes[priority]);
			sum.classes++;
			sum.need_bytes += need_bytes;
			sum.used_classes += used;
			sum.used_need_bytes += used * need_bytes;
			sum.greatest_need_bytes = max_u64(sum.greatest_need_bytes, need_bytes);
		}
	return sum;
}

static void review_headroom_pool(struct review *review, u32 index, const struct demand *sum)
{
	u64 pool_bytes = review->lab->nodes[index].sw.headroom_pool_bytes;
	struct finding *finding;

	if (!pool_bytes || pool_bytes >= sum->need_bytes)
		return;
	if (pool_bytes < sum->used_need_bytes)
		finding =
			review_note(review, &pool_short, index, NO_PRIORITY,
				    "The traffic arrives in %u lossless classes, which need %llu B "
				    "in all; headroom_pool = %llu B.",
				    sum->used_classes, sum->used_need_bytes, pool_bytes);
	else
		finding = review_note(
			review,
			pool_bytes < sum->greatest_need_bytes ? &pool_short : &pool_oversubscribed,
			index, NO_PRIORITY,
			"Its %u lossless classes need %llu B in all, and up to %llu B each;\n"
			"headroom_pool = %llu B, which is sure to cover %llu of them.",
			sum->classes, sum->need_bytes, sum->greatest_need_bytes, pool_bytes,
			pool_bytes / sum->greatest_need_bytes);
	finding_fix(finding, FIX_SWITCH, index, "buffer.headroom_pool=%s",
		    spell_bytes(whole_cells(sum->need_bytes, KIB)).text);
}

/* A chip cannot grow, so a larger buffer is the last resort. */
static void note_exhausted(struct review *review, u32 index, const struct demand *sum,
			   u64 headroom_bytes)
{
	const struct switch_settings *sw = &review->lab->nodes[index].sw;
	u64 committed_bytes = sum->reserved_bytes + headroom_bytes;
	struct finding *finding =
		review_note(review, &exhausted, index, NO_PRIORITY,
			    "reserves %llu + headroom %llu = %llu B, which leaves nothing to share "
			    "of buffer.size = %llu B.",
			    sum->reserved_bytes, headroom_bytes, committed_bytes, sw->buffer_bytes);

	if (sum->need_bytes && sum->reserved_bytes + sum->need_bytes <= sw->buffer_bytes / 4 * 3)
		finding_fix(finding, FIX_SWITCH, index, "buffer.headroom_pool=%s",
			    spell_bytes(whole_cells(sum->need_bytes, KIB)).text);
	else
		finding_fix(finding, FIX_SWITCH, index, "buffer.size=%s",
			    spell_bytes(whole_cells(2 * committed_bytes, MIB)).text);
}

static void review_commitments(struct review *review, u32 index, const struct demand *sum)
{
	const struct switch_settings *sw = &review->lab->nodes[index].sw;
	u64 headroom_bytes = sw->headroom_pool_bytes ?: sum->headroom_bytes;
	u64 committed_bytes = sum->reserved_bytes + headroom_bytes;
	u64 filled_bytes = min_u64(headroom_bytes, sum->need_bytes);
	const struct rule *rule = &overcommitted_on_paper;

	if (committed_bytes >= sw->buffer_bytes) {
		note_exhausted(review, index, sum, headroom_bytes);
		return;
	}
	if (sw->lossy_pool_bytes > sw->buffer_bytes)
		finding_fix(review_note(review, &exhausted, index, NO_PRIORITY,
					"lossy.pool = %llu B, but buffer.size = %llu B.",
					sw->lossy_pool_bytes, sw->buffer_bytes),
			    FIX_SWITCH, index, "buffer.lossy.pool=%lluB",
			    sw->buffer_bytes - committed_bytes);
	if (sw->pool_bytes + committed_bytes <= sw->buffer_bytes)
		return;
	if (sw->pool_bytes + sum->reserved_bytes + filled_bytes > sw->buffer_bytes)
		rule = sw->pool_bytes > sw->buffer_bytes ? &exhausted : &overcommitted;
	finding_fix(review_note(review, rule, index, NO_PRIORITY,
				"pool %llu + reserves %llu + headroom %llu = %llu B, but "
				"buffer.size = %llu B.\nThis lab's packets can fill %llu B of that "
				"headroom.",
				sw->pool_bytes, sum->reserved_bytes, headroom_bytes,
				sw->pool_bytes + committed_bytes, sw->buffer_bytes, filled_bytes),
		    FIX_SWITCH, index, "buffer.pool=%lluB", sw->buffer_bytes - committed_bytes);
}

void review_buffers(struct review *review)
{
	const struct lab *lab = review->lab;
	u32 least_payload_bytes[PRIORITIES];

	for (u32 priority = 0; priority < PRIORITIES; priority++)
		least_payload_bytes[priority] = lab->mtu_bytes;
	for (u32 i = 0; i < lab->workload_count; i++) {
		const struct workload *workload = &lab->workloads[i];
		u32 *least = &least_payload_bytes[workload->priority];

		*least = min_u64(*least, workload->mtu_bytes);
	}
	for (u32 node = lab->host_count; node < lab->node_count; node++) {
		struct demand sum = review_ports(review, &lab->nodes[node], least_payload_bytes);

		review_headroom_pool(review, node, &sum);
		review_commitments(review, node, &sum);
	}
}

void review_credits(struct review *review)
{
	const struct lab *lab = review->now;
	u64 enough_bytes = credit_least_bytes_of_all(lab);

	for (u32 port = first_switch_port(lab); port < lab->port_count; port++) {
		const struct lab_link *link = lab_port_link(lab, port);
		u64 bytes = lab->ports[port].settings.credit_bytes;
		u64 least_bytes = credit_least_bytes(lab, port);

		if (!bytes || bytes >= least_bytes ||
		    !review_is_news(review, &credits_short, port, NO_PRIORITY))
			continue;
		finding_fix(
			review_note(review, &credits_short, port, NO_PRIORITY,
				    "%s over %s each way takes up to %llu KiB, and credits.buffer "
				    "is %s.",
				    format_rate(link->speed_bps).text,
				    format_time(link->delay_ps).text, least_bytes / KIB,
				    spell_bytes(bytes).text),
			FIX_LAB, 0, "switch.credits.buffer=%lluKiB", enough_bytes / KIB);
	}
}

void review_pauses(struct review *review)
{
	const struct lab *lab = review->now;

	for (u32 port = 0; port < lab->port_count; port++) {
		const struct port_settings *settings = &lab->ports[port].settings;
		const struct lab_link *link = lab_port_link(lab, port);
		u64 least_quanta = pause_least_quanta(lab, port);
		struct finding *finding;

		if (settings->pause_quanta >= least_quanta || settings->credit_bytes ||
		    !lossless_of(lab, port) ||
		    !review_is_news(review, &pause_lapses, port, NO_PRIORITY))
			continue;
		finding = review_note(
			review, &pause_lapses, port, NO_PRIORITY,
			"A pause of pfc.quanta = %u lasts %s at %s, and is renewed half way.\n"
			"The renewal can wait for a frame of %u B and %s of jitter, which takes "
			"%llu quanta.",
			settings->pause_quanta,
			format_time(drain_time_ps(settings->pause_quanta * QUANTUM_BYTES,
						  link->speed_bps))
				.text,
			format_rate(link->speed_bps).text, lab->max_frame_bytes + FCS_BYTES,
			format_time(link->jitter_ps).text, least_quanta);
		/* A NIC's pauses are the longest already, so only jitter can outlast them. */
		if (least_quanta <= LONGEST_PAUSE_QUANTA)
			finding_fix(finding, FIX_PORT, port, "pfc.quanta=%u", LONGEST_PAUSE_QUANTA);
		else
			finding_fix(finding, FIX_LAB, 0, "links.%s.jitter=0",
				    lab->ports[max_u64(port, lab->ports[port].peer)].name);
	}
}
