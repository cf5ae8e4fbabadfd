// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <ctype.h>
#include <iconv.h>
#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <rocelab/types.h>

#include "base/file.h"
#include "base/memory.h"

#define MAX_WORD_BYTES 72
#define BYTE_ORDER_MARK "\ufeff"

/* UTF-16 shows in its mark, or in the zero byte of a first character that is ASCII. */
static const char *encoding_of(const char *bytes, size_t count)
{
	if (count >= 2 && (!bytes[0] || !memcmp(bytes, "\xfe\xff", 2)))
		return "UTF-16BE";
	if (count >= 2 && (!bytes[1] || !memcmp(bytes, "\xff\xfe", 2)))
		return "UTF-16LE";
	return "UTF-8";
}

/* glibc lets pass the code points above U+10FFFF, which UTF-8 has since lost and JSON refuses. */
static void cut_beyond_unicode(char *text)
{
	while (*text && strcmp(text, "\xf4\x90") < 0)
		text++;
	*text = '\0';
}

/* Drops the mark and turns every line end into "\n". Gives the number of the last line. */
static u32 tidy_lines(char *text)
{
	const char *in = text;
	u32 line = 1;

	while (!strncmp(in, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		in += strlen(BYTE_ORDER_MARK);
	for (; *in; text++) {
		in += in[0] == '\r' && in[1] == '\n';
		*text = *in == '\r' ? '\n' : *in;
		line += *text == '\n';
		in++;
	}
	*text = '\0';
	return line;
}

char *text_decode(const char *bytes, size_t count, const char *origin, struct error *err)
{
	const char *encoding = encoding_of(bytes, count);
	iconv_t converter = iconv_open("UTF-8", encoding);
	size_t room = count + count / 2;
	char *in = (char *)bytes, *text, *end;
	bool whole;
	u32 line;

	if ((intptr_t)converter == -1)
		return fail_errno(err, "%s: cannot convert from %s", origin, encoding), NULL;
	text = end = xcalloc(room + 1, 1);
	iconv(converter, &in, &count, &end, &room);
	iconv_close(converter);
	cut_beyond_unicode(text);
	/* The text now ends at its first fault or zero byte. */
	whole = !count && text + strlen(text) == end;
	line = tidy_lines(text);
	if (whole)
		return text;
	free(text);
	refuse(err, "%s:%u: this is not UTF-8 or UTF-16 text; save it as UTF-8", origin, line);
	return NULL;
}

char *text_salvage(const char *bytes, size_t count)
{
	char *text = xcalloc(count + 1, 1);

	for (size_t at = 0; at < count;) {
		/* 0xc2 begins a character of two bytes, 0xe0 one of three, and 0xf0 one of four. */
		u8 first = bytes[at];
		size_t length = 1 + (first >= 0xc2) + (first >= 0xe0) + (first >= 0xf0);
		json_auto_t *valid = first >= 0x80 && at + length <= count
					     ? json_stringn(bytes + at, length)
					     : NULL;

		if (valid || (first && first < 0x80))
			at = (char *)mempcpy(text + at, bytes + at, length) - text;
		else
			text[at++] = '?';
	}
	return text;
}

char *text_last_lines(char *text, size_t most_lines, size_t most_bytes)
{
	char *end = text + strlen(text), *start;

	while (end > text && isspace((u8)end[-1]))
		*--end = '\0';
	for (start = end; start > text && (size_t)(end - start) < most_bytes; start--) {
		if (start[-1] == '\n' && !--most_lines)
			break;
		if (start[-1] == '\t')
			start[-1] = ' ';
	}
	/* A part of a line is better than nothing, but not beside whole ones. */
	if (start > text && start[-1] != '\n' && strchr(start, '\n'))
		return strchr(start, '\n') + 1;
	while ((*start & 0xc0) == 0x80)
		start++;
	return start;
}

char *text_load(const char *path, size_t max_bytes, struct error *err)
{
	size_t count;
	CLEANUP(freep) char *bytes = file_read(path, max_bytes, &count, err);

	if (bytes)
		return text_decode(bytes, count, path, err);
	err->status = STATUS_BAD_INPUT; /* since it was the user who named it */
	return NULL;
}

const char *text_tail(const char *text, size_t most_bytes)
{
	size_t length = strlen(text);

	return length > most_bytes ? text + length - most_bytes : text;
}

char *text_next_line(char **cursor)
{
	char *line = strsep(cursor, "\n"), *end;

	if (!line)
		return NULL;
	while (isspace((unsigned char)*line))
		line++;
	for (end = strchrnul(line, '#'); end > line && isspace((unsigned char)end[-1]);)
		end--;
	*end = '\0';
	return line;
}

static int fold(char c)
{
	return c == '-' || c == ' ' ? '_' : tolower((unsigned char)c);
}

/* Insertions, deletions, changes and swaps of neighbours each count one. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	u8 cost[MAX_WORD_BYTES + 1][MAX_WORD_BYTES + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			u64 best = i + j;

			if (i && j)
				best = min_u64(min_u64(cost[i - 1][j], cost[i][j - 1]) + 1,
					       cost[i - 1][j - 1] +
						       (fold(a[i - 1]) != fold(b[j - 1])));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = min_u64(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *word)
{
	size_t typed_length = strlen(suggestion->typed), length = strlen(word), distance;

	if (typed_length > MAX_WORD_BYTES || length > MAX_WORD_BYTES)
		return;
	distance = edit_distance(suggestion->typed, typed_length, word, length);
	if (distance * 3 > max_u64(max_u64(typed_length, length), 3))
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = word;
		suggestion->distance = distance;
	}
}
