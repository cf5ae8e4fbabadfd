// SPDX-License-Identifier: MIT
/*
 * Keys that only some modes read. They are not refused, because one lab is often run in several
 * modes, but a user who changes one and sees no difference must be told why.
 */
#include <string.h>

#include "base/memory.h"
#include "lab/builder.h"

struct idle_rule {
	const char *block[2];
	const char *keys[8];
	bool (*is_read_by)(const struct lab *lab, u32 node);
	const char *because;
};

static bool sends_pauses(const struct lab *lab, u32 node)
{
	const struct lab_port *ports = &lab->ports[lab->nodes[node].first_port];

	if (lab_is_host(lab, node) || lab->nodes[node].tier == TIER_SCALE_UP)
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
	return !lab_is_host(lab, node) && lab->nodes[node].sw.balancing.mode == BALANCE_FLOWLET;
}

static bool times_flowlets(const struct lab *lab, u32 node)
{
	return weighs_ports(lab, node) ||
	       (!lab_is_host(lab, node) && lab->nodes[node].sw.balancing.mode == BALANCE_LETFLOW);
}

static bool tolerates_gaps(const struct lab *lab, u32 node)
{
	return lab_is_host(lab, node) && lab->nodes[node].nic.tolerate_reordering;
}

static bool has_real_hosts(const struct lab *lab, u32 node)
{
	return lab->attach ||
	       (lab_is_host(lab, node) && lab->nodes[node].host_kind != HOST_BUILTIN);
}

static const struct idle_rule rules[] = {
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
	  { "sampling", "load_weight", "queue_weight" },
	  weighs_ports,
	  "the mode is not flowlet" },
	{ { "nic" }, { "reorder_timeout" }, tolerates_gaps, "no NIC has reordering: tolerate" },
	{ { "nic" }, { "host_buffer" }, has_real_hosts, "all hosts are built in" },
};

static bool is_read(const struct lab *lab, const struct idle_rule *rule)
{
	for (u32 node = 0; node < lab->node_count; node++)
		if (rule->is_read_by(lab, node))
			return true;
	return false;
}

/* `settings` is a `switch` or `nic` block, or one that overrides it. */
static void note_idle_in(struct builder *builder, const struct idle_rule *rule,
			 const struct doc_node *settings)
{
	const struct doc_node *block =
		rule->block[1] ? node_get(settings, rule->block[1]) : settings;
	struct reader *reader = &builder->reader;

	for (const char *const *key = rule->keys; *key && !reader->warning; key++) {
		const struct doc_node *value = node_get(block, *key);
		/* A running lab has been told of its older keys. */
		bool is_new = value &&
			      (!builder->running || value->place.revision > reader->old_revision);

		if (is_new && !is_read(builder->lab, rule))
			reader->warning = xasprintf("%s: '%s' has no effect while %s",
						    node_place(value).text, *key, rule->because);
	}
}

static void note_idle_in_overrides(struct builder *builder, const struct idle_rule *rule,
				   const char *section, const char *inner)
{
	const struct doc_node *overrides = node_get(builder->lab->doc->root, section);

	for (u32 i = 0; overrides && i < overrides->count; i++) {
		const struct doc_node *settings = overrides->entries[i].value;

		note_idle_in(builder, rule, inner ? node_get(settings, inner) : settings);
	}
}

void note_idle_setting(struct builder *builder)
{
	for (const struct idle_rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		note_idle_in(builder, rule, node_get(builder->lab->doc->root, rule->block[0]));
		if (!strcmp(rule->block[0], "nic")) {
			note_idle_in_overrides(builder, rule, "hosts", "nic");
		} else {
			note_idle_in_overrides(builder, rule, "switches", NULL);
			note_idle_in_overrides(builder, rule, "ports", NULL);
		}
	}
}
