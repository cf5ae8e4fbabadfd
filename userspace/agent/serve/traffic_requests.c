// SPDX-License-Identifier: MIT
/* Requests about traffic. */
#include <string.h>

#include "agent/control/control.h"
#include "agent/journal/persistent.h"
#include "base/json.h"
#include "report/results/result.h"

/* Keeps a reply, and the agent that builds it, small. */
#define MAX_LISTED_FLOWS 10000

static const char *chosen_name(const struct control_call *call)
{
	return json_get_text_or_null(call->request, "name");
}

int request_traffic_start(struct control_call *call, struct error *err)
{
	const struct workload *workload =
		agent_start_traffic(call->agent, json_get_text(call->request, "entry"), err);

	if (!workload)
		return -1;
	json_set_text(call->reply, "name", workload->name);
	json_set_count(call->reply, "now_ns", agent_now_ps(call->agent) / PS_PER_NS);
	return 0;
}

int request_traffic_stop(struct control_call *call, struct error *err)
{
	json_set_count(call->reply, "now_ns", agent_now_ps(call->agent) / PS_PER_NS);
	return agent_stop_traffic(call->agent, chosen_name(call), err);
}

static bool is_chosen(const struct agent *agent, u32 number, const char *name)
{
	const struct workload *workload = agent_workload(agent, number);

	return workload && (!name || !strcmp(name, workload->name));
}

int request_traffic_running(struct control_call *call, struct error *err)
{
	const char *name = chosen_name(call);
	const struct agent *agent = call->agent;
	bool known = !name, running = false;

	for (u32 i = 0; i < agent_workload_count(agent); i++) {
		known |= is_chosen(agent, i, name);
		running |= is_chosen(agent, i, name) && agent_workload_runs(agent, i);
	}
	json_set_flag(call->reply, "running", running);
	return known ? 0 : refuse(err, "no traffic is named \"%.60s\"", name);
}

static int add_flow(void *context, json_t *flow)
{
	struct control_call *call = context;
	json_t *flows = json_object_get(call->reply, "flows");

	if (strcmp(json_get_text(flow, "traffic"), chosen_name(call)) != 0)
		return 0;
	if (json_array_size(flows) < MAX_LISTED_FLOWS)
		json_array_append(flows, flow);
	else
		json_add_count(call->reply, "flows_left_out", 1);
	return 0;
}

/* The summary has a row for every workload, and one more for each that is a collective. */
static void copy_rows(struct control_call *call, const json_t *summary)
{
	json_t *workloads = json_array(), *jobs = json_array(), *row, *job;
	size_t i, job_count = 0;

	json_array_foreach(json_object_get(summary, "traffic"), i, row) {
		job = !result_is_job(row)
			      ? NULL
			      : json_array_get(json_object_get(summary, "jobs"), job_count++);
		if (!is_chosen(call->agent, i, chosen_name(call)))
			continue;
		json_set_text(row, "state",
			      agent_workload_runs(call->agent, i) ? "running"
			      : json_has(row, "failure")	  ? "failed"
								  : "ended");
		json_array_append(workloads, row);
		json_array_append(jobs, job);
	}
	json_object_set_new(call->reply, "traffic", workloads);
	json_object_set_new(call->reply, "jobs", jobs);
}

int request_traffic_list(struct control_call *call, struct error *err)
{
	struct agent *agent = call->agent;
	json_auto_t *summary = json_object();

	json_set_count(call->reply, "now_ns", agent_now_ps(agent) / PS_PER_NS);
	if (request_traffic_running(call, err) ||
	    traffic_summarise(agent->traffic, agent_now_ps(agent), summary, err))
		return -1;
	copy_rows(call, summary);
	if (!chosen_name(call))
		return 0;
	json_object_set_new(call->reply, "flows", json_array());
	json_set_count(call->reply, "flows_left_out", 0);
	return traffic_each_flow(agent->traffic, agent_now_ps(agent), add_flow, call, err);
}
