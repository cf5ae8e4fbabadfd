// SPDX-License-Identifier: MIT
/* The table of requests, and those that concern a lab as a whole. */
#include <string.h>
#include <unistd.h>

#include "agent/journal/persistent.h"
#include "agent/metrics/metrics.h"
#include "agent/serve/server.h"
#include "base/json.h"
#include "base/memory.h"
#include "linux/hosts/program_runs.h"

#define MAX_DILATION 1e12

static const struct {
	const char *name;
	int (*handle)(struct control_call *call, struct error *err);
} requests[] = {
#define REQUEST(name) { #name, request_##name },
#include "agent/control/requests.def"
#undef REQUEST
};

int control_dispatch(struct control_call *call, struct error *err)
{
	const char *name = json_get_text(call->request, "request");

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		if (!strcmp(name, requests[i].name))
			return requests[i].handle(call, err);
	return refuse(err, "the agent knows no request '%.60s'; is it of another version?", name);
}

static json_t *failed_programs(const struct agent *agent)
{
	json_auto_t *programs = program_runs_describe(agent);
	json_t *names = json_array(), *program;
	size_t i;

	json_array_foreach(programs, i, program)
		if (json_has(program, "failure"))
			json_array_append(names, json_object_get(program, "name"));
	return names;
}

static void add_failures(const struct agent *agent, json_t *reply)
{
	json_t *traffic = json_array(), *ports = json_array();

	for (u32 i = 0; i < agent_workload_count(agent); i++)
		if (traffic_failure(agent->traffic, i))
			json_array_append_new(traffic, json_string(agent_workload(agent, i)->name));
	for (size_t i = 0; i < json_array_size(agent->cut_links); i++) {
		const struct lab_link *link =
			&agent->lab->links[json_integer_value(json_array_get(agent->cut_links, i))];

		json_array_append_new(ports,
				      json_sprintf("%s/%s", agent->lab->ports[link->ports[0]].name,
						   agent->lab->ports[link->ports[1]].name));
	}
	json_object_set_new(reply, "failed_programs", failed_programs(agent));
	json_object_set_new(reply, "failed_traffic", traffic);
	json_object_set_new(reply, "failed_veths", ports);
}

int request_status(struct control_call *call, struct error *err)
{
	const struct agent *agent = call->agent;

	(void)err;
	json_set_text(call->reply, "name",
		      agent->runtime ? runtime_name(agent->runtime) : agent->lab->name);
	json_set_count(call->reply, "pid", getpid());
	json_set_count(call->reply, "hosts", agent->lab->host_count);
	json_set_count(call->reply, "switches", agent->lab->node_count - agent->lab->host_count);
	json_set_count(call->reply, "now_ns", agent_now_ps(agent) / PS_PER_NS);
	json_set_text(call->reply, "metrics", metrics_address(agent));
	json_set_real(call->reply, "dilation", agent->pacer.dilation);
	json_set_flag(call->reply, "paused", agent->pacer.paused);
	add_failures(agent, call->reply);
	return 0;
}

int request_set(struct control_call *call, struct error *err)
{
	const json_t *list = json_object_get(call->request, "assignments");
	size_t count = json_array_size(list);
	CLEANUP(freep) char **assignments = xcalloc(count + 1, sizeof(*assignments));

	if (!count)
		return refuse(err, "nothing to set; give KEY=VALUE");
	for (size_t i = 0; i < count; i++) {
		assignments[i] = (char *)json_string_value(json_array_get(list, i));
		if (!assignments[i])
			return refuse(err, "each assignment must be text, as KEY=VALUE");
	}
	if (agent_change(call->agent, assignments, count,
			 json_get_text_or_null(call->request, "node"), err))
		return -1;
	json_set_text(call->reply, "warning", call->agent->lab->warning);
	return request_status(call, err);
}

int request_pace(struct control_call *call, struct error *err)
{
	const json_t *paused = json_object_get(call->request, "paused");
	const json_t *given = json_object_get(call->request, "dilation");
	struct agent *agent = call->agent;
	double dilation = given ? json_number_value(given) : agent->pacer.dilation;

	if (given && !(dilation >= 1 && dilation <= MAX_DILATION))
		return refuse(err, "a dilation is from 1 to %g: wall seconds for a fabric second",
			      MAX_DILATION);
	if (paused && !json_is_boolean(paused))
		return refuse(err, "'paused' must be true or false");
	agent_pace(agent, dilation, paused ? json_is_true(paused) : agent->pacer.paused);
	return request_status(call, err);
}

/* Takes over `text`, which is NULL after a failure. */
static int reply_with_text(struct control_call *call, char *text)
{
	CLEANUP(freep) char *owned = text;

	json_set_text(call->reply, "text", owned);
	return owned ? 0 : -1;
}

int request_save(struct control_call *call, struct error *err)
{
	return reply_with_text(call, doc_text(call->agent->lab->doc, err));
}

int request_metrics(struct control_call *call, struct error *err)
{
	(void)err;
	return reply_with_text(call, metrics_text(call->agent));
}
