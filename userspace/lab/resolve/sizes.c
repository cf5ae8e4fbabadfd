// SPDX-License-Identifier: MIT
#include "lab/resolve/sizes.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "lab/limits.h"
#include "lab/resolve/files.h"

#define MAX_FILE_BYTES (1U << 20)
/* Spreadsheets may quote every cell, and save an empty row as commas. */
#define SEPARATORS " \t,;\""

static bool is_dotted_bytes(const char *size)
{
	return has_dotted_thousands(size) && !size[strspn(size, "0123456789.")];
}

/* These files give sizes as plain bytes, and percentages with or without the sign. */
static int parse_point(const char *size, const char *percent, struct size_point *point,
		       struct error *err)
{
	CLEANUP(freep) char *share = xasprintf("%s%s", percent, strchr(percent, '%') ? "" : "%");

	if (parse_count(size, &point->bytes, err) &&
	    (is_dotted_bytes(size) || parse_bytes(size, &point->bytes, err)))
		return -1;
	return parse_share(share, &point->share, err);
}

/* The message does not quote the line: a lab from elsewhere could name any file of root's. */
static int append_line(struct doc_node *list, char *line, struct doc_place place, struct error *err)
{
	const char *size = strtok_r(line, SEPARATORS, &line),
		   *percent = strtok_r(NULL, SEPARATORS, &line);
	struct doc_node *pair = node_new(NODE_LIST, "", place);
	struct size_point point;

	if (!percent || strtok_r(NULL, SEPARATORS, &line) ||
	    parse_point(size, percent, &point, err)) {
		node_refuse(pair, err,
			    "%s a size in bytes and a cumulative percentage up to 100, such as: "
			    "4000 22.9",
			    is_dotted_bytes(size) ? "the size " DOTTED_THOUSANDS "; write"
						  : "expected");
		node_release(pair);
		return -1;
	}
	node_append(pair, NULL, node_new(NODE_TEXT, size, place));
	node_append(pair, NULL, node_new(NODE_TEXT, percent, place));
	node_append(list, NULL, pair);
	return 0;
}

static struct doc_node *load_points(const char *path, struct error *err)
{
	CLEANUP(node_releasep)
	struct doc_node *source = node_new(NODE_TEXT, path, (struct doc_place){ 0 });
	struct doc_place place = { source };
	CLEANUP(node_releasep) struct doc_node *list = node_new(NODE_LIST, "", place);
	CLEANUP(freep) char *text = named_file_load(path, MAX_FILE_BYTES, err);
	char *cursor = text, *line;

	if (!text)
		return NULL;
	while ((line = text_next_line(&cursor))) {
		place.line++;
		if (line[strspn(line, SEPARATORS)] && append_line(list, line, place, err))
			return NULL;
	}
	return node_hold(list);
}

struct doc_node *sizes_inline(struct doc_node *entry, const char *directory, struct error *err)
{
	const struct doc_node *name = node_get(entry, "sizes");
	CLEANUP(freep) char *path = NULL;
	struct doc_node *points;

	if (!name || name->kind != NODE_TEXT)
		return node_hold(entry);
	path = path_from(directory, name->text);
	points = load_points(path, err);
	if (points)
		return node_with_key(entry, "sizes", points);
	node_refuse(name, err, "sizes: %s", err->text);
	return NULL;
}

static int read_point(const struct doc_node *pair, struct size_point *point, struct error *err)
{
	if (pair->kind != NODE_LIST || pair->count != 2 || pair->nesting != 1)
		return node_refuse(pair, err, "sizes: expected [size, cumulative percent]");
	if (parse_point(pair->entries[0].value->text, pair->entries[1].value->text, point, err))
		return node_refuse(pair, err, "sizes: %s", err->text);
	if (point->bytes > LAB_MAX_FLOW_BYTES)
		return node_refuse(pair, err, "sizes: a flow is at most %s",
				   spell_bytes(LAB_MAX_FLOW_BYTES).text);
	return 0;
}

/* Simulators' generators take either, and tell them apart by where the distribution ends. */
static bool is_in_fractions(const struct doc_node *list)
{
	const struct doc_node *last = list->entries[list->count - 1].value;
	struct size_point point;
	struct error unused;

	for (u32 i = 0; i < list->count; i++) {
		const struct doc_node *pair = list->entries[i].value;

		if (pair->count != 2 || strchr(pair->entries[1].value->text, '%'))
			return false;
	}
	return !read_point(last, &point, &unused) && fabs(point.share - 0.01) < 1e-15;
}

int sizes_read(const struct doc_node *list, struct workload *workload, struct error *err)
{
	struct size_point last = { 0 }, point = { 0 };
	bool any_bytes = false, fractions;

	if (list->kind != NODE_LIST || !list->count || list->count > LAB_MAX_SIZE_POINTS)
		return node_refuse(list, err, "sizes: expected 1 to %d points of size and percent",
				   LAB_MAX_SIZE_POINTS);
	fractions = is_in_fractions(list);
	for (u32 i = 0; i < list->count; i++, last = point) {
		const struct doc_node *pair = list->entries[i].value;

		if (read_point(pair, &point, err))
			return -1;
		if (fractions)
			point.share = round(point.share * 1e14) / 1e12;
		if (point.bytes < last.bytes || point.share < last.share)
			return node_refuse(pair, err,
					   "sizes: a cumulative distribution never falls, but this "
					   "point is below the one before");
		if (!i && point.share > 0)
			ARRAY_APPEND(workload->sizes, workload->size_count)->bytes = point.bytes;
		*ARRAY_APPEND(workload->sizes, workload->size_count) = point;
		any_bytes |= point.bytes && point.share > last.share;
	}
	if (last.share != 1)
		return node_refuse(list->entries[list->count - 1].value, err,
				   "sizes: the last point is at %s; percentages must end at 100, "
				   "or fractions at 1",
				   spell_share(last.share).text);
	return any_bytes ? 0 : node_refuse(list, err, "sizes: every flow would be empty");
}
