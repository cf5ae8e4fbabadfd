// SPDX-License-Identifier: MIT
/* A SONiC port's maps, PFC, WRED, schedulers and watchdog. */
#include <string.h>

#include "base/json.h"
#include "lab/limits.h"
#include "tools/import/sonic.h"

#define ASSUMED_BUFFER_BYTES (32 << 20)
#define STOCK_LOSSLESS (BIT(3) | BIT(4))

bool sonic_is_stock(struct sonic_switch *sw)
{
	return !sonic_table(&sw->db, "PORT_QOS_MAP") && !sonic_table(&sw->db, "QUEUE");
}

/* As in SAI, a map sends whatever it does not list to 0. Gives false if there is no map. */
static bool read_map(struct sonic_switch *sw, struct sonic_entry from, const char *field,
		     const char *table, u32 most, u8 map[SONIC_MAP_SIZE])
{
	struct sonic_entry entry = sonic_follow(&sw->db, from, field, table);
	const char *key;
	json_t *value;
	u64 bits;

	for (u32 i = 0; i < SONIC_MAP_SIZE; i++)
		map[i] = entry.fields || i > most ? 0 : i;
	json_object_foreach(entry.fields, key, value) {
		if (!sonic_parse_indexes(key, &bits) || bits & (bits - 1)) {
			sonic_refuse(&sw->db, entry, key, "a map's keys are numbers from 0 to 63");
			break;
		}
		map[__builtin_ctzll(bits)] = sonic_number(&sw->db, entry, key, 0, most, 0);
	}
	return entry.fields;
}

static void assume_dscp_map(struct sonic_switch *sw, bool by_pcp, u8 classes[SONIC_MAP_SIZE])
{
	static const u8 stock[][2] = {
		{ 3, 3 }, { 4, 4 }, { 5, 2 }, { 8, 0 }, { 46, 5 }, { 48, 6 }
	};

	memset(classes, sonic_is_stock(sw), SONIC_MAP_SIZE);
	if (sonic_is_stock(sw)) {
		for (size_t i = 0; i < ARRAY_SIZE(stock); i++)
			classes[stock[i][0]] = stock[i][1];
		note_assumed(sw->import,
			     "no QoS tables, so SONiC's stock DSCP map: 3 and 4 to "
			     "themselves, 5 to 2, 8 to 0, 46 to 5, 48 to 6, the rest to 1");
	} else if (by_pcp) {
		for (u32 i = 0; i < SONIC_MAP_SIZE; i++)
			classes[i] = i / 8;
		note_assumed(sw->import, "where a port has only a dot1p map, untagged frames go by "
					 "DSCP / 8, since built-in hosts send no tags");
	} else {
		note_assumed(sw->import, "a port without a DSCP map puts everything in class 0");
	}
}

/* A queue takes the priority group of a traffic class that feeds it, its namesake if that does. */
static void choose_groups(struct sonic_switch *sw, struct sonic_port *port, const u8 *dscp_to_class,
			  const u8 *to_queue, const u8 *to_group)
{
	for (u32 queue = 0; queue < PRIORITIES; queue++) {
		u32 class = queue;

		for (u32 dscp = DSCP_VALUES; dscp--;)
			if (to_queue[dscp_to_class[dscp]] == queue) {
				class = dscp_to_class[dscp];
				if (class == queue)
					break;
			}
		port->group_of[queue] = to_queue[class] == queue ? to_group[class] : queue;
	}
	for (u32 dscp = 0; dscp < DSCP_VALUES; dscp++) {
		u8 class = dscp_to_class[dscp], queue = to_queue[class];

		if (to_group[class] != port->group_of[queue])
			note_not_modelled(
				sw->import,
				"class %u in priority group %u: it follows its queue, %u, "
				"into group %u",
				class, to_group[class], queue, port->group_of[queue]);
	}
}

static void read_maps(struct sonic_switch *sw, struct sonic_port *port)
{
	u8 by_dscp[SONIC_MAP_SIZE], by_pcp[SONIC_MAP_SIZE];
	u8 *to_queue = port->class_to_queue, *to_group = port->class_to_group;
	struct port_settings *settings = &port->described->settings;
	bool pcp = read_map(sw, port->qos, "dot1p_to_tc_map", "DOT1P_TO_TC_MAP", SONIC_MAP_SIZE - 1,
			    by_pcp);
	bool dscp = read_map(sw, port->qos, "dscp_to_tc_map", "DSCP_TO_TC_MAP", SONIC_MAP_SIZE - 1,
			     by_dscp);

	if (!dscp && !read_map(sw, sonic_find(&sw->db, "PORT_QOS_MAP", "global"), "dscp_to_tc_map",
			       "DSCP_TO_TC_MAP", SONIC_MAP_SIZE - 1, by_dscp))
		assume_dscp_map(sw, pcp, by_dscp);
	read_map(sw, port->qos, "tc_to_queue_map", "TC_TO_QUEUE_MAP", PRIORITIES - 1, to_queue);
	if (!read_map(sw, port->qos, "tc_to_pg_map", "TC_TO_PRIORITY_GROUP_MAP", PRIORITIES - 1,
		      to_group) ||
	    !sonic_has(port->qos, "tc_to_queue_map"))
		note_assumed(sw->import,
			     "without a map, class N uses queue N and priority group N");
	choose_groups(sw, port, by_dscp, to_queue, to_group);
	for (u32 i = 0; i < DSCP_VALUES; i++)
		settings->dscp_to_priority[i] = to_queue[by_dscp[i]];
	settings->trust_pcp = pcp && !dscp;
	for (u32 i = 0; settings->trust_pcp && i < PRIORITIES; i++)
		settings->pcp_to_priority[i] = to_queue[by_pcp[i]];
	if (pcp && dscp)
		note_not_modelled(sw->import,
				  "a dot1p map beside a DSCP map: IP packets go by DSCP");
}

static u8 read_priorities(struct sonic_switch *sw, struct sonic_entry entry, const char *field)
{
	const char *text = sonic_text(&sw->db, entry, field);
	u64 bits = 0;

	if (text && *text && (!sonic_parse_indexes(text, &bits) || bits >> PRIORITIES))
		sonic_refuse(&sw->db, entry, field,
			     "'%.40s' is not a list of priorities from 0 to 7, such as 3,4", text);
	return bits;
}

static u8 assume_pfc(struct sonic_switch *sw, const struct sonic_port *port)
{
	u8 bits = 0;

	for (u32 i = 0; i < PRIORITIES; i++)
		if (port->groups[i].fields
			    ? sonic_group_has_headroom(sw, port->groups[i])
			    : !!strstr(json_get_text(port->queue_buffers[i].fields, "profile"),
				       "lossless"))
			bits |= BIT(i);
	note_assumed(sw->import, "no PORT_QOS_MAP, so PFC is on %s",
		     bits ? "wherever the buffer profiles are lossless ones"
			  : "3 and 4, as SONiC ships");
	return bits ?: STOCK_LOSSLESS;
}

static bool has_profile(struct sonic_switch *sw, struct sonic_entry group)
{
	return sonic_follow(&sw->db, group, "profile", "BUFFER_PROFILE").fields;
}

/* The groups that send pauses. A priority that pfc_to_pg_map leaves out has its namesake. */
static u8 pausing_groups(struct sonic_switch *sw, struct sonic_port *port, u8 priorities)
{
	struct sonic_entry map = sonic_follow(&sw->db, port->qos, "pfc_to_pg_map",
					      "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP");
	u8 groups = 0;

	for (u32 i = 0; i < PRIORITIES; i++)
		port->pause_of[i] = i;
	for (u32 i = 0; i < PRIORITIES; i++) {
		u32 group = sonic_number(&sw->db, map, (char[]){ (char)('0' + i), 0 }, 0,
					 PRIORITIES - 1, i);

		if (priorities & BIT(i) || (group != i && !(groups & BIT(group))))
			port->pause_of[group] = i;
		groups |= priorities & BIT(i) ? BIT(group) : 0;
	}
	return groups;
}

/* A queue is lossless if its traffic enters a group that pauses, with headroom or without. */
static void read_pfc(struct sonic_switch *sw, struct sonic_port *port)
{
	u8 enabled = pausing_groups(sw, port,
				    sonic_table(&sw->db, "PORT_QOS_MAP")
					    ? read_priorities(sw, port->qos, "pfc_enable")
					    : assume_pfc(sw, port));
	u8 paused_queue[SONIC_MAP_SIZE];

	read_map(sw, port->qos, "pfc_to_queue_map", "MAP_PFC_PRIORITY_TO_QUEUE", PRIORITIES - 1,
		 paused_queue);
	for (u32 queue = 0; queue < PRIORITIES; queue++) {
		u32 group = port->group_of[queue], pause = port->pause_of[group];
		bool given = port->groups[group].fields;
		bool headroom = given && sonic_group_has_headroom(sw, port->groups[group]);

		if (enabled & BIT(group) && port->no_cable && !has_profile(sw, port->groups[group]))
			note_assumed(sw->import,
				     "queue %u is lossy where the cable is 0m, for which "
				     "SONiC makes no lossless group",
				     queue);
		else if (enabled & BIT(group))
			port->lossless |= BIT(queue);
		else if (headroom || (enabled & BIT(queue) && port->pause_of[queue] == queue))
			note_assumed(sw->import,
				     "queue %u is lossy where its priority group, %u, is not in "
				     "pfc_enable",
				     queue, group);
		if (port->lossless & BIT(queue) && given && !headroom)
			note_assumed(sw->import,
				     "queue %u pauses with NO HEADROOM where its priority group, "
				     "%u, has a profile without xoff",
				     queue, group);
		if (port->lossless & BIT(queue) && (pause != queue || paused_queue[pause] != queue))
			note_not_modelled(
				sw->import,
				"lossless queue %u in priority group %u, whose pauses stop "
				"queue %u: here all three are priority %u",
				queue, group, paused_queue[pause], queue);
	}
}

/* SAI takes a threshold of 0 as the whole buffer. */
static u64 read_threshold(struct sonic_switch *sw, struct sonic_entry wred, const char *field,
			  s64 fallback)
{
	u64 bytes = sonic_number(&sw->db, wred, field, 0, LAB_MAX_BUFFER_BYTES, fallback);

	if (bytes || !sonic_has(wred, field))
		return bytes;
	note_assumed(sw->import, "a %s of 0 is the whole buffer, as in SAI", field);
	return sonic_largest_pool_bytes(sw) ?: ASSUMED_BUFFER_BYTES;
}

static struct class_ecn assume_wred(struct sonic_switch *sw)
{
	struct sonic_entry wred = sonic_find(&sw->db, "WRED_PROFILE", SONIC_STOCK_WRED);

	note_assumed(sw->import, "no QoS tables, so lossless queues mark by " SONIC_STOCK_WRED
				 ", which SONiC's template sets to 1MiB, 2MiB, 5%%");
	return (struct class_ecn){
		.enabled = true,
		.drop_non_ect = sonic_choice(&sw->db, wred, "wred_green_enable", "false|true", 1),
		.kmin_bytes = read_threshold(sw, wred, "green_min_threshold", 1 << 20),
		.kmax_bytes = read_threshold(sw, wred, "green_max_threshold", 2 << 20),
		.pmax = (double)sonic_number(&sw->db, wred, "green_drop_probability", 0, 100, 5) /
			100,
	};
}

/* Without a policer every packet is green, so the other colours' fields have no effect. */
static struct class_ecn read_wred(struct sonic_switch *sw, struct sonic_entry queue)
{
	struct sonic_db *db = &sw->db;
	struct sonic_entry wred = sonic_follow(db, queue, "wred_profile", "WRED_PROFILE");
	bool marks = sonic_choice(db, wred, "ecn",
				  "ecn_all|ecn_green|ecn_green_yellow|ecn_green_red|ecn_none|ecn_"
				  "yellow|ecn_red|ecn_yellow_red",
				  4) < 4;
	bool drops = sonic_choice(db, wred, "wred_green_enable", "false|true", 0);
	u64 kmin = read_threshold(sw, wred, "green_min_threshold", 0);
	u64 kmax = read_threshold(sw, wred, "green_max_threshold", 0);
	s64 percent = sonic_number(db, wred, "green_drop_probability", 0, 100, 100);
	const char *field;
	json_t *value;

	json_object_foreach(wred.fields, field, value)
		if (strstr(field, "yellow_") || strstr(field, "_red_") ||
		    strstr(field, "red_") == field) {
			sonic_text(db, wred, field);
			note_not_modelled(sw->import,
					  "WRED's yellow and red: every packet is green");
		}
	if (!marks && drops)
		note_not_modelled(
			sw->import,
			"WRED_PROFILE %.60s drops without marking: its queues drop only when full",
			wred.key);
	if (!marks)
		return (struct class_ecn){ 0 };
	if (!sonic_number(db, wred, "green_min_threshold", 0, LAB_MAX_BUFFER_BYTES, 1))
		kmax = max_u64(kmin, kmax);
	if (!kmin || kmin > kmax)
		sonic_refuse(db, wred, "green_min_threshold",
			     "marking needs this, and a green_max_threshold that is no lower");
	if (!sonic_has(wred, "green_drop_probability"))
		note_assumed(sw->import,
			     "a missing green_drop_probability is 100, SONiC's default");
	return (struct class_ecn){ .enabled = true,
				   .drop_non_ect = drops,
				   .kmin_bytes = kmin,
				   .kmax_bytes = kmax,
				   .pmax = (double)percent / 100 };
}

static void read_scheduler(struct sonic_switch *sw, struct sonic_port *port, u32 queue)
{
	enum {
		DWRR,
		WRR,
		STRICT
	};
	struct sonic_entry entry =
		sonic_follow(&sw->db, port->queues[queue], "scheduler", "SCHEDULER");
	int type = sonic_choice(&sw->db, entry, "type", "DWRR|WRR|STRICT", DWRR);
	struct class_settings *class = &port->described->settings.classes[queue];

	if (type != STRICT && !sonic_has(entry, "weight"))
		note_assumed(sw->import,
			     "a queue without a scheduler or weight is DWRR, with weight 1");
	if (type == WRR)
		note_not_modelled(sw->import, "WRR's counting of packets: weights share bytes");
	class->weight = sonic_number(&sw->db, entry, "weight", 1, 100, 1);
	class->strict = type == STRICT;
}

static void read_watchdog(struct sonic_switch *sw, struct sonic_port *port)
{
	static const enum watchdog_action actions[] = { WATCHDOG_DROP, WATCHDOG_FORWARD,
							WATCHDOG_ALERT };
	struct sonic_db *db = &sw->db;
	struct sonic_entry entry = port->watchdog;
	struct watchdog_settings *watchdog = &port->described->settings.watchdog;
	u8 watched = read_priorities(sw, port->qos, "pfcwd_sw_enable");
	u64 detection_ms = sonic_number(db, entry, "detection_time", 1, 60000, 0);
	u64 restoration_ms =
		sonic_number(db, entry, "restoration_time", 1, 600000, 2 * (s64)detection_ms);
	int action = sonic_choice(db, entry, "action", "drop|forward|alert", 0);

	if (!entry.fields)
		return;
	if (!detection_ms)
		sonic_refuse(db, entry, NULL, "detection_time is missing");
	if (!sonic_has(entry, "restoration_time"))
		note_assumed(sw->import, "a missing restoration_time is twice the detection_time");
	if (sonic_text(db, sonic_find(db, "PFC_WD", "GLOBAL"), "POLL_INTERVAL"))
		note_not_modelled(sw->import,
				  "PFC_WD POLL_INTERVAL: the watchdog's times are exact");
	if (sonic_has(port->qos, "pfcwd_sw_enable") && port->lossless & ~watched)
		watchdog->priorities = watched;
	watchdog->enabled = watched || !sonic_has(port->qos, "pfcwd_sw_enable");
	watchdog->detection_ps = detection_ms * PS_PER_MS;
	watchdog->restoration_ps = restoration_ms * PS_PER_MS;
	watchdog->action = actions[action];
}

void sonic_read_classes(struct sonic_switch *sw, struct sonic_port *port)
{
	read_maps(sw, port);
	read_pfc(sw, port);
	for (u32 i = 0; i < PRIORITIES; i++) {
		port->described->settings.classes[i].ecn =
			sonic_is_stock(sw) && port->lossless & BIT(i)
				? assume_wred(sw)
				: read_wred(sw, port->queues[i]);
		read_scheduler(sw, port, i);
	}
	read_watchdog(sw, port);
}
