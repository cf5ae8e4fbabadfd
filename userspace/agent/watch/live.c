// SPDX-License-Identifier: MIT
#include "agent/watch/live.h"

#include <stdlib.h>

#include "agent/control/control.h"
#include "agent/journal/persistent.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "report/record/recorder.h"
#include "report/record/recording.h"

/* These go by the wall clock, so that the page moves at one pace whatever the dilation. */
#define SAMPLE_NS 80000000ULL
#define UNWATCHED_NS 90000000000ULL /* longer than a browser lets a hidden page sleep */
#define SHOWN_SAMPLES 250
#define SHOWN_SERIES 10
#define SHOWN_WORKLOADS 8
#define USUAL_PRIORITY 3

struct live {
	struct service service;
	struct sampler *sampler; /* NULL while nobody watches */
	u64 started_wall_ns;	 /* tells this lab from an earlier one of its name */
	u64 sampled_wall_ns, asked_wall_ns;
	double dilation; /* at the last sample */
};

static int live_serve(struct service *self, struct agent *agent, struct error *err)
{
	struct live *live = (struct live *)self;

	(void)err;
	/* A change of speed ends a sample, or a long one would take in the start of slow motion. */
	if (!live->sampler || (agent->served_wall_ns < live->sampled_wall_ns + SAMPLE_NS &&
			       live->dilation == agent->pacer.dilation))
		return 0;
	live->dilation = agent->pacer.dilation;
	live->sampled_wall_ns = agent->served_wall_ns;
	sampler_take(live->sampler, agent->fabric, agent->lab);
	if (live->sampler->length == live->sampler->capacity)
		sampler_forget_older_half(live->sampler);
	if (agent->served_wall_ns > live->asked_wall_ns + UNWATCHED_NS) {
		sampler_free(live->sampler);
		live->sampler = NULL;
	}
	return 0;
}

static void live_note_report(struct service *self, struct agent *agent, const struct report *report)
{
	struct live *live = (struct live *)self;

	if (live->sampler)
		sampler_take_report(live->sampler, agent->fabric, agent->lab, report);
}

static void live_free(struct service *self)
{
	sampler_free(((struct live *)self)->sampler);
	free(self);
}

void live_start(struct agent *agent)
{
	struct live *live = xcalloc(1, sizeof(*live));

	live->service = (struct service){ .serve = live_serve,
					  .on_report = live_note_report,
					  .free = live_free };
	live->started_wall_ns = wall_ns();
	agent_add_service(agent, &live->service);
}

/* How the lab file spells the keys that controls set, so that each can be put back exactly. */
static json_t *describe_written(const struct lab *lab)
{
	static const char *const keys[] = {
		"switch.ecn",
		"switch.ecn.kmin",
		"switch.ecn.kmax",
		"switch.ecn.pmax",
		"switch.buffer.alpha",
		"switch.buffer.static",
		"switch.buffer.headroom",
		"switch.watchdog",
		"nic.dcqcn",
		"nic.dcqcn.rpg_ai_rate",
		"nic.dcqcn.rpg_time_reset",
	};
	json_t *written = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		CLEANUP(freep) char *text = doc_lookup(lab->doc, keys[i]);

		json_set_text_or_null(written, keys[i], text);
	}
	return written;
}

/* What the page's controls show: the settings of the first host and its switch port. */
static json_t *describe_settings(const struct lab *lab)
{
	const struct lab_port *port = &lab->ports[lab->ports[lab->nodes->first_port].peer];
	const struct dcqcn_settings *dcqcn = &lab->nodes->nic.dcqcn;
	u8 lossless = port_lossless_priorities(&port->settings);
	const struct class_settings *class =
		&port->settings.classes[lossless ? __builtin_ctz(lossless) : USUAL_PRIORITY];
	json_t *settings =
		json_pack("{sb sf sb sb sb sf sb si}", "ecn", class->ecn.enabled, "pmax",
			  class->ecn.pmax, "pfc", lossless && !port->settings.credit_bytes,
			  "watchdog", port->settings.watchdog.enabled, "dcqcn", dcqcn->enabled,
			  "alpha", class->buffer.alpha, "real_hosts", lab_has_real_hosts(lab),
			  "balancing", lab->nodes[port->node].sw.balancing.mode);

	json_set_flag(settings, "other_controller", lab->nodes->nic.controller > CONTROLLER_DCQCN);
	json_set_count(settings, "kmin_bytes", class->ecn.kmin_bytes);
	json_set_count(settings, "kmax_bytes", class->ecn.kmax_bytes);
	json_set_count(settings, "headroom_bytes", class->buffer.headroom_bytes);
	json_set_count(settings, "increase_bps", dcqcn->rpg_ai_rate_bps);
	json_set_count(settings, "increase_period_ns", dcqcn->rpg_time_reset_ps / PS_PER_NS);
	json_object_set_new(settings, "written", describe_written(lab));
	return settings;
}

static json_t *describe_running(const struct agent *agent)
{
	json_t *names = json_array();
	u32 count = 0;

	for (u32 i = 0; i < agent_workload_count(agent); i++)
		if (agent_workload(agent, i) && agent_workload_runs(agent, i) &&
		    count++ < SHOWN_WORKLOADS)
			json_array_append_new(names, json_string(agent_workload(agent, i)->name));
	return json_pack("{si so}", "count", count, "first", names);
}

int request_samples(struct control_call *call, struct error *err)
{
	struct agent *agent = call->agent;
	struct live *live = (struct live *)agent_find_service(agent, live_free);
	json_t *busy, *paused;

	if (!live)
		return fail(err, "this lab's agent takes no samples");
	live->asked_wall_ns = wall_ns();
	if (!live->sampler) {
		live->sampler = sampler_new(agent->fabric, agent->lab, 2 * SHOWN_SAMPLES);
		recorder_admit(agent, live->sampler);
		sampler_start_now(live->sampler, agent->fabric, agent->lab);
	}
	request_status(call, err);
	json_object_set(call->reply, "clock_paused", json_object_get(call->reply, "paused"));
	json_object_update_new(
		call->reply, recording_new(live->sampler, agent->lab, SHOWN_SERIES, SHOWN_SAMPLES));
	json_object_set_new(call->reply, "busy", busy = json_array());
	json_object_set_new(call->reply, "paused", paused = json_array());
	for (u32 port = 0; port < agent->lab->port_count; port++) {
		json_array_append_new(busy, recording_number(live->sampler->ports[port].busy));
		json_array_append_new(paused, recording_number(live->sampler->ports[port].paused));
	}
	json_object_set_new(call->reply, "settings", describe_settings(agent->lab));
	json_object_set_new(call->reply, "own_settings", describe_settings(agent->first_lab));
	json_set_count(call->reply, "workloads", agent->first_lab->workload_count);
	json_object_set_new(call->reply, "running", describe_running(agent));
	json_object_set_new(call->reply, "instance", json_sprintf("%llu", live->started_wall_ns));
	if (json_has(call->request, "topology"))
		json_object_set_new(call->reply, "topology", recording_topology(agent->lab));
	return 0;
}
