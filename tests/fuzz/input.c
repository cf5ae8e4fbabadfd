// SPDX-License-Identifier: MIT
#include "input.h"

#include <string.h>

/* seeds.py has the same. */
#define SEPARATOR "\n====\n"

struct parts parts_split(const u8 *data, size_t bytes)
{
	struct parts parts = { 0 };

	for (size_t i = 0; i < MAX_PARTS; i++) {
		const u8 *end = memmem(data, bytes, SEPARATOR, strlen(SEPARATOR));
		size_t length = end ? (size_t)(end - data) : bytes;
		size_t used = end ? length + strlen(SEPARATOR) : length;

		parts.all[i] =
			(struct import_source){ "part", memcpy(xcalloc(length, 1), data, length),
						length };
		parts.count += !i || bytes;
		data += used;
		bytes -= used;
	}
	return parts;
}

void parts_free(struct parts *parts)
{
	for (size_t i = 0; i < MAX_PARTS; i++)
		free((void *)parts->all[i].bytes);
}

char *part_text(const struct import_source *part)
{
	return memcpy(xcalloc(part->count + 1, 1), part->bytes, part->count);
}

void require(bool holds, const char *why)
{
	if (holds)
		return;
	printf("broken: %s\n", why);
	fflush(stdout);
	abort();
}

void require_refusal(const struct error *err)
{
	require(err->status == STATUS_BAD_INPUT && *err->text, err->text);
}

void require_loads(const char *text)
{
	struct error err = { 0 };
	CLEANUP(doc_freep) struct doc *doc = doc_parse(text, strlen(text), "written", &err);
	CLEANUP(lab_freep) struct lab *lab = doc ? lab_build(doc, &err) : NULL;

	require(lab, err.text);
}

void require_imported_or_refused(int failed, struct import *import, struct error *err)
{
	CLEANUP(freep) char *text = NULL;
	size_t bytes;

	if (failed) {
		require_refusal(err);
	} else {
		FILE *out = open_memstream(&text, &bytes);

		require(out && !import_write(import, out, err) && !fclose(out), err->text);
		require_loads(text);
	}
	import_free(import);
}

void try_device_import(const char *vendor, const u8 *data, size_t bytes)
{
	CLEANUP(parts_free) struct parts parts = parts_split(data, bytes);
	/* As with and without --speed. */
	struct device_request request = { parts.all, parts.count, bytes % 2 ? 100000000000 : 0 };
	struct import import = { 0 };
	struct error err = { 0 };

	require_imported_or_refused(import_device(vendor, &request, &import, &err), &import, &err);
}
