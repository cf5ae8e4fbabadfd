// SPDX-License-Identifier: MIT
/* From `switch:`, `switches:` and `ports:` to each switch's and switch port's settings. */
#include <string.h>

#include "base/memory.h"
#include "lab/resolve/headroom.h"
#include "lab/resolve/infiniband.h"
#include "lab/topology/select.h"

#define FIRST_STRICT_PRIORITY 6

u64 port_response_ps(const struct lab *lab, u32 port, const struct setting *response_time)
{
	return response_time->n == DERIVED ? pause_response_ps(lab_port_link(lab, port)->speed_bps)
					   : response_time->n;
}

static int resolve_ecn(struct builder *builder, u32 port, const struct switch_spec *spec,
		       u32 priority, struct class_ecn *ecn)
{
	const struct curve_spec *all = &spec->port.ecn.curve,
				*own = &spec->port.priorities[priority].ecn;
	struct reader *reader = &builder->reader;
	const struct setting *kmin = setting_pick(reader, &all->kmin, &own->kmin);
	const struct setting *kmax = setting_pick(reader, &all->kmax, &own->kmax);

	if (!spec->port.ecn.enabled.n)
		ecn->enabled = setting_pick(reader, &spec->port.ecn.enabled, &own->enabled)->n;
	else if (own->enabled.at && own->enabled.rank >= spec->port.ecn.priorities.rank)
		ecn->enabled = own->enabled.n;
	else
		ecn->enabled = spec->port.ecn.priorities.n & BIT(priority);
	ecn->kmin_bytes = kmin->n;
	ecn->kmax_bytes = kmax->n;
	ecn->pmax = setting_pick(reader, &all->pmax, &own->pmax)->x;
	ecn->mark_at_enqueue = setting_pick(reader, &all->mark, &own->mark)->n;
	ecn->drop_non_ect = setting_pick(reader, &all->non_ect, &own->non_ect)->n;
	if (!ecn->enabled || kmin->n <= kmax->n)
		return 0;
	return node_refuse(BLAME(builder, kmin, kmax), builder->err,
			   "ecn: kmin (%s) is above kmax (%s) on %s, priority %u; set both",
			   spell_bytes(kmin->n).text, spell_bytes(kmax->n).text,
			   builder->lab->ports[port].name, priority);
}

static void resolve_buffer(struct builder *builder, u32 port, const struct switch_spec *spec,
			   u32 priority, struct class_settings *class)
{
	const struct share_spec *own = &spec->port.priorities[priority].buffer;
	const struct share_spec *all =
		class->lossless ? &spec->buffer.lossless : &spec->buffer.lossy.share;
	struct reader *reader = &builder->reader;
	const struct setting *limit = setting_pick(reader, &all->limit, &own->limit);
	struct class_buffer *buffer = &class->buffer;

	if (limit->key->type == KEY_NUMBER)
		buffer->alpha = limit->x;
	else
		buffer->static_bytes = limit->n;
	if (limit->at)
		builder->port_blame[port] = limit->at;
	buffer->reserved_bytes = setting_pick(reader, &all->reserved, &own->reserved)->n;
	if (!class->lossless)
		return;
	if (spec->credits.enabled.n) {
		buffer->reserved_bytes = spec->credits.buffer.n;
		return;
	}
	buffer->headroom_bytes = setting_pick(reader, &all->headroom, &own->headroom)->n;
	buffer->headroom_auto = buffer->headroom_bytes == DERIVED;
	buffer->xon_bytes = setting_pick(reader, &all->xon, &own->xon)->n;
	buffer->xon_offset_bytes = setting_pick(reader, &all->xon_offset, &own->xon_offset)->n;
}

/* A header was never counted against its ingress port, so it cannot join a lossless class. */
static int check_trim_class(struct builder *builder, u32 port, const struct switch_spec *spec)
{
	const struct lab_port *own = &builder->lab->ports[port];
	u8 priority = own->settings.dscp_to_priority[spec->trim.dscp.n];

	if (!spec->trim.enabled.n || !own->settings.classes[priority].lossless)
		return 0;
	return node_refuse(
		BLAME(builder, &spec->trim.dscp, &spec->trim.enabled, &spec->port.pfc.priorities),
		builder->err,
		"trim: headers go on with DSCP %llu, which is in the lossless priority %u at %s; "
		"give trim.dscp a value of a lossy one",
		spec->trim.dscp.n, priority, own->name);
}

static int resolve_port(struct builder *builder, u32 port, const struct switch_spec *spec)
{
	struct port_settings *settings = &builder->lab->ports[port].settings;
	bool flow_control = spec->port.pfc.enabled.n || spec->credits.enabled.n;

	keys_keep(port_keys, &spec->port, settings);
	for (u32 dscp = 0; dscp < DSCP_VALUES; dscp++)
		settings->dscp_to_priority[dscp] =
			spec->port.dscp_map[dscp].at ? spec->port.dscp_map[dscp].n : dscp / 8;
	settings->response_ps = port_response_ps(builder->lab, port, &spec->port.pfc.response_time);
	settings->credit_bytes = spec->credits.enabled.n ? spec->credits.buffer.n : 0;
	for (u32 i = 0; i < PRIORITIES; i++) {
		const struct schedule_spec *schedule = &spec->port.priorities[i].schedule;
		struct class_settings *class = &settings->classes[i];

		settings->pcp_to_priority[i] =
			spec->port.pcp_map[i].at ? spec->port.pcp_map[i].n : i;
		class->lossless = flow_control && spec->port.pfc.priorities.n & BIT(i);
		class->weight = schedule->weight.at ? schedule->weight.n : 1;
		class->strict =
			schedule->strict.at ? schedule->strict.n : i >= FIRST_STRICT_PRIORITY;
		resolve_buffer(builder, port, spec, i, class);
		if (resolve_ecn(builder, port, spec, i, &class->ecn))
			return -1;
	}
	return check_trim_class(builder, port, spec);
}

/* What is DERIVED here, build_buffers() works out. */
static void resolve_switch(struct builder *builder, u32 node, const struct switch_spec *spec)
{
	const struct buffer_spec *buffer = &spec->buffer;
	struct lab *lab = builder->lab;
	struct switch_settings *sw = &lab->nodes[node].sw;

	keys_keep(switch_keys, spec, sw);
	if (sw->balancing.seed == DERIVED)
		sw->balancing.seed = (u32)mix64(mix64(lab->seed) + node - lab->host_count);
	builder->node_blame[node] = BLAME(builder, &buffer->size, &buffer->pool,
					  &buffer->headroom_pool, &buffer->lossless.headroom,
					  &buffer->lossless.reserved, &spec->credits.buffer);
}

/* A server's inside must agree with its NICs about classes, and shares no other setting. */
static void inherit_classes(struct switch_spec *scale_up, const struct switch_spec *network)
{
	keys_set_defaults(switch_keys, scale_up);
	scale_up->port.ecn.enabled.n = false;
	scale_up->port.pfc = network->port.pfc;
	scale_up->port.pfc.enabled.n |= network->credits.enabled.n;
	scale_up->port.trust = network->port.trust;
	memcpy(scale_up->port.dscp_map, network->port.dscp_map, sizeof(network->port.dscp_map));
	memcpy(scale_up->port.pcp_map, network->port.pcp_map, sizeof(network->port.pcp_map));
}

static int build_ports(struct builder *builder, const struct lab_node *node,
		       const struct switch_spec *common, struct overrides *overrides)
{
	FOR_EACH_PORT(port, node) {
		const struct switch_spec *spec = common;
		struct switch_spec own;

		for (const struct doc_node *map; (map = overrides_next(overrides, port));) {
			if (spec == common)
				own = *common;
			spec = &own;
			if (keys_read_as(&builder->reader, SCOPE_PORT, "a single port", switch_keys,
					 map, &own, overrides->path))
				return -1;
		}
		if (resolve_port(builder, port, spec))
			return -1;
	}
	return 0;
}

int build_switches(struct builder *builder)
{
	CLEANUP(overrides_free) struct overrides switches = { 0 };
	CLEANUP(overrides_free) struct overrides ports = { 0 };
	struct switch_spec network = { 0 }, scale_up = { 0 };
	struct lab *lab = builder->lab;

	keys_set_defaults(switch_keys, &network);
	infiniband_start_switch(builder, &network);
	if (keys_read(&builder->reader, switch_keys, builder->spec.sw.at, &network, "switch") ||
	    overrides_collect(builder, &builder->spec.switches, select_switch, &switches) ||
	    overrides_collect(builder, &builder->spec.ports, select_switch_port, &ports))
		return -1;
	inherit_classes(&scale_up, &network);
	infiniband_start_switch(builder, &scale_up);
	for (u32 i = lab->host_count; i < lab->node_count; i++) {
		struct switch_spec spec = lab->nodes[i].tier == TIER_SCALE_UP ? scale_up : network;

		infiniband_fit_scale_up(builder, i, &spec);
		for (const struct doc_node *map; (map = overrides_next(&switches, i));)
			if (keys_read(&builder->reader, switch_keys, map, &spec, switches.path))
				return -1;
		resolve_switch(builder, i, &spec);
		if (build_ports(builder, &lab->nodes[i], &spec, &ports))
			return -1;
	}
	return 0;
}
