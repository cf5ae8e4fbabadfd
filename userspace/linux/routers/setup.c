// SPDX-License-Identifier: MIT
/* Giving a switch's Linux its interfaces, its addresses, and the routes that the lab computes. */
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "base/memory.h"
#include "lab/attached_hosts.h"
#include "lab/topology/address.h"
#include "lab/topology/interfaces.h"
#include "linux/routers/router.h"
#include "linux/system/netdev.h"
#include "linux/system/process.h"
#include "model/fabric/attachments.h"

/* Above any that a user or a daemon would give. */
#define COMPUTED_METRIC 1000000
#define MOST_LINUX_HOPS 16

static int set_behaviour(struct error *err)
{
	static const char *const settings[][2] = {
		/* Only a router sends ICMP errors about other people's packets. */
		{ "ipv4/ip_forward", "1" },
		{ "ipv6/conf/all/forwarding", "1" },
		/* traceroute asks faster than Linux answers by default. */
		{ "ipv4/icmp_ratelimit", "0" },
		{ "ipv6/icmp/ratelimit", "0" },
		{ "ipv4/icmp_errors_use_inbound_ifaddr", "1" },
		/* A new namespace starts with the machine's values of these. */
		{ "ipv4/conf/all/rp_filter", "0" },
		{ "ipv4/conf/default/rp_filter", "0" },
		{ "ipv4/conf/all/send_redirects", "0" },
		{ "ipv4/conf/default/send_redirects", "0" },
		{ "ipv4/conf/all/arp_ignore", "1" },
		{ "ipv4/conf/default/arp_ignore", "1" },
		{ "ipv4/conf/all/arp_announce", "2" },
		{ "ipv4/conf/all/ignore_routes_with_linkdown", "1" },
		{ "ipv6/conf/default/ignore_routes_with_linkdown", "1" },
		{ "ipv6/conf/default/addr_gen_mode", "0" },
		{ "ipv6/conf/default/accept_dad", "0" },
		{ "ipv6/conf/default/keep_addr_on_down", "1" },
		{ "ipv6/conf/default/ndisc_tclass", "192" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (namespace_set(settings[i][0], settings[i][1], err))
			return -1;
	return 0;
}

/* Its neighbours may remember another MAC address for the port's addresses. */
static int announce_on(const char *interface, struct error *err)
{
	CLEANUP(freep) char *ipv4 = xasprintf("ipv4/conf/%s/arp_notify", interface);
	CLEANUP(freep) char *ipv6 = xasprintf("ipv6/conf/%s/ndisc_notify", interface);

	return namespace_set(ipv4, "1", err) ? -1 : namespace_set(ipv6, "1", err);
}

/* It stays when the agent dies, with its addresses and routes, and only loses its carrier. */
static int open_tap(struct routers *routers, u32 port, struct error *err)
{
	const struct dp_attachment *attachment =
		attachment_of_port(routers->agent->fabric->tables, port);
	struct interface_name name = router_interface_name(routers->agent->lab, port);
	struct router_port *state = &routers->ports[port];

	if (attachment && !attachment->routed)
		return 0;
	state->tap = netdev_open_tap(NULL, name.text, err);
	if (state->tap < 0)
		return -1;
	state->carrier = true;
	state->ifindex = if_nametoindex(name.text);
	if (ioctl(state->tap, TUNSETPERSIST, 1) || fcntl(state->tap, F_SETFL, O_NONBLOCK))
		return fail_errno(err, "cannot keep the tap %s", name.text);
	return attachment ? announce_on(name.text, err) : 0;
}

static void write_address(FILE *out, struct lab_prefix address, const char *interface)
{
	fprintf(out, "address add %s dev %s%s\n", address_format(&address, true).text, interface,
		address.ipv6 ? " nodad" : "");
}

static void write_port(FILE *out, const struct agent *agent, u32 port)
{
	const struct lab *lab = agent->lab;
	const struct dp_tables *tables = agent->fabric->tables;
	u32 peer = lab_peer_node(lab, port);
	const struct lab_attachment *given = lab_attachment_of(lab, peer);
	struct interface_name name = router_interface_name(lab, port);

	fprintf(out, "link set dev %s address %s mtu %u\nlink property add dev %s altname %s\n",
		name.text, address_format_mac(tables->ports[port].mac).text,
		given ? attachment_of_port(tables, port)->mtu_bytes : lab_port_ip_mtu(lab, port),
		name.text, lab->ports[port].name);
	for (u32 i = 0; given && i < given->address_count; i++)
		write_address(out, given->addresses[i], name.text);
	if (!given && lab_is_host(lab, peer))
		write_address(out, address_in_subnet(peer, false, SUBNET_GATEWAY), name.text);
	if (!given && lab_is_host(lab, peer) && lab->nodes[peer].host_kind != HOST_BUILTIN)
		write_address(out, address_in_subnet(peer, true, SUBNET_GATEWAY), name.text);
	fprintf(out, "link set dev %s up\n", name.text);
}

static int configure(const struct routers *routers, const struct router *router, struct error *err)
{
	const struct lab *lab = routers->agent->lab;
	CLEANUP(freep) char *script = NULL;
	size_t bytes;
	FILE *out = xmemstream(&script, &bytes);

	fputs("link set lo up\n", out);
	for (int ipv6 = 0; ipv6 < 2 && address_has_loopback(lab, router->node); ipv6++)
		write_address(out, address_loopback(lab, router->node, ipv6), "lo");
	FOR_EACH_PORT(port, &lab->nodes[router->node])
		if (routers->ports[port].tap >= 0)
			write_port(out, routers->agent, port);
	fclose(out);
	return namespace_ip(NULL, script, err);
}

int router_set_up(struct routers *routers, struct router *router, struct error *err)
{
	CLEANUP(namespace_leave) int previous = namespace_enter(router->namespace_name, err);
	bool fresh = !routers->agent->options.resumed;

	if (previous < 0 || (fresh && set_behaviour(err)))
		return -1;
	FOR_EACH_PORT(port, &routers->agent->lab->nodes[router->node])
		if (open_tap(routers, port, err))
			return -1;
	router->watch_fd = netdev_watch_routing();
	if (router->watch_fd < 0)
		return fail_errno(err, "cannot watch the routes");
	router->has_news = router->needs_telling = true;
	return fresh ? configure(routers, router, err) : 0;
}

/*
 * A link between switches has one neighbour, whose address is known. Permanent entries also spare
 * Linux's neighbour table, which all namespaces share, and which a few dozen switches would fill.
 */
static void write_fixed_neighbours(FILE *out, const struct agent *agent, u32 port)
{
	const u8 *mac = agent->fabric->tables->ports[port].peer_mac;
	struct interface_name name = router_interface_name(agent->lab, port);
	struct lab_prefix peer = address_link_local(mac);

	fprintf(out, "neighbour replace %s lladdr %s nud permanent dev %s\n",
		address_format(&peer, false).text, address_format_mac(mac).text, name.text);
	/* All nodes, all routers, and all that hear of multicast listeners. */
	for (const char *const *group = WORDS("01", "02", "16"); *group; group++)
		fprintf(out,
			"neighbour replace ff02::%s lladdr 33:33:00:00:00:%s nud permanent dev "
			"%s\n",
			*group, *group, name.text);
}

/* Of 0 bits where Linux needs no route of ours, or could not take one. */
static struct lab_prefix gateway_behind(const struct routers *routers, u32 port, u32 number)
{
	const struct fabric *fabric = routers->agent->fabric;
	const struct lab_prefix *prefix = &fabric->computed->prefixes[number];
	const struct lab *lab = routers->agent->lab;
	u32 peer = lab_peer_node(lab, port);
	const struct lab_attachment *attachment = lab_attachment_of(lab, peer);
	struct lab_prefix none = { 0 }, host;

	if (routers->ports[port].shut)
		return none;
	if (attachment) {
		struct dp_gateway gateway = attachment_gateway(attachment, prefix);

		return gateway.kind == GATEWAY_ROUTER ? address_from_tables(&gateway.address)
						      : none;
	}
	if (!lab_is_host(lab, peer))
		return address_link_local(fabric->tables->ports[port].peer_mac);
	host = address_in_subnet(peer, prefix->ipv6, SUBNET_HOST);
	if (prefix_covers(&host, prefix) ||
	    (prefix->ipv6 && lab->nodes[peer].host_kind == HOST_BUILTIN))
		return none;
	return host;
}

static void write_route(FILE *out, const struct routers *routers, u32 node, u32 number)
{
	const struct routing *computed = routers->agent->fabric->computed;
	const struct lab *lab = routers->agent->lab;
	const struct dp_route *route = routing_route(computed, lab, node, number);
	u32 written = 0;

	for (u32 nth = 0; nth < route->path_count; nth++) {
		u32 port = routing_port(computed, route, nth);
		struct lab_prefix gateway = gateway_behind(routers, port, number);

		if (!gateway.bits)
			continue;
		if (!written++)
			fprintf(out, "route replace %s protocol %d metric %d",
				address_format(&computed->prefixes[number], true).text,
				COMPUTED_PROTOCOL, COMPUTED_METRIC);
		fprintf(out, " nexthop via %s %s dev %s", gateway.ipv6 ? "inet6" : "inet",
			address_format(&gateway, false).text,
			router_interface_name(lab, port).text);
		/* `ip` has room for few, and Linux sends only the switch's own packets by them. */
		if (written == MOST_LINUX_HOPS)
			break;
	}
	fputs(written ? "\n" : "", out);
}

int router_tell_routes(struct routers *routers, struct router *router, struct error *err)
{
	const struct agent *agent = routers->agent;
	const struct lab *lab = agent->lab;
	CLEANUP(freep) char *script = NULL;
	size_t bytes;
	FILE *out = xmemstream(&script, &bytes);

	router->needs_telling = false;
	FOR_EACH_PORT(port, &lab->nodes[router->node])
		if (!lab_is_host(lab, lab_peer_node(lab, port)) && !routers->ports[port].shut)
			write_fixed_neighbours(out, agent, port);
	fprintf(out, "route flush table all protocol %d\n", COMPUTED_PROTOCOL);
	for (u32 number = 1; !lab->runs_bgp && number < agent->fabric->computed->prefix_count;
	     number++)
		write_route(out, routers, router->node, number);
	fclose(out);
	return namespace_ip(router->namespace_name, script, err);
}
