// SPDX-License-Identifier: MIT
#include "model/traffic/group.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "lab/limits.h"

/* A host that is in no server stands for one of its own. */
static u32 server_key(const struct lab *lab, u32 host)
{
	return lab->nodes[host].server == LAB_NONE ? lab->host_count + host
						   : lab->nodes[host].server;
}

bool same_server(const struct lab *lab, u32 host, u32 other)
{
	return server_key(lab, host) == server_key(lab, other);
}

const struct lab_link *scale_up_link(const struct lab *lab, u32 host)
{
	const struct lab_node *node = &lab->nodes[host];

	return node->gpu ? lab_port_link(lab, node->first_port + node->port_count - 1) : NULL;
}

static void add_rank(const struct lab *lab, struct server *server, u32 host)
{
	bool new_nic = true;

	for (u32 i = 0; i < server->head_count; i++)
		new_nic &= lab_nic_host(lab, server->hosts[server->heads[i]]) !=
			   lab_nic_host(lab, host);
	if (new_nic)
		server->heads[server->head_count++] = server->count;
	server->hosts[server->count++] = host;
}

static void sort_into_servers(struct group *group)
{
	const struct lab *lab = group->lab;
	CLEANUP(freep) u32 *sizes = xcalloc(2ULL * lab->host_count, sizeof(*sizes));
	CLEANUP(freep) struct server **known = xcalloc(2ULL * lab->host_count, sizeof(*known));
	u32 placed = 0;

	for (u32 i = 0; i < group->ranks.count; i++)
		sizes[server_key(lab, group->ranks.nodes[i])]++;
	for (u32 i = 0; i < group->ranks.count; i++) {
		u32 key = server_key(lab, group->ranks.nodes[i]);

		if (!known[key]) {
			known[key] = &group->servers[group->server_count++];
			known[key]->hosts = group->by_server + placed;
			known[key]->heads = group->heads + placed;
			placed += sizes[key];
		}
		add_rank(lab, known[key], group->ranks.nodes[i]);
	}
}

void group_init(struct group *group, const struct lab *lab, const struct host_set *ranks)
{
	const struct lab_link *scale_up = scale_up_link(lab, ranks->nodes[0]);
	u32 nic = lab_nic_host(lab, ranks->nodes[0]);

	*group = (struct group){ .lab = lab, .nics = ranks->count, .even = true };
	group->by_server = xcalloc(ranks->count, sizeof(u32));
	group->heads = xcalloc(ranks->count, sizeof(u32));
	group->servers = xcalloc(ranks->count, sizeof(*group->servers));
	group->ranks = (struct host_set){ xcalloc(ranks->count, sizeof(u32)), ranks->count };
	memcpy(group->ranks.nodes, ranks->nodes, ranks->count * sizeof(*ranks->nodes));
	sort_into_servers(group);
	for (u32 i = 0; i < group->server_count; i++) {
		group->nics = min_u64(group->nics, group->servers[i].head_count);
		group->even &= group->servers[i].count == group->servers[0].count;
	}
	group->nic_bps = lab_port_link(lab, lab->nodes[nic].first_port)->speed_bps *
			 lab_host_links(lab, nic);
	group->scale_up_bps = scale_up ? scale_up->speed_bps : LAB_MAX_SPEED_BPS;
}

void group_release(struct group *group)
{
	free(group->ranks.nodes);
	free(group->by_server);
	free(group->heads);
	free(group->servers);
}

static bool holds_nic_user(const struct group *group, u32 nic)
{
	for (u32 s = 0; s < group->server_count; s++) {
		const struct server *server = &group->servers[s];

		for (u32 i = 0; same_server(group->lab, server->hosts[0], nic) && i < server->count;
		     i++)
			if (lab_nic_host(group->lab, server->hosts[i]) == nic)
				return true;
	}
	return false;
}

/* PXN needs a rank beside the other NIC. A fabric that joins no rails leaves no choice. */
struct pair group_nics_between(const struct group *group, u32 from_host, u32 to_host)
{
	const struct lab *lab = group->lab;
	struct pair nics = { lab_nic_host(lab, from_host), lab_nic_host(lab, to_host), LAB_NONE };
	const struct lab_node *from = &lab->nodes[from_host], *to = &lab->nodes[to_host];

	if (!from->gpu || !to->gpu)
		return nics;

	u32 on_rail = host_on_rail(lab, from_host, to->rail);

	if (lab_needs_relay(lab, from_host, to_host) ||
	    (lab->nccl.pxn && holds_nic_user(group, on_rail)))
		nics.from = on_rail;
	return nics;
}
