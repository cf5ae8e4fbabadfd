// SPDX-License-Identifier: MIT
/* `tenants`: which routing table each host is in. */
#include <rocelab/tenants.h>

#include "base/memory.h"
#include "lab/topology/select.h"

#define FIRST_VNI 10001

static int add_host(struct builder *builder, const struct doc_node *at, u32 host)
{
	struct lab *lab = builder->lab;
	struct lab_node *node = &lab->nodes[host];

	if (node->tenant && node->tenant != lab->tenant_count)
		return node_refuse(at, builder->err,
				   "tenants: %s is in '%.60s' already, and a host has one tenant",
				   node->name, lab_tenant_of(lab, host)->name);
	if (lab_host_links(lab, host) > 1)
		return node_refuse(at, builder->err,
				   "tenants: %s has %u links, and a tunnel ends at one leaf; give "
				   "tenants' hosts one link each",
				   node->name, lab_host_links(lab, host));
	node->tenant = lab->tenant_count;
	return 0;
}

static int add_tenant(struct builder *builder, const struct doc_entry *entry)
{
	CLEANUP(freep) char *path = xasprintf("tenants.%.60s", entry->key->text);
	CLEANUP(freep) char *hosts_path = xasprintf("%s.hosts", path);
	CLEANUP(selection_free) struct selection hosts = { 0 };
	struct tenant_spec spec = { 0 };
	struct lab *lab = builder->lab;
	u32 vni;

	if (keys_read(&builder->reader, tenant_keys, entry->value, &spec, path))
		return -1;
	vni = spec.vni.at ? spec.vni.n : FIRST_VNI + lab->tenant_count;
	for (u32 i = 0; i < lab->tenant_count; i++)
		if (lab->tenants[i].vni == vni)
			return node_refuse(spec.vni.at ?: entry->key, builder->err,
					   "%s: '%.60s' has the VNI %u already; choose another",
					   path, lab->tenants[i].name, vni);
	*ARRAY_APPEND(lab->tenants, lab->tenant_count) =
		(struct lab_tenant){ entry->key->text, vni };
	if (select_names(builder, spec.hosts.at, select_host, hosts_path, &hosts))
		return -1;
	for (u32 i = 0; i < hosts.count; i++)
		if (add_host(builder, spec.hosts.at, hosts.items[i]))
			return -1;
	return 0;
}

/* They share NICs and a scale-up switch, which knows of no tenants. */
static int check_servers(const struct builder *builder)
{
	const struct lab *lab = builder->lab;

	for (const struct lab_node *node = lab->nodes + 1; node < lab->nodes + lab->host_count;
	     node++)
		if (node->gpu && node[-1].gpu && node->server == node[-1].server &&
		    node->tenant != node[-1].tenant)
			return node_refuse(
				builder->spec.tenants.at, builder->err,
				"tenants: %s and %s are GPUs of one server; give a whole "
				"server to one tenant",
				node[-1].name, node->name);
	return 0;
}

static int check_company(const struct builder *builder)
{
	const struct doc_node *at = builder->spec.tenants.at;
	const struct lab *lab = builder->lab;

	if (lab->attach)
		return node_refuse(at, builder->err,
				   "tenants: attached ports cannot be in a lab with tenants; leave "
				   "out one of the two");
	if (entry_count(&builder->spec.routes))
		return node_refuse(builder->spec.routes.at, builder->err,
				   "routes: tunnels follow the routes to leaves, and not these; "
				   "leave out either routes or tenants");
	for (u32 port = 0; port < lab->port_count; port++) {
		u32 node = lab->ports[port].node;

		if (!lab_is_host(lab, node) && lab->ports[port].settings.trust_pcp)
			return node_refuse(at, builder->err,
					   "tenants: %s trusts PCP, but a tunnel carries the class "
					   "in its DSCP; set switch.trust to dscp",
					   lab->ports[port].name);
		if (lab_is_host(lab, node) && lab_is_host(lab, lab_peer_node(lab, port)))
			return node_refuse(at, builder->err,
					   "tenants: %s is wired to another host, with no switch "
					   "to keep tenants apart",
					   lab->nodes[node].name);
	}
	return check_servers(builder);
}

static int make_room_for_tunnels(struct builder *builder)
{
	struct lab *lab = builder->lab;

	lab->max_frame_bytes += lab_tunnel_bytes(lab);
	if (lab->max_frame_bytes <= MAX_FRAME_BYTES)
		return 0;
	return node_refuse(BLAME(builder, &builder->spec.mtu, &builder->spec.ip_mtu), builder->err,
			   "with the %u bytes of a tenant's tunnel, frames would have %u, and at "
			   "most %u fit; lower ip_mtu or mtu",
			   TUNNEL_BYTES, lab->max_frame_bytes, MAX_FRAME_BYTES);
}

int build_tenants(struct builder *builder)
{
	const struct setting *map = &builder->spec.tenants;

	for (u32 i = 0; i < entry_count(map); i++)
		if (add_tenant(builder, &map->at->entries[i]))
			return -1;
	if (!builder->lab->tenant_count)
		return 0;
	return check_company(builder) ? -1 : make_room_for_tunnels(builder);
}
