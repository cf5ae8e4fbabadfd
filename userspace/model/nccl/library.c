// SPDX-License-Identifier: MIT
/* Communicators, the order of their calls, and the wires that they keep between calls. */
#include <math.h>
#include <stdlib.h>

#include "base/each.h"
#include "base/keyed.h"
#include "base/memory.h"
#include "model/nccl/wire.h"

/* Of launch_time, as in NCCL's estimates. */
static const double launch_share[PROTOCOLS] = { 6.7 / 8.4, 14 / 8.4, 1 };

/* Calls that run one after another: a communicator's collectives, or one pair's sends. */
struct stream {
	struct communicator *communicator;
	STAILQ_HEAD(, call) calls;
	/* Of the first. */
	struct phase phase;
	struct plan plan;
	struct execution execution;
	struct keyed wires;
};

struct communicator {
	struct library *library;
	struct group group;
	u64 entropy;
	struct keyed streams;
};

struct library {
	struct traffic *traffic;
	struct play *play;
	struct communicator **communicators;
	struct stream **streams;
	struct wire **wires;
	u32 communicator_count, stream_count, wire_count;
	double user_bytes; /* that the ranks of ended calls exchanged */
};

void library_need(const struct lab *lab, const struct workload *workload,
		  const struct host_set *ranks, enum collective_kind kind, struct slot_need *need)
{
	CLEANUP(group_release) struct group group;
	u64 wires = 0;

	group_init(&group, lab, ranks);
	for (enum nccl_algorithm algorithm = 0; algorithm < ALGORITHM_AUTO; algorithm++)
		wires += layout_most_wires(&group, kind, algorithm);
	wire_need(need, workload, &group, wires);
}

struct library *library_new(struct traffic *traffic, struct play *play)
{
	struct library *library = xcalloc(1, sizeof(*library));

	if (!traffic->gpus)
		traffic->gpus = xcalloc(traffic->lab->host_count, sizeof(*traffic->gpus));
	library->traffic = traffic;
	library->play = play;
	return library;
}

struct communicator *library_communicator(struct library *library, const struct host_set *ranks)
{
	struct communicator *communicator = xcalloc(1, sizeof(*communicator));

	*ARRAY_APPEND(library->communicators, library->communicator_count) = communicator;
	communicator->library = library;
	group_init(&communicator->group, library->traffic->lab, ranks);
	/* Paths follow from who talks to whom, and not from who happened to begin first. */
	communicator->entropy = library->play->entropy;
	for (u32 i = 0; i < ranks->count; i++)
		communicator->entropy = mix64(communicator->entropy + ranks->nodes[i]);
	return communicator;
}

struct wire *stream_wire(struct stream *stream, u32 from_host, u32 to_host, u32 lane)
{
	const struct group *group = &stream->communicator->group;
	struct library *library = stream->communicator->library;
	u64 key = (u64)lane << 40 | (u64)from_host << 20 | to_host;
	void **place = keyed_place(&stream->wires, key);

	if (!*place) {
		*place = wire_new(library->play, group->lab,
				  group_nics_between(group, from_host, to_host),
				  mix64(stream->communicator->entropy ^ key));
		*ARRAY_APPEND(library->wires, library->wire_count) = *place;
	}
	return *place;
}

static void execution_release(struct execution *execution)
{
	free(execution->workers);
	free(execution->pipes);
	*execution = (struct execution){ 0 };
}

/* Not at once, since whoever ended the last wait is still at work on the call. */
void execution_end_wait(struct execution *execution)
{
	if (!--execution->waits)
		timers_set(&execution->traffic->played_timers, &execution->timer,
			   played_ps(execution->traffic));
}

static struct pair slowest_wire(const struct execution *execution)
{
	struct pair slowest = { LAB_NONE, LAB_NONE, LAB_NONE };
	u64 longest_ps = 0;

	FOR_EACH_OF(pipe, execution->pipes, execution->pipe_count)
		if (pipe->wire && wire_busy_ps(pipe->wire) > longest_ps) {
			longest_ps = wire_busy_ps(pipe->wire);
			slowest = wire_nics(pipe->wire);
		}
	return slowest;
}

static void begin_first(struct stream *stream);

static void end_call(struct traffic *traffic, struct phase *phase,
		     const struct phase_outcome *outcome)
{
	struct stream *stream = CONTAINER_OF(phase, struct stream, phase);
	struct call *call = STAILQ_FIRST(&stream->calls);

	if (outcome) {
		call->network_bytes = outcome->network_bytes;
		call->scale_up_bytes = outcome->scale_up_bytes;
		call->slowest = call->slowest.from == LAB_NONE ? outcome->slowest : call->slowest;
	}
	stream->communicator->library->user_bytes +=
		(double)call->bytes *
		sizes_sent_among(call->kind, stream->communicator->group.ranks.count);
	STAILQ_REMOVE_HEAD(&stream->calls, link);
	if (!STAILQ_EMPTY(&stream->calls))
		begin_first(stream);
	call->done(traffic, call);
}

static int end_execution(struct traffic *traffic, struct timer *timer, struct error *err)
{
	struct execution *execution = CONTAINER_OF(timer, struct execution, timer);
	struct stream *stream = execution->stream;

	(void)err;
	execution->call->slowest = slowest_wire(execution);
	fast_stir(traffic->fast);
	execution_release(execution);
	phase_played(traffic, &stream->phase);
	return 0;
}

/* The host queues a send and a receive for each further peer of an all-to-all, one by one. */
static u64 launch_ps(const struct group *group, const struct call *call, const struct plan *plan)
{
	const struct nccl_settings *nccl = &group->lab->nccl;
	u64 peers = call->kind == COLLECTIVE_ALL_TO_ALL ? max_u64(group->ranks.count, 2) - 2 : 0;

	return (u64)((double)nccl->launch_ps * launch_share[plan->protocol]) +
	       2 * peers * nccl->proxy_ps;
}

static struct execution *lay_out_first(struct traffic *traffic, struct phase *phase, double share)
{
	struct stream *stream = CONTAINER_OF(phase, struct stream, phase);
	const struct group *group = &stream->communicator->group;
	struct call *call = STAILQ_FIRST(&stream->calls);

	stream->execution = (struct execution){ { end_execution }, traffic,    stream, group, call,
						stream->plan,	   phase->play };
	if (group->ranks.count > 1 && (call->kind != COLLECTIVE_SEND || call->from != call->to))
		execution_lay_out(&stream->execution, share);
	return &stream->execution;
}

static void survey_call(struct traffic *traffic, struct phase *phase, struct footprint *footprint)
{
	struct execution *execution = lay_out_first(traffic, phase, 1);

	execution_survey(execution, footprint);
	execution_release(execution);
}

static void play_call(struct traffic *traffic, struct phase *phase, double share, bool from_start)
{
	struct execution *execution = lay_out_first(traffic, phase, share);
	u64 launched_ps =
		played_ps(traffic) +
		(from_start ? launch_ps(execution->group, execution->call, &execution->plan) : 0);

	for (u32 i = 0; i < execution->pipe_count; i++)
		if (execution->pipes[i].wire)
			wire_begin(execution->pipes[i].wire, &execution->pipes[i]);
	for (u32 i = 0; i < execution->worker_count; i++)
		worker_start(&execution->workers[i], launched_ps);
	if (!execution->waits)
		timers_set(&traffic->played_timers, &execution->timer, launched_ps);
}

static const struct phase_ops call_ops = { survey_call, play_call, end_call };

static void begin_first(struct stream *stream)
{
	struct traffic *traffic = stream->communicator->library->traffic;
	struct call *call = STAILQ_FIRST(&stream->calls);
	u64 ends = (u64)call->from << 36 | (u64)call->to << 8 | call->kind;

	stream->plan = plan_call(&stream->communicator->group, call->kind, call->bytes);
	call->begun_ps = traffic->now_ps;
	call->algorithm = stream->plan.algorithm;
	call->protocol = stream->plan.protocol;
	call->channels = stream->plan.channels;
	call->network_bytes = call->scale_up_bytes = 0;
	call->slowest = (struct pair){ LAB_NONE, LAB_NONE, LAB_NONE };
	phase_begin(traffic, &stream->phase, mix64(call->bytes) ^ mix64(ends) * 3);
}

void communicator_call(struct communicator *communicator, struct call *call)
{
	struct library *library = communicator->library;
	u64 key = call->kind == COLLECTIVE_SEND ? (u64)call->from << 32 | call->to : ~0ULL;
	struct stream **stream = (struct stream **)keyed_place(&communicator->streams, key);

	if (!*stream) {
		*stream = xcalloc(1, sizeof(**stream));
		(*stream)->communicator = communicator;
		(*stream)->phase = (struct phase){ &call_ops, library->play };
		STAILQ_INIT(&(*stream)->calls);
		*ARRAY_APPEND(library->streams, library->stream_count) = *stream;
	}
	STAILQ_INSERT_TAIL(&(*stream)->calls, call, link);
	if (STAILQ_FIRST(&(*stream)->calls) == call)
		begin_first(*stream);
}

void library_list_movers(struct library *library, struct movers *movers)
{
	for (u32 i = 0; i < library->stream_count; i++)
		execution_list_movers(&library->streams[i]->execution, movers);
}

/* Bytes are the user's, however often they were relayed, and without flags and clearances. */
struct job_totals library_totals(const struct traffic *traffic, const struct library *library)
{
	struct job_totals totals = { 0 };

	for (u32 i = 0; i < library->wire_count; i++)
		wire_add_totals(traffic, library->wires[i], &totals);
	totals.delivered_bytes = (u64)round(library->user_bytes);
	return totals;
}

void library_close(struct traffic *traffic, struct library *library)
{
	for (u32 i = 0; i < library->stream_count; i++)
		phase_close(traffic, &library->streams[i]->phase);
	for (u32 i = 0; i < library->wire_count; i++)
		wire_close(traffic, library->wires[i]);
	for (u32 i = 0; i < library->stream_count; i++) {
		struct execution *execution = &library->streams[i]->execution;

		timers_cancel(&traffic->played_timers, &execution->timer);
		for (u32 j = 0; j < execution->worker_count; j++)
			timers_cancel(&traffic->played_timers, &execution->workers[j].timer);
		execution_release(execution);
		STAILQ_INIT(&library->streams[i]->calls);
	}
}

void library_free(struct library *library)
{
	if (!library)
		return;
	for (u32 i = 0; i < library->wire_count; i++)
		free(library->wires[i]);
	for (u32 i = 0; i < library->stream_count; i++) {
		execution_release(&library->streams[i]->execution);
		keyed_clear(&library->streams[i]->wires);
		free(library->streams[i]);
	}
	for (u32 i = 0; i < library->communicator_count; i++) {
		group_release(&library->communicators[i]->group);
		keyed_clear(&library->communicators[i]->streams);
		free(library->communicators[i]);
	}
	free(library->wires);
	free(library->streams);
	free(library->communicators);
	free(library);
}
