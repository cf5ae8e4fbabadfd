// SPDX-License-Identifier: MIT
/*
 * A search gives every setting a value, whether or not it matters. Each change is therefore put
 * back in turn, and stays only if the winner is clearly worse without it, seed for seed.
 */
#include <math.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/statistics.h"
#include "tools/tune/candidate.h"

/* A change that helps on average gets this many seeds before it is found wanting. */
#define FAIR_SEEDS 4
/* When no more seeds can be had, the loss must be this many standard errors. */
#define LEAST_ERRORS 2

enum standing {
	UNTESTED,
	STALE, /* it helped beside a change that has gone since */
	SETTLED
};

enum outcome {
	UNDECIDED,
	HELPS,
	NO_HELP,
	NO_EFFECT
};

static enum outcome weigh(struct sample *losses, bool last)
{
	double mean = sample_mean(losses), deviation = sample_deviation(losses);
	double margin =
		last ? LEAST_ERRORS * deviation / sqrt(losses->count) : sample_margin(losses);

	if (mean == 0 && deviation == 0)
		return NO_EFFECT;
	if (mean > SLIGHT_GAIN && mean > margin)
		return HELPS;
	if (last || mean <= 0 || (mean <= SLIGHT_GAIN && losses->count >= FAIR_SEEDS))
		return NO_HELP;
	return UNDECIDED;
}

/* What one more stride would take. The winner lacks seeds if it came from a short comparison. */
static u32 runs_from(const struct tuning *tuning, const struct candidate *without, u32 seed)
{
	u32 lacking = !json_is_object(tuning_record(tuning, without, seed, 0)) +
		      !json_is_object(tuning_record(tuning, tuning->winner, seed, 0));

	return lacking * PRUNE_STRIDE_SEEDS * tuning->lab_count;
}

/* On the race's seeds, for the search's own have flattered the winner. */
static int compare(struct tuning *tuning, struct candidate *without, u32 last_run,
		   enum outcome *outcome, struct error *err)
{
	u32 seed = tuning->search_seeds, end = seed + tuning->race_seeds;
	CLEANUP(sample_free) struct sample losses = { 0 };
	struct batch batch = { tuning };

	for (*outcome = UNDECIDED; *outcome == UNDECIDED;) {
		batch_plan(&batch, tuning->winner, seed, PRUNE_STRIDE_SEEDS);
		batch_plan(&batch, without, seed, PRUNE_STRIDE_SEEDS);
		if (batch_run(&batch, err))
			return -1;
		for (u32 i = 0; i < PRUNE_STRIDE_SEEDS; i++, seed++) {
			struct cost kept = candidate_cost(tuning, tuning->winner, seed, 1);
			struct cost undone = candidate_cost(tuning, without, seed, 1);

			if (kept.keeps_constraints && !undone.keeps_constraints)
				*outcome = HELPS;
			sample_add(&losses, undone.value - kept.value);
		}
		if (*outcome == UNDECIDED)
			*outcome =
				weigh(&losses,
				      seed == end || tuning->meter.done + runs_from(tuning, without,
										    seed) >
							     last_run);
	}
	return 0;
}

static struct candidate *winner_without(struct tuning *tuning, u32 dimension)
{
	json_auto_t *values = json_copy(tuning->winner->values);

	json_object_del(values, tuning->space.dimensions[dimension].key);
	return candidate_of(tuning, values);
}

/*
 * The next change to put back, or LAB_NONE. One that cannot go alone, such as a Kmax that a
 * higher Kmin needs, waits until it can.
 */
static u32 next_change(struct tuning *tuning, const enum standing *standings)
{
	for (enum standing wanted = UNTESTED; wanted < SETTLED; wanted++)
		for (u32 i = 0; i < tuning->space.count; i++)
			if (standings[i] == wanted && winner_without(tuning, i)->may_run)
				return i;
	return LAB_NONE;
}

static u32 count_untested(const struct tuning *tuning, const enum standing *standings)
{
	u32 count = 0;

	for (u32 i = 0; i < tuning->space.count; i++)
		count += standings[i] == UNTESTED;
	return count;
}

int tuning_prune(struct tuning *tuning, u32 last_run, struct error *err)
{
	enum standing standings[MOST_DIMENSIONS] = { UNTESTED };

	while (tuning->winner->values) {
		u32 change = next_change(tuning, standings), left = last_run - tuning->meter.done;
		u32 untested = count_untested(tuning, standings);
		enum outcome outcome;
		struct candidate *without;

		if (change == LAB_NONE ||
		    (standings[change] == STALE &&
		     left < (2 * FAIR_SEEDS + untested * PRUNE_STRIDE_SEEDS) * tuning->lab_count))
			break;
		without = winner_without(tuning, change);
		untested += standings[change] == STALE;
		if (compare(tuning, without, tuning->meter.done + left / untested, &outcome, err))
			return -1;
		standings[change] = SETTLED;
		if (outcome != HELPS)
			tuning->winner = without;
		for (u32 i = 0; outcome == NO_HELP && i < tuning->space.count; i++)
			if (standings[i] == SETTLED &&
			    json_has(without->values, tuning->space.dimensions[i].key))
				standings[i] = STALE;
	}
	return 0;
}
