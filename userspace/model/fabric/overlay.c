// SPDX-License-Identifier: MIT
/* Lays the routes of the switches' own Linux over the computed ones. */
#include <stdlib.h>

#include "base/compare.h"
#include "base/each.h"
#include "base/memory.h"
#include "lab/attached_hosts.h"
#include "lab/topology/address.h"
#include "model/fabric/learnt.h"
#include "model/fabric/trie.h"

struct numbered {
	struct lab_prefix prefix;
	u32 number;
	u32 parent; /* the number of the longest prefix that covers it, or 0 */
};

struct overlay {
	const struct lab *lab;
	const struct routing *computed;
	struct routing *routing;
	struct numbered *sorted; /* so a prefix comes after those that cover it */
	u32 sorted_count;
	/* Of the switch at hand: by prefix, the learnt route that holds for it, or NULL. */
	const struct learnt_route **sources;
	struct path_sets known;
};

static int by_prefix(const void *a, const void *b)
{
	const struct numbered *left = a, *right = b;

	return prefix_compare(&left->prefix, &right->prefix)
		       ?: COMPARE(left->number, right->number);
}

static void list_prefixes(struct overlay *overlay, const struct learnt *learnt)
{
	const struct routing *computed = overlay->computed;
	const struct lab *lab = overlay->lab;

	for (u32 number = 0; number < computed->prefix_count; number++) {
		*ARRAY_APPEND(overlay->routing->prefixes, overlay->routing->prefix_count) =
			computed->prefixes[number];
		if (number)
			*ARRAY_APPEND(overlay->sorted, overlay->sorted_count) =
				(struct numbered){ computed->prefixes[number], number };
	}
	for (const struct learnt *own = learnt; own < learnt + lab->node_count - lab->host_count;
	     own++)
		for (u32 i = 0; i < own->count; i++)
			if (own->routes[i].table == MAIN_TABLE)
				*ARRAY_APPEND(overlay->sorted, overlay->sorted_count) =
					(struct numbered){ own->routes[i].prefix, LAB_NONE };
	qsort(overlay->sorted, overlay->sorted_count, sizeof(*overlay->sorted), by_prefix);
}

/* Leaves each prefix once, gives the new ones their numbers, and finds the parents. */
static void number_prefixes(struct overlay *overlay)
{
	struct routing *routing = overlay->routing;
	const struct numbered *open[128 + 1];
	u32 kept = 0, depth = 0;

	for (u32 i = 0; i < overlay->sorted_count; i++) {
		struct numbered next = overlay->sorted[i];

		if (kept && !prefix_compare(&overlay->sorted[kept - 1].prefix, &next.prefix))
			continue;
		if (next.number == LAB_NONE) {
			next.number = routing->prefix_count;
			*ARRAY_APPEND(routing->prefixes, routing->prefix_count) = next.prefix;
		}
		while (depth && !prefix_covers(&open[depth - 1]->prefix, &next.prefix))
			depth--;
		next.parent = depth ? open[depth - 1]->number : 0;
		overlay->sorted[kept] = next;
		open[depth++] = &overlay->sorted[kept++];
	}
	overlay->sorted_count = kept;
}

static struct dp_route route_of(struct overlay *overlay, const struct learnt_route *learnt)
{
	struct next_hop hops[MAX_PATHS];

	if (learnt->kind == LEARNT_LOCAL)
		return (struct dp_route){ .local = true };
	for (u32 i = 0; i < learnt->hop_count; i++)
		hops[i] = (struct next_hop){ learnt->hops[i].port, learnt->hops[i].weight };
	return routing_over(overlay->routing, overlay->lab, &overlay->known, hops,
			    learnt->hop_count);
}

static void note_gateways(struct overlay *overlay, u32 prefix, const struct learnt_route *learnt)
{
	struct routing *routing = overlay->routing;

	FOR_EACH_OF(hop, learnt->hops, learnt->hop_count)
		if (lab_attachment_of(overlay->lab, lab_peer_node(overlay->lab, hop->port)))
			*ARRAY_APPEND(routing->gateways, routing->gateway_count) =
				(struct routing_gateway){ hop->port, prefix, hop->gateway };
}

/* The lab's own subnets are left to the computed routes, which change at exact fabric times. */
static void lay_route(struct overlay *overlay, u32 node, const struct learnt *learnt,
		      const struct numbered *at)
{
	const struct lab *lab = overlay->lab;
	const struct learnt_route *own = learnt_find(learnt, MAIN_TABLE, &at->prefix);
	struct dp_route *row = routing_route(overlay->routing, lab, node, 0);
	bool planned = at->number < overlay->computed->prefix_count;
	bool computed = planned && !(lab->runs_bgp && lab_is_router(lab, node));
	const struct learnt_route **source = &overlay->sources[at->number];

	*source = NULL;
	if (computed)
		row[at->number] = *routing_route(overlay->computed, lab, node, at->number);
	if (own && !(computed && own->kind == LEARNT_CONNECTED)) {
		row[at->number] = route_of(overlay, own);
		*source = own;
	} else if (!computed || (!row[at->number].path_count && overlay->sources[at->parent])) {
		row[at->number] = row[at->parent];
		*source = overlay->sources[at->parent];
		overlay->routing->unlisted[&row[at->number] - overlay->routing->routes] = !planned;
	}
	if (*source)
		note_gateways(overlay, at->number, *source);
}

struct routing *routing_with_learnt(const struct routing *computed, const struct lab *lab,
				    const struct learnt *learnt)
{
	struct routing *routing = xcalloc(1, sizeof(*routing));
	struct overlay overlay = { lab, computed, routing };

	list_prefixes(&overlay, learnt);
	number_prefixes(&overlay);
	trie_build(routing);
	for (u32 i = 0; i < computed->path_count; i++)
		*ARRAY_APPEND(routing->paths, routing->path_count) = computed->paths[i];
	routing->route_count = (lab->node_count - lab->host_count) * routing->prefix_count;
	routing->routes = xcalloc(routing->route_count, sizeof(*routing->routes));
	routing->unlisted = xcalloc(routing->route_count, sizeof(*routing->unlisted));
	overlay.sources = xcalloc(routing->prefix_count, sizeof(*overlay.sources));
	for (u32 node = lab->host_count; node < lab->node_count; node++) {
		for (u32 i = 0; i < overlay.sorted_count; i++)
			lay_route(&overlay, node, &learnt[node - lab->host_count],
				  &overlay.sorted[i]);
		free(overlay.known.sets);
		overlay.known = (struct path_sets){ 0 };
	}
	free(overlay.sources);
	free(overlay.sorted);
	return routing;
}
