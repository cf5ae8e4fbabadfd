// SPDX-License-Identifier: MIT
/* Starting and stopping traffic on a running lab. */
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "base/memory.h"

/* The reader numbers a nameless entry as if it came right after the lab's own. */
static void number_if_nameless(const struct agent *agent, struct workload *workload)
{
	CLEANUP(freep) char *first = xasprintf("traffic.%u", agent->lab->workload_count);

	if (strcmp(workload->name, first) != 0)
		return;
	free(workload->name);
	workload->name = xasprintf("traffic.%u", agent->lab->workload_count + agent->started_count);
}

const struct workload *agent_start_traffic(struct agent *agent, const char *entry,
					   struct error *err)
{
	CLEANUP(freep) struct workload *workload = xcalloc(1, sizeof(*workload));
	struct workload *kept = workload;

	if (lab_parse_workload(agent->lab, entry, workload, err))
		return NULL;
	number_if_nameless(agent, workload);
	if (traffic_add(agent->traffic, workload, agent_now_ps(agent), err)) {
		workload_free(workload);
		return NULL;
	}
	*ARRAY_APPEND(agent->started, agent->started_count) = kept;
	workload = NULL;
	/* The next check was put off while the fabric was idle. */
	agent->health.due_ps = agent_now_ps(agent);
	return kept;
}

int agent_stop_traffic(struct agent *agent, const char *name, struct error *err)
{
	return traffic_stop(agent->traffic, name, agent_now_ps(agent), err);
}
