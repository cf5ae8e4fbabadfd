/* SPDX-License-Identifier: MIT */
/* One cell of an RFC 4180 table. Text that a spreadsheet would run gets a ' first. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void csv_write_text(const char *text, FILE *out);
/* Text, a number or a truth value; anything else leaves the cell empty. */
void csv_write_value(const json_t *value, FILE *out);
