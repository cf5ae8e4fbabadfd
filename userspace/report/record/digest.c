// SPDX-License-Identifier: MIT
#include "report/record/digest.h"

#include <math.h>
#include <stdlib.h>

#include "base/compare.h"
#include "base/json.h"
#include "base/memory.h"
#include "report/record/recording.h"

#define MOST_WORKLOADS 16
#define MOST_JOBS 64
#define MOST_LISTED_FLOWS 32
#define CURVE_POINTS 200

struct flow_digest {
	json_t *listed;
	u64 count;
	u64 *fcts_ns;
	size_t finished;
};

static int digest_flow(void *context, json_t *flow)
{
	struct flow_digest *digest = context;

	if (digest->count++ < MOST_LISTED_FLOWS)
		json_array_append_new(digest->listed, json_copy(flow));
	if (json_has(flow, "fct_ns"))
		*ARRAY_APPEND(digest->fcts_ns, digest->finished) = json_get_count(flow, "fct_ns");
	return 0;
}

/* Points of [time, flows finished by then]. They thin out in the middle, and keep the tail. */
static json_t *completion_curve(struct flow_digest *digest)
{
	json_t *curve = json_array();

	if (digest->finished)
		qsort(digest->fcts_ns, digest->finished, sizeof(*digest->fcts_ns), compare_u64);
	for (size_t rank = 1; rank <= digest->finished;) {
		u64 step = min_u64(digest->finished / CURVE_POINTS, (digest->finished - rank) / 4);

		json_array_append_new(
			curve,
			json_pack("[II]", (json_int_t)digest->fcts_ns[rank - 1], (json_int_t)rank));
		rank += max_u64(step, 1);
	}
	return curve;
}

static void digest_ports(json_t *recording, const json_t *result)
{
	double duration_ns = fmax(json_get_real(result, "duration_ns"), 1);
	json_t *busy = json_array(), *paused = json_array(), *port, *class;
	size_t i, j;

	json_array_foreach(json_object_get(result, "ports"), i, port) {
		double paused_ns = 0;

		json_array_foreach(json_object_get(port, "classes"), j, class)
			paused_ns = fmax(paused_ns, json_get_real(class, "paused_ns"));
		json_array_append_new(busy, recording_number(json_get_real(port, "utilisation")));
		json_array_append_new(paused, recording_number(fmin(paused_ns / duration_ns, 1)));
	}
	json_object_set_new(recording, "busy", busy);
	json_object_set_new(recording, "paused", paused);
}

static json_t *first_of(const json_t *list, size_t most)
{
	json_t *first = json_array();

	for (size_t i = 0; i < json_array_size(list) && i < most; i++)
		json_array_append(first, json_array_get(list, i));
	return first;
}

static double overall_goodput_bps(const json_t *workloads)
{
	double bytes = 0, start_ns = INFINITY, end_ns = 0;
	json_t *entry;
	size_t i;

	json_array_foreach(workloads, i, entry) {
		bytes += json_get_real(entry, "delivered_bytes");
		if (json_has(entry, "start_ns"))
			start_ns = fmin(start_ns, json_get_real(entry, "start_ns"));
		end_ns = fmax(end_ns, json_get_real(entry, "end_ns"));
	}
	return end_ns > start_ns ? 8e9 * bytes / (end_ns - start_ns) : NAN;
}

json_t *digest_overall(const json_t *result)
{
	double goodput_bps = overall_goodput_bps(json_object_get(result, "traffic"));
	double job_time_ns = NAN, busbw = NAN;
	json_int_t unfinished = 0;
	json_t *job;
	size_t i;

	json_array_foreach(json_object_get(result, "jobs"), i, job) {
		unfinished += !json_has(job, "jct_ns");
		job_time_ns = fmax(job_time_ns, json_get_real(job, "jct_ns"));
		if (json_has(job, "busbw_bytes_per_s"))
			busbw = fmin(busbw, json_get_real(job, "busbw_bytes_per_s"));
	}
	return json_pack("{so sI sI so so}", "goodput_bps", recording_number(goodput_bps), "jobs",
			 (json_int_t)i, "unfinished_jobs", unfinished, "job_time_ns",
			 recording_number(unfinished ? NAN : job_time_ns), "busbw_bytes_per_s",
			 recording_number(unfinished ? NAN : busbw));
}

int digest_result(json_t *recording, const json_t *result, struct agent *agent, struct error *err)
{
	static const char *const copied[] = { "status",	  "duration_ns", "totals",	"deadlock",
					      "findings", "programs",	 "fast_forward" };
	struct flow_digest digest = { json_array() };
	int failed =
		traffic_each_flow(agent->traffic, agent_now_ps(agent), digest_flow, &digest, err);

	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		json_object_set(recording, copied[i], json_object_get(result, copied[i]));
	/* What programs print is by the wall clock, and cannot be read without it. */
	if (json_has(result, "programs"))
		json_object_set(recording, "dilation",
				json_object_get(json_object_get(result, "run"), "dilation"));
	json_set_count(recording, "workloads", agent->lab->workload_count);
	json_object_set_new(recording, "traffic",
			    first_of(json_object_get(result, "traffic"), MOST_WORKLOADS));
	json_object_set_new(recording, "jobs",
			    first_of(json_object_get(result, "jobs"), MOST_JOBS));
	json_object_set_new(recording, "overall", digest_overall(result));
	json_object_set_new(recording, "flows",
			    json_pack("{sI sI so so}", "count", (json_int_t)digest.count,
				      "finished", (json_int_t)digest.finished, "first",
				      digest.listed, "curve", completion_curve(&digest)));
	digest_ports(recording, result);
	free(digest.fcts_ns);
	return failed;
}
