// SPDX-License-Identifier: MIT
/* One device as a lab: a star with a host on each port in use, and an incast. */
#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "tools/import/config.h"

#define INCAST_SENDERS 8
#define LARGEST_IP_MTU_BYTES 9198

static json_t *link_json(const struct device_port *port)
{
	return json_pack("{ss so}", "speed", spell_rate(port->speed_bps).text, "cable",
			 json_sprintf("%llum", port->cable_m));
}

static void draft_links(const struct device *device, json_t *lab)
{
	json_auto_t *links = json_object();
	u32 count;
	const struct device_port *usual = device_usual_port(device, device_same_link, &count);

	draft_set(lab, "link", link_json(usual));
	for (u32 first = 0, last = 0; first < device->port_count; first = ++last) {
		CLEANUP(freep) char *range = NULL;

		while (last + 1 < device->port_count &&
		       device_same_link(&device->ports[first], &device->ports[last + 1]))
			last++;
		range = first == last ? xasprintf("h%u", first + 1)
				      : xasprintf("h%u..h%u", first + 1, last + 1);
		if (!device_same_link(&device->ports[first], usual))
			json_object_set_new(links, range, link_json(&device->ports[first]));
	}
	if (json_object_size(links))
		json_object_set(lab, "links", links);
}

void draft_mtu(const struct device *device, struct import *import, json_t *lab)
{
	u64 most = 0, least = ~0ULL;

	for (u32 i = 0; i < device->port_count; i++) {
		most = max_u64(most, device->ports[i].mtu_bytes);
		least = min_u64(least, device->ports[i].mtu_bytes);
	}
	if (most > LARGEST_IP_MTU_BYTES || least != most)
		note_assumed(import, "every port has an MTU of %llu",
			     min_u64(most, LARGEST_IP_MTU_BYTES));
	if (most)
		json_set_count(lab, "ip_mtu", min_u64(most, LARGEST_IP_MTU_BYTES));
}

static void draft_switch(const struct device *device, const struct device_port *ports, u32 count,
			 json_t *lab)
{
	CLEANUP(freep) struct draft_port *drafts = xcalloc(count, sizeof(*drafts));

	for (u32 i = 0; i < count; i++)
		drafts[i] = (struct draft_port){ "sw1", i + 1, draft_device_port(&ports[i]) };
	draft_device_switch(device, json_child(lab, "switch"));
	draft_port_settings(lab, drafts, count);
	for (u32 i = 0; i < count; i++)
		json_decref(drafts[i].settings);
}

json_t *draft_star(const struct device *device, struct import *import)
{
	json_t *lab = json_pack("{ss s{ss si}}", "name", *device->name ? device->name : "switch",
				"topology", "kind", "star", "hosts", device->port_count);

	draft_mtu(device, import, lab);
	draft_links(device, lab);
	draft_switch(device, device->ports, device->port_count, lab);
	return lab;
}

static bool carries(const struct device_port *port, u32 dscp, u32 priority, bool lossless)
{
	return port->settings.dscp_to_priority[dscp] == priority &&
	       (!lossless || port->settings.classes[priority].lossless);
}

/* The one that is lossless on most ports; RoCE's usual DSCP, and then the lowest, breaks a tie. */
static struct draft_class choose_class(const struct device *device, bool lossless)
{
	struct draft_class best = { USUAL_ROCE_DSCP,
				    device->ports[0].settings.dscp_to_priority[USUAL_ROCE_DSCP], 1,
				    false };

	for (u32 i = 0; i <= (lossless ? DSCP_VALUES : 0); i++)
		for (u32 priority = 0; priority < PRIORITIES; priority++) {
			struct draft_class class = { i ? i - 1 : USUAL_ROCE_DSCP, priority, 0,
						     lossless };

			for (u32 port = 0; port < device->port_count; port++)
				class.ports += carries(&device->ports[port], class.dscp, priority,
						       lossless);
			if (class.ports > best.ports)
				best = class;
		}
	return lossless && !best.lossless ? choose_class(device, false) : best;
}

struct draft_class draft_choose_class(const struct device *device)
{
	return choose_class(device, true);
}

static void draft_incast(const struct device *device, struct import *import, json_t *lab)
{
	struct draft_class class = draft_choose_class(device);
	json_auto_t *senders = json_array();
	u32 receiver = LAB_NONE;

	for (u32 i = 0; i < device->port_count && json_array_size(senders) < INCAST_SENDERS; i++) {
		if (!carries(&device->ports[i], class.dscp, class.priority, class.lossless))
			continue;
		if (receiver == LAB_NONE)
			receiver = i;
		else
			json_array_append_new(senders, json_sprintf("h%u", i + 1));
	}
	if (!json_array_size(senders)) {
		note_assumed(import, "no traffic, since no two ports share a class");
		return;
	}
	draft_set(lab, "traffic",
		  json_pack("[{ss sO so ss si si}]", "name", "incast", "from", senders, "to",
			    json_sprintf("h%u", receiver + 1), "size", "10MB", "priority",
			    class.priority, "dscp", class.dscp));
	note_assumed(import,
		     "an incast of 1024-byte payloads with DSCP %u, in priority %u, which is %s",
		     class.dscp, class.priority,
		     class.lossless ? "lossless here" : "LOSSY: no DSCP is lossless on two ports");
	if (class.lossless &&
	    !carries(&device->ports[receiver], USUAL_ROCE_DSCP,
		     device->ports[receiver].settings.dscp_to_priority[USUAL_ROCE_DSCP], true))
		note_assumed(import,
			     "hosts send DSCP %u: RoCE's usual %d lands in priority %u, which is "
			     "LOSSY here",
			     class.dscp, USUAL_ROCE_DSCP,
			     device->ports[receiver].settings.dscp_to_priority[USUAL_ROCE_DSCP]);
}

void draft_nics(const struct device *device, struct import *import, json_t *lab)
{
	u8 cnp_priority = device->ports[0].settings.dscp_to_priority[USUAL_CNP_DSCP];

	if (cnp_priority != USUAL_CNP_PRIORITY)
		draft_text(lab, "nic.dcqcn.cnp_802p_prio", "%u", cnp_priority);
	note_assumed(
		import,
		"NICs have ConnectX's defaults and their port's classes, take IEEE's longest time "
		"to obey a pause, and send CNPs with DSCP %d, in priority %u",
		USUAL_CNP_DSCP, cnp_priority);
}

/* As text, since a list would take a line for each. */
static char *list_ports(const struct device *device)
{
	size_t bytes;
	char *names;
	FILE *out = xmemstream(&names, &bytes);

	for (u32 i = 0; i < device->port_count; i++)
		fprintf(out, "%s%s", i ? ", " : "", device->ports[i].name);
	fclose(out);
	return names;
}

static void draft_hosts(const struct device *device, const char *vendor, struct import *import,
			json_t *lab)
{
	CLEANUP(freep) char *names = list_ports(device);

	draft_nics(device, import, lab);
	draft_incast(device, import, lab);
	json_set_text(json_child(lab, "device_ports"), vendor, names);
	if (device->tables)
		json_set_text(lab, "device_tables", device->tables);
}

/* The whole switch's pools, with its commonest kind of port. */
static int keep_settings_only(const struct device *device, const char *origin,
			      struct import *import, struct error *err)
{
	json_auto_t *settings = json_object();
	u32 count;
	const struct device_port *usual = device_usual_port(device, device_same_port, &count);

	draft_switch(device, usual, 1, settings);
	note_assumed(import,
		     "every port is like %s, as %u of the %u in use are; its headroom is for %s "
		     "over %llum",
		     usual->name, count, device->port_count, format_rate(usual->speed_bps).text,
		     usual->cable_m);
	doc_free(import->doc);
	import->doc = doc_from_json(settings, origin, err);
	return import->doc ? 0 : -1;
}

int import_device(const char *vendor, const struct device_request *request, struct import *import,
		  struct error *err)
{
	CLEANUP(config_free) struct config config = { NULL, request, import, err };
	CLEANUP(device_free) struct device device = { 0 };
	json_auto_t *lab = NULL;

	if (config_load(&config, vendor) || config_describe(&config, &device))
		return -1;
	lab = draft_star(&device, import);
	if (!*device.name)
		json_set_text(lab, "name", config.vendor->name);
	if (!request->settings_only)
		draft_hosts(&device, config.vendor->name, import, lab);
	note_not_modelled(import,
			  "the chip's own behaviour: one buffer serves all ports, frames are "
			  "stored and forwarded with no latency, and marked as they leave");
	if (draft_finish(import, lab, config.file, err))
		return -1;
	return request->settings_only ? keep_settings_only(&device, config.file, import, err) : 0;
}
