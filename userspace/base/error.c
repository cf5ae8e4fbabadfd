// SPDX-License-Identifier: MIT
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_INTO(buffer, format)                                                                \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		vsnprintf(buffer, sizeof(buffer), format, args);                                   \
		va_end(args);                                                                      \
	} while (0)

static void append(struct error *err, const char *text)
{
	size_t used = strlen(err->text);

	snprintf(err->text + used, sizeof(err->text) - used, "%s", text);
}

int fail(struct error *err, const char *format, ...)
{
	FORMAT_INTO(err->text, format);
	err->status = STATUS_FAILED;
	return -1;
}

int fail_errno(struct error *err, const char *format, ...)
{
	int cause = errno;

	FORMAT_INTO(err->text, format);
	append(err, ": ");
	append(err, strerror(cause));
	err->status = STATUS_FAILED;
	return -1;
}

int refuse(struct error *err, const char *format, ...)
{
	FORMAT_INTO(err->text, format);
	err->status = STATUS_BAD_INPUT;
	return -1;
}

int error_prefix(struct error *err, const char *format, ...)
{
	struct error inner = *err;

	FORMAT_INTO(err->text, format);
	append(err, inner.text);
	return -1;
}

char *text_disarm(char *text)
{
	for (unsigned char *at = (unsigned char *)text; *at; at++) {
		/* U+0080 to U+009F, which some terminals obey too. */
		if (at[0] == 0xc2 && at[1] >> 5 == 0x80 >> 5)
			at[0] = at[1] = '?';
		if (*at < ' ' || *at == 0x7f)
			*at = '?';
	}
	return text;
}

struct shown_name name_shown(const char *name)
{
	struct shown_name shown;

	snprintf(shown.text, sizeof(shown.text), "%s", name);
	text_disarm(shown.text);
	return shown;
}

void notice(const char *format, ...)
{
	char text[2048], *rest = text;

	FORMAT_INTO(text, format);
	/* Some messages have several lines, and any may quote a file. */
	while (text_disarm(strsep(&rest, "\n")) && rest)
		rest[-1] = '\n';
	fprintf(stderr, "rocelab: %s\n", text);
}
