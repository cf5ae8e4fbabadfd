// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/table.h"
#include "report/results/result.h"
#include "report/results/summary.h"
#include "report/results/summary_parts.h"

/* Beyond this the summary would scroll away; the JSON has them all. */
#define MOST_WORKLOADS 12

static void print_flows(const json_t *flows, FILE *out)
{
	json_auto_t *rows =
		json_pack("[[ssssss]]", "From", "To", "Size", "FCT", "Goodput", "Resent");
	json_t *flow;
	size_t i;

	json_array_foreach(flows, i, flow) {
		json_t *row =
			json_pack("[ssssso]", json_get_text(flow, "from"),
				  json_get_text(flow, "to"), bytes_of(flow, "bytes").text,
				  time_of(flow, "fct_ns").text, rate_of(flow, "goodput_bps").text,
				  count_cell(flow, "retransmitted_packets"));

		if (json_has(flow, "failure"))
			json_array_append_new(
				row, json_sprintf("failed: %s", json_get_text(flow, "failure")));
		else if (strcmp(json_get_text(flow, "status"), "finished") != 0)
			json_array_append(row, json_object_get(flow, "status"));
		json_array_append_new(rows, row);
	}
	fputc('\n', out);
	table_print(rows, 2, out);
}

static void print_workload(const json_t *workload, FILE *out)
{
	if (!json_get_count(workload, "flows")) {
		fprintf(out, "\n%s: no flow started before the run ended\n",
			name_shown(json_get_text(workload, "name")).text);
		return;
	}
	fprintf(out, "\n%s: %llu of %llu flows finished",
		name_shown(json_get_text(workload, "name")).text,
		json_get_count(workload, "finished"), json_get_count(workload, "flows"));
	if (json_get_count(workload, "failed"))
		fprintf(out, ", %llu FAILED", json_get_count(workload, "failed"));
	fputc('\n', out);
	if (json_has(workload, "fct_max_ns"))
		fprintf(out, "  FCT         min %s, mean %s, p99 %s, max %s\n",
			time_of(workload, "fct_min_ns").text, time_of(workload, "fct_mean_ns").text,
			time_of(workload, "fct_p99_ns").text, time_of(workload, "fct_max_ns").text);
	if (json_has(workload, "goodput_bps") && !json_has(workload, "goodput_min_bps"))
		fprintf(out, "  Goodput     %s in all\n", rate_of(workload, "goodput_bps").text);
	else if (json_has(workload, "goodput_bps"))
		fprintf(out, "  Goodput     %s in all, %s to %s for a flow\n",
			rate_of(workload, "goodput_bps").text,
			rate_of(workload, "goodput_min_bps").text,
			rate_of(workload, "goodput_max_bps").text);
	if (json_get_count(workload, "flows") > 1 && json_has(workload, "fairness"))
		fprintf(out, "  Fairness    %.3f (Jain's index; 1 is equal)\n",
			json_get_real(workload, "fairness"));
	if (json_has(workload, "loss_share"))
		fprintf(out, "  Lost        %.2f%%\n", 100 * json_get_real(workload, "loss_share"));
}

static json_t *real_cell(const json_t *row, const char *key, double unit)
{
	return json_sprintf("%.2f", json_get_real(row, key) / unit);
}

/* The columns of nccl-tests, whose count is of floats, and then what the library chose. */
static void print_sizes(const json_t *job, FILE *out)
{
	const char *collective = json_get_text(job, "collective");
	bool shared = strstr(collective, "gather") || !strcmp(collective, "reduce-scatter") ||
		      !strcmp(collective, "all-to-all");
	json_auto_t *rows = json_pack("[[ssssssss][ssssssss]]", "size", "count", "time", "algbw",
				      "busbw", "algorithm", "protocol", "channels", "(B)",
				      "(elements)", "(us)", "(GB/s)", "(GB/s)", "", "", "");
	u64 parts = shared ? json_get_count(job, "ranks") : 1;
	json_t *size;
	size_t i;

	json_array_foreach(json_object_get(job, "sizes"), i, size)
		json_array_append_new(
			rows,
			json_pack("[ooooosso]", count_cell(size, "bytes"),
				  json_sprintf("%llu", json_get_count(size, "bytes") / parts / 4),
				  real_cell(size, "iteration_mean_ns", 1e3),
				  real_cell(size, "algbw_bytes_per_s", 1e9),
				  real_cell(size, "busbw_bytes_per_s", 1e9),
				  json_get_text(size, "algorithm"), json_get_text(size, "protocol"),
				  count_cell(size, "channels")));
	table_print(rows, 0, out);
}

static void print_job(const json_t *job, FILE *out)
{
	fprintf(out, "\n%s: %s of %s%s among %llu ranks, %llu of %llu iterations",
		name_shown(json_get_text(job, "name")).text, json_get_text(job, "collective"),
		json_array_size(json_object_get(job, "sizes")) > 1 ? "up to " : "",
		bytes_of(job, "bytes").text, json_get_count(job, "ranks"),
		json_get_count(job, "iterations_done"), json_get_count(job, "repeat"));
	if (json_has(job, "failure"))
		fprintf(out, ", FAILED: %s", json_get_text(job, "failure"));
	fputc('\n', out);
	if (json_has(job, "sizes"))
		print_sizes(job, out);
	if (json_has(job, "algbw_bytes_per_s") &&
	    json_array_size(json_object_get(job, "sizes")) < 2)
		fprintf(out, "  Job time    %s; algbw %.2f GB/s, busbw %.2f GB/s\n",
			time_of(job, "jct_ns").text, json_get_real(job, "algbw_bytes_per_s") / 1e9,
			json_get_real(job, "busbw_bytes_per_s") / 1e9);
}

static void print_slowdown(const json_t *buckets, FILE *out)
{
	json_auto_t *rows =
		json_pack("[[sssss]]", "FCT slowdown by size", "Flows", "p50", "p95", "p99");
	json_t *bucket;
	size_t i;

	json_array_foreach(buckets, i, bucket) {
		bool bounded = json_has(bucket, "max_bytes");

		if (json_get_count(bucket, "count"))
			json_array_append_new(
				rows,
				json_pack(
					"[s+oooo]", bounded ? "up to " : "above ",
					bytes_of(bucket, bounded ? "max_bytes" : "min_bytes").text,
					count_cell(bucket, "count"), real_cell(bucket, "p50", 1),
					real_cell(bucket, "p95", 1), real_cell(bucket, "p99", 1)));
	}
	if (json_array_size(rows) == 1)
		return;
	fputc('\n', out);
	table_print(rows, 1, out);
}

/* Where workloads are too many to print, as in an imported list of flows, they are added up. */
static void print_workload_totals(const json_t *workloads, FILE *out)
{
	u64 flows = 0, finished = 0, failed = 0, longest_ns = 0;
	double sum_ns = 0;
	json_t *workload;
	size_t i;

	json_array_foreach(workloads, i, workload) {
		flows += json_get_count(workload, "flows");
		finished += json_get_count(workload, "finished");
		failed += json_get_count(workload, "failed");
		sum_ns += json_get_real(workload, "fct_mean_ns") *
			  json_get_real(workload, "finished");
		longest_ns = max_u64(longest_ns, json_get_count(workload, "fct_max_ns"));
	}
	fprintf(out, "\n%zu workloads: %llu of %llu flows finished, %llu failed\n",
		json_array_size(workloads), finished, flows, failed);
	if (finished)
		fprintf(out, "  FCT         mean %s, max %s\n",
			format_time((u64)(sum_ns * PS_PER_NS / (double)finished)).text,
			format_time(longest_ns * PS_PER_NS).text);
}

void summary_print_traffic(const json_t *result, const json_t *flows, FILE *out)
{
	const json_t *workloads = json_object_get(result, "traffic");
	const json_t *jobs = json_object_get(result, "jobs");
	bool many = json_array_size(workloads) > MOST_WORKLOADS;
	json_t *entry;
	size_t i;

	if (!json_array_size(workloads) && !json_has(result, "programs"))
		fputs("\nThe lab has no traffic. 'rocelab up' keeps it running for your own.\n",
		      out);
	if (json_array_size(flows) && json_array_size(flows) <= SUMMARY_FLOWS)
		print_flows(flows, out);
	if (many)
		print_workload_totals(workloads, out);
	json_array_foreach(workloads, i, entry)
		if (!many && !result_is_job(entry))
			print_workload(entry, out);
	json_array_foreach(jobs, i, entry)
		(json_has(entry, "parallelism") ? summary_print_step : print_job)(entry, out);
	if (json_array_size(flows) > SUMMARY_FLOWS)
		print_slowdown(json_object_get(result, "slowdown"), out);
}
