// SPDX-License-Identifier: MIT
#include "lab/document/tree.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "lab/limits.h"

struct doc_node *node_new(enum node_kind kind, const char *text, struct doc_place place)
{
	size_t bytes = strlen(text);
	struct doc_node *node = xcalloc(1, sizeof(*node) + bytes + 1);

	node->kind = kind;
	node->references = 1;
	node->place = place;
	node->nesting = kind == NODE_LIST || kind == NODE_MAP;
	node->total_nodes = 1;
	node->total_bytes = bytes;
	memcpy(node->text, text, bytes + 1);
	node_hold(place.source);
	return node;
}

struct doc_node *node_hold(struct doc_node *node)
{
	if (node)
		__atomic_add_fetch(&node->references, 1, __ATOMIC_RELAXED);
	return node;
}

void node_release(struct doc_node *node)
{
	if (!node || __atomic_sub_fetch(&node->references, 1, __ATOMIC_ACQ_REL))
		return;
	for (u32 i = 0; i < node->count; i++) {
		node_release(node->entries[i].key);
		node_release(node->entries[i].value);
	}
	node_release(node->switched_off);
	node_release(node->place.source);
	free(node->entries);
	free(node);
}

void node_releasep(struct doc_node **node)
{
	node_release(*node);
}

void node_append(struct doc_node *parent, struct doc_node *key, struct doc_node *value)
{
	*ARRAY_APPEND(parent->entries, parent->count) = (struct doc_entry){ key, value };
	parent->nesting = max_u64(parent->nesting, value->nesting + 1);
	parent->total_nodes += value->total_nodes + (key != NULL);
	parent->total_bytes += value->total_bytes + (key ? key->total_bytes : 0);
}

void node_share(struct doc_node *map, const struct doc_entry *entry)
{
	node_append(map, node_hold(entry->key), node_hold(entry->value));
}

struct doc_node *node_with(const struct doc_node *parent, u32 index, const char *key,
			   struct doc_node *value)
{
	struct doc_node *copy = node_new(parent->kind, "", parent->place);

	copy->implied = parent->implied;
	for (u32 i = 0; i < parent->count; i++) {
		const struct doc_entry *entry = &parent->entries[i];

		if (i != index || value)
			node_append(copy, node_hold(entry->key),
				    i == index ? value : node_hold(entry->value));
	}
	if (index == parent->count && value)
		node_append(copy,
			    copy->kind == NODE_MAP ? node_new(NODE_TEXT, key, value->place) : NULL,
			    value);
	return copy;
}

struct doc_node *node_with_key(const struct doc_node *map, const char *key, struct doc_node *value)
{
	return node_with(map, node_find(map, key), key, value);
}

u32 node_find(const struct doc_node *map, const char *key)
{
	u32 i = 0;

	while (i < map->count && strcmp(map->entries[i].key->text, key) != 0)
		i++;
	return i;
}

struct doc_node *node_get(const struct doc_node *map, const char *key)
{
	u32 index;

	if (!map || map->kind != NODE_MAP)
		return NULL;
	index = node_find(map, key);
	return index < map->count ? map->entries[index].value : NULL;
}

const struct doc_node *node_item(const struct doc_node *node, u32 nth)
{
	if (!node || node->kind != NODE_LIST)
		return nth ? NULL : node;
	return nth < node->count ? node->entries[nth].value : NULL;
}

bool text_reads_as_null(const char *text)
{
	return !*text || !strcmp(text, "~") || !strcasecmp(text, "null");
}

int node_check_limits(const struct doc_node *node, struct error *err)
{
	if (node->nesting > LAB_MAX_NESTING)
		return node_refuse(node, err, "nested deeper than the limit of %d levels",
				   LAB_MAX_NESTING);
	return node_check_size(node, LAB_MAX_TREE_NODES, LAB_MAX_TREE_BYTES, err);
}

int node_check_size(const struct doc_node *node, u64 most_nodes, u64 most_bytes, struct error *err)
{
	if (node->total_nodes <= most_nodes && node->total_bytes <= most_bytes)
		return 0;
	return node_refuse(node, err,
			   "with its aliases expanded, this passes the limit of %llu keys and "
			   "values or %s of text",
			   most_nodes, spell_bytes(most_bytes).text);
}

struct place_text node_place(const struct doc_node *node)
{
	struct place_text out;

	snprintf(out.text, sizeof(out.text), node->place.line ? "%.490s:%u" : "%.490s",
		 node->place.source->text, node->place.line);
	return out;
}

int node_refuse(const struct doc_node *node, struct error *err, const char *format, ...)
{
	char cause[sizeof(err->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	refuse(err, "%s: %s", node_place(node).text, cause);
	/* The message quotes the file, which must not get to drive the terminal. */
	text_disarm(err->text);
	return -1;
}
