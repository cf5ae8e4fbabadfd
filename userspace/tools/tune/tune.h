/* SPDX-License-Identifier: MIT */
/*
 * Searches settings for an objective. Seeds come in three sets: the search sees the first, the
 * leaders race and the winner is pruned on the second, and the third only confirms.
 */
#pragma once

#include "tools/trials/meter.h"
#include "tools/tune/checkpoint.h"
#include "tools/tune/goal.h"
#include "tools/tune/optimise.h"
#include "tools/tune/space.h"

#define MOST_RACE_SEEDS 8
/* A share of the objective that is not worth a change of settings. */
#define SLIGHT_GAIN 0.005

struct candidate {
	json_t *values;	 /* by key; NULL for the start, which changes nothing */
	json_t *records; /* at seed number x labs + lab; null where there was no run */
	bool may_run;
	double point[MOST_DIMENSIONS];
	double cost;
	bool keeps_constraints;
};

struct tuning {
	struct lab **labs;
	u32 lab_count;
	struct space space;
	struct goal goal;
	enum method method;
	u32 budget_runs, search_seeds, confirm_seeds, workers;
	u64 first_seed;
	bool fast;
	const char *scheduler, *program; /* NULL for runs on this machine */
	struct checkpoint checkpoint;

	struct candidate **candidates; /* the first is the start */
	u32 candidate_count;
	struct candidate *winner;
	struct candidate *pfc_only; /* NULL where that means nothing */
	u32 race_seeds;
	/* With `fast`: how many of the budget's runs an exact one costs, the least budget that
	 * affords confirming with those, and whether this one does. */
	u32 exact_cost, exact_budget_runs;
	bool confirms_exactly;
	json_t *numbers;      /* of the candidates, by their values */
	json_t *known_errors; /* by lab: the rules of `check` that it breaks from the start */
	double *scales;	      /* by lab: the objective's size at the start */
	struct meter meter;
};

/* The caller fills in the first group. Refuses what it can before the first run. */
int tuning_run(struct tuning *tuning, struct error *err);
void tuning_free(struct tuning *tuning);

static inline u32 tuning_first_fresh_seed(const struct tuning *tuning)
{
	return tuning->search_seeds + MOST_RACE_SEEDS;
}

static inline const json_t *tuning_record(const struct tuning *tuning,
					  const struct candidate *candidate, u32 seed, u32 lab)
{
	return json_array_get(candidate->records, seed * tuning->lab_count + lab);
}

/* The winner, or the start where the winner's gain is only noise. */
const struct candidate *tuning_shipped(const struct tuning *tuning);
/* What --json prints. */
json_t *tuning_summarise(const struct tuning *tuning);
void tuning_print(const json_t *summary, FILE *out);
