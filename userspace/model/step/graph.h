/* SPDX-License-Identifier: MIT */
/* What each rank of a job computes and communicates, and what waits for what. */
#pragma once

#include "lab/lab.h"
#include "lab/limits.h"

#define OP_NONE 0xffffffffU

/* Where a rank waits for several kinds at once, the first of these is the one that holds it up. */
enum parallelism {
	PARALLEL_TENSOR,
	PARALLEL_EXPERT,
	PARALLEL_PIPELINE,
	PARALLEL_DATA,
	PARALLEL_OTHER, /* a trace does not say */
	PARALLELISMS
};

enum work {
	WORK_FORWARD,
	WORK_BACKWARD,
	WORK_GPU,  /* a trace does not say in which pass */
	WORK_HOST, /* on the CPU, beside the GPU's */
	WORKS
};

enum op_kind {
	OP_COMPUTE,
	OP_COLLECTIVE, /* begins when all of its group have reached it, and ends on all together */
	OP_SEND,       /* begins whether or not the receiver has reached its op */
	OP_RECEIVE,
};

struct op {
	enum op_kind kind;
	enum work work;
	enum parallelism parallelism;
	enum collective_kind collective;
	u64 time_ps;
	u64 bytes;   /* as nccl-tests counts them. With 0 it takes no time. */
	u32 slot;    /* which of its rank's groups */
	u32 receive; /* of a send: the op in the receiver's program */
	char *name;  /* of a trace's communication, for messages; the graph frees it */

	/* Filled in by the graph. Only a receive and an op that awaits several keep any state. */
	u32 awaited, counter, mailbox;
	u32 first_edge, last_edge;
};

struct edge {
	u32 op, next;
};

/* Ranks that do the same share one, so a large job takes little more memory than a small one. */
struct program {
	struct op *ops;
	struct edge *edges;
	u32 op_count, edge_count, counter_count;
	u32 first_rank;
};

/* The ranks of a collective, or a sender and its receiver. */
struct group {
	u32 *ranks;
	u32 count;
	u32 collectives; /* a bit for each kind that it is used for */
};

struct rank {
	u32 program;
	u32 *groups; /* by slot */
};

struct graph {
	struct rank *ranks;
	struct program *programs;
	struct group *groups;
	u32 rank_count, program_count, group_count;
	u64 parameters;	 /* of a model */
	bool from_flops; /* some compute times are FLOPs over an efficiency */
};

/* A rank runs program 0 unless told otherwise. */
struct graph *graph_new(u32 ranks, u32 programs);
void graph_free(struct graph *graph);
void graph_freep(struct graph **graph);

/* Each gives the number of what it adds. A rank's collectives on one group must be in a chain. */
u32 graph_add_group(struct graph *graph);
u32 graph_add_way(struct graph *graph, u32 from, u32 to); /* a sender and its receiver */
u32 program_add(struct program *program, struct op op);
void group_add_rank(struct group *group, u32 rank);
/* Does nothing if `before` is OP_NONE. */
void program_order(struct program *program, u32 before, u32 after);
/* Once all is added. Gives it back, or frees it and refuses what is beyond the limits. */
struct graph *graph_finish(struct graph *graph, struct error *err);

static inline const struct program *rank_program(const struct graph *graph, u32 rank)
{
	return &graph->programs[graph->ranks[rank].program];
}

/* Anything beyond the limit of a lab's time stays beyond it, and never wraps. */
static inline u64 compute_ps(double ps)
{
	return ps < (double)LAB_MAX_TIME_PS ? (u64)(ps + 0.5) : LAB_MAX_TIME_PS + 1;
}
