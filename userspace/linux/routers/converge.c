// SPDX-License-Identifier: MIT
/* Holding the clock until the routing daemons are ready for traffic. */
#include "base/clock.h"
#include "lab/topology/address.h"
#include "linux/routers/router.h"

#define TURN_MS 10
/* The rest of an update, such as the loopbacks, may come just after the last expected route. */
#define SETTLED_MS 500
/* Routes that differ from the shortest paths are final once they have stood for this long. */
#define QUIET_MS 10000
#define TIMEOUT_MS 300000

static bool same_ports(const struct fabric *fabric, const struct dp_route *computed,
		       const struct dp_route *learnt)
{
	u32 shared = 0;

	for (u32 i = 0; i < computed->path_count; i++)
		for (u32 j = 0; j < learnt->path_count; j++)
			shared += routing_port(fabric->computed, computed, i) ==
				  routing_port(fabric->routing, learnt, j);
	return learnt->local || (shared == computed->path_count && shared == learnt->path_count);
}

/* Switches that share an AS number do not learn each other's own addresses. */
static bool is_loopback(const struct lab *lab, const struct lab_prefix *prefix)
{
	struct lab_prefix all = address_loopback(lab, lab->host_count, prefix->ipv6);

	all.bits -= 16;
	return prefix_covers(&all, prefix);
}

/* The first prefix whose route is not over all of its shortest paths, or NULL. */
static const struct lab_prefix *unexpected_route(const struct agent *agent, u32 node)
{
	const struct fabric *fabric = agent->fabric;

	for (u32 number = 1; number < fabric->computed->prefix_count; number++)
		if (!is_loopback(agent->lab, &fabric->computed->prefixes[number]) &&
		    !same_ports(fabric, routing_route(fabric->computed, agent->lab, node, number),
				routing_route(fabric->routing, agent->lab, node, number)))
			return &fabric->computed->prefixes[number];
	return NULL;
}

/* Until then, a silent failure would be left to BGP's own timer. */
static bool awaits_bfd(const struct routers *routers, u32 node)
{
	const struct lab *lab = routers->agent->lab;

	FOR_EACH_PORT(port, &lab->nodes[node]) {
		u32 peer = lab_peer_node(lab, port);

		if (lab->bfd.enabled && lab_is_router(lab, peer) && lab_port_link(lab, port)->up &&
		    !lab->nodes[node].frr_config && !lab->nodes[peer].frr_config &&
		    !routers->ports[port].bfd_settled)
			return true;
	}
	return false;
}

static bool is_as_expected(const struct routers *routers)
{
	FOR_EACH_ROUTER(router, routers)
		if (router->has_news || awaits_bfd(routers, router->node) ||
		    unexpected_route(routers->agent, router->node))
			return false;
	return true;
}

static void note_outcome(struct routers *routers)
{
	routers->converged = true;
	FOR_EACH_ROUTER(router, routers) {
		const struct lab_prefix *prefix = unexpected_route(routers->agent, router->node);

		if (!prefix)
			continue;
		notice("the routes have stood still for %d s, so the clock starts, though that of "
		       "%s to %s is missing or not over all the shortest paths",
		       QUIET_MS / 1000, routers->agent->lab->nodes[router->node].name,
		       address_format(prefix, true).text);
		routers->converged = false;
		return;
	}
}

/* Gives how many have yet to take their configuration. A new agent finds them running. */
static int advance_daemons(struct routers *routers, struct error *err)
{
	struct agent *agent = routers->agent;
	int starting = 0;

	FOR_EACH_ROUTER(router, routers) {
		int ready = agent->options.resumed
				    ? 1
				    : frr_advance(&router->frr, agent->hosts, agent->first_lab,
						  router->node, err);

		if (ready < 0)
			return -1;
		starting += !ready;
	}
	return starting;
}

int routers_converge(struct routers *routers, struct error *err)
{
	u64 start_ms = wall_ms(), busy_ms = start_ms;

	for (;;) {
		u64 changes = routers->route_changes;
		int starting = advance_daemons(routers, err);

		if (starting < 0 || routers_work(routers, TURN_MS, false, err))
			return -1;
		if (starting || routers->route_changes != changes)
			busy_ms = wall_ms();
		if (!starting &&
		    wall_ms() - busy_ms > (is_as_expected(routers) ? SETTLED_MS : QUIET_MS))
			break;
		if (agent_interrupted)
			return fail(err, "interrupted while the routes were converging");
		if (wall_ms() - start_ms > TIMEOUT_MS)
			return fail(err,
				    "after %d s, %s; is the machine too busy for so many switches?",
				    TIMEOUT_MS / 1000,
				    starting ? "FRR has not started" : "the routes still change");
	}
	note_outcome(routers);
	return 0;
}
