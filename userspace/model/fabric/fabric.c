// SPDX-License-Identifier: MIT
#include "model/fabric/fabric.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "lab/limits.h"
#include "model/engine/offline.h"
#include "model/fabric/attachments.h"
#include "model/fabric/configure.h"
#include "model/fabric/tenants.h"

/* Any delay added to a time before this stays short of NEVER_PS, so no event is lost unseen. */
#define CLOCK_DAYS 100
#define CLOCK_END_PS (CLOCK_DAYS * 24 * 3600 * PS_PER_S)
_Static_assert(CLOCK_END_PS + 2 * LAB_MAX_TIME_PS < NEVER_PS, "the clock could wrap");

int fabric_plan(struct fabric_plan *plan, const struct lab *lab, enum engine_kind engine, u32 qps,
		u32 messages, struct error *err)
{
	if (layout_all_flowlets(lab) > MAX_FLOWLETS)
		return refuse(err,
			      "the switches' flowlet tables have %llu entries in all, and at most "
			      "%u fit; lower switch.load_balancing.table",
			      layout_all_flowlets(lab), MAX_FLOWLETS);
	plan->engine = engine;
	plan->routing = routing_compute(lab, err);
	if (!plan->routing)
		return -1;
	layout_plan(&plan->layout, lab, plan->routing, engine, qps, messages);
	return 0;
}

void fabric_plan_free(struct fabric_plan *plan)
{
	routing_free(plan->routing);
	plan->routing = NULL;
}

static void install_routes(const struct fabric *fabric, const struct lab *lab)
{
	const struct routing *routing = fabric->routing;
	const struct dp_tables *tables = fabric->tables;

	memcpy(tables->trie, routing->trie, routing->trie_count * sizeof(*routing->trie));
	for (u32 node = lab->host_count; node < lab->node_count; node++)
		memcpy(&tables->routes[tables->switches[node - lab->host_count].first_route],
		       routing_route(routing, lab, node, 0),
		       routing->prefix_count * sizeof(*routing->routes));
	for (u32 i = 0; i < routing->path_count; i++)
		tables->paths[i] = routing->paths[i];
	attachments_route(tables, lab, routing);
	tenants_route(tables, lab, routing);
}

struct fabric *fabric_on(struct engine *engine, struct fabric_plan *plan)
{
	struct fabric *fabric = xcalloc(1, sizeof(*fabric));

	fabric->engine = engine;
	fabric->tables = &engine->tables;
	fabric->always_wired = plan->engine == ENGINE_KERNEL || plan->layout.real_frames;
	fabric->routing = plan->routing;
	plan->routing = NULL;
	return fabric;
}

struct fabric *fabric_new(struct fabric_plan *plan, const struct lab *lab, struct engine *engine,
			  struct error *err)
{
	struct fabric *fabric;

	engine = engine ?: offline_engine_new(&plan->layout.sizes, err);
	if (!engine)
		return NULL;
	fabric = fabric_on(engine, plan);
	tables_initialise(fabric->tables, &plan->layout, lab);
	fabric_apply(fabric, lab);
	install_routes(fabric, lab);
	return fabric;
}

void fabric_free(struct fabric *fabric)
{
	if (!fabric)
		return;
	fabric->engine->ops->free(fabric->engine);
	routing_free(fabric->routing);
	routing_free(fabric->computed);
	free(fabric->backlog);
	free(fabric);
}

void fabric_apply(struct fabric *fabric, const struct lab *lab)
{
	const struct dp_tables *tables = fabric->tables;

	tables_configure(tables, lab);
	for (u32 port = 0; port < tables->sizes.ports; port++)
		fabric_submit(fabric, &(struct command){ COMMAND_REVIEW_PORT, .port = port });
	for (u32 qp = 1; qp < tables->sizes.qps && tables->clock->ticks; qp++)
		if (tables->qps[qp].state == QP_OPEN)
			fabric_submit(fabric, &(struct command){ COMMAND_REVIEW_QP, qp });
}

/* Gives back `routing`, or frees it. */
static struct routing *if_fitting(const struct fabric *fabric, struct routing *routing,
				  struct error *err)
{
	const struct dp_sizes *sizes = &fabric->tables->sizes;

	if (!routing ||
	    (routing->path_count <= sizes->paths && routing->trie_count <= sizes->trie &&
	     routing->route_count <= sizes->routes))
		return routing;
	routing_free(routing);
	refuse(err, "the new routes do not fit the tables that the lab started with");
	return NULL;
}

int fabric_check_routes(const struct fabric *fabric, const struct lab *lab, struct error *err)
{
	CLEANUP(routing_freep)
	struct routing *routing = if_fitting(fabric, routing_compute(lab, err), err);

	return routing ? 0 : -1;
}

/* Takes over `routing`, which may be NULL after a failure. */
static int replace_routes(struct fabric *fabric, const struct lab *lab, struct routing *routing,
			  struct error *err)
{
	const struct dp_tables *tables = fabric->tables;

	if (!if_fitting(fabric, routing, err))
		return -1;
	routing_free(fabric->routing);
	fabric->routing = routing;
	install_routes(fabric, lab);
	/* An entry names its set of paths by a number that may now mean another. */
	for (u32 i = 0; i < tables->sizes.flowlets; i++)
		if (tables->flowlets[i].paths)
			tables->flowlets[i].paths = 0;
	for (u32 qp = 1; qp < tables->sizes.qps; qp++)
		if (tables->qps[qp].state == QP_OPEN && tables->qps[qp].links.count)
			fabric_submit(fabric, &(struct command){ COMMAND_REVIEW_QP, qp });
	return 0;
}

int fabric_reroute(struct fabric *fabric, const struct lab *lab, struct error *err)
{
	struct routing *computed = routing_compute(lab, err);

	if (!computed || !fabric->learnt)
		return replace_routes(fabric, lab, computed, err);
	routing_free(fabric->computed);
	fabric->computed = computed;
	return lab->runs_bgp ? 0 : fabric_learn(fabric, lab, fabric->learnt, err);
}

int fabric_learn(struct fabric *fabric, const struct lab *lab, const struct learnt *learnt,
		 struct error *err)
{
	fabric->computed = fabric->computed ?: routing_compute(lab, err);
	if (!fabric->computed)
		return -1;
	fabric->learnt = learnt;
	return replace_routes(fabric, lab, routing_with_learnt(fabric->computed, lab, learnt), err);
}

static bool ring_push(const struct dp_tables *tables, const struct command *command)
{
	struct dp_clock *state = tables->clock;

	if (state->command_count - state->commands_done == COMMAND_SLOTS)
		return false;
	tables->commands[state->command_count % COMMAND_SLOTS] = *command;
	/* The count goes last, so that an agent killed here leaves no half-written command. */
	__atomic_store_n(&state->command_count, state->command_count + 1, __ATOMIC_RELEASE);
	return true;
}

void fabric_submit(struct fabric *fabric, const struct command *command)
{
	if (fabric->backlog_count || !ring_push(fabric->tables, command))
		*ARRAY_APPEND(fabric->backlog, fabric->backlog_count) = *command;
}

static void feed_ring(struct fabric *fabric)
{
	while (fabric->backlog_next < fabric->backlog_count &&
	       ring_push(fabric->tables, &fabric->backlog[fabric->backlog_next]))
		fabric->backlog_next++;
	if (fabric->backlog_next == fabric->backlog_count)
		fabric->backlog_next = fabric->backlog_count = 0;
}

static int explain_fault(const struct fabric *fabric, struct error *err)
{
	const struct dp_clock *state = fabric->tables->clock;

	if (state->fault == FAULT_STORAGE)
		return fail(err,
			    "at %s the fabric held %u frames, all that the %s engine has room for; "
			    "use smaller buffers or less traffic",
			    format_time(state->now_ps).text, state->frames.in_use,
			    fabric->engine->ops->name);
	return fail(err, "internal error at %s: the data plane used an index out of range",
		    format_time(state->now_ps).text);
}

static void pass_on_frames(const struct fabric *fabric)
{
	const struct dp_tables *tables = fabric->tables;
	u8 bytes[MAX_FRAME_BYTES];

	for (u32 i = 0; i < tables->clock->outbox_count; i++) {
		u32 id = tables->outbox[i].frame;

		fabric->on_frame(
			fabric->frame_context, &tables->outbox[i], bytes,
			tables_read_frame(tables, id, crossing_head(tables->clock, i, id), bytes));
	}
}

int fabric_advance(struct fabric *fabric, u64 limit_ps, struct error *err)
{
	struct dp_clock *state = fabric->tables->clock;

	feed_ring(fabric);
	/* No event may come between commands that were given at one time. */
	limit_ps = max_u64(limit_ps, fabric_now_ps(fabric)) -
		   (limit_ps < NEVER_PS) * state->skipped_ps;
	state->limit_ps = fabric->backlog_count ? state->now_ps : limit_ps;
	state->wired = fabric->always_wired || fabric->on_frame;
	state->hurried = fabric->late && state->edge_count && !fabric->on_frame;
	state->outbox_slots = fabric->on_frame ? BATCH_SLOTS : fabric->tables->sizes.outbox;
	state->outbox_count = 0;
	state->stopped = false;
	if (fabric->engine->ops->tick(fabric->engine, !fabric->on_frame, err))
		return -1;
	if (state->fault)
		return explain_fault(fabric, err);
	if (state->now_ps > CLOCK_END_PS)
		return fail(err,
			    "fabric time passed %d days, where its clock ends; give the lab a "
			    "duration, or faster rates or shorter timeouts",
			    CLOCK_DAYS);
	if (fabric->on_frame)
		pass_on_frames(fabric);
	return 0;
}

u64 fabric_next_ps(const struct fabric *fabric)
{
	const struct dp_tables *tables = fabric->tables;
	const struct dp_clock *state = tables->clock;

	if (fabric_has_commands(fabric))
		return state->now_ps;
	for (u32 i = 0; i < state->edge_count; i++) {
		const struct dp_edge *edge = &tables->edges[i];

		/* An edge whose wire is behind has arrivals among the timers. */
		if (__atomic_load_n(&edge->claimed, __ATOMIC_SEQ_CST) != edge->released &&
		    edge->arrived_ps <= state->now_ps)
			return state->now_ps;
	}
	return fabric_next_event_ps(fabric);
}

struct qp_counters fabric_qp_counters(const struct fabric *fabric, u32 qp)
{
	struct qp_counters counters = fabric->tables->qps[qp].counters;

	counters.received_bytes = fabric->tables->responders[qp].received_bytes;
	counters.received_ps = fabric->tables->responders[qp].last_used_ps;
	counters.received_ps += counters.received_ps ? fabric->tables->clock->skipped_ps : 0;
	counters.reordered_packets = fabric->tables->responders[qp].reordered_packets;
	return counters;
}
