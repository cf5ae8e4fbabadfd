// SPDX-License-Identifier: MIT
#include "report/web/in_effect.h"

#include "base/json.h"
#include "base/memory.h"
#include "lab/keys/spec.h"
#include "lab/lab.h"

/* The page lists up to three values, and says of more that they vary. */
#define MOST_VALUES 4

static void note_value(json_t *found, const char *path, json_t *value)
{
	json_t *values = json_list_at(found, path), *known;
	size_t i;

	json_array_foreach(values, i, known)
		if (json_equal(known, value))
			return;
	if (json_array_size(values) < MOST_VALUES)
		json_array_append(values, value);
}

static void note_block(json_t *found, const char *path, json_t *block)
{
	const char *key;
	json_t *value;

	if (block && !json_is_object(block))
		note_value(found, path, block);
	json_object_foreach(block, key, value) {
		CLEANUP(freep) char *inner = xasprintf("%s%s%s", path, *path ? "." : "", key);

		note_block(found, inner, value);
	}
}

static void note_node(json_t *found, const struct lab *lab, u32 node)
{
	static const struct {
		const char *by_name, *inner, *general;
	} blocks[] = { { "switches", NULL, "switch" },
		       { "ports", NULL, "switch" },
		       { "hosts", "nic", "nic" },
		       { "links", NULL, "link" } };
	json_auto_t *effective = lab_effective_json(lab, node);
	const char *name;
	json_t *own;

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		json_object_foreach(json_object_get(effective, blocks[i].by_name), name, own)
			note_block(found, blocks[i].general,
				   blocks[i].inner ? json_object_get(own, blocks[i].inner) : own);
		json_object_del(effective, blocks[i].by_name);
	}
	note_block(found, "", effective);
}

static void note_defaults(json_t *found, const char *block, const struct key *keys, u32 scope)
{
	for (const struct key *key = keys; key->name; key++) {
		CLEANUP(freep) char *path = xasprintf("%s.%s", block, key->name);

		if (key->fallback && (!key->only || key->only & scope))
			json_object_set_new(found, path, json_pack("[s]", key->fallback));
	}
}

json_t *values_in_effect(const json_t *written)
{
	json_auto_t *fabric = json_deep_copy(written);
	CLEANUP(doc_freep) struct doc *doc = NULL;
	CLEANUP(lab_freep) struct lab *lab = NULL;
	json_t *found = json_object();
	struct error ignored;

	/* They may be long, and decide no setting. */
	json_object_del(fabric, "traffic");
	json_object_del(fabric, "events");
	doc = doc_from_json(fabric, "recording", &ignored);
	lab = doc ? lab_build_for_review(doc, &ignored) : NULL;
	if (!lab)
		return found;
	/* A scale-up switch has settings of its own, which the general keys do not reach. */
	for (u32 node = 0; node < lab->node_count; node++)
		if (lab->nodes[node].tier != TIER_SCALE_UP)
			note_node(found, lab, node);
	note_defaults(found, "topology", topology_keys, BIT(lab->topology));
	note_defaults(found, "traffic", traffic_keys, ANY_SCOPE);
	return found;
}
