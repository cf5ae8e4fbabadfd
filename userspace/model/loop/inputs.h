/* SPDX-License-Identifier: MIT */
/* The way in for whatever changes the agent's own state, so that it can be replayed. */
#pragma once

#include "model/loop/agent.h"

/* Stands between traffic and the fabric while old inputs are played again. */
struct replay {
	/* Whether traffic's next command has yet to reach the fabric. */
	bool (*is_new_command)(struct agent *agent);
	/* What traffic read at this point the first time, or NULL if the tables still hold it. */
	const struct qp_counters *(*counters)(struct agent *agent);
};

struct traffic_io input_traffic_io(struct agent *agent);

/* Tells the services' on_input(). */
void input_note(struct agent *agent, enum entry_kind kind, u32 index, const void *data,
		size_t bytes);
/* Notes an input for traffic, and has it take effect. */
int input_to_traffic(struct agent *agent, enum entry_kind kind, u32 index, const void *data,
		     size_t bytes, struct error *err);

/* The effects alone, which a replay shares with the first time: of an input for traffic... */
int input_apply(struct agent *agent, enum entry_kind kind, const void *data, u64 now_ps,
		struct error *err);
/* ...and of a change. */
void agent_adopt_lab(struct agent *agent, struct lab *lab, u64 now_ps);
