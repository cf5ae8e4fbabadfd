/* SPDX-License-Identifier: MIT */
/* What the importers share while they draft a lab as JSON. */
#pragma once

#include "base/notes.h"
#include "tools/import/import.h"

/* As text_load(). */
char *source_text(const struct import_source *source, size_t max_bytes, struct error *err);
/* Whether a line of it matches an extended regular expression. */
bool source_matches(const char *text, const char *pattern, bool any_case);
/*
 * A file may come from anywhere, so a path in it reaches only plain files beneath `directory`.
 * Gives the two joined, to be freed; or NULL.
 */
char *source_beneath(const char *directory, const char *path);

/* A note that is already there is not repeated. */
#define note_assumed(import, ...) notes_add(&(import)->assumed, __VA_ARGS__)
#define note_not_modelled(import, ...) notes_add(&(import)->not_modelled, __VA_ARGS__)

/* Sets a dotted path, making the maps on the way. Takes over `value`. */
void draft_set(json_t *map, const char *path, json_t *value);
void draft_text(json_t *map, const char *path, const char *format, ...) PRINTF_LIKE(3);

/* One port's settings, by dotted path within a `switch:` block. A null accepts any value. */
struct draft_port {
	char node[LAB_NAME_BYTES];
	u32 number;
	json_t *settings;
};

/* Each path's commonest value goes into `switch:`, and the exceptions into `ports:`. */
void draft_port_settings(json_t *lab, const struct draft_port *ports, size_t count);

/* A device's port, as `struct draft_port` holds it. */
json_t *draft_device_port(const struct device_port *port);
/* What belongs to the whole of a device, into a `switch:` block. */
void draft_device_switch(const struct device *device, json_t *block);
void draft_mtu(const struct device *device, struct import *import, json_t *lab);
/* The `nic:` block for hosts on such ports. */
void draft_nics(const struct device *device, struct import *import, json_t *lab);

struct draft_class {
	u32 dscp, priority, ports;
	bool lossless;
};

/* The class in which an import's own traffic is sent. */
struct draft_class draft_choose_class(const struct device *device);
/* A lab without traffic, with a host on each of the device's ports. */
json_t *draft_star(const struct device *device, struct import *import);

struct lab *draft_build(const json_t *lab, const char *origin, struct error *err);
/* Keeps the draft as import->doc, if it builds. */
int draft_finish(struct import *import, const json_t *lab, const char *origin, struct error *err);
