// SPDX-License-Identifier: MIT
#include "model/step/graph.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/units.h"

/* Over all ranks: a gigabyte of state. */
#define MAX_COUNTERS (1U << 28)

struct graph *graph_new(u32 ranks, u32 programs)
{
	struct graph *graph = xcalloc(1, sizeof(*graph));

	graph->ranks = xcalloc(ranks, sizeof(*graph->ranks));
	graph->rank_count = ranks;
	graph->programs = xcalloc(programs, sizeof(*graph->programs));
	graph->program_count = programs;
	return graph;
}

void graph_free(struct graph *graph)
{
	if (!graph)
		return;
	for (u32 i = 0; i < graph->rank_count; i++)
		free(graph->ranks[i].groups);
	for (u32 i = 0; i < graph->group_count; i++)
		free(graph->groups[i].ranks);
	for (u32 i = 0; i < graph->program_count; i++) {
		struct program *program = &graph->programs[i];

		for (u32 op = 0; op < program->op_count; op++)
			free(program->ops[op].name);
		free(program->ops);
		free(program->edges);
	}
	free(graph->ranks);
	free(graph->groups);
	free(graph->programs);
	free(graph);
}

void graph_freep(struct graph **graph)
{
	graph_free(*graph);
}

u32 graph_add_group(struct graph *graph)
{
	*ARRAY_APPEND(graph->groups, graph->group_count) = (struct group){ 0 };
	return graph->group_count - 1;
}

void group_add_rank(struct group *group, u32 rank)
{
	*ARRAY_APPEND(group->ranks, group->count) = rank;
}

u32 graph_add_way(struct graph *graph, u32 from, u32 to)
{
	u32 number = graph_add_group(graph);

	group_add_rank(&graph->groups[number], from);
	group_add_rank(&graph->groups[number], to);
	return number;
}

u32 program_add(struct program *program, struct op op)
{
	op.first_edge = op.last_edge = OP_NONE;
	if (op.kind == OP_RECEIVE)
		op.mailbox = program->counter_count++;
	*ARRAY_APPEND(program->ops, program->op_count) = op;
	return program->op_count - 1;
}

void program_order(struct program *program, u32 before, u32 after)
{
	if (before == OP_NONE)
		return;

	struct op *first = &program->ops[before], *second = &program->ops[after];
	u32 edge = program->edge_count;

	*ARRAY_APPEND(program->edges, program->edge_count) = (struct edge){ after, OP_NONE };
	if (first->last_edge == OP_NONE)
		first->first_edge = edge;
	else
		program->edges[first->last_edge].next = edge;
	first->last_edge = edge;
	if (++second->awaited == 2)
		second->counter = program->counter_count++;
}

static int check_amounts(const struct program *program, struct error *err)
{
	u64 total_ps = 0;

	for (u32 i = 0; i < program->op_count; i++) {
		total_ps += program->ops[i].time_ps;
		if (total_ps > LAB_MAX_TIME_PS)
			return refuse(err, "rank %u computes for longer than the limit of %s",
				      program->first_rank, spell_time(LAB_MAX_TIME_PS).text);
		if (program->ops[i].bytes > LAB_MAX_FLOW_BYTES)
			return refuse(err, "rank %u makes a call of more than the limit of %s",
				      program->first_rank, spell_bytes(LAB_MAX_FLOW_BYTES).text);
	}
	return 0;
}

static void mark_groups(struct graph *graph, u32 number)
{
	const struct program *program = &graph->programs[number];
	CLEANUP(freep) u32 *collectives = NULL; /* by slot */
	u32 slots = 0;

	for (u32 i = 0; i < program->op_count; i++) {
		const struct op *op = &program->ops[i];

		if (op->kind == OP_RECEIVE || !op->bytes)
			continue;
		while (slots <= op->slot)
			*ARRAY_APPEND(collectives, slots) = 0;
		collectives[op->slot] |= BIT(op->collective);
	}
	for (u32 rank = program->first_rank; rank < graph->rank_count; rank++)
		for (u32 slot = 0; graph->ranks[rank].program == number && slot < slots; slot++)
			if (collectives[slot])
				graph->groups[graph->ranks[rank].groups[slot]].collectives |=
					collectives[slot];
}

static int finish(struct graph *graph, struct error *err)
{
	u64 counters = 0;

	for (u32 rank = graph->rank_count; rank--;) {
		graph->programs[graph->ranks[rank].program].first_rank = rank;
		counters += rank_program(graph, rank)->counter_count;
	}
	if (counters > MAX_COUNTERS)
		return refuse(err,
			      "its ranks wait at %llu points in all, and the limit is %u; use "
			      "fewer ranks or microbatches",
			      counters, MAX_COUNTERS);
	for (u32 i = 0; i < graph->program_count; i++) {
		if (check_amounts(&graph->programs[i], err))
			return -1;
		mark_groups(graph, i);
	}
	return 0;
}

struct graph *graph_finish(struct graph *graph, struct error *err)
{
	if (!finish(graph, err))
		return graph;
	graph_free(graph);
	return NULL;
}
