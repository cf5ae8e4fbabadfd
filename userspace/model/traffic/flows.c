// SPDX-License-Identifier: MIT
/* Workloads whose pairs are fixed: single flows, bursts and streams. */
#include "base/memory.h"
#include "model/traffic/sender.h"

static u64 flow_bytes(const struct workload *workload)
{
	return workload->size_bytes ? workload->size_bytes : ENDLESS_BYTES;
}

static u32 burst_count(const struct workload *workload)
{
	return workload->size_bytes ? max_u64(workload->repeat, 1) : 1;
}

static int prepare(const struct lab *lab, struct play *play, struct error *err)
{
	const struct workload *workload = play->workload;
	double flows = (double)workload_pair_count(lab, workload) * workload->qps;
	u32 count, queued = workload->every_ps ? burst_count(workload) : 1;

	if (flows > MAX_QPS)
		return refuse_qp_count(workload, flows, err);
	CLEANUP(freep) struct pair *pairs = workload_pairs(lab, workload, play->number, &count);

	for (u32 i = 0; i < count; i++)
		connection_need(&play->need, workload, workload->qps, pairs[i].relay != LAB_NONE,
				flow_bytes(workload), queued);
	play->flows_planned = (u64)flows * burst_count(workload);
	return 0;
}

static int end_streams(struct traffic *traffic, struct timer *timer, struct error *err)
{
	return senders_end(traffic, CONTAINER_OF(timer, struct play, timer), FLOW_FINISHED, err);
}

static void schedule_burst(struct traffic *traffic, struct play *play)
{
	const struct workload *workload = play->workload;

	if (++play->bursts_begun < burst_count(workload))
		timers_set(&traffic->timers, &play->timer,
			   later_ps(play->timer.at_ps, workload->every_ps));
}

static int begin_bursts(struct traffic *traffic, struct timer *timer, struct error *err)
{
	struct play *play = CONTAINER_OF(timer, struct play, timer);

	schedule_burst(traffic, play);
	return senders_begin_burst(traffic, play, err);
}

static int start(struct traffic *traffic, struct play *play, struct error *err)
{
	const struct workload *workload = play->workload;
	u32 count;
	CLEANUP(freep)
	struct pair *pairs = workload_pairs(traffic->lab, workload, play->number, &count);

	for (u32 i = 0; i < count; i++)
		for (u32 qp = 0; qp < workload->qps; qp++)
			if (sender_start(traffic, play, pairs[i], flow_bytes(workload),
					 burst_count(workload), err))
				return -1;
	if (!workload->size_bytes) {
		play->timer.fire = end_streams;
		if (workload->duration_ps)
			timers_set(&traffic->timers, &play->timer,
				   later_ps(play->start_ps, workload->duration_ps));
	} else if (workload->every_ps) {
		play->timer.fire = begin_bursts;
		schedule_burst(traffic, play);
	}
	play_close(traffic, play);
	return 0;
}

static double share_done(const struct traffic *traffic, const struct play *play)
{
	if (!play->workload->size_bytes)
		return play_share_of_duration(traffic, play);
	return (play->flows_ended + senders_flows_sent(traffic, play)) / play->flows_planned;
}

const struct player flow_player = { prepare, start, senders_stop, share_done };
