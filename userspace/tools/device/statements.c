// SPDX-License-Identifier: MIT
#include "tools/device/statements.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct statement *statement_root(void)
{
	return xcalloc(1, sizeof(struct statement));
}

void statement_clear(struct statement *node)
{
	while (node->count)
		statement_free(node->children[--node->count]);
	free(node->children);
	node->children = NULL;
}

void statement_free(struct statement *node)
{
	if (!node)
		return;
	statement_clear(node);
	free(node->word);
	free(node);
}

static u32 index_of(const struct statement *parent, const struct statement *child)
{
	u32 i = 0;

	while (parent->children[i] != child)
		i++;
	return i;
}

static void make_last(struct statement *node)
{
	struct statement *parent = node->parent;

	for (u32 i = index_of(parent, node); i + 1 < parent->count; i++)
		parent->children[i] = parent->children[i + 1];
	parent->children[parent->count - 1] = node;
}

void statement_remove(struct statement *node)
{
	if (!node)
		return;
	make_last(node);
	node->parent->count--;
	statement_free(node);
}

static struct statement *child_named(const struct statement *parent, const char *word)
{
	for (u32 i = parent ? parent->count : 0; i--;)
		if (!strcmp(parent->children[i]->word, word))
			return parent->children[i];
	return NULL;
}

struct statement *statement_child(struct statement *parent, const char *word)
{
	struct statement *child = child_named(parent, word);

	if (child && !child->count)
		make_last(child);
	if (child)
		return child;
	child = statement_root();
	child->word = xstrdup(word);
	child->parent = parent;
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
	*ARRAY_APPEND(parent->children, parent->count) = child;
	return child;
}

struct statement *statement_add(struct statement *from, const char *format, ...)
{
	FORMATTED(path, format);

	for (char *rest, *word = strtok_r(path, " ", &rest); word;
	     word = strtok_r(NULL, " ", &rest))
		from = statement_child(from, word);
	return from;
}

void statement_inherit(struct statement *to, const struct statement *from)
{
	bool has_value = to->count && !to->children[0]->count;

	for (u32 i = 0; from && i < from->count; i++) {
		const struct statement *source = from->children[i];
		struct statement *copy;

		if (has_value && !source->count)
			continue;
		copy = statement_child(to, source->word);
		copy->file = source->file;
		copy->line = source->line;
		statement_inherit(copy, source);
	}
}

struct statement *statement_find(struct statement *from, const char *format, ...)
{
	FORMATTED(path, format);

	for (char *rest, *word = strtok_r(path, " ", &rest); word;
	     word = strtok_r(NULL, " ", &rest))
		from = child_named(from, word);
	if (from)
		from->read = true;
	return from;
}

struct statement *statement_last(struct statement *setting)
{
	if (!setting || !setting->count)
		return NULL;
	for (u32 i = 0; i < setting->count; i++)
		setting->children[i]->read = true;
	return setting->children[setting->count - 1];
}

const char *statement_value(struct statement *from, const char *format, ...)
{
	FORMATTED(path, format);
	struct statement *value = statement_last(statement_find(from, "%s", path));

	return value ? value->word : "";
}

struct statement *statement_next(const struct statement *parent, const struct statement *child)
{
	u32 i = child ? index_of(parent, child) + 1 : 0;

	return parent && i < parent->count ? parent->children[i] : NULL;
}

static void mark_read(struct statement *node, void *unused)
{
	(void)unused;
	node->read = true;
}

void statement_mark_read(struct statement *node)
{
	statement_each(node, mark_read, NULL);
}

char *statement_path(const struct statement *node)
{
	CLEANUP(freep) char *before = NULL;

	if (!node->parent || !node->parent->parent)
		return xstrdup(node->word ? node->word : "");
	before = statement_path(node->parent);
	return xasprintf("%s %s", before, node->word);
}

void statement_each(struct statement *node, void (*visit)(struct statement *, void *),
		    void *context)
{
	if (node && node->word && !node->count)
		visit(node, context);
	for (u32 i = 0; node && i < node->count; i++)
		statement_each(node->children[i], visit, context);
}
