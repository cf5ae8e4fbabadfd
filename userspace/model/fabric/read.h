/* SPDX-License-Identifier: MIT */
/* The tables as an observer reads them: where an entry lies, and figures that need working out. */
#pragma once

#include <rocelab/tables.h>

static inline const struct dp_port *tables_port(const struct dp_tables *tables, u32 port)
{
	return &tables->ports[port];
}

static inline const struct dp_port_counters *tables_port_counters(const struct dp_tables *tables,
								  u32 port)
{
	return &tables->port_counters[port];
}

static inline const struct dp_queue *tables_queue(const struct dp_tables *tables, u32 port,
						  u32 priority)
{
	return &tables->queues[class_index(port, priority)];
}

static inline const struct dp_group *tables_group(const struct dp_tables *tables, u32 port,
						  u32 priority)
{
	return &tables->groups[class_index(port, priority)];
}

static inline const struct dp_pool *tables_pool(const struct dp_tables *tables, u32 node,
						enum pool_id id)
{
	return &tables->pools[node * POOLS + id];
}

static inline const struct dp_nic *tables_nic(const struct dp_tables *tables, u32 host)
{
	return &tables->nics[host];
}

static inline const struct dp_qp *tables_qp(const struct dp_tables *tables, u32 slot)
{
	return &tables->qps[slot];
}

static inline bool class_is_lossless(const struct dp_tables *tables, u32 port, u32 priority)
{
	return tables->ports[port].lossless_mask & BIT(priority);
}

static inline bool queue_marks(const struct dp_queue *queue)
{
	return queue->kmin_bytes != ~0ULL;
}

/* Whether a frame of the priority, or a pause for it, has ever met the port. */
bool class_was_used(const struct dp_tables *tables, u32 port, u32 priority);
/* How many of a port's drops for this reason are known to be of this priority. */
u64 class_drops(const struct dp_tables *tables, u32 port, u32 priority, enum drop_reason reason);
/* All of a port's drops, but for those on a real host's side. */
u64 port_fabric_drops(const struct dp_tables *tables, u32 port);
/* The time that a queue has spent paused or out of credit, the present pause included. */
u64 queue_paused_ps(const struct dp_tables *tables, u32 port, u32 priority);
/* The integral of its depth, up to a time that is not before its last change. */
double queue_backlog_byte_ps(const struct dp_queue *queue, u64 until_ps);
/* The time for which a QP has had a message posted. */
u64 qp_busy_ps(const struct dp_tables *tables, const struct dp_qp *qp);
/* What a group may hold at this moment before it sends XOFF. */
u64 group_xoff_bytes(const struct dp_tables *tables, const struct dp_group *group);

const char *drop_name(enum drop_reason reason);
const char *drop_meaning(enum drop_reason reason);
const char *pool_name(enum pool_id id);

/* What a counter belongs to, which decides the table that its index is of. */
enum counter_scope {
	OF_PORT,
	OF_QUEUE,
	OF_GROUP,
	OF_POOL,
	OF_NIC,
	COUNTER_SCOPES
};

/* One line of rocelab/counters.h. */
struct counter {
	enum counter_scope scope;
	bool in_port; /* lies in dp_port, not in dp_port_counters */
	bool gauge;
	size_t offset;
	const char *field, *meaning;
	const char *key, *metric, *total;
};

/* Ends with an entry that has no field. */
extern const struct counter declared_counters[];

#define counters_foreach(counter)                                                                  \
	for (const struct counter *counter = declared_counters; counter->field; counter++)

struct metric_name {
	char text[96];
};

static inline const char *counter_key(const struct counter *counter)
{
	return counter->key ?: counter->field;
}

/* Without the "rocelab_" that all have. */
struct metric_name counter_metric(const struct counter *counter);
/* The length of a scope's table. */
u32 counter_slots(const struct dp_tables *tables, enum counter_scope scope);
u64 *counter_at(const struct dp_tables *tables, const struct counter *counter, u32 index);
