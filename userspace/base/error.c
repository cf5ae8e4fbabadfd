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

void notice(const char *format, ...)
{
	char line[2048];

	FORMAT_INTO(line, format);
	fprintf(stderr, "rocelab: %s\n", line);
}
