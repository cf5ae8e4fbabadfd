/* SPDX-License-Identifier: MIT */
/* What the importers share while they draft a lab as JSON. */
#pragma once

#include "import/import.h"

/* As text_load(). */
char *source_text(const struct import_source *source, size_t max_bytes, struct error *err);

/* A note that is already there is not repeated. */
void note_assumed(struct import *import, const char *format, ...) PRINTF_LIKE(2);
void note_not_modelled(struct import *import, const char *format, ...) PRINTF_LIKE(2);

/* Sets a dotted path, making the maps on the way. Takes over `value`. */
void draft_set(json_t *map, const char *path, json_t *value);
void draft_text(json_t *map, const char *path, const char *format, ...) PRINTF_LIKE(3);
/* A bit for each priority, as a list. */
json_t *draft_priorities(u8 bits);

/* One port's settings, by dotted path within a `switch:` block. */
struct draft_port {
	char node[LAB_NAME_BYTES];
	u32 number;
	json_t *settings;
};

/* Of the paths that every port has, the commonest value of each. */
json_t *draft_common_settings(const struct draft_port *ports, size_t count);
/* Puts those into `switch:` and the rest into `ports:`, where neighbours share an entry. */
void draft_port_settings(json_t *lab, const struct draft_port *ports, size_t count);

/* Keeps the draft as import->doc, if it builds. */
int draft_finish(struct import *import, const json_t *lab, const char *origin, struct error *err);
