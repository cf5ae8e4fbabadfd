// SPDX-License-Identifier: MIT
/*
 * Keys that only some modes read. They are not refused, because one lab is often run in several
 * modes, but a user who changes one and sees no difference must be told why.
 */
#include <string.h>

#include "base/memory.h"
#include "lab/resolve/builder.h"
#include "lab/topology/select.h"

/* A host's switch settings are all zero, as are a switch's NIC settings. */
struct node_rule {
	const char *block[2];
	const char *keys[8];
	bool (*is_read_by)(const struct lab *lab, u32 node);
	const char *because;
	bool per_host; /* only the NIC that is given the key can read it */
};

/* The same for the keys under `priorities.N`. */
struct class_rule {
	const char *block;
	const char *keys[4];
	bool (*is_read_by)(const struct port_settings *port, u32 priority);
	const char *because;
};

static bool sends_pauses(const struct lab *lab, u32 node)
{
	const struct lab_port *ports = &lab->ports[lab->nodes[node].first_port];

	if (!lab_is_router(lab, node))
		return false;
	for (u32 i = 0; i < lab->nodes[node].port_count; i++)
		if (port_lossless_priorities(&ports[i].settings) && !ports[i].settings.credit_bytes)
			return true;
	return false;
}

static bool nic_lacks_credits(const struct lab *lab, u32 node)
{
	return lab_is_host(lab, node) &&
	       !lab->ports[lab->nodes[node].first_port].settings.credit_bytes;
}

static bool weighs_ports(const struct lab *lab, u32 node)
{
	return lab->nodes[node].sw.balancing.mode == BALANCE_FLOWLET;
}

static bool times_flowlets(const struct lab *lab, u32 node)
{
	return weighs_ports(lab, node) || lab->nodes[node].sw.balancing.mode == BALANCE_LETFLOW;
}

static bool tolerates_gaps(const struct lab *lab, u32 node)
{
	return lab->nodes[node].nic.tolerate_reordering;
}

static bool sprays(const struct lab *lab, u32 node)
{
	return lab->nodes[node].nic.multipath;
}

#define DEFINE_RUNS(constant, name, ...)                                                           \
	static bool runs_##name(const struct lab *lab, u32 node)                                   \
	{                                                                                          \
		return lab->nodes[node].nic.controller == (constant);                              \
	}
FOR_EACH_CONTROLLER(DEFINE_RUNS)

/* The block switches DCQCN off too, and says how CNPs are sent. */
static bool heeds_dcqcn_block(const struct lab *lab, u32 node)
{
	const struct nic_settings *nic = &lab->nodes[node].nic;

	return runs_dcqcn(lab, node) || nic->signals & SIGNAL_CNP ||
	       (lab_is_host(lab, node) && !nic->controller);
}

static bool runs_own_controller(const struct lab *lab, u32 node)
{
	return lab->nodes[node].nic.controller >= CONTROLLER_OWN;
}

static bool reckons_with_rtt(const struct lab *lab, u32 node)
{
	const struct nic_settings *nic = &lab->nodes[node].nic;

	return runs_own_controller(lab, node) || nic->signals & SIGNAL_WINDOW || nic->tail_probe_ps;
}

static bool asks_for_telemetry(const struct lab *lab, u32 node)
{
	return lab->nodes[node].nic.signals & SIGNAL_TELEMETRY;
}

static bool has_real_hosts(const struct lab *lab, u32 node)
{
	return lab->attach || lab->nodes[node].host_kind != HOST_BUILTIN;
}

/* `trust: dscp` is what built-in hosts get anyway. The first node answers for the whole lab. */
static bool trusts_as_told(const struct lab *lab, u32 node)
{
	if (node)
		return false;
	for (u32 port = 0; port < lab->port_count; port++)
		if (lab->ports[port].settings.trust_pcp)
			return lab_has_real_hosts(lab);
	return true;
}

/* `trim: off` does as told, and so does a lab whose traffic is yet to come. */
static bool trims_as_told(const struct lab *lab, u32 node)
{
	const struct lab_node *own = &lab->nodes[node];

	if (!lab_is_router(lab, node))
		return false;
	for (u32 i = 0; i < lab->workload_count; i++)
		FOR_EACH_PORT(port, own)
			if (lab->workloads[i].transport == TRANSPORT_RC &&
			    !lab->ports[port].settings.classes[lab->workloads[i].priority].lossless)
				return true;
	return !own->sw.trim.enabled || (!lab->workload_count && !lab_has_real_hosts(lab));
}

static bool class_pauses(const struct port_settings *port, u32 priority)
{
	return port->classes[priority].lossless && !port->credit_bytes;
}

static bool class_lacks_credits(const struct port_settings *port, u32 priority)
{
	return !port->classes[priority].lossless || !port->credit_bytes;
}

static bool class_is_weighted(const struct port_settings *port, u32 priority)
{
	return !port->classes[priority].strict;
}

static const struct class_rule class_rules[] = {
	{ "buffer",
	  { "headroom", "xon", "xon_offset" },
	  class_pauses,
	  "that priority does not use PFC" },
	{ "buffer",
	  { "alpha", "static", "reserved" },
	  class_lacks_credits,
	  "that priority uses credits, and so takes credits.buffer" },
	{ NULL, { "weight" }, class_is_weighted, "that priority is strict" },
};

#define UNTAGGED "all hosts are built in: they send untagged frames, which go by DSCP"

static const struct node_rule rules[] = {
	{ { "switch" }, { "trust" }, trusts_as_told, UNTAGGED },
	{ { "switch" }, { "pcp_map" }, has_real_hosts, UNTAGGED },
	{ { "switch" },
	  { "trim" },
	  trims_as_told,
	  "no built-in host sends RoCE in a lossy class; set switch.pfc to off" },
	{ { "switch", "buffer" },
	  { "alpha", "static", "reserved", "headroom", "xon", "xon_offset" },
	  sends_pauses,
	  "no class uses PFC; lossy classes take buffer.lossy, and credits take credits.buffer" },
	{ { "switch", "pfc" }, { "quanta", "response_time" }, sends_pauses, "no class uses PFC" },
	{ { "nic" }, { "pfc", "buffer" }, nic_lacks_credits, "the NICs use credits" },
	{ { "switch", "load_balancing" },
	  { "inactivity" },
	  times_flowlets,
	  "the mode is neither flowlet nor letflow" },
	{ { "switch", "load_balancing" },
	  { "sampling", "load_weight", "queue_weight", "reassign" },
	  weighs_ports,
	  "the mode is not flowlet" },
	{ { "nic" }, { "reorder_timeout" }, tolerates_gaps, "no NIC has reordering: tolerate" },
	{ { "nic" }, { "entropies" }, sprays, "no NIC has multipath", true },
	{ { "nic" }, { "dcqcn" }, heeds_dcqcn_block, "congestion_control names another" },
	{ { "nic" }, { "dctcp" }, runs_dctcp, "no NIC has congestion_control: dctcp", true },
	{ { "nic" }, { "timely" }, runs_timely, "no NIC has congestion_control: timely", true },
	{ { "nic" }, { "hpcc" }, runs_hpcc, "no NIC has congestion_control: hpcc", true },
	{ { "nic" }, { "nscc" }, runs_nscc, "no NIC has congestion_control: nscc", true },
	{ { "nic" }, { "parameters" }, runs_own_controller, "no NIC runs a .c file", true },
	{ { "nic" }, { "base_rtt" }, reckons_with_rtt, "no NIC sets a window or probes" },
	{ { "nic" }, { "telemetry_unit" }, asks_for_telemetry, "no controller reads telemetry" },
	{ { "nic" }, { "host_buffer" }, has_real_hosts, "all hosts are built in" },
};

static bool is_read(const struct lab *lab, const struct node_rule *rule)
{
	for (u32 node = 0; node < lab->node_count; node++)
		if (rule->is_read_by(lab, node))
			return true;
	return false;
}

/* A NIC inherits the scheduling of the port that it faces, but not its buffer. */
static bool may_take(const struct lab *lab, u32 port, const struct class_rule *rule, bool of_nic)
{
	return lab_is_host(lab, lab->ports[port].node) ? !rule->block : !of_nic;
}

static bool is_read_in_class(const struct lab *lab, const struct class_rule *rule, u64 priorities,
			     bool of_nic)
{
	for (u32 port = 0; port < lab->port_count; port++)
		for (u32 priority = 0; priority < PRIORITIES; priority++)
			if (priorities >> priority & 1 && may_take(lab, port, rule, of_nic) &&
			    rule->is_read_by(&lab->ports[port].settings, priority))
				return true;
	return false;
}

/* The first of these keys that the block gives. A running lab has been told of its older keys. */
static const char *first_new_key(const struct builder *builder, const struct doc_node *block,
				 const char *const *keys)
{
	for (; *keys && !builder->reader.warning; keys++) {
		const struct doc_node *value = node_get(block, *keys);

		if (value &&
		    (!builder->running || value->place.revision > builder->reader.old_revision))
			return *keys;
	}
	return NULL;
}

static void warn(struct builder *builder, const struct doc_node *block, const char *key,
		 const char *because)
{
	builder->reader.warning = xasprintf("%s: '%s' has no effect while %s",
					    node_place(node_get(block, key)).text, key, because);
}

static void check_class(struct builder *builder, const struct doc_entry *class, bool of_nic)
{
	for (const struct class_rule *rule = class_rules;
	     rule < class_rules + ARRAY_SIZE(class_rules); rule++) {
		const struct doc_node *block =
			rule->block ? node_get(class->value, rule->block) : class->value;
		const char *key = first_new_key(builder, block, rule->keys);
		u64 priorities;

		if (key &&
		    !parse_number_set(class->key->text, PRIORITIES - 1, &priorities,
				      builder->err) &&
		    !is_read_in_class(builder->lab, rule, priorities, of_nic))
			warn(builder, block, key, rule->because);
	}
}

/* `settings` is a block of this `kind`, `switch` or `nic`, or one that overrides it. */
static void check_block(struct builder *builder, const char *kind, const struct doc_node *settings)
{
	const struct doc_node *classes = node_get(settings, "priorities");

	for (const struct node_rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		const struct doc_node *block =
			rule->block[1] ? node_get(settings, rule->block[1]) : settings;
		const char *key = first_new_key(builder, block, rule->keys);

		if (key && !strcmp(rule->block[0], kind) && !is_read(builder->lab, rule))
			warn(builder, block, key, rule->because);
	}
	for (u32 i = 0; classes && i < classes->count; i++)
		check_class(builder, &classes->entries[i], !strcmp(kind, "nic"));
}

/* Other hosts may well read such a key, which is all that check_block() asks. */
static void check_hosts(struct builder *builder, const struct doc_entry *entry)
{
	const struct doc_node *nic = node_get(entry->value, "nic");
	const struct lab *lab = builder->lab;

	for (const struct node_rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		const char *key = rule->per_host ? first_new_key(builder, nic, rule->keys) : NULL;
		CLEANUP(selection_free) struct selection hosts = { 0 };
		struct error unused;
		bool read = !key || select_each(lab, entry->key, select_host, &hosts, &unused);

		for (u32 i = 0; i < hosts.count; i++)
			read |= rule->is_read_by(lab, lab_nic_host(lab, hosts.items[i]));
		if (!read) {
			CLEANUP(freep)
			char *because = xasprintf("%s (among %s)", rule->because, entry->key->text);

			warn(builder, nic, key, because);
		}
	}
}

static void check_overrides(struct builder *builder, const char *kind, const char *section)
{
	const struct doc_node *overrides = node_get(builder->lab->doc->root, section);

	for (u32 i = 0; overrides && i < overrides->count; i++) {
		const struct doc_node *settings = overrides->entries[i].value;

		check_block(builder, kind,
			    strcmp(kind, "nic") ? settings : node_get(settings, kind));
		if (!strcmp(kind, "nic"))
			check_hosts(builder, &overrides->entries[i]);
	}
}

static void check_routing(struct builder *builder, const struct doc_node *routing)
{
	static const char *const of_static[] = { "delay", NULL };
	static const char *const of_bgp[] = { "bfd", "hold", "frr", NULL };
	bool bgp = builder->lab->runs_bgp;
	const char *key = first_new_key(builder, routing, bgp ? of_static : of_bgp);

	if (key)
		warn(builder, routing, key,
		     bgp ? "routing.protocol is bgp" : "routing.protocol is static");
}

/* A step or a trace may make any call, and so may traffic that is yet to come. */
static bool may_call(const struct lab *lab, u32 kinds)
{
	for (const struct workload *each = lab->workloads;
	     each < lab->workloads + lab->workload_count; each++)
		if (each->kind > WORKLOAD_COLLECTIVE ||
		    (each->kind == WORKLOAD_COLLECTIVE && kinds >> each->collective & 1))
			return true;
	return !lab->workload_count;
}

/* `ring` and `simple` do as told, since they are what the other calls take anyway. */
static void check_library(struct builder *builder, const struct doc_node *nccl)
{
	static const char *const algorithm[] = { "algorithm", NULL };
	static const char *const protocol[] = { "protocol", NULL };
	const u32 sends =
		1 << COLLECTIVE_ALL_TO_ALL | 1 << COLLECTIVE_GATHER | 1 << COLLECTIVE_SEND_RECEIVE;
	const struct lab *lab = builder->lab;

	if (first_new_key(builder, nccl, algorithm) && lab->nccl.algorithm != ALGORITHM_AUTO &&
	    lab->nccl.algorithm != ALGORITHM_RING && !may_call(lab, 1 << COLLECTIVE_ALL_REDUCE))
		warn(builder, nccl, *algorithm, "the lab has no all-reduce");
	if (first_new_key(builder, nccl, protocol) && lab->nccl.protocol < PROTOCOL_SIMPLE &&
	    !may_call(lab, ~sends))
		warn(builder, nccl, *protocol,
		     "the lab has no ring or tree: sends always take simple");
}

static void check_scale_up(struct builder *builder, const struct doc_node *scale_up)
{
	static const char *const faults[] = { "loss", "corruption", "jitter", NULL };
	const char *key = first_new_key(builder, scale_up, faults);
	const struct lab *lab = builder->lab;

	for (u32 i = 0; i < lab->workload_count; i++)
		if (lab->workloads[i].kind < WORKLOAD_COLLECTIVE)
			return;
	if (key && lab->gpu_kind && lab->workload_count)
		warn(builder, scale_up, key,
		     "all traffic goes through the library, which sends no frames over scale-up");
}

void warn_of_no_effect(struct builder *builder)
{
	const struct doc_node *root = builder->lab->doc->root;

	check_library(builder, node_get(root, "nccl"));
	check_scale_up(builder, node_get(node_get(root, "topology"), "scale_up"));
	check_routing(builder, node_get(root, "routing"));
	check_block(builder, "switch", node_get(root, "switch"));
	check_overrides(builder, "switch", "switches");
	check_overrides(builder, "switch", "ports");
	check_block(builder, "nic", node_get(root, "nic"));
	check_overrides(builder, "nic", "hosts");
}
