// SPDX-License-Identifier: MIT
#include "report/findings/explain.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/units.h"
#include "report/findings/advice.h"

static struct finding *newest(const struct inquiry *inquiry)
{
	return &inquiry->findings[inquiry->finding_count - 1];
}

json_t *finding_new(struct inquiry *inquiry, const char *kind)
{
	struct finding before = inquiry->finding_count ? *newest(inquiry) : (struct finding){ 0 };
	u32 number = inquiry->finding_count;
	json_t *entry = json_pack("{ss sn}", "kind", kind, "cost_ns");

	*ARRAY_APPEND(inquiry->findings, inquiry->finding_count) =
		(struct finding){ entry, before.standing, before.rank_ps, number };
	return entry;
}

json_t *finding_at(struct inquiry *inquiry, const char *kind, struct place place)
{
	json_t *finding = finding_new(inquiry, kind);

	newest(inquiry)->place = place;
	json_set_text(finding, "port", inquiry_port_name(inquiry, place.port));
	json_set_count(finding, "priority", place.priority);
	return finding;
}

void finding_stands(struct inquiry *inquiry, enum standing standing)
{
	newest(inquiry)->standing = standing;
	newest(inquiry)->rank_ps = 0;
}

void finding_offers(struct inquiry *inquiry, remedy *remedy)
{
	newest(inquiry)->remedy = remedy;
}

/* Two digits are as many as an estimate has. */
static struct phrase format_estimate(double ps)
{
	double unit = pow(10, floor(log10(ps)) - 1);

	return format_time((u64)(round(ps / unit) * unit));
}

void finding_costs(struct inquiry *inquiry, double cost_ps, double sharing_ps)
{
	struct finding *finding = newest(inquiry);
	bool costly = inquiry_reaches(inquiry, cost_ps, SLIGHT_SHARE);
	bool shared = inquiry_reaches(inquiry, sharing_ps, SLIGHT_SHARE);

	finding->standing = costly ? STANDING_COSTLY : shared ? STANDING_SHARING : STANDING_SLIGHT;
	finding->rank_ps = finding->standing == STANDING_SHARING ? sharing_ps : cost_ps;
	json_set_count_if(finding->entry, "cost_ns", inquiry->evidence->ledger.active_ps > 0,
			  (u64)(cost_ps / PS_PER_NS));
	if (sharing_ps > 0)
		json_set_count(finding->entry, "sharing_ns", (u64)(sharing_ps / PS_PER_NS));
	if (costly)
		finding_say(finding->entry, " It cost an estimated %s.",
			    format_estimate(cost_ps).text);
	if (shared)
		finding_say(finding->entry,
			    " Waiting for a share of that link took an estimated %s%s.",
			    format_estimate(sharing_ps).text, costly ? " more" : "");
}

void finding_say_resends(json_t *finding, const struct cost *cost)
{
	json_set_count(finding, "resent_packets", cost->resent_packets);
	json_set_count(finding, "timeouts", cost->timeouts);
	if (!cost->resent_packets && !cost->timeouts)
		return;
	finding_say(finding, " Senders ");
	if (cost->timeouts)
		finding_say(finding, "waited out %llu timeout%s and ", cost->timeouts,
			    plural(cost->timeouts));
	finding_say(finding, "resent %llu packet%s.", cost->resent_packets,
		    plural(cost->resent_packets));
}

void finding_say(json_t *finding, const char *format, ...)
{
	json_auto_t *more = NULL;
	va_list arguments;

	va_start(arguments, format);
	more = json_vsprintf(format, arguments);
	va_end(arguments);
	json_object_set_new(
		finding, "text",
		json_sprintf("%s%s", json_get_text(finding, "text"), json_string_value(more)));
}

bool inquiry_find(const struct inquiry *inquiry,
		  double (*measure)(const struct inquiry *inquiry, struct place place),
		  struct place *best)
{
	double highest = 0;

	FOR_EACH_PLACE(place, inquiry) {
		double value = measure(inquiry, place);

		if (value > highest) {
			highest = value;
			*best = place;
		}
	}
	return highest > 0;
}

struct cost inquiry_cost(const struct inquiry *inquiry, enum cost_kind kind, struct place at)
{
	struct cost(*costs)[COST_KINDS] = inquiry->evidence->ledger.costs[at.priority];

	return costs ? costs[at.port][kind] : (struct cost){ 0 };
}

double inquiry_own_ps(const struct inquiry *inquiry, enum cost_kind kind, struct place at)
{
	struct cost cost = inquiry_cost(inquiry, kind, at);

	return fmax(cost.ps - cost.explained_ps, 0);
}

bool inquiry_has_reads(const struct inquiry *inquiry)
{
	for (u32 i = 0; i < inquiry->lab->workload_count; i++)
		if (inquiry->lab->workloads[i].operation == OPERATION_READ)
			return true;
	return false;
}

void cost_add(struct cost *sum, struct cost more)
{
	sum->ps += more.ps;
	sum->explained_ps += more.explained_ps;
	sum->resent_packets += more.resent_packets;
	sum->timeouts += more.timeouts;
}

struct cost inquiry_total_cost(const struct inquiry *inquiry, enum cost_kind kind,
			       struct place *costliest)
{
	struct cost total = { 0 };
	double most_ps = -1;

	for (u32 priority = 0; priority < PRIORITIES; priority++) {
		for (u32 port = 0; port < inquiry->lab->port_count; port++) {
			struct place at = { port, priority };
			struct cost cost = inquiry_cost(inquiry, kind, at);

			cost_add(&total, cost);
			if (cost.ps <= most_ps ||
			    !(cost.ps || cost.resent_packets || cost.timeouts))
				continue;
			most_ps = cost.ps;
			total.to = cost.to;
			*costliest = at;
		}
	}
	return total;
}

static int gravest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (a->standing != b->standing)
		return a->standing < b->standing ? -1 : 1;
	if (a->rank_ps != b->rank_ps)
		return a->rank_ps > b->rank_ps ? -1 : 1;
	return a->number < b->number ? -1 : 1;
}

json_t *explain_run(const struct agent *agent, const struct evidence *evidence,
		    const json_t *result)
{
	/* Causes before their consequences, which is the order where costs are equal or unknown. */
	static void (*const explainers[])(struct inquiry *) = {
		explain_deadlock,     explain_failure,	     explain_links,
		explain_headroom,     explain_lossy_drops,   explain_trimming,
		explain_collision,    explain_roots,	     explain_victims,
		explain_resends,      explain_slow_recovery, explain_sender_limits,
		explain_first_signal,
	};
	struct inquiry inquiry = { agent, agent->lab, agent->fabric->tables, evidence, result };
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(explainers); i++)
		explainers[i](&inquiry);
	if (inquiry.finding_count)
		qsort(inquiry.findings, inquiry.finding_count, sizeof(*inquiry.findings),
		      gravest_first);
	advise(&inquiry);
	for (u32 i = 0; i < inquiry.finding_count; i++)
		json_array_append_new(list, inquiry.findings[i].entry);
	free(inquiry.findings);
	return list;
}
