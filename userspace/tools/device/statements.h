/* SPDX-License-Identifier: MIT */
/*
 * A configuration as a tree of words, in which each statement is a path from the root. A setting's
 * value is its last child. Paths are words with spaces between, and a NULL tree is an empty one.
 */
#pragma once

#include <rocelab/types.h>

#include "base/error.h"

struct statement {
	char *word; /* NULL at the root */
	struct statement *parent, **children;
	u32 count;
	const char *file; /* where it was last written; NULL if we made it */
	u32 line;
	bool read; /* finding it sets this, so that what is left can be listed */
};

#define FOR_CHILDREN(child, node)                                                                  \
	for (struct statement *child = statement_next(node, NULL); child;                          \
	     child = statement_next(child->parent, child))

struct statement *statement_root(void);
void statement_free(struct statement *node);
/* Frees it, and takes it from its parent. */
void statement_remove(struct statement *node);
void statement_clear(struct statement *node);

/* Each adds what is missing. A value that is given again becomes the last. */
struct statement *statement_child(struct statement *parent, const char *word);
struct statement *statement_add(struct statement *from, const char *format, ...) PRINTF_LIKE(2);
/* Copies what is beneath `from` to beneath `to`, but for settings that have a value there. */
void statement_inherit(struct statement *to, const struct statement *from);

struct statement *statement_find(struct statement *from, const char *format, ...) PRINTF_LIKE(2);
/* The setting's value, or NULL. */
struct statement *statement_last(struct statement *setting);
/* The same as text, or "". */
const char *statement_value(struct statement *from, const char *format, ...) PRINTF_LIKE(2);
/* The child after `child`, or the first. */
struct statement *statement_next(const struct statement *parent, const struct statement *child);
void statement_mark_read(struct statement *node);

/* To be freed. */
char *statement_path(const struct statement *node);
/* Visits the end of every statement at or beneath `node`. */
void statement_each(struct statement *node, void (*visit)(struct statement *, void *),
		    void *context);
