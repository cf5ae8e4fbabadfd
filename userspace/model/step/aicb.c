// SPDX-License-Identifier: MIT
/*
 * The workload files that AICB writes for SimAI: a line of settings, a count, and a line for each
 * layer. They describe one rank of one stage, with its microbatches one after another.
 */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "model/step/sources.h"
#include "model/step/stage.h"

/* Spreadsheets may save commas or semicolons for tabs, and quote every cell. */
#define SEPARATORS " \t,;\""
#define COLUMNS 12
/* Over all stages. */
#define MAX_LAYERS 1000000

enum phase_kind {
	PHASE_FORWARD,
	PHASE_INPUT_GRADIENT,
	PHASE_WEIGHT_GRADIENT,
	PHASES
};

struct layer {
	struct layer_phase {
		u64 time_ps, bytes;
		enum collective_kind kind;
		enum slot slot;
	} phases[PHASES];
	u64 update_ps;
	bool opens_microbatch;
};

struct aicb {
	char *cursor;
	u32 line;
	u64 tensor, expert, pipeline, microbatches, ranks, boundary_bytes;
	struct layer *layers;
	u32 layer_count;
	u32 first, length; /* microbatch i is `length` layers from first + i * length */
};

static void aicb_release(struct aicb *aicb)
{
	free(aicb->layers);
}

static char *next_line(struct aicb *aicb)
{
	char *line;

	for (u32 passed = 1; (line = text_next_line(&aicb->cursor)); passed++) {
		if (!line[strspn(line, SEPARATORS)])
			continue;
		aicb->line += passed;
		return line;
	}
	return NULL;
}

static char *next_word(char **line)
{
	return *line ? strtok_r(*line, SEPARATORS, line) : NULL;
}

/* AICB writes some whole numbers as 100.0. */
static int parse_amount(const char *text, double *amount, struct error *err)
{
	if (has_dotted_thousands(text))
		return refuse(err, "'%.40s' " DOTTED_THOUSANDS, text);
	if (parse_number(text, amount, err))
		return -1;
	return *amount > 1e18 ? refuse(err, "'%.40s' is too large", text) : 0;
}

static int read_setting(struct aicb *aicb, char *name, const char *text, struct error *err)
{
	u64 recomputed = 0, layers_in_stage;
	const struct {
		const char *name;
		u64 *value;
	} settings[] = {
		{ "model_parallel_NPU_group", &aicb->tensor },
		{ "ep", &aicb->expert },
		{ "pp", &aicb->pipeline },
		{ "vpp", &layers_in_stage },
		{ "ga", &aicb->microbatches },
		{ "all_gpus", &aicb->ranks },
		{ "pp_comm", &aicb->boundary_bytes },
		{ "checkpoints", &recomputed },
		{ "checkpoint_initiates", &recomputed },
	};
	double value;

	name[strcspn(name, ":")] = '\0';
	for (u32 i = 0; i < ARRAY_SIZE(settings); i++) {
		if (strcmp(name, settings[i].name) != 0)
			continue;
		if (!text)
			return refuse(err, "%s has no value", name);
		if (parse_amount(text, &value, err))
			return error_prefix(err, "%s: ", name);
		*settings[i].value = value;
		return recomputed ? refuse(err,
					   "%s: layers that are computed again are not "
					   "modelled; write the file without them",
					   name)
				  : 0;
	}
	return refuse(err, "the setting '%.40s' is unknown", name);
}

/* Nothing is quoted until the file is known to be AICB's: a lab could name any file of root's. */
static int read_settings(struct aicb *aicb, struct error *err)
{
	char *line = next_line(aicb), *word = next_word(&line);

	if (!word || (strcmp(word, "HYBRID_TRANSFORMER_FWD_IN_BCKWD") != 0 &&
		      strcmp(word, "HYBRID_TRANSFORMER") != 0))
		return refuse(err, "expected an AICB workload for SimAI, which begins with "
				   "HYBRID_TRANSFORMER_FWD_IN_BCKWD");
	while ((word = next_word(&line)))
		if (read_setting(aicb, word, next_word(&line), err))
			return -1;
	if (!aicb->tensor || !aicb->expert || !aicb->pipeline || !aicb->microbatches)
		return refuse(err, "model_parallel_NPU_group is needed, and none of it, ep, pp and "
				   "ga may be 0");
	if (aicb->pipeline > 1 && !aicb->boundary_bytes)
		return refuse(err, "pp is %llu, but no pp_comm gives the bytes between stages",
			      aicb->pipeline);
	return 0;
}

/* Without a suffix, weight gradients go among the data ranks and the rest among tensor ranks. */
static int parse_collective(const char *text, enum slot plain, struct layer_phase *phase,
			    struct error *err)
{
	static const char *const names[] = { [COLLECTIVE_ALL_REDUCE] = "ALLREDUCE",
					     [COLLECTIVE_ALL_GATHER] = "ALLGATHER",
					     [COLLECTIVE_REDUCE_SCATTER] = "REDUCESCATTER",
					     [COLLECTIVE_ALL_TO_ALL] = "ALLTOALL",
					     [COLLECTIVE_BROADCAST] = "BROADCAST" };
	size_t length = strcspn(text, "_");
	const char *suffix = text + length;

	phase->slot = !strcmp(suffix, "_EP")	  ? SLOT_EXPERT
		      : !strcmp(suffix, "_DP_EP") ? SLOT_EXPERT_DATA
		      : *suffix			  ? SLOTS
						  : plain;
	if (!strcmp(text, "NONE")) {
		phase->bytes = 0;
		return 0;
	}
	for (u32 kind = 0; phase->slot != SLOTS && kind < ARRAY_SIZE(names); kind++) {
		phase->kind = kind;
		if (names[kind] && strlen(names[kind]) == length &&
		    !strncmp(text, names[kind], length))
			return 0;
	}
	return refuse(err,
		      "'%.40s' is unknown; expected NONE, or ALLREDUCE, ALLGATHER, "
		      "REDUCESCATTER, ALLTOALL or BROADCAST, alone or with _EP or _DP_EP",
		      text);
}

/* A name, a column that SimAI ignores, each phase's time, collective and size, and an update. */
static int read_layer(char *line, struct layer *layer, struct error *err)
{
	char *words[COLUMNS], *word;
	double time_ns, bytes;
	u32 count = 0;

	for (; (word = next_word(&line)); count++)
		if (count < COLUMNS)
			words[count] = word;
	if (count != COLUMNS)
		return refuse(err, "a layer has %d columns, and this has %u", COLUMNS, count);
	layer->opens_microbatch = !strcmp(words[0], "embedding_layer");
	for (u32 i = 0; i < PHASES; i++) {
		char **columns = &words[2 + 3 * i];

		if (parse_amount(columns[0], &time_ns, err) ||
		    parse_amount(columns[2], &bytes, err))
			return -1;
		layer->phases[i] = (struct layer_phase){ compute_ps(time_ns * PS_PER_NS), bytes };
		if (parse_collective(columns[1],
				     i == PHASE_WEIGHT_GRADIENT ? SLOT_DATA : SLOT_TENSOR,
				     &layer->phases[i], err))
			return -1;
	}
	if (parse_amount(words[COLUMNS - 1], &time_ns, err))
		return -1;
	layer->update_ps = compute_ps(time_ns * PS_PER_NS);
	return 0;
}

static int read_layers(struct aicb *aicb, struct error *err)
{
	char *line = next_line(aicb), *word = next_word(&line);
	u64 count;

	if (!word || next_word(&line) || parse_count(word, &count, err) || !count)
		return refuse(err, "expected the number of layers");
	if (count > MAX_LAYERS / aicb->pipeline)
		return refuse(err, "%llu stages of %llu layers are more than the limit of %d",
			      aicb->pipeline, count, MAX_LAYERS);
	while ((line = next_line(aicb))) {
		if (aicb->layer_count == count)
			return refuse(err, "this is beyond the %llu layers that the file announces",
				      count);
		if (read_layer(line, ARRAY_APPEND(aicb->layers, aicb->layer_count), err))
			return -1;
	}
	if (aicb->layer_count < count)
		return refuse(err, "the file ends after %u of its %llu layers", aicb->layer_count,
			      count);
	return 0;
}

static int check_ranks(const struct aicb *aicb, u32 hosts, struct error *err)
{
	double unit = (double)aicb->tensor * (double)aicb->pipeline * (double)aicb->expert;

	if (aicb->ranks > LAB_MAX_HOSTS)
		return refuse(err,
			      "it is for %llu GPUs, and a lab has at most %d hosts; write it "
			      "for fewer, or lower its all_gpus",
			      aicb->ranks, LAB_MAX_HOSTS);
	if (aicb->ranks && aicb->ranks != hosts)
		return refuse(err,
			      "it is for %llu GPUs, and the entry has %u hosts; give it as many",
			      aicb->ranks, hosts);
	if (unit > hosts || hosts % (u32)unit)
		return refuse(err,
			      "model_parallel_NPU_group %llu x pp %llu x ep %llu needs a multiple "
			      "of %.0f hosts, and the entry has %u",
			      aicb->tensor, aicb->pipeline, aicb->expert, unit, hosts);
	return 0;
}

/* Only a pipeline needs them told apart. Without one, the file is played as it stands. */
static int find_microbatches(struct aicb *aicb, struct error *err)
{
	u32 found = 0;
	bool even = true;

	aicb->length = aicb->layer_count;
	if (aicb->pipeline == 1) {
		aicb->microbatches = 1;
		return 0;
	}
	for (u32 i = 0; i < aicb->layer_count; i++) {
		if (!aicb->layers[i].opens_microbatch)
			continue;
		if (found == 0)
			aicb->first = i;
		if (found <= 1)
			aicb->length = found ? i - aicb->first : aicb->layer_count - i;
		even &= i == aicb->first + found++ * aicb->length;
	}
	if (even && found == aicb->microbatches &&
	    aicb->first + found * aicb->length <= aicb->layer_count)
		return 0;
	return refuse(err,
		      "a pipeline needs its %llu microbatches (ga) to be equally long, and each "
		      "to begin with an embedding_layer; there are %u of those",
		      aicb->microbatches, found);
}

static void run_phase(struct stage *stage, const struct layer *layer, enum phase_kind which)
{
	const struct layer_phase *phase = &layer->phases[which];

	stage_compute(stage, which == PHASE_FORWARD ? WORK_FORWARD : WORK_BACKWARD, phase->time_ps);
	stage_collective(stage, phase->slot, phase->kind, phase->bytes,
			 which == PHASE_WEIGHT_GRADIENT ? IN_BACKGROUND : BLOCKING);
}

static void run_forward(struct stage *stage, const struct aicb *aicb, u32 first, u32 end)
{
	for (u32 i = first; i < end; i++)
		run_phase(stage, &aicb->layers[i], PHASE_FORWARD);
}

static void run_backward(struct stage *stage, const struct aicb *aicb, u32 first, u32 end)
{
	for (u32 i = end; i-- > first;) {
		run_phase(stage, &aicb->layers[i], PHASE_INPUT_GRADIENT);
		run_phase(stage, &aicb->layers[i], PHASE_WEIGHT_GRADIENT);
		stage_compute(stage, WORK_BACKWARD, aicb->layers[i].update_ps);
	}
}

static u32 start_of(const struct aicb *aicb, u32 microbatch)
{
	return aicb->first + microbatch * aicb->length;
}

static void before(struct stage *stage, const void *context)
{
	run_forward(stage, context, 0, start_of(context, 0));
}

static void forward(struct stage *stage, const void *context, u32 microbatch)
{
	run_forward(stage, context, start_of(context, microbatch),
		    start_of(context, microbatch + 1));
}

static void backward(struct stage *stage, const void *context, u32 microbatch)
{
	run_backward(stage, context, start_of(context, microbatch),
		     start_of(context, microbatch + 1));
}

static void after(struct stage *stage, const void *context)
{
	const struct aicb *aicb = context;
	u32 rest = start_of(aicb, aicb->microbatches);

	run_forward(stage, aicb, rest, aicb->layer_count);
	run_backward(stage, aicb, rest, aicb->layer_count);
	run_backward(stage, aicb, 0, aicb->first);
}

struct graph *aicb_graph(char *text, const char *origin, u32 ranks, struct error *err)
{
	CLEANUP(aicb_release)
	struct aicb aicb = { text, .expert = 1, .pipeline = 1, .microbatches = 1 };

	if (read_settings(&aicb, err) || read_layers(&aicb, err)) {
		error_prefix(err, "%s:%llu: ", origin, max_u64(aicb.line, 1));
		return NULL;
	}
	if (find_microbatches(&aicb, err) || check_ranks(&aicb, ranks, err)) {
		error_prefix(err, "%s: ", origin);
		return NULL;
	}
	struct parallel_settings parallel = { .tensor = aicb.tensor,
					      .pipeline = aicb.pipeline,
					      .data = ranks / aicb.tensor / aicb.pipeline,
					      .expert = aicb.expert,
					      .placement = PLACEMENT(TENSOR, DATA, PIPELINE),
					      .overlap = true };
	struct passes passes = { &aicb,	 aicb.microbatches, aicb.boundary_bytes,
				 before, forward,	    backward,
				 after };

	return graph_finish(stages_build(&parallel, &passes), err);
}
