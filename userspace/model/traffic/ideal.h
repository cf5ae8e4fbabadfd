/* SPDX-License-Identifier: MIT */
/* What a transfer would take on an empty fabric. For comparison only: no outcome comes from it. */
#pragma once

#include "lab/lab.h"

/*
 * The shortest paths by hops that transit no host. Each figure is the best that any of them has, so
 * that no transfer can beat the time that follows from them.
 */
struct ideal_path {
	u32 links;
	u32 overhead_bytes; /* of each packet */
	u64 bottleneck_bps;
	u64 spread_bps; /* no more than this gets through, even on all paths at once */
	bool spread;	/* a transfer's packets take several */
	u64 delay_ps;	/* cables and switches' latency, one way */
	/* Serialisation: on all links together, on those up to the last bottleneck... */
	double ps_per_byte, head_ps_per_byte;
	/* ...and on the first and the last alone. */
	double first_ps_per_byte, last_ps_per_byte;
};

/* Searches once from each switch that a source hangs on. `lab` must outlive it. */
struct ideal;

struct ideal *ideal_new(const struct lab *lab);
/* A new one that has for each link and switch the better of this one's and of `changed`. */
struct ideal *ideal_improved(const struct ideal *ideal, const struct lab *changed);
bool ideal_is_same(const struct ideal *a, const struct ideal *b);
void ideal_free(struct ideal *ideal);
void ideal_freep(struct ideal **ideal);

/*
 * Between two hosts' ports, where one that faces the network stands for the best of its NIC's.
 * False if the links that are up do not join them.
 */
bool ideal_path(struct ideal *ideal, u32 from_port, u32 to_port, struct ideal_path *path);

/* From the first bit sent until the receiver holds all of one RC message. */
u64 ideal_delivery_ps(const struct ideal_path *path, u64 bytes, u32 mtu_bytes,
		      enum operation operation);
/* The same, until the sender has the last ACK; or for a READ, from its request on. */
u64 ideal_fct_ps(const struct ideal_path *path, u64 bytes, u32 mtu_bytes, enum operation operation);
