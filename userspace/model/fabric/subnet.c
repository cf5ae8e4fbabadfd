// SPDX-License-Identifier: MIT
/* The agent's own subnet manager: min-hop and up/down routing, balanced by counting LIDs. */
#include "model/fabric/subnet.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "lab/topology/address.h"
#include "model/fabric/trie.h"
#include "model/fabric/weights.h"

int (*subnet_run_opensm)(const struct lab *lab, struct routing *routing, struct error *err);

struct manager {
	const struct lab *lab;
	struct routing *routing;
	u32 *ranks;	/* by node; NULL under min-hop, where no way is up */
	u32 *top_down;	/* the switches, each after all that are above it */
	u32 *hops;	/* by node, to the switch that is being routed to */
	bool *descends; /* by node: it gets there without going up */
	u32 *pending;
	u32 *lids_through;	   /* by port */
	struct dp_route *last_set; /* by node: most destinations share its adaptive set */
};

static void manager_free(struct manager *manager)
{
	free(manager->ranks);
	free(manager->top_down);
	free(manager->hops);
	free(manager->descends);
	free(manager->pending);
	free(manager->lids_through);
	free(manager->last_set);
}

/* Links between equal ranks go up towards the lower LID, so that no cycle goes only up. */
static bool is_above(const u32 *ranks, u32 node, u32 other)
{
	return ranks[node] != ranks[other] ? ranks[node] < ranks[other] : node < other;
}

/* Counts hops outwards from the first `end` of `pending`. With `ranks`, only upwards. */
static void spread(const struct lab *lab, const u32 *ranks, u32 *hops, u32 *pending, u32 end)
{
	for (u32 next = 0; next < end; next++) {
		u32 node = pending[next];

		FOR_EACH_PORT(port, &lab->nodes[node]) {
			u32 peer = switch_behind(lab, port);

			if (peer == LAB_NONE || hops[peer] != UNRANKED ||
			    (ranks && !is_above(ranks, peer, node)))
				continue;
			hops[peer] = hops[node] + 1;
			pending[end++] = peer;
		}
	}
}

u32 *subnet_ranks(const struct lab *lab)
{
	CLEANUP(freep) u32 *pending = xcalloc(lab->node_count, sizeof(u32));
	u32 *ranks = xcalloc(lab->node_count, sizeof(u32)), roots = 0;

	for (u32 node = lab->host_count; node < lab->node_count; node++)
		if (lab->nodes[node].root)
			pending[roots++] = node;
		else
			ranks[node] = UNRANKED;
	spread(lab, NULL, ranks, pending, roots);
	for (u32 node = lab->host_count; node < lab->node_count; node++) {
		if (ranks[node] != UNRANKED)
			continue;
		ranks[node] = 0;
		pending[0] = node;
		spread(lab, NULL, ranks, pending, 1);
	}
	return ranks;
}

/*
 * A table knows nothing of where a packet came from. So a switch that can descend always does, and
 * then no packet goes up again once it has gone down.
 */
static void count_hops_to(struct manager *manager, u32 target)
{
	const struct lab *lab = manager->lab;
	u32 *hops = manager->hops;

	memset(hops, 0xff, lab->node_count * sizeof(*hops));
	hops[target] = 0;
	manager->pending[0] = target;
	spread(lab, manager->ranks, hops, manager->pending, 1);
	for (u32 i = 0; manager->ranks && i < lab->node_count - lab->host_count; i++) {
		u32 node = manager->top_down[i];

		manager->descends[node] = hops[node] != UNRANKED;
		FOR_EACH_PORT(port, &lab->nodes[node]) {
			u32 peer = switch_behind(lab, port);

			if (!manager->descends[node] && peer != LAB_NONE &&
			    hops[peer] != UNRANKED && is_above(manager->ranks, peer, node))
				hops[node] = min_u64(hops[node], hops[peer] + 1);
		}
	}
}

static bool leads_on(const struct manager *manager, u32 node, u32 port)
{
	u32 peer = switch_behind(manager->lab, port);

	if (peer == LAB_NONE || manager->hops[peer] + 1ULL != manager->hops[node])
		return false;
	if (!manager->ranks)
		return true;
	return manager->descends[node]
		       ? manager->descends[peer] && is_above(manager->ranks, node, peer)
		       : is_above(manager->ranks, peer, node);
}

static struct dp_route adaptive_set(struct manager *manager, u32 node, const struct next_hop *ways,
				    u32 count)
{
	struct dp_route *last = &manager->last_set[node];
	struct routing *routing = manager->routing;
	bool same = last->path_count == count;
	struct dp_path paths[MAX_PATHS];

	for (u32 i = 0; same && i < count; i++)
		same = routing->paths[last->first + i].port == ways[i].port;
	if (same)
		return *last;
	*last = (struct dp_route){ routing->path_count, count };
	paths_from_hops(manager->lab, ways, count, paths);
	for (u32 i = 0; i < count; i++)
		*ARRAY_APPEND(routing->paths, routing->path_count) = paths[i];
	return *last;
}

static struct dp_route least_used(struct manager *manager, const struct next_hop *ways, u32 count)
{
	u32 best = ways[0].port;

	for (u32 i = 1; i < count; i++)
		if (manager->lids_through[ways[i].port] < manager->lids_through[best])
			best = ways[i].port;
	manager->lids_through[best]++;
	return (struct dp_route){ best, 1 };
}

static u32 host_behind(const struct lab *lab, u32 port)
{
	u32 peer = lab_peer_node(lab, port);

	return lab_port_link(lab, port)->up && lab_is_host(lab, peer) ? peer : LAB_NONE;
}

/* A switch's own LID gets only management packets, and so does not count towards the balance. */
static void route_from(struct manager *manager, u32 node, u32 target)
{
	const struct lab *lab = manager->lab;
	struct next_hop ways[MAX_PATHS];
	u32 count = 0;

	FOR_EACH_PORT(port, &lab->nodes[node])
		if (leads_on(manager, node, port))
			ways[count++] = (struct next_hop){ port, 1 };
	if (!count)
		return;
	*routing_route(manager->routing, lab, node, address_lid(target)) =
		(struct dp_route){ ways[0].port, 1 };
	FOR_EACH_PORT(port, &lab->nodes[target])
		if (host_behind(lab, port) != LAB_NONE)
			*routing_route(manager->routing, lab, node,
				       address_lid(host_behind(lab, port))) =
				lab->infiniband.adaptive && count > 1
					? adaptive_set(manager, node, ways, count)
					: least_used(manager, ways, count);
}

static void route_to_own_hosts(const struct lab *lab, struct routing *routing, u32 node)
{
	FOR_EACH_PORT(port, &lab->nodes[node])
		if (host_behind(lab, port) != LAB_NONE)
			*routing_route(routing, lab, node, address_lid(host_behind(lab, port))) =
				(struct dp_route){ port, 1 };
}

static int by_height(const void *a, const void *b, void *ranks)
{
	return is_above(ranks, *(const u32 *)a, *(const u32 *)b) ? -1 : 1;
}

static void sweep(const struct lab *lab, struct routing *routing)
{
	u32 switches = lab->node_count - lab->host_count;
	CLEANUP(manager_free)
	struct manager manager = {
		.lab = lab,
		.routing = routing,
		.ranks = lab->infiniband.engine == ENGINE_UPDN ? subnet_ranks(lab) : NULL,
		.top_down = xcalloc(switches, sizeof(u32)),
		.hops = xcalloc(lab->node_count, sizeof(u32)),
		.descends = xcalloc(lab->node_count, sizeof(bool)),
		.pending = xcalloc(lab->node_count, sizeof(u32)),
		.lids_through = xcalloc(lab->port_count, sizeof(u32)),
		.last_set = xcalloc(lab->node_count, sizeof(struct dp_route)),
	};

	for (u32 i = 0; i < switches; i++)
		manager.top_down[i] = lab->host_count + i;
	if (manager.ranks)
		qsort_r(manager.top_down, switches, sizeof(u32), by_height, manager.ranks);
	for (u32 target = lab->host_count; target < lab->node_count; target++) {
		if (!subnet_has_switch(lab, target))
			continue;
		route_to_own_hosts(lab, routing, target);
		count_hops_to(&manager, target);
		for (u32 node = lab->host_count; node < lab->node_count; node++)
			route_from(&manager, node, target);
	}
}

/* The switch to which `node` sends a host's packets, if it is one. */
static u32 next_switch(const struct lab *lab, const struct routing *routing, u32 node, u32 host)
{
	const struct dp_route *route = routing_route(routing, lab, node, address_lid(host));

	return route->path_count ? switch_behind(lab, route->first) : LAB_NONE;
}

/* A user's own tables can hold a loop. With no TTL, a packet in it would keep a run going. */
static int refuse_loop(const struct lab *lab, const struct routing *routing, u32 host,
		       struct error *err)
{
	CLEANUP(freep) u32 *reached_from = xcalloc(lab->node_count, sizeof(u32));

	for (u32 start = lab->host_count; start < lab->node_count; start++) {
		u32 node = start;

		if (reached_from[start])
			continue;
		while (node != LAB_NONE && !reached_from[node]) {
			reached_from[node] = start;
			node = next_switch(lab, routing, node, host);
		}
		if (node != LAB_NONE && reached_from[node] == start)
			return refuse(
				err,
				"infiniband.routing: packets for LID %u (%s) would go round "
				"for ever, from %s to %s and back; mend those switches' tables",
				address_lid(host), lab->nodes[host].name, lab->nodes[node].name,
				lab->nodes[next_switch(lab, routing, node, host)].name);
	}
	return 0;
}

int subnet_route(const struct lab *lab, struct routing *routing, struct error *err)
{
	u64 switches = lab->node_count - lab->host_count;

	ARRAY_APPEND(routing->prefixes, routing->prefix_count);
	for (u32 node = 0; node < lab->node_count; node++)
		*ARRAY_APPEND(routing->prefixes, routing->prefix_count) = (struct lab_prefix){
			.bits = 32, .address = { 0, 0, address_lid(node) >> 8, address_lid(node) }
		};
	if (switches * routing->prefix_count > MAX_ROUTES)
		return refuse(err,
			      "%llu switches with %u LIDs each are over the limit of %u routes",
			      switches, lab->node_count, MAX_ROUTES);
	trie_build(routing);
	routing->route_count = switches * routing->prefix_count;
	routing->routes = xcalloc(routing->route_count, sizeof(*routing->routes));
	for (u32 node = lab->host_count; node < lab->node_count; node++)
		if (!subnet_has_switch(lab, node))
			route_to_own_hosts(lab, routing, node);
	if (!lab->infiniband.opensm) {
		sweep(lab, routing);
		return 0;
	}
	if (!subnet_run_opensm)
		return fail(err, "this program cannot start OpenSM");
	if (subnet_run_opensm(lab, routing, err))
		return -1;
	for (u32 host = 0; host < lab->host_count; host++)
		if (refuse_loop(lab, routing, host, err))
			return -1;
	return 0;
}
