/* SPDX-License-Identifier: MIT */
/* A lab that stays up: it takes new traffic, and through its journal it outlives its agent. */
#pragma once

#include "agent/journal/journal.h"
#include "linux/launch.h"
#include "model/loop/inputs.h"

#define LEAST_JOURNAL_BYTES 4096

/* As agent_new(), with a journal unless the fabric is offline, and so cannot outlive the agent. */
struct agent *agent_up(const struct lab *lab, struct agent_options options, struct error *err);
/*
 * Takes over the persistent lab of this name, or the only one, whose agent has died. If `expected`
 * is given, the lab must have been built from the same file. A failure leaves the lab as it was.
 */
struct agent *agent_resume(const char *name, const struct lab *expected,
			   struct agent_options options, struct error *err);

/* `entry` is one entry of a `traffic` list, as YAML. The result lasts until the next call. */
const struct workload *agent_start_traffic(struct agent *agent, const char *entry,
					   struct error *err);
/* With NULL, stops all. */
int agent_stop_traffic(struct agent *agent, const char *name, struct error *err);
static inline u32 agent_workload_count(const struct agent *agent)
{
	return agent->first_lab->workload_count + agent->started_count;
}

/* The lab's own workloads are numbered first, and then those started. NULL if it is forgotten. */
const struct workload *agent_workload(const struct agent *agent, u32 number);
bool agent_workload_runs(const struct agent *agent, u32 number);

/* The rest is for this folder. Claims the journal, and has every input written into it. */
int journal_start(struct agent *agent, struct error *err);
/* Begins the journal anew from the present settings. It holds only traffic yet to come. */
int journal_rebase(struct agent *agent, bool lacks_traffic, struct error *err);
/* The effect of starting traffic, which a replay shares with the first time. */
const struct workload *agent_add_workload(struct agent *agent, const char *entry, u64 now_ps,
					  struct error *err);
/* Replaces traffic with one in which nothing runs, and nothing has. */
int agent_forget_traffic(struct agent *agent, struct error *err);
