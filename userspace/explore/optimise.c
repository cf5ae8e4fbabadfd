// SPDX-License-Identifier: MIT
/*
 * A Latin hypercube finds a promising region, and one of NLopt's local methods descends from there.
 * It is restarted from the best point whenever it has narrowed to a scale that is mostly noise.
 */
#include "explore/optimise.h"

#include <math.h>
#include <nlopt.h>
#include <string.h>

#include "base/memory.h"

#define SURVEY_SHARE 0.25
#define FIRST_STEP 0.3
#define LEAST_STEP 0.03
/* Rounds that find no new point to run before the space counts as exhausted. */
#define MOST_IDLE_ROUNDS 20

struct descent {
	const struct problem *problem;
	struct error *err;
	u64 random;
	double *best, best_cost;
	nlopt_opt optimiser;
	bool failed;
};

static double uniform(struct descent *descent)
{
	return (random_next(&descent->random) >> 11) * 0x1p-53;
}

static u32 remaining(const struct descent *descent)
{
	return descent->problem->remaining(descent->problem->context);
}

/* Gives the last cost. */
static double try_points(struct descent *descent, const double *points, u32 count)
{
	const struct problem *problem = descent->problem;
	CLEANUP(freep) double *costs = xcalloc(count, sizeof(*costs));

	if (problem->evaluate(problem->context, points, count, costs, descent->err))
		descent->failed = true;
	for (u32 i = 0; i < count && !descent->failed; i++)
		if (costs[i] < descent->best_cost) {
			descent->best_cost = costs[i];
			memcpy(descent->best, points + i * problem->dimensions,
			       problem->dimensions * sizeof(*points));
		}
	return costs[count - 1];
}

/* In a Latin hypercube each of `count` slices of each dimension holds one point. */
static void sample(struct descent *descent, u32 count, bool latin)
{
	u32 dimensions = descent->problem->dimensions;
	CLEANUP(freep) double *points = xcalloc(count * dimensions, sizeof(*points));

	for (u32 i = 0; i < count; i++)
		for (u32 j = 0; j < dimensions; j++) {
			u32 other = latin ? uniform(descent) * (i + 1) : i;

			points[i * dimensions + j] = points[other * dimensions + j];
			points[other * dimensions + j] =
				latin ? (i + uniform(descent)) / count : uniform(descent);
		}
	if (count && !descent->failed)
		try_points(descent, points, count);
}

static double cost_at(unsigned int dimensions, const double *point, double *gradient, void *context)
{
	struct descent *descent = context;

	(void)dimensions;
	(void)gradient;
	if (!descent->failed && remaining(descent))
		return try_points(descent, point, 1);
	nlopt_force_stop(descent->optimiser);
	return descent->best_cost;
}

static void descend(struct descent *descent, double step)
{
	u32 dimensions = descent->problem->dimensions;
	CLEANUP(freep) double *point = xcalloc(dimensions, sizeof(*point));
	nlopt_opt optimiser = nlopt_create(NLOPT_LN_BOBYQA, dimensions);
	double cost;

	memcpy(point, descent->best, dimensions * sizeof(*point));
	descent->optimiser = optimiser;
	nlopt_set_min_objective(optimiser, cost_at, descent);
	nlopt_set_lower_bounds1(optimiser, 0);
	nlopt_set_upper_bounds1(optimiser, 1);
	nlopt_set_initial_step1(optimiser, step);
	nlopt_set_xtol_abs1(optimiser, LEAST_STEP);
	nlopt_set_maxeval(optimiser, 100 * dimensions);
	switch (nlopt_optimize(optimiser, point, &cost)) {
	case NLOPT_INVALID_ARGS:
	case NLOPT_OUT_OF_MEMORY:
		fail(descent->err, "NLopt could not start its search");
		descent->failed = true;
	default:
		nlopt_destroy(optimiser);
	}
}

int optimise(const struct problem *problem, enum method method, struct error *err)
{
	CLEANUP(freep) double *best = xcalloc(problem->dimensions, sizeof(*best));
	struct descent descent = { problem, err, mix64(problem->seed), best, INFINITY };

	nlopt_srand(problem->seed);
	try_points(&descent, problem->start, 1);
	if (method == METHOD_NLOPT)
		sample(&descent, SURVEY_SHARE * remaining(&descent), true);
	for (u32 round = 0, idle = 0; idle < MOST_IDLE_ROUNDS && !descent.failed; round++) {
		u32 before = remaining(&descent);

		if (!before)
			break;
		if (method == METHOD_RANDOM || idle)
			sample(&descent, method == METHOD_RANDOM ? before : 1, false);
		else
			descend(&descent, FIRST_STEP * (round ? 0.5 + uniform(&descent) : 1));
		idle = remaining(&descent) == before ? idle + 1 : 0;
	}
	return descent.failed ? -1 : 0;
}
