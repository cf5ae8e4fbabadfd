/* SPDX-License-Identifier: MIT */
/* One-line remarks for people, each kept once and in the order that they came. */
#pragma once

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>

/* `*notes` starts as NULL, and is released with json_decref(). */
void notes_add(json_t **notes, const char *format, va_list args);
void notes_write(json_t *notes, const char *prefix, const char *label, FILE *out);
