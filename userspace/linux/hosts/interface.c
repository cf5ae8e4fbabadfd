// SPDX-License-Identifier: MIT
#include "linux/hosts/interface.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "lab/topology/address.h"
#include "linux/system/namespace.h"

#define ADDRESSES_START "address replace"

#define CUSTOMARY_ROCE_DSCP 26

static struct address_text port_mac(u32 port)
{
	u8 mac[MAC_BYTES];

	address_port_mac(port, mac);
	return address_format_mac(mac);
}

static struct address_text member(u32 host, bool ipv6, enum subnet_member who, bool with_length)
{
	struct lab_prefix address = address_in_subnet(host, ipv6, who);

	return address_format(&address, with_length);
}

static void write_family(FILE *out, const struct lab *lab, u32 host, bool ipv6)
{
	struct address_text gateway = member(host, ipv6, SUBNET_GATEWAY, false);

	fprintf(out,
		ADDRESSES_START " %s dev " HOST_INTERFACE "%s\n"
				"neighbour replace %s lladdr %s nud permanent dev " HOST_INTERFACE
				"\n"
				"route replace default via %s\n",
		member(host, ipv6, SUBNET_HOST, true).text, ipv6 ? " nodad" : "", gateway.text,
		port_mac(lab->ports[lab->nodes[host].first_port].peer).text, gateway.text);
}

/* The switch stands in for every other soft-RoCE host, as if they shared the link. */
static void write_link_locals(FILE *out, const struct lab *lab, u32 host)
{
	u32 port = lab->nodes[host].first_port;
	struct lab_prefix address = address_link_local_gid(port);

	fprintf(out, "address replace %s/64 dev " HOST_INTERFACE " nodad\n",
		address_format(&address, false).text);
	for (u32 other = 0; other < lab->host_count; other++) {
		if (other == host || lab->nodes[other].host_kind != HOST_SOFT_ROCE)
			continue;
		address = address_link_local_gid(lab->nodes[other].first_port);
		fprintf(out,
			"neighbour replace %s lladdr %s nud permanent dev " HOST_INTERFACE "\n",
			address_format(&address, false).text, port_mac(lab->ports[port].peer).text);
	}
}

u8 interface_roce_tos(const struct lab *lab, u32 host)
{
	const struct port_settings *port = &lab->ports[lab->nodes[host].first_port].settings;
	u32 dscp = CUSTOMARY_ROCE_DSCP;

	for (u32 next = 0; !port->classes[port->dscp_to_priority[dscp]].lossless; dscp = next++)
		if (next == DSCP_VALUES)
			return CUSTOMARY_ROCE_DSCP << 2 | ECN_ECT0;
	return dscp << 2 | ECN_ECT0;
}

char *interface_script(const struct lab *lab, u32 host)
{
	char *text;
	size_t bytes;
	FILE *out = xmemstream(&text, &bytes);

	fprintf(out,
		"link set lo up\n"
		"link set " HOST_INTERFACE " addrgenmode none\n"
		"link set " HOST_INTERFACE " address %s mtu %u txqueuelen %d up\n",
		port_mac(lab->nodes[host].first_port).text, lab->ip_mtu_bytes,
		INTERFACE_QUEUE_FRAMES);
	write_family(out, lab, host, false);
	write_family(out, lab, host, true);
	if (lab->nodes[host].host_kind == HOST_SOFT_ROCE)
		write_link_locals(out, lab, host);
	fclose(out);
	return text;
}

void interface_restore(const char *namespace_name, const char *script)
{
	struct error err;

	if (namespace_ip(namespace_name, strstr(script, ADDRESSES_START), &err))
		notice("%s", err.text);
}

char *interface_bypass_script(const struct lab *lab, u32 host, const char *outside)
{
	struct address_text address = member(host, false, SUBNET_HOST, false);
	u32 port = lab->nodes[host].first_port;

	return xasprintf("link set dev %s address %s\nroute replace %s dev %s\n"
			 "neighbour replace %s lladdr %s nud permanent dev %s\n",
			 outside, port_mac(lab->ports[port].peer).text, address.text, outside,
			 address.text, port_mac(port).text, outside);
}

static void write_names(FILE *out, const char *name, struct address_text ipv4,
			struct address_text ipv6)
{
	/* IPv4 has the plain name to itself, so that a name means the same to every program. */
	fprintf(out, "%s %s\n%s %s-v6\n", ipv4.text, name, ipv6.text, name);
}

char *interface_hosts_file(const struct lab *lab)
{
	CLEANUP(freep) char *machine = file_read("/etc/hosts", 1 << 26, NULL, &(struct error){ 0 });
	char *text;
	size_t bytes;
	FILE *out = xmemstream(&text, &bytes);

	for (u32 host = 0; host < lab->host_count; host++) {
		if (lab->nodes[host].host_kind == HOST_ATTACHED)
			continue;
		write_names(out, lab->nodes[host].name, member(host, false, SUBNET_HOST, false),
			    member(host, true, SUBNET_HOST, false));
		write_names(out, lab->ports[lab->ports[lab->nodes[host].first_port].peer].name,
			    member(host, false, SUBNET_GATEWAY, false),
			    member(host, true, SUBNET_GATEWAY, false));
	}
	for (u32 node = lab->host_count; node < lab->node_count; node++) {
		struct lab_prefix ipv4 = address_loopback(lab, node, false);
		struct lab_prefix ipv6 = address_loopback(lab, node, true);

		if (address_has_loopback(lab, node))
			write_names(out, lab->nodes[node].name, address_format(&ipv4, false),
				    address_format(&ipv6, false));
	}
	fputs(machine ?: "127.0.0.1 localhost\n", out);
	fclose(out);
	return text;
}
