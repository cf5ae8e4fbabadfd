// SPDX-License-Identifier: MIT
/* The reader of Arista EOS. Commands are those of the templates in Arista's AVD. */
#include "tools/import/eos.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "lab/limits.h"

#define HIGHEST_CLASS 11
#define ASSUMED_ALPHA 0.125

static bool is_set(const struct statement *command)
{
	return command && strncmp(command->word, "no ", 3) != 0;
}

static bool says(const struct statement *command, const char *words)
{
	return is_set(command) && strstr(command->word, words);
}

static const char *last_word(const struct statement *command)
{
	return strrchr(command->word, ' ') ? strrchr(command->word, ' ') + 1 : "";
}

static double number_after(struct config *config, struct statement *command, const char *keyword,
			   double least, double most, double fallback)
{
	const char *at = is_set(command) ? strstr(command->word, keyword) : NULL;
	char word[32] = "";
	struct statement value;

	if (!at)
		return fallback;
	sscanf(at + strlen(keyword), "%31s", word);
	value = *command;
	value.word = word;
	return config_real(config, &value, least, most, fallback);
}

struct statement *eos_owner(struct config *config, const char *port)
{
	struct statement *own = statement_find(config->root, "interface %s", port);
	u32 channel =
		(u32)number_after(config, VALUE(own, "channel"), "channel-group", 1, 999999, 0);

	return statement_find(config->root, "interface Port-Channel%u", channel) ?: own;
}

const char *eos_profile(struct config *config, const char *port)
{
	struct statement *command = VALUE(eos_owner(config, port), "profile");

	if (!is_set(command))
		return "";
	if (!statement_find(config->root, "profile %s", last_word(command)))
		note_assumed(config->import,
			     "the QoS profile %s, which is not defined, sets nothing",
			     last_word(command));
	return last_word(command);
}

struct statement *eos_setting(struct config *config, const char *port, const char *key)
{
	const char *profile = eos_profile(config, port);
	struct statement *shared =
		*profile ? VALUE(config->root, "profile %s %s", profile, key) : NULL;
	struct statement *own = VALUE(config->root, "interface %s %s", port, key);

	return own ?: VALUE(eos_owner(config, port), "%s", key) ?: shared;
}

struct statement *eos_queue_setting(struct config *config, const char *port, u32 queue,
				    const char *key)
{
	CLEANUP(freep) char *unicast = xasprintf("uc-tx-queue %u %s", queue, key);

	return eos_setting(config, port, unicast)
		       ?: eos_setting(config, port, unicast + strlen("uc-"));
}

/* The stock maps exchange classes 0 and 1. */
u32 eos_class(struct config *config, const char *field, u32 code)
{
	u32 stock = strcmp(field, "dscp") ? code : code / 8;

	return config_whole(config, VALUE(config->root, "map %s %u", field, code), 0, HIGHEST_CLASS,
			    stock < 2 ? !stock : stock);
}

u32 eos_queue(struct config *config, u32 class)
{
	return config_whole(config, VALUE(config->root, "map traffic-class %u", class), 0,
			    PRIORITIES - 1, min_u64(class, PRIORITIES - 1));
}

static void read_maps(struct config *config, struct device_port *port)
{
	struct statement *trust = eos_setting(config, port->name, "trust");
	struct statement *switched = VALUE(eos_owner(config, port->name), "switchport");
	bool by_dscp = trust ? says(trust, "dscp") : switched && !is_set(switched);
	u32 untagged = (u32)number_after(config, eos_setting(config, port->name, "cos"), "cos", 0,
					 PRIORITIES - 1, 0);

	port->settings.trust_pcp = trust ? says(trust, "cos") : !by_dscp;
	for (u32 i = 0; i < DSCP_VALUES; i++)
		port->settings.dscp_to_priority[i] =
			eos_queue(config, by_dscp ? eos_class(config, "dscp", i)
						  : eos_class(config, "cos", untagged));
	for (u32 i = 0; port->settings.trust_pcp && i < PRIORITIES; i++)
		port->settings.pcp_to_priority[i] = eos_queue(config, eos_class(config, "cos", i));
	if (!by_dscp)
		note_assumed(config->import,
			     "where a port does not trust DSCP, as a switched one does not unless "
			     "told, untagged frames all take its default CoS");
}

double eos_unit_bytes(const char *unit, const struct device *device, const struct device_port *port)
{
	const struct {
		const char *name;
		double bytes;
	} units[] = {
		{ "bytes", 1 },
		{ "kbytes", 1 << 10 },
		{ "mbytes", 1 << 20 },
		{ "segments", device->sw.cell_bytes },
		{ "microseconds", (double)port->speed_bps / 8e6 },
		{ "milliseconds", (double)port->speed_bps / 8e3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(unit, units[i].name))
			return units[i].bytes;
	return 0;
}

static u64 read_threshold(struct config *config, struct statement *command, const char *keyword,
			  const struct device *device, const struct device_port *port)
{
	const char *at = strstr(command->word, keyword);
	char unit[16] = "";
	double bytes;

	if (at)
		sscanf(at, "%*s %*s %15s", unit);
	bytes = number_after(config, command, keyword, 1, UINT32_MAX, 0) *
		eos_unit_bytes(unit, device, port);
	if (bytes < 1 || bytes > LAB_MAX_BUFFER_BYTES)
		config_refuse(config, command,
			      "it needs a %s that fits a buffer, with its unit, such as 256 kbytes",
			      keyword);
	if (strcmp(unit, "bytes") != 0)
		note_assumed(config->import, "in thresholds, a kbyte is 1024B, a segment one cell, "
					     "and a time what the port sends in it");
	return config->failed ? 0 : llround(bytes);
}

static void read_marking(struct config *config, const struct device *device,
			 struct device_port *port, u32 queue)
{
	struct statement *command = eos_queue_setting(config, port->name, queue, "ecn");
	struct class_ecn *ecn = &port->settings.classes[queue].ecn;

	if (!is_set(command))
		return;
	ecn->enabled = true;
	ecn->kmin_bytes = read_threshold(config, command, "minimum-threshold", device, port);
	ecn->kmax_bytes = read_threshold(config, command, "maximum-threshold", device, port);
	ecn->pmax = number_after(config, command, "max-mark-probability", 1, 100, 100) / 100;
	ecn->drop_non_ect = !is_set(VALUE(config->root, "non-ect"));
	if (ecn->kmin_bytes > ecn->kmax_bytes)
		config_refuse(config, command, "minimum-threshold is above maximum-threshold");
	if (number_after(config, command, " weight", 0, 15, 0) > 0)
		note_not_modelled(
			config->import,
			"random-detect's weight: marking goes by the depth of the moment");
}

/* Queues are strict down to the first that is not. Those without a share divide what is left. */
static void read_scheduler(struct config *config, struct device_port *port)
{
	struct class_settings *classes = port->settings.classes;
	u32 given = 0, without = 0;
	bool strict = true;

	for (u32 queue = PRIORITIES; queue--;) {
		struct statement *priority =
			eos_queue_setting(config, port->name, queue, "priority");
		struct statement *share = eos_queue_setting(config, port->name, queue, "share");

		strict &= !priority || is_set(priority);
		classes[queue].strict = strict;
		classes[queue].weight =
			strict ? 1 : (u32)number_after(config, share, "percent", 0, 100, 0);
		given += strict ? 0 : classes[queue].weight;
		without += !classes[queue].weight;
	}
	for (u32 queue = 0; without && queue < PRIORITIES; queue++)
		if (!classes[queue].weight)
			classes[queue].weight = max_u64((100 - min_u64(given, 100)) / without, 1);
}

static void read_watchdog(struct config *config, struct device_port *port)
{
	struct statement *timer = eos_setting(config, port->name, "timer");
	struct statement *own = eos_setting(config, port->name, "watchdog");
	struct statement *action = eos_setting(config, port->name, "action"),
			 *general = VALUE(config->root, "action");
	double timeout_s =
		number_after(config, VALUE(config->root, "timeout"), "timeout", 0, 3600, 0);
	double recovery_s = number_after(config, VALUE(config->root, "recovery-time"),
					 "recovery-time", 0, 3600, 0);
	struct watchdog_settings *watchdog = &port->settings.watchdog;

	timeout_s = number_after(config, timer, "timeout", 0, 3600, timeout_s);
	recovery_s = number_after(config, timer, "recovery-time", 0, 3600, recovery_s);
	watchdog->enabled = timeout_s >= 0.001 && (!own || is_set(own));
	if (!watchdog->enabled)
		return;
	watchdog->detection_ps = llround(timeout_s * 1000) * PS_PER_MS;
	watchdog->restoration_ps = recovery_s >= 0.001 ? llround(recovery_s * 1000) * PS_PER_MS
						       : watchdog->detection_ps;
	action = is_set(action) ? action : general;
	watchdog->action = says(action, "notify-only") ? WATCHDOG_ALERT
			   : says(action, "no-drop")   ? WATCHDOG_FORWARD
						       : WATCHDOG_DROP;
	if (!says(action, "drop") && !says(action, "notify-only"))
		note_not_modelled(config->import,
				  "a watchdog that disables the port: here it drops");
}

static void read_pfc(struct config *config, struct device_port *port)
{
	struct statement *pfc = eos_setting(config, port->name, "pfc");
	bool on = is_set(pfc) && !says(pfc, " off");

	if (says(VALUE(config->root, "all-pfc"), " off")) {
		note_assumed(config->import,
			     "no priority is lossless, because of `priority-flow-control all off`");
		on = false;
	}
	for (u32 i = 0; i < PRIORITIES; i++) {
		CLEANUP(freep) char *key = xasprintf("no-drop %u", i);
		u32 queue = eos_queue(config, i);

		if (!says(eos_setting(config, port->name, key), "no-drop") || !on)
			continue;
		device_make_lossless(&port->settings.classes[device_priority_of(port, queue)],
				     ASSUMED_ALPHA);
		device_renumber(port, queue, i);
	}
}

static void read_link(struct config *config, struct device_port *port)
{
	struct statement *speed = VALUE(config->root, "interface %s speed", port->name);

	if (is_set(speed) && strpbrk(speed->word, "0123456789")) {
		struct statement value = *speed;

		value.word = strpbrk(speed->word, "0123456789");
		port->speed_bps = config_speed_bps(config, &value);
	}
	port->speed_bps = port->speed_bps ?: config_assume_speed(config, port->name, 0);
	port->mtu_bytes = (u64)number_after(config, eos_setting(config, port->name, "mtu"), "mtu",
					    68, 65535, 0);
	port->cable_m = ASSUMED_CABLE_M;
}

static void describe(struct config *config, struct device *device)
{
	config_assume_chip(config, device, "the 7060X6's Tomahawk 5", TOMAHAWK_5_BUFFER_BYTES,
			   TOMAHAWK_5_CELL_BYTES);
	FOR_CHILDREN(interface, statement_find(config->root, "interface")) {
		interface->read = true;
		if (is_set(VALUE(interface, "shutdown")))
			statement_mark_read(interface);
		else if (*interface->word == 'E')
			device_add_port(device, interface->word);
	}
	config_finish_ports(config, device, "give all that `show running-config` prints");
	for (u32 i = 0; i < device->port_count && !config->failed; i++) {
		struct device_port *port = &device->ports[i];

		read_link(config, port);
		read_maps(config, port);
		read_scheduler(config, port);
		read_watchdog(config, port);
		for (u32 queue = 0; queue < PRIORITIES; queue++)
			read_marking(config, device, port, queue);
		read_pfc(config, port);
	}
	FOR_CHILDREN(profile, statement_find(config->root, "profile")) {
		if (profile->read)
			continue;
		note_not_modelled(config->import, "the QoS profile %s, which no port uses",
				  profile->word);
		statement_mark_read(profile);
	}
	statement_mark_read(statement_find(config->root, "map"));
	if (says(VALUE(config->root, "balancing"), "dynamic")) {
		device->sw.balancing.mode = BALANCE_FLOWLET;
		note_assumed(config->import,
			     "dynamic load balancing is by flowlet, with a lab's default times");
	}
	note_assumed(config->import,
		     "the %u Ethernet ports that are not shut down are in use, with cables of %dm; "
		     "an interface's own settings hold over its profile's",
		     device->port_count, ASSUMED_CABLE_M);
	note_assumed(config->import, "the buffer is divided as a lab's is by default, since EOS "
				     "does not show its own division");
}

const struct vendor eos_vendor = {
	"eos",
	"(^|#)[ \t]*(interface Ethernet|qos profile |qos map )",
	eos_parse,
	describe,
};
