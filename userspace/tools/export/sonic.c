// SPDX-License-Identifier: MIT
/* A whole switch as CONFIG_DB tables, for when its configuration is not at hand. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "lab/document/tree.h"
#include "lab/limits.h"
#include "tools/device/fields.h"
#include "tools/export/target.h"

#define INGRESS_POOL "ingress_lossless_pool"
#define EGRESS_POOL "egress_lossless_pool"
#define LOSSY_POOL "egress_lossy_pool"
#define STOCK_LOSSLESS_WEIGHT 15
#define STOCK_LOSSY_WEIGHT 14

struct config_db {
	struct export *export;
	json_t *tables;
	const char *layout; /* the lab's `device_tables`; NULL unless it was imported */
	json_t *pools;	    /* that the device has, or else that the lab needs */
};

/* CONFIG_DB holds only text. */
static void put_number(json_t *entry, const char *field, s64 number)
{
	json_object_set_new(entry, field, json_sprintf("%lld", (long long)number));
}

/* Takes over `entry`, and gives its name, which equal entries share. */
static const char *intern(struct config_db *db, const char *table_name, const char *prefix,
			  json_t *entry)
{
	json_t *entries = json_child(db->tables, table_name), *other;
	CLEANUP(freep) char *made = xasprintf("%s_%zu", prefix, json_object_size(entries) + 1);
	const char *name;

	json_object_foreach(entries, name, other)
		if (json_equal(entry, other)) {
			json_decref(entry);
			return name;
		}
	json_object_set_new(entries, made, entry);
	return json_object_iter_key(json_object_iter_at(entries, made));
}

static const char *intern_map(struct config_db *db, const char *table_name, const u8 *values,
			      u32 count)
{
	json_t *map = json_object();

	for (u32 i = 0; i < count; i++)
		put_number(map, spell_number(i).text, values[i]);
	return intern(db, table_name, "rocelab", map);
}

/* A limit's kind must be its pool's, and only a profile's use of a pool puts it in the output. */
static json_t *new_profile(struct config_db *db, const char *pool, u64 size_bytes,
			   const struct class_buffer *buffer)
{
	json_t *profile = json_pack("{ss}", "pool", pool),
	       *entry = json_object_get(db->pools, pool);
	double pool_bytes = (double)db->export->node->sw.pool_bytes,
	       limit_bytes = (double)buffer->static_bytes;
	double alpha = buffer->alpha;

	json_object_set(json_child(db->tables, "BUFFER_POOL"), pool, entry);
	put_number(profile, "size", (s64)size_bytes);
	if (alpha == 0 && strcmp(json_get_text(entry, "mode"), "static") != 0) {
		alpha = limit_bytes >= pool_bytes
				? 128
				: ldexp(1,
					nearest_exponent(limit_bytes / (pool_bytes - limit_bytes),
							 -8, 7));
		if (limit_bytes < pool_bytes)
			export_cannot(db->export,
				      "a static limit of %s in a dynamic pool: written as alpha %s",
				      spell_bytes(buffer->static_bytes).text,
				      spell_number(alpha).text);
	}
	if (alpha > 0) {
		put_number(profile, "dynamic_th", export_alpha_exponent(db->export, alpha, -8, 7));
		return profile;
	}
	if (!buffer->static_bytes)
		export_cannot(db->export,
			      "a static limit of 0, which SONiC reads as no limit: written as 1");
	put_number(profile, "static_th",
		   buffer->static_bytes == LAB_MAX_BUFFER_BYTES
			   ? 0
			   : (s64)max_u64(buffer->static_bytes, 1));
	return profile;
}

/* No field holds the cell that the sizes were chosen for, so the name does. */
static const char *intern_profile(struct config_db *db, const char *use, json_t *profile)
{
	CLEANUP(freep)
	char *prefix = xasprintf("rocelab_cell%u_%s", db->export->node->sw.cell_bytes, use);

	return intern(db, "BUFFER_PROFILE", prefix, profile);
}

/* buffermgr binds every lossless group to the profile of this name whenever a port changes. */
static const char *group_profile(struct config_db *db, u32 index, const struct class_buffer *buffer)
{
	struct export *export = db->export;
	bool shared = export->node->sw.headroom_pool_bytes;
	CLEANUP(freep)
	char *name = xasprintf("pg_lossless_%llu_%llum_profile",
			       export_link(export, index)->speed_bps / BPS_PER_MBPS,
			       max_u64(export_cable_m(export, index), 1));
	json_t *profile, *other;

	if (buffer->headroom_auto && buffer->alpha == 1)
		return NULL;
	if (buffer->headroom_auto)
		export_warn(export, "a profile cannot have an alpha without headroom, so the lab's "
				    "automatic headroom replaces the vendor's");
	profile =
		new_profile(db, INGRESS_POOL,
			    buffer->reserved_bytes + (shared ? 0 : buffer->headroom_bytes), buffer);
	put_number(profile, "xoff", (s64)buffer->headroom_bytes);
	put_number(profile, "xon", (s64)buffer->xon_bytes);
	put_number(profile, "xon_offset", (s64)buffer->xon_offset_bytes);
	/* The dynamic buffer manager, which sizes the pools itself, keeps such names for its own.
	 */
	if (db->layout && !json_object_get(json_object_get(db->pools, INGRESS_POOL), "size") &&
	    strstr(db->layout, INGRESS_POOL))
		return intern_profile(db, "pg_lossless", profile);
	other = json_object_get(json_child(db->tables, "BUFFER_PROFILE"), name);
	if (other && !json_equal(other, profile)) {
		export_warn(export,
			    "lossless groups of one speed and cable differ, and SONiC will rebind "
			    "them all to %s at the next port change or restart",
			    name);
		return intern_profile(db, "pg_lossless", profile);
	}
	json_object_set_new(json_child(db->tables, "BUFFER_PROFILE"), name, profile);
	return json_object_iter_key(
		json_object_iter_at(json_child(db->tables, "BUFFER_PROFILE"), name));
}

/* A lab limits a class on one side only, so the other side stays as the device has it. */
static const char *queue_profile(struct config_db *db, const struct class_settings *class)
{
	bool own_pool = db->export->node->sw.lossy_pool_bytes;

	if (class->lossless ||
	    (class->buffer.alpha == 1 && !class->buffer.reserved_bytes && !own_pool))
		return NULL;
	return intern_profile(db, "egress_lossy",
			      new_profile(db, own_pool ? LOSSY_POOL : EGRESS_POOL,
					  class->buffer.reserved_bytes, &class->buffer));
}

static struct phrase spell_span(u32 first, u32 last)
{
	struct phrase span;

	snprintf(span.text, sizeof(span.text), first == last ? "%u" : "%u-%u", first, last);
	return span;
}

static bool has_span(const char *spans, u32 first, u32 last)
{
	CLEANUP(freep) char *padded = xasprintf("%s ", spans);
	CLEANUP(freep) char *span = xasprintf(" %s ", spell_span(first, last).text);

	return strstr(padded, span);
}

/* Neighbours with one profile share a key, such as Ethernet0|3-4, but only one of `spans`. */
static void bind_profiles(struct config_db *db, const char *table_name, const char *port,
			  const char *const profiles[PRIORITIES], const char *spans)
{
	for (u32 first = 0, last = 0; first < PRIORITIES; first = ++last) {
		CLEANUP(freep) char *key = NULL;

		while (last + 1 < PRIORITIES && profiles[last + 1] == profiles[first])
			last++;
		while (spans && last > first && !has_span(spans, first, last))
			last--;
		key = xasprintf("%s|%s", port, spell_span(first, last).text);
		if (profiles[first])
			json_object_set_new(json_child(db->tables, table_name), key,
					    json_pack("{ss}", "profile", profiles[first]));
	}
}

/* Lossy classes all enter the group of the first of them. */
static void map_groups(const struct port_settings *port, u8 groups[PRIORITIES])
{
	u32 lossy = __builtin_ctz(~(u32)port_lossless_priorities(port));

	for (u32 i = 0; i < PRIORITIES; i++)
		groups[i] = port->classes[i].lossless ? i : lossy;
}

static void put_buffers(struct config_db *db, u32 index, const struct port_settings *port)
{
	const char *name = db->export->port_names.names[index];
	const char *spans = db->layout ? strstr(db->layout, "queues ") : NULL;
	const char *by_group[PRIORITIES] = { 0 }, *by_queue[PRIORITIES] = { 0 };

	for (u32 i = 0; i < PRIORITIES; i++) {
		const struct class_settings *class = &port->classes[i];

		if (class->lossless)
			by_group[i] = group_profile(db, index, &class->buffer);
		/* Stock files leave queue 7 alone. */
		else if (i < PRIORITIES - 1 || class->buffer.alpha != 1 ||
			 class->buffer.reserved_bytes)
			by_queue[i] = queue_profile(db, class);
	}
	bind_profiles(db, "BUFFER_PG", name, by_group, NULL);
	bind_profiles(db, "BUFFER_QUEUE", name, by_queue, spans ?: " 0-2 3-4 5-6");
}

static void put_maps(struct config_db *db, const char *name, const struct port_settings *port)
{
	static const u8 same[PRIORITIES] = { 0, 1, 2, 3, 4, 5, 6, 7 };
	struct phrase lossless = list_bits(port_lossless_priorities(port), ",");
	json_t *entry = json_object();
	u8 groups[PRIORITIES];

	map_groups(port, groups);
	if (port->trust_pcp) {
		json_set_text(entry, "dot1p_to_tc_map",
			      intern_map(db, "DOT1P_TO_TC_MAP", port->pcp_to_priority, PRIORITIES));
		export_cannot(db->export, "dscp_map for untagged frames on a port that trusts PCP");
	} else {
		json_set_text(
			entry, "dscp_to_tc_map",
			intern_map(db, "DSCP_TO_TC_MAP", port->dscp_to_priority, DSCP_VALUES));
	}
	json_set_text(entry, "tc_to_queue_map",
		      intern_map(db, "TC_TO_QUEUE_MAP", same, PRIORITIES));
	json_set_text(entry, "tc_to_pg_map",
		      intern_map(db, "TC_TO_PRIORITY_GROUP_MAP", groups, PRIORITIES));
	json_set_text(entry, "pfc_to_queue_map",
		      intern_map(db, "MAP_PFC_PRIORITY_TO_QUEUE", same, PRIORITIES));
	json_set_text(entry, "pfc_enable", lossless.text);
	if (port->watchdog.enabled)
		json_set_text(
			entry, "pfcwd_sw_enable",
			list_bits(port_lossless_priorities(port) & port->watchdog.priorities, ",")
				.text);
	json_object_set_new(json_child(db->tables, "PORT_QOS_MAP"), name, entry);
}

static const char *wred_profile(struct config_db *db, const struct class_ecn *ecn)
{
	json_t *profile = json_pack("{ss ss}", "ecn", "ecn_green", "wred_green_enable",
				    ecn->drop_non_ect ? "true" : "false");

	export_check_kmax(db->export, ecn, db->export->node->sw.buffer_bytes);
	/* SAI takes 0 as the whole buffer. */
	put_number(profile, "green_min_threshold",
		   (s64)export_whole(db->export, "ecn.kmin", ecn->kmin_bytes, 1, "B", 1,
				     LAB_MAX_BUFFER_BYTES));
	put_number(profile, "green_max_threshold", (s64)max_u64(ecn->kmax_bytes, 1));
	put_number(profile, "green_drop_probability", export_pmax_percent(db->export, ecn));
	if (!ecn->drop_non_ect)
		export_remark(
			db->export,
			"wred_green_enable is false, to forward what cannot be marked; SONiC's "
			"own files set it to true, and a chip may need that in order to mark");
	return intern(db, "WRED_PROFILE", "rocelab", profile);
}

static void put_queue(struct config_db *db, const char *name, u32 priority,
		      const struct class_settings *class)
{
	CLEANUP(freep) char *key = xasprintf("%s|%u", name, priority);
	json_auto_t *queue = json_object();

	if (class->strict || class->weight != 1) {
		json_t *scheduler = json_pack("{ss}", "type", class->strict ? "STRICT" : "DWRR");

		if (class->weight != 1)
			put_number(scheduler, "weight", class->weight);
		json_set_text(queue, "scheduler", intern(db, "SCHEDULER", "rocelab", scheduler));
	}
	if (class->ecn.enabled)
		json_set_text(queue, "wred_profile", wred_profile(db, &class->ecn));
	if (json_object_size(queue))
		json_object_set(json_child(db->tables, "QUEUE"), key, queue);
}

static void put_watchdog(struct config_db *db, const char *name, const struct port_settings *port)
{
	json_t *entry =
		json_pack("{ss}", "action", word_for(watchdog_words, port->watchdog.action));

	put_number(entry, "detection_time",
		   (s64)export_whole(db->export, "watchdog.detection", port->watchdog.detection_ps,
				     PS_PER_MS, "ms", 100, 5000));
	put_number(entry, "restoration_time",
		   (s64)export_whole(db->export, "watchdog.restoration",
				     port->watchdog.restoration_ps, PS_PER_MS, "ms", 100, 60000));
	json_object_set_new(json_child(db->tables, "PFC_WD"), "GLOBAL",
			    json_pack("{ss}", "POLL_INTERVAL", "100"));
	json_object_set_new(json_child(db->tables, "PFC_WD"), name, entry);
}

static void put_port(struct config_db *db, u32 index)
{
	struct export *export = db->export;
	const char *name = export->port_names.names[index];
	struct port_settings port = *export_port(export, index), stock = port;
	json_t *cables;

	for (u32 i = 0; i < PRIORITIES; i++) {
		stock.classes[i].strict = false;
		stock.classes[i].weight = i == PRIORITIES - 1	     ? 1
					  : port.classes[i].lossless ? STOCK_LOSSLESS_WEIGHT
								     : STOCK_LOSSY_WEIGHT;
		stock.classes[i].ecn.enabled &= port.classes[i].lossless;
	}
	export_leave_port(export, &port, &stock);
	put_maps(db, name, &port);
	put_buffers(db, index, &port);
	for (u32 i = 0; i < PRIORITIES; i++)
		put_queue(db, name, i, &port.classes[i]);
	if (port.watchdog.enabled)
		put_watchdog(db, name, &port);
	if (db->layout ? !strstr(db->layout, "cables") : !export_mentions(export, "cable"))
		return;
	cables = json_child(json_child(db->tables, "CABLE_LENGTH"), "AZURE");
	/* A cable of 0m would have no lossless group. */
	json_object_set_new(cables, name,
			    json_sprintf("%llum", max_u64(export_cable_m(export, index),
							  !!port_lossless_priorities(&port))));
}

static bool has_alpha(const struct export *export, bool lossless)
{
	for (u32 i = 0; i < export->node->port_count * PRIORITIES; i++) {
		const struct class_settings *class =
			&export_port(export, i / PRIORITIES)->classes[i % PRIORITIES];

		if (class->lossless == lossless && class->buffer.alpha > 0)
			return true;
	}
	return false;
}

/* As the imported switch had it, with a size of 0 for none; or -1 if it had no such pool. */
static s64 imported_pool(const struct config_db *db, const char *name, char mode[8])
{
	CLEANUP(freep) char *start = xasprintf("pool %s ", name);
	const char *at = db->layout ? strstr(db->layout, start) : NULL;
	char size[20];

	if (!at || sscanf(at + strlen(start), "%*s %7[a-z] %19[0-9]", mode, size) != 2)
		return -1;
	return strtoll(size, NULL, 10);
}

/* A size of 0 is left out, and so is that of a pool which the imported switch sizes itself. */
static json_t *plan_pool(struct config_db *db, const char *name, bool dynamic, u64 size_bytes)
{
	char mode[8];
	s64 imported_bytes = imported_pool(db, name, mode);
	json_t *pool = json_pack(
		"{ss ss}", "type", strcmp(name, INGRESS_POOL) ? "egress" : "ingress", "mode",
		(imported_bytes < 0 ? dynamic : strcmp(mode, "static") != 0) ? "dynamic"
									     : "static");

	if (size_bytes && imported_bytes)
		put_number(pool, "size", (s64)size_bytes);
	json_object_set_new(db->pools, name, pool);
	if (imported_bytes >= 0 || (size_bytes && !db->layout))
		json_object_set(json_child(db->tables, "BUFFER_POOL"), name, pool);
	return pool;
}

static void plan_pools(struct config_db *db)
{
	const struct export *export = db->export;
	const struct switch_settings *sw = &export->node->sw;
	char mode[8];
	s64 ingress_bytes = imported_pool(db, INGRESS_POOL, mode),
	    egress_bytes = imported_pool(db, EGRESS_POOL, mode);
	/* As the importer has it. */
	bool holds_xoff = egress_bytes > 0 && ingress_bytes >= egress_bytes &&
			  (u64)ingress_bytes > sw->headroom_pool_bytes;
	bool sized = !sw->size_auto || !sw->pool_auto;
	json_t *ingress = plan_pool(
		db, INGRESS_POOL, has_alpha(export, true) || !export_mentions(export, "static"),
		sized * (sw->pool_bytes + holds_xoff * sw->headroom_pool_bytes));

	if (sw->headroom_pool_bytes) {
		put_number(ingress, "xoff", (s64)sw->headroom_pool_bytes);
		json_object_set(json_child(db->tables, "BUFFER_POOL"), INGRESS_POOL, ingress);
	}
	plan_pool(db, EGRESS_POOL, !sw->lossy_pool_bytes && has_alpha(export, false),
		  egress_bytes > 0 ? (u64)egress_bytes : sized * sw->buffer_bytes);
	if (sw->lossy_pool_bytes)
		plan_pool(db, LOSSY_POOL, has_alpha(export, false), sw->lossy_pool_bytes);
}

int export_sonic(struct export *export, FILE *out)
{
	const struct balancing_settings *balancing = &export->node->sw.balancing;
	const struct doc_node *layout = node_get(export->lab->doc->root, "device_tables");
	json_auto_t *tables = json_object(), *pools = json_object();
	struct config_db db = { export, tables, layout ? layout->text : NULL, pools };

	plan_pools(&db);
	for (u32 i = 0; i < export->node->port_count; i++)
		put_port(&db, i);
	if (balancing->mode != BALANCE_ECMP || balancing->hash_qp || balancing->weighted)
		export_cannot(export, "load_balancing");
	export_warn(export, "these tables were made without the switch's own, and rebind its maps, "
			    "queues and buffers; for a switch in service, use --against");
	export_remark(export, "speeds and MTUs are left alone, and a lossless profile applies only "
			      "where a port's speed and cable are those in its name");
	json_dumpf(tables, out, JSON_INDENT(4));
	fputc('\n', out);
	return 0;
}
