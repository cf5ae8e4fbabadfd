// SPDX-License-Identifier: MIT
/* Setting a lab up, changing it, and taking it down. The loop that runs it is in loop.c. */
#include "model/loop/agent.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "model/loop/inputs.h"
#include "model/loop/storage.h"

volatile sig_atomic_t agent_interrupted;

static void note_signal(int number)
{
	agent_interrupted = number;
}

void agent_catch_signals(void)
{
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
	/* A reader that has gone must not keep us from cleaning up. */
	signal(SIGPIPE, SIG_IGN);
}

struct agent *agent_allocate(const struct lab *lab, struct agent_options options)
{
	struct agent *agent = xcalloc(1, sizeof(*agent));

	agent->options = options;
	agent->first_lab = agent->lab = lab;
	agent->reroute_ps = agent->traffic_end_ps = agent->drain_ps = NEVER_PS;
	agent->started_wall_ns = wall_ns();
	agent->cut_links = json_array();
	return agent;
}

int agent_plan(struct agent *agent, struct fabric_plan *plan, struct error *err)
{
	struct traffic_capacity *capacity = &agent->capacity;

	if ((agent->options.fast && fast_check(agent->lab, err)) ||
	    traffic_plan(agent->lab, agent->options.persistent, capacity, err))
		return -1;
	return fabric_plan(plan, agent->lab, agent->options.engine, capacity->qps,
			   capacity->messages, err);
}

int agent_build(struct agent *agent, struct fabric_plan *plan, struct engine *engine,
		struct error *err)
{
	agent->fabric = agent->options.resumed ? fabric_on(engine, plan)
					       : fabric_new(plan, agent->lab, engine, err);
	if (!agent->fabric)
		return -1;
	/* A lab that stays up never runs ahead of the wall clock, so an idle one costs nothing. */
	agent->pacer.dilation =
		agent->lab->dilation > 0 ? agent->lab->dilation : agent->options.persistent;
	agent->traffic = traffic_new(agent->lab, agent->capacity, input_traffic_io(agent), err);
	if (agent->traffic && agent->options.fast)
		fast_start(agent);
	return agent->traffic ? 0 : -1;
}

void agent_free_traffic(struct agent *agent)
{
	traffic_free(agent->traffic);
	for (u32 i = 0; i < agent->started_count; i++) {
		workload_free(agent->started[i]);
		free(agent->started[i]);
	}
	free(agent->started);
	agent->started = NULL;
	agent->forgotten_count += agent->started_count;
	agent->started_count = 0;
}

static void replace_lab(struct agent *agent, const struct lab *lab)
{
	if (agent->lab != agent->first_lab)
		lab_free((struct lab *)agent->lab);
	agent->lab = lab;
}

static void agent_free(struct agent *agent)
{
	if (!agent)
		return;
	while (agent->service_count) {
		struct service *service = agent->services[--agent->service_count];

		service->free(service);
	}
	free(agent->services);
	agent_free_traffic(agent);
	fabric_free(agent->fabric);
	if (agent->machine)
		agent->machine->release(agent);
	health_free(&agent->health);
	replace_lab(agent, NULL);
	lab_freep(&agent->loaded_lab);
	json_decref(agent->cut_links);
	free(agent);
}

void agent_freep(struct agent **agent)
{
	agent_free(*agent);
}

struct agent *agent_abandon(struct agent *agent)
{
	agent->options.persistent = agent->options.resumed;
	agent_free(agent);
	return NULL;
}

void agent_add_service(struct agent *agent, struct service *service)
{
	*ARRAY_APPEND(agent->services, agent->service_count) = service;
}

struct service *agent_find_service(const struct agent *agent, void (*release)(struct service *))
{
	FOR_EACH_SERVICE(service, agent)
		if (service->free == release)
			return service;
	return NULL;
}

static bool routes_may_differ(const struct lab *before, const struct lab *after)
{
	bool weighted = routing_is_weighted(after);

	/* A subnet manager that starts again sweeps, and one that has stopped sees nothing. */
	if (!before->infiniband.sweeps || !after->infiniband.sweeps)
		return after->infiniband.sweeps;
	for (u32 i = 0; i < before->link_count; i++)
		if (before->links[i].up != after->links[i].up ||
		    (weighted && before->links[i].speed_bps != after->links[i].speed_bps))
			return true;
	for (u32 i = before->host_count; i < before->node_count; i++)
		if (before->nodes[i].sw.balancing.weighted != after->nodes[i].sw.balancing.weighted)
			return true;
	return false;
}

static void hold_cut_links_down(const struct agent *agent, struct lab *lab)
{
	for (size_t i = 0; i < json_array_size(agent->cut_links); i++)
		lab->links[json_integer_value(json_array_get(agent->cut_links, i))].up = false;
}

void agent_adopt_lab(struct agent *agent, struct lab *lab, u64 now_ps)
{
	hold_cut_links_down(agent, lab);
	/* Changes that come while routes are converging are taken in by the same computation. */
	if (routes_may_differ(agent->lab, lab))
		agent->reroute_ps = min_u64(agent->reroute_ps, now_ps + lab->route_delay_ps);
	if (!lab->infiniband.sweeps)
		agent->reroute_ps = NEVER_PS;
	traffic_note_change(agent->traffic, lab, now_ps);
	replace_lab(agent, lab);
}

static void note_change(struct agent *agent, char *const *assignments, size_t count,
			const char *node)
{
	json_auto_t *change = json_pack("{ss* sO s[]}", "node", node, "cut_links", agent->cut_links,
					"assignments");
	CLEANUP(freep) char *text = NULL;

	for (size_t i = 0; i < count; i++)
		json_array_append_new(json_object_get(change, "assignments"),
				      json_string(assignments[i]));
	text = json_dumps(change, JSON_COMPACT);
	input_note(agent, ENTRY_CHANGE, 0, text, text ? strlen(text) : 0);
}

static int check_tables(const struct agent *agent, const struct lab *lab, struct error *err)
{
	if (routes_may_differ(agent->lab, lab) && fabric_check_routes(agent->fabric, lab, err))
		return -1;
	return storage_check(agent, lab, err);
}

int agent_change(struct agent *agent, char *const *assignments, size_t count, const char *node,
		 struct error *err)
{
	struct lab *lab = lab_change(agent->lab, assignments, count, node, err);
	bool same;

	if (!lab)
		return -1;
	hold_cut_links_down(agent, lab);
	if (count && agent->options.persistent && check_tables(agent, lab, err)) {
		lab_free(lab);
		return -1;
	}
	note_change(agent, assignments, count, node);
	same = lab_is_unchanged(agent->lab, lab);
	if (!same)
		fast_forget(agent->fast);
	agent_adopt_lab(agent, lab, agent_now_ps(agent));
	/* Merely having every QP look at its settings again can change the order of packets. */
	if (!same) {
		fabric_apply(agent->fabric, lab);
		health_wake(&agent->health, agent->fabric->tables->clock->now_ps);
	}
	input_note(agent, ENTRY_MARK, 0, NULL, 0);
	FOR_EACH_SERVICE(service, agent)
		if (service->on_change)
			service->on_change(service, agent);
	return 0;
}

int agent_cut_links(struct agent *agent, json_t *links, struct error *err)
{
	bool same = json_equal(links, agent->cut_links);

	json_decref(agent->cut_links);
	agent->cut_links = links;
	return same ? 0 : agent_change(agent, NULL, 0, NULL, err);
}

void agent_pace(struct agent *agent, double dilation, bool paused)
{
	input_note(agent, ENTRY_PACE, paused, &dilation, sizeof(dilation));
	pacer_set(&agent->pacer, dilation, paused, agent_now_ps(agent));
}
