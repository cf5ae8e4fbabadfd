/* SPDX-License-Identifier: MIT */
/* What the fuzz targets share. One input holds several files or frames, between separators. */
#pragma once

#include <stdlib.h>

#include "base/memory.h"
#include "tools/import/import.h"

#define MAX_PARTS 8

/* Each is a copy of exactly its size, so that reading past it is caught. Absent ones are empty. */
struct parts {
	struct import_source all[MAX_PARTS];
	size_t count;
};

int LLVMFuzzerTestOneInput(const u8 *data, size_t bytes);

struct parts parts_split(const u8 *data, size_t bytes);
void parts_free(struct parts *parts);
/* A part as a string, to be freed. */
char *part_text(const struct import_source *part);

/* Aborts unless it holds. `why` goes to standard output, since standard error is closed. */
void require(bool holds, const char *why);
/* A failure must be the input's fault, and come with a message. */
void require_refusal(const struct error *err);
/* What is written out must load again. */
void require_loads(const char *text);
/* Judges and frees the outcome of an import. */
void require_imported_or_refused(int failed, struct import *import, struct error *err);
/* Imports the parts as one switch's files, and judges that. */
void try_device_import(const char *vendor, const u8 *data, size_t bytes);
