// SPDX-License-Identifier: MIT
#include "model/fast/memo.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/fast/drift.h"

/* Of its period, since that is what an error in its own time adds to. */
#define TOLERANCE 0.007
/* Controllers that move one way by more than this over the latest plays have not settled. */
#define SETTLED_RATE_SHARE 1e-3
#define SETTLING_PLAYS 6

/* The early plays begin from controllers at full rate, and so do not count. */
static u32 first_counted(const struct memo *memo)
{
	return memo->count < 3 ? 0 : max_u64(memo->count / 4, 1);
}

static double mean_ps(const struct memo *memo, u32 first, u32 end)
{
	double sum = 0;

	for (u32 i = first; i < end; i++)
		sum += (double)memo->samples[i].took_ps;
	return sum / (end - first);
}

static bool has_settled(const struct memo *memo)
{
	struct drift rate = { 0 };

	for (u32 i = first_counted(memo); i < memo->count; i++)
		if (i + SETTLING_PLAYS >= memo->count)
			drift_note(&rate, memo->samples[i].rate_share);
	return drift_distance(&rate) <= SETTLED_RATE_SHARE;
}

/* The standard error, widened for few plays, which may agree by chance; or the trend if greater. */
static double doubt_ps(const struct memo *memo)
{
	u32 first = first_counted(memo), count = memo->count - first, middle = first + count / 2;
	double squares = 0;

	for (u32 i = first; i < memo->count; i++)
		if (memo->samples[i].troubled)
			return INFINITY;
	if (count < 2 || !has_settled(memo))
		return memo->mean_ps;
	for (u32 i = first; i < memo->count; i++)
		squares += pow((double)memo->samples[i].took_ps - memo->mean_ps, 2);

	double error_ps = sqrt(squares / (count - 1) / count) * (1 + 6 / pow(count - 1, 1.5));
	double trend_ps =
		fabs(mean_ps(memo, middle, memo->count) - mean_ps(memo, first, middle)) / 2;

	return fmin(fmax(error_ps, trend_ps), memo->mean_ps);
}

void memo_add(struct memo *memo, struct play_sample sample, double *counts, u32 length)
{
	*ARRAY_APPEND(memo->samples, memo->count) = sample;
	for (u32 i = 0; memo->count > 2 && i < length; i++)
		counts[i] = memo->counts[i] + (counts[i] - memo->counts[i]) / (memo->count - 1);
	free(memo->counts);
	memo->counts = counts;
	memo->mean_ps = mean_ps(memo, first_counted(memo), memo->count);
	memo->doubt_ps = doubt_ps(memo);
}

bool memo_is_plain(const struct memo *memo)
{
	const struct play_sample *only = memo->samples;

	return memo->count == 1 && !only->congested && !only->troubled && only->rate_share == 1;
}

bool memo_is_trusted(const struct memo *memo, u64 period_ps)
{
	return memo->count && memo->doubt_ps <= TOLERANCE * fmax((double)period_ps, memo->mean_ps);
}

const struct play_sample *memo_sample(const struct memo *memo, u32 turn)
{
	u32 first = first_counted(memo);

	return &memo->samples[first + turn % (memo->count - first)];
}

void memo_free(struct memo *memo)
{
	free(memo->samples);
	free(memo->counts);
	free(memo);
}
