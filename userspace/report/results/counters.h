/* SPDX-License-Identifier: MIT */
/* The data plane's counters as JSON. docs/results.md lists the keys. */
#pragma once

#include <jansson.h>

#include "lab/lab.h"
#include "model/fabric/read.h"

struct counter_source {
	const struct lab *lab;
	const struct dp_tables *tables;
	u64 span_ps; /* what shares and means are taken over, unless a port was busy for longer */
};

static inline bool port_is_uplink(const struct lab *lab, u32 port)
{
	enum tier tier = lab->nodes[lab->ports[port].node].tier;

	return tier != TIER_HOST && lab->nodes[lab_peer_node(lab, port)].tier > tier;
}

json_t *counters_totals(const struct counter_source *source);
/* One entry for each port and reason, and for each priority where that is known. */
json_t *counters_drops(const struct counter_source *source);
/* Lists only the priorities that have seen use. */
json_t *counters_port(const struct counter_source *source, u32 port);
json_t *counters_switch(const struct counter_source *source, u32 node);
json_t *counters_nic(const struct counter_source *source, u32 host);
/* Gives `entry` a key for each declared counter of one port, queue, group, pool or NIC. */
void counters_describe(json_t *entry, const struct dp_tables *tables, enum counter_scope scope,
		       u32 index);

/* Counts of RoCE that came into the fabric wrongly labelled, and what to tell the user. */
struct ingress_warning {
	const char *key, *words;
};

/* Ends with an empty entry. */
extern const struct ingress_warning ingress_warnings[];
/* 0 for a port between switches, so that a packet counts once. */
u64 ingress_warning_packets(const struct dp_tables *tables, const struct ingress_warning *warning,
			    u32 port);
