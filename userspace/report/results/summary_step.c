// SPDX-License-Identifier: MIT
/* The summary of a training step or a trace. */
#include "base/table.h"
#include "report/results/summary_parts.h"

static void print_parallelism(const json_t *kinds, FILE *out)
{
	json_auto_t *rows = json_pack("[[sssss]]", "  Parallelism", "Exposed", "Calls", "Sent",
				      "On the network");
	const char *name;
	json_t *kind;

	json_object_foreach((json_t *)kinds, name, kind)
		if (json_get_count(kind, "calls"))
			json_array_append_new(
				rows,
				json_pack("[s+soss]", "  ", name, time_of(kind, "exposed_ns").text,
					  count_cell(kind, "calls"), bytes_of(kind, "bytes").text,
					  bytes_of(kind, "network_bytes").text));
	if (json_array_size(rows) > 1)
		table_print(rows, 1, out);
}

static void print_critical_path(const json_t *held, FILE *out)
{
	const json_t *connection = json_object_get(held, "connection"),
		     *link = json_object_get(held, "link");

	fprintf(out, "  Held up by  rank %llu (%s): %s of compute", json_get_count(held, "rank"),
		json_get_text(held, "host"), time_of(held, "compute_ns").text);
	if (json_get_count(held, "scale_up_ns"))
		fprintf(out, ", %s in its server", time_of(held, "scale_up_ns").text);
	fprintf(out, "; the network: %s\n", time_of(held, "network_ns").text);
	if (json_is_object(link))
		fprintf(out,
			"  Slowest     %s to %s for %s; its busiest link is %s to %s, at %.0f%%\n",
			json_get_text(connection, "from"), json_get_text(connection, "to"),
			time_of(connection, "time_ns").text, json_get_text(link, "port"),
			json_get_text(link, "towards"), 100 * json_get_real(link, "utilisation"));
}

void summary_print_step(const json_t *job, FILE *out)
{
	fprintf(out, "\n%s: a step of %llu ranks", name_shown(json_get_text(job, "name")).text,
		json_get_count(job, "ranks"));
	if (json_has(job, "failure"))
		fprintf(out, ", FAILED: %s", json_get_text(job, "failure"));
	else if (!json_has(job, "jct_ns"))
		fprintf(out, ", %s", json_get_text(job, "status"));
	fputc('\n', out);
	if (json_has(job, "jct_ns")) {
		fprintf(out, "  Step time   %s; it would be %s if communication took no time\n",
			time_of(job, "jct_ns").text,
			time_of(job, "jct_without_communication_ns").text);
		fprintf(out, "  Compute     %s, an input and not a prediction: %s\n",
			time_of(job, "compute_ns").text, json_get_text(job, "compute_input"));
		fprintf(out, "  Exposed     %s of waiting on rank %llu, which ends last\n",
			time_of(job, "exposed_communication_ns").text,
			json_get_count(json_object_get(job, "last"), "rank"));
		print_critical_path(json_object_get(job, "held_up_by"), out);
	}
	print_parallelism(json_object_get(job, "parallelism"), out);
}
