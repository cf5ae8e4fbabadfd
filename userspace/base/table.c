// SPDX-License-Identifier: MIT
#include "base/table.h"

#include <rocelab/types.h>

#include "base/error.h"
#include "base/memory.h"

static int characters(const json_t *cell)
{
	int count = 0;

	for (const char *at = json_string_value(cell); at && *at; at++)
		count += (*at & 0xc0) != 0x80;
	return count;
}

static bool runs_on(const json_t *row, size_t cell, size_t columns)
{
	return cell >= columns || (cell + 1 == json_array_size(row) && cell + 1 < columns);
}

static void print_row(const json_t *row, const int *widths, const bool *right, size_t columns,
		      FILE *out)
{
	json_t *cell;
	size_t i;

	json_array_foreach(row, i, cell) {
		CLEANUP(freep) char *text = text_disarm(xstrdup(json_string_value(cell) ?: ""));
		int padding = runs_on(row, i, columns) ? 0 : widths[i] - characters(cell);
		int before = padding && right[i] ? padding : 0;
		bool last = i + 1 == json_array_size(row);

		fprintf(out, "%*s%s%*s", before, "", text, last ? 0 : padding - before + 2, "");
	}
	fputc('\n', out);
}

static void print_rows(const json_t *rows, const bool *right, bool ruled, FILE *out)
{
	size_t columns = json_array_size(json_array_get(rows, 0)), i, j;
	CLEANUP(freep) int *widths = xcalloc(columns, sizeof(*widths));
	json_t *row, *cell;

	json_array_foreach(rows, i, row)
		json_array_foreach(row, j, cell)
			if (!runs_on(row, j, columns))
				widths[j] = max_u64(widths[j], characters(cell));
	json_array_foreach(rows, i, row) {
		fputs(ruled ? "" : "  ", out);
		print_row(row, widths, right, columns, out);
		for (j = 0; ruled && !i && j < columns; j++) {
			for (int dash = 0; dash < widths[j]; dash++)
				fputc('-', out);
			fputs(j + 1 < columns ? "  " : "\n", out);
		}
	}
}

void table_print(const json_t *rows, size_t left_columns, FILE *out)
{
	size_t columns = json_array_size(json_array_get(rows, 0));
	CLEANUP(freep) bool *right = xcalloc(columns, sizeof(*right));

	for (size_t i = left_columns; i < columns; i++)
		right[i] = true;
	print_rows(rows, right, false, out);
}

void table_print_ruled(const json_t *rows, const bool *right, FILE *out)
{
	print_rows(rows, right, true, out);
}
