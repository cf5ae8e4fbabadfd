// SPDX-License-Identifier: MIT
/* The cables and the switches' settings as a lab, with traffic that crosses the whole fabric. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "tools/import/cabling.h"
#include "tools/import/config.h"

#define UNKNOWN_CABLE_M (~0ULL)

/* Without its domain, and with only the characters that a lab's names have. */
static void name_node(struct cabling *cabling, struct cabled_node *node)
{
	bool lettered = isalpha((unsigned char)*node->name);

	snprintf(node->lab_name, sizeof(node->lab_name), "%s%.*s", lettered ? "" : "n",
		 (int)strcspn(node->name, lettered ? "." : ""), node->name);
	for (char *at = node->lab_name; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '_')
			*at = '-';
	if (strcmp(node->lab_name, node->name) != 0)
		note_assumed(cabling->import, "%.200s is called %s", node->name, node->lab_name);
}

static int draft_nodes(struct cabling *cabling, json_t *lab)
{
	json_t *hosts = json_array(), *switches = json_array();
	json_auto_t *unlinked = json_array();

	draft_text(lab, "topology.kind", "explicit");
	draft_set(lab, "topology.hosts", hosts);
	draft_set(lab, "topology.switches", switches);
	FOR_EACH_CABLE(cable, cabling)
		for (int side = 0; side < 2; side++)
			if (!*node_at(cabling, cable, side)->lab_name)
				name_node(cabling, node_at(cabling, cable, side));
	for (u32 i = 0; i < cabling->node_count; i++) {
		const struct cabled_node *node = &cabling->nodes[i];

		if (*node->lab_name)
			json_array_append_new(node->role == ROLE_HOST ? hosts : switches,
					      json_string(node->lab_name));
		else if (node->role != ROLE_LEFT_OUT)
			json_array_append_new(unlinked, json_string(node->name));
	}
	cabling_note_names(cabling, "without a cable to a switch, and left out", unlinked, "");
	if (!json_array_size(hosts))
		return cabling_refuse(
			cabling, 0,
			"no host is cabled to a switch; say which nodes are "
			"which with --hosts and --switches, or add hosts to the file");
	return 0;
}

/* A configuration's cable is the longest that its headroom allows for, so the shorter says more. */
static json_t *link_json(struct cabling *cabling, const struct cable *cable)
{
	u64 speed_bps = ~0ULL, cable_m = UNKNOWN_CABLE_M;
	json_t *link = json_object();

	for (int side = 0; side < 2; side++) {
		const struct device_port *port = cable->ends[side].configured;

		if (!port)
			continue;
		if (cable_m != UNKNOWN_CABLE_M && cable_m != port->cable_m)
			note_assumed(cabling->import,
				     "where a cable's ends give two lengths, it has the shorter");
		speed_bps = min_u64(speed_bps, port->speed_bps);
		cable_m = min_u64(cable_m, port->cable_m);
	}
	if (cable_m == UNKNOWN_CABLE_M) {
		speed_bps = cabling->request->each.speed_bps ?: ASSUMED_SPEED_BPS;
		note_assumed(cabling->import,
			     "links with no configuration at either end take 1us, at %s unless the "
			     "file gives a speed; --speed changes that",
			     format_rate(speed_bps).text);
	}
	json_set_text(link, "speed", spell_rate(cable->speed_bps ?: speed_bps).text);
	json_set_text(
		link, "delay",
		spell_time(cable_m == UNKNOWN_CABLE_M ? PS_PER_US : cable_m * PS_PER_CABLE_M).text);
	return link;
}

static json_t *commonest_link(struct cabling *cabling)
{
	json_auto_t *votes = json_object();
	json_t *best = NULL;
	u64 most = 0;

	FOR_EACH_CABLE(cable, cabling) {
		json_auto_t *link = link_json(cabling, cable);
		CLEANUP(freep) char *text = json_dumps(link, 0);

		json_set_count(votes, text, json_get_count(votes, text) + 1);
		if (json_get_count(votes, text) <= most)
			continue;
		most++;
		json_decref(best);
		best = json_incref(link);
	}
	return best;
}

static void draft_links(struct cabling *cabling, json_t *lab)
{
	static const char *const keys[2][2] = { { "a", "a_port" }, { "b", "b_port" } };
	json_t *links = json_array();

	draft_set(lab, "topology.links", links);
	draft_set(lab, "link", commonest_link(cabling));
	FOR_EACH_CABLE(cable, cabling) {
		json_t *link = json_append_object(links), *value;
		json_auto_t *own = link_json(cabling, cable);
		const char *key;

		for (int side = 0; side < 2; side++) {
			json_set_text(link, keys[side][0], node_at(cabling, cable, side)->lab_name);
			if (*cable->ends[side].port)
				json_set_text(link, keys[side][1], cable->ends[side].port);
		}
		json_object_foreach(own, key, value)
			if (!json_equal(value, json_object_get(json_object_get(lab, "link"), key)))
				json_object_set(link, key, value);
	}
}

static int compare_drafts(const void *left, const void *right)
{
	const struct draft_port *a = left, *b = right;

	return strverscmp(a->node, b->node) ?: (int)a->number - (int)b->number;
}

/* Also gathers the configured ports into `all`, and those that face hosts into `edge`. */
static void draft_ports(struct cabling *cabling, json_t *lab, struct device *all,
			struct device *edge)
{
	CLEANUP(freep) u32 *made = xcalloc(cabling->node_count, sizeof(*made));
	CLEANUP(freep)
	struct draft_port *ports = xcalloc(2UL * cabling->cable_count, sizeof(*ports));
	json_auto_t *owner = json_array();

	FOR_EACH_CABLE(cable, cabling)
		for (int side = 0; side < 2; side++) {
			const struct cable_end *end = &cable->ends[side];
			struct draft_port *port = &ports[all->port_count];

			made[end->node]++;
			if (!end->configured)
				continue;
			strcpy(port->node, node_at(cabling, cable, side)->lab_name);
			port->number = made[end->node];
			port->settings = draft_device_port(end->configured);
			json_array_append_new(owner, port->settings);
			*ARRAY_APPEND(all->ports, all->port_count) = *end->configured;
			if (node_at(cabling, cable, !side)->role == ROLE_HOST)
				*ARRAY_APPEND(edge->ports, edge->port_count) = *end->configured;
		}
	qsort(ports, all->port_count, sizeof(*ports), compare_drafts);
	if (all->port_count)
		draft_port_settings(lab, ports, all->port_count);
}

/* What belongs to a whole switch goes into `switch:` if they all agree. */
static void draft_switches(struct cabling *cabling, json_t *lab)
{
	json_auto_t *blocks = json_object();
	json_auto_t *bare = json_array();
	CLEANUP(freep) char *list = NULL;
	json_t *first = NULL;
	bool alike = true;

	for (u32 i = 0; i < cabling->node_count; i++) {
		const struct cabled_node *node = &cabling->nodes[i];
		json_t *block;

		if (node->role == ROLE_SWITCH && *node->lab_name && !node->files.count)
			json_array_append_new(bare, json_string(node->lab_name));
		if (!*node->lab_name || !node->files.count)
			continue;
		block = json_object();
		draft_device_switch(&node->device, block);
		json_object_set_new(blocks, node->lab_name, block);
		first = first ?: block;
		alike &= json_equal(first, block);
	}
	if (first)
		json_object_set(lab, alike ? "switch" : "switches", alike ? first : blocks);
	list = cabling_spell_list(bare);
	if (*list)
		note_assumed(cabling->import, "NO CONFIGURATION was found for %s, so they have %s",
			     list,
			     first ? "the others' commonest port settings" : "a lab's defaults");
}

static u32 root_of(u32 *parents, u32 node)
{
	while (parents[node] != node)
		node = parents[node] = parents[parents[node]];
	return node;
}

/*
 * For each host that can send in `class`, the group of switches that its first cable joins, plus
 * one. No route passes through a host, so separate networks stay apart.
 */
static u32 *group_hosts(const struct cabling *cabling, struct draft_class class)
{
	CLEANUP(freep) u32 *parents = xcalloc(cabling->node_count, sizeof(u32));
	CLEANUP(freep) bool *seen = xcalloc(cabling->node_count, sizeof(bool));
	u32 *groups = xcalloc(cabling->node_count, sizeof(u32));

	for (u32 i = 0; i < cabling->node_count; i++)
		parents[i] = i;
	FOR_EACH_CABLE(cable, cabling)
		if (node_at(cabling, cable, 0)->role == node_at(cabling, cable, 1)->role) {
			u32 root = root_of(parents, cable->ends[0].node);

			parents[root] = root_of(parents, cable->ends[1].node);
		}
	FOR_EACH_CABLE(cable, cabling)
		for (int side = 0; side < 2; side++) {
			const struct cable_end *own = &cable->ends[side],
					       *far = &cable->ends[!side];

			if (node_at(cabling, cable, side)->role != ROLE_HOST || seen[own->node])
				continue;
			seen[own->node] = true;
			if (!far->configured ||
			    far->configured->settings.dscp_to_priority[class.dscp] ==
				    class.priority)
				groups[own->node] = root_of(parents, far->node) + 1;
		}
	return groups;
}

static void draft_traffic(struct cabling *cabling, json_t *lab, struct draft_class class)
{
	CLEANUP(freep) u32 *groups = group_hosts(cabling, class);
	CLEANUP(freep) u32 *sizes = xcalloc(cabling->node_count + 1UL, sizeof(u32));
	size_t all = json_array_size(json_object_get(json_object_get(lab, "topology"), "hosts"));
	json_auto_t *hosts = json_array();
	u32 largest = 0;
	json_t *entry;

	for (u32 i = 0; i < cabling->node_count; i++)
		if (groups[i] && ++sizes[groups[i]] > sizes[largest])
			largest = groups[i];
	if (sizes[largest] < 2) {
		note_assumed(cabling->import,
			     "no traffic, since no two hosts share a path and a class");
		return;
	}
	for (u32 i = 0; i < cabling->node_count; i++)
		if (groups[i] == largest)
			json_array_append_new(hosts, json_string(cabling->nodes[i].lab_name));
	entry = json_pack("{ss ss si}", "pattern", "permutation", "size", "1MB", "dscp",
			  class.dscp);
	if (sizes[largest] < all)
		json_object_set(entry, "hosts", hosts);
	draft_set(lab, "traffic", json_pack("[o]", entry));
	note_assumed(cabling->import,
		     "a permutation with DSCP %u, in priority %u, which is %s, among %u of the %zu "
		     "hosts: those whose first ports share a network and that class",
		     class.dscp, class.priority, class.lossless ? "lossless" : "LOSSY",
		     sizes[largest], all);
}

json_t *cabling_draft(struct cabling *cabling)
{
	CLEANUP(device_free) struct device all = { 0 };
	CLEANUP(device_free) struct device edge = { 0 };
	json_auto_t *lab = json_pack("{ss}", "name",
				     cabling->name && *cabling->name ? cabling->name : "fabric");
	const struct device *classes;

	if (draft_nodes(cabling, lab))
		return NULL;
	draft_links(cabling, lab);
	draft_switches(cabling, lab);
	draft_ports(cabling, lab, &all, &edge);
	classes = edge.port_count ? &edge : &all;
	if (all.port_count) {
		draft_mtu(&all, cabling->import, lab);
		draft_nics(classes, cabling->import, lab);
	}
	draft_traffic(cabling, lab,
		      all.port_count ? draft_choose_class(classes)
				     : (struct draft_class){ USUAL_ROCE_DSCP, USUAL_ROCE_PRIORITY,
							     .lossless = true });
	note_not_modelled(
		cabling->import,
		"VLANs, bonds and routing: all ports route over the shortest paths, and a "
		"host with several cables has one NIC");
	return json_incref(lab);
}
