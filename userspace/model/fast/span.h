/* SPDX-License-Identifier: MIT */
/* Watches all that moves over one span of played time, and says whether it was steady. */
#pragma once

#include "base/each.h"
#include "model/fast/drift.h"
#include "model/fast/mover.h"
#include "model/fast/tally.h"

/* A span is this many equal windows. */
#define SPAN_WINDOWS 8

struct mover {
	const struct mover_ops *ops;
	void *item;
	u64 first_bytes, middle_bytes;
	struct pace pace; /* at the latest look */
};

/* Since it was found. */
static inline double mover_moved_bytes(const struct mover *mover)
{
	return (double)(mover->pace.moved_bytes - mover->first_bytes);
}

struct watched_qp {
	u32 slot;
	struct drift rate, window;
};

struct watched_queue {
	u32 port, priority;
	double backlog_byte_ps;
	u64 first_tx_bytes, first_depth_bytes;
	struct drift depth;
};

struct movers {
	struct mover *list;
	struct watched_qp *qps;
	u32 count, qp_count;
};

#define FOR_EACH_MOVER(each, movers) FOR_EACH_OF(each, (movers)->list, (movers)->count)

struct span {
	struct fast *fast;
	u64 window_ps;
	u32 looks; /* since its first */
	struct movers movers;
	struct watched_queue *queues;
	u32 queue_count;
	u32 in_use; /* ports and queues that had sent anything when it began */
	struct tally tally;
	double *counts;			    /* at its start; once it is over, what they grew by */
	double early_signals, late_signals; /* marks, pauses and CNPs in each half */
};

/* Gives false if something is under way that cannot be shortened, or nothing is. */
bool span_find_movers(struct span *span);
void span_read_movers(struct span *span);
/* Takes its first look, and then the others. */
void span_begin(struct span *span, u64 window_ps);
void span_look(struct span *span);
/* Whether any congestion controller was at work in it. */
bool span_is_controlled(const struct span *span);
bool span_was_steady(const struct span *span);
/* Leaves it as new. */
void span_release(struct span *span);
