// SPDX-License-Identifier: MIT
/*
 * Changes to a SONiC switch, as the fields to merge into its CONFIG_DB. A line of the edit is a
 * table, a key, a field and a value, with tabs between. A merge removes nothing, so the undoing is
 * in sonic-db-cli's commands.
 */
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/shell.h"
#include "base/units.h"
#include "lab/limits.h"
#include "tools/export/edit.h"
#include "tools/import/sonic.h"

static struct sonic_db *database(struct edit *edit)
{
	return &edit->config.sonic->db;
}

static struct sonic_port *port_of(struct edit *edit, const struct profile_user *user)
{
	return &edit->config.sonic->ports[user->index];
}

/* Files without QoS tables are of a switch with SONiC's template, to which the undoing returns. */
static const char *stock_value(struct edit *edit, const char *key, const char *field)
{
	static const char *const stock[][2] = {
		{ "ecn", "ecn_all" },
		{ "wred_green_enable", "true" },
		{ "green_min_threshold", "1048576" },
		{ "green_max_threshold", "2097152" },
		{ "green_drop_probability", "5" },
	};

	for (size_t i = 0; sonic_is_stock(edit->config.sonic) && !strcmp(key, SONIC_STOCK_WRED) &&
			   i < ARRAY_SIZE(stock);
	     i++)
		if (!strcmp(field, stock[i][0]))
			return stock[i][1];
	return NULL;
}

static void put(struct edit *edit, const char *table, const char *key, const char *field,
		const char *value)
{
	struct sonic_entry entry = sonic_find(database(edit), table, key);
	const char *old = json_string_value(json_object_get(entry.fields, field))
				  ?: stock_value(edit, key, field);
	CLEANUP(freep) char *name = xasprintf("%s|%s", table, key);
	CLEANUP(freep) char *line = xasprintf("%s\t%s\t%s\t%s", table, key, field, value);
	CLEANUP(freep) char *previous = xasprintf("%s\t%s\t%s\t%s", table, key, field, old ?: "");
	CLEANUP(freep) char *undo = NULL;

	if (old && !strcmp(old, value))
		return;
	if (strpbrk(name, "\t\n") || strpbrk(field, "\t\n") || strpbrk(value, "\t\n") ||
	    (old && strpbrk(old, "\t\n")))
		edit_refuse(edit, "a name or value in %s has a tab or a line end in it", table);
	/* A fragment may lack an entry that the switch has, so only our own are deleted whole. */
	if (!strncmp(key, "rocelab", strlen("rocelab")) && !entry.fields)
		json_set_flag(edit->made, name, true);
	if (json_object_get(edit->made, name))
		undo = xasprintf("DEL\t%s", name);
	else
		undo = old ? xasprintf("HSET\t%s\t%s\t%s", name, field, old)
			   : xasprintf("HDEL\t%s\t%s", name, field);
	edit_command(edit, line, previous, undo);
}

static void put_number(struct edit *edit, const char *table, const char *key, const char *field,
		       s64 number)
{
	CLEANUP(freep) char *text = xasprintf("%lld", (long long)number);

	put(edit, table, key, field, text);
}

/* Copies the user's profile, and points a field at the copy, as the files spell that. */
static void rebind(struct edit *edit, const struct profile_user *user, const char *name,
		   const char *table, const char *key, const char *field)
{
	struct sonic_entry holder = sonic_find(database(edit), table, key);
	CLEANUP(freep)
	char *reference = *json_get_text(holder.fields, field) == '['
				  ? xasprintf("[%s|%s]", user->kind, name)
				  : xstrdup(name);
	const char *own;
	json_t *value;

	json_object_foreach(sonic_find(database(edit), user->kind, user->name).fields, own, value)
		put(edit, user->kind, name, own, json_string_value(value));
	put(edit, table, key, field, reference);
}

static void rebind_queue(struct edit *edit, const struct profile_user *user, const char *name,
			 const char *field)
{
	CLEANUP(freep) char *key = xasprintf("%s|%u", user->have->name, user->queue);

	rebind(edit, user, name, "QUEUE", port_of(edit, user)->queues[user->queue].key ?: key,
	       field);
}

static const char *name_in(struct edit *edit, struct sonic_entry holder, const char *field,
			   const char *table)
{
	return sonic_follow(database(edit), holder, field, table).key ?: "";
}

static const char *find_map(struct edit *edit, const struct profile_user *user)
{
	const char *name = name_in(edit, port_of(edit, user)->qos, "dscp_to_tc_map", user->kind);

	if (!*name)
		name = name_in(edit, sonic_find(database(edit), "PORT_QOS_MAP", "global"),
			       "dscp_to_tc_map", user->kind);
	return *name && !user->want->settings.trust_pcp ? name : NULL;
}

static void bind_map(struct edit *edit, const struct profile_user *user, const char *name)
{
	rebind(edit, user, name, "PORT_QOS_MAP", port_of(edit, user)->qos.key ?: user->have->name,
	       "dscp_to_tc_map");
}

/* A DSCP takes the traffic class that leads to its queue, through that queue's priority group. */
static void write_map(struct edit *edit, const struct profile_user *user)
{
	const struct sonic_port *port = port_of(edit, user);

	for (u32 dscp = 0; dscp < DSCP_VALUES; dscp++) {
		u32 queue = user->want->settings.dscp_to_priority[dscp];

		for (u32 i = 0;
		     i < SONIC_MAP_SIZE && queue != user->have->settings.dscp_to_priority[dscp];
		     i++) {
			u32 class = (queue + i) % SONIC_MAP_SIZE;

			if (port->class_to_queue[class] != queue ||
			    port->class_to_group[class] != port->group_of[queue])
				continue;
			put_number(edit, user->kind, user->name, spell_number(dscp).text, class);
			break;
		}
	}
}

static const char *find_wred(struct edit *edit, const struct profile_user *user)
{
	if (sonic_is_stock(edit->config.sonic))
		return user->had->lossless ? SONIC_STOCK_WRED : NULL;
	return name_in(edit, port_of(edit, user)->queues[user->queue], "wred_profile", user->kind);
}

static void bind_wred(struct edit *edit, const struct profile_user *user, const char *name)
{
	if (sonic_is_stock(edit->config.sonic))
		return;
	if (!*user->name)
		put(edit, user->kind, name, "ecn", "ecn_none");
	rebind_queue(edit, user, name, "wred_profile");
}

/* SAI takes a threshold of 0 as the whole buffer. */
static void write_wred(struct edit *edit, const struct profile_user *user)
{
	const struct class_ecn *want = &user->wanted->ecn, *have = &user->had->ecn;
	bool fresh = !have->enabled;

	if (sonic_is_stock(edit->config.sonic))
		export_warn(edit->export, "the files have no QoS tables, so the switch is taken to "
					  "mark by " SONIC_STOCK_WRED
					  " with SONiC's stock values, which many platforms "
					  "change; give its whole configuration");
	if (want->enabled != have->enabled)
		put(edit, user->kind, user->name, "ecn", want->enabled ? "ecn_all" : "ecn_none");
	/* Left without ECN, WRED would drop. */
	if (want->enabled ? fresh || want->drop_non_ect != have->drop_non_ect : have->enabled)
		put(edit, user->kind, user->name, "wred_green_enable",
		    want->enabled && want->drop_non_ect ? "true" : "false");
	if (!want->enabled)
		return;
	if (!want->drop_non_ect && (fresh || have->drop_non_ect))
		export_warn(edit->export, "wred_green_enable becomes false; SONiC's own files set "
					  "it to true, and a chip may need that in order to mark");
	if (fresh || want->kmin_bytes != have->kmin_bytes)
		put_number(edit, user->kind, user->name, "green_min_threshold",
			   (s64)max_u64(want->kmin_bytes, 1));
	if (fresh || want->kmax_bytes != have->kmax_bytes)
		put_number(edit, user->kind, user->name, "green_max_threshold",
			   (s64)max_u64(want->kmax_bytes, 1));
	if (fresh || want->pmax != have->pmax)
		put_number(edit, user->kind, user->name, "green_drop_probability",
			   want->pmax > 0 ? nearest_percent(want->pmax) : 0);
}

static const char *find_scheduler(struct edit *edit, const struct profile_user *user)
{
	return sonic_is_stock(edit->config.sonic)
		       ? NULL
		       : name_in(edit, port_of(edit, user)->queues[user->queue], "scheduler",
				 user->kind);
}

static void bind_scheduler(struct edit *edit, const struct profile_user *user, const char *name)
{
	if (!*user->name)
		put(edit, user->kind, name, "type", "DWRR");
	rebind_queue(edit, user, name, "scheduler");
}

static void write_scheduler(struct edit *edit, const struct profile_user *user)
{
	if (user->wanted->strict != user->had->strict)
		put(edit, user->kind, user->name, "type", user->wanted->strict ? "STRICT" : "DWRR");
	if (!user->wanted->strict)
		put_number(edit, user->kind, user->name, "weight", user->wanted->weight);
}

static void warn_of_buffers(struct edit *edit)
{
	export_warn(edit->export,
		    "to change PFC or buffers can drop frames on the ports that use them, and a "
		    "pool or headroom that the chip cannot hold is refused by it");
}

/* A profile's kind of limit is fixed when it is made, and must be its pool's. */
static void write_limit(struct edit *edit, const struct profile_user *user)
{
	const struct class_buffer *want = &user->wanted->buffer, *have = &user->had->buffer;

	if (want->alpha > 0 && have->alpha > 0 && want->alpha != have->alpha)
		put_number(edit, user->kind, user->name, "dynamic_th",
			   nearest_exponent(want->alpha, -8, 7));
	else if (want->alpha == 0 && have->alpha > 0 &&
		 want->static_bytes >= edit->present.sw.buffer_bytes)
		put_number(edit, user->kind, user->name, "dynamic_th", 7);
	else if (want->alpha == 0 && have->alpha == 0 && want->static_bytes != have->static_bytes)
		put_number(edit, user->kind, user->name, "static_th",
			   want->static_bytes == LAB_MAX_BUFFER_BYTES
				   ? 0
				   : (s64)max_u64(want->static_bytes, 1));
	warn_of_buffers(edit);
}

static const char *find_lossy(struct edit *edit, const struct profile_user *user)
{
	const char *name = name_in(edit, port_of(edit, user)->queue_buffers[user->queue], "profile",
				   user->kind);

	return *name && !user->before->settings.classes[user->priority].lossless ? name : NULL;
}

static void bind_lossy(struct edit *edit, const struct profile_user *user, const char *name)
{
	rebind(edit, user, name, "BUFFER_QUEUE",
	       port_of(edit, user)->queue_buffers[user->queue].key, "profile");
}

static void write_lossy(struct edit *edit, const struct profile_user *user)
{
	put_number(edit, user->kind, user->name, "size", (s64)user->wanted->buffer.reserved_bytes);
	write_limit(edit, user);
}

static struct sonic_entry group_of(struct edit *edit, const struct profile_user *user)
{
	return port_of(edit, user)->groups[port_of(edit, user)->group_of[user->queue]];
}

/* Only the dynamic buffer manager leaves a group with the profile that it was given. */
static bool is_dynamic(struct edit *edit)
{
	return sonic_table(database(edit), "LOSSLESS_TRAFFIC_PATTERN");
}

static const char *find_lossless(struct edit *edit, const struct profile_user *user)
{
	const char *name = name_in(edit, group_of(edit, user), "profile", user->kind);

	return user->wanted->lossless && user->had->lossless &&
			       (*name || (is_dynamic(edit) && group_of(edit, user).fields))
		       ? name
		       : NULL;
}

static void bind_lossless(struct edit *edit, const struct profile_user *user, const char *name)
{
	if (!*user->name) {
		put(edit, user->kind, name, "pool", "ingress_lossless_pool");
		put(edit, user->kind, name, "size", "0");
		put(edit, user->kind, name, "headroom_type", "dynamic");
		put_number(edit, user->kind, name, "dynamic_th",
			   nearest_exponent(user->had->buffer.alpha, -8, 7));
	}
	rebind(edit, user, name, "BUFFER_PG", group_of(edit, user).key, "profile");
}

static void write_lossless(struct edit *edit, const struct profile_user *user)
{
	const struct class_buffer *want = &user->wanted->buffer, *have = &user->had->buffer;
	struct sonic_entry profile = sonic_find(database(edit), user->kind, user->name);
	bool computed = !strcmp(json_get_text(profile.fields, "headroom_type"), "dynamic");
	bool holds_xoff =
		computed ? !edit->present.sw.headroom_pool_bytes
			 : sonic_bytes(database(edit), profile, "size") != have->reserved_bytes;

	write_limit(edit, user);
	if (!classes_differ(user->wanted, user->had, TOPIC_HEADROOM) ||
	    want->headroom_bytes == DERIVED)
		return;
	if (computed)
		put(edit, user->kind, user->name, "headroom_type", "static");
	if (want->headroom_bytes < have->headroom_bytes)
		export_warn(edit->export, "headroom shrinks below the switch's own, and too little "
					  "drops lossless frames");
	put_number(edit, user->kind, user->name, "size",
		   (s64)(want->reserved_bytes + holds_xoff * want->headroom_bytes));
	put_number(edit, user->kind, user->name, "xoff", (s64)want->headroom_bytes);
	put_number(edit, user->kind, user->name, "xon", (s64)want->xon_bytes);
	if (want->xon_offset_bytes != have->xon_offset_bytes)
		put_number(edit, user->kind, user->name, "xon_offset", (s64)want->xon_offset_bytes);
}

/* A new lossless priority needs keys such as Ethernet0|0-2 split, which no merge can do. */
static void write_pfc(struct edit *edit, const struct sonic_port *port, u8 wanted)
{
	u8 pauses = 0;

	if (wanted == port->lossless || !port->qos.fields)
		return;
	for (u32 i = 0; i < PRIORITIES; i++) {
		struct sonic_entry group = port->groups[port->group_of[i]];

		if (wanted & ~port->lossless & BIT(i) &&
		    (!group.fields || !sonic_group_has_headroom(edit->config.sonic, group)))
			edit_refuse(edit,
				    "to make priority %u of %s lossless, its priority group and "
				    "its queue's buffer must be laid out anew, which a merge "
				    "cannot do; change the switch's QoS templates",
				    i, port->name);
		pauses |= !!(wanted & BIT(i)) << port->pause_of[port->group_of[i]];
	}
	put(edit, "PORT_QOS_MAP", port->qos.key, "pfc_enable", list_bits(pauses, ",").text);
	warn_of_buffers(edit);
}

static void write_watchdog(struct edit *edit, const struct sonic_port *port,
			   const struct port_settings *settings)
{
	const struct watchdog_settings *want = &settings->watchdog;
	const char *key = port->watchdog.key ?: port->name;
	u64 poll_ms =
		max_u64(sonic_number(database(edit), sonic_find(database(edit), "PFC_WD", "GLOBAL"),
				     "POLL_INTERVAL", 1, 5000, 100),
			100);
	u8 watched = want->enabled ? want->priorities & port_lossless_priorities(settings) : 0;

	if (!port->qos.fields)
		return;
	if (!want->enabled || want->priorities != port->described->settings.watchdog.priorities ||
	    !port->described->settings.watchdog.enabled) {
		put(edit, "PORT_QOS_MAP", port->qos.key, "pfcwd_sw_enable",
		    list_bits(watched, ",").text);
		export_warn(edit->export, "a watchdog that is running may keep its queues until it "
					  "is stopped and started");
	}
	if (!want->enabled)
		return;
	put(edit, "PFC_WD", key, "action", word_for(watchdog_words, want->action));
	put_number(edit, "PFC_WD", key, "detection_time",
		   (s64)nearest(want->detection_ps, PS_PER_MS, poll_ms, 5000));
	put_number(edit, "PFC_WD", key, "restoration_time",
		   (s64)nearest(want->restoration_ps, PS_PER_MS, poll_ms, 60000));
	if (!sonic_find(database(edit), "PFC_WD", "GLOBAL").fields && !port->watchdog.fields)
		put(edit, "PFC_WD", "GLOBAL", "POLL_INTERVAL", "100");
}

/* By the difference, since what a size counts differs between chips. */
static void resize(struct edit *edit, struct sonic_entry pool, const char *field, u64 want_bytes,
		   u64 have_bytes)
{
	if (want_bytes == have_bytes || !want_bytes || !sonic_bytes(database(edit), pool, field))
		return;
	put_number(edit, "BUFFER_POOL", pool.key, field,
		   (s64)(sonic_bytes(database(edit), pool, field) + want_bytes - have_bytes));
	warn_of_buffers(edit);
}

static void write_pools(struct edit *edit)
{
	const struct switch_settings *want = &edit->wanted.sw, *have = &edit->present.sw;
	const struct sonic_switch *sw = edit->config.sonic;

	resize(edit, sw->ingress_pool, "xoff", want->headroom_pool_bytes,
	       have->headroom_pool_bytes);
	resize(edit, sw->ingress_pool, "size", want->pool_bytes, have->pool_bytes);
	if (have->lossy_pool_bytes)
		resize(edit, sw->lossy_pool, "size", want->lossy_pool_bytes,
		       have->lossy_pool_bytes);
}

static void write_changes(struct edit *edit)
{
	const struct profile_kind kinds[] = {
		{ "DSCP_TO_TC_MAP", TOPIC_MAPS, false, find_map, bind_map, write_map },
		{ "WRED_PROFILE", TOPIC_ECN, true, find_wred, bind_wred, write_wred },
		{ "SCHEDULER", TOPIC_SCHEDULER, true, find_scheduler, bind_scheduler,
		  write_scheduler },
		{ "BUFFER_PROFILE", TOPIC_LIMITS, true, find_lossy, bind_lossy, write_lossy },
		{ "BUFFER_PROFILE", TOPIC_LIMITS | TOPIC_HEADROOM, true, find_lossless,
		  is_dynamic(edit) ? bind_lossless : NULL, write_lossless },
	};

	write_pools(edit);
	FOR_PORTS(edit, have, want) {
		const struct sonic_port *port =
			&edit->config.sonic->ports[have - edit->present.ports];

		write_pfc(edit, port, port_lossless_priorities(&want->settings));
		if (ports_differ(&want->settings, &have->settings, TOPIC_WATCHDOG))
			write_watchdog(edit, port, &want->settings);
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		edit_profiles(edit, &kinds[i]);
	export_remark(edit->export,
		      "merge this with `config load`, and keep it with `config save`");
}

static void print(json_t *lines, FILE *out)
{
	json_auto_t *tables = json_object();
	json_t *line;
	size_t i;

	json_array_foreach(lines, i, line) {
		CLEANUP(freep) char *copy = xstrdup(json_string_value(line));
		char *rest = copy;
		json_t *table = json_child(tables, strsep(&rest, "\t"));
		json_t *entry = json_child(table, strsep(&rest, "\t"));
		const char *field = strsep(&rest, "\t");

		json_set_text(entry, field, rest);
	}
	json_dumpf(tables, out, JSON_INDENT(4));
	fputc('\n', out);
}

static void print_undo(json_t *lines, FILE *out)
{
	json_t *line;
	size_t i;

	json_array_foreach(lines, i, line) {
		CLEANUP(freep) char *copy = xstrdup(json_string_value(line));

		fputs("sonic-db-cli CONFIG_DB", out);
		for (char *rest = copy; rest;) {
			fputc(' ', out);
			shell_write_word(strsep(&rest, "\t"), out);
		}
		fputc('\n', out);
	}
}

const struct dialect sonic_dialect = { "sonic", .write = write_changes, .print = print,
				       .print_undo = print_undo };
