// SPDX-License-Identifier: MIT
#include "tools/tune/candidate.h"

#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "tools/check/check.h"
#include "tools/trials/job.h"
#include "tools/trials/pool.h"
#include "tools/trials/trial.h"

/* The best point tends to lie on a constraint's edge, where the next seed would fall over it. */
#define CONSTRAINT_MARGIN 0.05
#define LEAST_RATIO 1e-3
#define FAILURE_COST 5.0
/* A candidate that must finish is cut off at this many times as long as the start took. */
#define PATIENCE 20

struct lab *candidate_lab(const struct tuning *tuning, const json_t *values, u32 lab, json_t *more,
			  struct error *err)
{
	json_auto_t *assignments = space_assignments(&tuning->space, values, tuning->labs[lab]);

	json_array_extend(assignments, more);
	return trial_lab(tuning->labs[lab]->doc, assignments, err);
}

/* Settings that the loader refuses, or that bring a new error from `check`, are never run. */
static bool may_run(const struct tuning *tuning, const json_t *values)
{
	struct error refusal;

	for (u32 i = 0; i < tuning->lab_count; i++) {
		CLEANUP(lab_freep)
		struct lab *lab = candidate_lab(tuning, values, i, NULL, &refusal);
		json_auto_t *errors = lab ? check_errors(lab, &refusal) : NULL;
		const char *rule;
		json_t *title;

		if (!errors)
			return false;
		json_object_foreach(errors, rule, title)
			if (!json_has(json_array_get(tuning->known_errors, i), rule))
				return false;
	}
	return true;
}

static char *spell_values(const json_t *values)
{
	return values ? json_dumps(values, JSON_COMPACT) : xstrdup("{}");
}

struct candidate *candidate_of(struct tuning *tuning, json_t *values)
{
	CLEANUP(freep) char *spelling = spell_values(values);
	struct candidate *candidate;

	if (json_has(tuning->numbers, spelling))
		return tuning->candidates[json_get_count(tuning->numbers, spelling)];
	json_set_count(tuning->numbers, spelling, tuning->candidate_count);
	candidate = xcalloc(1, sizeof(*candidate));
	*candidate = (struct candidate){ json_incref(values), json_array(),
					 .may_run = !values || may_run(tuning, values) };
	*ARRAY_APPEND(tuning->candidates, tuning->candidate_count) = candidate;
	return candidate;
}

struct cost candidate_cost(const struct tuning *tuning, const struct candidate *candidate,
			   u32 first_seed, u32 seeds)
{
	const struct goal *goal = &tuning->goal;
	u32 labs = tuning->lab_count, count = seeds * labs;
	double ratio = 0, worst_penalty = 0;
	bool keeps = true;

	for (u32 i = first_seed * labs; i < first_seed * labs + count; i++) {
		const json_t *record = json_array_get(candidate->records, i);
		const json_t *start = json_array_get(tuning->candidates[0]->records, i);
		double value = trial_figure(record, goal->key);
		bool failed = json_has(record, "failed") || isnan(value);
		double penalty = failed * FAILURE_COST;

		ratio += failed ? 1 : value / tuning->scales[i % labs];
		keeps &= !failed;
		for (u32 j = 0; j < goal->constraint_count; j++) {
			const struct constraint *constraint = &goal->constraints[j];

			keeps &= constraint_excess(constraint, record, start, 0) == 0;
			/* Steep at the edge, yet still sloping far beyond it, to lead back. */
			penalty += log1p(20 * constraint_excess(constraint, record, start,
								CONSTRAINT_MARGIN));
		}
		worst_penalty = fmax(worst_penalty, penalty);
	}
	return (struct cost){ worst_penalty + (goal->maximise ? -1 : 1) *
						      log(fmax(ratio / count, LEAST_RATIO)),
			      keeps };
}

static char *name_run(const struct planned_run *run)
{
	CLEANUP(freep) char *values = spell_values(run->candidate->values);

	return xasprintf("%u %u %s", run->lab, run->seed, values);
}

void batch_plan(struct batch *batch, struct candidate *candidate, u32 first_seed, u32 seeds)
{
	struct tuning *tuning = batch->tuning;
	u32 labs = tuning->lab_count, end = (first_seed + seeds) * labs;

	while (json_array_size(candidate->records) < end)
		json_array_append_new(candidate->records, json_null());
	for (u32 i = first_seed * labs; i < end; i++) {
		struct planned_run run = { candidate, i / labs, i % labs };
		CLEANUP(freep) char *name = name_run(&run);
		json_t *kept = checkpoint_find(&tuning->checkpoint, name);

		if (!json_is_null(json_array_get(candidate->records, i)))
			continue;
		json_array_set(candidate->records, i, kept ?: json_false());
		if (kept)
			meter_skip(&tuning->meter);
		else
			*ARRAY_APPEND(batch->runs, batch->count) = run;
	}
}

static json_t *make_job(const struct batch *batch, u32 index, struct error *err)
{
	const struct tuning *tuning = batch->tuning;
	const struct planned_run *run = &batch->runs[index];
	const json_t *start = tuning_record(tuning, tuning->candidates[0], 0, run->lab);
	json_auto_t *more =
		json_pack("[o]", json_sprintf("seed=%llu", tuning->first_seed + run->seed));
	CLEANUP(lab_freep)
	struct lab *lab = candidate_lab(tuning, run->candidate->values, run->lab, more, err);
	bool exact = tuning->confirms_exactly && run->seed >= tuning_first_fresh_seed(tuning);
	json_t *job =
		lab ? job_new("tune", index, lab, tuning->goal.paths, tuning->fast && !exact, err)
		    : NULL;

	if (job && run->candidate->values && run->seed < tuning->search_seeds &&
	    tuning->goal.must_finish && trial_figure(start, "unfinished") == 0)
		json_set_count(job, "limit_ns",
			       (u64)(PATIENCE * trial_figure(start, "duration_ns")));
	return job;
}

static json_t *make_run(void *context, u32 index)
{
	struct error err;
	json_auto_t *job = make_job(context, index, &err);

	return (job ? job_run(job, &err) : NULL) ?: trial_failure("error", err.text);
}

static int keep_run(void *context, u32 index, json_t *record, struct error *err)
{
	struct batch *batch = context;
	struct tuning *tuning = batch->tuning;
	const struct planned_run *run = &batch->runs[index];
	CLEANUP(freep) char *name = name_run(run);

	/* Such as a lack of memory. Counting it against the settings would make the search
	 * unrepeatable. */
	if (json_has(record, "error"))
		return fail(err, "a run could not be made: %s", json_get_text(record, "error"));
	meter_advance(&tuning->meter, "");
	json_array_set(run->candidate->records, run->seed * tuning->lab_count + run->lab, record);
	return checkpoint_keep(&tuning->checkpoint, name, record, err);
}

/* What did come back is kept, so that a resumed tuning asks only for the rest. */
static int hand_over(struct batch *batch, struct error *err)
{
	const struct tuning *tuning = batch->tuning;
	json_auto_t *jobs = json_array();
	json_auto_t *records = NULL;
	u32 missing = 0;

	for (u32 i = 0; i < batch->count; i++)
		if (json_array_append_new(jobs, make_job(batch, i, err)))
			return -1;
	records = jobs_hand_over(jobs, tuning->scheduler, tuning->program, err);
	for (u32 i = 0; records && i < batch->count; i++)
		if (json_is_null(json_array_get(records, i)))
			missing++;
		else if (keep_run(batch, i, json_array_get(records, i), err))
			return -1;
	if (missing)
		return fail(
			err,
			"%u of %u runs that were given to %s came back with no result; see that "
			"its machines have this rocelab, on their PATH or at --program",
			missing, batch->count, tuning->scheduler);
	return records ? 0 : -1;
}

int batch_run(struct batch *batch, struct error *err)
{
	struct pool pool = { batch->tuning->workers, make_run, keep_run, batch };
	int failed = batch->tuning->scheduler && batch->count ? hand_over(batch, err)
							      : pool_run(&pool, batch->count, err);

	free(batch->runs);
	*batch = (struct batch){ batch->tuning };
	return failed;
}
