// SPDX-License-Identifier: MIT
#include "report/results/summary.h"

#include <string.h>

#include "report/results/expect.h"
#include "report/results/summary_parts.h"

#define SUMMARY_COLUMNS 80

static const struct {
	const char *status, *words;
} status_words[] = {
	{ "finished", "finished after" },
	{ "duration", "stopped at its duration," },
	{ "flows_failed", "FLOWS FAILED; ended after" },
	{ "interrupted", "INTERRUPTED; these are the results of the first" },
	{ "deadlock", "DEADLOCKED; ended after" },
	{ "stalled", "STALLED: frames are held, and nothing will release them; ended after" },
	{ "program_failed", "A PROGRAM FAILED; ended after" },
	{ "error", "CUT SHORT by an error after" },
};

static void print_heading(const json_t *result, FILE *out)
{
	const char *words = "running for";

	for (size_t i = 0; i < ARRAY_SIZE(status_words); i++)
		if (!strcmp(status_words[i].status, json_get_text(result, "status")))
			words = status_words[i].words;
	fprintf(out, "%s: %s %s of fabric time\n", name_shown(json_get_text(result, "name")).text,
		words, time_of(result, "duration_ns").text);
}

static void print_deadlock(const json_t *deadlock, FILE *out)
{
	const json_t *cycle = json_object_get(deadlock, "cycle");
	json_t *port;
	size_t i;

	fprintf(out, "\nDeadlock in priority %llu from %s%s. Each queue waits for the next:\n  ",
		json_get_count(deadlock, "priority"), time_of(deadlock, "since_ns").text,
		json_has(deadlock, "broken_by_watchdog") ? ", broken by the watchdog" : "");
	json_array_foreach(cycle, i, port)
		fprintf(out, "%s -> ", json_string_value(port));
	fprintf(out, "%s\n", json_string_value(json_array_get(cycle, 0)));
}

/* Wraps at spaces, but keeps an option with its value, so that it can be copied. */
static void print_bullet(const char *text, FILE *out)
{
	size_t column = fprintf(out, "  -");

	while (*text) {
		size_t length = strncmp(text, "--set ", 6) ? 0 : 6;

		length += strcspn(text + length, " ");
		if (column + 1 + length > SUMMARY_COLUMNS)
			column = fprintf(out, "\n   ") - 1;
		column += fprintf(out, " %.*s", (int)length, text);
		text += length + strspn(text + length, " ");
	}
	fputc('\n', out);
}

static void print_findings(const json_t *findings, FILE *out)
{
	json_t *finding;
	size_t i;

	if (json_array_size(findings))
		fputs("\nFindings\n", out);
	json_array_foreach(findings, i, finding)
		print_bullet(json_get_text(finding, "text"), out);
}

static void print_run(const json_t *result, FILE *out)
{
	const json_t *run = json_object_get(result, "run");
	const json_t *sflow = json_object_get(result, "sflow");
	json_t *note;
	size_t i;

	fprintf(out, "\n%llu frame hops on the %s engine in %.2f s",
		json_get_count(json_object_get(result, "totals"), "frame_hops"),
		json_get_text(run, "engine"), json_get_real(run, "wall_s"));
	if (json_has(run, "fixed_memory_bytes"))
		fprintf(out, ", with %s of kernel memory",
			bytes_of(run, "fixed_memory_bytes").text);
	if (json_has(run, "dilation"))
		fprintf(out, ", at a dilation of %g", json_get_real(run, "dilation"));
	fputs(".\n", out);
	if (json_get_real(run, "waited_s") >= 0.005)
		fprintf(out, "The machine fell behind, and fabric time waited %.2f s for it.\n",
			json_get_real(run, "waited_s"));
	if (sflow)
		fprintf(out, "sFlow sent %llu frame samples and %llu counter samples to %s%s.\n",
			json_get_count(sflow, "flow_samples"),
			json_get_count(sflow, "counter_samples"), json_get_text(sflow, "collector"),
			json_get_count(run, "sflow_send_errors") ? ", but not all arrived" : "");
	if (json_get_count(result, "events_not_reached"))
		fprintf(out, "The run ended before %llu of the lab's timed changes.\n",
			json_get_count(result, "events_not_reached"));
	json_array_foreach(json_object_get(run, "notes"), i, note)
		fprintf(out, "%s\n", json_string_value(note));
}

static void print_skipped(const json_t *skipped, FILE *out)
{
	u64 repeated = json_get_count(skipped, "repeated_phases");

	if (!repeated && !json_get_count(skipped, "steady_stretches")) {
		fputs("--fast found nothing steady or repeated, so everything was played.\n", out);
		return;
	}
	fprintf(out, "--fast extrapolated %.1f%% of the network's payload, counters included:",
		100 * json_get_real(skipped, "skipped_share"));
	if (json_get_count(skipped, "steady_stretches"))
		fprintf(out, " %s in steady stretches%s", time_of(skipped, "steady_ns").text,
			repeated ? ", and" : "");
	if (repeated)
		fprintf(out, " %llu of %llu calls and iterations", repeated,
			repeated + json_get_count(skipped, "played_phases"));
	fputs(".\n", out);
}

void summary_print(const json_t *result, const json_t *flows, FILE *out)
{
	print_heading(result, out);
	if (json_has(result, "fast_forward"))
		print_skipped(json_object_get(result, "fast_forward"), out);
	summary_print_traffic(result, flows, out);
	summary_print_fabric(result, out);
	if (json_has(result, "deadlock"))
		print_deadlock(json_object_get(result, "deadlock"), out);
	summary_print_programs(result, out);
	expect_print(result, out);
	print_findings(json_object_get(result, "findings"), out);
	print_run(result, out);
}
