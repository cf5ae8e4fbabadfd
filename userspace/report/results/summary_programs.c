// SPDX-License-Identifier: MIT
/* What the summary says of a lab's programs. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "report/results/summary_parts.h"

#define SHOWN_LINES 6
#define SHOWN_BYTES 600
/* The clock may lag by 20 ms without waiting, which is a tenth of this. */
#define SHORTEST_TIMED_NS 200000000
#define TOLERATED_EXCESS 1.1

static void print_outcome(const json_t *program, FILE *out)
{
	const char *state = json_get_text(program, "state");
	CLEANUP(freep) char *failure = xstrdup(json_get_text(program, "failure"));

	fprintf(out, "  %s on %s ", name_shown(json_get_text(program, "name")).text,
		json_get_text(program, "host"));
	if (*failure)
		fprintf(out, "FAILED: it %s", text_disarm(failure));
	else if (json_has(program, "exit_status"))
		fprintf(out, "ended with status %llu", json_get_count(program, "exit_status"));
	else
		fputs(!strcmp(state, "stopped")	      ? "was stopped"
		      : !strcmp(state, "running")     ? "is running"
		      : !strcmp(state, "not_started") ? "has not started"
						      : "belonged to an agent that died",
		      out);
	if (json_has(program, "end_ns"))
		fprintf(out, " (%s to %s)", time_of(program, "start_ns").text,
			time_of(program, "end_ns").text);
	fputc('\n', out);
}

static void print_last_lines(const json_t *program, FILE *out)
{
	CLEANUP(freep) char *output = xstrdup(json_get_text(program, "output"));
	char *rest = text_last_lines(output, SHOWN_LINES, SHOWN_BYTES);

	while (rest && *rest)
		fprintf(out, "    | %s\n", text_disarm(strsep(&rest, "\n")));
}

/* Where fabric time has waited for the machine, the lab's dilation converts its rates wrongly. */
static void print_own_dilation(const json_t *program, double dilation, FILE *out)
{
	u64 wall_ns = json_get_count(program, "wall_ns");
	u64 span_ns = json_get_count(program, "end_ns") - json_get_count(program, "start_ns");
	double own = span_ns ? (double)wall_ns / (double)span_ns : 0;

	if (wall_ns >= SHORTEST_TIMED_NS && own > dilation * TOLERATED_EXCESS)
		fprintf(out,
			"    It ran at a dilation of %.*f, not %g: multiply its rates by %.*f.\n",
			own < 100, own, dilation, own < 100, own);
	else if (wall_ns >= SHORTEST_TIMED_NS && dilation > 1)
		fprintf(out, "    It ran in slow motion: multiply its rates by the dilation, %g.\n",
			dilation);
}

void summary_print_programs(const json_t *result, FILE *out)
{
	double dilation = json_get_real(json_object_get(result, "run"), "dilation");
	json_t *program;
	size_t i;

	json_array_foreach(json_object_get(result, "programs"), i, program) {
		if (!i)
			fputs("\nPrograms, and the end of their output\n", out);
		print_outcome(program, out);
		print_last_lines(program, out);
		print_own_dilation(program, dilation, out);
	}
}
