// SPDX-License-Identifier: MIT
/* Dotted paths into a doc: reading, assigning, and undoing an assignment. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "lab/document/tree.h"
#include "lab/keys/spec.h"
#include "lab/limits.h"

/* Two ways to give one setting. Assigning either removes the other from its map. */
static const char *const rivals[][2] = {
	{ "delay", "cable" },
	{ "alpha", "static" },
	{ "every", "gap" },
};

struct assignment {
	const char *path;
	struct doc_node *value; /* a null removes */
	struct error *err;
};

static const char *rival_of(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(rivals); i++)
		for (int side = 0; side < 2; side++)
			if (!strcmp(key, rivals[i][side]))
				return rivals[i][!side];
	return NULL;
}

/* Two dots are a range, as in hosts.h1..h4.kind. A key of `node` that has dots matches whole. */
static size_t key_length(const struct doc_node *node, const char *path)
{
	size_t length = strcspn(path, ".");

	while (!strncmp(path + length, "..", 2))
		length += 2 + strcspn(path + length + 2, ".");
	for (u32 i = 0; node && node->kind == NODE_MAP && i < node->count; i++) {
		const struct doc_node *key = node->entries[i].key;

		if (key->total_bytes > length && !strncmp(path, key->text, key->total_bytes) &&
		    (!path[key->total_bytes] || path[key->total_bytes] == '.'))
			length = key->total_bytes;
	}
	return length;
}

/* Takes the first key from *path, which becomes NULL after the last. The caller frees it. */
static char *take_key(const struct doc_node *node, const char **path)
{
	size_t length = key_length(node, *path);
	char *key = xasprintf("%.*s", (int)length, *path);

	*path = (*path)[length] ? *path + length + 1 : NULL;
	return key;
}

/* Above node->count if `key` is no index of that list. */
static u64 entry_index(const struct doc_node *node, const char *key)
{
	struct error not_a_number;
	u64 index;

	if (node->kind == NODE_MAP)
		return node_find(node, key);
	return parse_count(key, &index, &not_a_number) ? ~0ULL : index;
}

static struct doc_node *child_of(const struct doc_node *node, const char *key)
{
	u64 index = entry_index(node, key);

	return index < node->count ? node->entries[index].value : NULL;
}

/* Switching a block off and on again keeps its settings. */
static struct doc_node *new_value(struct doc_node *old, struct doc_node *value)
{
	struct doc_node *block = old && old->kind != NODE_MAP ? old->switched_off : old;

	if (value->kind == NODE_NULL)
		return NULL;
	if (block && node_says(value, true))
		return node_hold(block);
	if (block && node_says(value, false))
		value->switched_off = node_hold(block);
	return node_hold(value);
}

/* The list or map to go into where the tree has `node`, which may be absent, `on` or `off`. */
static struct doc_node *container_for(const struct assignment *set, struct doc_node *node,
				      const char *path)
{
	int walked = path - set->path;
	enum node_kind kind = NODE_MAP;
	struct doc_node *made;

	if (node && (node->kind == NODE_MAP || node->kind == NODE_LIST))
		return node_hold(node);
	if (node && node->switched_off)
		return node_hold(node->switched_off);
	if (node && node->kind == NODE_TEXT && !node_says(node, true) && !node_says(node, false)) {
		node_refuse(set->value, set->err, "%.*s is '%.60s', which has no keys under it",
			    walked ? walked - 1 : 8, walked ? set->path : "the file", node->text);
		return NULL;
	}
	for (const struct key *key = lab_keys; key->name; key++)
		if (key->type == KEY_LIST && (size_t)walked == strlen(key->name) + 1 &&
		    !strncmp(set->path, key->name, walked - 1))
			kind = NODE_LIST;
	made = node_new(kind, "", set->value->place);
	made->implied = !node || node->kind == NODE_NULL;
	return made;
}

static struct doc_node *without_rival(struct doc_node *map, const char *key)
{
	const char *rival = rival_of(key);

	if (!rival || !node_get(map, rival) || !node_get(map, key))
		return node_hold(map);
	return node_with_key(map, rival, NULL);
}

static struct doc_node *assign_below(const struct assignment *set, struct doc_node *node,
				     const char *path, u32 depth)
{
	CLEANUP(node_releasep) struct doc_node *parent = container_for(set, node, path);
	CLEANUP(node_releasep) struct doc_node *changed = NULL;
	CLEANUP(freep) char *key = take_key(parent, &path);
	struct doc_node *value;

	if (!parent)
		return NULL;
	if (!*key || depth > LAB_MAX_NESTING) {
		node_refuse(set->value, set->err, "the key is not a path like switch.ecn.kmin");
		return NULL;
	}
	if (entry_index(parent, key) > parent->count) {
		node_refuse(set->value, set->err,
			    "'%.60s' is no index of this list of %u; they count from 0, and %u "
			    "adds an entry",
			    key, parent->count, parent->count);
		return NULL;
	}
	if (path) {
		value = assign_below(set, child_of(parent, key), path, depth + 1);
		if (!value)
			return NULL;
		if (value->implied && !value->count) {
			node_release(value);
			value = NULL;
		}
	} else {
		value = new_value(child_of(parent, key), set->value);
	}
	changed = node_with(parent, entry_index(parent, key), key, value);
	return without_rival(changed, key);
}

static const struct doc_node *find(const struct doc *doc, const char *path)
{
	const struct doc_node *node = doc->root;

	while (node && path) {
		CLEANUP(freep) char *key = take_key(node, &path);

		node = child_of(node, key);
	}
	return node;
}

int doc_assign(struct doc *doc, const char *assignment, struct error *err)
{
	CLEANUP(node_releasep)
	struct doc_node *source = node_new(NODE_TEXT, assignment, (struct doc_place){ 0 });
	struct doc_place place = { source, 0, doc->revision + 1 };
	CLEANUP(node_releasep) struct doc_node *value = NULL;
	CLEANUP(node_releasep) struct doc_node *root = NULL;
	CLEANUP(freep) char *path = xstrdup(assignment);
	CLEANUP(freep) char *decoded = NULL;
	char *equals = strchr(path, '=');

	decoded = text_decode(assignment, strlen(assignment), "an assignment", err);
	if (!decoded)
		return -1;
	value = node_parse(equals ? equals + 1 : "", place, err);
	if (!value)
		return -1;
	if (!equals || (value->kind == NODE_NULL && !value->text[0]))
		return node_refuse(value, err, "expected KEY=VALUE, such as switch.ecn.kmin=100KB");
	for (*equals = '\0'; equals > path && equals[-1] == ' ';)
		*--equals = '\0';
	if (value->kind == NODE_NULL && !find(doc, path))
		return node_refuse(value, err,
				   "the lab does not set this key, so it cannot be removed");
	root = assign_below(&(struct assignment){ path, value, err }, doc->root, path, 1);
	if (!root || node_check_limits(root, err))
		return -1;
	doc_replace_root(doc, node_hold(root));
	doc->revision++;
	return 0;
}

char *doc_lookup(const struct doc *doc, const char *path)
{
	const struct doc_node *node = find(doc, path);

	return node ? node_spell(node) : NULL;
}

static char *assignment_of(const char *path, int length, const char *key,
			   const struct doc_node *value)
{
	CLEANUP(freep) char *text = value ? node_spell(value) : xstrdup("null");

	return xasprintf("%.*s%s=%s", length, path, key, text);
}

u32 doc_plan_undo(const struct doc *doc, const char *path, char *steps[MAX_UNDO_STEPS])
{
	const struct doc_node *node = doc->root;

	for (const char *rest = path; node && node->kind != NODE_NULL;) {
		int walked = rest - path;
		CLEANUP(freep) char *key = take_key(node, &rest);
		const struct doc_node *child = child_of(node, key);
		const char *rival = rest ? NULL : rival_of(key);

		/* By itself, `on` or `off` would keep what the change put into the block. */
		if (child && (node_says(child, true) || node_says(child, false))) {
			steps[0] = assignment_of(path, walked, key, child->switched_off);
			steps[1] = assignment_of(path, walked, key, child);
			return 2;
		}
		if (child && !rest) {
			steps[0] = assignment_of(path, walked, key, child);
			return 1;
		}
		if (rival && node_get(node, rival)) {
			steps[0] = assignment_of(path, walked, rival, node_get(node, rival));
			return 1;
		}
		node = child;
	}
	steps[0] = assignment_of(path, strlen(path), "", NULL);
	return 1;
}
