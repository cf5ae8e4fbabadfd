// SPDX-License-Identifier: MIT
/* Which of a SONiC switch's ports are in use, the entries that apply to each, and its link. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "lab/limits.h"
#include "lab/topology/device_ports.h"
#include "tools/import/sonic.h"

#define LONGEST_CABLE_M 1000000

/* A key is "Ethernet0", or in older files "Ethernet0,Ethernet4"; some tables add "|3-4". */
static void index_entry(struct sonic_switch *sw, struct sonic_entry entry, bool by_class)
{
	CLEANUP(freep) char *copy = xstrdup(entry.key);
	char *names = copy, *classes = strchr(copy, '|');
	json_t *slots;
	u64 bits = 1;

	if (classes)
		*classes++ = '\0';
	if (classes && strchr(classes, '|')) {
		sonic_refuse(
			&sw->db, entry, NULL,
			"this is a system port of a VOQ chassis, which is not supported; a lab's "
			"switch is one chip with a shared buffer");
		return;
	}
	if (by_class != !!classes || (classes && !sonic_parse_indexes(classes, &bits))) {
		sonic_refuse(&sw->db, entry, NULL, "the key must be like %s",
			     by_class ? "Ethernet0|3 or Ethernet0|3-4" : "Ethernet0");
		return;
	}
	if (bits >> PRIORITIES)
		note_not_modelled(sw->import, "%s entries above 7, for multicast and the CPU",
				  entry.table);
	for (const char *name; (name = strsep(&names, ",")) && !sw->db.failed;) {
		if (!strcasecmp(name, "global") || !strcmp(name, "CPU"))
			continue;
		if (!is_device_port_name(name) ||
		    json_object_size(sw->names) > 4 * LAB_MAX_SWITCH_PORTS) {
			sonic_refuse(&sw->db, entry, NULL,
				     "'%.60s' cannot name a port, or there are too many", name);
			return;
		}
		slots = json_child(sw->names, name);
		for (u32 i = 0; i < PRIORITIES; i++) {
			CLEANUP(freep)
			char *slot = bits & BIT(i) ? xasprintf("%s%u", entry.table, i) : NULL;

			if (!slot)
				continue;
			if (json_object_get(slots, slot))
				sonic_refuse(&sw->db, entry, NULL, "it overlaps %.80s; keep one",
					     json_get_text(slots, slot));
			json_set_text(slots, slot, entry.key);
		}
	}
}

static void index_table(struct sonic_switch *sw, const char *table, bool by_class)
{
	const char *key;
	json_t *fields;

	json_object_foreach(sonic_table(&sw->db, table), key, fields) {
		struct sonic_entry entry = sonic_find(&sw->db, table, key);

		if (!sw->db.failed)
			index_entry(sw, entry, by_class);
	}
}

static struct sonic_entry entry_of(struct sonic_switch *sw, const char *port, const char *table,
				   u32 class)
{
	CLEANUP(freep) char *slot = xasprintf("%s%u", table, class);

	return sonic_find(&sw->db, table, json_get_text(json_object_get(sw->names, port), slot));
}

static struct sonic_port gather(struct sonic_switch *sw, const char *name)
{
	struct sonic_port port = { name, entry_of(sw, name, "PORT", 0),
				   entry_of(sw, name, "PORT_QOS_MAP", 0),
				   entry_of(sw, name, "PFC_WD", 0) };

	for (u32 i = 0; i < PRIORITIES; i++) {
		port.groups[i] = entry_of(sw, name, "BUFFER_PG", i);
		port.queue_buffers[i] = entry_of(sw, name, "BUFFER_QUEUE", i);
		port.queues[i] = entry_of(sw, name, "QUEUE", i);
	}
	return port;
}

/* The tests of whether a port is in use, from the most telling. The first that any passes holds. */
enum evidence {
	IS_UP,
	IS_NOT_DOWN,
	HAS_QOS_MAP,
	HAS_BUFFERS,
	EVIDENCES
};

static bool passes(struct sonic_switch *sw, const struct sonic_port *port, enum evidence evidence)
{
	int status = sonic_choice(&sw->db, port->port, "admin_status", "down|up", -1);

	if (evidence <= IS_NOT_DOWN)
		return port->port.fields && (evidence == IS_UP ? status == 1 : status != 0);
	if (status == 0 || evidence == HAS_QOS_MAP)
		return status != 0 && port->qos.fields;
	/* SONiC reclaims an unused port's buffer by giving it profiles with this in their names. */
	return !strstr(json_get_text(port->groups[0].fields, "profile"), "_zero_profile");
}

static int compare_ports(const void *a, const void *b)
{
	return strverscmp(((const struct sonic_port *)a)->name,
			  ((const struct sonic_port *)b)->name);
}

static void choose_ports(struct sonic_switch *sw)
{
	static const char *const reasons[EVIDENCES] = {
		"that are up",
		"in PORT that are not down",
		"in PORT_QOS_MAP",
		"that have buffers",
	};
	const char *name;
	json_t *slots;

	for (int evidence = 0; evidence < EVIDENCES && !sw->port_count; evidence++) {
		json_object_foreach(sw->names, name, slots) {
			struct sonic_port port = gather(sw, name);

			if (passes(sw, &port, evidence))
				*ARRAY_APPEND(sw->ports, sw->port_count) = port;
		}
		if (sw->port_count)
			note_assumed(sw->import,
				     "one host on each of the %u ports %s, of %zu named; "
				     "device_ports lists them from sw1-p1 and h1 on",
				     sw->port_count, reasons[evidence],
				     json_object_size(sw->names));
	}
	if (sw->port_count)
		qsort(sw->ports, sw->port_count, sizeof(*sw->ports), compare_ports);
	if (!sw->port_count || sw->port_count > LAB_MAX_SWITCH_PORTS)
		sonic_refuse(&sw->db, (struct sonic_entry){ "PORT" }, NULL,
			     "%u ports are in use, and a lab needs 1 to %d; give a config_db.json, "
			     "or its QoS and buffer fragments",
			     sw->port_count, LAB_MAX_SWITCH_PORTS);
}

/* SONiC names the profiles that it makes pg_lossless_SPEED_CABLEm_profile. */
static void read_profile_name(const struct sonic_port *port, u64 *speed_mbps, u64 *cable_m)
{
	static const char prefix[] = "pg_lossless_";

	for (u32 i = 0; i < PRIORITIES; i++) {
		const char *at = strstr(json_get_text(port->groups[i].fields, "profile"), prefix);
		char *end = NULL;
		u64 speed = at ? strtoull(at + strlen(prefix), &end, 10) : 0;
		u64 cable = speed && *end == '_' ? strtoull(end + 1, &end, 10) : 0;

		if (cable && *end == 'm' && cable <= LONGEST_CABLE_M &&
		    speed <= LAB_MAX_SPEED_BPS / BPS_PER_MBPS) {
			*speed_mbps = speed;
			*cable_m = cable;
		}
	}
}

static void read_cable(struct sonic_switch *sw, struct sonic_port *port, u64 named_m)
{
	struct sonic_entry cables = sonic_only(&sw->db, "CABLE_LENGTH");
	const char *text = sonic_text(&sw->db, cables, port->name);
	struct error cause;
	u64 mm;

	if (text && !strcmp(text, "None"))
		text = NULL;
	port->described->cable_m = named_m ?: ASSUMED_CABLE_M;
	if (!text && named_m)
		note_assumed(
			sw->import,
			"cables not in CABLE_LENGTH are as their lossless profile's name says");
	else if (!text)
		note_assumed(sw->import, "cables not in CABLE_LENGTH are %dm", ASSUMED_CABLE_M);
	else if (parse_length(text, &mm, &cause) || mm % 1000 || mm / 1000 > LONGEST_CABLE_M)
		sonic_refuse(&sw->db, cables, port->name,
			     "'%.40s' is not a length in whole metres, such as 40m", text);
	else
		port->described->cable_m = mm / 1000;
	port->no_cable = !port->described->cable_m;
}

static void read_link(struct sonic_switch *sw, struct sonic_port *port)
{
	u64 named_mbps = 0, named_m = 0;

	read_profile_name(port, &named_mbps, &named_m);
	read_cable(sw, port, named_m);
	port->described->mtu_bytes = sonic_number(&sw->db, port->port, "mtu", 1280, 9216, 0);
	port->described->speed_bps =
		BPS_PER_MBPS *
		sonic_number(&sw->db, port->port, "speed", 1, LAB_MAX_SPEED_BPS / BPS_PER_MBPS, 0);
	if (sonic_choice(&sw->db, port->port, "pfc_asym", "off|on", 0))
		note_not_modelled(sw->import, "PORT pfc_asym: a port obeys pauses only on its own "
					      "lossless priorities");
	if (port->described->speed_bps && sw->config->request->speed_bps)
		note_assumed(sw->import, "--speed does not apply where PORT gives a speed");
	if (!port->described->speed_bps)
		port->described->speed_bps =
			config_assume_speed(sw->config, port->name, named_mbps * BPS_PER_MBPS);
}

void sonic_find_ports(struct sonic_switch *sw)
{
	index_table(sw, "PORT", false);
	index_table(sw, "PORT_QOS_MAP", false);
	index_table(sw, "PFC_WD", false);
	index_table(sw, "BUFFER_PG", true);
	index_table(sw, "BUFFER_QUEUE", true);
	index_table(sw, "QUEUE", true);
	if (!sw->db.failed)
		choose_ports(sw);
	for (u32 i = 0; i < sw->port_count && !sw->db.failed; i++)
		device_add_port(sw->device, sw->ports[i].name);
	for (u32 i = 0; i < sw->port_count && !sw->db.failed; i++) {
		sw->ports[i].described = &sw->device->ports[i];
		read_link(sw, &sw->ports[i]);
	}
}
