// SPDX-License-Identifier: MIT
/* What `show` says of routes and load balancing, read from the data plane's own tables. */
#include <stdlib.h>

#include "agent/show/view.h"
#include "base/memory.h"
#include "lab/topology/address.h"
#include "model/fabric/attachments.h"

static const struct dp_route *route_of(const struct view *view, u32 node, u32 prefix)
{
	const struct dp_switch *sw = &view->tables->switches[node - view->lab->host_count];

	return &view->tables->routes[sw->first_route + prefix];
}

static u32 route_port(const struct view *view, const struct dp_route *route, u32 nth)
{
	return route->path_count == 1 ? route->first : view->tables->paths[route->first + nth].port;
}

static bool route_is_chosen(const struct view *view, const struct dp_route *route)
{
	for (u32 nth = 0; nth < route->path_count; nth++)
		if (route_port(view, route, nth) == view->port)
			return true;
	return view->port == LAB_NONE;
}

static json_t *next_hop(const struct view *view, u32 port, u32 prefix)
{
	const struct dp_tables *tables = view->tables;
	u32 attachment = tables_port(tables, port)->attachment;
	const struct dp_gateway *gateway;
	struct lab_prefix router;

	if (!attachment)
		return json_string(view->lab->nodes[lab_peer_node(view->lab, port)].name);
	gateway = &tables->gateways[tables->attachments[attachment - 1].first_gateway + prefix];
	router = address_from_tables(&gateway->address);
	if (gateway->kind == GATEWAY_ROUTER)
		return json_string(address_format(&router, false).text);
	return json_string("connected");
}

static void describe_route(const struct view *view, json_t *row, u32 node, u32 prefix)
{
	const struct routing *routing = view->agent->fabric->routing;
	const struct dp_route *route = route_of(view, node, prefix);
	json_t *ports = json_array(), *next_hops = json_array();

	if (route->local)
		json_array_append_new(next_hops, json_string("local"));
	for (u32 nth = 0; nth < route->path_count; nth++) {
		u32 port = route_port(view, route, nth);

		json_array_append_new(ports, json_string(view->lab->ports[port].name));
		json_array_append_new(next_hops, next_hop(view, port, prefix));
	}
	json_set_text(row, "node", view->lab->nodes[node].name);
	if (view->lab->is_infiniband)
		json_object_set_new(row, "prefix",
				    json_sprintf("LID %u (%s)", prefix,
						 view->lab->nodes[prefix - address_lid(0)].name));
	else
		json_set_text(row, "prefix", address_format(&routing->prefixes[prefix], true).text);
	json_object_set_new(row, "ports", ports);
	json_object_set_new(row, "next_hops", next_hops);
}

/* An attached host has 0.0.0.0/32 in place of a subnet. */
static bool is_placeholder(const struct view *view, u32 prefix)
{
	return prefix <= view->lab->host_count &&
	       view->lab->nodes[prefix - routing_host_prefix(0)].host_kind == HOST_ATTACHED;
}

static bool is_unlisted(const struct view *view, u32 node, u32 prefix)
{
	const struct routing *routing = view->agent->fabric->routing;

	return routing->unlisted &&
	       routing->unlisted[routing_route(routing, view->lab, node, prefix) - routing->routes];
}

/* Its entry in a tenant's table, or NULL for one of the underlay. */
static const struct dp_tenant_route *tenant_route(const struct view *view, u32 prefix)
{
	const struct dp_tenant_route *routes = view->tables->tenant_routes;

	return view->lab->tenant_count && routes[prefix].vtep ? &routes[prefix] : NULL;
}

void view_routes(const struct view *view)
{
	u32 prefix_count = view->agent->fabric->routing->prefix_count;
	json_t *list = json_list_at(view->reply, "routes");

	for (u32 node = view->lab->host_count; node < view->lab->node_count; node++)
		for (u32 prefix = 1; prefix < prefix_count && view_has_node(view, node); prefix++)
			if (!is_placeholder(view, prefix) && !tenant_route(view, prefix) &&
			    !is_unlisted(view, node, prefix) &&
			    route_is_chosen(view, route_of(view, node, prefix)))
				describe_route(view, json_append_object(list), node, prefix);
}

static bool serves_tenant(const struct view *view, u32 node, u32 vni)
{
	const struct lab_node *sw = &view->lab->nodes[node];

	FOR_EACH_PORT(port, sw)
		if (tables_port(view->tables, port)->vni == vni)
			return lab_is_router(view->lab, node);
	return false;
}

static void list_tenant(const struct view *view, json_t *list, u32 node,
			const struct lab_tenant *tenant)
{
	const struct lab *lab = view->lab;

	for (u32 prefix = 1; prefix < view->agent->fabric->routing->prefix_count; prefix++) {
		const struct dp_tenant_route *entry = tenant_route(view, prefix);
		struct lab_prefix vtep;
		json_t *row;
		u32 leaf;

		if (!entry || entry->vni != tenant->vni || is_unlisted(view, node, prefix) ||
		    !route_is_chosen(view, route_of(view, node, prefix)))
			continue;
		leaf = lab->host_count + entry->vtep - address_switch_ipv4(lab, lab->host_count);
		vtep = address_loopback(lab, leaf, false);
		row = json_append_object(list);
		describe_route(view, row, node, prefix);
		json_set_text(row, "tenant", tenant->name);
		json_set_count(row, "vni", tenant->vni);
		json_set_text_or_null(row, "tunnel_to",
				      leaf == node ? NULL : address_format(&vtep, false).text);
	}
}

void view_tenants(const struct view *view)
{
	const struct lab *lab = view->lab;
	json_t *list = json_list_at(view->reply, "tenants");

	for (u32 node = lab->host_count; node < lab->node_count; node++)
		for (u32 i = 0; i < lab->tenant_count && view_has_node(view, node); i++)
			if (serves_tenant(view, node, lab->tenants[i].vni))
				list_tenant(view, list, node, &lab->tenants[i]);
}

/* The routes of one switch that have the same ways out. */
struct path_group {
	const struct dp_route *route;
	u32 prefixes;
};

static double weight_share(const struct view *view, const struct dp_route *route, u32 nth)
{
	const struct dp_path *paths = &view->tables->paths[route->first];

	return route->weighted ? (double)paths[nth].weight / paths[route->path_count - 1].weight_end
			       : 1.0 / route->path_count;
}

static bool same_paths(const struct view *view, const struct dp_route *a, const struct dp_route *b)
{
	if (a->path_count != b->path_count)
		return false;
	for (u32 nth = 0; nth < a->path_count && a->first != b->first; nth++)
		if (route_port(view, a, nth) != route_port(view, b, nth) ||
		    weight_share(view, a, nth) != weight_share(view, b, nth))
			return false;
	return true;
}

static void list_members(const struct view *view, json_t *list, u32 node, u32 number,
			 const struct path_group *group)
{
	static const char *const modes[] = { [BALANCE_ECMP] = "ecmp",
					     [BALANCE_FLOWLET] = "flowlet",
					     [BALANCE_LETFLOW] = "letflow",
					     [BALANCE_SPRAY] = "spray" };
	const struct dp_tables *tables = view->tables;
	u64 total_bytes = 0;

	for (u32 nth = 0; nth < group->route->path_count; nth++)
		total_bytes += tables_port(tables, route_port(view, group->route, nth))->tx_bytes;
	for (u32 nth = 0; nth < group->route->path_count; nth++) {
		u32 port = route_port(view, group->route, nth);
		const struct dp_port *state = tables_port(tables, port);
		json_t *row = view_port_row(view, list, port);

		json_set_count(row, "group", number);
		json_set_text(row, "mode", modes[view->lab->nodes[node].sw.balancing.mode]);
		json_set_count(row, "prefixes", group->prefixes);
		json_set_text(row, "state", state->up ? "up" : "down");
		json_set_real(row, "weight", weight_share(view, group->route, nth));
		json_set_count(row, "tx_frames", state->tx_frames);
		json_set_count(row, "tx_bytes", state->tx_bytes);
		json_set_real_if(row, "share", total_bytes, (double)state->tx_bytes / total_bytes);
		json_set_count(row, "flowlets", tables_port_counters(tables, port)->flowlets);
		json_set_count(row, "path_changes",
			       tables_port_counters(tables, port)->path_changes);
	}
}

static void list_groups(const struct view *view, json_t *list, u32 node)
{
	CLEANUP(freep) struct path_group *groups = NULL;
	u32 count = 0;

	for (u32 prefix = 1; prefix < view->agent->fabric->routing->prefix_count; prefix++) {
		const struct dp_route *route = route_of(view, node, prefix);
		u32 i = 0;

		if (route->path_count < 2)
			continue;
		while (i < count && !same_paths(view, groups[i].route, route))
			i++;
		if (i == count)
			ARRAY_APPEND(groups, count)->route = route;
		groups[i].prefixes++;
	}
	for (u32 i = 0; i < count; i++)
		if (route_is_chosen(view, groups[i].route))
			list_members(view, list, node, i + 1, &groups[i]);
}

void view_ecmp(const struct view *view)
{
	json_t *list = json_list_at(view->reply, "ecmp");

	for (u32 node = view->lab->host_count; node < view->lab->node_count; node++)
		if (view_has_node(view, node))
			list_groups(view, list, node);
}
