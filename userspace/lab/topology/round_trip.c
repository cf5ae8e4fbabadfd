// SPDX-License-Identifier: MIT
#include "lab/topology/round_trip.h"

#include <rocelab/wire.h>
#include <string.h>

#include "base/memory.h"

/* What a search from one switch knows of another. */
struct reach {
	u32 hops; /* plus one; 0 until it is found */
	u64 ps;	  /* by the slowest of its shortest paths */
};

struct search {
	const struct lab *lab;
	u64 *link_ps;	/* by port: a packet out, and its ACK back */
	u64 *access_ps; /* by node: the same for its slowest link to a host; 0 if it has none */
	struct reach *reach;
	u32 *queue;
};

static u64 link_round_trip_ps(const struct lab *lab, u32 port)
{
	const struct lab_link *link = lab_port_link(lab, port);
	u64 bytes = lab->mtu_bytes + 2 * ROCE_WIRE_OVERHEAD_BYTES + AETH_BYTES +
		    annex_bytes_for(lab->signals, false) +
		    annex_bytes_for(lab->signals & ~SIGNAL_CNP, true);

	return 2 * link->delay_ps + 8 * bytes * PS_PER_S / link->speed_bps;
}

static u64 farthest_from(const struct search *search, u32 first)
{
	const struct lab *lab = search->lab;
	struct reach *reach = search->reach;
	u64 most_ps = 0;
	u32 queued = 0;

	memset(reach + lab->host_count, 0, (lab->node_count - lab->host_count) * sizeof(*reach));
	reach[first] = (struct reach){ 1, search->access_ps[first] };
	search->queue[queued++] = first;
	for (u32 i = 0; i < queued; i++) {
		u32 here = search->queue[i];
		const struct lab_node *node = &lab->nodes[here];
		u64 through_ps = reach[here].ps + 2 * node->sw.latency_ps;

		if (search->access_ps[here])
			most_ps = max_u64(most_ps, through_ps + search->access_ps[here]);
		FOR_EACH_PORT(port, node) {
			u32 next = lab_peer_node(lab, port);

			if (lab_is_host(lab, next))
				continue;
			if (!reach[next].hops) {
				reach[next].hops = reach[here].hops + 1;
				search->queue[queued++] = next;
			}
			if (reach[next].hops == reach[here].hops + 1)
				reach[next].ps =
					max_u64(reach[next].ps, through_ps + search->link_ps[port]);
		}
	}
	return most_ps;
}

u64 longest_round_trip_ps(const struct lab *lab)
{
	CLEANUP(freep) u64 *link_ps = xcalloc(lab->port_count, sizeof(*link_ps));
	CLEANUP(freep) u64 *access_ps = xcalloc(lab->node_count, sizeof(*access_ps));
	CLEANUP(freep) struct reach *reach = xcalloc(lab->node_count, sizeof(*reach));
	CLEANUP(freep) u32 *queue = xcalloc(lab->node_count, sizeof(*queue));
	const struct search search = { lab, link_ps, access_ps, reach, queue };
	u64 most_ps = 0;

	for (u32 port = 0; port < lab->port_count; port++) {
		u32 node = lab->ports[port].node;

		link_ps[port] = link_round_trip_ps(lab, port);
		if (lab_is_host(lab, lab_peer_node(lab, port)))
			access_ps[node] = max_u64(access_ps[node], link_ps[port]);
	}
	for (u32 node = 0; node < lab->node_count; node++)
		if (access_ps[node])
			most_ps = max_u64(most_ps, lab_is_host(lab, node)
							   ? access_ps[node]
							   : farthest_from(&search, node));
	return most_ps;
}
