// SPDX-License-Identifier: MIT
#include "explore/tune.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "check/check.h"
#include "explore/trial.h"

/* The best point tends to lie on a constraint's edge, where the next seed would fall over it. */
#define CONSTRAINT_MARGIN 0.03
/* Costs are logarithms of the objective's ratio to the start. */
#define LEAST_RATIO 1e-3
#define FAILURE_COST 5.0
#define INVALID_COST 2.0
/* A candidate that must finish is cut off once it has taken this many times as long as the start.
 */
#define PATIENCE 20
#define LEAST_CANDIDATES 4

struct batch {
	struct tuning *tuning;
	struct planned_run {
		struct candidate *candidate;
		u32 seed, lab;
	} * runs;
	u32 count;
};

static struct lab *build(const struct tuning *tuning, const json_t *values, u32 lab, json_t *more,
			 struct error *err)
{
	json_auto_t *assignments = space_assignments(&tuning->space, values, tuning->labs[lab]);

	json_array_extend(assignments, more);
	return trial_lab(tuning->labs[lab]->doc, assignments, err);
}

static json_t *make_run(void *context, u32 index)
{
	const struct batch *batch = context;
	const struct tuning *tuning = batch->tuning;
	const struct planned_run *run = &batch->runs[index];
	const json_t *start = tuning_record(tuning, tuning->candidates[0], 0, run->lab);
	json_auto_t *more =
		json_pack("[o]", json_sprintf("seed=%llu", tuning->first_seed + run->seed));
	CLEANUP(lab_freep) struct lab *lab = NULL;
	struct error err;

	lab = build(tuning, run->candidate->values, run->lab, more, &err);
	if (!lab)
		return trial_failure("error", err.text);
	if (run->candidate->values && run->seed < tuning->search_seeds &&
	    tuning->goal.must_finish && trial_figure(start, "unfinished") == 0)
		lab->duration_ps =
			min_u64(lab->duration_ps,
				PATIENCE * trial_figure(start, "duration_ns") * PS_PER_NS);
	return trial_run(lab, tuning->goal.paths);
}

static int keep_run(void *context, u32 index, json_t *record, struct error *err)
{
	struct batch *batch = context;
	const struct planned_run *run = &batch->runs[index];

	/* Such as a lack of memory. Counting it against the settings would make the search
	 * unrepeatable. */
	if (json_has(record, "error"))
		return fail(err, "a run could not be made: %s", json_get_text(record, "error"));
	meter_advance(&batch->tuning->meter, "");
	return json_array_set(run->candidate->records,
			      run->seed * batch->tuning->lab_count + run->lab, record);
}

/* Plans the candidate's next `seeds` seeds, on every lab. */
static void plan_runs(struct batch *batch, struct candidate *candidate, u32 seeds)
{
	u32 labs = batch->tuning->lab_count, first = json_array_size(candidate->records);

	for (u32 i = first; i < first + seeds * labs; i++) {
		json_array_append_new(candidate->records, json_null());
		*ARRAY_APPEND(batch->runs, batch->count) =
			(struct planned_run){ candidate, i / labs, i % labs };
	}
}

static int run_batch(struct batch *batch, struct error *err)
{
	struct pool pool = { batch->tuning->workers, make_run, keep_run, batch };
	int failed = pool_run(&pool, batch->count, err);

	free(batch->runs);
	*batch = (struct batch){ batch->tuning };
	return failed;
}

/* Over all the runs that it has so far. */
static void assess(const struct tuning *tuning, struct candidate *candidate)
{
	const struct goal *goal = &tuning->goal;
	size_t i, count = json_array_size(candidate->records);
	double ratio = 0, penalty = 0;
	json_t *record;

	candidate->keeps_constraints = count;
	json_array_foreach(candidate->records, i, record) {
		const json_t *start = json_array_get(tuning->candidates[0]->records, i);
		double value = trial_figure(record, goal->key);
		bool failed = json_has(record, "failed") || isnan(value);

		ratio += failed ? 1 : value / tuning->scales[i % tuning->lab_count];
		penalty += failed * FAILURE_COST;
		candidate->keeps_constraints &= !failed;
		for (u32 j = 0; j < goal->constraint_count; j++) {
			const struct constraint *constraint = &goal->constraints[j];

			candidate->keeps_constraints &=
				constraint_excess(constraint, record, start, 0) == 0;
			/* Steep at the edge, yet still sloping far beyond it, to lead back. */
			penalty += log1p(20 * constraint_excess(constraint, record, start,
								CONSTRAINT_MARGIN));
		}
	}
	if (count)
		candidate->cost =
			(goal->maximise ? -1 : 1) * log(fmax(ratio / count, LEAST_RATIO)) +
			penalty / count;
}

/* Settings that the loader refuses, or that bring a new error from `check`, are never run. */
static int admit(const struct tuning *tuning, const json_t *values, struct error *err)
{
	for (u32 i = 0; i < tuning->lab_count; i++) {
		CLEANUP(lab_freep) struct lab *lab = build(tuning, values, i, NULL, err);
		json_auto_t *errors = lab ? check_errors(lab, err) : NULL;
		const char *rule;
		json_t *title;

		if (!errors)
			return -1;
		json_object_foreach(errors, rule, title)
			if (!json_has(json_array_get(tuning->known_errors, i), rule))
				return refuse(err, "check finds a new error: %s",
					      json_string_value(title));
	}
	return 0;
}

static struct candidate *add_candidate(struct tuning *tuning, json_t *values)
{
	struct candidate *candidate = xcalloc(1, sizeof(*candidate));

	*candidate = (struct candidate){ json_incref(values), json_array() };
	*ARRAY_APPEND(tuning->candidates, tuning->candidate_count) = candidate;
	return candidate;
}

static struct candidate *propose(struct batch *batch, const double *point, struct error *refusal)
{
	struct tuning *tuning = batch->tuning;
	json_auto_t *values = space_values(&tuning->space, point);
	CLEANUP(freep) char *spelling = json_dumps(values, JSON_COMPACT);
	struct candidate *candidate;

	if (json_has(tuning->numbers, spelling))
		return tuning->candidates[json_get_count(tuning->numbers, spelling)];
	json_set_count(tuning->numbers, spelling, tuning->candidate_count);
	candidate = add_candidate(tuning, values);
	candidate->cost = tuning->candidates[0]->cost + INVALID_COST;
	if (!admit(tuning, values, refusal))
		plan_runs(batch, candidate, tuning->search_seeds);
	return candidate;
}

static int evaluate(void *context, const double *points, u32 count, double *costs,
		    struct error *err)
{
	struct tuning *tuning = context;
	CLEANUP(freep) struct candidate **asked = xcalloc(count, sizeof(*asked));
	struct batch batch = { tuning };

	for (u32 i = 0; i < count; i++)
		asked[i] = propose(&batch, points + i * tuning->space.count, err);
	if (run_batch(&batch, err))
		return -1;
	for (u32 i = 0; i < count; i++) {
		assess(tuning, asked[i]);
		costs[i] = asked[i]->cost;
	}
	return 0;
}

/* The start is on the shortlist too, and is confirmed beside the winner. */
static u32 runs_after_search(const struct tuning *tuning)
{
	return ((SHORTLIST + 1) * SHORTLIST_SEEDS + 2 * tuning->confirm_seeds) * tuning->lab_count;
}

static u32 remaining(void *context)
{
	const struct tuning *tuning = context;

	return (tuning->budget_runs - runs_after_search(tuning) - tuning->meter.done) /
	       (tuning->search_seeds * tuning->lab_count);
}

/* A misspelt key or a wrong unit would otherwise only make every candidate invalid. */
static int check_space(const struct tuning *tuning, struct error *err)
{
	static const double places[] = { 0.5, 0, 1, 0.25, 0.75 };
	double point[MOST_DIMENSIONS];
	struct error later;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		json_auto_t *values = NULL;
		u32 valid = 0;

		for (u32 j = 0; j < tuning->space.count; j++)
			point[j] = places[i];
		values = space_values(&tuning->space, point);
		for (u32 j = 0; j < tuning->lab_count; j++) {
			CLEANUP(lab_freep)
			struct lab *lab = build(tuning, values, j, NULL, i ? &later : err);

			if (lab && lab->warning && !tuning->labs[j]->warning)
				notice("%s", lab->warning);
			valid += !!lab;
		}
		if (valid == tuning->lab_count)
			return 0;
	}
	return error_prefix(err, "the search gives no valid lab: ");
}

static int prepare(struct tuning *tuning, struct error *err)
{
	u32 least = runs_after_search(tuning) +
		    (1 + LEAST_CANDIDATES) * tuning->search_seeds * tuning->lab_count;

	if (tuning->budget_runs < least)
		return refuse(err,
			      "a budget of %u runs is too small: %u go to choosing and confirming "
			      "the winner; give at least %u",
			      tuning->budget_runs, runs_after_search(tuning), least);
	tuning->numbers = json_object();
	tuning->known_errors = json_array();
	tuning->scales = xcalloc(tuning->lab_count, sizeof(*tuning->scales));
	for (u32 i = 0; i < tuning->lab_count; i++) {
		json_t *errors = check_errors(tuning->labs[i], err);

		if (json_array_append_new(tuning->known_errors, errors))
			return -1;
		if (json_object_size(errors))
			notice("'rocelab check' finds errors in %s, which tuning may not mend",
			       tuning->labs[i]->name);
	}
	return check_space(tuning, err);
}

static int check_measured(const struct tuning *tuning, const json_t *record, u32 lab,
			  struct error *err)
{
	void *unknown = json_object_iter(json_object_get(record, "unknown"));

	if (unknown)
		return refuse(err, "%s: %s cannot be measured: %s", tuning->labs[lab]->name,
			      json_object_iter_key(unknown),
			      json_string_value(json_object_iter_value(unknown)));
	if (isnan(trial_figure(record, tuning->goal.key)) &&
	    trial_figure(record, "unfinished") == 0)
		return refuse(err, "%s has no %s; job-time is for collectives, and FCT for flows",
			      tuning->labs[lab]->name, tuning->goal.key);
	return 0;
}

static int run_start(struct tuning *tuning, struct error *err)
{
	struct candidate *start = add_candidate(tuning, NULL);
	struct batch batch = { tuning };

	plan_runs(&batch, start, tuning->search_seeds);
	if (run_batch(&batch, err))
		return -1;
	for (u32 lab = 0; lab < tuning->lab_count; lab++) {
		double sum = 0;

		for (u32 seed = 0; seed < tuning->search_seeds; seed++)
			sum += fmax(trial_figure(tuning_record(tuning, start, seed, lab),
						 tuning->goal.key),
				    0);
		tuning->scales[lab] = sum > 0 ? sum / tuning->search_seeds : 1;
		if (check_measured(tuning, tuning_record(tuning, start, 0, lab), lab, err))
			return -1;
	}
	assess(tuning, start);
	return 0;
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
	return a->keeps_constraints != b->keeps_constraints ? a->keeps_constraints
							    : a->cost < b->cost;
}

/* The best of those that have had only the search's seeds, or NULL. */
static struct candidate *best_unlisted(const struct tuning *tuning)
{
	struct candidate *best = NULL;

	for (u32 i = 1; i < tuning->candidate_count; i++) {
		struct candidate *candidate = tuning->candidates[i];

		if (json_array_size(candidate->records) ==
			    tuning->search_seeds * tuning->lab_count &&
		    (!best || is_better(candidate, best)))
			best = candidate;
	}
	return best;
}

/* The best of many on a few seeds was partly lucky, so the leaders meet again on more. */
static int choose_winner(struct tuning *tuning, struct error *err)
{
	struct candidate *listed[SHORTLIST + 1] = { tuning->candidates[0] };
	struct batch batch = { tuning };
	u32 count = 0;

	if (!best_unlisted(tuning))
		return refuse(err, "every setting that was tried is no valid lab, or fails "
				   "'rocelab check'; change the ranges with --search");
	do
		plan_runs(&batch, listed[count++], SHORTLIST_SEEDS);
	while (count <= SHORTLIST && (listed[count] = best_unlisted(tuning)));
	if (run_batch(&batch, err))
		return -1;
	for (u32 i = 0; i < count; i++) {
		assess(tuning, listed[i]);
		if (!i || is_better(listed[i], tuning->winner))
			tuning->winner = listed[i];
	}
	plan_runs(&batch, listed[0], tuning->confirm_seeds);
	if (tuning->winner != listed[0])
		plan_runs(&batch, tuning->winner, tuning->confirm_seeds);
	return run_batch(&batch, err);
}

int tuning_run(struct tuning *tuning, struct error *err)
{
	double start[MOST_DIMENSIONS];
	const struct problem problem = { tuning->space.count, start, tuning->first_seed, evaluate,
					 remaining,	      tuning };
	bool failed;

	tuning->meter = meter_start(0, tuning->budget_runs);
	space_start(&tuning->space, start);
	failed = prepare(tuning, err) || run_start(tuning, err) ||
		 optimise(&problem, tuning->method, err) || choose_winner(tuning, err);
	meter_finish(&tuning->meter);
	return failed ? -1 : 0;
}

void tuning_free(struct tuning *tuning)
{
	for (u32 i = 0; i < tuning->candidate_count; i++) {
		json_decref(tuning->candidates[i]->values);
		json_decref(tuning->candidates[i]->records);
		free(tuning->candidates[i]);
	}
	for (u32 i = 0; i < tuning->lab_count; i++)
		lab_free(tuning->labs[i]);
	free(tuning->candidates);
	free(tuning->labs);
	free(tuning->scales);
	json_decref(tuning->numbers);
	json_decref(tuning->known_errors);
	space_free(&tuning->space);
	goal_free(&tuning->goal);
}
