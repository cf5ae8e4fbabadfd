// SPDX-License-Identifier: MIT
/*
 * The reader of Cumulus Linux's NVUE. Defaults are those of its manual for 5.13, in the chapters
 * on QoS and RoCE. A lab's priority is a traffic class.
 */
#include "tools/import/nvue.h"

#include <string.h>

#include "base/units.h"
#include "lab/limits.h"

#define LANE_BPS 100000000000ULL

/* Cumulus Linux 5.15 says "state enabled" for "enable on". */
static bool is_on(struct config *config, struct statement *feature)
{
	return config_flag(config, VALUE(feature, "state"),
			   config_flag(config, VALUE(feature, "enable"), feature));
}

bool nvue_has_roce(struct config *config)
{
	return is_on(config, statement_find(config->root, "qos roce"));
}

static bool has_lossless_roce(struct config *config)
{
	return strcmp(statement_value(config->root, "qos roce mode"), "lossy") != 0 &&
	       nvue_has_roce(config);
}

struct statement *nvue_bond(struct config *config, const char *port)
{
	FOR_CHILDREN(bond, statement_find(config->root, "interface"))
		if (statement_find(statement_find(bond, "bond"), "member %s", port))
			return bond;
	return NULL;
}

const char *nvue_profile(struct config *config, const char *port, const char *kind)
{
	struct statement *name = VALUE(config->root, "interface %s qos %s profile", port, kind);

	if (!name)
		name = VALUE(nvue_bond(config, port), "qos %s profile", kind);
	if (name && strcmp(name->word, NVUE_GLOBAL) != 0 &&
	    !statement_find(config->root, "qos %s %s", kind, name->word))
		note_assumed(config->import,
			     "the %s profile %s, which is not defined, has only defaults", kind,
			     name->word);
	return name ? name->word : NVUE_GLOBAL;
}

static u32 read_priority(struct config *config, struct statement *value, u32 fallback)
{
	return config_whole(config, value, 0, PRIORITIES - 1, fallback);
}

static u64 read_bytes(struct config *config, struct statement *value, u64 fallback)
{
	return config_whole(config, value, 0, UINT32_MAX, fallback);
}

u32 nvue_priority(struct config *config, const char *profile, const char *field, u32 code)
{
	return read_priority(
		config,
		VALUE(config->root, "qos mapping %s %s %u switch-priority", profile, field, code),
		strcmp(field, "dscp") ? code : code / 8);
}

u32 nvue_traffic_class(struct config *config, u32 priority)
{
	bool own = !nvue_has_roce(config) || priority == USUAL_ROCE_PRIORITY ||
		   priority == USUAL_CNP_PRIORITY;

	return read_priority(config,
			     VALUE(config->root,
				   "qos egress-queue-mapping " NVUE_GLOBAL
				   " switch-priority %u traffic-class",
				   priority),
			     own ? priority : 0);
}

static void read_maps(struct config *config, struct device_port *port, u8 pausing)
{
	enum {
		L2,
		L3,
		BOTH,
		PORT
	};
	const char *name = nvue_profile(config, port->name, "mapping");
	struct statement *profile = statement_find(config->root, "qos mapping %s", name);
	u32 trust = config_choice(config, VALUE(profile, "trust"), "l2|l3|both|port",
				  nvue_has_roce(config) && !strcmp(name, NVUE_GLOBAL) ? BOTH : L2);
	u32 untrusted = read_priority(config, VALUE(profile, "port-default-sp"), 0);
	u8 classes[PRIORITIES];

	for (u32 i = 0; i < PRIORITIES; i++)
		classes[i] = nvue_traffic_class(config, i);
	port->settings.trust_pcp = trust == L2;
	for (u32 dscp = 0; dscp < DSCP_VALUES; dscp++) {
		u32 priority = trust == L3 || trust == BOTH
				       ? nvue_priority(config, name, "dscp", dscp)
				       : untrusted;

		port->settings.dscp_to_priority[dscp] = classes[priority];
		if (port->settings.classes[classes[priority]].lossless &&
		    !(pausing & BIT(priority)))
			note_not_modelled(config->import,
					  "switch priority %u has no PFC but shares lossless "
					  "traffic class %u: here it is lossless too",
					  priority, classes[priority]);
	}
	for (u32 pcp = 0; trust == L2 && pcp < PRIORITIES; pcp++)
		port->settings.pcp_to_priority[pcp] =
			classes[nvue_priority(config, name, "pcp", pcp)];
}

static void read_limit(struct config *config, struct statement *region, struct class_buffer *buffer)
{
	u32 step = config_choice(
		config, VALUE(region, "shared-alpha"),
		"alpha_0|alpha_1_128|alpha_1_64|alpha_1_32|alpha_1_16|alpha_1_8|alpha_1_4|alpha_1_"
		"2|alpha_1|alpha_2|alpha_4|alpha_8|alpha_16|alpha_32|alpha_64|alpha_infinity",
		16);

	if (VALUE(region, "shared-bytes") || step == 0 || step == 15) {
		buffer->alpha = 0;
		buffer->static_bytes = read_bytes(config, VALUE(region, "shared-bytes"),
						  step ? LAB_MAX_BUFFER_BYTES : 0);
	} else if (step < 15) {
		buffer->alpha = (double)BIT(step) / 256;
	}
}

/* `port-buffer` is all that a priority has to itself, and it pauses at `xoff-threshold` of that. */
static void read_lossless(struct config *config, struct statement *profile,
			  struct class_settings *class)
{
	struct class_buffer *buffer = &class->buffer;
	struct statement *whole = VALUE(profile, "port-buffer");

	device_make_lossless(class, 1);
	read_limit(config, statement_find(config->root, NVUE_BUFFERS " ingress-lossless-buffer"),
		   buffer);
	buffer->reserved_bytes =
		read_bytes(config, VALUE(profile, "xoff-threshold"), SPECTRUM_XON_BYTES);
	buffer->xon_offset_bytes = read_bytes(config, VALUE(profile, "xon-threshold"), DERIVED);
	buffer->headroom_auto = !whole;
	if (whole)
		buffer->headroom_bytes =
			config_whole(config, whole, buffer->reserved_bytes, UINT32_MAX, 0) -
			buffer->reserved_bytes;
	else
		note_assumed(config->import, "without a port-buffer, headroom is automatic; the "
					     "switch derives its own from cable-length");
}

/* Gives a bit for each switch priority that pauses. */
static u8 read_pfc(struct config *config, struct device_port *port)
{
	const char *name = nvue_profile(config, port->name, "pfc");
	struct statement *profile = statement_find(config->root, "qos pfc %s", name);
	struct statement *priorities = statement_find(profile, "switch-priority");
	bool by_roce = has_lossless_roce(config) && !strcmp(name, NVUE_GLOBAL);
	bool sends = config_flag(config, VALUE(profile, "tx"), true);
	u8 pausing = by_roce && !priorities ? BIT(USUAL_ROCE_PRIORITY) : 0;

	FOR_CHILDREN(priority, priorities)
		pausing |= BIT(read_priority(config, priority, 0));
	if (sends != config_flag(config, VALUE(profile, "rx"), true))
		note_not_modelled(config->import, "PFC in one direction, in %s: both follow tx",
				  name);
	port->cable_m =
		config_whole(config, VALUE(profile, "cable-length"), 1, 100000, by_roce ? 100 : 10);
	for (u32 i = 0; i < PRIORITIES; i++) {
		struct statement *region = statement_find(
			config->root, NVUE_BUFFERS " egress-lossy-buffer traffic-class %u", i);
		struct class_buffer *buffer = &port->settings.classes[i].buffer;

		*buffer = (struct class_buffer){ read_bytes(config, VALUE(region, "reserved"), 0),
						 8 };
		read_limit(config, region, buffer);
	}
	for (u32 i = 0; sends && i < PRIORITIES; i++)
		if (pausing & BIT(i))
			read_lossless(config, profile,
				      &port->settings.classes[nvue_traffic_class(config, i)]);
	return sends ? pausing : 0;
}

static void read_marking(struct config *config, struct device_port *port, u32 queue)
{
	const char *name = nvue_profile(config, port->name, "congestion-control");
	struct statement *class = statement_find(
		config->root, "qos congestion-control %s traffic-class %u", name, queue);
	bool by_default = !strcmp(name, NVUE_GLOBAL) &&
			  (!queue || (queue == USUAL_ROCE_PRIORITY && nvue_has_roce(config)));
	struct class_ecn *ecn = &port->settings.classes[queue].ecn;

	ecn->enabled = config_flag(config, VALUE(class, "ecn"), class || by_default);
	ecn->drop_non_ect = config_flag(config, VALUE(class, "red"), false);
	ecn->kmin_bytes = read_bytes(config, VALUE(class, "min-threshold"), 150000);
	ecn->kmax_bytes = read_bytes(config, VALUE(class, "max-threshold"), 1500000);
	ecn->pmax = (double)config_whole(config, VALUE(class, "probability"), 0, 100, 100) / 100;
	if (ecn->enabled && ecn->kmin_bytes > ecn->kmax_bytes)
		config_refuse(config,
			      VALUE(class, "min-threshold") ?: VALUE(class, "max-threshold"),
			      "min-threshold is above max-threshold; change either");
	if (!ecn->enabled && ecn->drop_non_ect)
		note_not_modelled(config->import,
				  "RED without ECN, in %s: its queues drop only when full", name);
}

static void read_scheduler(struct config *config, struct device_port *port, u32 queue)
{
	const char *name = nvue_profile(config, port->name, "egress-scheduler");
	struct statement *given = statement_find(
		config->root, "qos egress-scheduler %s traffic-class %u", name, queue);
	struct class_settings *class = &port->settings.classes[queue];
	bool global = !strcmp(name, NVUE_GLOBAL), roce = global && nvue_has_roce(config);
	u32 percent =
		roce ? 50 * (!queue || queue == USUAL_ROCE_PRIORITY) : global * (12 + queue % 2);

	class->strict = config_choice(config, VALUE(given, "mode"), "dwrr|strict",
				      roce && queue == USUAL_CNP_PRIORITY);
	percent = config_whole(config, VALUE(given, "bw-percent"), 0, 100, percent);
	class->weight = class->strict ? 1 : max_u64(percent, 1);
}

/* A storm is `robustness` polls in pause, and ends after one poll without. */
static void read_watchdog(struct config *config, struct device_port *port,
			  struct statement *interface)
{
	struct statement *times = statement_find(config->root, "qos pfc-watchdog");
	struct watchdog_settings *watchdog = &port->settings.watchdog;

	watchdog->enabled = is_on(config, statement_find(interface, "qos pfc-watchdog"));
	watchdog->restoration_ps =
		PS_PER_MS * config_whole(config, VALUE(times, "polling-interval"), 1, 5000, 100);
	watchdog->detection_ps = watchdog->restoration_ps *
				 config_whole(config, VALUE(times, "robustness"), 1, 1000, 3);
}

static void read_link(struct config *config, struct device_port *port, struct statement *interface)
{
	int parent_length = 3 + (int)strspn(port->name + strnlen(port->name, 3), "0123456789");
	struct statement *split = port->name[parent_length] == 's'
					  ? VALUE(config->root, "interface %.*s link breakout",
						  parent_length, port->name)
					  : NULL;
	u64 lanes = config_whole(
		config, VALUE(interface, "link lanes") ?: VALUE(split, "lanes-per-port"), 1, 8, 0);

	port->mtu_bytes = config_whole(config, VALUE(interface, "link mtu"), 552, 9216, 9216);
	port->speed_bps = config_speed_bps(config, VALUE(interface, "link speed"))
				  ?: config_assume_speed(config, port->name, lanes * LANE_BPS);
}

static void read_port(struct config *config, struct device_port *port)
{
	struct statement *interface = statement_find(config->root, "interface %s", port->name);
	u8 pausing = read_pfc(config, port);

	read_link(config, port, interface);
	read_maps(config, port, pausing);
	read_watchdog(config, port, interface);
	for (u32 queue = 0; queue < PRIORITIES; queue++) {
		read_marking(config, port, queue);
		read_scheduler(config, port, queue);
	}
	for (u32 i = PRIORITIES; i--;)
		if (pausing & BIT(i))
			device_renumber(port, nvue_traffic_class(config, i), i);
	if (nvue_bond(config, port->name))
		note_not_modelled(config->import, "bonds: each member is a port of its own");
}

static void find_ports(struct config *config, struct device *device)
{
	FOR_CHILDREN(interface, statement_find(config->root, "interface")) {
		const char *split = statement_value(interface, "link breakout");

		interface->read = true;
		if (!strncmp(interface->word, "swp", 3) && (!*split || !strcmp(split, "1x")) &&
		    strcmp(statement_value(interface, "link state"), "down") != 0)
			device_add_port(device, interface->word);
		else
			statement_mark_read(strncmp(interface->word, "swp", 3)
						    ? statement_find(interface, "bond")
						    : interface);
	}
	config_finish_ports(config, device, "give all that `nv config show` prints");
	note_assumed(config->import,
		     "the %u swp ports that are named, and neither down nor split, are in use",
		     device->port_count);
}

const char *nvue_lossless_pool(struct config *config)
{
	return nvue_has_roce(config) ? "roce-lossless" : "default-lossless";
}

u64 nvue_shared_bytes(struct config *config, const struct device *device)
{
	return device->sw.buffer_bytes -
	       min_u64(config_set_aside_bytes(config, device), device->sw.buffer_bytes);
}

static void read_pools(struct config *config, struct device *device)
{
	struct statement *pools = statement_find(config->root, "qos traffic-pool");
	struct statement *lossless = statement_find(pools, "%s", nvue_lossless_pool(config));
	bool single =
		!strcmp(statement_value(config->root, "qos roce mode"), "lossless-single-ipool");
	u64 shared_bytes = nvue_shared_bytes(config, device);

	statement_mark_read(
		statement_find(config->root, NVUE_BUFFERS " ingress-service-pool 1 mode"));
	if (single || (!has_lossless_roce(config) && !lossless))
		return;
	device->sw.pool_bytes = shared_bytes / 100 *
				config_whole(config, VALUE(lossless, "memory-percent"), 1, 100, 50);
	device->sw.lossy_pool_bytes =
		shared_bytes / 100 *
		config_whole(config, VALUE(pools, "default-lossy memory-percent"), 1, 100, 50);
	note_assumed(config->import, "memory-percent is of the %s that reserves and headroom leave",
		     format_bytes(shared_bytes).text);
}

static void describe(struct config *config, struct device *device)
{
	bool adaptive = is_on(config, statement_find(config->root, "router adaptive-routing"));

	config_choice(config, VALUE(config->root, "qos roce mode"),
		      "lossless|lossy|lossless-single-ipool", 0);
	config_assume_chip(config, device, "Spectrum-4", SPECTRUM_4_BUFFER_BYTES,
			   SPECTRUM_4_CELL_BYTES);
	find_ports(config, device);
	for (u32 i = 0; i < device->port_count && !config->failed; i++) {
		struct device_port *port = &device->ports[i];

		read_port(config, port);
		port->uplink = is_on(config, statement_find(config->root,
							    "interface %s router adaptive-routing",
							    port->name));
		if (adaptive && port->uplink)
			device->sw.balancing.mode = BALANCE_SPRAY;
	}
	note_assumed(
		config->import,
		"cables are as long as PFC's cable-length, which is 100m under RoCE unless set");
	note_assumed(config->import, "unless set, a lossless class has a reserve of 19KiB and "
				     "alpha 1, and a lossy one alpha 8");
	read_pools(config, device);
}

const struct vendor nvue_vendor = {
	"nvue",
	"(^|[ $#>])nv +(un)?set |^ *- (set|header):|\"set\": *[{]",
	nvue_parse,
	describe,
};
