// SPDX-License-Identifier: MIT
/*
 * The simulator reads words wherever they stand. Here a link or flow keeps to its line, so that a
 * missing column is an error and cannot shift all the others.
 */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "tools/import/ns3.h"

#define BLANKS " \t"
#define DIGITS "0123456789"

int ns3_open(struct ns3_reader *reader, const struct import_source *source, struct error *err)
{
	*reader = (struct ns3_reader){ .name = source->name, .err = err };
	reader->text = source_text(source, NS3_MAX_FILE_BYTES, err);
	reader->next_line = reader->text;
	return reader->text ? 0 : -1;
}

void ns3_close(struct ns3_reader *reader)
{
	free(reader->text);
}

bool ns3_next_line(struct ns3_reader *reader)
{
	u32 line = reader->line;

	while ((reader->rest = text_next_line(&reader->next_line))) {
		line++;
		if (*reader->rest) {
			reader->line = line;
			return true;
		}
	}
	return false;
}

bool ns3_line_has_more(const struct ns3_reader *reader)
{
	return reader->rest && reader->rest[strspn(reader->rest, BLANKS)];
}

u32 ns3_words_left(const struct ns3_reader *reader)
{
	u32 count = 0;

	for (const char *at = reader->rest; at && *(at += strspn(at, BLANKS)); count++)
		at += strcspn(at, BLANKS);
	return count;
}

int ns3_refuse(const struct ns3_reader *reader, const char *format, ...)
{
	FORMATTED(cause, format);

	return refuse(reader->err, "%s:%u: %s", reader->name, reader->line ?: 1, cause);
}

char *ns3_word(struct ns3_reader *reader, const char *what)
{
	if (!ns3_line_has_more(reader) && !(reader->crosses_lines && ns3_next_line(reader))) {
		ns3_refuse(reader, "%s is missing; values go on one line, with spaces between them",
			   what);
		return NULL;
	}
	reader->rest += strspn(reader->rest, BLANKS);
	return strsep(&reader->rest, BLANKS);
}

int ns3_whole(struct ns3_reader *reader, const char *what, u64 least, u64 most, u64 *value)
{
	const char *word = ns3_word(reader, what);

	if (!word)
		return -1;
	*value = strtoull(word, NULL, 10);
	if (word[strspn(word, DIGITS)] || *value < least || *value > most)
		return ns3_refuse(reader, "%s is '%.40s'; give a whole number from %llu to %llu",
				  what, word, least, most);
	return 0;
}

int ns3_real(struct ns3_reader *reader, const char *what, double least, double most, double *value)
{
	const char *word = ns3_word(reader, what);
	char *end;

	if (!word)
		return -1;
	*value = strtod(word, &end);
	if (*end || word[strspn(word, DIGITS ".eE+-")] || *value < least || *value > most)
		return ns3_refuse(reader,
				  "%s is '%.40s'; give a number from %g to %g, without a unit and "
				  "with a point for decimals",
				  what, word, least, most);
	return 0;
}

int ns3_rate(struct ns3_reader *reader, const char *what, u64 *bps)
{
	const char *word = ns3_word(reader, what);
	CLEANUP(freep) char *spelt = NULL;

	if (!word)
		return -1;
	/* To ns-3, a bare number is bits a second. */
	spelt = xasprintf("%s%s", word, word[strspn(word, DIGITS ".eE+")] ? "" : "bps");
	if (parse_rate(spelt, bps, reader->err))
		return ns3_refuse(reader, "%s: %s", what, reader->err->text);
	return 0;
}

int ns3_end_line(struct ns3_reader *reader)
{
	if (!ns3_line_has_more(reader))
		return 0;
	return ns3_refuse(reader, "'%.40s' is left over; remove it, or start a comment with #",
			  reader->rest + strspn(reader->rest, BLANKS));
}
