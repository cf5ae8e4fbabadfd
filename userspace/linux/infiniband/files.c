// SPDX-License-Identifier: MIT
#include "linux/infiniband/files.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "lab/topology/address.h"

#define GBPS 1000000000ULL

/* Locally administered. A host's one port has the next number. */
static u64 guid_of(u32 node)
{
	return 0x02ULL << 56 | address_lid(node) << 8;
}

struct subnet_id subnet_id_of(const struct lab *lab, u32 node)
{
	struct subnet_id id;

	snprintf(id.text, sizeof(id.text), "%c-%016llx", lab_is_host(lab, node) ? 'H' : 'S',
		 guid_of(node));
	return id;
}

static u32 port_number(const struct lab *lab, u32 port)
{
	return port - lab->nodes[lab->ports[port].node].first_port + 1;
}

/* ibsim 0.10 knows no rate above HDR, so faster links show as that. */
static const char *rate_name(u64 speed_bps)
{
	return speed_bps >= 200 * GBPS	 ? "4xHDR"
	       : speed_bps >= 100 * GBPS ? "4xEDR"
	       : speed_bps >= 50 * GBPS	 ? "4xFDR"
					 : "4xQDR";
}

static void write_link(FILE *out, const struct lab *lab, u32 port)
{
	const struct lab_link *link = lab_port_link(lab, port);
	u32 node = lab->ports[port].node, peer = lab_peer_node(lab, port);

	if (!link->up)
		return;
	fprintf(out, "[%u] \"%s\"[%u] # ", port_number(lab, port), subnet_id_of(lab, peer).text,
		port_number(lab, lab->ports[port].peer));
	if (lab_is_host(lab, node))
		fprintf(out, "lid %u lmc 0 ", address_lid(node));
	fprintf(out, "\"%s\" lid %u %s\n", lab->nodes[peer].name, address_lid(peer),
		rate_name(link->speed_bps));
}

static bool has_lid(const struct lab *lab, u32 node)
{
	return lab_is_host(lab, node) ? lab_nic_host(lab, node) == node
				      : subnet_has_switch(lab, node);
}

static void write_node(FILE *out, const struct lab *lab, u32 index)
{
	const struct lab_node *node = &lab->nodes[index];
	bool host = lab_is_host(lab, index);
	u32 ports = host ? 1 : node->port_count;

	fprintf(out, "%sguid=0x%llx\n%s %u \"%s\" # \"%s\"", host ? "ca" : "switch", guid_of(index),
		host ? "Ca" : "Switch", ports, subnet_id_of(lab, index).text, node->name);
	if (!host)
		fprintf(out, " enhanced port 0 lid %u lmc 0", address_lid(index));
	fputc('\n', out);
	for (u32 i = 0; i < ports; i++)
		write_link(out, lab, node->first_port + i);
	fputc('\n', out);
}

char *subnet_topology_text(const struct lab *lab)
{
	char *text;
	size_t bytes;
	FILE *out = xmemstream(&text, &bytes);

	for (u32 node = 0; node < lab->node_count; node++)
		if (has_lid(lab, node))
			write_node(out, lab, node);
	fclose(out);
	return text;
}

char *subnet_roots_text(const struct lab *lab)
{
	CLEANUP(freep) u32 *ranks = subnet_ranks(lab);
	char *text;
	size_t bytes;
	FILE *out = xmemstream(&text, &bytes);

	for (u32 node = 0; node < lab->node_count; node++)
		if (subnet_has_switch(lab, node) && !ranks[node])
			fprintf(out, "0x%016llx\n", guid_of(node));
	fclose(out);
	return text;
}

static void write_table(FILE *out, const struct lab *lab, const struct routing *routing, u32 node)
{
	fprintf(out, "Unicast lids [0-%u] of switch Lid %u guid 0x%016llx ('%s'):\n",
		lab->node_count, address_lid(node), guid_of(node), lab->nodes[node].name);
	for (u32 to = 0; to < lab->node_count; to++) {
		const struct dp_route *route = routing_route(routing, lab, node, address_lid(to));

		if (route->path_count || to == node)
			fprintf(out, "0x%04x %03u\n", address_lid(to),
				to == node ? 0 : port_number(lab, routing_port(routing, route, 0)));
	}
}

char *subnet_tables_text(const struct lab *lab, const struct routing *routing)
{
	char *text;
	size_t bytes;
	FILE *out = xmemstream(&text, &bytes);

	for (u32 node = 0; node < lab->node_count; node++)
		if (subnet_has_switch(lab, node))
			write_table(out, lab, routing, node);
	fclose(out);
	return text;
}

/* Goes by the GUIDs in the dump, and so notices if OpenSM has not kept a LID. */
static u32 node_in_line(const struct lab *lab, const char *line, u64 lid)
{
	const char *guid = strstr(line, "guid 0x");

	if (!guid || !lid || lid > lab->node_count)
		return LAB_NONE;
	return (strtoull(guid + strlen("guid "), NULL, 16) & ~1ULL) == guid_of(lid - 1) ? lid - 1
											: LAB_NONE;
}

static int read_entry(const struct lab *lab, const char *line, u32 node, struct routing *routing)
{
	char *rest;
	u32 to = node_in_line(lab, line, strtoul(line, &rest, 16));
	u64 number = strtoul(rest, NULL, 10);

	if (node == LAB_NONE || to == LAB_NONE || number > lab->nodes[node].port_count)
		return -1;
	if (number)
		*routing_route(routing, lab, node, address_lid(to)) =
			(struct dp_route){ lab->nodes[node].first_port + number - 1, 1 };
	return 0;
}

int subnet_read_tables(const struct lab *lab, char *dump, struct routing *routing, bool *seen,
		       struct error *err)
{
	static const char heading[] = "of switch Lid ";
	u32 node = LAB_NONE;

	for (const char *line; (line = strsep(&dump, "\n"));) {
		const char *lid = strstr(line, heading);
		bool wrong = !strncmp(line, "0x", 2) && read_entry(lab, line, node, routing);

		if (lid) {
			node = node_in_line(lab, line, strtoul(lid + strlen(heading), NULL, 10));
			wrong = node == LAB_NONE || !subnet_has_switch(lab, node);
		}
		if (wrong)
			return fail(err, "OpenSM's tables do not fit the lab, at: %.200s", line);
		if (lid && seen[node])
			return refuse(err, "OpenSM reaches only 63 hops, and this subnet is wider; "
					   "set infiniband.subnet_manager to builtin");
		if (lid)
			seen[node] = true;
	}
	return 0;
}
