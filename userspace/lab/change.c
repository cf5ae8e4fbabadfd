// SPDX-License-Identifier: MIT
/* Changing a running lab. */
#include <string.h>

#include "base/memory.h"
#include "lab/resolve/builder.h"
#include "lab/resolve/frr.h"

static bool is_under(const char *assignment, const char *key)
{
	size_t length = strlen(key);

	return !strncmp(assignment, key, length) && strchr(".= ", assignment[length]);
}

static int refuse_fixed(const char *key, const char *of, struct error *err)
{
	return refuse(err, "%s%s%s cannot change while the lab runs; edit the lab file and restart",
		      key, *of ? " of " : "", of);
}

static int check_key(const char *assignment, struct error *err)
{
	static const char *const exceptions[] = { "topology.uplink", "topology.core_link",
						  "topology.scale_up", "infiniband.sweep" };

	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++)
		if (is_under(assignment, exceptions[i]))
			return 0;
	for (const struct key *key = lab_keys; key->name; key++)
		if (key->fixed && is_under(assignment, key->name))
			return refuse_fixed(key->name, "", err);
	return 0;
}

char *assignment_for_node(const struct lab *lab, const char *assignment, const char *node,
			  struct error *err)
{
	const char *rest = assignment + strcspn(assignment, ".= ");

	if (!node)
		return xstrdup(assignment);
	if (strchr(node, '='))
		refuse(err, "'%.60s' is not a node's name", node);
	else if (is_under(assignment, "switch"))
		return xasprintf("%s.%s%s",
				 lab_find_port(lab, node) == LAB_NONE ? "switches" : "ports", node,
				 rest);
	else if (is_under(assignment, "nic"))
		return xasprintf("hosts.%s.nic%s", node, rest);
	else if (is_under(assignment, "link"))
		return xasprintf("links.%s%s", node, rest);
	else
		refuse(err, "%.200s: only switch., nic. and link. keys can apply to one node",
		       assignment);
	return NULL;
}

static bool frr_differs(const struct lab *old, const struct lab *new, u32 node)
{
	CLEANUP(freep) char *before = frr_config(old, node);
	CLEANUP(freep) char *after = frr_config(new, node);

	return strcmp(before, after) != 0;
}

/* The key, to be freed, of a setting that shapes what the data plane holds, if one differs. */
static char *fixed_difference(const struct lab *old, const struct lab *new, u32 node)
{
	const struct lab_node *a = &old->nodes[node], *b = &new->nodes[node];
	CLEANUP(freep) char *of_nic = keys_fixed_difference(nic_keys, &a->nic, &b->nic);
	char *key;

	if (a->host_kind != b->host_kind)
		return xstrdup("kind");
	if (old->runs_bgp != new->runs_bgp)
		return xstrdup("routing.protocol");
	if (old->runs_bgp && lab_is_router(old, node) && frr_differs(old, new, node))
		return xstrdup("the frr.conf (use vtysh)");
	if (of_nic)
		return xasprintf("nic.%s", of_nic);
	key = keys_fixed_difference(switch_keys, &a->sw, &b->sw);
	for (u32 i = a->first_port; !key && i < a->first_port + a->port_count; i++) {
		const struct port_settings *before = &old->ports[i].settings;
		const struct port_settings *after = &new->ports[i].settings;

		if (before->credit_bytes != after->credit_bytes)
			return xstrdup("credits");
		if (port_lossless_priorities(before) != port_lossless_priorities(after))
			return xstrdup("pfc (which priorities are lossless)");
		key = keys_fixed_difference(port_keys, before, after);
	}
	return key;
}

struct lab *lab_change_quietly(const struct lab *lab, char *const *assignments, size_t count,
			       const char *node, struct error *err)
{
	CLEANUP(doc_freep) struct doc *doc = doc_clone(lab->doc);
	struct lab *changed;

	for (size_t i = 0; i < count; i++) {
		CLEANUP(freep)
		char *assignment = assignment_for_node(lab, assignments[i], node, err);

		if (!assignment || check_key(assignment, err) || doc_assign(doc, assignment, err))
			return NULL;
	}
	changed = lab_build_from(doc, lab, err);
	/* Switches first, because NICs follow them. */
	for (u32 i = 0; changed && i < lab->node_count; i++) {
		u32 index = (lab->host_count + i) % lab->node_count;
		CLEANUP(freep) char *key = fixed_difference(lab, changed, index);

		if (key) {
			refuse_fixed(key, lab->nodes[index].name, err);
			lab_free(changed);
			return NULL;
		}
	}
	return changed;
}

struct lab *lab_change(const struct lab *lab, char *const *assignments, size_t count,
		       const char *node, struct error *err)
{
	struct lab *changed = lab_change_quietly(lab, assignments, count, node, err);

	if (changed && changed->warning)
		notice("%s", changed->warning);
	return changed;
}

/* These arrays start as zeros, so their padding compares equal too. */
bool lab_is_unchanged(const struct lab *before, const struct lab *after)
{
	return !before->attach && before->route_delay_ps == after->route_delay_ps &&
	       before->infiniband.sweeps == after->infiniband.sweeps &&
	       !memcmp(before->nodes, after->nodes, before->node_count * sizeof(*before->nodes)) &&
	       !memcmp(before->ports, after->ports, before->port_count * sizeof(*before->ports)) &&
	       !memcmp(before->links, after->links, before->link_count * sizeof(*before->links));
}
