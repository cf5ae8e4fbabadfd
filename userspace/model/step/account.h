/* SPDX-License-Identifier: MIT */
/* Where one rank's time goes. Every moment until its end is compute or exposed communication. */
#pragma once

#include "model/step/graph.h"

/* A state is an `enum work`, or this plus the `enum parallelism` that the rank waits for. */
#define STATE_EXPOSED WORKS
#define STATES (WORKS + PARALLELISMS)

struct account {
	u32 working[WORKS];
	/* Nothing need wait for a send, so it is blamed only when there is nothing else. */
	u32 waiting[PARALLELISMS], sending[PARALLELISMS];
	u64 since_ps;
	u64 spent_ps[STATES];

	bool keeps_spells; /* for a timeline */
	struct spell {
		u64 start_ps, end_ps;
		u8 state;
		bool overlapped; /* it computes, and communicates too */
	} *spells;
	u32 spell_count;
};

/* `change` is 1 as an op begins and -1 as it ends. */
void account_note(struct account *account, const struct op *op, int change, u64 now_ps);
/* Books the time up to now_ps. */
void account_settle(struct account *account, u64 now_ps);
