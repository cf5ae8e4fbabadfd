/* SPDX-License-Identifier: MIT */
/* Equal-cost shortest paths over the links that are up, and the routes that a lab pins. */
#pragma once

#include <rocelab/switch.h>

#include "lab/lab.h"
#include "model/fabric/weights.h"

/* A learnt route's next hop behind an attached port. */
struct routing_gateway {
	u32 port, prefix;
	struct lab_prefix address; /* of 0 bits if the destination is on the link */
};

#define MAX_ROUTES (1U << 27)

/* The three routing tables of the data plane, and the prefixes that they are indexed by. */
struct routing {
	struct lab_prefix *prefixes; /* number 0 stands for no match */
	u32 prefix_count;
	struct dp_trie_node *trie;
	u32 trie_count;
	struct dp_route *routes; /* a row of prefix_count for each switch */
	u32 route_count;
	struct dp_path *paths;
	u32 path_count;
	/* Only with learnt routes. By route: whether its prefix is another switch's alone. */
	bool *unlisted;
	struct routing_gateway *gateways;
	u32 gateway_count;
};

/* A switch's sets of paths. Most destinations share one, which flowlets rely on. */
struct path_sets {
	struct dp_route *sets;
	u32 count;
};

struct routing *routing_compute(const struct lab *lab, struct error *err);
/* Whether routes depend on the links' speeds, and not only on which are up. */
bool routing_is_weighted(const struct lab *lab);
/* A route over these hops, whose paths are added to the table unless they are known. */
struct dp_route routing_over(struct routing *routing, const struct lab *lab,
			     struct path_sets *known, const struct next_hop *hops, u32 count);
void routing_free(struct routing *routing);
void routing_freep(struct routing **routing);

/* The switch at the far end of a port, if the link is up. Traffic never passes through a host. */
static inline u32 switch_behind(const struct lab *lab, u32 port)
{
	u32 peer = lab_peer_node(lab, port);

	return lab_port_link(lab, port)->up && !lab_is_host(lab, peer) ? peer : LAB_NONE;
}

/* The number of a host's IPv4 subnet among the prefixes. */
static inline u32 routing_host_prefix(u32 host)
{
	return 1 + host;
}

/* `node` is a switch, as an index of lab->nodes. */
static inline struct dp_route *routing_route(const struct routing *routing, const struct lab *lab,
					     u32 node, u32 prefix)
{
	return &routing->routes[(node - lab->host_count) * routing->prefix_count + prefix];
}

/* A route's nth way out, as an index of lab->ports. */
static inline u32 routing_port(const struct routing *routing, const struct dp_route *route, u32 nth)
{
	return route->path_count == 1 ? route->first : routing->paths[route->first + nth].port;
}
