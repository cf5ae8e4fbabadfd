// SPDX-License-Identifier: MIT
/*
 * One training step of a decoder-only transformer, split as Megatron-LM splits it, with sequence
 * parallelism. docs/training.md gives the arithmetic.
 */
#include <math.h>

#include "model/step/sources.h"
#include "model/step/stage.h"

/* Weights and activations are 16-bit. */
#define VALUE_BYTES 2
/* A multiplication and an addition for each weight and token. */
#define FLOPS_PER_WEIGHT 2
/* The backward pass finds the gradients of both inputs and weights. */
#define BACKWARD_FACTOR 2

/* Parameters over all ranks. */
struct weights {
	double shared, experts;
};

/* Times and bytes are one rank's, for one layer and microbatch. */
struct transformer {
	const struct workload *workload;
	struct weights layer;
	double embedding_weights;
	u64 attention_ps, feed_forward_ps; /* forward */
	u64 activation_bytes, routed_bytes;
};

struct layers {
	u32 first, end;
};

static struct layers layers_of(const struct stage *stage, const struct transformer *net)
{
	u32 layers = net->workload->model.layers, stages = stage->parallel->pipeline;

	return (struct layers){ layers * stage->number / stages,
				layers * (stage->number + 1) / stages };
}

/* The embedding goes with the first layer, and the last norm and the output layer with the last. */
static struct weights weights_of(const struct transformer *net, u32 layer)
{
	const struct model_settings *model = &net->workload->model;
	struct weights weights = net->layer;

	if (layer == 0)
		weights.shared += net->embedding_weights;
	if (layer == model->layers - 1)
		weights.shared += net->embedding_weights + model->hidden;
	return weights;
}

struct exchange {
	u32 shared, experts; /* ops */
};

/* Of one layer's weights or gradients, among the ranks that have the same part of it. */
static struct exchange exchange(struct stage *stage, const struct transformer *net, u32 layer,
				enum collective_kind kind)
{
	const struct parallel_settings *parallel = stage->parallel;
	struct weights weights = weights_of(net, layer);
	double bytes = kind == COLLECTIVE_ALL_GATHER ? VALUE_BYTES : parallel->gradient_bytes;
	struct exchange ops;

	bytes /= parallel->tensor;
	ops.shared = stage_collective(stage, SLOT_DATA, kind, ceil(weights.shared * bytes),
				      stage_manner(stage));
	ops.experts = stage_collective(stage, SLOT_EXPERT_DATA, kind,
				       ceil(weights.experts * bytes / parallel->expert),
				       stage_manner(stage));
	return ops;
}

static void await_exchange(struct stage *stage, struct exchange ops)
{
	stage_await(stage, ops.shared);
	stage_await(stage, ops.experts);
}

static void reduce_gradients(struct stage *stage, const struct transformer *net, u32 layer)
{
	exchange(stage, net, layer,
		 stage->parallel->sharding == SHARDING_NONE ? COLLECTIVE_ALL_REDUCE
							    : COLLECTIVE_REDUCE_SCATTER);
}

/* Between blocks each tensor rank holds its part of the sequence, and within one all of it. */
static void block(struct stage *stage, enum work work, u64 forward_ps, u64 bytes)
{
	stage_collective(stage, SLOT_TENSOR, COLLECTIVE_ALL_GATHER, bytes, BLOCKING);
	stage_compute(stage, work, forward_ps * (work == WORK_BACKWARD ? BACKWARD_FACTOR : 1));
	stage_collective(stage, SLOT_TENSOR, COLLECTIVE_REDUCE_SCATTER, bytes, BLOCKING);
}

static void route_tokens(struct stage *stage, const struct transformer *net)
{
	stage_collective(stage, SLOT_EXPERT, COLLECTIVE_ALL_TO_ALL,
			 net->routed_bytes / stage->parallel->tensor, BLOCKING);
}

static void run_layer(struct stage *stage, const struct transformer *net, enum work work)
{
	if (work == WORK_FORWARD)
		block(stage, work, net->attention_ps, net->activation_bytes);
	route_tokens(stage, net);
	block(stage, work, net->feed_forward_ps, net->routed_bytes);
	route_tokens(stage, net);
	if (work == WORK_BACKWARD)
		block(stage, work, net->attention_ps, net->activation_bytes);
}

/* Where weights are to be gathered, a layer's are asked for as the one before it begins. */
static void run_pass(struct stage *stage, const struct transformer *net, enum work work,
		     bool gathers, bool reduces)
{
	struct layers layers = layers_of(stage, net);
	u32 count = layers.end - layers.first;
	u32 layer = work == WORK_FORWARD ? layers.first : layers.end - 1;
	int step = work == WORK_FORWARD ? 1 : -1;
	struct exchange weights = { OP_NONE, OP_NONE };

	if (gathers)
		weights = exchange(stage, net, layer, COLLECTIVE_ALL_GATHER);
	for (u32 i = 0; i < count; i++, layer += step) {
		await_exchange(stage, weights);
		if (gathers && i + 1 < count)
			weights = exchange(stage, net, layer + step, COLLECTIVE_ALL_GATHER);
		run_layer(stage, net, work);
		if (reduces)
			reduce_gradients(stage, net, layer);
	}
}

static void before(struct stage *stage, const void *context)
{
	struct layers layers = layers_of(stage, context);

	if (stage->parallel->sharding == SHARDING_OPTIMIZER && !stage->parallel->overlap)
		for (u32 layer = layers.first; layer < layers.end; layer++)
			exchange(stage, context, layer, COLLECTIVE_ALL_GATHER);
}

static void forward(struct stage *stage, const void *context, u32 microbatch)
{
	const struct parallel_settings *parallel = stage->parallel;
	bool once = parallel->sharding == SHARDING_OPTIMIZER && parallel->overlap && !microbatch;

	run_pass(stage, context, WORK_FORWARD, once || parallel->sharding == SHARDING_FULL, false);
}

static void backward(struct stage *stage, const void *context, u32 microbatch)
{
	const struct transformer *net = context;
	bool full = stage->parallel->sharding == SHARDING_FULL;
	bool last = microbatch == net->workload->microbatches - 1;

	run_pass(stage, net, WORK_BACKWARD, full, full || (last && stage->parallel->overlap));
}

static void after(struct stage *stage, const void *context)
{
	struct layers layers = layers_of(stage, context);

	if (stage->parallel->sharding != SHARDING_FULL && !stage->parallel->overlap)
		for (u32 layer = layers.end; layer-- > layers.first;)
			reduce_gradients(stage, context, layer);
}

static struct transformer measure(const struct workload *workload, double flops)
{
	const struct model_settings *model = &workload->model;
	double hidden = model->hidden,
	       tokens = (double)workload->sequence * workload->microbatch_size;
	double attention = 2 * hidden * hidden * (model->heads + model->kv_heads) / model->heads;
	double expert = (model->gated ? 3 : 2) * hidden * model->feed_forward;
	bool sparse = model->experts > 1;
	double router = sparse ? hidden * model->experts : 0,
	       embedding = hidden * model->vocabulary;
	double ps_per_weight =
		FLOPS_PER_WEIGHT * tokens * PS_PER_S / flops / workload->parallel.tensor;
	u64 activation_bytes = tokens * hidden * VALUE_BYTES;

	return (struct transformer){
		.workload = workload,
		.layer = { attention + 2 * hidden + router + (sparse ? 0 : expert),
			   sparse ? expert * model->experts : 0 },
		.embedding_weights = embedding,
		/* Each token meets a key and a value at every position. */
		.attention_ps =
			compute_ps(ps_per_weight * (attention + 2 * hidden * workload->sequence)),
		/* Jobs balance their stages, so every layer shares the output layer's work. */
		.feed_forward_ps =
			compute_ps(ps_per_weight * (router + expert * model->active_experts +
						    embedding / model->layers)),
		.activation_bytes = activation_bytes,
		.routed_bytes = activation_bytes *
				(workload->parallel.expert > 1 ? model->active_experts : 1),
	};
}

struct graph *transformer_graph(const struct workload *workload, double flops, struct error *err)
{
	struct transformer net = measure(workload, flops);
	struct passes passes = { &net,
				 workload->microbatches,
				 net.activation_bytes / workload->parallel.tensor,
				 before,
				 forward,
				 backward,
				 after };
	struct graph *graph = stages_build(&workload->parallel, &passes);

	graph->from_flops = true;
	for (u32 layer = 0; layer < workload->model.layers; layer++)
		graph->parameters += weights_of(&net, layer).shared + net.layer.experts;
	return graph_finish(graph, err);
}
