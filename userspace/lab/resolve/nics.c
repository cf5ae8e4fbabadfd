// SPDX-License-Identifier: MIT
/* From `nic:` and `hosts:` to each host's kind, its NIC's settings and its ports'. */
#include <string.h>

#include "base/memory.h"
#include "lab/attached_hosts.h"
#include "lab/resolve/infiniband.h"
#include "lab/resolve/own_controllers.h"
#include "lab/topology/select.h"

#define CONTROL_PRIORITY 6

const char *host_kind_name(enum host_kind kind)
{
	return word_for(host_kind_words, kind);
}

/* A real host has one interface, which nobody else can use. */
static int check_kind(struct builder *builder, u32 host, const struct setting *kind)
{
	const struct lab *lab = builder->lab;
	const char *name = lab->nodes[host].name;

	if (kind->n == HOST_BUILTIN)
		return 0;
	if (lab_host_links(lab, host) > 1)
		return node_refuse(
			kind->at, builder->err,
			"%s has %u links, and a %s host can have only one; make it builtin", name,
			lab_host_links(lab, host), host_kind_name(kind->n));
	if (lab_nic_sharers(lab, host) > 1)
		return node_refuse(kind->at, builder->err,
				   "%s shares a NIC, which a %s host cannot; make it builtin, or "
				   "raise topology.nics_per_server",
				   name, host_kind_name(kind->n));
	return 0;
}

static int keep_guest(struct builder *builder, u32 host, const struct host_spec *spec)
{
	const struct setting *given = spec->memory.at ? &spec->memory : &spec->guest;
	struct lab_node *node = &builder->lab->nodes[host];
	const struct lab_node *before = builder->running ? &builder->running->nodes[host] : node;

	node->guest_memory_bytes = spec->memory.n;
	node->needs_guest = spec->guest.n || spec->memory.at;
	if (given->at && spec->kind.n != HOST_SOFT_ROCE)
		return node_refuse(given->at, builder->err,
				   "%s: %s is a %s host, and only a soft-roce one has a guest",
				   given->key->name, node->name, host_kind_name(spec->kind.n));
	if (before->guest_memory_bytes != spec->memory.n ||
	    before->needs_guest != node->needs_guest)
		return node_refuse(BLAME(builder, given), builder->err,
				   "the guest of %s cannot change while the lab runs", node->name);
	return 0;
}

int build_host_kinds(struct builder *builder)
{
	CLEANUP(overrides_free) struct overrides hosts = { 0 };
	struct host_spec defaults = { 0 };

	keys_set_defaults(host_keys, &defaults);
	if (overrides_collect(builder, &builder->spec.hosts, select_host, &hosts))
		return -1;
	for (u32 i = 0; i < builder->lab->host_count; i++) {
		struct host_spec spec = defaults;

		for (const struct doc_node *map; (map = overrides_next(&hosts, i));) {
			/* These add up, rather than one overriding another. */
			spec.nic = (struct setting){ 0 };
			if (keys_read(&builder->reader, host_keys, map, &spec, hosts.path))
				return -1;
		}
		if (check_kind(builder, i, &spec.kind) || keep_guest(builder, i, &spec))
			return -1;
		builder->lab->nodes[i].host_kind = spec.kind.n;
	}
	/* build_nics() selects them again. */
	builder->selected -= hosts.count;
	return 0;
}

static u8 lossless_priorities(const struct nic_spec *spec, const struct port_settings *facing)
{
	if (!spec->pfc.enabled.n && !facing->credit_bytes)
		return 0;
	return spec->pfc.priorities.at ? spec->pfc.priorities.n : port_lossless_priorities(facing);
}

static void resolve_port(struct builder *builder, u32 port, const struct nic_spec *spec)
{
	struct lab *lab = builder->lab;
	struct port_settings *settings = &lab->ports[port].settings;
	const struct port_settings *facing = &lab->ports[lab->ports[port].peer].settings;
	u8 lossless = lossless_priorities(spec, facing);

	settings->trust_pcp = facing->trust_pcp;
	memcpy(settings->dscp_to_priority, facing->dscp_to_priority, DSCP_VALUES);
	memcpy(settings->pcp_to_priority, facing->pcp_to_priority, PRIORITIES);
	settings->transmit = true;
	settings->response_ps = port_response_ps(lab, port, &spec->pfc.response_time);
	settings->pause_quanta = LONGEST_PAUSE_QUANTA;
	settings->credit_bytes = facing->credit_bytes;
	for (u32 i = 0; i < PRIORITIES; i++) {
		const struct schedule_spec *own = &spec->priorities[i];
		struct class_settings *class = &settings->classes[i];

		class->lossless = lossless & BIT(i);
		class->weight = own->weight.at ? own->weight.n : facing->classes[i].weight;
		class->strict = own->strict.at ? own->strict.n : facing->classes[i].strict;
		class->buffer.static_bytes = spec->buffer.n;
		if (class->lossless && settings->credit_bytes) {
			class->buffer.reserved_bytes = settings->credit_bytes;
		} else if (class->lossless) {
			class->buffer.headroom_auto = true;
			class->buffer.xon_offset_bytes = DERIVED;
		}
	}
}

static int resolve_nic(struct builder *builder, u32 host, const struct nic_spec *spec)
{
	struct lab_node *node = &builder->lab->nodes[host];
	const struct dcqcn_spec *dcqcn = &spec->dcqcn;
	const struct setting *storm = &spec->receiver.pause_storm;
	u8 lossless;

	for (u32 i = 0; i < node->port_count; i++)
		resolve_port(builder, node->first_port + i, spec);
	lossless = port_lossless_priorities(&builder->lab->ports[node->first_port].settings);
	keys_keep(nic_keys, spec, &node->nic);
	if (storm->n == DERIVED)
		node->nic.storm_priorities = lossless;
	builder->node_blame[host] = BLAME(builder, &spec->buffer, &spec->pfc.priorities);
	if (storm->n == DERIVED && !lossless)
		return node_refuse(storm->at, builder->err,
				   "pause_storm: %s has no lossless priority; list those to pause",
				   node->name);
	if (spec->early_resend.n && spec->tail_probe.n && spec->tail_probe.n != DERIVED)
		return node_refuse(
			BLAME(builder, &spec->tail_probe, &spec->early_resend), builder->err,
			"tail_probe and early_resend both shorten the first wait; give one");
	if (spec->host_buffer.n < builder->lab->max_frame_bytes)
		return node_refuse(spec->host_buffer.at, builder->err,
				   "host_buffer: it cannot hold one frame of %uB",
				   builder->lab->max_frame_bytes);
	if (dcqcn->rpg_max_rate.n && dcqcn->rpg_max_rate.n < dcqcn->rpg_min_rate.n)
		return node_refuse(BLAME(builder, &dcqcn->rpg_min_rate, &dcqcn->rpg_max_rate),
				   builder->err,
				   "dcqcn: rpg_min_rate (%s) is above rpg_max_rate (%s)",
				   spell_rate(dcqcn->rpg_min_rate.n).text,
				   spell_rate(dcqcn->rpg_max_rate.n).text);
	return resolve_controller(builder, host, spec);
}

static int read_overrides(struct builder *builder, u32 host, struct overrides *hosts,
			  struct nic_spec *spec)
{
	const struct lab_node *node = &builder->lab->nodes[host];

	for (const struct doc_node *map; (map = overrides_next(hosts, host));) {
		const struct doc_node *parameters = spec->parameters.at;
		char path[sizeof(hosts->path) + 8], who[LAB_NAME_BYTES + 32];

		if (node_get(map, "nic") && lab_lacks_nic(builder->lab, host))
			return node_refuse(node_get(map, "nic"), builder->err,
					   "%s has no NIC; attach its interface with `nic: on`",
					   node->name);
		snprintf(path, sizeof(path), "%s.nic", hosts->path);
		snprintf(who, sizeof(who), "%s, which is a %s host", node->name,
			 host_kind_name(node->host_kind));
		if (keys_read_as(&builder->reader,
				 node->host_kind == HOST_BUILTIN ? SCOPE_BUILTIN : SCOPE_REAL, who,
				 nic_keys, node_get(map, "nic"), spec, path))
			return -1;
		keep_parameters_beneath(builder, parameters, spec);
	}
	return 0;
}

/* A GPU without a NIC may be named along with that NIC's host, whose overrides come just before. */
static int skip_overrides(struct builder *builder, u32 host, struct overrides *hosts)
{
	const struct lab *lab = builder->lab;
	u32 owner = lab_nic_host(lab, host);

	for (const struct doc_node *map; (map = overrides_next(hosts, host));) {
		bool with_owner = !node_get(map, "nic");

		for (u32 i = hosts->next;
		     !with_owner && i-- > 0 && hosts->items[i].target >= owner;)
			with_owner = hosts->items[i].target == owner &&
				     hosts->items[i].entry->value == map;
		if (!with_owner)
			return node_refuse(
				node_get(map, "nic"), builder->err,
				"%s has no NIC of its own; set that of %s, which it uses",
				lab->nodes[host].name, lab->nodes[owner].name);
	}
	return 0;
}

int build_nics(struct builder *builder)
{
	CLEANUP(overrides_free) struct overrides hosts = { 0 };
	const struct lab *lab = builder->lab;
	struct nic_spec common = { 0 }, spec;
	bool trims = lab_trims(lab);
	u32 scope = SCOPE_REAL;

	for (u32 i = 0; i < lab->host_count; i++)
		if (lab->nodes[i].host_kind == HOST_BUILTIN)
			scope = ANY_SCOPE;
	keys_set_defaults(nic_keys, &common);
	start_from_gpu_host(lab, &common);
	infiniband_start_nic(lab, &common);
	if (keys_read_as(&builder->reader, scope, "real hosts, and this lab has no builtin one",
			 nic_keys, builder->spec.nic.at, &common, "nic") ||
	    overrides_collect(builder, &builder->spec.hosts, select_host, &hosts))
		return -1;
	for (u32 i = 0; i < lab->host_count; i++) {
		bool lacks_own_nic = lab_nic_host(lab, i) != i;

		if (!lacks_own_nic)
			spec = common;
		if ((lacks_own_nic ? skip_overrides(builder, i, &hosts)
				   : read_overrides(builder, i, &hosts, &spec)) ||
		    resolve_nic(builder, i, &spec))
			return -1;
		/* An ACK cannot be trimmed, so it must not share the queue that is full. */
		if (trims && !spec.ack_priority.at)
			lab->nodes[i].nic.ack_priority = CONTROL_PRIORITY;
	}
	return 0;
}
