// SPDX-License-Identifier: MIT
/* The generated frr.conf: eBGP on every link between switches, as RFC 7938 lays it out. */
#include <stdio.h>

#include "base/memory.h"
#include "lab/attached_hosts.h"
#include "lab/resolve/frr.h"
#include "lab/topology/address.h"
#include "lab/topology/interfaces.h"

#define FIRST_AS 65001

static u32 first_neighbour_in(const struct lab *lab, u32 node, enum tier tier)
{
	const struct lab_node *sw = &lab->nodes[node];

	FOR_EACH_PORT(port, sw)
		if (lab->nodes[lab_peer_node(lab, port)].tier == tier)
			return lab_peer_node(lab, port);
	return LAB_NONE;
}

/* A pod's spines share a number, as do all cores, so that no path goes down and up again. */
static u32 as_number(const struct lab *lab, u32 node)
{
	enum tier tier = lab->nodes[node].tier;
	u32 first = lab->host_count;

	if (tier == TIER_LEAF || lab->topology == TOPOLOGY_EXPLICIT)
		return FIRST_AS + node - lab->host_count;
	while (lab->nodes[first].tier != tier || first_neighbour_in(lab, first, TIER_LEAF) !=
							 first_neighbour_in(lab, node, TIER_LEAF))
		first++;
	return FIRST_AS + first - lab->host_count;
}

static bool any_switch_weighs(const struct lab *lab)
{
	for (u32 node = lab->host_count; node < lab->node_count; node++)
		if (lab->nodes[node].sw.balancing.weighted)
			return true;
	return false;
}

static void write_static_routes(FILE *out, const struct lab *lab, u32 node)
{
	for (u32 i = 0; i < lab_attachment_count(lab); i++) {
		const struct lab_attachment *attachment = &lab->attach->all[i];

		for (u32 j = 0; j < attachment->destination_count; j++) {
			const struct lab_destination *to = &attachment->destinations[j];

			if (to->kind == GATEWAY_ROUTER && lab->ports[attachment->port].node == node)
				fprintf(out, "%s route %s %s\n", to->prefix.ipv6 ? "ipv6" : "ip",
					address_format(&to->prefix, true).text,
					address_format(&to->gateway, false).text);
		}
	}
}

static void write_sessions(FILE *out, const struct lab *lab, u32 node)
{
	const struct lab_node *sw = &lab->nodes[node];
	struct lab_prefix id = address_loopback(lab, node, false);
	u64 hold_s = lab->bgp_hold_ps / PS_PER_S;

	fprintf(out,
		"router bgp %u\n bgp router-id %s\n bgp bestpath as-path multipath-relax\n"
		" timers bgp %llu %llu\n neighbor fabric peer-group\n"
		" neighbor fabric remote-as external\n neighbor fabric timers connect 1\n",
		as_number(lab, node), address_format(&id, false).text, hold_s / 3, hold_s);
	if (lab->bfd.enabled)
		fputs(" neighbor fabric bfd\n neighbor fabric bfd profile fabric\n", out);
	if (any_switch_weighs(lab) && !sw->sw.balancing.weighted)
		fputs(" bgp bestpath bandwidth ignore\n", out);
	FOR_EACH_PORT(port, sw)
		if (lab_is_router(lab, lab_peer_node(lab, port)))
			fprintf(out, " neighbor %s interface peer-group fabric\n",
				router_interface_name(lab, port).text);
}

static void write_family(FILE *out, const struct lab *lab, const char *family)
{
	fprintf(out,
		" address-family %s unicast\n  redistribute connected\n  redistribute static\n"
		"  neighbor fabric activate\n%s exit-address-family\n",
		family, any_switch_weighs(lab) ? "  neighbor fabric route-map paths out\n" : "");
}

static void write_generated(FILE *out, const struct lab *lab, u32 node)
{
	u64 interval_ms = lab->bfd.interval_ps / PS_PER_MS;

	fprintf(out, "frr defaults datacenter\nhostname %s\n", lab->nodes[node].name);
	write_static_routes(out, lab, node);
	if (lab->bfd.enabled)
		fprintf(out,
			"bfd\n profile fabric\n  detect-multiplier %u\n  transmit-interval %llu\n"
			"  receive-interval %llu\n exit\nexit\n",
			lab->bfd.multiplier, interval_ms, interval_ms);
	if (any_switch_weighs(lab))
		fputs("route-map paths permit 10\n set extcommunity bandwidth "
		      "num-multipaths\nexit\n",
		      out);
	write_sessions(out, lab, node);
	write_family(out, lab, "ipv4");
	write_family(out, lab, "ipv6");
	fputs("exit\n", out);
}

char *frr_config(const struct lab *lab, u32 node)
{
	const struct lab_node *sw = &lab->nodes[node];
	char *text;
	size_t bytes;
	FILE *out = xmemstream(&text, &bytes);

	if (sw->frr_config)
		fputs(sw->frr_config, out);
	else
		write_generated(out, lab, node);
	fprintf(out, "\n%s\n", sw->frr_extra ?: "");
	fclose(out);
	return text;
}
