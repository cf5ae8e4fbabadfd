/* SPDX-License-Identifier: MIT */
/* Where a collective's ranks are: their servers, and the NICs by which they reach the others. */
#pragma once

#include "model/traffic/pairs.h"

struct server {
	u32 *hosts; /* in the order of their ranks */
	u32 count;
	u32 *heads; /* for each NIC that they use, the place in `hosts` of its first user */
	u32 head_count;
};

struct group {
	const struct lab *lab;
	struct host_set ranks;
	struct server *servers; /* in the order of their first ranks */
	u32 server_count;
	u32 nics;		   /* the fewest that a server has */
	bool even;		   /* every server has as many ranks */
	u64 nic_bps, scale_up_bps; /* of the first rank */
	u32 *by_server, *heads;	   /* the lists of all servers, end to end */
};

/* Copies `ranks`. */
void group_init(struct group *group, const struct lab *lab, const struct host_set *ranks);
void group_release(struct group *group);

bool same_server(const struct lab *lab, u32 host, u32 other);
/* NULL where hosts have no scale-up domain. */
const struct lab_link *scale_up_link(const struct lab *lab, u32 host);
/* The hosts whose NICs carry data between two ranks on different servers. */
struct pair group_nics_between(const struct group *group, u32 from_host, u32 to_host);
