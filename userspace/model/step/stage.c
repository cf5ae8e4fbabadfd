// SPDX-License-Identifier: MIT
#include "model/step/stage.h"

#include <string.h>

#include "base/memory.h"

static const enum parallelism slot_parallelism[SLOTS] = {
	[SLOT_TENSOR] = PARALLEL_TENSOR, [SLOT_EXPERT] = PARALLEL_EXPERT,
	[SLOT_DATA] = PARALLEL_DATA,	 [SLOT_EXPERT_DATA] = PARALLEL_DATA,
	[SLOT_NEXT] = PARALLEL_PIPELINE, [SLOT_PREVIOUS] = PARALLEL_PIPELINE,
};

static u32 group_size(const struct parallel_settings *parallel, enum slot slot)
{
	const u32 sizes[] = { [SLOT_TENSOR] = parallel->tensor,
			      [SLOT_EXPERT] = parallel->expert,
			      [SLOT_DATA] = parallel->data,
			      [SLOT_EXPERT_DATA] = parallel->data / parallel->expert };

	return sizes[slot];
}

static void add_groups(struct graph *graph, const struct parallel_settings *parallel,
		       enum slot slot, u32 stride)
{
	u32 size = group_size(parallel, slot);

	for (u32 first = 0; size > 1 && first < graph->rank_count; first++) {
		if (first / stride % size)
			continue;
		u32 group = graph_add_group(graph);

		for (u32 rank = first; rank < first + size * stride; rank += stride) {
			group_add_rank(&graph->groups[group], rank);
			graph->ranks[rank].groups[slot] = group;
		}
	}
}

static struct graph *lay_out(const struct parallel_settings *parallel)
{
	const u32 sizes[AXES] = { [AXIS_TENSOR] = parallel->tensor,
				  [AXIS_DATA] = parallel->data,
				  [AXIS_PIPELINE] = parallel->pipeline };
	u32 strides[AXES] = { 0 }, ranks = 1;

	for (u32 i = 0; i < AXES; i++) {
		strides[placement_axis(parallel->placement, i)] = ranks;
		ranks *= sizes[placement_axis(parallel->placement, i)];
	}
	struct graph *graph = graph_new(ranks, parallel->pipeline);

	for (u32 rank = 0; rank < ranks; rank++) {
		u32 stage = rank / strides[AXIS_PIPELINE] % parallel->pipeline;
		u32 before = rank - strides[AXIS_PIPELINE];

		graph->ranks[rank] = (struct rank){ stage, xcalloc(SLOTS, sizeof(u32)) };
		if (!stage)
			continue;
		graph->ranks[before].groups[SLOT_NEXT] = graph_add_way(graph, before, rank);
		graph->ranks[rank].groups[SLOT_PREVIOUS] = graph_add_way(graph, rank, before);
	}
	add_groups(graph, parallel, SLOT_TENSOR, strides[AXIS_TENSOR]);
	add_groups(graph, parallel, SLOT_DATA, strides[AXIS_DATA]);
	add_groups(graph, parallel, SLOT_EXPERT, strides[AXIS_DATA]);
	add_groups(graph, parallel, SLOT_EXPERT_DATA, strides[AXIS_DATA] * parallel->expert);
	return graph;
}

static u32 append(struct stage *stage, struct op op, enum manner manner)
{
	u32 number = program_add(stage->program, op);

	program_order(stage->program, stage->last, number);
	if (manner == BLOCKING)
		stage->last = number;
	return number;
}

void stage_compute(struct stage *stage, enum work work, u64 time_ps)
{
	if (time_ps)
		append(stage, (struct op){ OP_COMPUTE, work, .time_ps = time_ps }, BLOCKING);
}

static struct op communication(enum op_kind kind, enum slot slot, enum collective_kind collective,
			       u64 bytes)
{
	return (struct op){ kind, .parallelism = slot_parallelism[slot], .collective = collective,
			    .bytes = bytes, .slot = slot };
}

u32 stage_collective(struct stage *stage, enum slot slot, enum collective_kind kind, u64 bytes,
		     enum manner manner)
{
	if (!bytes || group_size(stage->parallel, slot) < 2)
		return OP_NONE;

	u32 op = append(stage, communication(OP_COLLECTIVE, slot, kind, bytes), manner);

	program_order(stage->program, stage->background[slot], op);
	stage->background[slot] = manner == IN_BACKGROUND ? op : OP_NONE;
	return op;
}

void stage_await(struct stage *stage, u32 op)
{
	if (op != OP_NONE && op != stage->last)
		program_order(stage->program, op,
			      append(stage, (struct op){ OP_COMPUTE }, BLOCKING));
}

static void cross(struct stage *stage, enum op_kind kind, enum slot slot, u64 bytes)
{
	if (stage->number != (slot == SLOT_NEXT ? stage->parallel->pipeline - 1 : 0))
		append(stage, communication(kind, slot, COLLECTIVE_SEND, bytes),
		       kind == OP_SEND ? stage_manner(stage) : BLOCKING);
}

/* A stage runs ahead by as many microbatches as there are stages behind it, and then alternates. */
static void write_stage(struct stage *stage, const struct passes *passes)
{
	u32 ahead = min_u64(stage->parallel->pipeline - 1 - stage->number, passes->microbatches);

	passes->before(stage, passes->context);
	for (u32 i = 0; i < passes->microbatches + ahead; i++) {
		if (i < passes->microbatches) {
			cross(stage, OP_RECEIVE, SLOT_PREVIOUS, passes->boundary_bytes);
			passes->forward(stage, passes->context, i);
			cross(stage, OP_SEND, SLOT_NEXT, passes->boundary_bytes);
		}
		if (i >= ahead) {
			cross(stage, OP_RECEIVE, SLOT_NEXT, passes->boundary_bytes);
			passes->backward(stage, passes->context, i - ahead);
			cross(stage, OP_SEND, SLOT_PREVIOUS, passes->boundary_bytes);
		}
	}
	passes->after(stage, passes->context);
}

static void match_sends(struct program *sender, enum slot to, const struct program *receiver,
			enum slot from)
{
	for (u32 send = 0, receive = 0; send < sender->op_count; send++) {
		if (sender->ops[send].kind != OP_SEND || sender->ops[send].slot != to)
			continue;
		while (receiver->ops[receive].kind != OP_RECEIVE ||
		       receiver->ops[receive].slot != from)
			receive++;
		sender->ops[send].receive = receive++;
	}
}

struct graph *stages_build(const struct parallel_settings *parallel, const struct passes *passes)
{
	struct graph *graph = lay_out(parallel);

	for (u32 i = 0; i < parallel->pipeline; i++) {
		struct stage stage = { parallel, &graph->programs[i], i, OP_NONE };

		memset(stage.background, 0xff, sizeof(stage.background));
		write_stage(&stage, passes);
		if (!i)
			continue;
		match_sends(stage.program - 1, SLOT_NEXT, stage.program, SLOT_PREVIOUS);
		match_sends(stage.program, SLOT_PREVIOUS, stage.program - 1, SLOT_NEXT);
	}
	return graph;
}
