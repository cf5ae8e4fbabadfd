/* SPDX-License-Identifier: MIT */
/* What the plays of one phase in one company have shown, and whether that is enough to go by. */
#pragma once

#include <rocelab/types.h>

struct play_sample {
	u64 took_ps;
	double rate_share; /* of its QPs as it began */
	bool congested, troubled;
	u32 slowest; /* of its footprint's carriers */
};

struct memo {
	struct play_sample *samples;
	u32 count;
	double *counts; /* of its footprint's tally: the mean over all plays but the first */
	/* Of the plays that count: their mean, and how far that may be from the truth. */
	double mean_ps, doubt_ps;
	struct turn *leader; /* which is playing it alone now */
};

/* Takes over `counts`, which has `length` numbers. */
void memo_add(struct memo *memo, struct play_sample sample, double *counts, u32 length);
/* Whether it is known well enough for a phase that comes round once in `period_ps`. */
bool memo_is_trusted(const struct memo *memo, u64 period_ps);
/* One play is proof if nothing in it was left to chance or to a controller. */
bool memo_is_plain(const struct memo *memo);
/* The plays that count are given in turn, as the slowest of many decides a step, not the mean. */
const struct play_sample *memo_sample(const struct memo *memo, u32 turn);
void memo_free(struct memo *memo);
