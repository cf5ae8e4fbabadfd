// SPDX-License-Identifier: MIT
/* Starting and stopping traffic on a running lab. */
#include <stdlib.h>
#include <string.h>

#include "agent/journal/persistent.h"
#include "base/memory.h"
#include "linux/hosts/perftest.h"
#include "linux/hosts/real_traffic.h"

/* The journal starts anew, if it can, once it has reached this share of its limit. */
#define REBASE_DIVISOR 8
/* A lab without a journal forgets ended traffic after so many entries. */
#define MOST_REMEMBERED 4096

const struct workload *agent_workload(const struct agent *agent, u32 number)
{
	const struct lab *lab = agent->first_lab;

	if (number >= lab->workload_count)
		return agent->started[number - lab->workload_count];
	return agent->own_traffic_forgotten ? NULL : &lab->workloads[number];
}

bool agent_workload_runs(const struct agent *agent, u32 number)
{
	const struct workload *workload = agent_workload(agent, number);

	if (workload && perftest_plays(agent->lab, workload))
		return real_traffic_runs(agent);
	return traffic_is_playing(agent->traffic, number);
}

int agent_forget_traffic(struct agent *agent, struct error *err)
{
	struct traffic *fresh =
		traffic_new(agent->first_lab, agent->capacity, input_traffic_io(agent), err);

	if (!fresh)
		return -1;
	agent_free_traffic(agent);
	agent->traffic = fresh;
	traffic_note_change(fresh, agent->lab, 0);
	agent->own_traffic_forgotten = true;
	return traffic_stop(fresh, NULL, 0, err);
}

/* The reader numbers a nameless entry as if it came right after the lab's own. */
static void number_if_nameless(const struct agent *agent, struct workload *workload)
{
	u32 own_count = agent->lab->workload_count;
	CLEANUP(freep) char *first = xasprintf("traffic.%u", own_count);

	if (strcmp(workload->name, first) != 0)
		return;
	free(workload->name);
	workload->name =
		xasprintf("traffic.%u", own_count + agent->forgotten_count + agent->started_count);
}

static int check_workload(const struct agent *agent, const struct workload *workload,
			  struct error *err)
{
	if (!perftest_plays(agent->lab, workload))
		return 0;
	return refuse(err, "soft-RoCE hosts play only the lab file's traffic; run ib_write_bw on "
			   "them with 'rocelab exec'");
}

const struct workload *agent_add_workload(struct agent *agent, const char *entry, u64 now_ps,
					  struct error *err)
{
	CLEANUP(freep) struct workload *workload = xcalloc(1, sizeof(*workload));
	struct workload *kept = workload;

	if (lab_parse_workload(agent->lab, entry, workload, err))
		return NULL;
	number_if_nameless(agent, workload);
	if (check_workload(agent, workload, err) ||
	    traffic_add(agent->traffic, workload, now_ps, err)) {
		workload_free(workload);
		return NULL;
	}
	*ARRAY_APPEND(agent->started, agent->started_count) = kept;
	workload = NULL;
	return kept;
}

static bool remembers_too_much(const struct agent *agent)
{
	const struct journal *journal = agent->journal;

	if (!journal)
		return agent->started_count >= MOST_REMEMBERED;
	return journal->fd < 0 || journal->lacks_traffic ||
	       journal->bytes >= agent->options.journal_limit_bytes / REBASE_DIVISOR;
}

/* Not as soon as traffic ends, or its results would be gone before anybody had read them. */
static int rebase_if_idle(struct agent *agent, const char *entry, struct error *err)
{
	CLEANUP(workload_free) struct workload next = { 0 };
	struct error logged;

	if (!traffic_done(agent->traffic) || real_traffic_runs(agent) ||
	    agent->fabric->backlog_count || !remembers_too_much(agent))
		return 0;
	if (lab_parse_workload(agent->lab, entry, &next, err) || agent_forget_traffic(agent, err))
		return -1;
	if (agent->journal)
		journal_rebase(agent, false, &logged);
	return 0;
}

const struct workload *agent_start_traffic(struct agent *agent, const char *entry,
					   struct error *err)
{
	const struct workload *workload;

	if (rebase_if_idle(agent, entry, err))
		return NULL;
	/* Adding only sets a timer, so it can be noted afterwards, once it is known to be good. */
	workload = agent_add_workload(agent, entry, agent_now_ps(agent), err);
	if (!workload)
		return NULL;
	input_note(agent, ENTRY_START, 0, entry, strlen(entry) + 1);
	health_wake(&agent->health, agent_now_ps(agent));
	return workload;
}

static int check_stoppable(const struct agent *agent, const char *name, struct error *err)
{
	bool known = false;

	for (u32 i = 0; i < agent_workload_count(agent); i++) {
		const struct workload *workload = agent_workload(agent, i);

		if (!workload || strcmp(workload->name, name) != 0)
			continue;
		known = true;
		if (perftest_plays(agent->lab, workload) && real_traffic_runs(agent))
			return refuse(err,
				      "soft-RoCE hosts stop all of their traffic or none; leave "
				      "out the name");
	}
	return known ? 0 : refuse(err, "no traffic is named \"%.60s\"", name);
}

int agent_stop_traffic(struct agent *agent, const char *name, struct error *err)
{
	if (name ? check_stoppable(agent, name, err) : real_traffic_stop(agent, err))
		return -1;
	return input_to_traffic(agent, ENTRY_STOP, 0, name, name ? strlen(name) + 1 : 0, err);
}
