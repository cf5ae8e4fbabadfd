// SPDX-License-Identifier: MIT
/* What all jobs share, whoever plays them. */
#include "model/traffic/job.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/nccl/library.h"

void job_prepare(struct play *play)
{
	play->flows_planned = 1;
	play->job = xcalloc(1, sizeof(*play->job));
	play->job->outcome = FLOW_UNFINISHED;
}

void job_start(struct traffic *traffic, struct play *play)
{
	play->job->started = true;
	play->job->start_ps = traffic->now_ps;
	play_count_start(traffic, play);
}

void job_count_iteration(struct job *job, u64 took_ps)
{
	job->iterations_done++;
	job->iteration_total_ps += took_ps;
	job->iteration_max_ps = max_u64(job->iteration_max_ps, took_ps);
}

void job_end(struct traffic *traffic, struct play *play, enum flow_outcome outcome)
{
	struct job *job = play->job;

	fast_stir(traffic->fast);
	phase_close(traffic, &job->iteration);
	job->closed = job_totals(traffic, job);
	job->outcome = outcome;
	job->end_ps = traffic->now_ps;
	stripes_close(traffic, job);
	if (job->library)
		library_close(traffic, job->library);
	if (job->started)
		play_count_end(traffic, play, outcome);
	play_close(traffic, play);
}

int job_stop(struct traffic *traffic, struct play *play, struct error *err)
{
	(void)err;
	job_end(traffic, play, play_stop_outcome(play));
	return 0;
}

void job_totals_add(struct job_totals *totals, const struct traffic *traffic,
		    const struct connection *connection)
{
	struct qp_counters counters = connection_counters(traffic, connection, NULL);

	totals->delivered_bytes += counters.received_bytes;
	totals->retransmitted_packets += counters.retransmitted_packets;
	totals->timeouts += counters.timeouts;
	totals->reordered_packets += counters.reordered_packets;
}

struct job_totals job_totals(const struct traffic *traffic, const struct job *job)
{
	if (job->outcome != FLOW_UNFINISHED)
		return job->closed;
	return job->library ? library_totals(traffic, job->library) : stripes_totals(traffic, job);
}

double sizes_sent_among(enum collective_kind kind, double ranks)
{
	if (kind == COLLECTIVE_SEND_RECEIVE)
		return ranks;
	if (kind == COLLECTIVE_GATHER)
		return 1 - 1 / ranks;
	return (ranks - 1) * (kind == COLLECTIVE_ALL_REDUCE ? 2 : 1);
}

double collective_sizes_sent(const struct workload *workload)
{
	return sizes_sent_among(workload->collective, workload->from.count);
}

double collective_bus_factor(const struct workload *workload)
{
	if (workload->collective == COLLECTIVE_BROADCAST)
		return 1;
	if (workload->collective == COLLECTIVE_GATHER)
		return collective_sizes_sent(workload);
	return collective_sizes_sent(workload) / workload->from.count;
}

void job_list_movers(struct job *job, struct movers *movers)
{
	stripes_list_movers(job, movers);
	if (job->library)
		library_list_movers(job->library, movers);
}

void job_free(struct job *job)
{
	if (!job)
		return;
	library_free(job->library);
	free(job->benchmark);
	free(job->stripes);
	free(job->steps_begun);
	free(job);
}
