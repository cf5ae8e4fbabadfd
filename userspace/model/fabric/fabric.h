/* SPDX-License-Identifier: MIT */
/* A lab's data plane on one of the engines, and the agent's handle on it. */
#pragma once

#include "model/fabric/layout.h"
#include "model/fabric/learnt.h"

/* Network control, in IEEE 802.1Q's table of traffic types. */
#define CONTROL_PRIORITY 7

struct fabric {
	struct engine *engine;
	const struct dp_tables *tables;
	struct routing *routing; /* as last installed */
	/* Once routes have been learnt: the computed ones beneath them, and those, by switch. */
	struct routing *computed;
	const struct learnt *learnt;
	bool always_wired; /* frames need their bytes even when nobody watches */
	bool late;	   /* the clock is behind the wall */
	/* While this is set, it is given every frame that crosses a port, in fabric time. */
	void (*on_frame)(void *context, const struct dp_crossing *crossing, const u8 *bytes,
			 u32 length);
	void *frame_context;
	/* Commands for which the data plane's ring has no room yet. */
	struct command *backlog;
	u32 backlog_count, backlog_next;
};

/* What can be settled, and refused, before anything is created. */
struct fabric_plan {
	enum engine_kind engine;
	struct layout layout;
	struct routing *routing;
};

int fabric_plan(struct fabric_plan *plan, const struct lab *lab, enum engine_kind engine, u32 qps,
		u32 messages, struct error *err);
void fabric_plan_free(struct fabric_plan *plan);

/* Fills the empty tables of `engine`, or with NULL an offline one's. Takes the plan's routes. */
struct fabric *fabric_new(struct fabric_plan *plan, const struct lab *lab, struct engine *engine,
			  struct error *err);
/* The same for a data plane that already runs, in which it changes nothing. */
struct fabric *fabric_on(struct engine *engine, struct fabric_plan *plan);
void fabric_free(struct fabric *fabric);

/* Gives the fabric the settings of `lab`, as lab_change() made it, all at one fabric time. */
void fabric_apply(struct fabric *fabric, const struct lab *lab);
/* Replaces all routes with those over the links that are up, or changes nothing and fails. */
int fabric_reroute(struct fabric *fabric, const struct lab *lab, struct error *err);
/* Whether it could. */
int fabric_check_routes(const struct fabric *fabric, const struct lab *lab, struct error *err);
/* The same when learnt routes have changed. They must stay where they are. */
int fabric_learn(struct fabric *fabric, const struct lab *lab, const struct learnt *learnt,
		 struct error *err);

void fabric_submit(struct fabric *fabric, const struct command *command);
/*
 * Runs the commands, and then some of the events before limit_ps. The reports that they make are
 * in the tables until the caller zeroes clock->report_count, which it must do before the next call.
 */
int fabric_advance(struct fabric *fabric, u64 limit_ps, struct error *err);

static inline u64 fabric_now_ps(const struct fabric *fabric)
{
	return clock_reported_ps(fabric->tables->clock);
}

static inline u64 fabric_next_event_ps(const struct fabric *fabric)
{
	return fabric->tables->timers[0].side[1].due_ps;
}

/* When the data plane next has something to do: now, if commands or frames wait; or NEVER_PS. */
u64 fabric_next_ps(const struct fabric *fabric);
struct qp_counters fabric_qp_counters(const struct fabric *fabric, u32 qp);

/* How many the data plane has been given, or will be once its ring has room. */
static inline u32 fabric_commands_given(const struct fabric *fabric)
{
	return fabric->tables->clock->command_count + fabric->backlog_count - fabric->backlog_next;
}

/* Whether some of them have yet to run. */
static inline bool fabric_has_commands(const struct fabric *fabric)
{
	return fabric_commands_given(fabric) != fabric->tables->clock->commands_done;
}
