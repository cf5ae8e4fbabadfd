// SPDX-License-Identifier: MIT
/*
 * Reading the switches' configurations, and matching their ports to the cables. Each is read twice,
 * since a port that gives no speed takes its peer's, and its buffers then depend on that.
 */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "lab/limits.h"
#include "tools/import/cabling.h"

/* No switch has it, so it marks the ports whose speed the files do not give. */
#define UNSAID_BPS LAB_MIN_SPEED_BPS

static int read_files(const struct cabled_node *node, struct device_request request,
		      struct device *device, struct import *notes, struct error *err)
{
	CLEANUP(freep) struct import_source *files = xcalloc(node->files.count, sizeof(*files));

	for (size_t i = 0; i < node->files.count; i++)
		files[i].name = node->files.names[i];
	request.files = files;
	request.file_count = node->files.count;
	return device_read(NULL, &request, device, notes, err);
}

/* As Et1/1 is Ethernet1/1. */
static bool abbreviates(const char *brief, const char *name)
{
	size_t letters = strcspn(brief, "0123456789");

	return !strncasecmp(brief, name, letters) &&
	       !strcasecmp(brief + letters, name + strcspn(name, "0123456789"));
}

static const struct device_port *match_port(const struct device *device, const char *name)
{
	const struct device_port *exact = device_find_port(device, name);

	for (u32 i = 0; !exact && *name && i < device->port_count; i++)
		if (abbreviates(name, device->ports[i].name))
			return &device->ports[i];
	return exact;
}

/* A file that fails here may only lack ports. The second reading tells. */
static void survey(struct cabled_node *node)
{
	CLEANUP(import_free) struct import notes = { 0 };
	struct error unused;

	if (read_files(node, (struct device_request){ .speed_bps = UNSAID_BPS }, &node->device,
		       &notes, &unused))
		device_free(&node->device);
}

/* A host that we added takes the first port that is in use and has no cable. */
static void take_free_port(struct cabling *cabling, struct cable_end *end)
{
	const struct device *device = &cabling->nodes[end->node].device;
	CLEANUP(freep) bool *taken = xcalloc(device->port_count, sizeof(*taken));

	for (u32 i = 0; device->port_count && i < 2 * cabling->cable_count; i++) {
		const struct cable_end *other = &cabling->cables[i / 2].ends[i % 2];
		const struct device_port *port =
			other->node == end->node ? match_port(device, other->port) : NULL;

		if (port)
			taken[port - device->ports] = true;
	}
	for (u32 i = 0; i < device->port_count && !*end->port; i++)
		if (!taken[i])
			snprintf(end->port, sizeof(end->port), "%s", device->ports[i].name);
}

static void agree_on_speed(struct cabling *cabling, struct cable *cable)
{
	if (cable->added)
		take_free_port(cabling, &cable->ends[1]);
	for (int side = 0; side < 2; side++) {
		struct cable_end *end = &cable->ends[side];
		const struct cabled_node *node = node_at(cabling, cable, side);
		const struct device_port *port = match_port(&node->device, end->port);

		if (port)
			snprintf(end->port, sizeof(end->port), "%s", port->name);
		if (!port || port->speed_bps == UNSAID_BPS)
			continue;
		if (cable->speed_bps && cable->speed_bps != port->speed_bps)
			note_assumed(
				cabling->import,
				"%s:%s is set to %s, but its cable or its peer to %s; the link "
				"runs at the lower, where a real one may not come up",
				node->name, end->port, format_rate(port->speed_bps).text,
				format_rate(cable->speed_bps).text);
		cable->speed_bps = min_u64(cable->speed_bps ?: ~0ULL, port->speed_bps);
	}
}

/* Fills `cabled` with the node's named ports, and notes those that the first reading lacked. */
static int list_cabled(struct cabling *cabling, const struct cabled_node *node,
		       struct device *cabled)
{
	json_auto_t *missing = json_array();
	CLEANUP(freep) char *list = NULL;
	u32 matched = 0;

	FOR_EACH_CABLE(cable, cabling)
		for (int side = 0; side < 2; side++) {
			const char *name = cable->ends[side].port;

			if (node_at(cabling, cable, side) != node || !*name)
				continue;
			device_add_port(cabled, name)->speed_bps = cable->speed_bps;
			if (!device_find_port(&node->device, name))
				json_array_append_new(missing, json_string(name));
			else
				matched += !cable->added;
		}
	list = cabling_spell_list(missing);
	if (*list && node->device.port_count && !matched)
		return cabling_refuse(
			cabling, 0,
			"%s is cabled on %s, but %s uses none of those, and has ports "
			"such as %s; use the switch's own names",
			node->name, list, node->files.names[0], node->device.ports[0].name);
	if (*list)
		note_assumed(
			cabling->import,
			"%s: cabled, and TAKEN TO BE UP, though its configuration has them down "
			"or not at all: %s",
			node->name, list);
	return 0;
}

/* Most notes hold for many switches, and are then given once. `owners` lists those, by note. */
static void collect_notes(json_t *owners, json_t *notes, const char *name)
{
	const char *note;
	json_t *unused;

	json_object_foreach(notes, note, unused)
		json_array_append_new(json_list_at(owners, note), json_string(name));
}

static void pass_on_notes(json_t **notes, json_t *owners)
{
	const char *note;
	json_t *names;

	json_object_foreach(owners, note, names) {
		CLEANUP(freep) char *list = cabling_spell_list(names);

		notes_add(notes, "%s: %s", list, note);
	}
}

static int read_switch(struct cabling *cabling, struct cabled_node *node, json_t *assumed,
		       json_t *not_modelled)
{
	CLEANUP(import_free) struct import notes = { 0 };
	CLEANUP(device_free) struct device cabled = { 0 };
	struct device_request request = cabling->request->each;

	request.known = &cabled;
	request.add_ports = true;
	if (list_cabled(cabling, node, &cabled) ||
	    read_files(node, request, &node->device, &notes, cabling->err))
		return -1;
	if (*node->device.name && strcasecmp(node->device.name, node->name) != 0)
		note_assumed(&notes, "%s is its configuration, though the hostname there is %s",
			     node->files.names[0], node->device.name);
	for (size_t i = 1; i < node->files.count; i++)
		note_assumed(&notes, "%s is merged over %s", node->files.names[i],
			     node->files.names[i - 1]);
	collect_notes(assumed, notes.assumed, node->name);
	collect_notes(not_modelled, notes.not_modelled, node->name);
	return 0;
}

static void attach_port(struct cabling *cabling, const struct cabled_node *node,
			struct cable_end *end)
{
	u32 alike;

	end->configured = device_find_port(&node->device, end->port);
	if (end->configured || !node->device.port_count)
		return;
	end->configured = device_usual_port(&node->device, device_same_port, &alike);
	note_assumed(cabling->import, "%s: ports that its configuration does not name are like %s",
		     node->name, end->configured->name);
}

int cabling_read_configs(struct cabling *cabling)
{
	json_auto_t *assumed = json_object();
	json_auto_t *not_modelled = json_object();

	for (u32 i = 0; i < cabling->node_count; i++)
		if (cabling->nodes[i].files.count)
			survey(&cabling->nodes[i]);
	FOR_EACH_CABLE(cable, cabling)
		agree_on_speed(cabling, cable);
	for (u32 i = 0; i < cabling->node_count; i++)
		if (cabling->nodes[i].files.count &&
		    read_switch(cabling, &cabling->nodes[i], assumed, not_modelled))
			return -1;
	FOR_EACH_CABLE(cable, cabling)
		for (int side = 0; side < 2; side++)
			attach_port(cabling, node_at(cabling, cable, side), &cable->ends[side]);
	pass_on_notes(&cabling->import->assumed, assumed);
	pass_on_notes(&cabling->import->not_modelled, not_modelled);
	return 0;
}
