// SPDX-License-Identifier: MIT
/* The reader of Junos on QFX switches. Statements are those of Juniper's YANG models for 24.4R1. */
#include "tools/import/junos.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

static const char *const stock_classes[PRIORITIES] = {
	[0] = "best-effort", [3] = "fcoe", [4] = "no-loss", [7] = "network-control"
};

struct statement *junos_entry(struct config *config, const char *table, const char *name)
{
	return *name ? statement_find(config->root, JUNOS_COS " %s %s", table, name) : NULL;
}

/* The entry that a statement names, which must exist. */
static struct statement *follow(struct config *config, struct statement *name, const char *table)
{
	struct statement *entry = name ? junos_entry(config, table, name->word) : NULL;

	if (name && !entry && strcmp(name->word, "default") != 0)
		config_refuse(config, name,
			      "%s has no '%s'; correct the name, or add the file that defines it",
			      table, name->word);
	return entry;
}

const char *junos_owner(struct config *config, const char *port)
{
	struct statement *aggregate =
		VALUE(config->root, "interfaces %s ether-options 802.3ad", port)
			?: VALUE(config->root, "interfaces %s gigether-options 802.3ad", port);

	return aggregate ? aggregate->word : port;
}

/* Of the entries that match the port and have the setting, the most specific. */
static struct statement *find_binding(struct config *config, const char *port, const char *setting)
{
	const char *owner = junos_owner(config, port);
	struct statement *best = NULL;

	FOR_CHILDREN(entry, statement_find(config->root, JUNOS_COS " interfaces")) {
		if (!statement_find(entry, "%s", setting))
			continue;
		if (!strcmp(entry->word, owner))
			return entry;
		if ((!fnmatch(entry->word, owner, 0) || !strcmp(entry->word, "all")) &&
		    (!best || !strcmp(best->word, "all") ||
		     strlen(entry->word) > strlen(best->word)))
			best = entry;
	}
	return best;
}

struct statement *junos_binding(struct config *config, const char *port)
{
	return find_binding(config, port, "");
}

const char *junos_profile(struct config *config, const char *port, const char *kind)
{
	struct statement *name = VALUE(find_binding(config, port, kind), "%s", kind);

	return follow(config, name, strcmp(kind, "scheduler-map") ? kind : "scheduler-maps")
		       ? name->word
		       : "";
}

const char *junos_classifier(struct config *config, const char *port, const char *kind)
{
	struct statement *name =
		VALUE(find_binding(config, port, "classifiers"), "classifiers %s", kind);
	struct statement *units = statement_find(find_binding(config, port, "unit"), "unit");

	FOR_CHILDREN(unit, units)
		if (!name || !strcmp(unit->word, "0"))
			name = VALUE(unit, "classifiers %s", kind) ?: name;
	return follow(config, name,
		      strcmp(kind, "dscp") ? "classifiers ieee-802.1" : "classifiers dscp")
		       ? name->word
		       : "";
}

static u32 queue_of_class(struct config *config, struct statement *name)
{
	struct statement *queue =
		VALUE(junos_entry(config, "forwarding-classes class", name->word), "queue-num");

	if (queue)
		return config_whole(config, queue, 0, 11, 0);
	for (u32 i = 0; i < PRIORITIES; i++)
		if (stock_classes[i] && !strcmp(name->word, stock_classes[i]))
			return i;
	if (strcmp(name->word, "mcast") != 0)
		config_refuse(config, name, "the forwarding class '%s' has no queue-num",
			      name->word);
	return PRIORITIES;
}

const char *junos_class(struct config *config, u32 queue)
{
	FOR_CHILDREN(class, statement_find(config->root, JUNOS_COS " forwarding-classes class"))
		if (queue_of_class(config, class) == queue)
			return class->word;
	return stock_classes[queue] && !junos_entry(config, "forwarding-classes class",
						    stock_classes[queue])
		       ? stock_classes[queue]
		       : "";
}

int junos_code_point(struct config *config, const char *kind, const char *word)
{
	const char *alias =
		statement_value(config->root, JUNOS_COS " code-point-aliases %s %s", kind, word);
	size_t bits = strcmp(kind, "dscp") ? 3 : 6;

	word = *alias ? alias : word;
	if (strlen(word) == bits && strspn(word, "01") == bits)
		return (int)strtol(word, NULL, 2);
	if (!strcmp(word, "be"))
		return 0;
	if (bits == 3)
		return -1;
	if (!fnmatch("af[1-4][1-3]", word, 0))
		return 8 * (word[2] - '0') + 2 * (word[3] - '0');
	if (!fnmatch("cs[0-7]", word, 0) || !fnmatch("nc[12]", word, 0))
		return 8 * (word[2] - '0') + (*word == 'n' ? 40 : 0);
	return strcmp(word, "ef") ? -1 : 46;
}

static u32 read_code_point(struct config *config, const char *kind, struct statement *word)
{
	int code = junos_code_point(config, kind, word->word);

	word->read = true;
	if (code < 0)
		config_refuse(config, word, "'%s' is not a code point; write its bits", word->word);
	return code < 0 ? 0 : code;
}

/* The stock classifier has network control in queue 7, and all else in 0. */
static bool read_classifier(struct config *config, const char *port, const char *kind, u8 *map,
			    u32 count)
{
	const char *name = junos_classifier(config, port, kind);
	struct statement *classifier =
		*name ? statement_find(config->root, JUNOS_COS " classifiers %s %s", kind, name)
		      : NULL;
	bool stock = !classifier || statement_find(classifier, "import default");

	for (u32 i = 0; i < count; i++)
		map[i] = stock && i >= count / 4 * 3 ? 7 : 0;
	FOR_CHILDREN(class, statement_find(classifier, "forwarding-class"))
		FOR_CHILDREN(loss, statement_find(class, "loss-priority"))
			FOR_CHILDREN(code, statement_find(loss, "code-points"))
				map[read_code_point(config, kind, code)] =
					queue_of_class(config, class) % PRIORITIES;
	return classifier;
}

static struct statement *partition(struct config *config, const char *side, const char *name)
{
	return statement_find(config->root, JUNOS_COS " shared-buffer %s buffer-partition %s", side,
			      name);
}

static double read_alpha(struct config *config, struct statement *value)
{
	return ldexp(1, (int)config_whole(config, value, 0, 10, JUNOS_ALPHA_1) - JUNOS_ALPHA_1);
}

static u64 partition_bytes(struct config *config, const struct device *device, const char *side,
			   const char *name, u32 percent)
{
	return device->sw.buffer_bytes / 100 *
	       config_whole(config, VALUE(partition(config, side, name), "percent"), 0, 100,
			    percent);
}

u64 junos_percent_bytes(struct config *config, const struct device *device, bool lossless)
{
	const char *name = lossless ? "lossless" : "lossy";
	double alpha =
		read_alpha(config, VALUE(partition(config, "egress", name), "dynamic-threshold"));
	double most_bytes =
		(double)partition_bytes(config, device, "egress", name, lossless ? 50 : 31) *
		alpha / (1 + alpha);

	return max_u64(llround(most_bytes / 1e5), 1) * 1000;
}

/* Gives the priority that the queue's pauses carry, or -1. `code` is set to what asks for them. */
static int pause_priority(struct config *config, struct statement *input,
			  const struct device_port *port, u32 queue, struct statement **code)
{
	const char *name = junos_class(config, queue);
	struct statement *class = junos_entry(config, "forwarding-classes class", name);
	int given = (int)config_whole(config, VALUE(class, "pfc-priority"), 0, PRIORITIES - 1,
				      queue),
	    found = -1;

	if (class ? !statement_find(class, "no-loss") : !*name || (queue != 3 && queue != 4))
		return -1;
	FOR_CHILDREN(point, statement_find(input, "ieee-802.1 code-point")) {
		u32 pcp = read_code_point(config, "ieee-802.1", point);

		if ((port->settings.trust_pcp ? port->settings.pcp_to_priority[pcp] == queue
					      : (int)pcp == given) &&
		    statement_find(point, "pfc")) {
			*code = point;
			found = (int)pcp;
		}
	}
	FOR_CHILDREN(point, statement_find(input, "dscp code-point"))
		if (port->settings.dscp_to_priority[read_code_point(config, "dscp", point)] ==
			    queue &&
		    statement_find(point, "pfc")) {
			*code = point;
			found = given;
		}
	return found;
}

static void read_watchdog(struct config *config, struct statement *given,
			  struct watchdog_settings *watchdog)
{
	watchdog->enabled = given;
	watchdog->detection_ps = PS_PER_MS *
				 config_whole(config, VALUE(given, "poll-interval"), 1, 1000, 100) *
				 config_whole(config, VALUE(given, "detection"), 1, 1000, 2);
	watchdog->restoration_ps =
		PS_PER_MS * config_whole(config, VALUE(given, "recovery"), 1, UINT16_MAX, 200);
	watchdog->action = config_choice(config, VALUE(given, "watchdog-action"), "drop|forward", 0)
				   ? WATCHDOG_FORWARD
				   : WATCHDOG_DROP;
}

static void read_pfc(struct config *config, const struct device *device, struct device_port *port,
		     int priorities[PRIORITIES])
{
	struct statement *profile =
		junos_entry(config, "congestion-notification-profile",
			    junos_profile(config, port->name, "congestion-notification-profile"));
	struct statement *input = statement_find(profile, "input");

	port->cable_m = config_whole(config, VALUE(input, "cable-length"), 1, 100000, 100);
	read_watchdog(config, statement_find(profile, "pfc-watchdog"), &port->settings.watchdog);
	for (u32 queue = 0; queue < PRIORITIES; queue++) {
		struct class_settings *class = &port->settings.classes[queue];
		struct statement *code = NULL;

		priorities[queue] = pause_priority(config, input, port, queue, &code);
		if (priorities[queue] < 0)
			continue;
		device_make_lossless(
			class, read_alpha(config, VALUE(partition(config, "ingress", "lossless"),
							"dynamic-threshold")));
		if (VALUE(code, "xon"))
			class->buffer.xon_offset_bytes =
				device->sw.cell_bytes *
				config_whole(config, VALUE(code, "xon"), 1, 100000, 0);
		FOR_CHILDREN(point, statement_find(profile, "output ieee-802.1 code-point"))
			if (junos_code_point(config, "ieee-802.1", point->word) ==
			    priorities[queue])
				statement_find(point, "flow-control-queue %u", queue);
	}
}

const char *junos_scheduler(struct config *config, const char *port, u32 queue)
{
	struct statement *map =
		junos_entry(config, "scheduler-maps", junos_profile(config, port, "scheduler-map"));

	FOR_CHILDREN(class, statement_find(map, "forwarding-class"))
		if (queue_of_class(config, class) == queue &&
		    follow(config, VALUE(class, "scheduler"), "schedulers"))
			return statement_value(class, "scheduler");
	return "";
}

struct statement *junos_drop_profile(struct config *config, const char *scheduler)
{
	struct statement *losses = statement_find(junos_entry(config, "schedulers", scheduler),
						  "drop-profile-map loss-priority");

	return VALUE(losses, "low protocol any drop-profile")
		       ?: VALUE(losses, "any protocol any drop-profile");
}

static void read_marking(struct config *config, const struct device *device, const char *scheduler,
			 struct class_settings *class)
{
	struct statement *curve, *levels;
	u64 percent_bytes = junos_percent_bytes(config, device, class->lossless), low;

	if (!statement_find(junos_entry(config, "schedulers", scheduler),
			    "explicit-congestion-notification"))
		return;
	curve = statement_find(
		follow(config, junos_drop_profile(config, scheduler), "drop-profiles"),
		"interpolate");
	levels = statement_find(curve, "fill-level");
	if (!levels || !levels->count) {
		note_assumed(config->import,
			     "the scheduler %s never marks, since it has no drop profile with fill "
			     "levels",
			     scheduler);
		return;
	}
	low = config_whole(config, levels->children[0], 0, 100, 0);
	class->ecn = (struct class_ecn){ .enabled = true, .drop_non_ect = true };
	class->ecn.kmin_bytes = percent_bytes * low;
	class->ecn.kmax_bytes =
		percent_bytes * config_whole(config, statement_last(levels), low, 100, 0);
	class->ecn.pmax =
		(double)config_whole(config, VALUE(curve, "drop-probability"), 0, 100, 100) / 100;
	if (levels->count > 2)
		note_not_modelled(config->import, "fill levels between the first and the last");
	note_assumed(config->import,
		     "a fill-level of 1 is %s in a %s queue: a hundredth of what one queue can "
		     "take of its egress partition. Kmin and Kmax are NO BETTER than this guess",
		     spell_bytes(percent_bytes).text, class->lossless ? "lossless" : "lossy");
}

static void read_queue(struct config *config, const struct device *device, struct device_port *port,
		       u32 queue)
{
	const char *name = junos_scheduler(config, port->name, queue);
	struct statement *scheduler = junos_entry(config, "schedulers", name);
	struct class_settings *class = &port->settings.classes[queue];

	class->strict = !strcmp(statement_value(scheduler, "priority"), "strict-high");
	class->weight =
		class->strict
			? 1
			: max_u64(config_whole(config, VALUE(scheduler, "transmit-rate percent"), 0,
					       100, 1),
				  1);
	if (!class->lossless)
		class->buffer.alpha =
			read_alpha(config, VALUE(scheduler, "buffer-dynamic-threshold")
						   ?: VALUE(partition(config, "egress", "lossy"),
							    "dynamic-threshold"));
	read_marking(config, device, name, class);
}

static void read_link(struct config *config, struct device_port *port)
{
	struct statement *own = statement_find(config->root, "interfaces %s", port->name);
	struct statement *owner =
		statement_find(config->root, "interfaces %s", junos_owner(config, port->name));
	struct statement *parent = statement_find(config->root, "interfaces %.*s",
						  (int)strcspn(port->name, ":"), port->name);

	port->speed_bps = config_speed_bps(config, VALUE(own, "speed") ?: VALUE(parent, "speed"));
	port->mtu_bytes = config_whole(config, VALUE(owner, "mtu"), 256, 16000, 1514) - 14;
	FOR_CHILDREN(unit, statement_find(owner, "unit"))
		port->mtu_bytes = config_whole(config, VALUE(unit, "family inet mtu"), 256, 16000,
					       port->mtu_bytes);
	if (owner != own)
		note_not_modelled(config->import, "aggregates: each member is a port of its own");
}

static void read_port(struct config *config, const struct device *device, struct device_port *port)
{
	struct port_settings *settings = &port->settings;
	bool by_dscp = read_classifier(config, port->name, "dscp", settings->dscp_to_priority,
				       DSCP_VALUES);
	int priorities[PRIORITIES];
	u32 cnp;

	read_link(config, port);
	settings->trust_pcp = !by_dscp && *junos_classifier(config, port->name, "ieee-802.1");
	if (settings->trust_pcp)
		read_classifier(config, port->name, "ieee-802.1", settings->pcp_to_priority,
				PRIORITIES);
	read_pfc(config, device, port, priorities);
	for (u32 queue = 0; queue < PRIORITIES; queue++)
		read_queue(config, device, port, queue);
	for (u32 queue = 0; queue < PRIORITIES; queue++)
		if (priorities[queue] >= 0)
			device_renumber(port, queue, priorities[queue]);
	/* A lossy queue's number means nothing on the wire, so the CNPs' takes the usual one. */
	cnp = settings->dscp_to_priority[USUAL_CNP_DSCP];
	if (by_dscp && cnp != settings->dscp_to_priority[0] && !settings->classes[cnp].lossless &&
	    !(device_fed_priorities(settings) & BIT(USUAL_CNP_PRIORITY)))
		device_renumber(port, port->queue_of[cnp], USUAL_CNP_PRIORITY);
	for (u32 i = 0; i < PRIORITIES; i++)
		if (port->queue_of[i] != i && device_fed_priorities(settings) & BIT(i))
			note_assumed(config->import, "queue %u is the lab's priority %u",
				     port->queue_of[i], i);
}

static void find_ports(struct config *config, struct device *device)
{
	FOR_CHILDREN(interface, statement_find(config->root, "interfaces")) {
		bool told = statement_find(interface, "in-use") ||
			    strcmp(junos_owner(config, interface->word), interface->word) != 0;

		if (!fnmatch("[egx][et]-*", interface->word, 0) &&
		    (told || statement_find(interface, "mtu") ||
		     statement_find(interface, "speed")) &&
		    !statement_find(interface, "disable") &&
		    !statement_find(interface, "number-of-sub-ports"))
			device_add_port(device, interface->word);
		else
			statement_mark_read(interface);
	}
	if (!device->port_count)
		FOR_CHILDREN(entry, statement_find(config->root, JUNOS_COS " interfaces"))
			if (!fnmatch("[egx][et]-*[0-9]", entry->word, 0) &&
			    !strchr(entry->word, '*'))
				device_add_port(device, entry->word);
	config_finish_ports(config, device, "give all that `show configuration` prints");
	note_assumed(config->import,
		     "the %u ports with an address, a description, a speed or an MTU, and neither "
		     "disabled nor split, are in use",
		     device->port_count);
}

static void read_balancing(struct config *config, struct balancing_settings *balancing)
{
	struct statement *dlb = statement_find(config->root, JUNOS_DLB),
			 *flowlet = statement_find(dlb, "flowlet");
	u32 chance = config_whole(config, VALUE(flowlet, "reassignment prob-threshold"), 0, 255, 0);
	u32 delta = config_whole(config, VALUE(flowlet, "reassignment quality-delta"), 0, 7, 0);

	statement_mark_read(statement_find(dlb, "ether-type"));
	if (statement_find(dlb, "per-packet"))
		balancing->mode = BALANCE_SPRAY;
	if (!flowlet)
		return;
	balancing->mode = BALANCE_FLOWLET;
	balancing->inactivity_ps =
		PS_PER_US *
		config_whole(config, VALUE(flowlet, "inactivity-interval"), 1, UINT16_MAX, 256);
	balancing->table_entries =
		config_whole(config, VALUE(flowlet, "flowset-table-size"), 256, 32768, 256);
	if (VALUE(dlb, "sampling-rate"))
		balancing->sampling_ps =
			PS_PER_S /
			config_whole(config, VALUE(dlb, "sampling-rate"), 1, 1000000000, 1);
	if (chance && delta)
		balancing->reassign = (struct reassign_settings){ .enabled = true,
								  .quality_delta = delta,
								  .prob_threshold = chance };
}

static void inherit_groups(struct config *config)
{
	struct statement *applied = statement_find(config->root, "apply-groups");

	FOR_CHILDREN(name, applied)
		FOR_CHILDREN(section, statement_find(config->root, "groups %s", name->word))
			if (strcmp(section->word, "apply-groups") != 0)
				statement_inherit(statement_child(config->root, section->word),
						  section);
	statement_mark_read(applied);
	statement_mark_read(statement_find(config->root, "groups"));
}

static void describe(struct config *config, struct device *device)
{
	inherit_groups(config);
	config_assume_chip(config, device, "the QFX5240's Tomahawk 5", TOMAHAWK_5_BUFFER_BYTES,
			   TOMAHAWK_5_CELL_BYTES);
	find_ports(config, device);
	for (u32 i = 0; i < device->port_count && !config->failed; i++)
		read_port(config, device, &device->ports[i]);
	read_balancing(config, &device->sw.balancing);
	device->sw.pool_bytes = partition_bytes(config, device, "ingress", "lossless", 9);
	device->sw.headroom_pool_bytes =
		partition_bytes(config, device, "ingress", "lossless-headroom", 45);
	device->sw.lossy_pool_bytes = partition_bytes(config, device, "egress", "lossy", 31);
	note_assumed(config->import,
		     "partitions are shares of the whole buffer, and a dynamic-threshold of N, 7 "
		     "unless set, is an alpha of 2^(N - 7)");
	note_assumed(config->import, "cables are as long as cable-length, or 100m; lossless "
				     "classes have a reserve of 4KiB and automatic headroom");
}

const struct vendor junos_vendor = {
	"junos",
	"(^|set )[ \t]*(class-of-service|interfaces|forwarding-options|groups)( [{]| [a-z]+[-0-9]| "
	"classifiers)",
	junos_parse,
	describe,
};
