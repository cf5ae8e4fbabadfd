// SPDX-License-Identifier: MIT
#include "lab/resolve/step.h"

#include "base/memory.h"

/* Layers times microbatches. Each is some twenty operations in the step's graph. */
#define MAX_LAYER_PASSES 200000

struct step_entry {
	const struct traffic_spec *spec;
	struct workload *workload;
	struct error *err;
};

#define REFUSE(entry, setting, format, ...)                                                        \
	node_refuse((setting).at ?: (entry)->spec->training.enabled.at, (entry)->err,              \
		    "%.60s: " format, (entry)->workload->name, ##__VA_ARGS__)

static int check_model(const struct step_entry *entry)
{
	const struct model_spec *spec = &entry->spec->training;
	struct model_settings *model = &entry->workload->model;
	const char *missing = !model->layers	     ? "layers"
			      : !model->hidden	     ? "hidden"
			      : !model->feed_forward ? "feed_forward"
			      : !model->heads	     ? "heads"
			      : !model->vocabulary   ? "vocabulary"
						     : NULL;

	if (missing)
		return REFUSE(entry, spec->enabled,
			      "training: '%s' is missing; give it, or start from a 'preset'",
			      missing);
	if (!model->kv_heads)
		model->kv_heads = model->heads;
	if (model->hidden % model->heads)
		return REFUSE(entry, spec->heads, "%u heads do not divide hidden, %u", model->heads,
			      model->hidden);
	if (model->heads % model->kv_heads)
		return REFUSE(entry, spec->kv_heads, "%u kv_heads do not divide the %u heads",
			      model->kv_heads, model->heads);
	if (model->active_experts > model->experts)
		return REFUSE(entry, spec->active_experts,
			      "active_experts is more than the %u experts", model->experts);
	if (model->layers * entry->workload->microbatches > MAX_LAYER_PASSES)
		return REFUSE(entry, entry->spec->microbatches,
			      "layers x microbatches is more than the limit of %d",
			      MAX_LAYER_PASSES);
	return 0;
}

/* Without `hosts`, a step takes as many of the lab's as it needs. */
static int place_ranks(const struct step_entry *entry)
{
	struct workload *workload = entry->workload;
	struct parallel_settings *parallel = &workload->parallel;
	const struct setting *data = &entry->spec->parallel.data, *hosts = &entry->spec->hosts;
	u32 copy = parallel->tensor * parallel->pipeline;

	if (!data->at)
		parallel->data = max_u64(workload->from.count / copy, 1);

	u64 ranks = (u64)copy * parallel->data;

	if (ranks > workload->from.count ||
	    (ranks < workload->from.count && (hosts->at || !data->at)))
		return REFUSE(entry, *data,
			      "tensor %u x pipeline %u x data %u is %llu ranks, and there "
			      "are %u hosts; change 'parallel' or 'hosts'",
			      parallel->tensor, parallel->pipeline, parallel->data, ranks,
			      workload->from.count);
	workload->from.count = workload->to.count = ranks;
	return 0;
}

static int check_parallel(const struct step_entry *entry)
{
	const struct parallel_spec *spec = &entry->spec->parallel;
	const struct parallel_settings *parallel = &entry->workload->parallel;
	const struct model_settings *model = &entry->workload->model;

	if (model->heads % parallel->tensor)
		return REFUSE(entry, spec->tensor, "tensor %u does not divide the model's %u heads",
			      parallel->tensor, model->heads);
	if (parallel->pipeline > model->layers)
		return REFUSE(entry, spec->pipeline,
			      "pipeline %u is more than the model's %u layers", parallel->pipeline,
			      model->layers);
	if (parallel->expert > 1 && model->experts == 1)
		return REFUSE(entry, spec->expert, "the model has no experts; leave 'expert' out");
	if (model->experts % parallel->expert)
		return REFUSE(entry, spec->expert,
			      "expert %u does not divide the model's %u experts", parallel->expert,
			      model->experts);
	if (parallel->data % parallel->expert)
		return REFUSE(entry, spec->expert,
			      "expert %u does not divide data, %u, whose ranks it is made of",
			      parallel->expert, parallel->data);
	return 0;
}

int step_resolve(const struct lab *lab, const struct traffic_spec *spec, struct workload *workload,
		 struct error *err)
{
	struct step_entry entry = { spec, workload, err };

	workload->efficiency_given = spec->efficiency.at;
	if (spec->trace.at) {
		workload->trace = xstrdup(spec->trace.at->text);
		return 0;
	}
	if (!lab->gpu.name)
		return REFUSE(
			&entry, spec->training.enabled,
			"'training' needs the lab's 'gpu', such as h100, for its compute rate");
	return check_model(&entry) || place_ranks(&entry) ? -1 : check_parallel(&entry);
}
