// SPDX-License-Identifier: MIT
/* The result's `traffic`, `jobs` and `slowdown`. */
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/statistics.h"
#include "model/nccl/benchmark.h"
#include "model/step/step.h"
#include "model/traffic/records.h"

/* The upper ends of the size buckets; one more takes the rest. */
static const u64 bucket_bytes[] = { 1000, 10000, 100000, 1000000, 10000000 };
#define BUCKETS (ARRAY_SIZE(bucket_bytes) + 1)

static const char *const kind_names[] = {
	[WORKLOAD_PAIRS] = "pairs",
	[WORKLOAD_SHIFT] = "shift",
	[WORKLOAD_PERMUTATION] = "permutation",
	[WORKLOAD_POISSON] = "poisson",
	[WORKLOAD_COLLECTIVE] = "collective",
	[WORKLOAD_TRAINING] = "training",
	[WORKLOAD_TRACE] = "trace",
};

struct sums {
	u64 flows, finished, failed;
	unsigned __int128 bytes; /* asked for, which need not be sent */
	struct job_totals totals;
	u64 sent_bytes, dropped_bytes;
	bool started;
	u64 start_ps, end_ps;
	struct sample fct_ns, slowdown;
	u64 goodputs;
	double goodput_min, goodput_max, goodput_sum, goodput_squares;
};

struct summary {
	const struct traffic *traffic;
	struct sums *by_play;
	struct sample buckets[BUCKETS];
};

static double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : NAN;
}

static void add_goodput(struct sums *sums, double bps)
{
	sums->goodput_min = sums->goodputs++ ? fmin(sums->goodput_min, bps) : bps;
	sums->goodput_max = fmax(sums->goodput_max, bps);
	sums->goodput_sum += bps;
	sums->goodput_squares += bps * bps;
}

static int add_flow(void *context, const struct flow_record *record)
{
	struct summary *summary = context;
	struct sums *sums = &summary->by_play[record->workload];
	struct flow_figures figures = record_figures(summary->traffic, record);
	u32 bucket = 0;

	if (!sums->started)
		sums->start_ps = record->start_ps;
	sums->started = true;
	sums->end_ps = max_u64(sums->end_ps, record_delivery_end_ps(record));
	sums->flows++;
	sums->finished += record->outcome == FLOW_FINISHED;
	sums->failed += record->outcome == FLOW_FAILED;
	sums->bytes += record->bytes;
	sums->totals.delivered_bytes += figures.delivered_bytes;
	sums->totals.retransmitted_packets += record->counters.retransmitted_packets;
	sums->totals.timeouts += record->counters.timeouts;
	sums->totals.reordered_packets += record->counters.reordered_packets;
	sums->sent_bytes += record->counters.sent_bytes;
	sums->dropped_bytes += record->counters.dropped_bytes;
	if (record->outcome == FLOW_FINISHED)
		sample_add(&sums->fct_ns, (double)(record->end_ps - record->start_ps) / PS_PER_NS);
	if (isfinite(figures.goodput_bps))
		add_goodput(sums, figures.goodput_bps);
	if (!isfinite(figures.slowdown))
		return 0;
	while (bucket < BUCKETS - 1 && record->bytes > bucket_bytes[bucket])
		bucket++;
	sample_add(&sums->slowdown, figures.slowdown);
	sample_add(&summary->buckets[bucket], figures.slowdown);
	return 0;
}

static void add_job(const struct traffic *traffic, const struct play *play, u64 now_ps,
		    struct sums *sums)
{
	const struct workload *workload = play->workload;
	const struct job *job = play->job;
	u64 largest_bytes = workload->size_bytes << (workload_size_count(workload) - 1);

	sums->started = job->started;
	sums->start_ps = job->start_ps;
	sums->end_ps = job->outcome == FLOW_UNFINISHED ? now_ps : job->end_ps;
	sums->bytes = (unsigned __int128)roundl((long double)collective_sizes_sent(workload) *
						(2 * largest_bytes - workload->size_bytes)) *
		      max_u64(workload->repeat, 1);
	if (play->step)
		sums->bytes = step_bytes(play->step);
	sums->totals = job_totals(traffic, job);
}

#define SET(key, value) json_object_set_new(entry, key, value)

static json_t *workload_entry(const struct play *play, struct sums *sums)
{
	const struct workload *workload = play->workload;
	double span_s = sums->started ? (double)(sums->end_ps - sums->start_ps) / PS_PER_S : 0;
	double delivered_bytes = sums->totals.delivered_bytes;
	bool udp = workload->transport == TRANSPORT_UDP;
	json_t *entry = json_object();
	double fct_mean_ns = sample_mean(&sums->fct_ns);

	SET("name", json_string(workload->name));
	SET("kind", json_string(kind_names[workload->kind]));
	SET("priority", json_integer(workload->priority));
	SET("flows", json_integer(sums->flows));
	SET("finished", json_integer(sums->finished));
	SET("failed", json_integer(sums->failed));
	SET("bytes", json_wide_count(sums->bytes));
	SET("failure", play->failure ? json_string(play->failure) : json_null());
	SET("delivered_bytes", json_integer(sums->totals.delivered_bytes));
	SET("start_ns", figure_ns(sums->started, sums->start_ps));
	SET("end_ns", figure_ns(sums->started, sums->end_ps));
	SET("fct_min_ns", figure_whole(sample_percentile(&sums->fct_ns, 0)));
	SET("fct_mean_ns", figure_whole(fct_mean_ns));
	SET("fct_p50_ns", figure_whole(sample_percentile(&sums->fct_ns, 50)));
	SET("fct_p99_ns", figure_whole(sample_percentile(&sums->fct_ns, 99)));
	SET("fct_max_ns", figure_whole(sample_percentile(&sums->fct_ns, 100)));
	SET("goodput_bps", figure_whole(ratio(8 * delivered_bytes, span_s)));
	SET("goodput_min_bps", figure_whole(sums->goodputs ? sums->goodput_min : NAN));
	SET("goodput_max_bps", figure_whole(sums->goodputs ? sums->goodput_max : NAN));
	SET("fairness", figure_real(ratio(sums->goodput_sum * sums->goodput_sum,
					  sums->goodputs * sums->goodput_squares)));
	SET("slowdown_mean", figure_real(sample_mean(&sums->slowdown)));
	SET("slowdown_p99", figure_real(sample_percentile(&sums->slowdown, 99)));
	SET("retransmitted_packets", json_integer(sums->totals.retransmitted_packets));
	SET("timeouts", json_integer(sums->totals.timeouts));
	SET("reordered_packets", json_integer(sums->totals.reordered_packets));
	SET("loss_share", figure_real(udp ? ratio(sums->dropped_bytes, sums->sent_bytes) : NAN));
	return entry;
}

static json_t *job_entry(const struct play *play, const struct sums *sums)
{
	const struct workload *workload = play->workload;
	const struct job *job = play->job;
	double iteration_ps = ratio(job->iteration_total_ps, job->iterations_done);
	double algbw = ratio((double)workload->size_bytes * PS_PER_S, iteration_ps);
	json_t *entry = json_object();

	SET("name", json_string(workload->name));
	SET("collective", json_string(collective_name(workload->collective)));
	SET("ranks", json_integer(workload->from.count));
	SET("bytes", json_integer(workload->size_bytes));
	SET("repeat", json_integer(max_u64(workload->repeat, 1)));
	SET("iterations_done", json_integer(job->iterations_done));
	SET("status", json_string(outcome_name(job->outcome)));
	SET("failure", job->outcome == FLOW_FAILED ? json_string(play_failure(play)) : json_null());
	SET("start_ns", figure_ns(job->started, job->start_ps));
	SET("jct_ns", figure_ns(job->outcome == FLOW_FINISHED, job->end_ps - job->start_ps));
	SET("iteration_mean_ns", figure_whole(iteration_ps / PS_PER_NS));
	SET("iteration_max_ns", figure_ns(job->iterations_done, job->iteration_max_ps));
	SET("algbw_bytes_per_s", figure_whole(algbw));
	SET("busbw_bytes_per_s", figure_whole(algbw * collective_bus_factor(workload)));
	SET("retransmitted_packets", json_integer(sums->totals.retransmitted_packets));
	if (job->benchmark)
		benchmark_describe(job->benchmark, entry);
	return entry;
}

static json_t *bucket_entry(u32 bucket, struct sample *slowdowns)
{
	json_t *entry = json_object();

	SET("min_bytes", json_integer(bucket ? bucket_bytes[bucket - 1] + 1 : 1));
	SET("max_bytes", bucket < BUCKETS - 1 ? json_integer(bucket_bytes[bucket]) : json_null());
	SET("count", json_integer(slowdowns->count));
	SET("p50", figure_real(sample_percentile(slowdowns, 50)));
	SET("p95", figure_real(sample_percentile(slowdowns, 95)));
	SET("p99", figure_real(sample_percentile(slowdowns, 99)));
	SET("max", figure_real(sample_percentile(slowdowns, 100)));
	return entry;
}

static void summary_release(struct summary *summary)
{
	for (u32 i = 0; i < summary->traffic->play_count; i++) {
		sample_free(&summary->by_play[i].fct_ns);
		sample_free(&summary->by_play[i].slowdown);
	}
	for (u32 i = 0; i < BUCKETS; i++)
		sample_free(&summary->buckets[i]);
	free(summary->by_play);
}

int traffic_summarise(struct traffic *traffic, u64 now_ps, json_t *result, struct error *err)
{
	CLEANUP(summary_release) struct summary summary = { .traffic = traffic };

	summary.by_play = xcalloc(traffic->play_count, sizeof(*summary.by_play));
	if (records_each(traffic, now_ps, add_flow, &summary, err))
		return -1;

	json_t *workloads = json_array(), *jobs = json_array(), *buckets = json_array();

	for (u32 i = 0; i < traffic->play_count; i++) {
		const struct play *play = traffic->plays[i];
		struct sums *sums = &summary.by_play[i];

		if (play->job) {
			add_job(traffic, play, now_ps, sums);

			json_t *entry = job_entry(play, sums);

			if (play->step)
				step_describe(traffic->lab, play->step, now_ps, entry);
			json_array_append_new(jobs, entry);
		}
		json_array_append_new(workloads, workload_entry(play, sums));
	}
	for (u32 i = 0; i < BUCKETS; i++)
		if (summary.buckets[i].count)
			json_array_append_new(buckets, bucket_entry(i, &summary.buckets[i]));
	json_object_set_new(result, "traffic", workloads);
	json_object_set_new(result, "jobs", jobs);
	json_object_set_new(result, "slowdown", buckets);
	return 0;
}
