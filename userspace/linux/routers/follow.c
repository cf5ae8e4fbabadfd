// SPDX-License-Identifier: MIT
/*
 * Reading a router's ports and routes. Whatever changes, all are read again: Linux removes routes
 * without a word when their interface goes, and drops its messages when they come too fast.
 */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>

#include "base/memory.h"
#include "lab/topology/address.h"
#include "linux/routers/router.h"
#include "linux/system/netdev.h"
#include "linux/system/netlink.h"

static const struct lab_prefix link_local = { true, 10, { 0xfe, 0x80 } };
static const struct lab_prefix ipv4_loopback = { false, 8, { 127 } };
static const struct lab_prefix ipv6_loopback = { true, 128, { [15] = 1 } };

u32 router_port_by_ifindex(const struct routers *routers, const struct router *router, u32 ifindex)
{
	FOR_EACH_PORT(port, &routers->agent->lab->nodes[router->node])
		if (routers->ports[port].tap >= 0 && routers->ports[port].ifindex == ifindex)
			return port;
	return LAB_NONE;
}

/* Buffers and veths were sized for the lab's MTU, so its own links carry no more. */
static void follow_mtu(struct routers *routers, u32 port, u32 mtu_bytes)
{
	const struct lab *lab = routers->agent->lab;
	struct dp_port *tabled = &routers->agent->fabric->tables->ports[port];
	u32 most_bytes = lab_port_ip_mtu(lab, port);
	bool too_large = !tabled->attachment && mtu_bytes > most_bytes;

	if (too_large && mtu_bytes != routers->ports[port].asked_mtu_bytes)
		notice("%s carries an MTU of %u, not %u; for more, raise ip_mtu in the lab file",
		       lab->ports[port].name, most_bytes, mtu_bytes);
	routers->ports[port].asked_mtu_bytes = mtu_bytes;
	tabled->ip_mtu_bytes = too_large ? most_bytes : mtu_bytes;
}

int router_follow_ports(struct routers *routers, struct router *router)
{
	FOR_EACH_PORT(port, &routers->agent->lab->nodes[router->node]) {
		struct router_port *state = &routers->ports[port];
		struct netdev device;

		if (!state->ifindex)
			continue;
		if (!netdev_find(NULL, state->ifindex, &device))
			follow_mtu(routers, port, device.mtu_bytes);
		else if (errno != ENODEV)
			return -1;
		if (state->shut == !device.up)
			continue;
		state->shut = !device.up;
		routers->shut_changes++;
		router->needs_telling = true;
	}
	return 0;
}

struct reading {
	const struct routers *routers;
	struct router *router;
	struct learnt *learnt;
	/* The route at hand. */
	struct learnt_route route;
	const char *trouble;
};

static void add_hop(struct reading *reading, const struct nlattr *const *attributes,
		    struct rtnexthop next)
{
	const struct nlattr *via = attributes[RTA_VIA], *gateway = attributes[RTA_GATEWAY];
	struct learnt_route *route = &reading->route;
	struct learnt_hop hop = { router_port_by_ifindex(reading->routers, reading->router,
							 next.rtnh_ifindex),
				  next.rtnh_hops + 1 };

	if (gateway)
		hop.gateway = netlink_address(gateway, 0);
	else if (via)
		hop.gateway = netlink_address(via, offsetof(struct rtvia, rtvia_addr));
	if (attributes[RTA_ENCAP])
		reading->trouble = "has an encapsulation";
	else if (hop.port == LAB_NONE)
		reading->trouble = "leaves by an interface that is no port";
	else if (!(next.rtnh_flags & (RTNH_F_DEAD | RTNH_F_LINKDOWN)) &&
		 route->hop_count < MAX_PATHS)
		*ARRAY_APPEND(route->hops, route->hop_count) = hop;
}

static void read_hops(struct reading *reading, const struct rtmsg *header,
		      const struct nlattr *const *attributes)
{
	const struct nlattr *several = attributes[RTA_MULTIPATH], *out = attributes[RTA_OIF];
	const struct rtnexthop *next = several ? mnl_attr_get_payload(several) : NULL;

	if (!several) {
		add_hop(reading, attributes,
			(struct rtnexthop){ .rtnh_flags = header->rtm_flags,
					    .rtnh_ifindex = out ? (int)mnl_attr_get_u32(out) : 0 });
		return;
	}
	for (int left = mnl_attr_get_payload_len(several); left > 0;
	     left -= RTNH_ALIGN(next->rtnh_len), next = RTNH_NEXT(next)) {
		const struct nlattr *own[RTA_MAX + 1];

		netlink_attributes(RTNH_DATA(next), next->rtnh_len - sizeof(*next), own, RTA_MAX);
		add_hop(reading, own, *next);
	}
}

static bool is_wanted(const struct rtmsg *header, const struct lab_prefix *prefix)
{
	return (header->rtm_family == AF_INET || header->rtm_family == AF_INET6) &&
	       !(header->rtm_flags & RTM_F_CLONED) && header->rtm_protocol != COMPUTED_PROTOCOL &&
	       BIT(header->rtm_type) & (BIT(RTN_UNICAST) | BIT(RTN_LOCAL) | BIT(RTN_BLACKHOLE) |
					BIT(RTN_UNREACHABLE) | BIT(RTN_PROHIBIT)) &&
	       !prefix_covers(&link_local, prefix) && !prefix_covers(&ipv4_loopback, prefix) &&
	       !prefix_covers(&ipv6_loopback, prefix);
}

/* Linux looks in its local table first, so those routes join the main one with the best metric. */
static struct learnt_route route_without_hops(const struct rtmsg *header,
					      const struct nlattr *const *attributes)
{
	struct learnt_route route = { mnl_attr_get_u32(attributes[RTA_TABLE]) };
	u32 metric = attributes[RTA_PRIORITY] ? mnl_attr_get_u32(attributes[RTA_PRIORITY]) : 0;

	if (attributes[RTA_DST])
		route.prefix = netlink_address(attributes[RTA_DST], 0);
	route.prefix.ipv6 = header->rtm_family == AF_INET6;
	route.prefix.bits = header->rtm_dst_len;
	route.kind = header->rtm_type == RTN_LOCAL	     ? LEARNT_LOCAL
		     : header->rtm_protocol == RTPROT_KERNEL ? LEARNT_CONNECTED
							     : LEARNT_OTHER;
	if (route.table == RT_TABLE_LOCAL)
		route.table = MAIN_TABLE;
	else
		route.metric = min_u64(metric + 1ULL, ~0U);
	return route;
}

static void warn(const struct reading *reading, const char *trouble)
{
	if (reading->router->has_warned || reading->route.kind != LEARNT_OTHER)
		return;
	reading->router->has_warned = true;
	notice("%s: the route to %s %s, so the data plane does not forward by it",
	       reading->routers->agent->lab->nodes[reading->router->node].name,
	       address_format(&reading->route.prefix, true).text, trouble);
}

static int read_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *attributes[RTA_MAX + 1];
	struct reading *reading = context;
	struct learnt_route *route = &reading->route;

	netlink_attributes(RTM_RTA(header), RTM_PAYLOAD(message), attributes, RTA_MAX);
	if (!attributes[RTA_TABLE])
		return MNL_CB_OK;
	*route = route_without_hops(header, attributes);
	if (!is_wanted(header, &route->prefix))
		return MNL_CB_OK;
	reading->trouble =
		header->rtm_src_len || header->rtm_tos ? "depends on the source or the TOS" : NULL;
	if (header->rtm_type == RTN_UNICAST)
		read_hops(reading, header, attributes);
	if (reading->trouble || route->table != MAIN_TABLE)
		warn(reading, reading->trouble ?: "is not in the main table");
	if (reading->trouble || (header->rtm_type == RTN_UNICAST && !route->hop_count))
		free(route->hops);
	else
		learnt_add(reading->learnt, *route);
	return MNL_CB_OK;
}

int router_read_routes(const struct routers *routers, struct router *router, struct learnt *learnt)
{
	struct reading reading = { routers, router, learnt };

	learnt_add(learnt, (struct learnt_route){ MAIN_TABLE, link_local, LEARNT_LOCAL });
	return netlink_dump(RTM_GETROUTE, sizeof(struct rtmsg), read_route, &reading);
}
