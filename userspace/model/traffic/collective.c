// SPDX-License-Identifier: MIT
/*
 * Plain collectives, which take no software time. A rank sends its next step's chunk when the last
 * step's has reached it. An iteration ends once every chunk is acknowledged, and the next begins on
 * all ranks together.
 */
#include "model/traffic/job.h"

#include <math.h>
#include <stdlib.h>

#include "base/each.h"
#include "base/memory.h"
#include "model/traffic/rings.h"

struct stripe {
	struct connection connection;
	/* Chunks below `long_chunks` are a byte longer than the others, and this is its part. */
	u64 long_bytes, short_bytes;
	u32 long_chunks;
	u32 first_chunk;       /* each step it carries the one before */
	u32 delivered;	       /* steps */
	struct stripe *edge;   /* its edge's first stripe, which alone uses the fields below */
	struct stripe *onward; /* ring: the edge that waits for this one */
	u32 arrived;	       /* steps that every stripe has delivered */
	u32 stripes_ahead;     /* that have delivered more */
};

#define STRIPE_OF(pointer) CONTAINER_OF(pointer, struct stripe, connection)

/* The parts differ by a byte at most, and add up exactly. */
static u64 part_of(u64 bytes, u32 parts, u32 part)
{
	return bytes / parts + (part < bytes % parts);
}

static bool is_ring(const struct workload *workload)
{
	return workload->collective != COLLECTIVE_ALL_TO_ALL;
}

static u32 edge_steps(const struct workload *workload)
{
	if (!is_ring(workload))
		return 1;
	return (workload->from.count - 1) * (workload->collective == COLLECTIVE_ALL_REDUCE ? 2 : 1);
}

/* All-to-all exchanges pairwise: at step k, rank i sends to rank i + k + 1. */
static u32 peer_at(u32 ranks, u32 rank, u32 step)
{
	return (rank + step + 1) % ranks;
}

struct edges {
	struct pair *pairs; /* ring by ring; for all-to-all, rank by rank and then by step */
	u32 count, rings;
};

static void edges_release(struct edges *edges)
{
	free(edges->pairs);
}

static struct edges lay_out(const struct lab *lab, const struct workload *workload)
{
	const u32 ranks = workload->from.count, *hosts = workload->from.nodes;
	struct edges edges = { .rings = 1 };

	if (is_ring(workload)) {
		edges.pairs = rings_lay_out(lab, &workload->from, &edges.rings);
		edges.count = edges.rings * ranks;
		return edges;
	}
	edges.pairs = xcalloc((size_t)ranks * (ranks - 1), sizeof(*edges.pairs));
	for (u32 rank = 0; rank < ranks; rank++)
		for (u32 step = 0; step < ranks - 1; step++)
			edges.pairs[edges.count++] =
				pair_between(lab, hosts[rank], hosts[peer_at(ranks, rank, step)]);
	return edges;
}

static int prepare(const struct lab *lab, struct play *play, struct error *err)
{
	const struct workload *workload = play->workload;
	u32 ranks = workload->from.count;
	double qps = (double)ranks * (is_ring(workload) ? 1 : ranks - 1) * workload->qps;

	if (ranks < 2 || workload->transport != TRANSPORT_RC)
		return refuse(err, "%s: a collective needs two hosts or more, and the RC transport",
			      workload->place);
	if (qps > MAX_QPS)
		return refuse_qp_count(workload, qps, err);
	CLEANUP(edges_release) struct edges edges = lay_out(lab, workload);
	u64 parts = (u64)edges.rings * ranks * workload->qps;

	if (workload->size_bytes < parts)
		return refuse(
			err,
			"%s: size %lluB cannot be shared among %u ranks, %u rings and %u QPs; "
			"give at least %lluB",
			workload->place, workload->size_bytes, ranks, edges.rings, workload->qps,
			parts);
	for (u32 i = 0; i < edges.count; i++)
		connection_need(&play->need, workload, workload->qps,
				edges.pairs[i].relay != LAB_NONE,
				(workload->size_bytes - 1) / parts + 1, edge_steps(workload));
	job_prepare(play);
	return 0;
}

static u64 chunk_bytes(const struct stripe *stripe, u32 step)
{
	u32 ranks = stripe->connection.play->job->ranks;
	u32 chunk = (stripe->first_chunk + 2 * ranks - step) % ranks;

	return chunk < stripe->long_chunks ? stripe->long_bytes : stripe->short_bytes;
}

static u64 transfer_bytes(const struct connection *connection, u32 step)
{
	u64 bytes = chunk_bytes(STRIPE_OF(connection), step);
	double share = connection->play->job->share;

	return share < 1 ? (u64)ceil(share * (double)bytes) : bytes;
}

static void release_edge(struct traffic *traffic, const struct job *job, struct stripe *edge,
			 u32 steps)
{
	for (u32 i = 0; i < job->stripes_per_edge; i++)
		connection_release(traffic, &edge[i].connection, steps);
}

static struct stripe *exchange_edge(const struct job *job, u32 rank, u32 step)
{
	return &job->stripes[(rank * (job->ranks - 1) + step) * job->stripes_per_edge];
}

/* Its peers differ from step to step, so a later step's chunk may have reached a rank first. */
static void advance_exchange(struct traffic *traffic, struct job *job, u32 rank)
{
	for (u32 *step = &job->steps_begun[rank]; *step < job->ranks - 1; ++*step) {
		u32 last_peer = (rank + job->ranks - *step) % job->ranks;

		if (*step && !exchange_edge(job, last_peer, *step - 1)->arrived)
			break;
		release_edge(traffic, job, exchange_edge(job, rank, *step), 1);
	}
}

static void delivered(struct traffic *traffic, struct connection *connection)
{
	struct stripe *stripe = STRIPE_OF(connection), *edge = stripe->edge;
	struct job *job = connection->play->job;

	if (stripe->delivered++ != edge->arrived || ++edge->stripes_ahead < job->stripes_per_edge)
		return;
	edge->arrived++;
	edge->stripes_ahead = 0;
	for (u32 i = 0; i < job->stripes_per_edge; i++)
		edge->stripes_ahead += edge[i].delivered > edge->arrived;
	if (!edge->onward)
		advance_exchange(traffic, job, edge->first_chunk);
	else if (edge->arrived != job->edge_steps)
		release_edge(traffic, job, edge->onward, edge->arrived + 1);
}

static void play_iteration(struct traffic *traffic, struct phase *phase, double share,
			   bool from_start)
{
	struct job *job = phase->play->job;

	(void)from_start;
	job->share = share;
	job->transfers_left = (u64)job->stripe_count * job->edge_steps;
	for (u32 i = 0; i < job->stripe_count; i++) {
		struct stripe *stripe = &job->stripes[i];

		stripe->connection.released = stripe->connection.begun = 0;
		stripe->delivered = stripe->arrived = 0;
		if (!job->steps_begun)
			connection_release(traffic, &stripe->connection, 1);
	}
	for (u32 rank = 0; job->steps_begun && rank < job->ranks; rank++) {
		job->steps_begun[rank] = 0;
		advance_exchange(traffic, job, rank);
	}
}

/* The QPs open in the order in which a ring that is played opens them. */
static void survey_iteration(struct traffic *traffic, struct phase *phase,
			     struct footprint *footprint)
{
	struct job *job = phase->play->job;

	FOR_EACH_OF(stripe, job->stripes, job->stripe_count) {
		u64 bytes = 0;

		for (u32 step = 0; step < job->edge_steps; step++)
			bytes += chunk_bytes(stripe, step);
		stripe->connection.begun = 0;
		connection_release(traffic, &stripe->connection, 0);
		footprint_add_connection(footprint, &stripe->connection, bytes);
	}
}

static void begin_iteration(struct traffic *traffic, struct job *job)
{
	job->iteration_start_ps = traffic->now_ps;
	if (job->iterations_done || !job->steps_begun) {
		phase_begin(traffic, &job->iteration, 0);
		return;
	}
	/* An exchange opens its QPs as it goes, and their order decides their paths. */
	job->loose = true;
	count_loose_flow(traffic);
	play_iteration(traffic, &job->iteration, 1, true);
}

void stripes_list_movers(struct job *job, struct movers *movers)
{
	for (u32 i = 0; i < job->stripe_count; i++)
		movers_add_connection(movers, &job->stripes[i].connection);
}

static int end_compute(struct traffic *traffic, struct timer *timer, struct error *err)
{
	(void)err;
	begin_iteration(traffic, CONTAINER_OF(timer, struct play, timer)->job);
	return 0;
}

static void end_looseness(struct traffic *traffic, struct job *job)
{
	traffic->loose_flows -= job->loose;
	job->loose = false;
}

void stripes_close(struct traffic *traffic, struct job *job)
{
	end_looseness(traffic, job);
	for (u32 i = 0; i < job->stripe_count; i++)
		connection_close(traffic, &job->stripes[i].connection);
	free(job->stripes);
	job->stripes = NULL;
	job->stripe_count = 0;
}

static int completed(struct traffic *traffic, struct connection *connection,
		     const struct report *report, struct error *err)
{
	struct job *job = connection->play->job;

	(void)report, (void)err;
	if (!--job->transfers_left)
		phase_played(traffic, &job->iteration);
	return 0;
}

static void end_iteration(struct traffic *traffic, struct phase *phase,
			  const struct phase_outcome *outcome)
{
	struct play *play = phase->play;
	struct job *job = play->job;

	(void)outcome;
	end_looseness(traffic, job);
	job_count_iteration(job, traffic->now_ps - job->iteration_start_ps);
	if (job->iterations_done >= play->workload->repeat)
		job_end(traffic, play, FLOW_FINISHED);
	else if (!play->workload->gap_ps)
		begin_iteration(traffic, job);
	else
		timers_set(&traffic->timers, &play->timer,
			   later_ps(traffic->now_ps, play->workload->gap_ps));
}

static int failed(struct traffic *traffic, struct connection *connection, struct error *err)
{
	(void)err;
	job_end(traffic, connection->play, FLOW_FAILED);
	return 0;
}

static const struct connection_owner stripe_owner = { transfer_bytes, delivered, completed,
						      failed };

static const struct phase_ops iteration_ops = { survey_iteration, play_iteration, end_iteration };

static void build_edge(struct play *play, const struct edges *edges, u32 index)
{
	const struct workload *workload = play->workload;
	u32 ranks = workload->from.count, qps = workload->qps;
	u32 ring = is_ring(workload) ? index / ranks : 0;
	u64 ring_bytes = part_of(workload->size_bytes, edges->rings, ring);
	struct stripe *edge = &play->job->stripes[index * qps];

	for (u32 i = 0; i < qps; i++)
		edge[i] = (struct stripe){
			.connection = { .owner = &stripe_owner,
					.pair = edges->pairs[index],
					.play = play },
			.long_bytes = part_of(ring_bytes / ranks + 1, qps, i),
			.short_bytes = part_of(ring_bytes / ranks, qps, i),
			.long_chunks = ring_bytes % ranks,
			/* In an all-to-all, each rank gets the chunk of its own number. */
			.first_chunk = is_ring(workload) ? index % ranks
							 : peer_at(ranks, index / (ranks - 1),
								   index % (ranks - 1)),
			.edge = edge,
		};
	if (is_ring(workload))
		edge->onward = &play->job->stripes[(ring * ranks + (index + 1) % ranks) * qps];
}

static int start(struct traffic *traffic, struct play *play, struct error *err)
{
	const struct workload *workload = play->workload;
	CLEANUP(edges_release) struct edges edges = lay_out(traffic->lab, workload);
	struct job *job = play->job;

	(void)err;
	job_start(traffic, play);
	job->iteration = (struct phase){ &iteration_ops, play };
	job->share = 1;
	job->ranks = workload->from.count;
	job->edge_steps = edge_steps(workload);
	job->stripes_per_edge = workload->qps;
	job->stripe_count = edges.count * workload->qps;
	job->stripes = xcalloc(job->stripe_count, sizeof(*job->stripes));
	if (!is_ring(workload))
		job->steps_begun = xcalloc(job->ranks, sizeof(*job->steps_begun));
	for (u32 i = 0; i < edges.count; i++)
		build_edge(play, &edges, i);
	play->timer.fire = end_compute;
	begin_iteration(traffic, job);
	return 0;
}

static double share_done(const struct traffic *traffic, const struct play *play)
{
	const struct job *job = play->job;
	double iterations = job->iterations_done;

	(void)traffic;
	if (job->transfers_left)
		iterations +=
			1 - job->transfers_left / ((double)job->stripe_count * job->edge_steps);
	return iterations / max_u64(play->workload->repeat, 1);
}

const struct player collective_player = { prepare, start, job_stop, share_done };

struct job_totals stripes_totals(const struct traffic *traffic, const struct job *job)
{
	struct job_totals totals = { 0 };

	for (u32 i = 0; i < job->stripe_count; i++)
		job_totals_add(&totals, traffic, &job->stripes[i].connection);
	return totals;
}
