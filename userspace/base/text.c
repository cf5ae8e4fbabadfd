// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"

#define NOT_A_CHARACTER 0xffffffffU
#define MAX_WORD_BYTES 48

struct decoder {
	const u8 *at, *end;
	bool utf16, big_endian;
};

static u32 next_utf16_unit(struct decoder *in)
{
	if (in->end - in->at < 2)
		return NOT_A_CHARACTER;
	in->at += 2;
	return in->big_endian ? in->at[-2] << 8 | in->at[-1] : in->at[-1] << 8 | in->at[-2];
}

static u32 next_utf16(struct decoder *in)
{
	u32 high = next_utf16_unit(in), low;

	if (high >> 10 != 0xd800 >> 10)
		return high;
	low = next_utf16_unit(in);
	if (low >> 10 != 0xdc00 >> 10)
		return NOT_A_CHARACTER;
	return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

static u32 next_utf8(struct decoder *in)
{
	static const u32 least[] = { 0, 0x80, 0x800, 0x10000 };
	u32 code = *in->at++;
	int more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);

	if (code < 0x80)
		return code;
	if (!more || code >= 0xf8 || in->end - in->at < more)
		return NOT_A_CHARACTER;
	code &= 0x3f >> more;
	for (int i = 0; i < more; i++) {
		if (*in->at >> 6 != 2)
			return NOT_A_CHARACTER;
		code = code << 6 | (*in->at++ & 0x3f);
	}
	return code < least[more] ? NOT_A_CHARACTER : code;
}

static char *put_utf8(char *out, u32 code)
{
	static const u8 lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = lead[more] | code >> 6 * more;
	while (more--)
		*out++ = 0x80 | (code >> 6 * more & 0x3f);
	return out;
}

/* Without a mark, UTF-16 shows in the zero byte of a first character that is ASCII. */
static struct decoder detect_encoding(const u8 *bytes, size_t count)
{
	struct decoder in = { bytes, bytes + count };

	if (count >= 2) {
		in.big_endian = (bytes[0] == 0xfe && bytes[1] == 0xff) || !bytes[0];
		in.utf16 = in.big_endian || (bytes[0] == 0xff && bytes[1] == 0xfe) || !bytes[1];
	}
	return in;
}

char *text_decode(const char *bytes, size_t count, const char *origin, struct error *err)
{
	struct decoder in = detect_encoding((const u8 *)bytes, count);
	char *text = xcalloc(count + count / 2 + 1, 1), *out = text;
	u32 line = 1;

	for (u32 code, previous = 0; in.at < in.end; previous = code) {
		code = in.utf16 ? next_utf16(&in) : next_utf8(&in);
		if (!code || code > 0x10ffff || code >> 11 == 0xd800 >> 11) {
			refuse(err, "%s:%u: this is not UTF-8 or UTF-16 text; save it as UTF-8",
			       origin, line);
			free(text);
			return NULL;
		}
		if ((code == 0xfeff && out == text) || (code == '\n' && previous == '\r'))
			continue;
		out = put_utf8(out, code == '\r' ? '\n' : code);
		line += out[-1] == '\n';
	}
	return text;
}

char *text_load(const char *path, size_t max_bytes, struct error *err)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	/* Pages that the file does not reach are never touched, and so cost nothing. */
	CLEANUP(freep) char *bytes = xcalloc(max_bytes + 1, 1);
	ssize_t got = fd < 0 ? -1 : 1;
	size_t count = 0;

	while (got > 0 && count <= max_bytes) {
		got = TEMP_FAILURE_RETRY(read(fd, bytes + count, max_bytes + 1 - count));
		count += got > 0 ? got : 0;
	}
	if (got < 0)
		refuse(err, "cannot read %s: %s", path, strerror(errno));
	else if (count > max_bytes)
		refuse(err, "%s is larger than the limit of %s", path, spell_bytes(max_bytes).text);
	else
		return text_decode(bytes, count, path, err);
	return NULL;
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
