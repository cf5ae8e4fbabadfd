// SPDX-License-Identifier: MIT
/* Flows that each sender starts at random times, to random others, at a target load. */
#include <math.h>
#include <rocelab/wire.h>

#include "base/memory.h"
#include "model/traffic/sender.h"

/* Flows at once. Below saturation a few for each sender are enough, so this is ample. */
#define MAX_POISSON_QPS 131072
/* Message slots allow for this many flows of the largest size, and the rest of the mean. */
#define LARGEST_FLOWS 4096

/* One sender's arrivals. Each has its own random stream, whatever the others do. */
struct arrivals {
	struct timer timer;
	struct play *play;
	u32 host;
	u64 random;
	double mean_gap_ps;
};

/* The integral of ceil(size / mtu) over sizes from 0 to `bytes`. */
static double packets_integral(double bytes, double mtu_bytes)
{
	double full = floor(bytes / mtu_bytes);

	return (full + 1) * (bytes - full * mtu_bytes / 2);
}

/* The mean wire bytes of flows whose sizes are uniform above `low`, up to `high`. */
static double segment_wire_bytes(double low, double high, double mtu_bytes, u32 overhead_bytes)
{
	if (high <= low)
		return fmax(high, 1) + ceil(fmax(high, 1) / mtu_bytes) * overhead_bytes;
	double packets = (packets_integral(high, mtu_bytes) - packets_integral(low, mtu_bytes)) /
			 (high - low);

	return (low + 1 + high) / 2 + packets * overhead_bytes;
}

static double mean_wire_bytes(const struct lab *lab, const struct workload *workload)
{
	u32 overhead_bytes = lab_wire_overhead_bytes(lab);
	const struct size_point *sizes = workload->sizes;
	double mtu_bytes = workload->mtu_bytes;

	if (!workload->size_count)
		return segment_wire_bytes(workload->size_bytes, workload->size_bytes, mtu_bytes,
					  overhead_bytes);
	double mean = sizes[0].share *
		      segment_wire_bytes(sizes[0].bytes, sizes[0].bytes, mtu_bytes, overhead_bytes);

	for (u32 i = 1; i < workload->size_count; i++)
		mean += (sizes[i].share - sizes[i - 1].share) *
			segment_wire_bytes(sizes[i - 1].bytes, sizes[i].bytes, mtu_bytes,
					   overhead_bytes);
	return mean;
}

/* NEVER_PS for a sender with nobody else to send to. */
static double mean_gap_ps(const struct lab *lab, const struct workload *workload, u32 host,
			  double wire_bytes)
{
	u64 speed_bps = lab_nic_bps(lab, host) / lab_nic_sharers(lab, host);

	if (workload->to.count == 1 && workload->to.nodes[0] == host)
		return (double)NEVER_PS;
	return wire_bytes * 8 * PS_PER_S / (workload->load * speed_bps);
}

/* Above 0, up to 1. */
static double draw_share(u64 *random)
{
	return ((random_next(random) >> 11) + 1) * 0x1p-53;
}

static u64 draw_size(const struct workload *workload, u64 *random)
{
	if (!workload->size_count)
		return workload->size_bytes;
	double share = draw_share(random);
	u32 first = 0, last = workload->size_count - 1;

	while (first < last) {
		u32 middle = (first + last) / 2;

		if (workload->sizes[middle].share < share)
			first = middle + 1;
		else
			last = middle;
	}
	const struct size_point *high = &workload->sizes[first], *low = first ? high - 1 : high;

	if (high->share <= low->share)
		return max_u64(high->bytes, 1);
	double part = fmin((share - low->share) / (high->share - low->share), 1);

	return max_u64(low->bytes + (u64)ceil(part * (high->bytes - low->bytes)), 1);
}

static int prepare(const struct lab *lab, struct play *play, struct error *err)
{
	const struct workload *workload = play->workload;
	u64 largest_bytes = workload->size_count ? workload->sizes[workload->size_count - 1].bytes
						 : workload->size_bytes;
	bool relayed = lab->topology == TOPOLOGY_RAIL && lab->cross_rail_by_scale_up;
	double duration_ps = workload->duration_ps ? workload->duration_ps : NEVER_PS;
	double wire_bytes = mean_wire_bytes(lab, workload), flows = 0;

	if (workload->qps > 1 || workload->repeat > 1)
		return refuse(err,
			      "%s: Poisson arrivals take neither qps nor repeat; raise the load",
			      workload->place);
	for (u32 i = 0; i < workload->from.count; i++)
		flows += duration_ps /
			 mean_gap_ps(lab, workload, workload->from.nodes[i], wire_bytes);
	/* Eight standard deviations above the expected total. */
	flows = fmin(flows + 8 * sqrt(flows) + 32, MAX_POISSON_QPS);
	u64 large_flows = min_u64(flows, LARGEST_FLOWS);

	connection_need(&play->need, workload, large_flows, relayed, max_u64(largest_bytes, 1), 1);
	connection_need(&play->need, workload, (u64)flows - large_flows, relayed, wire_bytes, 1);
	return 0;
}

static void schedule(struct traffic *traffic, struct arrivals *arrivals, u64 last_ps)
{
	struct play *play = arrivals->play;
	u64 duration_ps = play->workload->duration_ps;
	u64 end_ps = later_ps(play->start_ps, duration_ps ? duration_ps : NEVER_PS);
	double gap_ps = -log(draw_share(&arrivals->random)) * arrivals->mean_gap_ps;

	if (arrivals->mean_gap_ps < (double)NEVER_PS && gap_ps + 0.5 < (double)(end_ps - last_ps))
		timers_set(&traffic->timers, &arrivals->timer, last_ps + llround(gap_ps));
	else
		play_drop_hold(traffic, play);
}

static int arrive(struct traffic *traffic, struct timer *timer, struct error *err)
{
	struct arrivals *arrivals = CONTAINER_OF(timer, struct arrivals, timer);
	const struct workload *workload = arrivals->play->workload;
	u64 bytes = draw_size(workload, &arrivals->random);
	u32 to;

	do
		to = workload->to.nodes[random_below(&arrivals->random, workload->to.count)];
	while (to == arrivals->host);
	if (sender_start(traffic, arrivals->play, pair_between(traffic->lab, arrivals->host, to),
			 bytes, 1, err))
		return -1;
	schedule(traffic, arrivals, timer->at_ps);
	return 0;
}

static int start(struct traffic *traffic, struct play *play, struct error *err)
{
	const struct workload *workload = play->workload;
	double wire_bytes = mean_wire_bytes(traffic->lab, workload);

	(void)err;
	play->arrivals = xcalloc(workload->from.count, sizeof(*play->arrivals));
	for (u32 i = 0; i < workload->from.count; i++) {
		u32 host = workload->from.nodes[i];

		play->arrivals[i] = (struct arrivals){
			.timer.fire = arrive,
			.play = play,
			.host = host,
			.random = workload_stream(traffic->lab, play->number,
						  STREAM_FIRST_SENDER + i),
			.mean_gap_ps = mean_gap_ps(traffic->lab, workload, host, wire_bytes),
		};
		play->holds++;
		schedule(traffic, &play->arrivals[i], play->start_ps);
	}
	play_close(traffic, play);
	return 0;
}

static int stop(struct traffic *traffic, struct play *play, struct error *err)
{
	for (u32 i = 0; play->arrivals && i < play->workload->from.count; i++) {
		if (play->arrivals[i].timer.place)
			play_drop_hold(traffic, play);
		timers_cancel(&traffic->timers, &play->arrivals[i].timer);
	}
	return senders_stop(traffic, play, err);
}

const struct player poisson_player = { prepare, start, stop, play_share_of_duration };
