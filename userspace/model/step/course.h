/* SPDX-License-Identifier: MIT */
/* Takes every rank through its program. It knows of no network: its owner carries out the calls. */
#pragma once

#include "model/nccl/library.h"
#include "model/step/account.h"

/*
 * The chain of events that led to a moment. An op takes it from the last thing that it waited for,
 * so that of the job's end is the critical path.
 */
struct trail {
	u32 mark;		     /* the last call on it, in course->marks; 0 for none */
	u64 compute_ps, scale_up_ps; /* since then */
};

/* A call on some trail. */
struct mark {
	struct trail before;
	u32 rank; /* that reached it last */
	struct pair slowest;
	u64 network_ps; /* how long it took, if it used the network */
};

/* One rank at one op. */
struct token {
	u32 rank, op;
	struct trail trail;
};

struct queue {
	struct token *tokens;
	u32 first, end, room;
};

/* A collective or a send, from when its first rank reaches it. */
struct transfer {
	struct call call;
	void *owner;
	u32 group;
	u64 reached_ps, made_ps;
	LIST_ENTRY(transfer) link;
	u32 arrived;
	struct token arrivals[];
};

/* A GPU or a CPU. It does one thing at a time, in the order in which they became ready. */
struct unit {
	struct timer timer;
	struct queue ready; /* the first is running */
};

struct runner {
	struct unit gpu, host;
	u32 *counters;
	u32 ops_left;
	struct trail trail; /* of the op that ended last */
	u64 end_ps;
	struct account account;
};

struct course {
	const struct graph *graph;
	/* Begins a call. NULL for a rehearsal. */
	void (*make)(void *owner, struct transfer *transfer);
	void *owner;
	u64 now_ps; /* from its start */
	struct runner *runners;
	struct transfer **gathering; /* by group */
	LIST_HEAD(, transfer) transfers;
	struct timers timers;
	struct queue ended;
	struct mark *marks;
	u32 mark_count;
	u64 op_count, ops_left;
};

struct course *course_new(const struct graph *graph,
			  void (*make)(void *owner, struct transfer *transfer), void *owner);
void course_free(struct course *course);

/* Frees a transfer that was made and is done. Its ranks go on at the next course_advance(). */
void course_transferred(struct course *course, struct transfer *transfer, u64 now_ps);
/* When it next has something to do, or NEVER_PS. */
u64 course_next_ps(const struct course *course);
void course_advance(struct course *course, u64 now_ps);

/* How long the job takes if calls take no time. Refuses ranks that wait for each other for ever. */
int course_rehearse(const struct graph *graph, u64 *time_ps, struct error *err);
