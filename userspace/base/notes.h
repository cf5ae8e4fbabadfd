/* SPDX-License-Identifier: MIT */
/* One-line remarks for people, each kept once and in the order that they came. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* `*notes` starts as NULL, and is released with json_decref(). */
void notes_add(json_t **notes, const char *format, ...) PRINTF_LIKE(2);
void notes_write(json_t *notes, const char *prefix, const char *label, FILE *out);
