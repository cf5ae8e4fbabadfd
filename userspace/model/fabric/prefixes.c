// SPDX-License-Identifier: MIT
#include "model/fabric/prefixes.h"

#include "base/memory.h"
#include "lab/attached_hosts.h"
#include "lab/topology/address.h"

struct listing {
	struct routing *routing;
	u32 *host_of;
};

static void add(struct listing *list, struct lab_prefix prefix, u32 host)
{
	struct routing *routing = list->routing;
	u32 count = routing->prefix_count;

	*ARRAY_APPEND(list->host_of, count) = host;
	*ARRAY_APPEND(routing->prefixes, routing->prefix_count) = prefix;
}

/* With LAB_NONE it leads where its longest covering prefix does. */
static void add_unless_listed(struct listing *list, const struct lab_prefix *prefix, u32 host)
{
	const struct routing *routing = list->routing;
	u32 outer = 0;

	for (u32 i = 1; i < routing->prefix_count; i++) {
		if (!prefix_covers(&routing->prefixes[i], prefix))
			continue;
		if (routing->prefixes[i].bits == prefix->bits)
			return;
		if (list->host_of[i] != LAB_NONE &&
		    routing->prefixes[i].bits >= routing->prefixes[outer].bits)
			outer = i;
	}
	add(list, *prefix, host == LAB_NONE ? list->host_of[outer] : host);
}

static void add_hosts(struct listing *list, const struct lab *lab)
{
	/* An attached host has no subnet of the plan. 0.0.0.0/32 keeps its place in the order. */
	for (u32 host = 0; host < lab->host_count; host++)
		if (lab->nodes[host].host_kind == HOST_ATTACHED)
			add(list, (struct lab_prefix){ .bits = 32 }, LAB_NONE);
		else
			add(list, address_in_subnet(host, false, SUBNET_NETWORK), host);
	/* Built-in hosts speak IPv4 only. */
	for (u32 host = 0; host < lab->host_count; host++)
		if (lab->nodes[host].host_kind == HOST_LINUX ||
		    lab->nodes[host].host_kind == HOST_SOFT_ROCE)
			add(list, address_in_subnet(host, true, SUBNET_NETWORK), host);
	/* No router forwards these, but many verbs programs know of no GID but the first. */
	for (u32 host = 0; host < lab->host_count; host++)
		if (lab->nodes[host].host_kind == HOST_SOFT_ROCE)
			add(list, address_link_local_gid(lab->nodes[host].first_port), host);
}

struct prefix_roles prefixes_list(const struct lab *lab, struct routing *routing)
{
	struct listing list = { routing };
	u32 first_loopback;

	add(&list, (struct lab_prefix){ 0 }, LAB_NONE);
	add_hosts(&list, lab);
	first_loopback = lab_has_routers(lab) || lab->tenant_count ? routing->prefix_count : 0;
	for (u32 node = lab->host_count; first_loopback && node < lab->node_count; node++)
		for (int ipv6 = 0; ipv6 < 2 && address_has_loopback(lab, node); ipv6++)
			add(&list, address_loopback(lab, node, ipv6), LAB_NONE);
	for (u32 i = 0; i < lab_attachment_count(lab); i++)
		for (u32 j = 0; j < lab->attach->all[i].destination_count; j++)
			add_unless_listed(&list, &lab->attach->all[i].destinations[j].prefix,
					  lab->attach->all[i].host);
	for (u32 i = 0; i < lab->route_count; i++)
		add_unless_listed(&list, &lab->routes[i].prefix, LAB_NONE);
	return (struct prefix_roles){ list.host_of, first_loopback };
}
