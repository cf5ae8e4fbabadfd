/* SPDX-License-Identifier: MIT */
/* Plain text as the source of a manual page. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* The title and the NAME section. */
void roff_begin(FILE *out, const char *name, int section, const char *summary);
/* Text in which no character has a meaning to roff. */
void roff_text(FILE *out, const char *format, ...) PRINTF_LIKE(2);
/* Paragraphs, in which indented lines keep their layout. */
void roff_paragraphs(FILE *out, const char *text);
/* Lines as they would be typed. */
void roff_example(FILE *out, const char *text);
/* Starts an entry of a list with a bold term, and leaves the term's line open. */
void roff_term(FILE *out, const char *term);
