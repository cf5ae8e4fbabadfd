// SPDX-License-Identifier: MIT
/*
 * Changes in Arista EOS's commands, from the templates in Arista's AVD. A line of the edit is a
 * section, a queue and a command, with tabs between.
 */
#include "tools/import/eos.h"

#include <string.h>

#include "base/memory.h"
#include "tools/export/edit.h"

#define PFC "priority-flow-control"
#define WATCHDOG PFC " pause watchdog"
#define CONTROL_QUEUE 7
#define TEN_MS_PS (10 * PS_PER_MS)

struct place {
	char section[96], queue[32];
};

static void put(struct edit *edit, struct place place, const struct statement *old,
		const char *removal, const char *format, ...) PRINTF_LIKE(5);

/* `old` is the command that this one replaces in that place, or NULL. */
static void put(struct edit *edit, struct place place, const struct statement *old,
		const char *removal, const char *format, ...)
{
	FORMATTED(command, format);
	CLEANUP(freep) char *line = xasprintf("%s\t%s\t%s", place.section, place.queue, command);
	CLEANUP(freep)
	char *undo = xasprintf("%s\t%s\t%s", place.section, place.queue, old ? old->word : removal);

	if (!old || strcmp(old->word, command) != 0)
		edit_command(edit, line, old ? undo : NULL, undo);
}

/* A published leaf profile after Arista's reference design. */
static void recipe(struct edit *edit)
{
	static const char *const lines[] = {
		"\tqos trust dscp",
		"\t" PFC " on",
		"\t" PFC " priority 3 no-drop",
		"uc-tx-queue 1\tno priority",
		"uc-tx-queue 1\tbandwidth percent 5",
		"uc-tx-queue 3\tno priority",
		"uc-tx-queue 3\tbandwidth percent 95",
		("uc-tx-queue 3\trandom-detect ecn minimum-threshold 256 kbytes maximum-threshold "
		 "512 kbytes max-mark-probability 100 weight 0"),
	};

	if (edit->against)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		CLEANUP(freep) char *line = xasprintf("qos profile roce\t%s", lines[i]);

		edit_command(edit, line, NULL, NULL);
	}
	for (u32 i = 0; i < edit->lab.port_count; i++) {
		CLEANUP(freep)
		char *line =
			xasprintf("interface %s\t\tservice-profile roce", edit->lab.ports[i].name);

		edit_command(edit, line, NULL, NULL);
	}
	export_remark(edit->export, "these are for Broadcom's leaf chips; on Jericho, write "
				    "tx-queue for uc-tx-queue. Speeds and MTUs are left alone");
}

/* One setting of one port: where it is to be written, and what stands there now. */
struct slot {
	struct place place;
	struct statement *old;
};

static bool profile_agrees(struct edit *edit, const struct device_port *port, u32 topics)
{
	const char *profile = eos_profile(&edit->config, port->name);

	FOR_PORTS(edit, have, want)
		if (!strcmp(eos_profile(&edit->config, have->name), profile) &&
		    ports_differ(&want->settings, &port->settings, topics))
			return false;
	return *profile;
}

/* A platform takes only one of the two words. */
static const char *queue_word(struct statement *section, struct statement *root)
{
	if (statement_find(section, "uc-tx-queue") || statement_find(section, "tx-queue"))
		return statement_find(section, "uc-tx-queue") ? "uc-tx-queue" : "tx-queue";
	FOR_CHILDREN(kind, root)
		FOR_CHILDREN(other, kind)
			if (statement_find(other, "tx-queue"))
				return "tx-queue";
	return "uc-tx-queue";
}

/* In the port's profile if all that share it agree, else on its interface. `queue` may be -1. */
static struct slot find_slot(struct edit *edit, const struct device_port *want, u32 topics,
			     int queue, const char *key)
{
	struct config *config = &edit->config;
	struct statement *holding = queue < 0 ? eos_setting(config, want->name, key)
					      : eos_queue_setting(config, want->name, queue, key);
	struct statement *section = holding, *owner = eos_owner(config, want->name);
	struct slot slot = { 0 };

	while (section && section->parent->parent->parent)
		section = section->parent;
	if (!section || !strcmp(section->parent->word, "profile"))
		section = profile_agrees(edit, want, topics)
				  ? statement_find(config->root, "profile %s",
						   eos_profile(config, want->name))
					    ?: owner
				  : owner;
	snprintf(slot.place.section, sizeof(slot.place.section), "%s %s",
		 strcmp(section->parent->word, "profile") ? "interface" : "qos profile",
		 section->word);
	if (queue >= 0)
		snprintf(slot.place.queue, sizeof(slot.place.queue), "%s %d",
			 holding ? holding->parent->parent->parent->word
				 : queue_word(section, config->root),
			 queue);
	slot.old = VALUE(section, "%s %s", slot.place.queue, key);
	return slot;
}

static void write_map(struct edit *edit, const struct device_port *have,
		      const struct port_settings *want)
{
	const char *field = want->trust_pcp ? "cos" : "dscp";

	for (u32 code = 0; code < (want->trust_pcp ? PRIORITIES : DSCP_VALUES); code++) {
		u32 priority = want->trust_pcp ? want->pcp_to_priority[code]
					       : want->dscp_to_priority[code];
		u32 queue = have->queue_of[priority], old = eos_class(&edit->config, field, code),
		    class = priority;
		CLEANUP(freep)
		char *undo = xasprintf("qos map %s %u to traffic-class %u", field, code, old);

		for (u32 i = 0; i < PRIORITIES && eos_queue(&edit->config, class) != queue; i++)
			class = i;
		if (eos_queue(&edit->config, old) != queue &&
		    eos_queue(&edit->config, class) == queue)
			put(edit, (struct place){ 0 }, NULL, undo,
			    "qos map %s %u to traffic-class %u", field, code, class);
	}
}

/* Each map belongs to the whole switch, so the first port that changes one decides. */
static void write_maps(struct edit *edit)
{
	bool written[2] = { false };

	FOR_PORTS(edit, have, want) {
		bool by_pcp = want->settings.trust_pcp;
		struct slot slot = find_slot(edit, want, TOPIC_MAPS, -1, "trust");
		struct statement *trust = eos_setting(&edit->config, have->name, "trust");

		if (!ports_differ(&want->settings, &have->settings, TOPIC_MAPS))
			continue;
		if (by_pcp != have->settings.trust_pcp ||
		    (trust && !strcmp(trust->word, "no qos trust")))
			put(edit, slot.place, slot.old, "default qos trust", "qos trust %s",
			    by_pcp ? "cos" : "dscp");
		if (!written[by_pcp])
			write_map(edit, have, &want->settings);
		written[by_pcp] = true;
	}
}

static void write_pfc(struct edit *edit, const struct device_port *have,
		      const struct device_port *want)
{
	u8 wanted = port_lossless_priorities(&want->settings),
	   had = port_lossless_priorities(&have->settings);
	struct slot slot = find_slot(edit, want, TOPIC_PFC, -1, "pfc");

	if (wanted != had && edit->against)
		export_warn(edit->export,
			    "to change PFC can flap the link or drop frames on that port");
	if (wanted && !had)
		put(edit, slot.place, slot.old, "default " PFC, PFC " on");
	for (u32 i = 0; wanted != had && i < PRIORITIES; i++) {
		CLEANUP(freep) char *key = xasprintf("no-drop %u", i);
		CLEANUP(freep) char *removal = xasprintf("default " PFC " priority %u", i);
		struct statement *holding = eos_setting(&edit->config, have->name, key);

		slot = find_slot(edit, want, TOPIC_PFC, -1, key);
		if (!!(wanted & BIT(i)) != (holding && strstr(holding->word, "no-drop")))
			put(edit, slot.place, slot.old, removal, PFC " priority %u %s", i,
			    wanted & BIT(i) ? "no-drop" : "drop");
	}
}

/* The thresholds keep their unit if it holds them both. */
static void write_marking(struct edit *edit, const struct device_port *want, u32 queue,
			  const struct class_ecn *ecn)
{
	struct slot slot = find_slot(edit, want, TOPIC_ECN, (int)queue, "ecn");
	const char *removal = "no random-detect ecn minimum-threshold",
		   *weight = slot.old ? strstr(slot.old->word, " weight") : NULL;
	u64 kmin = max_u64(ecn->kmin_bytes, 1), kmax = max_u64(ecn->kmax_bytes, 1), unit_bytes = 0;
	char unit[16] = "";

	if (!ecn->enabled) {
		put(edit, slot.place, slot.old, "default random-detect ecn minimum-threshold", "%s",
		    removal);
		return;
	}
	if (slot.old && sscanf(slot.old->word, "%*s %*s %*s %*s %15s", unit) == 1 &&
	    !strstr(unit, "seconds"))
		unit_bytes = (u64)eos_unit_bytes(unit, &edit->present, want);
	if (!unit_bytes || kmin % unit_bytes || kmax % unit_bytes)
		unit_bytes = 1;
	put(edit, slot.place, slot.old, "default random-detect ecn minimum-threshold",
	    "random-detect ecn minimum-threshold %llu %s maximum-threshold %llu %s "
	    "max-mark-probability %u%s",
	    kmin / unit_bytes, unit_bytes > 1 ? unit : "bytes", kmax / unit_bytes,
	    unit_bytes > 1 ? unit : "bytes", nearest_percent(ecn->pmax), weight ?: "");
}

static void write_non_ect(struct edit *edit, bool drop)
{
	put(edit, (struct place){ 0 }, VALUE(edit->config.root, "non-ect"),
	    "no qos random-detect ecn allow non-ect", "%sqos random-detect ecn allow non-ect",
	    drop ? "no " : "");
}

static void write_scheduler(struct edit *edit, const struct device_port *have,
			    const struct device_port *want)
{
	bool weighted_above = false;

	for (u32 queue = CONTROL_QUEUE; queue--;) {
		u32 priority = device_priority_of(have, queue);
		const struct class_settings *class = &want->settings.classes[priority];
		struct slot order = find_slot(edit, want, TOPIC_SCHEDULER, (int)queue, "priority");
		struct slot share = find_slot(edit, want, TOPIC_SCHEDULER, (int)queue, "share");

		if (class->strict && weighted_above)
			export_cannot(edit->export, "a strict queue below a weighted one: EOS "
						    "weights every queue beneath a weighted one");
		if (!weighted_above && !(class->strict && have->settings.classes[priority].strict))
			put(edit, order.place, order.old, "default priority",
			    class->strict ? "priority strict" : "no priority");
		weighted_above |= !class->strict;
		if (!class->strict)
			put(edit, share.place, share.old, "default bandwidth percent",
			    "bandwidth percent %u", class->weight);
	}
}

static double seconds(u64 ps)
{
	return (double)nearest(ps, TEN_MS_PS, 1, 3000) / 100;
}

static void write_default_watchdog(struct edit *edit, const struct watchdog_settings *want,
				   const struct watchdog_settings *have)
{
	struct statement *root = edit->config.root;
	struct place global = { 0 };

	if (!want->enabled) {
		put(edit, global, VALUE(root, "timeout"), "", "no " WATCHDOG " default timeout");
		return;
	}
	if (!have->enabled || want->detection_ps != have->detection_ps)
		put(edit, global, VALUE(root, "timeout"), "no " WATCHDOG " default timeout",
		    WATCHDOG " default timeout %.2f", seconds(want->detection_ps));
	if (!have->enabled || want->restoration_ps != have->restoration_ps ||
	    !VALUE(root, "recovery-time"))
		put(edit, global, VALUE(root, "recovery-time"),
		    "no " WATCHDOG " default recovery-time", WATCHDOG " default recovery-time %.2f",
		    seconds(want->restoration_ps));
	if (!have->enabled || want->action != have->action)
		put(edit, global, VALUE(root, "action"), "no " WATCHDOG " action",
		    WATCHDOG " action %s", want->action == WATCHDOG_DROP ? "drop" : "no-drop");
}

/* For the whole switch if its ports agree, and else in a profile. */
static void write_watchdog(struct edit *edit, const struct device_port *have,
			   const struct device_port *want)
{
	const struct watchdog_settings *watchdog = &want->settings.watchdog;
	bool global = !watchdog->enabled || watchdog->action != WATCHDOG_ALERT;
	struct slot on = find_slot(edit, want, TOPIC_WATCHDOG, -1, "watchdog");
	struct slot timer = find_slot(edit, want, TOPIC_WATCHDOG, -1, "timer");
	struct slot action = find_slot(edit, want, TOPIC_WATCHDOG, -1, "action");

	FOR_PORTS(edit, other, wish)
		global &= !ports_differ(&wish->settings, &want->settings, TOPIC_WATCHDOG) &&
			  !eos_setting(&edit->config, other->name, "timer") &&
			  !eos_setting(&edit->config, other->name, "action");
	if (global) {
		write_default_watchdog(edit, watchdog, &have->settings.watchdog);
		return;
	}
	if (*on.place.section != 'q')
		return;
	put(edit, on.place, on.old, "default " WATCHDOG,
	    watchdog->enabled ? WATCHDOG : "no " WATCHDOG);
	if (!watchdog->enabled)
		return;
	if (watchdog->action != WATCHDOG_FORWARD)
		put(edit, action.place, action.old, "default " WATCHDOG " port action",
		    WATCHDOG " port action %s",
		    watchdog->action == WATCHDOG_DROP ? "drop" : "notify-only");
	put(edit, timer.place, timer.old, "default " WATCHDOG " port timer",
	    WATCHDOG " port timer timeout %.2f polling-interval auto recovery-time %.2f%s",
	    seconds(watchdog->detection_ps), seconds(watchdog->restoration_ps),
	    timer.old && strstr(timer.old->word, "forced") ? " forced" : "");
}

static void write_balancing(struct edit *edit)
{
	enum balancing_mode mode = edit->wanted.sw.balancing.mode;

	if (mode == edit->present.sw.balancing.mode ||
	    (mode != BALANCE_FLOWLET && mode != BALANCE_ECMP))
		return;
	put(edit, (struct place){ 0 }, VALUE(edit->config.root, "balancing"),
	    "ip hardware fib load-balance distribution hash",
	    "ip hardware fib load-balance distribution %s",
	    mode == BALANCE_ECMP ? "hash" : "dynamic");
	export_warn(edit->export, BALANCING_WARNING);
}

static void write_changes(struct edit *edit)
{
	write_maps(edit);
	write_balancing(edit);
	edit_fit_weights(edit);
	FOR_PORTS(edit, have, want) {
		write_pfc(edit, have, want);
		for (u32 i = 0; i < PRIORITIES; i++) {
			struct class_settings class = want->settings.classes[i];
			const struct class_settings *had = &have->settings.classes[i];

			if (class.ecn.enabled && had->ecn.enabled &&
			    class.ecn.drop_non_ect != had->ecn.drop_non_ect)
				write_non_ect(edit, class.ecn.drop_non_ect);
			class.ecn.drop_non_ect = had->ecn.drop_non_ect;
			if (have->queue_of[i] != CONTROL_QUEUE &&
			    classes_differ(&class, had, TOPIC_ECN))
				write_marking(edit, want, have->queue_of[i], &class.ecn);
		}
		if (ports_differ(&want->settings, &have->settings, TOPIC_SCHEDULER))
			write_scheduler(edit, have, want);
		if (ports_differ(&want->settings, &have->settings, TOPIC_WATCHDOG))
			write_watchdog(edit, have, want);
	}
}

static json_t *group(json_t *parent, const char *name, size_t length, json_t *(*make)(void))
{
	if (!json_object_getn(parent, name, length))
		json_object_setn_new(parent, name, length, make());
	return json_object_getn(parent, name, length);
}

static void print_section(const char *section, json_t *queues, FILE *out)
{
	const char *queue;
	json_t *commands, *command;
	size_t i;

	if (*section)
		fprintf(out, "%s\n", section);
	json_object_foreach(queues, queue, commands) {
		if (*queue)
			fprintf(out, "   %s\n", queue);
		json_array_foreach(commands, i, command)
			fprintf(out, "%*s%s\n", 3 * (!!*section + !!*queue), "",
				json_string_value(command));
	}
	fputs("!\n", out);
}

/* Each command takes effect at once, so interfaces come last, when their profiles are whole. */
static void print(json_t *lines, FILE *out)
{
	json_auto_t *sections = json_object();
	const char *section;
	json_t *line, *queues;
	size_t i;

	json_array_foreach(lines, i, line) {
		const char *text = json_string_value(line), *queue = strchr(text, '\t') + 1,
			   *command = strchr(queue, '\t') + 1;

		queues = group(sections, text, queue - 1 - text, json_object);
		group(queues, "", 0, json_array);
		json_array_append_new(group(queues, queue, command - 1 - queue, json_array),
				      json_string(command));
	}
	for (int interfaces = 0; interfaces < 2; interfaces++)
		json_object_foreach(sections, section, queues)
			if (interfaces == (*section == 'i'))
				print_section(section, queues, out);
}

const struct dialect eos_dialect = { "eos", .recipe = recipe, .write = write_changes,
				     .print = print };
