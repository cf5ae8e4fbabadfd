/* SPDX-License-Identifier: MIT */
/* One SONiC switch, as the parts of its importer pass it along. */
#pragma once

#include "tools/import/sonic_db.h"

#define SONIC_MAP_SIZE 64
#define SONIC_STOCK_WRED "AZURE_LOSSLESS"

struct sonic_port {
	const char *name;
	/* The entries that apply to it. */
	struct sonic_entry port, qos, watchdog;
	struct sonic_entry groups[PRIORITIES], queue_buffers[PRIORITIES], queues[PRIORITIES];

	/* What is read goes here. A lab's priority is SONiC's queue. */
	struct device_port *described;
	u8 class_to_queue[SONIC_MAP_SIZE], class_to_group[SONIC_MAP_SIZE];
	u8 group_of[PRIORITIES];
	u8 pause_of[PRIORITIES]; /* the PFC priority of each group */
	u8 lossless;		 /* a bit for each priority */
	bool no_cable;		 /* its length is 0m, for which SONiC makes no lossless group */
};

struct sonic_switch {
	struct sonic_db db;
	struct config *config;
	struct device *device;
	struct import *import;
	json_t *names; /* every port that any table names; it owns their names */
	struct sonic_port *ports;
	u32 port_count;
	u64 cell_bytes;
	/* The pools that the lossless groups, lossless queues and lossy queues use. */
	struct sonic_entry ingress_pool, egress_pool, lossy_pool;
};

/* These run in this order. Each leaves a fault in sw->db. */
void sonic_find_ports(struct sonic_switch *sw);
void sonic_choose_cell(struct sonic_switch *sw);
void sonic_read_classes(struct sonic_switch *sw, struct sonic_port *port);
void sonic_read_buffers(struct sonic_switch *sw, struct sonic_port *port);
void sonic_read_pools(struct sonic_switch *sw);
void sonic_switch_free(struct sonic_switch *sw);

/* The files hold buffers alone, so the QoS tables are taken to be those that SONiC ships. */
bool sonic_is_stock(struct sonic_switch *sw);
u64 sonic_largest_pool_bytes(struct sonic_switch *sw);
/* Whether the group's profile has headroom, given or to be computed. */
bool sonic_group_has_headroom(struct sonic_switch *sw, struct sonic_entry group);
