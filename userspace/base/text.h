/* SPDX-License-Identifier: MIT */
/* Text as people save it: UTF-8 or UTF-16, with or without a byte order mark, any line end. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/*
 * Both give UTF-8 with "\n" line ends and no zero byte before the last, which the caller frees.
 * `path` may be a pipe. `origin` names the bytes in messages.
 */
char *text_load(const char *path, size_t max_bytes, struct error *err);
char *text_decode(const char *bytes, size_t count, const char *origin, struct error *err);

/* Any bytes as UTF-8, with '?' for each that is not text; to be freed. */
char *text_salvage(const char *bytes, size_t count);
/* Takes white space off the end, turns tabs into spaces, and gives where the last lines begin. */
char *text_last_lines(char *text, size_t most_lines, size_t most_bytes);

/* Where its last `most_bytes` begin. */
const char *text_tail(const char *text, size_t most_bytes);

static inline const char *plural(unsigned long long count)
{
	return count == 1 ? "" : "s";
}

/* Cuts the next line from *cursor, without its # comment and outer spaces. NULL at the end. */
char *text_next_line(char **cursor);

/* Finds the nearest of several words to a misspelt one. Start with `{ .typed = word }`. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is near enough */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *word);
