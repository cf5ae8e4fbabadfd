/* SPDX-License-Identifier: MIT */
/* Text for people to paste into a shell. */
#pragma once

#include <stdio.h>

/* Writes `text` so that a POSIX shell reads it back as one word, quoting only if it must. */
void shell_write_word(const char *text, FILE *out);
