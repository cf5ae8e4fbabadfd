// SPDX-License-Identifier: MIT
#include "lab/topology/device_ports.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "lab/limits.h"
#include "lab/topology/select.h"

#define LONGEST_NAME 63
#define BAD_NAME "'%.70s' cannot name a port; use letters, digits, /, :, _ and -"

bool is_device_port_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("/:_-", *at))
			return false;
	return isalpha((unsigned char)*name) && strlen(name) <= LONGEST_NAME;
}

u32 lab_find_device_port(const struct lab *lab, u32 node, const char *name)
{
	for (u32 i = 0, first = lab->nodes[node].first_port; i < lab->nodes[node].port_count; i++)
		if (lab->ports[first + i].device_name &&
		    !strcmp(lab->ports[first + i].device_name, name))
			return first + i;
	return LAB_NONE;
}

int lab_name_port(struct lab *lab, u32 port, const struct doc_node *name, struct error *err)
{
	u32 node = lab->ports[port].node;

	if (!name)
		return 0;
	if (!is_device_port_name(name->text))
		return node_refuse(name, err, "topology.links: " BAD_NAME, name->text);
	if (lab_find_device_port(lab, node, name->text) != LAB_NONE)
		return node_refuse(name, err, "topology.links: two links use %s of %s", name->text,
				   lab->nodes[node].name);
	lab->ports[port].device_name = name->text;
	return 0;
}

static int add_name(const char *name, void *context, struct error *err)
{
	struct name_list *list = context;

	if (!is_device_port_name(name))
		return refuse(err, BAD_NAME, name);
	if (list->count == LAB_MAX_SWITCH_PORTS)
		return refuse(err, "a switch has at most %d ports", LAB_MAX_SWITCH_PORTS);
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(name, list->names[i]))
			return refuse(err, "%s is listed twice", name);
	*ARRAY_APPEND(list->names, list->count) = xstrdup(name);
	return 0;
}

int lab_node_device_ports(const struct lab *lab, const struct lab_node *node, const char *target,
			  struct name_list *names, struct error *err)
{
	const struct doc_node *given = node_get(node_get(lab->doc->root, "device_ports"), target);
	const struct lab_port *ports = &lab->ports[node->first_port];

	for (u32 i = 0; i < node->port_count; i++)
		if (ports[i].device_name)
			*ARRAY_APPEND(names->names, names->count) = xstrdup(ports[i].device_name);
	if (names->count && names->count < node->port_count)
		return refuse(err,
			      "topology.links names %zu of the %u ports of %s; give each link an "
			      "a_port or b_port",
			      names->count, node->port_count, node->name);
	if (!names->count && given && names_each(given, add_name, names, err))
		return node_refuse(given, err, "device_ports.%s: %s", target, err->text);
	return 0;
}
