/* SPDX-License-Identifier: MIT */
/* All phases under way, and all that is known of earlier ones. */
#pragma once

#include "base/keyed.h"
#include "model/fast/neighbours.h"

/* The bits of a company: one for each kind, and two that tie a memo to its own QPs and paths. */
#define KIND_BITS 62
#define BY_HASH (1ULL << 62)
#define THROTTLED (1ULL << 63)

struct repeats {
	struct fast *fast;
	struct traffic *traffic;
	u32 era;
	LIST_HEAD(, turn) all, active; /* the active ones are those on the network */
	u32 stale_turns;	       /* whose footprints are of an earlier era */
	struct users *users;
	u32 *places;
	u64 *kinds;
	u32 kind_count;
	struct memo **memos;
	u32 memo_count;
	struct keyed known; /* the same, by shape and company */
	struct tally tally;
	u64 random;
};

static inline u64 now_ps(const struct repeats *repeats)
{
	return agent_now_ps(repeats->fast->agent);
}

/* choice.c */
/* All phases of one shape share a memo, unless they owe their company to their own luck. */
struct memo *turn_memo(const struct turn *turn, u64 company);
struct memo *turn_trusted_memo(const struct turn *turn, u64 company);
/* Not at once, so that all who begin in one instant know of each other. */
void turn_ask_review(struct turn *turn);
void turn_review_neighbours(struct turn *turn);
/* Closes the books of one that has not been played lately. */
void turn_halt(struct turn *turn);
/* With a memo, which it has just taught, they go by that. Without, they must think again. */
void turn_dismiss_followers(struct turn *leader, struct memo *memo);
void turn_decide(struct turn *turn);

/* repeats.c: ends it, and tells its owner. */
void turn_conclude(struct turn *turn);
