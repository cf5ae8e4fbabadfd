/* SPDX-License-Identifier: MIT */
/*
 * The parts of a doc. A finished node never changes and is shared by counting references, so an
 * alias or a copy of a whole lab file costs nothing, and an edit remakes only the path to it.
 */
#pragma once

#include <rocelab/types.h>

#include "base/error.h"
#include "lab/document/doc.h"

enum node_kind {
	NODE_NULL,
	NODE_TEXT,
	NODE_LIST,
	NODE_MAP
};

struct doc_entry {
	struct doc_node *key; /* NULL in a list */
	struct doc_node *value;
};

/* Where a node was written. */
struct doc_place {
	struct doc_node *source; /* its text is a file's name, or an assignment */
	u32 line;		 /* 0 in an assignment */
	u32 revision;		 /* 0 in a file; assignments count from 1 */
};

struct doc_node {
	enum node_kind kind;
	u32 references;
	struct doc_place place;
	struct doc_entry *entries;
	u32 count;
	/* Of the whole subtree, with aliases expanded. */
	u32 nesting;
	u64 total_nodes, total_bytes;
	/* The map that an assigned `off` replaced, which comes back when it is switched on. */
	struct doc_node *switched_off;
	bool implied; /* a map made only to hold an assignment */
	char text[];
};

struct doc {
	struct doc_node *root;
	char *origin;
	char *directory; /* absolute; relative paths start here */
	u32 revision;
};

struct doc_node *node_new(enum node_kind kind, const char *text, struct doc_place place);
struct doc_node *node_hold(struct doc_node *node);
void node_release(struct doc_node *node);
void node_releasep(struct doc_node **node);
/* Adds to a list or map that is not yet shared, and takes over both references. */
void node_append(struct doc_node *parent, struct doc_node *key, struct doc_node *value);
/* The same for an entry of another map, whose key and value are then shared. */
void node_share(struct doc_node *map, const struct doc_entry *entry);
/*
 * A copy of `parent` whose entry `index` holds `value`, which it takes over. An index at the end
 * adds an entry, under `key` in a map; a NULL value removes one.
 */
struct doc_node *node_with(const struct doc_node *parent, u32 index, const char *key,
			   struct doc_node *value);
/* The same by key. */
struct doc_node *node_with_key(const struct doc_node *map, const char *key, struct doc_node *value);

/* The index of `key`, or map->count. */
u32 node_find(const struct doc_node *map, const char *key);
/* NULL if `map` is NULL, is no map, or lacks the key. */
struct doc_node *node_get(const struct doc_node *map, const char *key);
/* Where one value may stand for a list of one: the nth, or NULL after the last. */
const struct doc_node *node_item(const struct doc_node *node, u32 nth);
bool text_reads_as_null(const char *text);
int node_check_limits(const struct doc_node *node, struct error *err);
int node_check_size(const struct doc_node *node, u64 most_nodes, u64 most_bytes, struct error *err);

struct place_text {
	char text[512];
};

/* "file:line", or the assignment. */
struct place_text node_place(const struct doc_node *node);
/* Refuses with the node's place in front. */
int node_refuse(const struct doc_node *node, struct error *err, const char *format, ...)
	PRINTF_LIKE(3);

/* Reads one YAML document. With a revision in `place`, nodes carry no line. */
struct doc_node *node_parse(const char *text, struct doc_place place, struct error *err);
/* The node as one line of YAML, which the caller frees. */
char *node_spell(const struct doc_node *node);
int node_write(const struct doc_node *node, FILE *out, struct error *err);
json_t *node_to_json(const struct doc_node *node);

/* Takes over `root`. */
struct doc *doc_new(struct doc_node *root, const char *origin);
void doc_replace_root(struct doc *doc, struct doc_node *root);
/* Writes into the tree what came from its file's name and directory: `name`, and other files. */
int doc_make_standalone(struct doc *doc, struct error *err);

#define MAX_UNDO_STEPS 2
/* Counts the assignments that would put `path` back as it is now. The caller frees them. */
u32 doc_plan_undo(const struct doc *doc, const char *path, char *steps[MAX_UNDO_STEPS]);
