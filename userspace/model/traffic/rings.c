// SPDX-License-Identifier: MIT
#include "model/traffic/rings.h"

#include "base/memory.h"
#include "model/traffic/group.h"

static u32 place_of_rail(const struct lab *lab, const struct server *server, u32 rail)
{
	for (u32 i = 0; i < server->count; i++)
		if (lab->nodes[server->hosts[i]].rail == rail)
			return i;
	return LAB_NONE;
}

/*
 * The ring enters each server at its GPU on `rail` and visits the others. The last of them hands
 * the data back to that GPU, whose NIC it leaves by. False if a server has no rank on the rail.
 */
static bool lay_on_rail(const struct group *group, u32 rail, struct pair *edges)
{
	for (u32 s = 0; s < group->server_count; s++) {
		const struct server *server = &group->servers[s];
		const struct server *next = &group->servers[(s + 1) % group->server_count];
		u32 entry = place_of_rail(group->lab, server, rail);
		u32 onward = place_of_rail(group->lab, next, rail);

		if (entry == LAB_NONE || onward == LAB_NONE)
			return false;
		for (u32 i = entry; i < entry + server->count; i++)
			*edges++ =
				(struct pair){ server->hosts[i % server->count],
					       server->hosts[(i + 1) % server->count], LAB_NONE };
		edges[-1].to = next->hosts[onward];
		if (server->count > 1)
			edges[-1].relay = server->hosts[entry];
	}
	return true;
}

static void lay_in_order(const struct lab *lab, const u32 *ranks, u32 count, struct pair *edges)
{
	for (u32 i = 0; i < count; i++)
		edges[i] = pair_between(lab, ranks[i], ranks[(i + 1) % count]);
}

struct pair *rings_lay_out(const struct lab *lab, const struct host_set *ranks, u32 *ring_count)
{
	CLEANUP(group_release) struct group group;

	group_init(&group, lab, ranks);

	const struct server *first = &group.servers[0];
	bool railed = lab->topology == TOPOLOGY_RAIL;
	u32 rails = railed && group.server_count > 1 ? first->count : 0;
	struct pair *edges = xcalloc(max_u64(rails, 1) * ranks->count, sizeof(*edges));

	*ring_count = 0;
	for (u32 i = 0; i < rails; i++) {
		u32 rail = lab->nodes[first->hosts[i]].rail;

		if (place_of_rail(lab, first, rail) == i)
			*ring_count += lay_on_rail(&group, rail,
						   &edges[(size_t)*ring_count * ranks->count]);
	}
	if (!*ring_count) {
		lay_in_order(lab, railed ? group.by_server : ranks->nodes, ranks->count, edges);
		*ring_count = 1;
	}
	return edges;
}
