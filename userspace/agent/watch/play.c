// SPDX-License-Identifier: MIT
/* Starts traffic and slows the clock in one step, so that a refusal leaves both as they were. */
#include "agent/control/control.h"
#include "agent/journal/persistent.h"
#include "base/json.h"
#include "base/memory.h"
#include "lab/resolve/after.h"

static void take_back(struct agent *agent, u32 count)
{
	struct error logged;

	for (u32 i = agent->started_count - count; i < agent->started_count; i++)
		agent_stop_traffic(agent, agent->started[i]->name, &logged);
}

static int replay_own_traffic(struct agent *agent, struct error *err)
{
	const struct lab *lab = agent->first_lab;
	/* `after` means the latest traffic of a name, which must be this replay's. */
	CLEANUP(order_free) struct order order = after_order(lab);

	if (!lab->workload_count)
		return refuse(err, "the lab file has no traffic to replay");
	for (u32 i = 0; i < lab->workload_count; i++) {
		CLEANUP(freep) char *path = xasprintf("traffic.%u", order.items[i]);
		CLEANUP(freep) char *entry = doc_lookup(lab->doc, path);

		if (!agent_start_traffic(agent, entry, err)) {
			take_back(agent, i);
			return -1;
		}
	}
	return 0;
}

int request_play(struct control_call *call, struct error *err)
{
	const char *entry = json_get_text_or_null(call->request, "entry");
	struct agent *agent = call->agent;
	struct pacer before = agent->pacer;

	/* No fabric time passes between the two. */
	if (request_pace(call, err))
		return -1;
	if (entry ? agent_start_traffic(agent, entry, err) != NULL
		  : !replay_own_traffic(agent, err))
		return 0;
	agent_pace(agent, before.dilation, before.paused);
	return -1;
}
