/* SPDX-License-Identifier: MIT */
/* One entry of a lab's `traffic` list, checked and with its hosts resolved. */
#pragma once

#include <rocelab/mailbox.h>

enum workload_kind {
	WORKLOAD_PAIRS,	      /* from and to; also the patterns incast and all-to-all */
	WORKLOAD_SHIFT,	      /* from[i] sends to from[(i + shift_by) % n] */
	WORKLOAD_PERMUTATION, /* a seeded derangement of `from` */
	WORKLOAD_POISSON,     /* each of `from` starts flows to random others of `to` */
	WORKLOAD_COLLECTIVE,  /* among `from`, in that order */
};

enum collective_kind {
	COLLECTIVE_ALL_REDUCE,
	COLLECTIVE_ALL_GATHER,
	COLLECTIVE_REDUCE_SCATTER,
	COLLECTIVE_ALL_TO_ALL,
};

struct host_set {
	u32 *nodes; /* indexes of lab->nodes */
	u32 count;
};

/* A point of a cumulative distribution of flow sizes. */
struct size_point {
	u64 bytes;
	double share; /* 0 to 1 */
};

struct workload {
	char *name;  /* as given, or "traffic.N" */
	char *place; /* "file:line", for messages */
	enum workload_kind kind;
	enum collective_kind collective;
	struct host_set from, to;
	u32 shift_by;
	u64 size_bytes; /* 0: sends until duration_ps is over */
	u64 start_ps;
	u64 duration_ps; /* of a stream without a size, or of Poisson arrivals; else 0 */
	u32 qps;
	u8 priority; /* the class that the sending NIC uses */
	u8 dscp;
	bool ecn_capable;
	enum transport transport;
	u32 mtu_bytes;
	u64 rate_bps; /* a ceiling on each flow's wire rate; 0 for none */
	/*
	 * Bursts: each pair sends size_bytes `repeat` times on one QP. They start every_ps apart,
	 * or, where that is 0, gap_ps after the one before has finished. A collective runs
	 * `repeat` times, with gap_ps of compute between.
	 */
	u32 repeat;
	u64 every_ps, gap_ps;
	/* Poisson: offered wire load as a share of each sender's link; sizes, or size_bytes. */
	double load;
	struct size_point *sizes;
	u32 size_count;
};
