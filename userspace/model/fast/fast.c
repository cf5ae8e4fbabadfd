// SPDX-License-Identifier: MIT
/* Joins the two ways of skipping to the agent, and says in the result what they left out. */
#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "model/fast/state.h"

#define MOST_STRETCHES 256

int fast_check(const struct lab *lab, struct error *err)
{
	if (lab_has_real_hosts(lab) || lab->attach)
		return refuse(err, "--fast cannot skip what real hosts send; leave it out, or use "
				   "built-in hosts alone");
	if (lab->sflow.enabled)
		return refuse(err, "sflow cannot sample the frames that --fast skips; leave out "
				   "--fast, or add --set sflow=off");
	if (lab->dilation > 0)
		return refuse(err, "--fast does not keep to the wall clock; leave out either it or "
				   "the lab's dilation");
	return 0;
}

static void join_stretches(struct fast *fast)
{
	u32 count = 1;

	for (u32 i = 1; i < fast->stretch_count; i++)
		if (fast->stretches[i].start_ps >
		    fast->stretches[count - 1].end_ps + fast->joining_ps)
			fast->stretches[count++] = fast->stretches[i];
		else
			fast->stretches[count - 1].end_ps = fast->stretches[i].end_ps;
	fast->stretch_count = count;
}

void fast_note_stretch(struct fast *fast, u64 start_ps, u64 end_ps)
{
	while (fast->stretch_count &&
	       fast->stretches[fast->stretch_count - 1].end_ps + fast->joining_ps >= start_ps)
		start_ps = min_u64(start_ps, fast->stretches[--fast->stretch_count].start_ps);
	fast->stretches[fast->stretch_count++] = (struct stretch){ start_ps, end_ps };
	while (fast->stretch_count == MOST_STRETCHES) {
		fast->joining_ps = max_u64(2 * fast->joining_ps, PS_PER_US);
		join_stretches(fast);
	}
}

static json_t *list_stretches(const struct fast *fast)
{
	json_t *list = json_array();

	for (u32 i = 0; i < fast->stretch_count; i++) {
		json_t *entry = json_append_object(list);

		json_set_count(entry, "start_ns", fast->stretches[i].start_ps / PS_PER_NS);
		json_set_count(entry, "end_ns", fast->stretches[i].end_ps / PS_PER_NS);
	}
	return list;
}

static void describe(struct service *self, struct agent *agent, json_t *result)
{
	const struct fast *fast = (struct fast *)self;
	u64 bytes = fast->closed_bytes;
	json_t *entry = json_object();

	for (u32 qp = 1; qp < agent->capacity.qps; qp++)
		if (slots_holder(agent->traffic->slots, qp))
			bytes += fast->tables->responders[qp].received_bytes;
	json_set_real(entry, "skipped_share",
		      bytes ? (double)fast->skipped_bytes / (double)bytes : 0);
	json_set_count(entry, "steady_stretches", fast->steady_stretches);
	json_set_count(entry, "steady_ns", fast->tables->clock->skipped_ps / PS_PER_NS);
	json_set_count(entry, "played_phases", fast->played_phases);
	json_set_count(entry, "repeated_phases", fast->repeated_phases);
	json_object_set_new(entry, "stretches", list_stretches(fast));
	json_object_set_new(result, "fast_forward", entry);
}

static int look(struct service *self, struct agent *agent, struct error *err)
{
	(void)agent, (void)err;
	steady_look(((struct fast *)self)->steady);
	return 0;
}

static int finish(struct service *self, struct agent *agent, struct error *err)
{
	(void)agent, (void)err;
	fast_forget((struct fast *)self);
	return 0;
}

static void release(struct service *self)
{
	struct fast *fast = (struct fast *)self;

	fast->agent->fast = fast->agent->traffic->fast = NULL;
	steady_free(fast->steady);
	repeats_free(fast->repeats);
	free(fast->stretches);
	free(fast);
}

void fast_start(struct agent *agent)
{
	struct fast *fast = xcalloc(1, sizeof(*fast));

	fast->service = (struct service){
		.on_time = look, .finish = finish, .describe = describe, .free = release
	};
	fast->agent = agent;
	fast->tables = agent->fabric->tables;
	fast->stretches = xcalloc(MOST_STRETCHES, sizeof(*fast->stretches));
	fast->steady = steady_new(fast);
	fast->repeats = repeats_new(fast);
	agent->fast = agent->traffic->fast = fast;
	agent_add_service(agent, &fast->service);
}

bool fast_is_coasting(const struct fast *fast)
{
	return fast && steady_is_coasting(fast->steady);
}

void fast_coast(struct fast *fast, u64 until_ps)
{
	fast->tables->clock->skipped_ps += until_ps - agent_now_ps(fast->agent);
	fast->agent->traffic->skipped_ps = fast->tables->clock->skipped_ps;
}

void fast_settle(struct fast *fast)
{
	if (!fast)
		return;
	steady_settle(fast->steady);
	repeats_settle(fast->repeats);
}

void fast_stir(struct fast *fast)
{
	if (fast)
		steady_stir(fast->steady);
}

void fast_forget(struct fast *fast)
{
	fast_stir(fast);
	if (fast)
		repeats_forget(fast->repeats);
}

void fast_note_flow(struct fast *fast)
{
	if (fast)
		repeats_review_all(fast->repeats);
}

u64 fast_skipped_hops(const struct fast *fast)
{
	return fast ? fast->skipped_hops : 0;
}

void fast_note_closed(struct fast *fast, u32 qp)
{
	if (fast)
		fast->closed_bytes += fast->tables->responders[qp].received_bytes;
}
