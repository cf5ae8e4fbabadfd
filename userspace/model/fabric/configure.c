// SPDX-License-Identifier: MIT
#include "model/fabric/configure.h"

#include <math.h>
#include <string.h>

#include "model/fabric/attachments.h"

#define NO_LIMIT (~0ULL)
#define NIC_POOL_BYTES (1ULL << 40)

static u64 fixed_point(double value, int places)
{
	return (u64)round(ldexp(value, places));
}

static void configure_account(struct dp_account *account, const struct class_buffer *buffer,
			      u32 pool)
{
	account->reserved_bytes = buffer->reserved_bytes;
	account->static_bytes = buffer->static_bytes;
	account->alpha = fixed_point(buffer->alpha, ALPHA_SHIFT);
	account->pool = pool;
}

static void configure_ecn(struct dp_queue *queue, const struct class_ecn *ecn)
{
	u64 span_bytes = ecn->kmax_bytes - ecn->kmin_bytes;

	queue->kmin_bytes = ecn->enabled ? ecn->kmin_bytes : NO_LIMIT;
	queue->kmax_bytes = ecn->kmax_bytes;
	queue->ecn_slope =
		span_bytes ? fixed_point(ecn->pmax / (double)span_bytes, ECN_SLOPE_SHIFT) : 0;
	queue->mark_at_enqueue = ecn->mark_at_enqueue;
	queue->drop_non_ect = ecn->drop_non_ect;
}

static void configure_class(const struct dp_tables *tables, const struct lab *lab, u32 node,
			    u32 index, const struct class_settings *settings)
{
	const struct switch_settings *sw = &lab->nodes[node].sw;
	bool on_switch = !lab_is_host(lab, node);
	struct dp_queue *queue = &tables->queues[index];
	struct dp_group *group = &tables->groups[index];

	configure_account(&queue->account, &settings->buffer,
			  node * POOLS +
				  (on_switch && sw->lossy_pool_bytes ? POOL_LOSSY : POOL_MAIN));
	configure_account(&group->account, &settings->buffer, node * POOLS + POOL_MAIN);
	group->headroom_bytes = settings->buffer.headroom_bytes;
	group->headroom_pool =
		on_switch && sw->headroom_pool_bytes ? node * POOLS + POOL_HEADROOM : 0;
	group->xon_bytes = settings->buffer.xon_bytes;
	group->xon_offset_bytes = settings->buffer.xon_offset_bytes;
	configure_ecn(queue, &settings->ecn);
	if (!on_switch)
		queue->kmin_bytes = NO_LIMIT;
}

static void configure_scheduler(struct dp_port *port, const struct port_settings *settings)
{
	port->strict_mask = 0;
	for (u32 priority = 0; priority < PRIORITIES; priority++) {
		port->strict_mask |= settings->classes[priority].strict << priority;
		port->weights[priority] = settings->classes[priority].weight;
	}
}

/* What a link's port and a NIC's host side have in common. */
static void configure_classes(const struct dp_tables *tables, const struct lab *lab, u32 node,
			      u32 index, const struct port_settings *settings)
{
	struct dp_port *port = &tables->ports[index];

	port->trust_pcp = settings->trust_pcp;
	memcpy(port->dscp_to_priority, settings->dscp_to_priority, DSCP_VALUES);
	memcpy(port->pcp_to_priority, settings->pcp_to_priority, PRIORITIES);
	configure_scheduler(port, settings);
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		configure_class(tables, lab, node, class_index(index, priority),
				&settings->classes[priority]);
}

static void configure_link(struct dp_port *port, const struct lab *lab, u32 index)
{
	const struct lab_node *peer = &lab->nodes[lab_peer_node(lab, index)];
	const struct lab_link *link = lab_port_link(lab, index);
	bool to_switch = peer->tier != TIER_HOST;

	port->speed_bps = link->speed_bps;
	port->byte_time = byte_time_at(link->speed_bps);
	port->flight_ps = link->delay_ps + (to_switch ? peer->sw.latency_ps : 0);
	port->pause_flight_ps = link->delay_ps + lab->ports[port->peer].settings.response_ps;
	port->peer_cuts_through = to_switch && peer->sw.cut_through;
	port->jitter_ps = link->jitter_ps;
	port->jitters = link->jitter_ps;
	port->up = link->up;
	port->loss_chance = fixed_point(link->loss, 63);
	port->corruption_chance = fixed_point(link->corruption, 63);
	port->impaired = !link->up || port->loss_chance || port->corruption_chance;
}

static void configure_port(const struct dp_tables *tables, const struct lab *lab, u32 index)
{
	const struct port_settings *settings = &lab->ports[index].settings;
	struct dp_port *port = &tables->ports[index];

	configure_link(port, lab, index);
	configure_classes(tables, lab, lab->ports[index].node, index, settings);
	port->lossless_mask = 0;
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		port->lossless_mask |= settings->classes[priority].lossless << priority;
	port->credit_mask = settings->credit_bytes ? port->lossless_mask : 0;
	port->transmit = settings->transmit;
	port->pause_quanta = settings->pause_quanta;
	port->detection_ps = settings->watchdog.enabled ? settings->watchdog.detection_ps : 0;
	port->restoration_ps = settings->watchdog.restoration_ps;
	port->watched_mask = settings->watchdog.enabled ? settings->watchdog.priorities : 0;
	port->watchdog_action = settings->watchdog.action;
}

/* The class selector of a priority if the port maps it there, or else the first DSCP that does. */
static u8 dscp_for(const struct port_settings *settings, u8 priority)
{
	const u8 *found = memchr(settings->dscp_to_priority, priority, DSCP_VALUES);

	if (!found || settings->dscp_to_priority[8 * priority] == priority)
		return 8 * priority;
	return found - settings->dscp_to_priority;
}

/* Full packets then carry just `pcie`, and the headers of short ones stand for its overhead. */
static u64 bus_byte_time(const struct lab *lab, const struct nic_settings *settings)
{
	return settings->pcie_bps ? byte_time_at(settings->pcie_bps) * lab->mtu_bytes /
					    (lab->mtu_bytes + lab_wire_overhead_bytes(lab))
				  : 0;
}

/* Gives the speed of the host's links to the network, together. */
static u64 configure_host_limits(const struct dp_tables *tables, const struct lab *lab, u32 host)
{
	const struct lab_node *node = &lab->nodes[host];
	u64 network_bps = 0;

	tables->nics[host].bus_byte_time = bus_byte_time(lab, &node->nic);
	FOR_EACH_PORT(port, node) {
		if (lab->nodes[lab_peer_node(lab, port)].tier == TIER_SCALE_UP)
			continue;
		tables->ports[port].host_limited = node->nic.pcie_bps || node->nic.messages_per_s;
		network_bps += lab_port_link(lab, port)->speed_bps;
	}
	return network_bps;
}

static void configure_nic(const struct dp_tables *tables, const struct lab *lab, u32 host)
{
	const struct lab_node *node = &lab->nodes[host];
	const struct port_settings *wire = &lab->ports[node->first_port].settings;
	const struct nic_settings *settings = &node->nic;
	bool slow = settings->receive_rate_bps != RECEIVE_RATE_UNLIMITED;
	u64 network_bps = configure_host_limits(tables, lab, host);
	struct dp_nic *nic = &tables->nics[host];
	struct dp_port *side = &tables->ports[nic->host_port];

	nic->settings = *settings;
	nic->mtu_bytes = lab->mtu_bytes;
	if (settings->ack_priority != ACK_PRIORITY_OF_DATA)
		nic->ack_tos = dscp_for(wire, settings->ack_priority) << 2;
	for (u32 link = 0; link < nic->links; link++)
		tables->ports[nic->port + link].storm_mask = settings->storm_priorities;
	tables->pools[host * POOLS + POOL_MAIN].size_bytes = NIC_POOL_BYTES;

	configure_classes(tables, lab, host, nic->host_port, wire);
	side->transmit = settings->receive_rate_bps > 0;
	side->byte_time = slow && side->transmit ? byte_time_at(settings->receive_rate_bps) : 0;
	if (settings->pcie_bps < network_bps)
		side->byte_time = max_u64(side->byte_time, nic->bus_byte_time);
	nic->buffering = slow || side->byte_time || side->backlog_mask;
}

static void configure_switch(const struct dp_tables *tables, const struct lab *lab, u32 node)
{
	const struct switch_settings *settings = &lab->nodes[node].sw;
	struct dp_switch *sw = &tables->switches[node - lab->host_count];
	struct dp_pool *pools = &tables->pools[node * POOLS];

	pools[POOL_MAIN].size_bytes = settings->pool_bytes;
	pools[POOL_LOSSY].size_bytes = settings->lossy_pool_bytes;
	pools[POOL_HEADROOM].size_bytes = settings->headroom_pool_bytes;
	sw->mode = settings->balancing.mode;
	sw->hash_seed = mix64(settings->balancing.seed);
	sw->hash_qp = settings->balancing.hash_qp;
	sw->inactivity_ps = settings->balancing.inactivity_ps;
	sw->sampling_ps = settings->balancing.sampling_ps;
	sw->load_weight = settings->balancing.load_weight;
	sw->queue_weight = settings->balancing.queue_weight;
	sw->reassign_chance = sw->mode == BALANCE_FLOWLET && settings->balancing.reassign.enabled
				      ? settings->balancing.reassign.prob_threshold
				      : 0;
	sw->trims = settings->trim.enabled;
	sw->trim_dscp = settings->trim.dscp;
	sw->reassign_bands = settings->balancing.reassign.quality_delta;
}

void tables_configure(const struct dp_tables *tables, const struct lab *lab)
{
	for (u32 port = 0; port < lab->port_count; port++)
		configure_port(tables, lab, port);
	for (u32 host = 0; host < lab->host_count; host++)
		configure_nic(tables, lab, host);
	for (u32 node = lab->host_count; node < lab->node_count; node++)
		configure_switch(tables, lab, node);
	attachments_configure(tables, lab);
}
