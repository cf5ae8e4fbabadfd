// SPDX-License-Identifier: MIT
/* What a tuning found, judged on the fresh seeds alone. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/statistics.h"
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
