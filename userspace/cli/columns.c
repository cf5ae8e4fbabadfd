// SPDX-License-Identifier: MIT
#include "cli/columns.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/table.h"
#include "base/units.h"

static json_t *format_number(const json_t *value, enum cell_format format)
{
	u64 count = json_integer_value(value);

	switch (format) {
	case CELL_TIME:
		return json_string(count ? format_time(count * PS_PER_NS).text : "0");
	case CELL_RATE:
		return json_string(format_rate(count).text);
	case CELL_SHARE:
		return json_sprintf("%.3g%%", 100 * json_number_value(value));
	case CELL_HEX:
		return json_sprintf("0x%06llx", count);
	case CELL_QUEUE:
		return json_sprintf("UC%llu", count);
	default:
		return json_is_real(value) ? json_sprintf("%.4g", json_real_value(value))
					   : json_sprintf("%llu", count);
	}
}

static json_t *format_value(const json_t *value, enum cell_format format);

/* Takes over `cell`, and gives it with one more value. */
static json_t *join(json_t *cell, const char *separator, const json_t *value)
{
	json_auto_t *first = cell, *next = format_value(value, CELL_PLAIN);

	return json_sprintf("%s%s%s", json_string_value(first), separator, json_string_value(next));
}

static json_t *format_value(const json_t *value, enum cell_format format)
{
	json_t *cell;

	if (json_is_number(value))
		return format_number(value, format);
	if (!json_array_size(value))
		return json_string(json_is_true(value) ? "yes" : json_string_value(value) ?: "-");
	cell = format_value(json_array_get(value, 0), CELL_PLAIN);
	for (size_t i = 1; i < json_array_size(value); i++)
		cell = join(cell, ",", json_array_get(value, i));
	return cell;
}

/* Gives each line, the titles' first, one more cell. Returns whether any is a number. */
static bool add_column(json_t *lines, const struct column *column, u32 priority, const json_t *rows)
{
	bool spread = column->format == CELL_PER_PRIORITY, numbers = false;
	json_t *row;
	size_t i;

	json_array_append_new(json_array_get(lines, 0),
			      spread ? json_sprintf("%s%u", column->title, priority)
				     : json_string(column->title));
	json_array_foreach(rows, i, row) {
		const json_t *value = json_object_get(row, column->key);
		json_t *cell;

		value = spread ? json_array_get(value, priority) : value;
		cell = format_value(value, column->format);
		if (column->second_key)
			cell = join(cell, column->separator,
				    json_object_get(row, column->second_key));
		json_array_append_new(json_array_get(lines, i + 1), cell);
		numbers |= json_is_number(value);
	}
	return numbers;
}

static void print_table(const struct column *columns, const json_t *rows, FILE *out)
{
	json_auto_t *lines = json_array();
	CLEANUP(freep) bool *right = NULL;
	size_t count = 0;

	while (json_array_size(lines) <= json_array_size(rows))
		json_array_append_new(lines, json_array());
	for (const struct column *column = columns; column->title; column++)
		for (u32 i = 0; i < (column->format == CELL_PER_PRIORITY ? PRIORITIES : 1); i++)
			*ARRAY_APPEND(right, count) = add_column(lines, column, i, rows);
	table_print_ruled(lines, right, out);
}

void listings_print(const struct listing *listings, const json_t *object, bool as_json, FILE *out)
{
	const char *gap = "";

	if (as_json) {
		json_print(object, out);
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
