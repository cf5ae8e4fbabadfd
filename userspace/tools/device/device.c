// SPDX-License-Identifier: MIT
#include "tools/device/device.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tools/device/fields.h"

void device_init(struct device *device)
{
	struct error err;
	CLEANUP(lab_freep)
	struct lab *lab =
		lab_from_text("{topology: {kind: star, hosts: 2}, switch: {pfc: off, ecn: off}}",
			      "defaults", &err);

	if (!lab)
		abort();
	*device = (struct device){ .sw = lab->nodes[lab->host_count].sw };
	device->sw.buffer_bytes = device->sw.pool_bytes = 0;
	device->blank = lab->ports[lab->nodes[lab->host_count].first_port].settings;
}

void device_of_lab(struct device *device, const struct lab *lab, const struct lab_node *node,
		   char *const *names)
{
	device_init(device);
	device->sw = node->sw;
	for (u32 i = 0; i < node->port_count; i++) {
		struct device_port *port = device_add_port(device, names[i]);
		const struct lab_link *link = lab_port_link(lab, node->first_port + i);

		port->settings = lab->ports[node->first_port + i].settings;
		port->speed_bps = link->speed_bps;
		port->cable_m = (link->delay_ps + PS_PER_CABLE_M - 1) / PS_PER_CABLE_M;
		port->uplink = !lab_is_host(lab, lab_peer_node(lab, node->first_port + i));
	}
}

void device_copy(struct device *to, const struct device *from)
{
	device_free(to);
	*to = *from;
	to->ports = NULL;
	to->port_count = 0;
	to->tables = NULL;
	for (u32 i = 0; i < from->port_count; i++)
		*ARRAY_APPEND(to->ports, to->port_count) = from->ports[i];
}

void device_free(struct device *device)
{
	free(device->ports);
	free(device->tables);
	*device = (struct device){ 0 };
}

struct device_port *device_add_port(struct device *device, const char *name)
{
	struct device_port *port = ARRAY_APPEND(device->ports, device->port_count);

	snprintf(port->name, sizeof(port->name), "%s", name);
	port->settings = device->blank;
	for (u32 i = 0; i < PRIORITIES; i++)
		port->queue_of[i] = i;
	return port;
}

struct device_port *device_find_port(const struct device *device, const char *name)
{
	for (u32 i = 0; device && i < device->port_count; i++)
		if (!strcmp(device->ports[i].name, name))
			return &device->ports[i];
	return NULL;
}

static int compare_ports(const void *a, const void *b)
{
	return strverscmp(((const struct device_port *)a)->name,
			  ((const struct device_port *)b)->name);
}

void device_sort_ports(struct device *device)
{
	if (device->port_count)
		qsort(device->ports, device->port_count, sizeof(*device->ports), compare_ports);
}

const struct device_port *
device_usual_port(const struct device *device,
		  bool (*alike)(const struct device_port *, const struct device_port *), u32 *most)
{
	const struct device_port *usual = device->ports;

	*most = 0;
	for (u32 i = 0; i + *most < device->port_count; i++) {
		u32 count = 0;

		for (u32 j = i; j < device->port_count; j++)
			count += alike(&device->ports[i], &device->ports[j]);
		if (count > *most) {
			*most = count;
			usual = &device->ports[i];
		}
	}
	return usual;
}

bool device_same_link(const struct device_port *a, const struct device_port *b)
{
	return a->speed_bps == b->speed_bps && a->cable_m == b->cable_m;
}

bool device_same_port(const struct device_port *a, const struct device_port *b)
{
	return device_same_link(a, b) && !ports_differ(&a->settings, &b->settings, ALL_TOPICS);
}

void device_make_lossless(struct class_settings *class, double alpha)
{
	class->lossless = true;
	class->buffer =
		(struct class_buffer){ DEFAULT_RESERVE_BYTES, alpha, .headroom_bytes = DERIVED,
				       .headroom_auto = true, .xon_offset_bytes = DERIVED };
}

u32 device_priority_of(const struct device_port *port, u32 queue)
{
	return (const u8 *)memchr(port->queue_of, (int)queue, PRIORITIES) - port->queue_of;
}

static void exchange_in(u8 *map, u32 count, u8 a, u8 b)
{
	for (u32 i = 0; i < count; i++)
		map[i] = map[i] == a ? b : map[i] == b ? a : map[i];
}

void device_renumber(struct device_port *port, u32 queue, u32 priority)
{
	struct port_settings *settings = &port->settings;
	u32 old = device_priority_of(port, queue);
	struct class_settings moved = settings->classes[old];

	settings->classes[old] = settings->classes[priority];
	settings->classes[priority] = moved;
	port->queue_of[old] = port->queue_of[priority];
	port->queue_of[priority] = queue;
	exchange_in(settings->dscp_to_priority, DSCP_VALUES, old, priority);
	exchange_in(settings->pcp_to_priority, PRIORITIES, old, priority);
}

u8 device_fed_priorities(const struct port_settings *port)
{
	u8 bits = 0;

	for (u32 i = 0; i < DSCP_VALUES; i++)
		bits |= BIT(port->dscp_to_priority[i]);
	for (u32 i = 0; port->trust_pcp && i < PRIORITIES; i++)
		bits |= BIT(port->pcp_to_priority[i]);
	return bits;
}
