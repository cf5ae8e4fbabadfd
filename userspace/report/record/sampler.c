// SPDX-License-Identifier: MIT
#include "report/record/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/fabric/read.h"
#include "report/record/senders.h"
#include "report/results/counters.h"

/* A larger fabric has only the priorities read that are lossless or that flows use. */
#define MOST_PORTS_READ_WHOLE 512

const char *const series_kind_names[SERIES_KINDS] = { "fabric", "queues",  "ingress",
						      "pauses", "senders", "uplinks" };

enum fabric_column {
	FABRIC_SENT,
	FABRIC_MARKS,
	FABRIC_CNPS,
	FABRIC_PAUSES,
	FABRIC_DROPS,
	FABRIC_TRIMS,
	FABRIC_COLUMNS
};

static const struct column fabric_columns[] = {
	[FABRIC_SENT] = { "sent_bps", MERGE_MEAN },
	[FABRIC_MARKS] = { "marked_packets", MERGE_SUM },
	[FABRIC_CNPS] = { "cnp_packets", MERGE_SUM },
	[FABRIC_PAUSES] = { "pause_frames", MERGE_SUM },
	[FABRIC_DROPS] = { "dropped_frames", MERGE_SUM },
	[FABRIC_TRIMS] = { "trimmed_frames", MERGE_SUM },
	{ 0 },
};
static const struct column queue_columns[] = {
	{ "peak_bytes", MERGE_HIGHEST },   { "end_bytes", MERGE_LAST },
	{ "kmin_bytes", MERGE_LAST, NAN }, { "kmax_bytes", MERGE_LAST, NAN },
	{ "marked_packets", MERGE_SUM },   { "dropped_frames", MERGE_SUM },
	{ "trimmed_frames", MERGE_SUM },   { 0 },
};
static const struct column ingress_columns[] = {
	{ "peak_bytes", MERGE_HIGHEST },
	{ "xoff_threshold_bytes", MERGE_LOWEST, NAN },
	{ "xoff_events", MERGE_SUM },
	{ "dropped_frames", MERGE_SUM },
	{ 0 },
};
static const struct column pause_columns[] = { { "paused_ns", MERGE_SUM }, { 0 } };
static const struct column uplink_columns[] = { { "busy_ns", MERGE_SUM }, { 0 } };

/* Counters as they stood at the last sample. */
struct class_memory {
	u64 marked, trimmed, queue_drops, xoffs, group_drops, paused_ps;
	u64 partners_peak_bytes[2]; /* since then: of the queue, and of the group */
};

struct sampler *sampler_new(const struct fabric *fabric, const struct lab *lab, u32 capacity)
{
	const struct column *const columns[] = { fabric_columns, queue_columns,	 ingress_columns,
						 pause_columns,	 sender_columns, uplink_columns };
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));

	for (u32 kind = 0; kind < SERIES_KINDS; kind++) {
		sampler->sets[kind].columns = columns[kind];
		sampler->sets[kind].capacity = capacity;
	}
	sampler->capacity = capacity;
	sampler->edges_ps = xcalloc(capacity + 1, sizeof(*sampler->edges_ps));
	sampler->ports = xcalloc(lab->port_count, sizeof(*sampler->ports));
	sampler->classes = xcalloc((size_t)lab->port_count * PRIORITIES, sizeof(*sampler->classes));
	sampler->senders = senders_new(fabric->tables, lab);
	sampler->priorities = lab->port_count <= MOST_PORTS_READ_WHOLE ? 0xff : 0;
	for (u32 port = 0; port < lab->port_count; port++)
		sampler->priorities |= tables_port(fabric->tables, port)->lossless_mask;
	return sampler;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	if (sampler->partner)
		sampler->partner->partner = NULL;
	for (u32 kind = 0; kind < SERIES_KINDS; kind++)
		series_free(&sampler->sets[kind]);
	senders_release(sampler->senders);
	free(sampler->edges_ps);
	free(sampler->ports);
	free(sampler->classes);
	free(sampler);
}

void sampler_pair(struct sampler *one, struct sampler *other)
{
	one->partner = other;
	other->partner = one;
}

/* A counter that has gone down was cleared. */
static double growth(u64 *memory, u64 now)
{
	u64 before = *memory;

	*memory = now;
	return (double)(now >= before ? now - before : now);
}

static double take_peak(struct sampler *sampler, u32 key, bool of_group,
			struct dp_watermark *watermark, u64 level_bytes)
{
	u64 *told = &sampler->classes[key].partners_peak_bytes[of_group];
	u64 peak_bytes = max_u64(watermark->recent_bytes, level_bytes);

	if (sampler->partner) {
		u64 *theirs = &sampler->partner->classes[key].partners_peak_bytes[of_group];

		*theirs = max_u64(*theirs, peak_bytes);
	}
	peak_bytes = max_u64(peak_bytes, *told);
	*told = 0;
	watermark->recent_bytes = level_bytes;
	return (double)peak_bytes;
}

static u32 table_index(u32 key)
{
	return class_index(key / PRIORITIES, key % PRIORITIES);
}

static void sample_queue(struct sampler *sampler, const struct dp_tables *tables, u32 key)
{
	struct class_memory *memory = &sampler->classes[key];
	struct dp_queue *queue = &tables->queues[table_index(key)];
	double peak_bytes = take_peak(sampler, key, false, &queue->watermark, queue->depth_bytes);
	bool marks = queue_marks(queue);

	series_offer(&sampler->sets[SERIES_QUEUES], key, peak_bytes,
		     (double[]){ peak_bytes, queue->depth_bytes, marks ? queue->kmin_bytes : NAN,
				 marks ? queue->kmax_bytes : NAN,
				 growth(&memory->marked, queue->marked),
				 growth(&memory->queue_drops, queue->drop_frames),
				 growth(&memory->trimmed, queue->trimmed) });
}

static void sample_group(struct sampler *sampler, const struct dp_tables *tables, u32 key)
{
	struct class_memory *memory = &sampler->classes[key];
	struct dp_group *group = &tables->groups[table_index(key)];
	double peak_bytes =
		take_peak(sampler, key, true, &group->watermark, group_used_bytes(group));
	bool credits = tables_port(tables, key / PRIORITIES)->credit_mask;

	series_offer(&sampler->sets[SERIES_INGRESS], key, peak_bytes,
		     (double[]){ peak_bytes,
				 credits ? NAN : (double)group_xoff_bytes(tables, group),
				 growth(&memory->xoffs, group->xoffs),
				 growth(&memory->group_drops, group->drop_frames) });
}

/* Gives the time for which the class was paused. */
static double sample_pauses(struct sampler *sampler, const struct dp_tables *tables, u32 key)
{
	u64 total_ps = queue_paused_ps(tables, key / PRIORITIES, key % PRIORITIES);
	double paused_ps = growth(&sampler->classes[key].paused_ps, total_ps);

	if (paused_ps)
		series_offer(&sampler->sets[SERIES_PAUSES], key, (double)total_ps,
			     (double[]){ paused_ps / PS_PER_NS });
	return paused_ps;
}

static void sample_port(struct sampler *sampler, const struct dp_tables *tables,
			const struct lab *lab, u32 index, u64 length_ps)
{
	struct port_activity *activity = &sampler->ports[index];
	const struct dp_port *port = tables_port(tables, index);
	double busy_ps = growth(&activity->busy_ps, port->busy_ps), paused_ps = 0;

	for (u32 priority = 0; priority < PRIORITIES; priority++) {
		u32 key = index * PRIORITIES + priority;

		if (!(sampler->priorities & BIT(priority)))
			continue;
		if (port->role == ROLE_SWITCH)
			sample_queue(sampler, tables, key);
		if (!(port->lossless_mask & BIT(priority)))
			continue;
		sample_group(sampler, tables, key);
		paused_ps = fmax(paused_ps, sample_pauses(sampler, tables, key));
	}
	/* An idle uplink is as telling as a busy one, so it scores above nothing too. */
	if (port_is_uplink(lab, index))
		series_offer(&sampler->sets[SERIES_UPLINKS], index, (double)port->busy_ps + 1,
			     (double[]){ busy_ps / PS_PER_NS });
	activity->busy = fmin(busy_ps / (double)length_ps, 1);
	activity->paused = fmin(paused_ps / (double)length_ps, 1);
}

static void sample_totals(struct sampler *sampler, const struct dp_tables *tables,
			  const struct lab *lab, double sent_bps)
{
	double values[FABRIC_COLUMNS] = { [FABRIC_SENT] = sent_bps };
	u64 totals[FABRIC_COLUMNS] = { 0 };

	for (u32 port = 0; port < tables->sizes.ports; port++) {
		totals[FABRIC_PAUSES] += tables_port_counters(tables, port)->pause_frames;
		totals[FABRIC_DROPS] += port_fabric_drops(tables, port);
	}
	for (u32 index = 0; index < lab->port_count * PRIORITIES; index++) {
		totals[FABRIC_MARKS] += sampler->classes[index].marked;
		totals[FABRIC_TRIMS] += sampler->classes[index].trimmed;
	}
	for (u32 host = 0; host < lab->host_count; host++)
		totals[FABRIC_CNPS] += tables_nic(tables, host)->counters.np_cnp_sent;
	for (u32 column = FABRIC_MARKS; column < FABRIC_COLUMNS; column++)
		values[column] = growth(&sampler->totals[column], totals[column]);
	series_offer(&sampler->sets[SERIES_FABRIC], 0, 1, values);
}

void sampler_take(struct sampler *sampler, const struct fabric *fabric, const struct lab *lab)
{
	u64 length_ps = fabric_now_ps(fabric) - sampler->edges_ps[sampler->length], sent_bytes;
	const struct dp_tables *tables = fabric->tables;

	if (!length_ps)
		return;
	sampler->edges_ps[++sampler->length] = fabric_now_ps(fabric);
	for (u32 kind = 0; kind < SERIES_KINDS; kind++)
		series_begin_sample(&sampler->sets[kind]);
	sent_bytes = senders_sample(sampler->senders, tables, lab, length_ps,
				    &sampler->sets[SERIES_SENDERS], &sampler->priorities);
	for (u32 port = 0; port < lab->port_count; port++)
		sample_port(sampler, tables, lab, port, length_ps);
	sample_totals(sampler, tables, lab,
		      8.0 * PS_PER_S * (double)sent_bytes / (double)length_ps);
}

void sampler_take_report(struct sampler *sampler, const struct fabric *fabric,
			 const struct lab *lab, const struct report *report)
{
	if (report->kind == REPORT_COMPLETED || report->kind == REPORT_FAILED)
		senders_count(sampler->senders, fabric->tables, lab, report->qp);
}

void sampler_merge_pairs(struct sampler *sampler)
{
	sampler->length /= 2;
	for (u32 edge = 0; edge <= sampler->length; edge++)
		sampler->edges_ps[edge] = sampler->edges_ps[2 * edge];
	for (u32 kind = 0; kind < SERIES_KINDS; kind++)
		series_merge_pairs(&sampler->sets[kind]);
}

void sampler_forget_older_half(struct sampler *sampler)
{
	sampler->length /= 2;
	memmove(sampler->edges_ps, sampler->edges_ps + sampler->length,
		(sampler->length + 1) * sizeof(*sampler->edges_ps));
	for (u32 kind = 0; kind < SERIES_KINDS; kind++)
		series_forget_older_half(&sampler->sets[kind]);
}

void sampler_start_now(struct sampler *sampler, const struct fabric *fabric, const struct lab *lab)
{
	sampler_take(sampler, fabric, lab);
	sampler->length = 0;
	sampler->edges_ps[0] = fabric_now_ps(fabric);
	for (struct series_set *set = sampler->sets; set < sampler->sets + SERIES_KINDS; set++) {
		series_free(set);
		*set = (struct series_set){ set->columns, set->capacity };
	}
}
