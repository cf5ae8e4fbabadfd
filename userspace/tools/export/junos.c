// SPDX-License-Identifier: MIT
/* Changes in Junos's `set` commands, from Juniper's YANG models for QFX, release 24.4R1. */
#include "tools/import/junos.h"

#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "tools/export/edit.h"

#define NOTIFICATION "congestion-notification-profile"
#define ROUNDS 2

static struct phrase bits_of(u32 code, u32 count)
{
	struct phrase bits = { "" };

	for (u32 i = 0; i < count; i++)
		bits.text[i] = code >> (count - 1 - i) & 1 ? '1' : '0';
	return bits;
}

static void warn_of_pfc(struct edit *edit)
{
	export_warn(edit->export, "to change a congestion notification profile or a forwarding "
				  "class can stop traffic on its ports for a moment");
}

static void warn_of_buffers(struct edit *edit)
{
	export_warn(edit->export, "to change shared-buffer stops traffic on ALL ports until the "
				  "buffer is reprogrammed");
}

/* Juniper's validated design for an AI back end, under our names. */
static void recipe(struct edit *edit)
{
	static const char *const lines[] = {
		"forwarding-classes class CNP queue-num 3",
		"forwarding-classes class NO-LOSS queue-num 4",
		"forwarding-classes class NO-LOSS no-loss",
		"forwarding-classes class NO-LOSS pfc-priority 3",
		"classifiers dscp roce forwarding-class CNP loss-priority low code-points 110000",
		("classifiers dscp roce forwarding-class NO-LOSS loss-priority low code-points "
		 "011010"),
		(NOTIFICATION " roce pfc-watchdog"),
		(NOTIFICATION " roce input dscp code-point 011010 pfc"),
		(NOTIFICATION " roce output ieee-802.1 code-point 011 flow-control-queue 4"),
		"drop-profiles roce interpolate fill-level 55",
		"drop-profiles roce interpolate fill-level 90",
		"drop-profiles roce interpolate drop-probability 0",
		"drop-profiles roce interpolate drop-probability 100",
		"schedulers roce drop-profile-map loss-priority any protocol any drop-profile roce",
		"schedulers roce explicit-congestion-notification",
		"schedulers cnp transmit-rate percent 5",
		"schedulers cnp priority strict-high",
		"scheduler-maps roce forwarding-class CNP scheduler cnp",
		"scheduler-maps roce forwarding-class NO-LOSS scheduler roce",
		"shared-buffer ingress buffer-partition lossless percent 66",
		"shared-buffer ingress buffer-partition lossless dynamic-threshold 10",
		"shared-buffer ingress buffer-partition lossless-headroom percent 24",
		"shared-buffer ingress buffer-partition lossy percent 10",
		"shared-buffer egress buffer-partition lossless percent 66",
		"shared-buffer egress buffer-partition lossy percent 10",
	};

	if (edit->against)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		edit_add(edit, JUNOS_COS " %s", lines[i]);
	for (u32 i = 0; i < edit->lab.port_count; i++) {
		const char *port = edit->lab.ports[i].name;

		edit_add(edit, JUNOS_COS " interfaces %s " NOTIFICATION " roce", port);
		edit_add(edit, JUNOS_COS " interfaces %s scheduler-map roce", port);
		edit_add(edit, JUNOS_COS " interfaces %s unit * classifiers dscp roce", port);
	}
	warn_of_buffers(edit);
	export_remark(edit->export,
		      "these start from Juniper's validated design for the QFX5240, and leave "
		      "speeds and MTUs alone; try them with `commit check`");
}

/* A port's own entry may hide a pattern's altogether, so it starts as a copy of that. */
static const char *own_binding(struct edit *edit, const struct profile_user *user)
{
	const char *owner = junos_owner(&edit->config, user->have->name);

	if (!junos_entry(&edit->config, "interfaces", owner))
		edit_copy(edit, junos_binding(&edit->config, user->have->name),
			  JUNOS_COS " interfaces %s", owner);
	return owner;
}

/* The setting may be among the copied commands, which the configuration does not show yet. */
static void rebind(struct edit *edit, const struct profile_user *user, const char *setting,
		   const char *name)
{
	const char *owner = own_binding(edit, user);
	CLEANUP(freep)
	char *copied =
		xasprintf("set " JUNOS_COS " interfaces %s %s %s", owner, setting, user->name);

	if (!junos_entry(&edit->config, "interfaces", owner))
		edit_command(edit, NULL, copied, NULL);
	edit_set(edit, name, JUNOS_COS " interfaces %s %s", owner, setting);
}

static void write_classes(struct edit *edit)
{
	u8 lossless = 0, released = 0;

	FOR_PORTS(edit, have, want)
		for (u32 i = 0; i < PRIORITIES; i++) {
			const struct class_settings *class = &want->settings.classes[i],
						    *had = &have->settings.classes[i];
			u32 queue = have->queue_of[i];
			const char *name = junos_class(&edit->config, queue);
			CLEANUP(freep) char *made = xasprintf("rocelab-queue%u", queue);
			bool newly_fed = device_fed_priorities(&want->settings) &
					 ~device_fed_priorities(&have->settings) & BIT(i);

			lossless |= class->lossless << queue;
			released |= (had->lossless && !class->lossless) << queue;
			if (!newly_fed &&
			    !classes_differ(class, had, TOPIC_PFC | TOPIC_ECN | TOPIC_SCHEDULER))
				continue;
			if (!junos_entry(&edit->config, "forwarding-classes class", name) &&
			    !had->lossless && queue && queue != PRIORITIES - 1) {
				name = made;
				edit_copy(edit, NULL, JUNOS_COS " forwarding-classes class %s",
					  name);
				edit_set_number(edit, queue,
						JUNOS_COS " forwarding-classes class %s queue-num",
						name);
			}
			if (!class->lossless || had->lossless)
				continue;
			edit_set_number(edit, queue,
					JUNOS_COS " forwarding-classes class %s queue-num", name);
			edit_add(edit, JUNOS_COS " forwarding-classes class %s no-loss", name);
			edit_set_number(edit, i,
					JUNOS_COS " forwarding-classes class %s pfc-priority",
					name);
		}
	for (u32 queue = 0; queue < PRIORITIES; queue++)
		if (released & ~lossless & BIT(queue)) {
			edit_unset(edit, JUNOS_COS " forwarding-classes class %s no-loss",
				   junos_class(&edit->config, queue));
			edit_unset(edit, JUNOS_COS " forwarding-classes class %s pfc-priority",
				   junos_class(&edit->config, queue));
		}
}

/* Only classifiers by DSCP are written. */
static const char *find_classifier(struct edit *edit, const struct profile_user *user)
{
	return user->want->settings.trust_pcp
		       ? NULL
		       : junos_classifier(&edit->config, user->have->name, "dscp");
}

static void bind_classifier(struct edit *edit, const struct profile_user *user, const char *name)
{
	struct statement *binding = junos_binding(&edit->config, user->have->name),
			 *units = statement_find(binding, "unit");
	CLEANUP(freep)
	char *setting = statement_find(binding, "classifiers dscp")
				? xstrdup("classifiers dscp")
				: xasprintf("unit %s classifiers dscp",
					    units && units->count && !statement_find(units, "0")
						    ? units->children[0]->word
						    : "0");

	edit_copy(edit, junos_entry(&edit->config, "classifiers dscp", user->name),
		  JUNOS_COS " classifiers dscp %s", name);
	if (!*user->name)
		edit_add(edit, JUNOS_COS " classifiers dscp %s import default", name);
	rebind(edit, user, setting, name);
}

static void unset_statement(struct edit *edit, const struct statement *statement)
{
	CLEANUP(freep) char *path = statement_path(statement);

	edit_unset(edit, "%s", path);
}

static void write_classifier(struct edit *edit, const struct profile_user *user)
{
	struct statement *classes = statement_find(
		junos_entry(&edit->config, "classifiers dscp", user->name), "forwarding-class");

	for (u32 dscp = 0; dscp < DSCP_VALUES; dscp++) {
		u32 priority = user->want->settings.dscp_to_priority[dscp];
		const char *name = junos_class(&edit->config, user->have->queue_of[priority]);

		if (priority == user->have->settings.dscp_to_priority[dscp] || !*name)
			continue;
		FOR_CHILDREN(class, classes)
			FOR_CHILDREN(loss, statement_find(class, "loss-priority"))
				FOR_CHILDREN(code, statement_find(loss, "code-points"))
					if (junos_code_point(&edit->config, "dscp", code->word) ==
					    (int)dscp)
						unset_statement(edit, code);
		edit_add(
			edit,
			JUNOS_COS
			" classifiers dscp %s forwarding-class %s loss-priority low code-points %s",
			user->name, name, bits_of(dscp, 6).text);
	}
}

static const char *find_profile(struct edit *edit, const struct profile_user *user)
{
	return junos_profile(&edit->config, user->have->name, user->kind);
}

static const char *find_notification(struct edit *edit, const struct profile_user *user)
{
	const char *name = find_profile(edit, user);

	return *name || port_lossless_priorities(&user->want->settings) ? name : NULL;
}

static void bind_notification(struct edit *edit, const struct profile_user *user, const char *name)
{
	edit_copy(edit, junos_entry(&edit->config, NOTIFICATION, user->name),
		  JUNOS_COS " " NOTIFICATION " %s", name);
	if (!*user->name)
		edit_set_number(edit, user->have->cable_m,
				JUNOS_COS " " NOTIFICATION " %s input cable-length", name);
	rebind(edit, user, NOTIFICATION, name);
	warn_of_pfc(edit);
}

/* Times keep to the default poll of 100ms, unless the switch has another. */
static void write_watchdog(struct edit *edit, const char *profile,
			   const struct watchdog_settings *want,
			   const struct watchdog_settings *have)
{
	u64 poll_ps = PS_PER_MS * config_whole(&edit->config,
					       VALUE(edit->config.root,
						     "%s pfc-watchdog poll-interval", profile),
					       1, 1000, 100);

	if (!want->enabled) {
		edit_unset(edit, "%s pfc-watchdog", profile);
		return;
	}
	edit_add(edit, "%s pfc-watchdog", profile);
	if (want->detection_ps != have->detection_ps)
		edit_set_number(edit, nearest(want->detection_ps, poll_ps, 2, 15),
				"%s pfc-watchdog detection", profile);
	if (want->restoration_ps != have->restoration_ps)
		edit_set_number(edit, nearest(want->restoration_ps, PS_PER_MS, 200, 10000),
				"%s pfc-watchdog recovery", profile);
	if (want->action != have->action && want->action != WATCHDOG_ALERT)
		edit_set(edit, want->action == WATCHDOG_DROP ? "drop" : "forward",
			 "%s pfc-watchdog watchdog-action", profile);
}

static bool pauses_for(const struct device_port *port, u32 dscp)
{
	return port->settings.classes[port->settings.dscp_to_priority[dscp]].lossless;
}

static void write_notification(struct edit *edit, const struct profile_user *user)
{
	CLEANUP(freep) char *profile = xasprintf(JUNOS_COS " " NOTIFICATION " %s", user->name);
	u8 lossless = port_lossless_priorities(&user->want->settings),
	   was = port_lossless_priorities(&user->before->settings);
	size_t count = json_object_size(edit->commands);

	FOR_CHILDREN(point,
		     statement_find(edit->config.root, "%s input dscp code-point", profile)) {
		int dscp = junos_code_point(&edit->config, "dscp", point->word);

		if (dscp >= 0 && pauses_for(user->before, dscp) && !pauses_for(user->want, dscp))
			unset_statement(edit, point);
	}
	for (u32 dscp = 0; dscp < DSCP_VALUES && !user->want->settings.trust_pcp; dscp++)
		if (pauses_for(user->want, dscp) && !pauses_for(user->before, dscp))
			edit_add(edit, "%s input dscp code-point %s pfc", profile,
				 bits_of(dscp, 6).text);
	for (u32 i = 0; i < PRIORITIES; i++)
		if (lossless & ~was & BIT(i))
			edit_add(edit, "%s output ieee-802.1 code-point %s flow-control-queue %u",
				 profile, bits_of(i, 3).text, user->have->queue_of[i]);
		else if (was & ~lossless & BIT(i))
			edit_unset(edit, "%s output ieee-802.1 code-point %s", profile,
				   bits_of(i, 3).text);
	write_watchdog(edit, profile, &user->want->settings.watchdog,
		       &user->have->settings.watchdog);
	if (count != json_object_size(edit->commands))
		warn_of_pfc(edit);
}

static void write_cables(struct edit *edit)
{
	static const struct profile_kind kind = { NOTIFICATION, .find = find_profile };

	FOR_PORTS(edit, have, want) {
		struct profile_user user = { .have = have,
					     .want = want,
					     .name = junos_profile(&edit->config, have->name,
								   NOTIFICATION) };
		u64 cable_m = *user.name ? edit_cable_m(edit, &kind, &user) : 0;

		if (cable_m) {
			edit_set_number(edit, min_u64(cable_m, 100000),
					JUNOS_COS " " NOTIFICATION " %s input cable-length",
					user.name);
			warn_of_pfc(edit);
		}
	}
}

static void bind_map(struct edit *edit, const struct profile_user *user, const char *name)
{
	edit_copy(edit, junos_entry(&edit->config, "scheduler-maps", user->name),
		  JUNOS_COS " scheduler-maps %s", name);
	if (!*user->name) {
		edit_copy(edit, NULL, JUNOS_COS " schedulers %s", name);
		edit_add(edit, JUNOS_COS " schedulers %s priority low", name);
		edit_add(edit, JUNOS_COS " scheduler-maps %s forwarding-class %s scheduler %s",
			 name, junos_class(&edit->config, 0), name);
	}
	rebind(edit, user, "scheduler-map", name);
}

static const char *find_scheduler(struct edit *edit, const struct profile_user *user)
{
	if (!*junos_class(&edit->config, user->queue) ||
	    !*junos_profile(&edit->config, user->have->name, "scheduler-map"))
		return NULL;
	return junos_scheduler(&edit->config, user->have->name, user->queue);
}

static void bind_scheduler(struct edit *edit, const struct profile_user *user, const char *name)
{
	edit_copy(edit, junos_entry(&edit->config, "schedulers", user->name),
		  JUNOS_COS " schedulers %s", name);
	if (!*user->name)
		edit_add(edit, JUNOS_COS " schedulers %s priority low", name);
	edit_set(edit, name, JUNOS_COS " scheduler-maps %s forwarding-class %s scheduler",
		 junos_profile(&edit->config, user->have->name, "scheduler-map"),
		 junos_class(&edit->config, user->queue));
}

/* Left without ECN, its drop profile would drop. */
static void stop_marking(struct edit *edit, const struct profile_user *user, const char *scheduler)
{
	const struct statement *entry = junos_entry(&edit->config, "schedulers", user->name);

	edit_unset(edit, "%s explicit-congestion-notification", scheduler);
	edit_unset(edit, "%s drop-profile-map", scheduler);
	/* A scheduler that held only those two would go with them, though a map names it. */
	if (entry && entry->count == 2 && !user->wanted->strict)
		edit_add(edit, "%s priority low", scheduler);
}

static void write_scheduler(struct edit *edit, const struct profile_user *user)
{
	CLEANUP(freep) char *scheduler = xasprintf(JUNOS_COS " schedulers %s", user->name);
	const struct class_settings *want = user->wanted, *have = user->had;

	if (want->strict != have->strict)
		edit_set(edit, want->strict ? "strict-high" : "low", "%s priority", scheduler);
	if (!want->strict && (want->weight != have->weight || have->strict))
		edit_set_number(edit, want->weight, "%s transmit-rate percent", scheduler);
	if (want->ecn.enabled)
		edit_add(edit, "%s explicit-congestion-notification", scheduler);
	else if (have->ecn.enabled)
		stop_marking(edit, user, scheduler);
	if (!want->lossless && want->buffer.alpha > 0 && want->buffer.alpha != have->buffer.alpha)
		edit_set_number(edit, JUNOS_ALPHA_1 + nearest_exponent(want->buffer.alpha, -7, 3),
				"%s buffer-dynamic-threshold", scheduler);
}

static const char *find_curve(struct edit *edit, const struct profile_user *user)
{
	const char *scheduler = find_scheduler(edit, user);
	struct statement *name = scheduler ? junos_drop_profile(&edit->config, scheduler) : NULL;

	return name ? name->word : scheduler && *scheduler && user->wanted->ecn.enabled ? "" : NULL;
}

/* `set` adds to a list, so the old one goes first. */
static void write_pair(struct edit *edit, const char *profile, const char *key, u64 first, u64 last)
{
	struct statement *list = statement_find(
		junos_entry(&edit->config, "drop-profiles", profile), "interpolate %s", key);
	CLEANUP(freep)
	char *path = xasprintf(JUNOS_COS " drop-profiles %s interpolate %s", profile, key);
	CLEANUP(freep) char *removal = xasprintf("delete %s", path);
	CLEANUP(freep) char *command = xasprintf("set %s [ %llu %llu ]", path, first, last);

	if (list && list->count &&
	    config_whole(&edit->config, list->children[0], 0, 100, 0) == first &&
	    config_whole(&edit->config, statement_last(list), 0, 100, 0) == last)
		return;
	edit_unset(edit, "%s", path);
	edit_command(edit, command, NULL, list ? removal : NULL);
}

static void write_curve_as(struct edit *edit, const struct profile_user *user, const char *name)
{
	const struct class_ecn *ecn = &user->wanted->ecn;
	u64 percent_bytes =
		junos_percent_bytes(&edit->config, &edit->present, user->wanted->lossless);
	u64 low = nearest(ecn->kmin_bytes, percent_bytes, 1, 98);

	if (!ecn->enabled)
		return;
	if (strcmp(name, user->name) != 0 || ecn->kmin_bytes != user->had->ecn.kmin_bytes ||
	    ecn->kmax_bytes != user->had->ecn.kmax_bytes) {
		write_pair(edit, name, "fill-level", low,
			   nearest(ecn->kmax_bytes, percent_bytes, low + 1, 100));
		export_warn(edit->export,
			    "a fill-level of 1 is ASSUMED to be %s; measure where the switch "
			    "starts to mark before you rely on it",
			    spell_bytes(percent_bytes).text);
	}
	write_pair(edit, name, "drop-probability", 0, nearest_percent(ecn->pmax));
}

static void write_curve(struct edit *edit, const struct profile_user *user)
{
	write_curve_as(edit, user, user->name);
}

static void bind_curve(struct edit *edit, const struct profile_user *user, const char *name)
{
	const char *scheduler = find_scheduler(edit, user);
	bool low = statement_find(junos_entry(&edit->config, "schedulers", scheduler),
				  "drop-profile-map loss-priority low protocol any");

	if (!user->wanted->ecn.enabled)
		return;
	edit_copy(edit, NULL, JUNOS_COS " drop-profiles %s", name);
	write_curve_as(edit, user, name);
	edit_set(edit, name,
		 JUNOS_COS
		 " schedulers %s drop-profile-map loss-priority %s protocol any drop-profile",
		 scheduler, low ? "low" : "any");
}

static void write_alpha(struct edit *edit)
{
	FOR_PORTS(edit, have, want)
		for (u32 i = 0; i < PRIORITIES; i++) {
			double alpha = want->settings.classes[i].buffer.alpha;

			if (!want->settings.classes[i].lossless || alpha == 0 ||
			    alpha == have->settings.classes[i].buffer.alpha)
				continue;
			edit_set_number(edit, JUNOS_ALPHA_1 + nearest_exponent(alpha, -7, 3),
					JUNOS_COS " shared-buffer ingress buffer-partition "
						  "lossless dynamic-threshold");
			warn_of_buffers(edit);
			return;
		}
}

static void write_flowlet(struct edit *edit, const struct balancing_settings *want,
			  const struct balancing_settings *have)
{
	bool fresh = have->mode != BALANCE_FLOWLET;

	edit_add(edit, JUNOS_DLB " flowlet");
	if (fresh || want->inactivity_ps != have->inactivity_ps)
		edit_set_number(edit, nearest(want->inactivity_ps, PS_PER_US, 16, UINT16_MAX),
				JUNOS_DLB " flowlet inactivity-interval");
	/* All ECMP groups divide 32,768 entries, so a lab's default would leave room for one. */
	if (want->table_entries != have->table_entries && export_mentions(edit->export, "table"))
		edit_set_number(edit, BIT(nearest_exponent(want->table_entries, 8, 15)),
				JUNOS_DLB " flowlet flowset-table-size");
	if (want->sampling_ps != have->sampling_ps)
		edit_set_number(edit, nearest(PS_PER_S, want->sampling_ps, 1, 1000000),
				JUNOS_DLB " sampling-rate");
	if (!want->reassign.enabled && have->reassign.enabled)
		edit_unset(edit, JUNOS_DLB " flowlet reassignment");
	if (!want->reassign.enabled)
		return;
	edit_set_number(edit, want->reassign.prob_threshold,
			JUNOS_DLB " flowlet reassignment prob-threshold");
	edit_set_number(edit, want->reassign.quality_delta,
			JUNOS_DLB " flowlet reassignment quality-delta");
}

static void write_balancing(struct edit *edit)
{
	const struct balancing_settings *want = &edit->wanted.sw.balancing,
					*have = &edit->present.sw.balancing;

	if (want->mode != have->mode && want->mode != BALANCE_LETFLOW) {
		export_warn(edit->export, BALANCING_WARNING);
		if (want->mode == BALANCE_ECMP) {
			edit_unset(edit, JUNOS_DLB);
			return;
		}
		edit_unset(edit, JUNOS_DLB " assigned-flow");
		edit_unset(edit, JUNOS_DLB " %s",
			   want->mode == BALANCE_SPRAY ? "flowlet" : "per-packet");
	}
	if (want->mode == BALANCE_SPRAY)
		edit_add(edit, JUNOS_DLB " per-packet");
	if (want->mode == BALANCE_FLOWLET)
		write_flowlet(edit, want, have);
}

static void write_changes(struct edit *edit)
{
	static const struct profile_kind kinds[] = {
		{ "scheduler-map", TOPIC_ECN | TOPIC_SCHEDULER, false, find_profile, bind_map },
		{ "scheduler", TOPIC_ECN | TOPIC_SCHEDULER | TOPIC_LIMITS, true, find_scheduler,
		  bind_scheduler, write_scheduler },
		{ "drop-profile", TOPIC_ECN, true, find_curve, bind_curve, write_curve },
	};

	/* To gain or lose PFC changes a class's number in the lab, which a second round follows. */
	for (u32 round = 0; round < ROUNDS && edit_reload(edit); round++) {
		write_classes(edit);
		edit_profiles(edit, &(struct profile_kind){ "classifier", TOPIC_MAPS, false,
							    find_classifier, bind_classifier,
							    write_classifier });
		edit_profiles(edit,
			      &(struct profile_kind){
				      NOTIFICATION, TOPIC_MAPS | TOPIC_PFC | TOPIC_WATCHDOG, false,
				      find_notification, bind_notification, write_notification });
	}
	if (!edit_reload(edit))
		return;
	write_cables(edit);
	write_alpha(edit);
	write_balancing(edit);
	edit_fit_weights(edit);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		edit_profiles(edit, &kinds[i]);
}

static void print(json_t *lines, FILE *out)
{
	json_t *line;
	size_t i;

	json_array_foreach(lines, i, line)
		fprintf(out, "%s\n", json_string_value(line));
}

const struct dialect junos_dialect = { "junos", "set", "delete", recipe, write_changes, print };
