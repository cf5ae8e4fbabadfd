// SPDX-License-Identifier: MIT
#include "cli/columns.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"

/* One column as it is printed. */
struct strip {
	char **cells; /* the title, and then one for each row */
	int width;
	bool right;
};

static char *format_number(const json_t *value, enum cell_format format)
{
	u64 count = json_integer_value(value);

	switch (format) {
	case CELL_TIME:
		return xstrdup(count ? format_time(count * PS_PER_NS).text : "0");
	case CELL_RATE:
		return xstrdup(format_rate(count).text);
	case CELL_SHARE:
		return xasprintf("%.3g%%", 100 * json_number_value(value));
	case CELL_HEX:
		return xasprintf("0x%06llx", count);
	case CELL_QUEUE:
		return xasprintf("UC%llu", count);
	default:
		return json_is_real(value) ? xasprintf("%.4g", json_real_value(value))
					   : xasprintf("%llu", count);
	}
}

static char *format_value(const json_t *value, enum cell_format format);

/* Frees `text`, and gives it with one more value. */
static char *join(char *text, const char *separator, const json_t *value)
{
	CLEANUP(freep) char *first = text, *next = format_value(value, CELL_PLAIN);

	return xasprintf("%s%s%s", first, separator, next);
}

static char *format_value(const json_t *value, enum cell_format format)
{
	char *text;

	if (json_is_number(value))
		return format_number(value, format);
	if (json_array_size(value)) {
		text = format_value(json_array_get(value, 0), CELL_PLAIN);
		for (size_t i = 1; i < json_array_size(value); i++)
			text = join(text, ",", json_array_get(value, i));
		return text;
	}
	return text_disarm(xstrdup(json_string_value(value) ?: "-"));
}

static struct strip make_strip(const struct column *column, u32 priority, const json_t *rows)
{
	struct strip strip = { xcalloc(json_array_size(rows) + 1, sizeof(char *)) };
	bool spread = column->format == CELL_PER_PRIORITY;

	strip.cells[0] =
		spread ? xasprintf("%s%u", column->title, priority) : xstrdup(column->title);
	strip.width = strlen(strip.cells[0]);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);
		const json_t *value = json_object_get(row, column->key);
		char *cell;

		value = spread ? json_array_get(value, priority) : value;
		cell = format_value(value, column->format);
		if (column->second_key)
			cell = join(cell, column->separator,
				    json_object_get(row, column->second_key));
		strip.cells[i + 1] = cell;
		strip.width = max_u64(strip.width, strlen(cell));
		strip.right |= json_is_number(value);
	}
	return strip;
}

static void print_line(const struct strip *strips, size_t count, size_t line, FILE *out)
{
	for (size_t i = 0; i < count; i++) {
		int left_width = i + 1 < count ? -strips[i].width : 0;

		fprintf(out, "%s%*s", i ? "  " : "", strips[i].right ? strips[i].width : left_width,
			strips[i].cells[line]);
		free(strips[i].cells[line]);
	}
	fputc('\n', out);
}

static void print_table(const struct column *columns, const json_t *rows, FILE *out)
{
	CLEANUP(freep) struct strip *strips = NULL;
	size_t count = 0;

	for (const struct column *column = columns; column->title; column++)
		for (u32 i = 0; i < (column->format == CELL_PER_PRIORITY ? PRIORITIES : 1); i++)
			*ARRAY_APPEND(strips, count) = make_strip(column, i, rows);
	print_line(strips, count, 0, out);
	for (size_t i = 0; i < count; i++) {
		for (int dash = 0; dash < strips[i].width; dash++)
			fputc('-', out);
		fputs(i + 1 < count ? "  " : "\n", out);
	}
	for (size_t line = 1; line <= json_array_size(rows); line++)
		print_line(strips, count, line, out);
	for (size_t i = 0; i < count; i++)
		free(strips[i].cells);
}

void listings_print(const struct listing *listings, const json_t *object, bool as_json, FILE *out)
{
	const char *gap = "";

	if (as_json) {
		json_dumpf(object, out, JSON_INDENT(2) | JSON_DIGITS);
		fputc('\n', out);
		return;
	}
	for (const struct listing *listing = listings; listing->key; listing++) {
		const json_t *rows = json_object_get(object, listing->key);

		if (!json_array_size(rows) && !listing->if_empty)
			continue;
		fputs(gap, out);
		gap = "\n";
		if (listing->heading)
			fprintf(out, "%s\n", listing->heading);
		if (json_array_size(rows))
			print_table(listing->columns, rows, out);
		else
			fprintf(out, "%s\n", listing->if_empty);
	}
}
