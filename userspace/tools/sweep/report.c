// SPDX-License-Identifier: MIT
/* A sweep's records as JSON, a table, CSV and a page. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/csv.h"
#include "base/embed.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/statistics.h"
#include "base/table.h"
#include "report/web/page.h"
#include "tools/sweep/sweep.h"
#include "tools/trials/trial.h"

EMBED(sweep_style, "userspace/tools/sweep/sweep.css");
EMBED(sweep_script, "userspace/tools/sweep/sweep.js");

static json_t *describe_figures(const struct sweep *sweep)
{
	json_t *figures = json_object(), *path;
	size_t i;

	for (const struct figure *figure = trial_figures; figure->key; figure++)
		json_object_set_new(
			figures, figure->key,
			json_pack("{ss sb}", "label", figure->label, "in_table", figure->tabled));
	json_array_foreach(json_object_get(sweep->plan, "measure"), i, path) {
		const char *key = json_string_value(path) ?: "";

		json_object_set_new(
			figures, key,
			json_pack("{ss sb}", "label", trial_figure_label(key), "in_table", true));
	}
	return figures;
}

static json_t *describe_run(const struct sweep *sweep, u32 point, u32 seed)
{
	const json_t *record = sweep->records[point * sweep->seed_count + seed];
	const char *invalid = sweep_invalid(sweep, point);
	json_t *run =
		record ? json_deep_copy(record)
		       : trial_failure(invalid ? "invalid" : "missing", invalid ?: "not run yet");

	json_object_del(run, "sweep");
	json_object_del(run, "run");
	json_object_set(run, "seed", json_array_get(json_object_get(sweep->plan, "seeds"), seed));
	return run;
}

/* Taken over the flows that finished, which in a run cut short are the quickest. */
static bool leaves_out_unfinished(const char *key)
{
	return strstr(key, "fct_") || strstr(key, "slowdown");
}

static bool has_figure(const json_t *run, const char *key)
{
	return !json_has(run, "failed") && !isnan(trial_figure(run, key)) &&
	       !(leaves_out_unfinished(key) && trial_figure(run, "unfinished") > 0);
}

/* Null unless every seed has it: a mean over the seeds that survived would flatter the point. */
static json_t *spread_of(const json_t *runs, const char *key)
{
	CLEANUP(sample_free) struct sample values = { 0 };
	json_t *run, *spread;
	size_t i;

	json_array_foreach(runs, i, run) {
		if (!has_figure(run, key))
			return json_null();
		sample_add(&values, trial_figure(run, key));
	}
	spread = json_pack("{sf}", "mean", sample_mean(&values));
	json_set_real(spread, "min", sample_percentile(&values, 0));
	json_set_real(spread, "max", sample_percentile(&values, 100));
	json_object_set_new(spread, "deviation",
			    json_real(sample_deviation(&values)) ?: json_null());
	return spread;
}

static json_t *describe_failure(const json_t *runs)
{
	const json_t *first = NULL;
	size_t i, failed = 0;
	json_t *run;

	json_array_foreach(runs, i, run)
		if (json_has(run, "failed") && !failed++)
			first = run;
	if (!first)
		return json_null();
	return json_pack("{sO sO sI}", "status", json_object_get(first, "status"), "error",
			 json_object_get(first, "error") ?: json_null(), "runs",
			 (json_int_t)failed);
}

static json_t *describe_point(const struct sweep *sweep, u32 point, json_t *figures)
{
	json_t *settings = json_object(), *runs = json_array(), *spreads = json_object(), *entry;
	const char *key;
	size_t i;

	json_array_foreach(json_object_get(sweep->plan, "axes"), i, entry)
		json_set_text(settings, json_get_text(entry, "key"), sweep_value(sweep, point, i));
	for (u32 seed = 0; seed < sweep->seed_count; seed++)
		json_array_append_new(runs, describe_run(sweep, point, seed));
	json_object_foreach(figures, key, entry)
		json_object_set_new(spreads, key, spread_of(runs, key));
	return json_pack("{so so so so}", "settings", settings, "failure", describe_failure(runs),
			 "over_seeds", spreads, "runs", runs);
}

json_t *sweep_summarise(const struct sweep *sweep)
{
	json_t *summary = json_copy(sweep->plan), *points = json_array();
	json_t *figures = describe_figures(sweep), *unknown = json_object();
	u32 failed = 0, pending;

	free(sweep_pending(sweep, &pending));

	for (u32 point = 0; point < sweep->point_count; point++)
		json_array_append_new(points, describe_point(sweep, point, figures));
	for (u32 run = 0; run < sweep->run_count; run++) {
		failed += json_has(sweep->records[run], "failed");
		json_object_update_missing(unknown,
					   json_object_get(sweep->records[run], "unknown"));
	}
	json_object_del(summary, "invalid");
	json_object_del(summary, "measure");
	json_set_count(summary, "failed_runs", failed);
	json_set_count(summary, "missing_runs", pending);
	json_object_set_new(summary, "figures", figures);
	json_object_set_new(summary, "unknown", unknown);
	json_object_set_new(summary, "points", points);
	return summary;
}

static const json_t *spread_at(const json_t *point, const char *key)
{
	return json_object_get(json_object_get(point, "over_seeds"), key);
}

static bool deserves_column(const json_t *summary, const char *key)
{
	json_t *point;
	size_t i;

	json_array_foreach(json_object_get(summary, "points"), i, point)
		if (json_is_object(spread_at(point, key)) &&
		    (strcmp(key, "unfinished") != 0 ||
		     json_get_real(spread_at(point, key), "max") > 0))
			return true;
	return false;
}

static json_t *spread_cell(const json_t *point, const char *key)
{
	const json_t *spread = spread_at(point, key);
	bool cut_short = json_get_real(spread_at(point, "unfinished"), "max") > 0;
	double mean = json_get_real(spread, "mean"), deviation = json_get_real(spread, "deviation");
	struct phrase shown = trial_format(key, mean);

	if (!json_is_object(spread))
		return json_string(cut_short ? "unfinished" : "-");
	if (deviation == 0 || mean == 0)
		return json_string(shown.text);
	return json_sprintf("%s ±%.0f%%", shown.text, 100 * deviation / fabs(mean));
}

static json_t *table_row(const json_t *point, const json_t *columns)
{
	const json_t *failure = json_object_get(point, "failure");
	const char *status = json_get_text(failure, "status"), *key;
	json_t *row = json_array(), *value;
	size_t i;

	json_object_foreach(json_object_get(point, "settings"), key, value)
		json_array_append(row, value);
	if (!strcmp(status, "invalid"))
		json_array_append_new(row,
				      json_sprintf("INVALID: %s", json_get_text(failure, "error")));
	else if (*status)
		json_array_append_new(row,
				      json_sprintf("%s in %llu of %zu runs: %s",
						   strcmp(status, "missing") ? "FAILED" : "MISSING",
						   json_get_count(failure, "runs"),
						   json_array_size(json_object_get(point, "runs")),
						   json_has(failure, "error")
							   ? json_get_text(failure, "error")
							   : status));
	else
		json_array_foreach(columns, i, value)
			json_array_append_new(row, spread_cell(point, json_string_value(value)));
	return row;
}

void sweep_print_table(const json_t *summary, FILE *out)
{
	const json_t *axes = json_object_get(summary, "axes");
	size_t i, seeds = json_array_size(json_object_get(summary, "seeds"));
	json_auto_t *rows = json_pack("[[]]"), *columns = json_array();
	json_t *heading = json_array_get(rows, 0), *entry;
	const char *key;

	json_array_foreach(axes, i, entry)
		json_array_append_new(heading, json_string(json_get_text(entry, "key")));
	json_object_foreach(json_object_get(summary, "figures"), key, entry)
		if (json_has(entry, "in_table") && deserves_column(summary, key)) {
			json_array_append(heading, json_object_get(entry, "label"));
			json_array_append_new(columns, json_string(key));
		}
	if (!json_array_size(columns))
		json_array_append_new(heading, json_string("Outcome"));
	json_array_foreach(json_object_get(summary, "points"), i, entry)
		json_array_append_new(rows, table_row(entry, columns));
	fprintf(out, "%s: %zu points, %s\n\n", name_shown(json_get_text(summary, "name")).text, i,
		seeds > 1 ? "each the mean over its seeds ± their standard deviation"
			  : "with one seed, so chance is not shown; --seeds 5 shows it");
	table_print(rows, json_array_size(axes) + !json_array_size(columns), out);
}

static void write_csv_run(const json_t *summary, const json_t *point, const json_t *run, FILE *out)
{
	const char *key;
	json_t *value;

	json_object_foreach(json_object_get(point, "settings"), key, value) {
		csv_write_text(json_string_value(value), out);
		fputc(',', out);
	}
	fprintf(out, "%llu,", json_get_count(run, "seed"));
	csv_write_text(json_get_text(run, "status"), out);
	json_object_foreach(json_object_get(summary, "figures"), key, value) {
		fputc(',', out);
		if (!isnan(trial_figure(run, key)))
			fprintf(out, "%.15g", trial_figure(run, key));
	}
	fputc('\n', out);
}

void sweep_print_csv(const json_t *summary, FILE *out)
{
	json_t *entry, *run;
	const char *key;
	size_t i, j;

	json_array_foreach(json_object_get(summary, "axes"), i, entry) {
		csv_write_text(json_get_text(entry, "key"), out);
		fputc(',', out);
	}
	fputs("seed,status", out);
	json_object_foreach(json_object_get(summary, "figures"), key, entry) {
		fputc(',', out);
		csv_write_text(key, out);
	}
	fputc('\n', out);
	json_array_foreach(json_object_get(summary, "points"), i, entry)
		json_array_foreach(json_object_get(entry, "runs"), j, run)
			write_csv_run(summary, entry, run, out);
}

void sweep_print_json(const json_t *summary, FILE *out)
{
	json_dumpf(summary, out, JSON_INDENT(1) | JSON_DIGITS);
	fputc('\n', out);
}

void sweep_print_page(const json_t *summary, FILE *out)
{
	CLEANUP(freep) char *title = xasprintf("Sweep of %s", json_get_text(summary, "name"));
	const char *const scripts[] = { sweep_script, NULL };

	page_write(
		&(struct page){
			.title = title, .data = summary, .style = sweep_style, .scripts = scripts },
		out);
}
