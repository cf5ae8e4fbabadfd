// SPDX-License-Identifier: MIT
/* From libyaml's events to a tree. */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/memory.h"
#include "lab/document/tree.h"
#include "lab/limits.h"

struct parser {
	yaml_parser_t yaml;
	yaml_event_t event;
	const char *text;
	struct doc_place place;
	void *anchors; /* a search tree of struct anchor */
	u64 nodes_read;
	bool has_aliases;
	struct error *err;
};

struct anchor {
	char *name;
	struct doc_node *node;
};

static struct doc_node *read_node(struct parser *parser, u32 depth);

static void set_line(struct parser *parser, size_t from_zero)
{
	parser->place.line = parser->place.revision ? 0 : from_zero + 1;
}

static int refuse_here(struct parser *parser, const char *cause, const char *detail)
{
	CLEANUP(node_releasep) struct doc_node *here = node_new(NODE_NULL, "", parser->place);

	return node_refuse(here, parser->err, "%s%.200s", cause, detail);
}

static bool indented_with_tab(const char *text, size_t line)
{
	for (; line && strchr(text, '\n'); line--)
		text = strchr(text, '\n') + 1;
	return text[strspn(text, " ")] == '\t';
}

static int refuse_syntax(struct parser *parser)
{
	const yaml_parser_t *yaml = &parser->yaml;
	size_t line = yaml->problem_mark.line;
	char detail[200];

	if (yaml->error == YAML_READER_ERROR)
		for (size_t i = 0; i < yaml->problem_offset && parser->text[i]; i++)
			line += parser->text[i] == '\n';
	set_line(parser, line);
	if (yaml->error == YAML_SCANNER_ERROR && indented_with_tab(parser->text, line))
		return refuse_here(parser, "a tab is used as indent; YAML needs spaces", "");
	snprintf(detail, sizeof(detail), yaml->context ? "%s, %s that starts on line %zu" : "%s",
		 yaml->problem ? yaml->problem : "out of memory", yaml->context,
		 yaml->context_mark.line + 1);
	return refuse_here(parser, "not valid YAML: ", detail);
}

static int next_event(struct parser *parser)
{
	yaml_event_delete(&parser->event);
	if (!yaml_parser_parse(&parser->yaml, &parser->event))
		return refuse_syntax(parser);
	set_line(parser, parser->event.start_mark.line);
	return 0;
}

static int compare_anchors(const void *a, const void *b)
{
	return strcmp(((const struct anchor *)a)->name, ((const struct anchor *)b)->name);
}

static void free_anchor(void *item)
{
	struct anchor *anchor = item;

	node_release(anchor->node);
	free(anchor->name);
	free(anchor);
}

static void define_anchor(struct parser *parser, const char *name, struct doc_node *node)
{
	struct anchor *anchor = xcalloc(1, sizeof(*anchor)), **slot;

	*anchor = (struct anchor){ xstrdup(name), node_hold(node) };
	slot = tsearch(anchor, &parser->anchors, compare_anchors);
	if (!slot) {
		free_anchor(anchor);
	} else if (*slot != anchor) {
		free_anchor(*slot);
		*slot = anchor;
	}
}

static int check_limits(const struct parser *parser, const struct doc_node *node)
{
	if (parser->has_aliases &&
	    node_check_size(node, LAB_MAX_ALIASED_NODES, LAB_MAX_ALIASED_BYTES, parser->err))
		return -1;
	return node_check_limits(node, parser->err);
}

static struct doc_node *read_alias(struct parser *parser)
{
	struct anchor wanted = { (char *)parser->event.data.alias.anchor };
	struct anchor **found = tfind(&wanted, &parser->anchors, compare_anchors);

	parser->has_aliases = true;
	if (found)
		return node_hold((*found)->node);
	refuse_here(parser, "no finished anchor comes before the alias *", wanted.name);
	return NULL;
}

static struct doc_node *read_scalar(struct parser *parser)
{
	const char *text = (const char *)parser->event.data.scalar.value;
	bool null = parser->event.data.scalar.plain_implicit && text_reads_as_null(text);

	if (strlen(text) == parser->event.data.scalar.length)
		return node_new(null ? NODE_NULL : NODE_TEXT, text, parser->place);
	refuse_here(parser, "text cannot hold a zero character", "");
	return NULL;
}

static int compare_entries(const void *a, const void *b)
{
	const struct doc_entry *left = *(struct doc_entry *const *)a;
	const struct doc_entry *right = *(struct doc_entry *const *)b;
	int order = strcmp(left->key->text, right->key->text);

	return order ? order : (left > right) - (left < right);
}

/* For each entry, the earlier one with the same key, or NULL. Sorting keeps large maps quick. */
static const struct doc_entry **find_repeats(const struct doc_node *map)
{
	CLEANUP(freep) const struct doc_entry **sorted = xcalloc(map->count, sizeof(*sorted));
	const struct doc_entry **earlier = xcalloc(map->count, sizeof(*earlier));

	for (u32 i = 0; i < map->count; i++)
		sorted[i] = &map->entries[i];
	qsort(sorted, map->count, sizeof(*sorted), compare_entries);
	for (u32 i = 1; i < map->count; i++)
		if (!strcmp(sorted[i - 1]->key->text, sorted[i]->key->text))
			earlier[sorted[i] - map->entries] = sorted[i - 1];
	return earlier;
}

static int refuse_repeats(const struct doc_node *map, struct error *err)
{
	CLEANUP(freep) const struct doc_entry **earlier = find_repeats(map);

	for (u32 i = 0; i < map->count; i++)
		if (earlier[i])
			return node_refuse(map->entries[i].key, err,
					   "duplicate key '%.60s', first given at %s; keep one",
					   earlier[i]->key->text, node_place(earlier[i]->key).text);
	return 0;
}

/* YAML's `<<: *defaults`: the map's own keys win, and then those of the first map merged. */
static struct doc_node *merge(const struct doc_node *map, const struct doc_node *from,
			      struct error *err)
{
	CLEANUP(node_releasep)
	struct doc_node *all = node_with_key(map, "<<", NULL);
	CLEANUP(freep) const struct doc_entry **earlier = NULL;
	const struct doc_node *one;
	struct doc_node *merged;

	for (u32 i = 0; (one = node_item(from, i)); i++) {
		if (one->kind != NODE_MAP) {
			node_refuse(map, err, "'<<' takes a map, or a list of maps");
			return NULL;
		}
		for (u32 j = 0; j < one->count; j++)
			node_share(all, &one->entries[j]);
	}
	earlier = find_repeats(all);
	merged = node_new(NODE_MAP, "", map->place);
	for (u32 i = 0; i < all->count; i++)
		if (!earlier[i])
			node_share(merged, &all->entries[i]);
	return merged;
}

static int read_entry(struct parser *parser, struct doc_node *parent, u32 depth)
{
	CLEANUP(node_releasep) struct doc_node *key = NULL;
	struct doc_node *value;

	if (parent->kind == NODE_MAP) {
		key = read_node(parser, depth);
		if (!key)
			return -1;
		if (key->kind != NODE_TEXT)
			return refuse_here(parser, "a key must be a word or a number", "");
		if (next_event(parser))
			return -1;
	}
	value = read_node(parser, depth);
	if (!value)
		return -1;
	node_append(parent, node_hold(key), value);
	return check_limits(parser, parent);
}

static struct doc_node *read_collection(struct parser *parser, enum node_kind kind, u32 depth)
{
	CLEANUP(node_releasep) struct doc_node *node = node_new(kind, "", parser->place);

	for (;;) {
		if (next_event(parser))
			return NULL;
		if (parser->event.type == YAML_SEQUENCE_END_EVENT ||
		    parser->event.type == YAML_MAPPING_END_EVENT)
			break;
		if (read_entry(parser, node, depth))
			return NULL;
	}
	if (kind == NODE_MAP && refuse_repeats(node, parser->err))
		return NULL;
	return node_get(node, "<<") ? merge(node, node_get(node, "<<"), parser->err)
				    : node_hold(node);
}

/* Counts as it reads, because lists that are still open hide their size from those around them. */
static int check_growth(struct parser *parser, const struct doc_node *added, u32 depth)
{
	CLEANUP(node_releasep) struct doc_node *so_far = NULL;

	parser->nodes_read += added ? added->total_nodes : 1;
	if (parser->nodes_read <=
		    (parser->has_aliases ? LAB_MAX_ALIASED_NODES : LAB_MAX_TREE_NODES) &&
	    depth <= LAB_MAX_NESTING)
		return 0;
	so_far = node_new(NODE_NULL, "", parser->place);
	so_far->total_nodes = parser->nodes_read;
	so_far->nesting = depth;
	return check_limits(parser, so_far);
}

static struct doc_node *read_node(struct parser *parser, u32 depth)
{
	const yaml_event_t *event = &parser->event;
	enum node_kind kind = event->type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
	bool scalar = event->type == YAML_SCALAR_EVENT;
	CLEANUP(node_releasep) struct doc_node *node = NULL;
	CLEANUP(freep) char *anchor = NULL;
	const char *tag;

	if (event->type == YAML_ALIAS_EVENT) {
		node = read_alias(parser);
		return node && !check_growth(parser, node, depth) ? node_hold(node) : NULL;
	}
	/* Scalars, lists and maps all begin with an anchor and a tag. */
	tag = (const char *)event->data.scalar.tag;
	if (tag && strstr(tag, "tag:yaml.org,2002:") != tag) {
		refuse_here(parser, "a lab file has no use for the tag ", tag);
		return NULL;
	}
	if (check_growth(parser, NULL, depth + !scalar))
		return NULL;
	if (event->data.scalar.anchor)
		anchor = xstrdup((const char *)event->data.scalar.anchor);
	node = scalar ? read_scalar(parser) : read_collection(parser, kind, depth + 1);
	if (node && anchor)
		define_anchor(parser, anchor, node);
	return node_hold(node);
}

/* Empty documents, such as a last `---` makes, do not count. */
static struct doc_node *read_stream(struct parser *parser)
{
	CLEANUP(node_releasep) struct doc_node *root = NULL;

	while (!next_event(parser)) {
		CLEANUP(node_releasep) struct doc_node *document = NULL;

		if (parser->event.type == YAML_STREAM_END_EVENT)
			return root ? node_hold(root) : node_new(NODE_NULL, "", parser->place);
		if (parser->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (next_event(parser))
			break;
		document = read_node(parser, 0);
		if (!document)
			break;
		if (document->kind == NODE_NULL && !document->text[0])
			continue;
		if (root) {
			node_refuse(document, parser->err,
				    "a second YAML document starts here; a file holds one lab");
			break;
		}
		root = node_hold(document);
	}
	return NULL;
}

/*
 * JSON escapes a character beyond U+FFFF as two halves, which libyaml refuses. Gives a copy with
 * YAML's spelling, or NULL. Only in valid JSON is every backslash known to start an escape.
 */
static char *join_surrogates(const char *text)
{
	const size_t half = strlen("\\ud83d");
	json_auto_t *json = strcasestr(text, "\\ud") ? json_loads(text, 0, NULL) : NULL;
	char *joined = json ? xstrdup(text) : NULL, *out = joined;

	while (joined && *text) {
		char digits[5] = "";
		u32 high;

		if (!strncmp(text, "\\u", 2))
			memcpy(digits, text + 2, 4);
		high = strtoul(digits, NULL, 16);
		if (high >> 10 == 0xd800 >> 10) {
			memcpy(digits, text + half + 2, 4);
			out += sprintf(out, "\\U%08lx",
				       0x10000 + ((high & 0x3ff) << 10 |
						  (strtoul(digits, NULL, 16) & 0x3ff)));
			text += 2 * half;
			continue;
		}
		if (*text == '\\')
			*out++ = *text++;
		*out++ = *text++;
	}
	if (joined)
		*out = '\0';
	return joined;
}

struct doc_node *node_parse(const char *text, struct doc_place place, struct error *err)
{
	CLEANUP(freep) char *joined = join_surrogates(text);
	struct parser parser = { .text = joined ?: text, .place = place, .err = err };
	struct doc_node *root;

	if (!yaml_parser_initialize(&parser.yaml)) {
		fail(err, "out of memory");
		return NULL;
	}
	yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)parser.text,
				     strlen(parser.text));
	root = read_stream(&parser);
	yaml_event_delete(&parser.event);
	yaml_parser_delete(&parser.yaml);
	tdestroy(parser.anchors, free_anchor);
	return root;
}
