// SPDX-License-Identifier: MIT
/* What a tuning found, judged on the fresh seeds alone. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/statistics.h"
#include "base/table.h"
#include "tools/trials/trial.h"
#include "tools/tune/tune.h"

#define TUNE_FORMAT 1

static const json_t *fresh_record(const struct tuning *tuning, const struct candidate *candidate,
				  u32 nth, u32 lab)
{
	return tuning_record(tuning, candidate, tuning_first_fresh_seed(tuning) + nth, lab);
}

/* A run that failed has only the figures of what got through, which would flatter it. */
static double fresh_figure(const struct tuning *tuning, const struct candidate *candidate, u32 nth,
			   u32 lab, const char *key)
{
	const json_t *record = fresh_record(tuning, candidate, nth, lab);
	bool whole = !json_has(record, "failed") &&
		     (!tuning->goal.must_finish || trial_figure(record, "unfinished") == 0);

	return whole || !strcmp(key, "unfinished") || !strcmp(key, "drops")
		       ? trial_figure(record, key)
		       : NAN;
}

static double fresh_mean(const struct tuning *tuning, const struct candidate *candidate, u32 lab,
			 const char *key)
{
	double sum = 0;

	for (u32 i = 0; i < tuning->confirm_seeds; i++)
		sum += fresh_figure(tuning, candidate, i, lab, key);
	return sum / tuning->confirm_seeds;
}

static json_t *real_or_null(double value)
{
	return json_real(value) ?: json_null();
}

static json_t *describe_means(const struct tuning *tuning, const struct candidate *candidate,
			      u32 lab)
{
	json_t *means = json_object(), *value;
	const char *key;

	json_object_foreach(json_object_get(fresh_record(tuning, candidate, 0, lab), "figures"),
			    key, value)
		json_object_set_new(means, key,
				    real_or_null(fresh_mean(tuning, candidate, lab, key)));
	return means;
}

/* Counts the fresh runs that break a constraint, or with NULL that fail. */
static u32 count_broken(const struct tuning *tuning, const struct candidate *candidate,
			const struct constraint *constraint)
{
	u32 broken = 0;

	for (u32 i = 0; i < tuning->confirm_seeds; i++)
		for (u32 lab = 0; lab < tuning->lab_count; lab++) {
			const json_t *record = fresh_record(tuning, candidate, i, lab);
			const json_t *start = fresh_record(tuning, tuning->candidates[0], i, lab);

			broken += constraint
					  ? constraint_excess(constraint, record, start, 0) > 0
					  : json_has(record, "failed") ||
						    isnan(trial_figure(record, tuning->goal.key));
		}
	return broken;
}

/* The first entry stands for the run's success. */
static const struct constraint *nth_constraint(const struct tuning *tuning, u32 nth)
{
	return nth ? &tuning->goal.constraints[nth - 1] : NULL;
}

static bool breaks_any(const struct tuning *tuning, const struct candidate *candidate)
{
	for (u32 i = 0; i <= tuning->goal.constraint_count; i++)
		if (count_broken(tuning, candidate, nth_constraint(tuning, i)))
			return true;
	return false;
}

static json_t *describe_constraints(const struct tuning *tuning, const struct candidate *shipped)
{
	json_t *list = json_array();

	for (u32 i = 0; i <= tuning->goal.constraint_count; i++) {
		const struct constraint *constraint = nth_constraint(tuning, i);
		json_t *entry = json_append_object(list);

		json_set_text(entry, "constraint",
			      constraint ? constraint->text : "the run succeeds");
		json_set_count(entry, "broken_before",
			       count_broken(tuning, tuning->candidates[0], constraint));
		json_set_count(entry, "broken_after", count_broken(tuning, shipped, constraint));
		if (tuning->pfc_only)
			json_set_count(entry, "broken_pfc_only",
				       count_broken(tuning, tuning->pfc_only, constraint));
	}
	return list;
}

/* For each fresh seed, the improvement as a share of the old mean, averaged over the labs. */
static struct sample measure_gains(const struct tuning *tuning, const struct candidate *old,
				   const struct candidate *new)
{
	const char *key = tuning->goal.key;
	struct sample gains = { 0 };

	for (u32 i = 0; i < tuning->confirm_seeds; i++) {
		double sum = 0;

		for (u32 lab = 0; lab < tuning->lab_count; lab++) {
			double fall = fresh_figure(tuning, old, i, lab, key) -
				      fresh_figure(tuning, new, i, lab, key);

			sum += fall == 0 ? 0 : fall / fabs(fresh_mean(tuning, old, lab, key));
		}
		sample_add(&gains, (tuning->goal.maximise ? -sum : sum) / tuning->lab_count);
	}
	return gains;
}

static const char *judge(const struct tuning *tuning)
{
	const struct candidate *start = tuning->candidates[0];
	CLEANUP(sample_free) struct sample gains = measure_gains(tuning, start, tuning->winner);
	double gain = sample_mean(&gains), margin = sample_margin(&gains);

	if (breaks_any(tuning, tuning->winner))
		return "constraints_broken";
	if (!tuning->winner->values)
		return "unchanged";
	if (gain > margin)
		return "improved";
	if (breaks_any(tuning, start))
		return "constraints_met";
	return gain >= -margin ? "within_noise" : "worse";
}

const struct candidate *tuning_shipped(const struct tuning *tuning)
{
	return strcmp(judge(tuning), "within_noise") ? tuning->winner : tuning->candidates[0];
}

static void set_gain(const struct tuning *tuning, const struct candidate *old,
		     const struct candidate *new, json_t *object)
{
	CLEANUP(sample_free) struct sample gains = measure_gains(tuning, old, new);

	json_object_set_new(object, "gain", real_or_null(sample_mean(&gains)));
	json_object_set_new(object, "gain_margin", real_or_null(sample_margin(&gains)));
}

static json_t *describe_pfc_only(const struct tuning *tuning, const struct candidate *shipped)
{
	u32 sender = tuning->labs[0]->workloads[0].from.nodes[0];
	json_t *entry;

	if (!tuning->pfc_only)
		return json_null();
	entry = json_pack("{sb}", "keeps_constraints", !breaks_any(tuning, tuning->pfc_only));
	json_set_text(entry, "setting",
		      tuning->labs[0]->nodes[sender].nic.controller > CONTROLLER_DCQCN
			      ? "nic.congestion_control=none"
			      : "nic.dcqcn=off");
	set_gain(tuning, shipped, tuning->pfc_only, entry);
	return entry;
}

static json_t *seed_span(const struct tuning *tuning, u32 first, u32 count)
{
	json_t *seeds = json_array();

	for (u32 i = first; i < first + count; i++)
		json_array_append_new(seeds, json_integer(tuning->first_seed + i));
	return seeds;
}

static void describe_search(const struct tuning *tuning, const struct candidate *shipped,
			    json_t *summary)
{
	json_t *settings = json_array();
	u32 tried = 0;

	for (u32 i = 1; i < tuning->candidate_count; i++)
		tried += tuning->candidates[i] != tuning->pfc_only &&
			 json_array_size(tuning->candidates[i]->records);
	for (u32 i = 0; i < tuning->space.count; i++) {
		const struct dimension *dimension = &tuning->space.dimensions[i];

		json_array_append_new(
			settings, json_pack("{ss ss sO sO}", "key", dimension->key, "range",
					    dimension->extent, "before", dimension->start, "after",
					    json_object_get(shipped->values, dimension->key)
						    ?: dimension->start));
	}
	json_set_text(summary, "method", tuning->method == METHOD_RANDOM ? "random" : "nlopt");
	json_set_count(summary, "budget_runs", tuning->budget_runs);
	json_set_count(summary, "runs", tuning->meter.done);
	json_set_count(summary, "candidates", tried);
	if (tuning->fast)
		json_object_set_new(summary, "fast",
				    json_pack("{sb si}", "confirmed_exactly",
					      tuning->confirms_exactly, "exact_budget_runs",
					      tuning->exact_budget_runs));
	json_object_set_new(summary, "search_seeds",
			    seed_span(tuning, 0, tuning_first_fresh_seed(tuning)));
	json_object_set_new(
		summary, "fresh_seeds",
		seed_span(tuning, tuning_first_fresh_seed(tuning), tuning->confirm_seeds));
	json_object_set_new(summary, "settings", settings);
}

static json_t *describe_lab(const struct tuning *tuning, const struct candidate *shipped, u32 lab)
{
	return json_pack("{ss so so so so?}", "name", tuning->labs[lab]->name, "assignments",
			 space_assignments(&tuning->space, shipped->values, tuning->labs[lab]),
			 "before", describe_means(tuning, tuning->candidates[0], lab), "after",
			 describe_means(tuning, shipped, lab), "pfc_only",
			 tuning->pfc_only ? describe_means(tuning, tuning->pfc_only, lab) : NULL);
}

json_t *tuning_summarise(const struct tuning *tuning)
{
	const struct candidate *shipped = tuning_shipped(tuning);
	json_t *labs = json_array();
	json_t *summary =
		json_pack("{si ss sb ss}", "format", TUNE_FORMAT, "objective", tuning->goal.key,
			  "maximise", tuning->goal.maximise, "verdict", judge(tuning));

	set_gain(tuning, tuning->candidates[0], tuning->winner, summary);
	describe_search(tuning, shipped, summary);
	json_object_set(summary, "withheld",
			shipped == tuning->winner ? json_null() : tuning->winner->values);
	json_object_set_new(summary, "pfc_only", describe_pfc_only(tuning, shipped));
	for (u32 i = 0; i < tuning->lab_count; i++)
		json_array_append_new(labs, describe_lab(tuning, shipped, i));
	json_object_set_new(summary, "constraints", describe_constraints(tuning, shipped));
	json_object_set_new(summary, "labs", labs);
	return summary;
}

static void print_settings(const json_t *summary, FILE *out)
{
	json_auto_t *rows = json_pack("[[ssss]]", "Setting", "Searched", "Before", "After");
	json_t *setting;
	size_t i;

	json_array_foreach(json_object_get(summary, "settings"), i, setting)
		json_array_append_new(
			rows,
			json_pack("[ssss]", json_get_text(setting, "key"),
				  json_get_text(setting, "range"),
				  json_string_value(json_object_get(setting, "before")) ?: "-",
				  json_string_value(json_object_get(setting, "after")) ?: "-"));
	table_print(rows, 2, out);
}

static struct phrase show_mean(const json_t *means, const char *key)
{
	double mean = json_get_real(means, key);

	return json_has(means, key) ? trial_format(key, mean) : (struct phrase){ "-" };
}

static bool is_shown(const char *key, const char *objective)
{
	for (const struct figure *figure = trial_figures; figure->key; figure++)
		if (!strcmp(figure->key, key))
			return figure->tabled || !strcmp(key, objective);
	return true;
}

/* The last cell is PFC alone, which a lossy lab does not have. */
static void add_row(json_t *rows, json_t *row, bool with_pfc_only)
{
	if (!with_pfc_only)
		json_array_remove(row, json_array_size(row) - 1);
	json_array_append_new(rows, row);
}

static void print_lab(const json_t *lab, const char *objective, FILE *out)
{
	json_t *before = json_object_get(lab, "before"), *after = json_object_get(lab, "after");
	bool pfc_only = json_has(lab, "pfc_only");
	json_auto_t *rows = json_array();
	const char *key;
	json_t *value;

	add_row(rows,
		json_pack("[ssss]", name_shown(json_get_text(lab, "name")).text, "Before", "After",
			  "PFC only"),
		pfc_only);
	json_object_foreach(after, key, value)
		if (is_shown(key, objective) && (json_has(before, key) || json_has(after, key)))
			add_row(rows,
				json_pack("[s+sss]", trial_figure_label(key),
					  strcmp(key, objective) ? "" : " (the objective)",
					  show_mean(before, key).text, show_mean(after, key).text,
					  show_mean(json_object_get(lab, "pfc_only"), key).text),
				pfc_only);
	fputc('\n', out);
	table_print(rows, 1, out);
}

static json_t *show_broken(const json_t *constraint, const char *key)
{
	u64 runs = json_get_count(constraint, key);

	return runs ? json_sprintf("BROKEN in %llu", runs) : json_string("held");
}

static void print_constraints(const json_t *summary, FILE *out)
{
	bool pfc_only = json_has(summary, "pfc_only");
	json_auto_t *rows = json_array();
	json_t *constraint;
	size_t i;

	add_row(rows, json_pack("[ssss]", "In every run", "Before", "After", "PFC only"), pfc_only);
	json_array_foreach(json_object_get(summary, "constraints"), i, constraint)
		add_row(rows,
			json_pack("[sooo]", json_get_text(constraint, "constraint"),
				  show_broken(constraint, "broken_before"),
				  show_broken(constraint, "broken_after"),
				  show_broken(constraint, "broken_pfc_only")),
			pfc_only);
	fputc('\n', out);
	table_print(rows, 1, out);
}

static void print_verdict(const json_t *summary, FILE *out)
{
	static const char *const verdicts[][2] = {
		{ "improved", "The gain is beyond the noise between seeds." },
		{ "within_noise",
		  "That is WITHIN NOISE: these seeds do not show that it is better, so the "
		  "settings are unchanged, and After is the start." },
		{ "unchanged",
		  "Nothing that was tried clearly beat the start, so the settings are unchanged." },
		{ "constraints_met",
		  "The new settings keep the constraints, which the start breaks." },
		{ "worse",
		  "The search's winner is WORSE on fresh seeds. Keep the start, or try more "
		  "--search-seeds." },
		{ "constraints_broken", "NO SETTINGS were confirmed to keep the constraints. "
					"Loosen them, widen the search, "
					"or raise --budget and --search-seeds." },
	};
	const char *verdict = json_get_text(summary, "verdict");
	double gain = json_get_real(summary, "gain");

	fputc('\n', out);
	if (json_has(summary, "gain") && strcmp(verdict, "unchanged") != 0)
		fprintf(out, "%s is %.1f%% %s%s, ±%.1f points with 95%% confidence.\n",
			trial_figure_label(json_get_text(summary, "objective")), 100 * fabs(gain),
			(gain >= 0) == json_has(summary, "maximise") ? "higher" : "lower",
			json_has(summary, "withheld") ? " with the search's winner" : "",
			100 * json_get_real(summary, "gain_margin"));
	for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++)
		if (!strcmp(verdicts[i][0], verdict))
			fprintf(out, "%s\n", verdicts[i][1]);
}

static void print_pfc_only(const json_t *summary, FILE *out)
{
	const json_t *entry = json_object_get(summary, "pfc_only");
	double gain = json_get_real(entry, "gain");

	if (json_has(entry, "keeps_constraints") &&
	    gain > fmax(json_get_real(entry, "gain_margin"), SLIGHT_GAIN))
		fprintf(out,
			"PFC only (%s) does %.1f%% better still, and keeps the "
			"constraints.\nBut any pauses also stop traffic that this lab may not "
			"have.\n",
			json_get_text(entry, "setting"), 100 * gain);
}

static void print_fast(const json_t *fast, FILE *out)
{
	if (json_has(fast, "confirmed_exactly"))
		fputs("The search used --fast, and these means are of exact runs.\n", out);
	else if (fast)
		fprintf(out,
			"These means are of --fast runs too. A --budget of %llu would make them "
			"exact.\n",
			json_get_count(fast, "exact_budget_runs"));
}

void tuning_print(const json_t *summary, FILE *out)
{
	const json_t *seeds = json_object_get(summary, "fresh_seeds");
	const json_t *labs = json_object_get(summary, "labs");
	json_t *lab;
	size_t i;

	fprintf(out, "Tried %llu settings in %llu runs of a budget of %llu (method %s).\n\n",
		json_get_count(summary, "candidates"), json_get_count(summary, "runs"),
		json_get_count(summary, "budget_runs"), json_get_text(summary, "method"));
	print_settings(summary, out);
	fprintf(out, "\nMeans over seeds %lld to %lld, which the search never saw:\n",
		json_integer_value(json_array_get(seeds, 0)),
		json_integer_value(json_array_get(seeds, json_array_size(seeds) - 1)));
	json_array_foreach(labs, i, lab)
		print_lab(lab, json_get_text(summary, "objective"), out);
	print_constraints(summary, out);
	print_verdict(summary, out);
	print_fast(json_object_get(summary, "fast"), out);
	print_pfc_only(summary, out);
}
