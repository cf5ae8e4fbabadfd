/* SPDX-License-Identifier: MIT */
/*
 * HPCC (Li et al., SIGCOMM 2019, algorithm 1): switches write their load into each packet, and the
 * sender scales its rate and window so that the busiest link runs just below full.
 */
#pragma once

#include <rocelab/controller.h>
#include <rocelab/controller_keys.h>

struct hpcc_state {
	u64 reference_bps; /* each ACK of a round trip starts from it, so they do not add up */
	u64 load;	   /* the paper's U: bytes in flight over what the link holds */
	u32 round_mark, stage;
	struct cc_hop last[CC_MAX_HOPS];
	u16 path;
	bool heard;
};

CC_INLINE void hpcc_set(struct cc_flow *flow, const struct hpcc_settings *settings, u64 rate_bps)
{
	flow->rate_bps = cc_clamp(rate_bps, settings->min_rate_bps, flow->max_bps);
	flow->window_bytes = cc_window_for(flow, flow->rate_bps);
}

CC_INLINE void hpcc_start(struct cc_flow *flow, struct hpcc_state *state,
			  const struct hpcc_settings *settings)
{
	state->reference_bps = flow->max_bps;
	state->load = CC_ONE;
	hpcc_set(flow, settings, flow->max_bps);
}

/* Averages the busiest hop's load in. Returns false if no hop has anything new to say. */
CC_INLINE bool hpcc_measure(const struct cc_flow *flow, struct hpcc_state *state,
			    const struct cc_ack *ack)
{
	bool comparable = state->heard && state->path == ack->path;
	u64 rtt_ns = flow->base_rtt_ps / PS_PER_NS, most = 0, span_ns = 0;

	for (u32 i = 0; i < CC_MAX_HOPS && i < ack->hop_count; i++) {
		const struct cc_hop *hop = &ack->hops[i];
		struct cc_hop *last = &state->last[i];
		u64 elapsed_ns = cc_hop_elapsed_ns(hop->time_ns, last->time_ns);
		u64 busy_ns = cc_hop_elapsed_ns(hop->busy_ns, last->busy_ns);
		u64 queue_ns = min_u64(hop->queue_ns, last->queue_ns), load;

		*last = *hop;
		/* More than half of the clock's range is an ACK that was overtaken. */
		if (!comparable || elapsed_ns - 1 > CC_HOP_CLOCK_MASK / 2)
			continue;
		load = (min_u64(busy_ns, elapsed_ns + rtt_ns) << CC_SHIFT) / elapsed_ns +
		       (queue_ns << CC_SHIFT) / rtt_ns;
		if (load >= most) {
			most = load;
			span_ns = elapsed_ns;
		}
	}
	state->heard = true;
	state->path = ack->path;
	state->load = cc_average(state->load, most, cc_share(min_u64(span_ns, rtt_ns), rtt_ns));
	return span_ns;
}

CC_INLINE void hpcc_on_ack(struct cc_flow *flow, struct hpcc_state *state,
			   const struct hpcc_settings *settings, const struct cc_ack *ack)
{
	bool round_over = cc_round_over(flow, state->round_mark), scales;
	u64 rate_bps = state->reference_bps;

	if (!round_over && !settings->every_ack)
		return;
	if (!state->heard)
		state->round_mark = flow->sent_packets;
	if (!hpcc_measure(flow, state, ack))
		return;
	scales = state->load >= settings->target.fixed || state->stage >= settings->max_stage;
	if (scales)
		rate_bps = cc_scale(rate_bps, cc_share(settings->target.fixed,
						       max_u64(state->load, CC_ONE >> 14)));
	hpcc_set(flow, settings, rate_bps + (settings->increase_bps ?: flow->max_bps / 2000));
	if (round_over) {
		state->round_mark = flow->sent_packets;
		state->reference_bps = flow->rate_bps;
		state->stage = scales ? 0 : state->stage + 1;
	}
}

CONTROLLER_NAMED(hpcc, struct hpcc_state, struct hpcc_settings) = {
	.start = hpcc_start,
	.on_ack = hpcc_on_ack,
};
