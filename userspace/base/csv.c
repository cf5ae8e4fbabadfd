// SPDX-License-Identifier: MIT
#include "base/csv.h"

#include <stdbool.h>
#include <string.h>

void csv_write_text(const char *text, FILE *out)
{
	const char *first = text + strspn(text, " \t\r\n");
	/* Some spreadsheets split at semicolons or tabs. */
	bool quoted = strpbrk(text, ",;\"\t\r\n");

	if (quoted)
		fputc('"', out);
	if (*first && strchr("=+-@", *first))
		fputc('\'', out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	if (quoted)
		fputc('"', out);
}

void csv_write_value(const json_t *value, FILE *out)
{
	if (json_is_string(value))
		csv_write_text(json_string_value(value), out);
	else if (json_is_integer(value))
		fprintf(out, "%lld", json_integer_value(value));
	else if (json_is_real(value))
		fprintf(out, "%.10g", json_real_value(value));
	else if (json_is_boolean(value))
		fputs(json_is_true(value) ? "true" : "false", out);
}
