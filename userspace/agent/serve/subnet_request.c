// SPDX-License-Identifier: MIT
/* A running InfiniBand lab's links and tables, from which `exec` makes a copy in ibsim. */
#include "agent/control/control.h"
#include "base/json.h"
#include "base/memory.h"
#include "linux/infiniband/files.h"

static u32 find_place(const struct lab *lab, const char *name, struct error *err)
{
	u32 node = lab_find_node(lab, name);

	if (node == LAB_NONE || lab->nodes[node].tier == TIER_SCALE_UP) {
		refuse(err, "the subnet has no host or switch '%.80s'", name);
		return LAB_NONE;
	}
	if (!lab_is_host(lab, node))
		return node;
	if (lab_port_link(lab, lab_host_port(lab, node, 0))->up)
		return lab_nic_host(lab, node);
	refuse(err, "the link of %s is down, so it sees no subnet; choose another node", name);
	return LAB_NONE;
}

int request_subnet(struct control_call *call, struct error *err)
{
	const struct fabric *fabric = call->agent->fabric;
	const struct lab *lab = call->agent->lab;
	struct routing installed = *fabric->routing;
	CLEANUP(freep) char *topology = NULL, *tables = NULL;
	u32 node;

	if (!lab->is_infiniband)
		return refuse(err, "this lab is Ethernet, and has no subnet");
	node = find_place(lab, json_get_text(call->request, "node"), err);
	if (node == LAB_NONE)
		return -1;
	installed.routes = fabric->tables->routes;
	installed.paths = fabric->tables->paths;
	topology = subnet_topology_text(lab);
	tables = subnet_tables_text(lab, &installed);
	json_set_text(call->reply, "topology", topology);
	json_set_text(call->reply, "tables", tables);
	json_set_text(call->reply, "node_id", subnet_id_of(lab, node).text);
	json_set_count(call->reply, "nodes", lab->node_count);
	json_set_count(call->reply, "ports", lab->port_count);
	return 0;
}
