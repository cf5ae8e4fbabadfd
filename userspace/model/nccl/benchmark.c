// SPDX-License-Identifier: MIT
/* Plays a `collective` entry through the library, call after call, as nccl-tests does. */
#include "model/nccl/benchmark.h"

#include <math.h>

#include "base/json.h"
#include "base/memory.h"
#include "model/nccl/library.h"
#include "model/nccl/plan.h"
#include "model/traffic/records.h"

/* The runs of one size. */
struct row {
	struct call last;
	u32 runs;
	u64 total_ps;
};

struct benchmark {
	struct play *play;
	struct communicator *communicator;
	struct call call;
	u32 row_count, rows_done;
	struct row rows[];
};

static int prepare(const struct lab *lab, struct play *play, struct error *err)
{
	const struct workload *workload = play->workload;
	CLEANUP(group_release) struct group group;

	group_init(&group, lab, &workload->from);
	if (lab->nccl.algorithm == ALGORITHM_NVLS &&
	    workload->collective == COLLECTIVE_ALL_REDUCE && !group_has_nvls(&group))
		return refuse(
			err,
			"%s: nccl.algorithm nvls needs the same number of ranks on each server, "
			"at least three, on two NICs or more; use ring or tree",
			workload->place);
	library_need(lab, workload, &workload->from, workload->collective, &play->need);
	job_prepare(play);
	return 0;
}

static int call_next(struct traffic *traffic, struct timer *timer, struct error *err)
{
	struct play *play = CONTAINER_OF(timer, struct play, timer);
	struct benchmark *benchmark = play->job->benchmark;

	(void)traffic, (void)err;
	benchmark->call.bytes = play->workload->size_bytes << benchmark->rows_done;
	communicator_call(benchmark->communicator, &benchmark->call);
	return 0;
}

static void call_done(struct traffic *traffic, struct call *call)
{
	struct benchmark *benchmark = CONTAINER_OF(call, struct benchmark, call);
	struct row *row = &benchmark->rows[benchmark->rows_done];
	struct play *play = benchmark->play;

	row->last = *call;
	row->total_ps += traffic->now_ps - call->begun_ps;
	job_count_iteration(play->job, traffic->now_ps - call->begun_ps);
	benchmark->rows_done += ++row->runs == play->workload->repeat;
	if (benchmark->rows_done == benchmark->row_count)
		job_end(traffic, play, FLOW_FINISHED);
	else
		timers_set(&traffic->timers, &play->timer,
			   later_ps(traffic->now_ps, play->workload->gap_ps));
}

static int start(struct traffic *traffic, struct play *play, struct error *err)
{
	const struct workload *workload = play->workload;
	u32 rows = workload_size_count(workload);
	struct benchmark *benchmark = xcalloc(1, sizeof(*benchmark) + rows * sizeof(struct row));

	job_start(traffic, play);
	play->job->benchmark = benchmark;
	play->job->library = library_new(traffic, play);
	benchmark->play = play;
	benchmark->row_count = rows;
	benchmark->communicator = library_communicator(play->job->library, &workload->from);
	benchmark->call = (struct call){ .kind = workload->collective, .done = call_done };
	play->timer.fire = call_next;
	return call_next(traffic, &play->timer, err);
}

static double share_done(const struct traffic *traffic, const struct play *play)
{
	const struct job *job = play->job;
	const struct benchmark *benchmark = job->benchmark;

	(void)traffic;
	if (!benchmark)
		return 0;

	/* In runs of the smallest size. */
	double now = 1ULL << benchmark->rows_done, repeat = play->workload->repeat;
	double moved = (double)(benchmark->call.network_bytes + benchmark->call.scale_up_bytes);
	double runs =
		benchmark->rows[benchmark->rows_done].runs +
		fmin(moved / (double)benchmark->call.bytes / collective_sizes_sent(play->workload),
		     1);

	return ((now - 1) * repeat + now * runs) / (double)((1ULL << benchmark->row_count) - 1) /
	       repeat;
}

const struct player benchmark_player = { prepare, start, job_stop, share_done };

static json_t *row_entry(const struct workload *workload, const struct row *row)
{
	double algbw = (double)row->last.bytes * PS_PER_S * row->runs / (double)row->total_ps;
	json_t *entry = json_object();

	json_set_count(entry, "bytes", row->last.bytes);
	json_object_set_new(entry, "iteration_mean_ns", figure_ns(true, row->total_ps / row->runs));
	json_object_set_new(entry, "algbw_bytes_per_s", figure_whole(algbw));
	json_object_set_new(entry, "busbw_bytes_per_s",
			    figure_whole(algbw * collective_bus_factor(workload)));
	json_set_text(entry, "algorithm", algorithm_name(row->last.algorithm));
	json_set_text(entry, "protocol", protocol_name(row->last.protocol));
	json_set_count(entry, "channels", row->last.channels);
	json_set_count(entry, "network_bytes", row->last.network_bytes);
	json_set_count(entry, "scale_up_bytes", row->last.scale_up_bytes);
	return entry;
}

/* A mean over different sizes would mean nothing, so the job's figures are its largest size's. */
void benchmark_describe(const struct benchmark *benchmark, json_t *job)
{
	json_t *sizes = json_array();

	for (const struct row *row = benchmark->rows;
	     row < benchmark->rows + benchmark->row_count && row->runs; row++) {
		json_t *entry = row_entry(benchmark->play->workload, row);

		json_object_update(job, entry);
		json_array_append_new(sizes, entry);
	}
	json_set_count(job, "repeat",
		       (u64)benchmark->play->workload->repeat * benchmark->row_count);
	json_object_set_new(job, "sizes", sizes);
}
