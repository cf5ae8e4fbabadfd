// SPDX-License-Identifier: MIT
/* Frames that a switch dropped: in a lossless class, and in the others. */
#include "base/units.h"
#include "lab/attached_hosts.h"
#include "lab/resolve/headroom.h"
#include "report/findings/advice.h"

static double headroom_drops(const struct inquiry *inquiry, struct place place)
{
	return inquiry_at_host(inquiry, place.port)
		       ? 0
		       : (double)inquiry_group(inquiry, place)->drop_frames;
}

/* Gives the word for it. */
static const char *say_why_full(struct inquiry *inquiry, json_t *finding, struct place place,
				const struct headroom_terms *terms)
{
	const struct lab *lab = inquiry->lab;
	const struct dp_group *group = inquiry_group(inquiry, place);
	u32 peer = lab->ports[place.port].peer, sender = lab->ports[peer].node;
	u32 quanta = lab->ports[place.port].settings.pause_quanta;

	if (!lab->ports[peer].settings.classes[place.priority].lossless) {
		if (lab_is_host(lab, sender) && !lab_lacks_nic(lab, sender))
			finding_offers(inquiry, remedy_obeying);
		finding_say(finding, "No headroom would do: %s does not obey PFC in priority %u.",
			    inquiry_port_name(inquiry, peer), place.priority);
		return "pause_ignored";
	}
	if (quanta < pause_least_quanta(lab, place.port)) {
		finding_offers(inquiry, remedy_quanta);
		finding_say(finding,
			    "No headroom would do: its pauses last %u quant%s and run out before "
			    "they are renewed, which takes at least %llu.",
			    quanta, quanta == 1 ? "um" : "a", pause_least_quanta(lab, place.port));
		return "pause_too_short";
	}
	if (group->headroom_pool &&
	    group->headroom_peak_bytes + terms->largest_frame_bytes + terms->cell_bytes <=
		    group->headroom_bytes) {
		finding_say(
			finding, "The headroom that the switch's ports share, %s, ran out.",
			format_bytes(inquiry->tables->pools[group->headroom_pool].size_bytes).text);
		return "shared_pool";
	}
	if (group->headroom_bytes < terms->total_bytes) {
		finding_offers(inquiry, remedy_headroom);
		finding_say(finding,
			    "Its headroom is %s, but %s can arrive before the sender stops, and "
			    "the worst case takes %s of cells.",
			    format_bytes(group->headroom_bytes).text,
			    format_bytes(terms->window_bytes).text,
			    format_bytes(terms->total_bytes).text);
		return "too_small";
	}
	finding_say(finding,
		    "Its headroom of %s is enough for a sender that obeys in time, so a pause was "
		    "lost or ignored, or settings changed during the run.",
		    format_bytes(group->headroom_bytes).text);
	return "unknown";
}

void explain_headroom(struct inquiry *inquiry)
{
	const struct dp_group *group;
	struct headroom_terms terms;
	struct place place;
	struct cost cost = inquiry_total_cost(inquiry, COST_HEADROOM, &place);
	json_t *finding;

	if (!inquiry_find(inquiry, headroom_drops, &place))
		return;
	group = inquiry_group(inquiry, place);
	terms = headroom_of_port(inquiry->lab, place.port);
	finding = finding_at(inquiry, "headroom", place);
	json_set_count(finding, "drops", group->drop_frames);
	json_set_count(finding, "headroom_bytes", group->headroom_bytes);
	json_set_count(finding, "needed_bytes", terms.total_bytes);
	finding_say(finding, "%s dropped %llu lossless frame%s after it had asked for a pause. ",
		    inquiry_port_name(inquiry, place.port), group->drop_frames,
		    plural(group->drop_frames));
	json_set_text(finding, "cause", say_why_full(inquiry, finding, place, &terms));
	finding_say_resends(finding, &cost);
	finding_costs(inquiry, cost.ps, 0);
}

/* A switch counts its drops of frames that cannot be marked by port, so they go by the queues'. */
static u64 drops_for(const struct inquiry *inquiry, struct place at, enum drop_reason reason)
{
	const struct dp_queue *queue = inquiry_queue(inquiry, at);

	if (reason != DROP_NON_ECT)
		return class_drops(inquiry->tables, at.port, at.priority, reason);
	return min_u64(tables_port_counters(inquiry->tables, at.port)->drops[reason],
		       queue->drop_frames - queue->limit_drops - queue->watchdog_drops);
}

static const enum drop_reason chosen_drops[] = { DROP_QUEUE_LIMIT, DROP_NON_ECT, DROP_WATCHDOG };

static double lossy_drops(const struct inquiry *inquiry, struct place at)
{
	u64 drops = 0;

	for (size_t i = 0; i < ARRAY_SIZE(chosen_drops); i++)
		drops += drops_for(inquiry, at, chosen_drops[i]);
	return (double)drops;
}

static void say_why_dropped(const struct inquiry *inquiry, json_t *finding, struct place at)
{
	enum drop_reason reason = chosen_drops[0];

	for (size_t i = 1; i < ARRAY_SIZE(chosen_drops); i++)
		if (drops_for(inquiry, at, chosen_drops[i]) > drops_for(inquiry, at, reason))
			reason = chosen_drops[i];
	json_set_text(finding, "cause", drop_name(reason));
	if (reason == DROP_WATCHDOG)
		finding_say(finding, ": it had been paused for so long that the watchdog fired.");
	else if (reason == DROP_NON_ECT)
		finding_say(finding, ": ECN chose them, and they could not carry a mark.");
	else
		finding_say(finding, ": the class is lossy, and its queue was full at %s.",
			    format_bytes(inquiry_queue(inquiry, at)->watermark.peak_bytes).text);
}

static double trims(const struct inquiry *inquiry, struct place at)
{
	return (double)inquiry_queue(inquiry, at)->trimmed;
}

/* The ledger has one account for full queues. It goes to whichever they did more often. */
static bool mostly_trims(const struct inquiry *inquiry)
{
	return inquiry_total(inquiry, "trimmed") > inquiry_total(inquiry, "drops");
}

void explain_trimming(struct inquiry *inquiry)
{
	struct place place;
	struct cost cost = inquiry_total_cost(inquiry, COST_DROPS, &place);
	const struct dp_queue *queue;
	json_t *finding;

	if (!inquiry_find(inquiry, trims, &place))
		return;
	queue = inquiry_queue(inquiry, place);
	finding = finding_at(inquiry, "trimming", place);
	json_set_text(finding, "towards", inquiry_peer_name(inquiry, place.port));
	json_set_count(finding, "trimmed", queue->trimmed);
	finding_say(
		finding,
		"%s, towards %s, trimmed %llu frame%s of priority %u: its queue was full at %s.",
		inquiry_port_name(inquiry, place.port), json_get_text(finding, "towards"),
		queue->trimmed, plural(queue->trimmed), place.priority,
		format_bytes(queue->watermark.peak_bytes).text);
	if (inquiry_total(inquiry, "trimmed") > queue->trimmed)
		finding_say(finding, " Other queues trimmed %llu more.",
			    inquiry_total(inquiry, "trimmed") - queue->trimmed);
	if (!mostly_trims(inquiry))
		return;
	finding_say_resends(finding, &cost);
	finding_costs(inquiry, cost.ps, 0);
}

void explain_lossy_drops(struct inquiry *inquiry)
{
	struct place place;
	struct cost cost = inquiry_total_cost(inquiry, COST_DROPS, &place);
	u64 drops, all_drops = 0, others = 0;
	json_t *finding;

	if (!inquiry_find(inquiry, lossy_drops, &place))
		return;
	drops = (u64)lossy_drops(inquiry, place);
	FOR_EACH_PLACE(at, inquiry) {
		u64 here = (u64)lossy_drops(inquiry, at);

		all_drops += here;
		others += here > 0;
	}
	finding = finding_at(inquiry, "lossy_drops", place);
	json_set_text(finding, "towards", inquiry_peer_name(inquiry, place.port));
	json_set_count(finding, "drops", drops);
	json_set_count(finding, "others", --others);
	finding_say(finding, "%s, towards %s, dropped %llu frame%s of priority %u",
		    inquiry_port_name(inquiry, place.port), json_get_text(finding, "towards"),
		    drops, plural(drops), place.priority);
	say_why_dropped(inquiry, finding, place);
	if (others)
		finding_say(finding, " %llu other queue%s dropped %llu more.", others,
			    plural(others), all_drops - drops);
	/* Unless the cost is theirs, and not the trims'. */
	finding_stands(inquiry, STANDING_SLIGHT);
	if (mostly_trims(inquiry))
		return;
	finding_say_resends(finding, &cost);
	finding_costs(inquiry, cost.ps, 0);
	finding_offers(inquiry, remedy_lossy_drops);
}
