/* SPDX-License-Identifier: MIT */
/*
 * Failures travel up as a message and an exit status, and are printed once, at the top. A function
 * that takes a struct error returns -1 or NULL after filling it.
 */
#pragma once

#include <stdarg.h>
#include <stdio.h>

enum status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_BAD_INPUT = 2,
};

struct error {
	enum status status;
	char text[2048];
};

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Within a variadic function, declares `text` as what its format and arguments give. */
#define FORMATTED(text, format)                                                                    \
	char text[2048];                                                                           \
	va_list text##_args;                                                                       \
	va_start(text##_args, format);                                                             \
	vsnprintf(text, sizeof(text), format, text##_args);                                        \
	va_end(text##_args)

/* Each returns -1, so that a caller can write `return fail(...)`. */
int fail(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Appends ": " and the text of errno. */
int fail_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* The user's input is at fault. Say where, why, and what to do. */
int refuse(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Puts context in front of the message that err already holds. */
int error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Turns control characters into '?', so that text from a file cannot drive a terminal. */
char *text_disarm(char *text);
/* The same, for a name that is to be printed. */
struct shown_name {
	char text[256];
} name_shown(const char *name);

/* One line of progress or warning on standard error. */
void notice(const char *format, ...) PRINTF_LIKE(1);
