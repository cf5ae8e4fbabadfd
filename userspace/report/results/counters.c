// SPDX-License-Identifier: MIT
#include "report/results/counters.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "lab/topology/interfaces.h"

void counters_describe(json_t *entry, const struct dp_tables *tables, enum counter_scope scope,
		       u32 index)
{
	counters_foreach(counter)
		if (counter->scope == scope)
			json_set_count(entry, counter_key(counter),
				       *counter_at(tables, counter, index));
}

/* A pause that outlasts the traffic counts only until the traffic's end. */
static u64 paused_ns_in_span(const struct counter_source *source, u32 port, u32 priority)
{
	const struct dp_tables *tables = source->tables;
	u64 since_ps = tables_queue(tables, port, priority)->paused_since_ps;
	u64 paused_ps = queue_paused_ps(tables, port, priority);

	if (tables_port(tables, port)->paused_mask & BIT(priority))
		paused_ps -= clock_reported_ps(tables->clock) -
			     max_u64(since_ps + tables->clock->skipped_ps, source->span_ps);
	return paused_ps / PS_PER_NS;
}

static u64 sum_of(const struct counter_source *source, const struct counter *counter)
{
	/* A frame that passes between a NIC and its host makes no hop. */
	u32 end = counter->in_port ? source->lab->port_count
				   : counter_slots(source->tables, counter->scope);
	u64 sum = 0;

	for (u32 index = 0; index < end; index++)
		sum += *counter_at(source->tables, counter, index);
	return sum;
}

const struct ingress_warning ingress_warnings[] = {
	{ "roce_in_lossy_class",
	  "RoCE packets were in a lossy class; check their DSCP and switch.pfc" },
	{ "roce_without_ect", "RoCE packets were not ECN-capable, so DCQCN cannot slow them" },
	{ "roce_already_marked",
	  "RoCE packets came into the fabric marked CE, which DCQCN takes for congestion; a host "
	  "should send ECT(0), such as traffic class 106, not 107" },
	{ 0 },
};

u64 ingress_warning_packets(const struct dp_tables *tables, const struct ingress_warning *warning,
			    u32 index)
{
	const struct dp_port *port = tables_port(tables, index);

	if (port->role != ROLE_SWITCH ||
	    (port->kind == PORT_FABRIC && tables_port(tables, port->peer)->role == ROLE_SWITCH))
		return 0;
	counters_foreach(counter)
		if (!strcmp(counter_key(counter), warning->key))
			return *counter_at(tables, counter, index);
	return 0;
}

static void add_port_totals(json_t *totals, const struct counter_source *source, u32 port)
{
	const struct dp_port_counters *counters = tables_port_counters(source->tables, port);

	json_add_count(totals, "drops", port_fabric_drops(source->tables, port));
	json_add_count(totals, "lossless_drops", counters->drops[DROP_HEADROOM]);
	for (u32 reason = FIRST_HOST_SIDE_DROP; reason < DROP_REASONS; reason++)
		json_add_count(totals, "host_side_drops", counters->drops[reason]);
	for (const struct ingress_warning *each = ingress_warnings; each->key; each++)
		json_add_count(totals, each->key,
			       ingress_warning_packets(source->tables, each, port));
}

static void set_queue_totals(json_t *totals, const struct counter_source *source)
{
	unsigned __int128 paused_ns = 0;
	u64 peak_bytes = 0;

	for (u32 port = 0; port < source->lab->port_count; port++) {
		for (u32 priority = 0; priority < PRIORITIES; priority++) {
			const struct dp_queue *queue = tables_queue(source->tables, port, priority);

			paused_ns += paused_ns_in_span(source, port, priority);
			if (tables_port(source->tables, port)->role == ROLE_SWITCH)
				peak_bytes = max_u64(peak_bytes, queue->watermark.peak_bytes);
		}
	}
	json_object_set_new(totals, "paused_ns", json_wide_count(paused_ns));
	json_set_count(totals, "peak_queue_bytes", peak_bytes);
}

json_t *counters_totals(const struct counter_source *source)
{
	json_t *totals =
		json_pack("{si si si}", "drops", 0, "lossless_drops", 0, "host_side_drops", 0);

	for (const struct ingress_warning *each = ingress_warnings; each->key; each++)
		json_set_count(totals, each->key, 0);
	for (u32 port = 0; port < source->tables->sizes.ports; port++)
		add_port_totals(totals, source, port);
	set_queue_totals(totals, source);
	counters_foreach(counter)
		if (counter->total)
			json_set_count(totals, counter->total, sum_of(source, counter));
	return totals;
}

static void add_drop(json_t *list, const struct counter_source *source, u32 port, u32 reason,
		     int priority, u64 frames)
{
	const struct lab *lab = source->lab;
	json_t *entry;

	if (!frames)
		return;
	entry = json_append_object(list);
	json_set_text(entry, "reason", drop_name(reason));
	json_set_text(entry, "port",
		      port < lab->port_count ? lab->ports[port].name
					     : host_side_name(lab, port - lab->port_count).text);
	json_object_set_new(entry, "priority", priority < 0 ? json_null() : json_integer(priority));
	json_set_count(entry, "frames", frames);
	json_set_flag(entry, "host_side", reason >= FIRST_HOST_SIDE_DROP);
}

json_t *counters_drops(const struct counter_source *source)
{
	const struct dp_tables *tables = source->tables;
	json_t *list = json_array();

	for (u32 reason = 0; reason < DROP_REASONS; reason++) {
		for (u32 port = 0; port < tables->sizes.ports; port++) {
			u64 left = tables_port_counters(tables, port)->drops[reason];

			for (int priority = 0; left && priority < PRIORITIES; priority++) {
				u64 frames = class_drops(tables, port, priority, reason);

				add_drop(list, source, port, reason, priority, frames);
				left -= frames;
			}
			add_drop(list, source, port, reason, -1, left);
		}
	}
	return list;
}

static double mean_depth_bytes(const struct counter_source *source, const struct dp_queue *queue)
{
	u64 span_ps = max_u64(source->span_ps, queue->changed_ps);

	return span_ps ? queue_backlog_byte_ps(queue, span_ps) / (double)span_ps : 0;
}

static void describe_class(json_t *entry, const struct counter_source *source, u32 port,
			   u32 priority)
{
	const struct dp_queue *queue = tables_queue(source->tables, port, priority);
	const struct dp_group *group = tables_group(source->tables, port, priority);
	bool shared = group->nearest_limit_bytes;

	json_set_count(entry, "priority", priority);
	json_set_flag(entry, "lossless", class_is_lossless(source->tables, port, priority));
	counters_describe(entry, source->tables, OF_QUEUE, class_index(port, priority));
	json_set_count(entry, "mean_queue_bytes", llround(mean_depth_bytes(source, queue)));
	json_set_count_if(entry, "kmin_bytes", queue_marks(queue), queue->kmin_bytes);
	json_set_count_if(entry, "kmax_bytes", queue_marks(queue), queue->kmax_bytes);
	json_set_count_if(entry, "first_mark_ns", queue->marked, queue->first_mark_ps / PS_PER_NS);
	json_set_count(entry, "paused_ns", paused_ns_in_span(source, port, priority));
	counters_describe(entry, source->tables, OF_GROUP, class_index(port, priority));
	json_set_count(entry, "ingress_drops", group->drop_frames + group->watchdog_drops);
	json_set_count(entry, "ingress_bytes", group_used_bytes(group));
	json_set_count_if(entry, "nearest_shared_bytes", shared, group->nearest_used_bytes);
	json_set_count_if(entry, "nearest_limit_bytes", shared, group->nearest_limit_bytes);
	json_set_count_if(entry, "first_xoff_ns", group->xoffs, group->first_xoff_ps / PS_PER_NS);
}

json_t *counters_port(const struct counter_source *source, u32 index)
{
	const struct dp_port *port = tables_port(source->tables, index);
	const struct lab *lab = source->lab;
	const struct lab_node *node = &lab->nodes[lab->ports[index].node];
	const struct lab_node *peer = &lab->nodes[lab_peer_node(lab, index)];
	u64 span_ps = max_u64(source->span_ps, port->busy_until_ps);
	json_t *entry = json_object(), *classes = json_array();

	json_set_text(entry, "name", lab->ports[index].name);
	json_set_text(entry, "node", node->name);
	json_set_text(entry, "peer", lab->ports[lab->ports[index].peer].name);
	json_set_text(entry, "peer_node", peer->name);
	json_set_flag(entry, "uplink", port_is_uplink(lab, index));
	json_set_flag(entry, "up", port->up);
	json_set_count(entry, "speed_bps", port->speed_bps);
	json_set_real(entry, "utilisation", span_ps ? (double)port->busy_ps / (double)span_ps : 0);
	counters_describe(entry, source->tables, OF_PORT, index);
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		if (class_was_used(source->tables, index, priority))
			describe_class(json_append_object(classes), source, index, priority);
	json_object_set_new(entry, "classes", classes);
	return entry;
}

json_t *counters_switch(const struct counter_source *source, u32 index)
{
	const struct dp_pool *shared = tables_pool(source->tables, index, POOL_MAIN);
	const struct dp_pool *lossy = tables_pool(source->tables, index, POOL_LOSSY);
	const struct dp_pool *headroom = tables_pool(source->tables, index, POOL_HEADROOM);
	const struct lab_node *node = &source->lab->nodes[index];
	/* InfiniBand's lanes each have their own buffer, and nothing draws on the pool. */
	u64 idle_bytes = source->lab->is_infiniband ? shared->size_bytes : 0;
	json_t *entry = json_object();

	json_set_text(entry, "name", node->name);
	json_set_text(entry, "tier", tier_name(node->tier));
	json_set_count(entry, "buffer_bytes", node->sw.buffer_bytes - idle_bytes);
	json_set_count(entry, "pool_bytes", shared->size_bytes - idle_bytes);
	json_set_count(entry, "pool_used_bytes", shared->used_bytes);
	json_set_count(entry, "peak_pool_bytes", shared->peak_bytes);
	json_set_count_if(entry, "peak_lossy_pool_bytes", lossy->size_bytes, lossy->peak_bytes);
	json_set_count_if(entry, "peak_headroom_pool_bytes", headroom->size_bytes,
			  headroom->peak_bytes);
	return entry;
}

json_t *counters_nic(const struct counter_source *source, u32 host)
{
	const struct dp_nic *nic = tables_nic(source->tables, host);
	json_t *entry = json_object();

	json_set_text(entry, "host", source->lab->nodes[host].name);
	counters_describe(entry, source->tables, OF_NIC, host);
	json_set_count_if(entry, "peak_host_buffer_bytes", nic->real, nic->host_peak_bytes);
	return entry;
}
