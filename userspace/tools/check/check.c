// SPDX-License-Identifier: MIT
#include "tools/check/check.h"

#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/shell.h"
#include "base/text.h"
#include "model/step/step.h"
#include "tools/check/review.h"

#define CHECK_FORMAT 1
#define MOST_PRINTED_PLACES 6
/* Each remedy builds the lab again, so their cost is bounded in ports: findings x the lab's. */
#define REMEDY_BUDGET_PORTS 1000000

static json_t *lines_of(const char *text)
{
	json_t *lines = json_array();

	for (const char *end; *text; text = end + (*end == '\n')) {
		end = strchrnul(text, '\n');
		json_array_append_new(lines, json_stringn(text, end - text));
	}
	return lines;
}

/* The real names of those of the finding's ports that have one; or NULL. */
static json_t *device_ports_of(const struct lab *lab, const struct finding *finding)
{
	json_t *names = NULL;

	for (u32 i = 0; finding->rule->place_kind == PLACE_PORT && i < finding->places.count; i++) {
		const struct lab_port *port = &lab->ports[finding->places.items[i]];

		if (!port->device_name ||
		    (i && finding->places.items[i - 1] == finding->places.items[i]))
			continue;
		names = names ?: json_array();
		json_array_append_new(names, json_sprintf("%s:%s", lab->nodes[port->node].name,
							  port->device_name));
	}
	return names;
}

static json_t *describe(const struct review *review, struct finding *finding, bool mend)
{
	const struct rule *rule = finding->rule;
	json_t *entry = json_object(), *priorities = json_array();

	if (finding->priority != NO_PRIORITY)
		json_array_append_new(priorities, json_integer(finding->priority));
	json_set_text(entry, "severity", rule->severity == SEVERITY_ERROR ? "error" : "warning");
	json_set_text(entry, "rule", rule->name);
	json_set_text(entry, "title", rule->title);
	json_object_set_new(entry, "places",
			    place_names(review->lab, rule->place_kind, finding->places, true));
	json_object_set_new(entry, "device_ports", device_ports_of(review->lab, finding));
	json_object_set_new(entry, "priorities", priorities);
	json_object_set_new(entry, "arithmetic", lines_of(finding->arithmetic));
	json_set_text(entry, "harm", rule->harm);
	json_object_set_new(entry, "remedy", mend ? remedy_find(review, finding) : json_null());
	return entry;
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
	return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* Lossless priorities tend to be set alike, and one entry then speaks for them all. */
static void add_entry(json_t *findings, json_t *entry)
{
	json_t *last = json_array_get(findings, json_array_size(findings) - 1);

	if (!last || !agree(last, entry, "rule") || !agree(last, entry, "arithmetic") ||
	    !agree(last, entry, "places")) {
		json_array_append_new(findings, entry);
		return;
	}
	json_array_extend(json_object_get(last, "priorities"),
			  json_object_get(entry, "priorities"));
	json_array_extend(json_object_get(last, "remedy"), json_object_get(entry, "remedy"));
	json_decref(entry);
}

static json_t *describe_programs(const struct lab *lab)
{
	json_t *list = json_array();

	for (const struct lab_program *each = lab->programs;
	     each < lab->programs + lab->program_count; each++)
		json_array_append_new(list,
				      json_pack("{ss ss ss}", "name", each->name, "host",
						lab->nodes[each->host].name, "run", each->command));
	return list;
}

static json_t *describe_review(const struct review *review)
{
	u32 affordable = REMEDY_BUDGET_PORTS / review->lab->port_count, counts[2] = { 0 };
	json_t *report = json_object(), *findings = json_array();
	u32 described = 0, error_findings = 0;

	for (enum severity severity = SEVERITY_ERROR; severity <= SEVERITY_WARNING; severity++) {
		size_t before = json_array_size(findings);

		for (u32 i = 0; i < review->finding_count; i++)
			if (review->findings[i]->rule->severity == severity)
				add_entry(findings, describe(review, review->findings[i],
							     described++ < affordable));
		counts[severity] = json_array_size(findings) - before;
		if (severity == SEVERITY_ERROR)
			error_findings = described;
	}
	json_set_count(report, "format", CHECK_FORMAT);
	json_set_text(report, "name", review->lab->name);
	json_set_count(report, "errors", counts[SEVERITY_ERROR]);
	json_set_count(report, "warnings", counts[SEVERITY_WARNING]);
	json_object_set_new(report, "findings", findings);
	if (review->lab->program_count)
		json_object_set_new(report, "programs", describe_programs(review->lab));
	if (review->lab->sflow.enabled)
		json_set_text(report, "sflow_collector", review->lab->sflow.collector);
	json_object_set_new(report, "remedy",
			    error_findings && error_findings <= affordable
				    ? remedy_find_for_errors(review)
				    : json_array());
	return report;
}

json_t *check_doc(const struct doc *doc, struct error *err)
{
	CLEANUP(lab_freep) struct lab *lab = lab_build_for_review(doc, err);
	CLEANUP(atlas_freep) struct atlas *atlas = atlas_new();
	CLEANUP(review_freep) struct review *review = lab ? review_lab(lab, atlas, err) : NULL;

	if (!review)
		return NULL;
	for (u32 i = 0; i < lab->workload_count; i++)
		if (lab->workloads[i].trace && step_verify(lab, &lab->workloads[i], err))
			return NULL;
	if (lab->warning)
		notice("%s", lab->warning);
	return describe_review(review);
}

json_t *check_errors(const struct lab *lab, struct error *err)
{
	CLEANUP(atlas_freep) struct atlas *atlas = atlas_new();
	CLEANUP(review_freep) struct review *review = review_lab(lab, atlas, err);
	json_t *errors = review ? json_object() : NULL;

	for (u32 i = 0; review && i < review->finding_count; i++) {
		const struct rule *rule = review->findings[i]->rule;

		if (rule->severity == SEVERITY_ERROR)
			json_set_text(errors, rule->name, rule->title);
	}
	return errors;
}

int check_warn_of_pauses(const struct lab *lab, struct error *err)
{
	CLEANUP(review_freep) struct review *review = review_lab_pauses(lab, err);
	const struct finding *finding;
	CLEANUP(freep) char *arithmetic = NULL;

	if (!review || !review->finding_count)
		return review ? 0 : -1;
	finding = review->findings[0];
	arithmetic = xstrdup(finding->arithmetic);
	for (char *end = arithmetic; (end = strchr(end, '\n'));)
		*end = ' ';
	notice("warning: %s, as at %s. %s %s 'rocelab check' gives a remedy.", finding->rule->title,
	       lab->ports[finding->places.items[0]].name, arithmetic, finding->rule->harm);
	return 0;
}

static void print_assignments(const json_t *assignments, FILE *out)
{
	json_t *assignment;
	size_t i;

	json_array_foreach(assignments, i, assignment) {
		fputs(i ? " \\\n    --set " : "    --set ", out);
		shell_write_word(json_string_value(assignment), out);
	}
	fputc('\n', out);
}

static void print_names(const char *before, const json_t *places, FILE *out)
{
	json_t *item;
	size_t i;

	json_array_foreach(places, i, item)
		if (i < MOST_PRINTED_PLACES)
			fprintf(out, "%s%s", i ? ", " : before, json_string_value(item));
	if (i > MOST_PRINTED_PLACES)
		fprintf(out, " and %zu more", i - MOST_PRINTED_PLACES);
}

static void print_places(const json_t *finding, FILE *out)
{
	json_t *item;
	size_t i;

	print_names("  At ", json_object_get(finding, "places"), out);
	print_names(" (", json_object_get(finding, "device_ports"), out);
	if (json_has(finding, "device_ports"))
		fputc(')', out);
	json_array_foreach(json_object_get(finding, "priorities"), i, item)
		fprintf(out, "%s%lld", i ? ", " : "; priority ", json_integer_value(item));
	fputs(":\n", out);
}

static void print_finding(const json_t *finding, FILE *out)
{
	const json_t *remedy = json_object_get(finding, "remedy");
	json_t *line;
	size_t i;

	fprintf(out, "%s: %s [%s]\n", json_get_text(finding, "severity"),
		json_get_text(finding, "title"), json_get_text(finding, "rule"));
	print_places(finding, out);
	json_array_foreach(json_object_get(finding, "arithmetic"), i, line)
		fprintf(out, "    %s\n", json_string_value(line));
	fprintf(out, "  %s\n", json_get_text(finding, "harm"));
	if (json_array_size(remedy)) {
		fputs("  Remedy:\n", out);
		print_assignments(remedy, out);
	} else {
		fputs(json_is_null(remedy) ? "  Mend those above, and check again for a remedy.\n"
					   : "  No change of settings was found that clears it.\n",
		      out);
	}
	fputc('\n', out);
}

/* Whole, and with nothing that could hide a part of it on a terminal. */
static void print_programs(const json_t *programs, FILE *out)
{
	json_t *program;
	size_t i;

	if (!programs)
		return;
	fputs("This lab runs these commands as root, with all of this machine's files:\n", out);
	json_array_foreach(programs, i, program) {
		CLEANUP(freep) char *command = xstrdup(json_get_text(program, "run"));

		fprintf(out, "  %s, on %s:\n", name_shown(json_get_text(program, "name")).text,
			json_get_text(program, "host"));
		for (char *rest = command; rest && *rest;)
			fprintf(out, "    %s\n", text_disarm(strsep(&rest, "\n")));
	}
	fputc('\n', out);
}

void check_print(const json_t *report, FILE *out)
{
	u64 errors = json_get_count(report, "errors"),
	    warnings = json_get_count(report, "warnings");
	const json_t *remedy = json_object_get(report, "remedy");
	json_t *finding;
	size_t i;

	print_programs(json_object_get(report, "programs"), out);
	if (json_has(report, "sflow_collector"))
		fprintf(out, "This lab sends sFlow samples of its frames to %s.\n\n",
			json_get_text(report, "sflow_collector"));
	json_array_foreach(json_object_get(report, "findings"), i, finding)
		print_finding(finding, out);
	if (errors > 1 && json_array_size(remedy)) {
		fputs("To mend every error at once:\n", out);
		print_assignments(remedy, out);
		fputc('\n', out);
	}
	fprintf(out, "%s: %llu error%s, %llu warning%s\n",
		name_shown(json_get_text(report, "name")).text, errors, plural(errors), warnings,
		plural(warnings));
}
