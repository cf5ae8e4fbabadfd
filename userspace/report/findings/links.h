/* SPDX-License-Identifier: MIT */
/* What was wrong with each link, and when. Findings blame a link only for what it then cost. */
#pragma once

#include "lab/lab.h"

/* Each costs a search of the fabric, and a look for each flow in each window. */
#define MAPPED_FAULTS 32

struct link_fault {
	u32 link;
	/* The worst that it was. */
	u64 speed_bps, delay_ps;
	double loss, corruption;
	/* Of its outages. The latest has up_ps NEVER_PS while it lasts. */
	u32 outages;
	u64 first_down_ps, down_ps, up_ps, longest_outage_ps;
	/* If it is mapped: by node, the number of links from each end of this one. */
	u8 *hops_from[2];
};

struct link_history {
	struct link_norm {
		u64 speed_bps; /* its own at the start, or that of most links between its tiers */
		u64 delay_ps;  /* its own at the start, with jitter */
		u32 fault;     /* or LAB_NONE */
	} *norms;	       /* by link */
	struct link_fault *faults;
	u32 fault_count;
	u32 mapped[MAPPED_FAULTS], mapped_count; /* the first faults that were outages */
};

#define UNREACHED 0xff

/*
 * By node, the fewest links from `start`, be they up or down; to be freed. Hosts forward nothing,
 * so from a host no link is taken unless it is the sender.
 */
u8 *hops_from(const struct lab *lab, u32 start, bool start_sends);

void links_start(struct link_history *history, const struct lab *lab);
/* Takes in the settings that hold from now on. */
void links_note(struct link_history *history, const struct lab *lab, u64 now_ps);
void links_free(struct link_history *history);

/* NULL if nothing was ever wrong with it. */
const struct link_fault *links_fault(const struct link_history *history, u32 link);
/* A link that is down, or was after `since_ps`, on a way of at most `hops` links; or LAB_NONE. */
u32 links_missing(const struct link_history *history, u32 from, u32 to, u32 hops, u64 since_ps);
/* The link that corrupted a frame which was found out at `port`, perhaps some switches later. */
u32 links_corrupter(const struct link_history *history, const struct lab *lab, u32 port);

static inline bool fault_is_down(const struct link_fault *fault)
{
	return fault->outages && fault->up_ps == NEVER_PS;
}
