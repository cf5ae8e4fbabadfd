// SPDX-License-Identifier: MIT
/* Changes in Cumulus Linux's NVUE commands, from its manual for 5.13, on QoS and RoCE. */
#include "tools/import/nvue.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "lab/limits.h"
#include "tools/export/edit.h"

#define LONGEST_CABLE_M 100000

static void warn_of_buffers(struct edit *edit)
{
	if (edit->against)
		export_warn(edit->export,
			    "to change PFC, buffers or queue mappings reprograms the chip's "
			    "buffer, which can drop frames on every port for a moment");
}

static bool wants_pfc(const struct device *device)
{
	for (u32 i = 0; i < device->port_count; i++)
		if (port_lossless_priorities(&device->ports[i].settings))
			return true;
	return false;
}

/* PFC needs a lossless pool, and a switch may have only one. */
static void recipe(struct edit *edit)
{
	if (!edit->against) {
		edit_add(edit, wants_pfc(&edit->lab) ? "qos roce" : "qos roce mode lossy");
		export_remark(
			edit->export,
			"these start from NVIDIA's RoCE defaults, and leave speeds and MTUs alone");
	} else if (wants_pfc(&edit->lab) && !wants_pfc(&edit->present) &&
		   !statement_find(edit->config.root, "qos traffic-pool default-lossless")) {
		if (!statement_find(edit->config.root, "qos roce"))
			edit_add(edit, "qos roce");
		else if (!strcmp(statement_value(edit->config.root, "qos roce mode"), "lossy"))
			edit_set(edit, "lossless", "qos roce mode");
		warn_of_buffers(edit);
	}
}

static const char *find(struct edit *edit, const struct profile_user *user)
{
	return nvue_profile(&edit->config, user->have->name, user->kind);
}

static void bind_profile(struct edit *edit, const struct profile_user *user, const char *name)
{
	struct statement *bond = nvue_bond(&edit->config, user->have->name);
	bool own = !bond || statement_find(edit->config.root, "interface %s qos %s profile",
					   user->have->name, user->kind);

	edit_copy(edit, statement_find(edit->config.root, "qos %s %s", user->kind, user->name),
		  "qos %s %s", user->kind, name);
	/* A new profile's own default is shorter than RoCE's. */
	if (!strcmp(user->kind, "pfc") &&
	    !statement_find(edit->config.root, "qos pfc %s cable-length", user->name))
		edit_set_number(edit, user->have->cable_m, "qos pfc %s cable-length", name);
	edit_set(edit, name, "interface %s qos %s profile", own ? user->have->name : bond->word,
		 user->kind);
}

/* A bit for each switch priority that goes to the traffic class. */
static u8 priorities_of(struct edit *edit, u32 queue)
{
	u8 bits = 0;

	for (u32 i = 0; i < PRIORITIES; i++)
		bits |= (nvue_traffic_class(&edit->config, i) == queue) << i;
	return bits;
}

/* A class that is to be used needs a switch priority, and a newly lossless one its namesake. */
static void write_queue_mapping(struct edit *edit)
{
	FOR_PORTS(edit, have, want)
		for (u32 i = 0; i < PRIORITIES; i++) {
			u8 feeding = priorities_of(edit, have->queue_of[i]);
			bool newly_lossless = want->settings.classes[i].lossless &&
					      !have->settings.classes[i].lossless;

			if (newly_lossless
				    ? feeding & BIT(i)
				    : feeding || !(device_fed_priorities(&want->settings) & BIT(i)))
				continue;
			edit_set_number(edit, have->queue_of[i],
					"qos egress-queue-mapping " NVUE_GLOBAL
					" switch-priority %u traffic-class",
					i);
			warn_of_buffers(edit);
		}
}

static void write_mapping(struct edit *edit, const struct profile_user *user)
{
	const struct port_settings *want = &user->want->settings;
	const char *field = want->trust_pcp ? "pcp" : "dscp",
		   *trust = statement_value(edit->config.root, "qos mapping %s trust", user->name);

	if (!ports_differ(want, &user->have->settings, TOPIC_MAPS))
		return;
	if (want->trust_pcp != user->have->settings.trust_pcp || !strcmp(trust, "port"))
		edit_set(edit, want->trust_pcp ? "l2" : "both", "qos mapping %s trust", user->name);
	for (u32 code = 0; code < (want->trust_pcp ? PRIORITIES : DSCP_VALUES); code++) {
		u32 priority = want->trust_pcp ? want->pcp_to_priority[code]
					       : want->dscp_to_priority[code];
		u8 feeding = priorities_of(edit, user->have->queue_of[priority]);

		if (feeding &&
		    !(feeding & BIT(nvue_priority(&edit->config, user->name, field, code))))
			edit_set_number(
				edit,
				feeding & BIT(priority) ? priority : (u32)__builtin_ctz(feeding),
				"qos mapping %s %s %u switch-priority", user->name, field, code);
	}
}

static void write_members(struct edit *edit, const char *list, u8 bits)
{
	for (u32 i = 0; i < PRIORITIES; i++)
		if (bits & BIT(i))
			edit_add(edit, "%s switch-priority %u", list, i);
		else
			edit_unset(edit, "%s switch-priority %u", list, i);
}

static void write_headroom(struct edit *edit, const char *profile, const struct class_buffer *want,
			   const struct class_buffer *have)
{
	bool resized =
		want->headroom_bytes != DERIVED && (want->headroom_bytes != have->headroom_bytes ||
						    want->reserved_bytes != have->reserved_bytes);

	if (resized || want->reserved_bytes != have->reserved_bytes)
		edit_set_number(edit, min_u64(want->reserved_bytes, UINT32_MAX / 2),
				"%s xoff-threshold", profile);
	if (resized)
		edit_set_number(edit,
				min_u64(want->reserved_bytes + want->headroom_bytes, UINT32_MAX),
				"%s port-buffer", profile);
	if (want->xon_offset_bytes != DERIVED && want->xon_offset_bytes != have->xon_offset_bytes)
		edit_set_number(edit, min_u64(want->xon_offset_bytes, UINT32_MAX),
				"%s xon-threshold", profile);
	if (resized || want->reserved_bytes != have->reserved_bytes)
		export_warn(edit->export, "NVIDIA advises against setting PFC's thresholds and "
					  "port-buffer; too little headroom drops lossless frames");
}

static void write_pfc(struct edit *edit, const struct profile_user *user)
{
	const struct port_settings *want = &user->want->settings, *have = &user->have->settings;
	u8 wanted = port_lossless_priorities(want), had = port_lossless_priorities(have),
	   pausing = 0;
	CLEANUP(freep) char *profile = xasprintf("qos pfc %s", user->name);

	if (wanted == had)
		return;
	warn_of_buffers(edit);
	for (u32 i = 0; i < PRIORITIES; i++)
		pausing |= wanted & BIT(i) ? priorities_of(edit, user->have->queue_of[i]) : 0;
	if (wanted)
		write_members(edit, profile, pausing);
	if (!wanted || statement_find(edit->config.root, "%s tx", profile)) {
		edit_set(edit, wanted ? "enable" : "disable", "%s tx", profile);
		edit_set(edit, wanted ? "enable" : "disable", "%s rx", profile);
	}
	if (wanted & ~had && !nvue_has_roce(&edit->config)) {
		FOR_CHILDREN(member,
			     statement_find(edit->config.root,
					    "qos traffic-pool default-lossless switch-priority"))
			pausing |= BIT(*member->word % PRIORITIES);
		write_members(edit, "qos traffic-pool default-lossless", pausing);
		write_members(edit, "qos traffic-pool default-lossy", ~pausing);
	}
}

static const struct profile_kind pfc_kind = { "pfc",	    TOPIC_PFC | TOPIC_HEADROOM,
					      false,	    find,
					      bind_profile, write_pfc };

static void write_thresholds(struct edit *edit)
{
	for (u32 i = 0; i < edit->wanted.port_count && !edit->failed; i++) {
		const struct device_port *have = &edit->present.ports[i],
					 *want = &edit->wanted.ports[i];
		struct profile_user user = { .have = have,
					     .want = want,
					     .name = nvue_profile(&edit->config, have->name,
								  "pfc") };
		CLEANUP(freep) char *profile = xasprintf("qos pfc %s", user.name);
		u8 kept = port_lossless_priorities(&want->settings) &
			  port_lossless_priorities(&have->settings);
		u8 old = kept & port_lossless_priorities(&edit->before.ports[i].settings);
		size_t count = json_object_size(edit->commands);
		u64 cable_m = kept ? edit_cable_m(edit, &pfc_kind, &user) : 0;
		u32 first = kept ? __builtin_ctz(old ?: kept) : 0;

		if (cable_m)
			edit_set_number(edit, min_u64(cable_m, LONGEST_CABLE_M), "%s cable-length",
					profile);
		/* The priorities of a profile share these. */
		if (kept && (old || export_mentions(edit->export, "reserved") ||
			     export_mentions(edit->export, "headroom")))
			write_headroom(edit, profile, &want->settings.classes[first].buffer,
				       &have->settings.classes[first].buffer);
		if (count != json_object_size(edit->commands))
			warn_of_buffers(edit);
	}
}

static void write_marking(struct edit *edit, const struct profile_user *user)
{
	for (u32 i = 0; i < PRIORITIES; i++) {
		const struct class_ecn *want = &user->want->settings.classes[i].ecn,
				       *have = &user->have->settings.classes[i].ecn;
		CLEANUP(freep)
		char *class = xasprintf("qos congestion-control %s traffic-class %u", user->name,
					user->have->queue_of[i]);
		bool fresh = !have->enabled;

		if (want->enabled != have->enabled)
			edit_set(edit, want->enabled ? "enable" : "disable", "%s ecn", class);
		if (!want->enabled && have->enabled && have->drop_non_ect)
			edit_set(edit, "disable", "%s red", class);
		if (!want->enabled)
			continue;
		if (fresh || want->kmin_bytes != have->kmin_bytes)
			edit_set_number(edit, min_u64(want->kmin_bytes, UINT32_MAX),
					"%s min-threshold", class);
		if (fresh || want->kmax_bytes != have->kmax_bytes)
			edit_set_number(edit, min_u64(want->kmax_bytes, UINT32_MAX),
					"%s max-threshold", class);
		if (fresh || nearest_percent(want->pmax) != nearest_percent(have->pmax))
			edit_set_number(edit, nearest_percent(want->pmax), "%s probability", class);
		if (want->drop_non_ect != have->drop_non_ect)
			edit_set(edit, want->drop_non_ect ? "enable" : "disable", "%s red", class);
	}
}

/* A class without a share is not served at all, so one that comes into use needs its own. */
static void write_scheduler(struct edit *edit, const struct profile_user *user)
{
	u8 fed = device_fed_priorities(&user->want->settings);

	for (u32 i = 0; i < PRIORITIES; i++) {
		const struct class_settings *want = &user->want->settings.classes[i];
		CLEANUP(freep)
		char *class = xasprintf("qos egress-scheduler %s traffic-class %u", user->name,
					user->have->queue_of[i]);
		bool unserved = fed & BIT(i) && !want->strict && want->weight == 1;

		if (!unserved &&
		    !classes_differ(want, &user->have->settings.classes[i], TOPIC_SCHEDULER))
			continue;
		edit_set(edit, want->strict ? "strict" : "dwrr", "%s mode", class);
		if (want->strict)
			edit_unset(edit, "%s bw-percent", class);
		else
			edit_set_number(edit, want->weight, "%s bw-percent", class);
	}
}

static void serve_new_classes(struct edit *edit)
{
	for (u32 i = 0; i < edit->wanted.port_count && !edit->failed; i++) {
		struct profile_user user = { .have = &edit->present.ports[i],
					     .want = &edit->wanted.ports[i],
					     .kind = "egress-scheduler" };

		user.name = find(edit, &user);
		if (device_fed_priorities(&user.want->settings) &
		    ~device_fed_priorities(&edit->before.ports[i].settings))
			write_scheduler(edit, &user);
	}
}

/* Limits belong to the whole switch: one for all lossless classes, and one for each lossy one. */
static void write_limit(struct edit *edit, const char *region, const struct class_settings *class,
			const struct class_buffer *have)
{
	const struct class_buffer *want = &class->buffer;
	int exponent = want->alpha > 0 ? nearest_exponent(want->alpha, -7, 6) : 0;
	CLEANUP(freep)
	char *alpha = xasprintf("alpha_%s%d", exponent < 0 ? "1_" : "", 1 << abs(exponent));

	warn_of_buffers(edit);
	if (!class->lossless && want->reserved_bytes != have->reserved_bytes)
		edit_set_number(edit, min_u64(want->reserved_bytes, UINT32_MAX),
				NVUE_BUFFERS " %s reserved", region);
	if (statement_find(edit->config.root, NVUE_BUFFERS " %s shared-bytes", region) &&
	    want->alpha == 0)
		edit_set_number(edit, min_u64(want->static_bytes, UINT32_MAX),
				NVUE_BUFFERS " %s shared-bytes", region);
	else if (want->alpha != have->alpha &&
		 (want->alpha > 0 || want->static_bytes == LAB_MAX_BUFFER_BYTES))
		edit_set(edit, want->alpha > 0 ? alpha : "alpha_infinity",
			 NVUE_BUFFERS " %s shared-alpha", region);
	else if (want->alpha == 0 && have->alpha > 0 && !class->lossless)
		export_cannot(edit->export, "a static limit of %s: the lossy pool is dynamic",
			      spell_bytes(want->static_bytes).text);
	if (want->alpha > 0 || have->alpha == 0 || want->static_bytes == LAB_MAX_BUFFER_BYTES ||
	    !class->lossless)
		return;
	/* Pool 1 is the lossless one, and a limit's kind must be its pool's. */
	edit_set(edit, "static", NVUE_BUFFERS " ingress-service-pool 1 mode");
	edit_unset(edit, NVUE_BUFFERS " %s shared-alpha", region);
	edit_set_number(edit, min_u64(want->static_bytes, UINT32_MAX),
			NVUE_BUFFERS " %s shared-bytes", region);
}

static void write_limits(struct edit *edit)
{
	u32 written = 0;

	FOR_PORTS(edit, have, want)
		for (u32 i = 0; i < PRIORITIES; i++) {
			const struct class_settings *class = &want->settings.classes[i];
			u32 slot = class->lossless ? PRIORITIES : have->queue_of[i];
			CLEANUP(freep)
			char *region =
				class->lossless
					? xstrdup("ingress-lossless-buffer")
					: xasprintf("egress-lossy-buffer traffic-class %u", slot);

			if (written & BIT(slot) ||
			    !classes_differ(class, &have->settings.classes[i], TOPIC_LIMITS))
				continue;
			written |= BIT(slot);
			write_limit(edit, region, class, &have->settings.classes[i].buffer);
		}
}

/* By bytes where the chip is known and they fit, and otherwise by their ratio. */
static void write_pools(struct edit *edit)
{
	const struct switch_settings *want = &edit->wanted.sw, *have = &edit->before.sw;
	u64 whole_bytes = want->pool_bytes + want->lossy_pool_bytes, percent;

	if (!have->pool_bytes || !want->lossy_pool_bytes || want->pool_auto ||
	    (want->pool_bytes == have->pool_bytes &&
	     want->lossy_pool_bytes == have->lossy_pool_bytes))
		return;
	if (edit->against)
		whole_bytes = max_u64(whole_bytes, nvue_shared_bytes(&edit->config, &edit->before));
	percent = nearest(100 * want->pool_bytes, whole_bytes, 1, 99);
	edit_set_number(edit, percent, "qos traffic-pool %s memory-percent",
			nvue_lossless_pool(&edit->config));
	edit_set_number(edit, nearest(100 * want->lossy_pool_bytes, whole_bytes, 1, 100 - percent),
			"qos traffic-pool default-lossy memory-percent");
	warn_of_buffers(edit);
}

/* A storm is `robustness` polls in pause, and ends after one poll without. */
static void write_watchdog(struct edit *edit)
{
	bool timed = false;

	FOR_PORTS(edit, have, want) {
		const struct watchdog_settings *wanted = &want->settings.watchdog,
					       *had = &have->settings.watchdog;
		u64 poll_ms = nearest(wanted->restoration_ps, PS_PER_MS, 100, 5000);
		u64 polls = nearest(wanted->detection_ps, poll_ms * PS_PER_MS, 1, 1000);

		if (!wanted->enabled && had->enabled)
			edit_set(edit, "disable", "interface %s qos pfc-watchdog state",
				 have->name);
		if (!wanted->enabled || !port_lossless_priorities(&want->settings))
			continue;
		if (!had->enabled &&
		    statement_find(edit->config.root, "interface %s qos pfc-watchdog", have->name))
			edit_set(edit, "enable", "interface %s qos pfc-watchdog state", have->name);
		else
			edit_add(edit, "interface %s qos pfc-watchdog", have->name);
		if (timed || (wanted->restoration_ps == had->restoration_ps &&
			      wanted->detection_ps == had->detection_ps))
			continue;
		timed = true;
		if (poll_ms * PS_PER_MS != had->restoration_ps)
			edit_set_number(edit, poll_ms, "qos pfc-watchdog polling-interval");
		if (polls != had->detection_ps / had->restoration_ps)
			edit_set_number(edit, polls, "qos pfc-watchdog robustness");
	}
}

static void write_balancing(struct edit *edit)
{
	bool on = edit->wanted.sw.balancing.mode == BALANCE_SPRAY, uplinks = false;
	bool newer = statement_find(edit->config.root, "qos roce state") ||
		     statement_find(edit->config.root, "router adaptive-routing state");
	const char *key = newer ? "state" : "enable", *value = newer ? on ? "enabled" : "disabled"
							       : on  ? "on"
								     : "off";

	if (on == (edit->present.sw.balancing.mode == BALANCE_SPRAY) ||
	    (!on && edit->wanted.sw.balancing.mode != BALANCE_ECMP))
		return;
	edit_set(edit, value, "router adaptive-routing %s", key);
	FOR_PORTS(edit, have, want)
		uplinks |= want->uplink;
	FOR_PORTS(edit, have, want)
		if ((on ? want->uplink || !uplinks : have->uplink) &&
		    !nvue_bond(&edit->config, have->name))
			edit_set(edit, value, "interface %s router adaptive-routing %s", have->name,
				 key);
	export_warn(edit->export,
		    "adaptive routing needs Spectrum-4 and NICs that accept reordering. Up to "
		    "Cumulus Linux 5.12 to change it restarts switchd, which flaps every link");
	if (on && !uplinks)
		export_warn(edit->export,
			    "the lab does not say which ports face other switches, so all outside "
			    "of bonds get adaptive routing; keep it only on the routed uplinks");
}

static void write_changes(struct edit *edit)
{
	write_queue_mapping(edit);
	edit_profiles(edit, &pfc_kind);
	edit_profiles(edit, &(struct profile_kind){ "mapping", TOPIC_MAPS, false, find,
						    bind_profile, write_mapping });
	write_thresholds(edit);
	edit_profiles(edit, &(struct profile_kind){ "congestion-control", TOPIC_ECN, false, find,
						    bind_profile, write_marking });
	if (edit->failed)
		return;
	edit_fit_weights(edit);
	edit_profiles(edit, &(struct profile_kind){ "egress-scheduler", TOPIC_SCHEDULER, false,
						    find, bind_profile, write_scheduler });
	serve_new_classes(edit);
	write_limits(edit);
	write_watchdog(edit);
	if (edit->failed)
		return;
	write_pools(edit);
	write_balancing(edit);
}

/* Where the first word that may be a list starts, or NULL. */
static const char *find_list(const char *line)
{
	static const char *const before[] = { " interface ", " dscp ", " pcp ", " switch-priority ",
					      " traffic-class " };

	for (size_t i = 0; i < ARRAY_SIZE(before); i++)
		if (strstr(line, before[i]))
			return strstr(line, before[i]) + strlen(before[i]);
	return NULL;
}

/* Lines that differ only in a port or a number become one, with a list. */
static void print(json_t *lines, FILE *out)
{
	json_auto_t *lists = json_object();
	const char *shape;
	json_t *line, *list;
	size_t i;

	json_array_foreach(lines, i, line) {
		const char *text = json_string_value(line),
			   *item = find_list(text) ?: text + strlen(text);
		int length = (int)strcspn(item, " ");
		CLEANUP(freep)
		char *key = xasprintf("%.*s\t%s", (int)(item - text), text, item + length);
		const char *others = json_get_text(lists, key);

		json_object_set_new(
			lists, key,
			json_sprintf("%s%s%.*s", others, *others ? "," : "", length, item));
	}
	json_object_foreach(lists, shape, list)
		fprintf(out, "%.*s%s%s\n", (int)strcspn(shape, "\t"), shape,
			json_string_value(list), strchr(shape, '\t') + 1);
	if (json_array_size(lines))
		fputs("nv config apply\n", out);
}

const struct dialect nvue_dialect = { "nvue", "nv set", "nv unset", recipe, write_changes, print };
