// SPDX-License-Identifier: MIT
/* What a step adds to its entry of `jobs`. */
#include <math.h>
#include <stdlib.h>

#include "base/compare.h"
#include "base/json.h"
#include "base/memory.h"
#include "model/step/step.h"
#include "model/traffic/records.h"

#define TIMELINE_COLUMNS 240

static const char *const state_names[STATES] = {
	[WORK_FORWARD] = "forward",
	[WORK_BACKWARD] = "backward",
	[WORK_GPU] = "gpu",
	[WORK_HOST] = "cpu",
	[STATE_EXPOSED + PARALLEL_TENSOR] = "tensor",
	[STATE_EXPOSED + PARALLEL_EXPERT] = "expert",
	[STATE_EXPOSED + PARALLEL_PIPELINE] = "pipeline",
	[STATE_EXPOSED + PARALLEL_DATA] = "data",
	[STATE_EXPOSED + PARALLEL_OTHER] = "other",
};

u64 step_bytes(const struct step *step)
{
	u64 bytes = 0;

	for (u32 kind = 0; kind < PARALLELISMS; kind++)
		bytes += step->volumes[kind].bytes;
	return bytes;
}

static json_t *rank_entry(const struct lab *lab, const struct step *step, u32 rank)
{
	return json_pack("{si ss}", "rank", (int)rank, "host",
			 lab->nodes[step->play->workload->from.nodes[rank]].name);
}

static u32 last_rank(const struct course *course)
{
	u32 last = 0;

	for (u32 rank = 1; rank < course->graph->rank_count; rank++)
		if (course->runners[rank].end_ps > course->runners[last].end_ps)
			last = rank;
	return last;
}

/* Running sums are rounded, not the parts, so that the parts add up exactly. */
static void describe_time(const struct step *step, const struct account *account, json_t *entry)
{
	json_t *kinds = json_object();
	u64 sum_ps = 0, compute_ns;

	for (u32 work = 0; account && work < WORKS; work++)
		sum_ps += account->spent_ps[work];
	compute_ns = whole_ns(sum_ps);
	for (u32 kind = 0; kind < PARALLELISMS; kind++) {
		const struct volume *volume = &step->volumes[kind];
		u64 before_ns = whole_ns(sum_ps);
		json_t *part = json_object();

		sum_ps += account ? account->spent_ps[STATE_EXPOSED + kind] : 0;
		json_set_count_if(part, "exposed_ns", account, whole_ns(sum_ps) - before_ns);
		json_set_count(part, "calls", volume->calls);
		json_set_count(part, "bytes", volume->bytes);
		json_set_count(part, "network_bytes", volume->network_bytes);
		json_set_count(part, "scale_up_bytes", volume->scale_up_bytes);
		json_object_set_new(kinds, state_names[STATE_EXPOSED + kind], part);
	}
	json_set_count_if(entry, "compute_ns", account, compute_ns);
	json_set_count_if(entry, "exposed_communication_ns", account,
			  whole_ns(sum_ps) - compute_ns);
	json_object_set_new(entry, "parallelism", kinds);
}

static int by_hosts(const void *left, const void *right)
{
	const struct pair *a = &((const struct mark *)left)->slowest;
	const struct pair *b = &((const struct mark *)right)->slowest;

	return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

/* The hosts whose connection was the slowest of calls that took longest, added up. */
static json_t *slowest_connection(const struct lab *lab, struct mark *marks, u32 count)
{
	const struct mark *worst = NULL;

	if (!count)
		return json_null();
	qsort(marks, count, sizeof(*marks), by_hosts);
	for (u32 i = 0; i < count; i++) {
		if (i && !by_hosts(&marks[i - 1], &marks[i]))
			marks[i].network_ps += marks[i - 1].network_ps;
		if (!worst || marks[i].network_ps > worst->network_ps)
			worst = &marks[i];
	}
	return json_pack("{ss ss so}", "from", lab->nodes[worst->slowest.from].name, "to",
			 lab->nodes[worst->slowest.to].name, "time_ns",
			 figure_ns(true, worst->network_ps));
}

static u64 own_ps(struct trail trail)
{
	return trail.compute_ps + trail.scale_up_ps;
}

/* The stretch of a trail before each mark belongs to the rank that reached that call last. */
static json_t *critical_path(const struct lab *lab, const struct step *step, u32 rank)
{
	const struct course *course = step->course;
	CLEANUP(freep) struct trail *shares = xcalloc(step->graph->rank_count, sizeof(*shares));
	CLEANUP(freep) struct mark *calls = NULL;
	u32 call_count = 0, busiest = rank;
	u64 network_ps = 0;

	shares[rank] = course->runners[rank].trail;
	for (u32 i = shares[rank].mark; i; i = course->marks[i].before.mark) {
		const struct mark *mark = &course->marks[i];

		shares[mark->rank].compute_ps += mark->before.compute_ps;
		shares[mark->rank].scale_up_ps += mark->before.scale_up_ps;
		if (own_ps(shares[mark->rank]) > own_ps(shares[busiest]))
			busiest = mark->rank;
		if (mark->network_ps && mark->slowest.from != LAB_NONE)
			*ARRAY_APPEND(calls, call_count) = *mark;
		network_ps += mark->network_ps;
	}
	json_t *path = rank_entry(lab, step, busiest);

	json_set_count(path, "compute_ns", whole_ns(shares[busiest].compute_ps));
	json_set_count(path, "scale_up_ns", whole_ns(shares[busiest].scale_up_ps));
	json_set_count(path, "network_ns", whole_ns(network_ps));
	json_object_set_new(path, "connection", slowest_connection(lab, calls, call_count));
	return path;
}

static void spread(double *columns, const struct spell *spell, double column_ps)
{
	double from = (double)spell->start_ps / column_ps, to = (double)spell->end_ps / column_ps;

	for (u32 i = from; i < TIMELINE_COLUMNS && i < to; i++)
		columns[i] += fmin(to, i + 1) - fmax(from, i);
}

/* For each state that occurs, the percentage of each column of time that it fills. */
static json_t *timeline_row(const struct account *account, u64 span_ps)
{
	double shares[STATES + 1][TIMELINE_COLUMNS] = { 0 };
	double column_ps = (double)max_u64(span_ps, 1) / TIMELINE_COLUMNS;
	bool occurs[STATES + 1] = { 0 };
	json_t *row = json_object();

	for (u32 i = 0; i < account->spell_count; i++) {
		const struct spell *spell = &account->spells[i];

		occurs[spell->state] = true;
		occurs[STATES] |= spell->overlapped;
		spread(shares[spell->state], spell, column_ps);
		if (spell->overlapped)
			spread(shares[STATES], spell, column_ps);
	}
	for (u32 state = 0; state <= STATES; state++) {
		if (!occurs[state])
			continue;
		json_t *columns = json_array();

		for (u32 i = 0; i < TIMELINE_COLUMNS; i++)
			json_array_append_new(columns,
					      json_integer(lround(100 * shares[state][i])));
		json_object_set_new(row, state < STATES ? state_names[state] : "overlapped",
				    columns);
	}
	return row;
}

static json_t *timeline(const struct lab *lab, const struct step *step, u64 span_ps)
{
	json_t *rows = json_array();

	for (u32 rank = 0; step->course && rank < step->graph->rank_count; rank++) {
		struct account *account = &step->course->runners[rank].account;

		if (!account->keeps_spells)
			continue;
		json_t *row = rank_entry(lab, step, rank);

		account_settle(account, span_ps);
		json_object_set_new(row, "percent", timeline_row(account, span_ps));
		json_array_append_new(rows, row);
	}
	return json_pack("{so so}", "span_ns", figure_ns(true, span_ps), "rows", rows);
}

static json_t *compute_input(const struct lab *lab, const struct step *step)
{
	if (!step->graph->from_flops)
		return json_string("the trace's times");
	return json_sprintf("FLOPs at %.4g%% of the %s's %.4g TFLOP/s",
			    100 * step->play->workload->efficiency, lab->gpu.name,
			    (double)lab->gpu.flops / 1e12);
}

void step_describe(const struct lab *lab, const struct step *step, u64 now_ps, json_t *entry)
{
	const struct job *job = step->play->job;
	bool finished = job->outcome == FLOW_FINISHED;
	u32 last = finished ? last_rank(step->course) : 0;
	u64 end_ps = job->outcome == FLOW_UNFINISHED ? now_ps : job->end_ps;

	json_object_set_new(entry, "collective", json_null());
	json_set_count(entry, "bytes", step_bytes(step));
	json_object_set_new(entry, "algbw_bytes_per_s", json_null());
	json_object_set_new(entry, "busbw_bytes_per_s", json_null());
	json_set_count_if(entry, "parameters", step->graph->parameters, step->graph->parameters);
	json_object_set_new(entry, "compute_input", compute_input(lab, step));
	json_set_count(entry, "jct_without_communication_ns", whole_ns(step->rehearsal_ps));
	json_object_set_new(entry, "last", finished ? rank_entry(lab, step, last) : json_null());
	describe_time(step, finished ? &step->course->runners[last].account : NULL, entry);
	json_object_set_new(entry, "held_up_by",
			    finished ? critical_path(lab, step, last) : json_null());
	json_object_set_new(
		entry, "timeline",
		timeline(lab, step,
			 job->started && end_ps > job->start_ps ? end_ps - job->start_ps : 0));
}
