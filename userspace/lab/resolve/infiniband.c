// SPDX-License-Identifier: MIT
#include "lab/resolve/infiniband.h"

#include <string.h>

#include "base/memory.h"
#include "lab/resolve/headroom.h"
#include "lab/topology/select.h"

/* Port 0 is the switch's own, and 255 means none. */
#define MAX_SWITCH_PORTS 254

void infiniband_start_switch(const struct builder *builder, struct switch_spec *spec)
{
	if (!builder->lab->is_infiniband)
		return;
	spec->credits.enabled.n = true;
	spec->buffer.cell.n = CREDIT_BLOCK_BYTES;
	spec->port.pfc.priorities.n = BIT(PRIORITIES) - 1;
	spec->port.ecn.enabled.n = false;
	if (builder->lab->infiniband.adaptive)
		spec->load_balancing.mode.n = BALANCE_SPRAY;
	for (u32 level = 0; level < DSCP_VALUES; level++) {
		const struct setting *lane =
			&builder->spec.infiniband.sl_to_vl[level % SERVICE_LEVELS];

		spec->port.dscp_map[level].at = builder->spec.fabric.at;
		spec->port.dscp_map[level].n = lane->at ? lane->n : level % PRIORITIES;
	}
	for (u32 lane = 0; lane < PRIORITIES; lane++)
		spec->port.priorities[lane].schedule.strict.at = builder->spec.fabric.at;
}

void infiniband_fit_scale_up(const struct builder *builder, u32 node, struct switch_spec *spec)
{
	const struct lab *lab = builder->lab;
	const struct lab_node *sw = &lab->nodes[node];
	u64 *bytes = &spec->credits.buffer.n;

	if (!lab->is_infiniband || sw->tier != TIER_SCALE_UP)
		return;
	if (builder->running) {
		*bytes = builder->running->ports[sw->first_port].settings.credit_bytes;
		return;
	}
	FOR_EACH_PORT(port, sw)
		*bytes = max_u64(*bytes, credit_least_bytes(lab, port));
}

void infiniband_start_nic(const struct lab *lab, struct nic_spec *spec)
{
	if (lab->is_infiniband)
		spec->reordering.n = lab->infiniband.adaptive;
}

static int check_mtu(const struct setting *mtu, struct error *err)
{
	if (mtu->n <= INFINIBAND_MAX_MTU_BYTES && !(mtu->n & (mtu->n - 1)))
		return 0;
	return node_refuse(mtu->at, err,
			   "mtu: InfiniBand has 256, 512, 1024, 2048 and 4096, not %llu", mtu->n);
}

static int check_node(struct builder *builder, u32 index)
{
	const struct lab *lab = builder->lab;
	const struct lab_node *node = &lab->nodes[index];

	if (node->host_kind != HOST_BUILTIN)
		return node_refuse(
			builder->spec.hosts.at, builder->err,
			"%s is a %s host, which speaks Ethernet; on InfiniBand all hosts "
			"are builtin",
			node->name, host_kind_name(node->host_kind));
	if (lab_is_host(lab, index) && lab_host_links(lab, index) > 1)
		return node_refuse(builder->spec.topology.at, builder->err,
				   "%s has %u links; on InfiniBand a host has one port and one LID",
				   node->name, lab_host_links(lab, index));
	if (node->port_count > MAX_SWITCH_PORTS && node->tier != TIER_SCALE_UP)
		return node_refuse(builder->spec.topology.at, builder->err,
				   "%s has %u ports, and an InfiniBand switch has at most %d",
				   node->name, node->port_count, MAX_SWITCH_PORTS);
	if (!lab->ports[node->first_port].settings.credit_bytes && !lab_is_host(lab, index))
		return node_refuse(builder->spec.fabric.at, builder->err,
				   "credits: they are off on %s, but InfiniBand's links always use "
				   "them",
				   node->name);
	return 0;
}

static int check_manager(struct builder *builder)
{
	const struct infiniband_spec *spec = &builder->spec.infiniband;
	enum routing_engine engine = spec->routing.n;
	bool reads_file = engine == ENGINE_FILE || engine == ENGINE_TORUS;

	if (!spec->subnet_manager.n && engine > ENGINE_UPDN)
		return node_refuse(
			spec->routing.at, builder->err,
			"infiniband.routing: the builtin manager has minhop and updn; for "
			"%s, set infiniband.subnet_manager to opensm",
			word_for(engine_words, engine));
	if (spec->subnet_manager.n && spec->adaptive_routing.n)
		return node_refuse(
			spec->adaptive_routing.at, builder->err,
			"infiniband.adaptive_routing: OpenSM gives a switch one port for "
			"each LID; set infiniband.subnet_manager to builtin");
	if (spec->roots.at && engine != ENGINE_UPDN && engine != ENGINE_FTREE)
		return node_refuse(spec->roots.at, builder->err,
				   "infiniband.roots: only updn and ftree have roots");
	if (reads_file != (spec->engine_input.at != NULL))
		return node_refuse(spec->engine_input.at ?: spec->routing.at, builder->err,
				   "infiniband.engine_input: the file and torus-2QoS engines need "
				   "it, and no other reads it");
	/* OpenSM would pass over a file's name, and load empty tables. */
	if (reads_file && !strchr(spec->engine_input.at->text, '\n'))
		return node_refuse(
			spec->engine_input.at, builder->err,
			"infiniband.engine_input: this takes a file's lines, and not its "
			"name; write '|', and indent them below it");
	return 0;
}

/*
 * A tree's roots are its top tier. Several roots of any other shape could leave hosts with no way
 * that goes up and then down, so it gets one.
 */
static void choose_roots(struct lab *lab)
{
	enum tier top = TIER_LEAF;

	for (u32 i = lab->host_count; i < lab->node_count; i++)
		if (lab->nodes[i].tier != TIER_SCALE_UP)
			top = max_u64(top, lab->nodes[i].tier);
	for (u32 i = lab->host_count; i < lab->node_count; i++) {
		lab->nodes[i].root = lab->nodes[i].tier == top;
		if (lab->nodes[i].root && lab->topology == TOPOLOGY_EXPLICIT)
			return;
	}
}

static int read_roots(struct builder *builder)
{
	const struct doc_node *names = builder->spec.infiniband.roots.at;
	CLEANUP(selection_free) struct selection roots = { 0 };

	builder->lab->infiniband.roots_named = names;
	if (!names)
		choose_roots(builder->lab);
	else if (select_names(builder, names, select_switch, "infiniband.roots", &roots))
		return -1;
	for (u32 i = 0; i < roots.count; i++)
		builder->lab->nodes[roots.items[i]].root = true;
	return 0;
}

/* These engines keep free of deadlock by giving each path a service level of their own choice. */
static void note_layering(struct builder *builder)
{
	const struct setting *engine = &builder->spec.infiniband.routing;

	if (builder->running || builder->reader.warning ||
	    (engine->n != ENGINE_DFSSSP && engine->n != ENGINE_LASH && engine->n != ENGINE_TORUS))
		return;
	builder->reader.warning = xasprintf(
		"%s: only the tables of %s are used. Traffic keeps its own service level, like a "
		"program that asks for no path record, and so may deadlock",
		node_place(engine->at).text, word_for(engine_words, engine->n));
}

int check_fabric_keys(struct builder *builder)
{
	const struct doc_node *root = builder->lab->doc->root;
	const struct doc_node *block = node_get(root, "infiniband");

	if (builder->lab->is_infiniband)
		return infiniband_check_keys(root, builder->err);
	return block ? node_refuse(
			       block, builder->err,
			       "'infiniband' needs 'fabric: infiniband'; add that, or remove it")
		     : 0;
}

int build_infiniband(struct builder *builder)
{
	const struct doc_node *input = builder->spec.infiniband.engine_input.at;
	struct lab *lab = builder->lab;

	if (!lab->is_infiniband)
		return 0;
	if (check_mtu(&builder->spec.mtu, builder->err) || check_manager(builder))
		return -1;
	for (u32 node = 0; node < lab->node_count; node++)
		if (check_node(builder, node))
			return -1;
	lab->infiniband.engine_input = input ? input->text : NULL;
	note_layering(builder);
	return read_roots(builder);
}

static int check_traffic(const struct traffic_spec *spec, struct error *err)
{
	const struct setting *of_ethernet[] = { &spec->dscp, &spec->ect };

	for (size_t i = 0; i < ARRAY_SIZE(of_ethernet); i++)
		if (of_ethernet[i]->at)
			return node_refuse(
				of_ethernet[i]->at, err,
				"'%s' belongs to Ethernet, and this fabric is InfiniBand, "
				"where 'sl' gives the class",
				of_ethernet[i]->key->name);
	if (spec->base_rtt.at)
		return node_refuse(spec->base_rtt.at, err,
				   "'base_rtt' belongs to Ethernet, and this fabric is InfiniBand, "
				   "whose own congestion control is not modelled");
	if (spec->transport.n == TRANSPORT_UDP)
		return node_refuse(spec->transport.at, err,
				   "transport: udp belongs to Ethernet, and this fabric is "
				   "InfiniBand; use rc");
	return spec->mtu.at ? check_mtu(&spec->mtu, err) : 0;
}

int infiniband_choose_class(const struct lab *lab, const struct traffic_spec *spec,
			    struct workload *workload, struct error *err)
{
	const u8 *lanes = lab->ports[0].settings.dscp_to_priority;
	u32 level = spec->sl.n;

	if (check_traffic(spec, err))
		return -1;
	while (spec->priority.at && lanes[level] != spec->priority.n)
		if (spec->sl.at || ++level == SERVICE_LEVELS)
			return node_refuse(
				spec->priority.at, err,
				"priority: on InfiniBand that is the lane, and %s maps to "
				"lane %llu; give only 'sl', or change infiniband.sl_to_vl",
				spec->sl.at ? "another level than this" : "no level",
				spec->priority.n);
	workload->dscp = level;
	workload->priority = lanes[level];
	workload->ecn_capable = false;
	return 0;
}
