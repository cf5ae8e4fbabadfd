/* SPDX-License-Identifier: MIT */
/* How much can still arrive at a port after it has decided to pause its peer. */
#pragma once

#include "lab/lab.h"

struct headroom_terms {
	u64 speed_bps;
	u64 delay_ps;	 /* one way; it counts twice */
	u64 response_ps; /* the peer's */
	u64 latency_ps;	 /* this node's, and the link's jitter */
	u32 cell_bytes;
	u32 largest_frame_bytes; /* with its FCS */

	u64 in_flight_bytes; /* speed * (2 * delay + response + latency) */
	/* Also a largest frame under way each way, and the pause frame, with their gaps. */
	u64 window_bytes;
	/* The frame size that takes most buffer for its wire time, and what it takes. */
	u32 worst_frame_bytes, worst_frame_cost_bytes;
	/* A window full of those, and the frame that crossed the limit, in whole cells. */
	u64 total_bytes;
};

/* For one lossless class of `port`, which may be a switch's or a NIC's. */
struct headroom_terms headroom_of_port(const struct lab *lab, u32 port);
/* Fills in the terms from in_flight_bytes on. */
void headroom_derive(struct headroom_terms *terms);

/* IEEE 802.3's bound on the time to obey a pause, at this speed or the next one up. */
u64 pause_response_ps(u64 speed_bps);
/* With fewer, a pause from `port` can run out before it is renewed, and no headroom is enough. */
u64 pause_least_quanta(const struct lab *lab, u32 port);

/* The credit buffer, in whole KiB, with which full packets keep the link into `port` busy. */
u64 credit_least_bytes(const struct lab *lab, u32 port);
/* Both ends of a link have the same buffer, so the neediest link outside the servers decides. */
u64 credit_least_bytes_of_all(const struct lab *lab);

static inline u64 whole_cells(u64 bytes, u32 cell_bytes)
{
	return (bytes + cell_bytes - 1) / cell_bytes * cell_bytes;
}

/* What the largest frame, with its FCS, takes of the node's buffer. */
u64 lab_frame_cost_bytes(const struct lab *lab, u32 node);
