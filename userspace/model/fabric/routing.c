// SPDX-License-Identifier: MIT
#include "model/fabric/routing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "lab/topology/address.h"
#include "lab/attached_hosts.h"
#include "lab/limits.h"
#include "model/fabric/prefixes.h"
#include "model/fabric/subnet.h"
#include "model/fabric/trie.h"

#define UNREACHED 0xffffffffU

/* The switches by which a prefix is reached. */
struct targets {
	u32 count, nodes[LAB_MAX_HOST_LINKS];
};

struct router {
	const struct lab *lab;
	struct routing *routing;
	struct prefix_roles roles;
	u32 *hops, *pending;
	double *capacity_bps; /* by node, towards the same place; NULL if no switch weighs paths */
	const bool *computed; /* by route: whether a shortest path was found */
	struct targets searched;
	struct dp_route *towards; /* by node: the way to the nearest of those */
	struct path_sets *known;  /* by node */
};

static void router_free(struct router *router)
{
	for (u32 node = 0; node < router->lab->node_count; node++)
		free(router->known[node].sets);
	free(router->known);
	free(router->roles.host_of);
	free(router->hops);
	free(router->pending);
	free(router->capacity_bps);
	free(router->towards);
}

static bool same_paths(const struct routing *routing, const struct dp_route *route,
		       const struct dp_path *paths, u32 count)
{
	for (u32 i = 0; i < count && route->path_count == count; i++) {
		const struct dp_path *known = &routing->paths[route->first + i];

		if (known->port != paths[i].port || known->weight != paths[i].weight)
			return false;
	}
	return route->path_count == count;
}

struct dp_route routing_over(struct routing *routing, const struct lab *lab,
			     struct path_sets *known, const struct next_hop *hops, u32 count)
{
	struct dp_route route = { routing->path_count, count };
	struct dp_path paths[MAX_PATHS];

	if (count <= 1)
		return (struct dp_route){ count ? hops[0].port : 0, count };
	route.weighted = paths_from_hops(lab, hops, count, paths);
	for (u32 i = known->count; i-- > 0;)
		if (same_paths(routing, &known->sets[i], paths, count))
			return known->sets[i];
	for (u32 i = 0; i < count; i++)
		*ARRAY_APPEND(routing->paths, routing->path_count) = paths[i];
	*ARRAY_APPEND(known->sets, known->count) = route;
	return route;
}

/* Without a view of what lies behind the ports, a switch that weighs them goes by their speeds. */
static struct dp_route route_through(struct router *router, u32 node, const u32 *ports, u32 count)
{
	const struct lab *lab = router->lab;
	struct next_hop hops[MAX_PATHS];

	for (u32 i = 0; i < count; i++)
		hops[i] =
			(struct next_hop){ ports[i],
					   lab->nodes[node].sw.balancing.weighted
						   ? (double)lab_port_link(lab, ports[i])->speed_bps
						   : 1 };
	return routing_over(router->routing, lab, &router->known[node], hops, count);
}

static void count_hops(struct router *router)
{
	const struct lab *lab = router->lab;
	u32 next = 0, end = 0;

	memset(router->hops + lab->host_count, 0xff,
	       (lab->node_count - lab->host_count) * sizeof(u32));
	for (; end < router->searched.count; end++) {
		router->pending[end] = router->searched.nodes[end];
		router->hops[router->pending[end]] = 0;
	}
	while (next < end) {
		u32 index = router->pending[next++];
		const struct lab_node *node = &lab->nodes[index];

		FOR_EACH_PORT(port, node) {
			u32 peer = switch_behind(lab, port);

			if (peer == LAB_NONE || router->hops[peer] != UNREACHED)
				continue;
			router->hops[peer] = router->hops[index] + 1;
			router->pending[end++] = peer;
		}
	}
}

static int refuse_paths(const struct lab *lab, u32 node, struct error *err)
{
	return refuse(err, "%s has more than %u equal paths to one place; use fewer, faster links",
		      lab->nodes[node].name, MAX_PATHS);
}

/* Nearest first, because a switch's capacity comes from that of its next hops. */
static void weigh_ways(struct router *router)
{
	const struct lab *lab = router->lab;
	u32 reached = 0;

	for (u32 node = lab->host_count; node < lab->node_count; node++)
		reached += router->hops[node] != UNREACHED;
	for (u32 i = 0; i < reached; i++) {
		u32 node = router->pending[i];
		struct dp_route *route = &router->towards[node];
		struct next_hop hops[MAX_PATHS];

		for (u32 nth = 0; nth < route->path_count; nth++)
			hops[nth].port = routing_port(router->routing, route, nth);
		router->capacity_bps[node] = router->hops[node]
						     ? weigh_by_capacity(lab, router->capacity_bps,
									 hops, route->path_count)
						     : INFINITY;
		if (lab->nodes[node].sw.balancing.weighted)
			*route = routing_over(router->routing, lab, &router->known[node], hops,
					      route->path_count);
	}
}

static int find_ways_to(struct router *router, const struct targets *targets, struct error *err)
{
	const struct lab *lab = router->lab;

	if (!memcmp(targets, &router->searched, sizeof(*targets)))
		return 0;
	router->searched = *targets;
	count_hops(router);
	for (u32 index = lab->host_count; index < lab->node_count; index++) {
		const struct lab_node *node = &lab->nodes[index];
		u32 ports[MAX_PATHS], count = 0;

		for (u32 i = 0; i < node->port_count && router->hops[index] != UNREACHED; i++) {
			u32 peer = switch_behind(lab, node->first_port + i);

			if (peer == LAB_NONE || router->hops[peer] + 1 != router->hops[index])
				continue;
			if (count == MAX_PATHS)
				return refuse_paths(lab, index, err);
			ports[count++] = node->first_port + i;
		}
		router->towards[index] = route_through(router, index, ports, count);
	}
	if (router->capacity_bps)
		weigh_ways(router);
	return 0;
}

/* Lists the ports by which a switch reaches a host directly, and gives their number. */
static u32 ports_to_host(const struct lab *lab, u32 node, u32 host, u32 *ports)
{
	u32 count = 0;

	for (u32 i = 0; host != LAB_NONE && i < lab->nodes[host].port_count; i++) {
		u32 port = lab->nodes[host].first_port + i;

		if (lab_peer_node(lab, port) == node && lab_port_link(lab, port)->up)
			ports[count++] = lab->ports[port].peer;
	}
	return count;
}

/* A switch's own way to a prefix. A static route may have routers on several attached ports. */
static struct dp_route last_hop(struct router *router, u32 node, u32 prefix)
{
	const struct lab_prefix *wanted = &router->routing->prefixes[prefix];
	const struct lab *lab = router->lab;
	u32 ports[MAX_ATTACHMENTS + LAB_MAX_HOST_LINKS], count = 0;

	for (u32 i = 0; i < lab_attachment_count(lab); i++)
		if (ports_to_host(lab, node, lab->attach->all[i].host, &ports[count]))
			count += lab_attachment_leads_to(&lab->attach->all[i], wanted);
	if (!count)
		count = ports_to_host(lab, node, router->roles.host_of[prefix], ports);
	return route_through(router, node, ports, count);
}

/* A host has one address, which every leaf that has a link to it announces. `leaf` is one. */
static struct targets leaves_beside(const struct lab *lab, u32 leaf, u32 host)
{
	u32 links = host == LAB_NONE ? 0 : lab_host_links(lab, host);
	struct targets targets = { 0 };

	if (links <= 1)
		return (struct targets){ 1, { leaf } };
	for (u32 i = 0; i < links; i++) {
		u32 node = switch_behind(lab, lab_host_port(lab, host, i)), at = 0;

		while (at < targets.count && targets.nodes[at] != node)
			at++;
		if (node != LAB_NONE && at == targets.count)
			targets.nodes[targets.count++] = node;
	}
	return targets;
}

/* One search serves all the hosts that have the same leaves. */
static int route_to_hosts_of(struct router *router, u32 target, struct error *err)
{
	const struct lab *lab = router->lab;
	struct routing *routing = router->routing;

	for (u32 prefix = 1; prefix < routing->prefix_count; prefix++) {
		struct dp_route own = last_hop(router, target, prefix);
		struct targets targets;

		if (!own.path_count)
			continue;
		*routing_route(routing, lab, target, prefix) = own;
		targets = leaves_beside(lab, target, router->roles.host_of[prefix]);
		if (lab->nodes[target].tier == TIER_SCALE_UP || targets.nodes[0] != target)
			continue;
		if (find_ways_to(router, &targets, err))
			return -1;
		for (u32 node = lab->host_count; node < lab->node_count; node++)
			if (router->towards[node].path_count)
				*routing_route(routing, lab, node, prefix) = router->towards[node];
	}
	return 0;
}

/* The switch itself needs no route: its Linux knows the address for its own. */
static int route_to_loopbacks(struct router *router, struct error *err)
{
	const struct lab *lab = router->lab;
	u32 prefix = router->roles.first_loopback;

	for (u32 target = lab->host_count; prefix && target < lab->node_count; target++) {
		if (!address_has_loopback(lab, target))
			continue;
		if (find_ways_to(router, &(struct targets){ 1, { target } }, err))
			return -1;
		for (u32 end = prefix + 2; prefix < end; prefix++)
			for (u32 node = lab->host_count; node < lab->node_count; node++)
				*routing_route(router->routing, lab, node, prefix) =
					router->towards[node];
	}
	return 0;
}

/* A pinned route gives way to a longer prefix, and is withdrawn when all of its links are down. */
static int apply_pin(struct router *router, const struct lab_route *pin, struct error *err)
{
	const struct lab *lab = router->lab;
	struct routing *routing = router->routing;
	u32 ports[MAX_PATHS], count = 0;
	struct dp_route pinned;

	if (pin->port_count > MAX_PATHS)
		return refuse_paths(lab, pin->node, err);
	for (u32 i = 0; i < pin->port_count; i++)
		if (lab_port_link(lab, pin->ports[i])->up)
			ports[count++] = pin->ports[i];
	pinned = route_through(router, pin->node, ports, count);
	for (u32 prefix = 1; count && prefix < routing->prefix_count; prefix++) {
		struct dp_route *route = routing_route(routing, lab, pin->node, prefix);
		const struct lab_prefix *inner = &routing->prefixes[prefix];
		u32 host = router->roles.host_of[prefix];
		bool computed_is_longer =
			host != LAB_NONE &&
			(lab_attachment_of(lab, host)
				 ? inner->bits
				 : address_in_subnet(host, inner->ipv6, SUBNET_NETWORK).bits) >
				pin->prefix.bits &&
			router->computed[(pin->node - lab->host_count) * routing->prefix_count +
					 prefix];

		if (prefix_covers(&pin->prefix, inner) && !computed_is_longer)
			*route = pinned;
	}
	return 0;
}

static int by_prefix_length(const void *a, const void *b)
{
	const struct lab_route *const *left = a, *const *right = b;

	return (*left)->prefix.bits - (*right)->prefix.bits;
}

static int apply_pins(struct router *router, struct error *err)
{
	const struct lab *lab = router->lab;
	const struct routing *routing = router->routing;
	CLEANUP(freep) const struct lab_route **pins = xcalloc(lab->route_count, sizeof(*pins));
	CLEANUP(freep) bool *computed = xcalloc(lab->route_count ? routing->route_count : 0, 1);

	for (u32 i = 0; lab->route_count && i < routing->route_count; i++)
		computed[i] = routing->routes[i].path_count > 0;
	router->computed = computed;
	for (u32 i = 0; i < lab->route_count; i++)
		pins[i] = &lab->routes[i];
	qsort(pins, lab->route_count, sizeof(*pins), by_prefix_length);
	for (u32 i = 0; i < lab->route_count; i++)
		if (apply_pin(router, pins[i], err))
			return -1;
	return 0;
}

bool routing_is_weighted(const struct lab *lab)
{
	for (u32 node = lab->host_count; node < lab->node_count; node++)
		if (lab->nodes[node].sw.balancing.weighted)
			return true;
	return false;
}

static int compute(const struct lab *lab, struct routing *routing, struct error *err)
{
	u64 switches = lab->node_count - lab->host_count;
	CLEANUP(router_free)
	struct router router = {
		.lab = lab,
		.routing = routing,
		.roles = prefixes_list(lab, routing),
		.hops = xcalloc(lab->node_count, sizeof(u32)),
		.pending = xcalloc(lab->node_count, sizeof(u32)),
		.capacity_bps =
			routing_is_weighted(lab) ? xcalloc(lab->node_count, sizeof(double)) : NULL,
		.towards = xcalloc(lab->node_count, sizeof(struct dp_route)),
		.known = xcalloc(lab->node_count, sizeof(struct path_sets)),
	};

	if (switches * routing->prefix_count > MAX_ROUTES)
		return refuse(err,
			      "%llu switches with %u prefixes each are over the limit of %u routes",
			      switches, routing->prefix_count, MAX_ROUTES);
	trie_build(routing);
	routing->route_count = switches * routing->prefix_count;
	routing->routes = xcalloc(routing->route_count, sizeof(*routing->routes));
	for (u32 node = lab->host_count; node < lab->node_count; node++)
		if (route_to_hosts_of(&router, node, err))
			return -1;
	return route_to_loopbacks(&router, err) ? -1 : apply_pins(&router, err);
}

struct routing *routing_compute(const struct lab *lab, struct error *err)
{
	struct routing *routing = xcalloc(1, sizeof(*routing));

	if (!(lab->is_infiniband ? subnet_route : compute)(lab, routing, err))
		return routing;
	routing_free(routing);
	return NULL;
}

void routing_free(struct routing *routing)
{
	if (!routing)
		return;
	free(routing->prefixes);
	free(routing->trie);
	free(routing->routes);
	free(routing->paths);
	free(routing->unlisted);
	free(routing->gateways);
	free(routing);
}

void routing_freep(struct routing **routing)
{
	routing_free(*routing);
}
