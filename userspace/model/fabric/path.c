// SPDX-License-Identifier: MIT
#include "model/fabric/path.h"

#include "lab/topology/address.h"
#include "model/engine/lookup.h"

struct walk {
	const struct fabric *fabric;
	const struct lab *lab;
	const struct dp_qp *qp;
	struct path *path;
	path_visitor *visit; /* without one, it keeps to the way that the flow has at present */
	void *context;
};

static bool walk_from(const struct walk *walk, struct path_hop hop, u32 depth, double bytes)
{
	u32 node = lab_peer_node(walk->lab, hop.port), ways;
	struct lookup next;

	walk->path->hops[depth++] = hop;
	walk->path->length = depth;
	if (walk->visit)
		walk->visit(walk->context, hop.port, bytes);
	if (lab_is_host(walk->lab, node))
		return true;
	next = lookup_next_hop(walk->fabric->tables, node - walk->lab->host_count, walk->qp);
	ways = next.route->path_count;
	hop = (struct path_hop){ next.port, next.route, ways > 1 && next.hashed };
	walk->path->wanders |= ways > 1 && !next.hashed;
	if (!ways || depth == MAX_HOPS)
		return false;
	if (next.hashed || !walk->visit)
		return next.found && walk_from(walk, hop, depth, bytes);
	for (u32 i = 0; i < ways; i++) {
		hop.port = routing_port(walk->fabric->routing, next.route, i);
		if (!walk_from(walk, hop, depth, bytes / ways))
			return false;
	}
	return true;
}

bool path_trace(const struct fabric *fabric, const struct lab *lab, const struct dp_qp *qp,
		struct path *path)
{
	struct walk walk = { fabric, lab, qp, path };

	path->wanders = false;
	return walk_from(&walk, (struct path_hop){ qp->port }, 0, 0) &&
	       lab_peer_node(lab, path->hops[path->length - 1].port) ==
		       address_to_host(lab, qp->peer_address);
}

bool path_spread(const struct fabric *fabric, const struct lab *lab, const struct dp_qp *qp,
		 double bytes, path_visitor *visit, void *context)
{
	struct walk walk = { fabric, lab, qp, &(struct path){ 0 }, visit, context };

	return walk_from(&walk, (struct path_hop){ qp->port }, 0, bytes);
}

bool path_crosses(const struct path *path, u32 port)
{
	for (u32 i = 0; i < path->length; i++)
		if (path->hops[i].port == port)
			return true;
	return false;
}
