/* SPDX-License-Identifier: MIT */
/* A job is a workload of many ranks that has one end, and one entry in the result's `jobs`. */
#pragma once

#include "model/fast/mover.h"
#include "model/fast/phase.h"
#include "model/traffic/play.h"

/* Counters of many QPs. */
struct job_totals {
	u64 delivered_bytes, retransmitted_packets, timeouts, reordered_packets;
};

struct job {
	bool started;
	enum flow_outcome outcome;
	u64 start_ps, end_ps;
	u32 iterations_done;
	u64 iteration_start_ps, iteration_total_ps, iteration_max_ps;
	struct job_totals closed; /* once it has ended */
	struct library *library;  /* if it runs through one; the job closes and frees it */
	struct benchmark *benchmark;

	/* Of a plain collective. An edge is a rank's way to one peer, in `qps` stripes. */
	struct phase iteration;
	double share; /* of each chunk that is played */
	bool loose;   /* it counts among traffic's loose flows */
	struct stripe *stripes;
	u32 stripe_count, stripes_per_edge;
	u32 ranks;
	u32 edge_steps;	    /* how many chunks an edge carries in one iteration */
	u32 *steps_begun;   /* all-to-all: by each rank */
	u64 transfers_left; /* in this iteration */
};

void job_prepare(struct play *play);
void job_start(struct traffic *traffic, struct play *play);
void job_count_iteration(struct job *job, u64 took_ps);
void job_end(struct traffic *traffic, struct play *play, enum flow_outcome outcome);
/* A player's stop(). */
int job_stop(struct traffic *traffic, struct play *play, struct error *err);
void job_totals_add(struct job_totals *totals, const struct traffic *traffic,
		    const struct connection *connection);
struct job_totals job_totals(const struct traffic *traffic, const struct job *job);
void job_list_movers(struct job *job, struct movers *movers);
void job_free(struct job *job);

/* What all ranks of a collective send in one run, in units of its size. */
double collective_sizes_sent(const struct workload *workload);
double sizes_sent_among(enum collective_kind kind, double ranks);
/* From algbw to busbw, as nccl-tests has it. */
double collective_bus_factor(const struct workload *workload);

void stripes_list_movers(struct job *job, struct movers *movers);
void stripes_close(struct traffic *traffic, struct job *job);
struct job_totals stripes_totals(const struct traffic *traffic, const struct job *job);
