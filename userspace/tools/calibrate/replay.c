// SPDX-License-Identifier: MIT
#include "tools/calibrate/replay.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "tools/trials/pool.h"
#include "tools/trials/trial.h"

/* A fit plays each series some fifty times, and this much takes a few seconds. */
#define MOST_NETWORK_BYTES (10.5 * (1 << 30))
/* A bandwidth test sends about this much, within these numbers of messages. */
#define BANDWIDTH_BYTES (32U << 20)
#define LEAST_MESSAGES 8
#define MOST_MESSAGES 2000

static const char *const operation_names[] = { "write", "send", "read" };

char *series_title(const struct series *series)
{
	if (series->kind == SERIES_COLLECTIVE)
		return xasprintf("%s on %u GPUs", collective_name(series->collective),
				 series->ranks);
	return xasprintf("%s%s %s", series->bidirectional ? "bidirectional " : "",
			 operation_names[series->operation],
			 series->kind == SERIES_LATENCY ? "latency" : "bandwidth");
}

static bool starts_server(const struct lab *lab, u32 host)
{
	return !host || lab->nodes[host].server == LAB_NONE ||
	       lab->nodes[host].server != lab->nodes[host - 1].server;
}

/* The first hosts of the lab's first servers. */
static int pick_ranks(struct replay *replay, const struct lab *lab, struct error *err)
{
	const struct series *series = replay->series;
	u32 servers = max_u64(series->servers, 1), each = series->ranks / servers;
	json_auto_t *names = json_array();

	for (u32 host = 0, nth = 0; host < lab->host_count; host++, nth++) {
		nth = starts_server(lab, host) ? 0 : nth;
		if (nth < each && json_array_size(names) < series->ranks)
			json_array_append_new(names, json_string(lab->nodes[host].name));
		if (nth + 1 < each && (host + 1 == lab->host_count || starts_server(lab, host + 1)))
			break;
	}
	if (series->ranks < 2 || series->ranks % servers)
		return refuse(
			err,
			"%s: this run has %u ranks on %u servers; calibrate needs two or more, "
			"and as many on each server",
			series->place, series->ranks, servers);
	if (json_array_size(names) < series->ranks)
		return refuse(
			err,
			"%s: this run has %u servers of %u GPUs, which the lab lacks; give it "
			"topology: {kind: rail, servers: %u, gpus_per_server: %u, ...}",
			series->place, servers, each, servers, each);
	replay->hosts = json_dumps(names, 0);
	return 0;
}

static int pick_pair(struct replay *replay, const struct lab *lab, struct error *err)
{
	for (u32 host = 1; host < lab->host_count; host++)
		if (starts_server(lab, host)) {
			replay->from = lab->nodes[0].name;
			replay->to = lab->nodes[host].name;
			return 0;
		}
	return refuse(err, "%s: perftest ran between two servers, and the lab has only one",
		      replay->series->place);
}

static u32 affordable_rows(const struct series *series)
{
	double times = series->kind != SERIES_COLLECTIVE	     ? 1
		       : series->collective == COLLECTIVE_ALL_TO_ALL ? series->ranks
		       : series->collective == COLLECTIVE_ALL_REDUCE ? 2 * series->servers
								     : series->servers;
	double bytes = times * (double)series->rows[0].bytes;
	u32 count = 1;

	while (count < series->row_count &&
	       (bytes += times * (double)series->rows[count].bytes) <= MOST_NETWORK_BYTES)
		count++;
	return count;
}

int replay_init(struct replay *replay, const struct series *series, const struct lab *lab,
		struct error *err)
{
	*replay = (struct replay){ series, affordable_rows(series) };
	replay->predicted = xcalloc(replay->row_count, sizeof(*replay->predicted));
	return (series->kind == SERIES_COLLECTIVE ? pick_ranks : pick_pair)(replay, lab, err);
}

void replay_release(struct replay *replay)
{
	free(replay->predicted);
	free(replay->hosts);
}

static char *flow_entry(const struct replay *replay, bool back, u64 bytes)
{
	const struct series *series = replay->series;
	u64 messages = min_u64(max_u64(BANDWIDTH_BYTES / bytes, LEAST_MESSAGES), MOST_MESSAGES);
	CLEANUP(freep)
	char *bursts =
		series->kind == SERIES_BANDWIDTH
			? xasprintf(", qps: %u, repeat: %llu, every: 1ns", series->qps, messages)
			: xstrdup("");

	return xasprintf("{from: \"%s\", to: \"%s\", size: %lluB, operation: %s%s}",
			 back ? replay->to : replay->from, back ? replay->from : replay->to, bytes,
			 operation_names[series->operation], bursts);
}

static json_t *traffic_assignment(const struct replay *replay, u64 bytes)
{
	const struct series *series = replay->series;

	if (series->kind == SERIES_COLLECTIVE)
		return json_sprintf("traffic=[{collective: %s, size: %lluB, hosts: %s}]",
				    collective_name(series->collective), bytes, replay->hosts);

	CLEANUP(freep) char *there = flow_entry(replay, false, bytes);
	CLEANUP(freep) char *back = flow_entry(replay, true, bytes);

	return json_sprintf("traffic=[%s%s%s]", there, series->bidirectional ? ", " : "",
			    series->bidirectional ? back : "");
}

struct batch {
	struct replay *replay;
	const struct doc *doc;
	const json_t *assignments;
};

/* The largest rows go first. The run after them is of one byte, with hosts that take no time. */
static json_t *run_row(void *context, u32 index)
{
	static const char *const no_time[] = { "nic.post_time=0", "nic.fetch_time=0",
					       "nic.completion_time=0" };
	const struct batch *batch = context;
	const struct replay *replay = batch->replay;
	const struct series *series = replay->series;
	bool bare = index == replay->row_count;
	json_auto_t *assignments = json_deep_copy(batch->assignments);
	struct error err;

	json_array_append_new(
		assignments,
		traffic_assignment(replay,
				   bare ? 1 : series->rows[replay->row_count - 1 - index].bytes));
	if (series->kind != SERIES_COLLECTIVE)
		json_array_append_new(assignments,
				      json_sprintf("nic.inline_size=%uB", series->inline_bytes));
	if (series->mtu_bytes)
		json_array_append_new(assignments, json_sprintf("mtu=%u", series->mtu_bytes));
	for (size_t i = 0; bare && i < ARRAY_SIZE(no_time); i++)
		json_array_append_new(assignments, json_string(no_time[i]));

	CLEANUP(lab_freep) struct lab *lab = trial_lab(batch->doc, assignments, &err);

	return lab ? trial_run(lab, NULL, false) : trial_failure("error", err.text);
}

static int take_row(void *context, u32 index, json_t *record, struct error *err)
{
	struct replay *replay = ((struct batch *)context)->replay;
	const struct series *series = replay->series;
	double value = series->kind == SERIES_BANDWIDTH ? trial_figure(record, "goodput_bps") / 1e9
		       : series->kind == SERIES_LATENCY ? trial_figure(record, "fct_max_ns") / 1e3
							: trial_figure(record, "job_time_ns") / 1e3;

	if (json_has(record, "failed") || !(value > 0))
		return refuse(
			err, "%s: the lab cannot repeat this run: %s", series->place,
			json_get_text(record, json_has(record, "error") ? "error" : "status"));
	if (index == replay->row_count)
		replay->answer_us = value / 2;
	else
		replay->predicted[replay->row_count - 1 - index] = value;
	return 0;
}

int replay_run(struct replay *replay, const struct doc *doc, const json_t *assignments, u32 workers,
	       struct error *err)
{
	const struct series *series = replay->series;
	bool one_way = series->kind == SERIES_LATENCY && series->operation != OPERATION_READ;
	struct batch batch = { replay, doc, assignments };
	struct pool pool = { workers, run_row, take_row, &batch };

	if (pool_run(&pool, replay->row_count + one_way, err))
		return -1;
	for (u32 i = 0; i < replay->row_count; i++)
		replay->predicted[i] -= replay->answer_us;
	return 0;
}
