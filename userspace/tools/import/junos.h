/* SPDX-License-Identifier: MIT */
/* What the reader of Junos shares with its parser and its writer. */
#pragma once

#include "tools/import/config.h"

#define JUNOS_COS "class-of-service"
#define JUNOS_DLB "forwarding-options enhanced-hash-key ecmp-dlb"
/* A dynamic-threshold of 0 to 10 is taken as an alpha of 1/128 to 8. */
#define JUNOS_ALPHA_1 7

/* Takes braces, `set` and `delete` lines, or both. */
void junos_parse(struct config *config, char *text);

/* The entry of that name in a table of class-of-service, or NULL. */
struct statement *junos_entry(struct config *config, const char *table, const char *name);
/* The port's own name, or that of its aggregate. */
const char *junos_owner(struct config *config, const char *port);
/* The entry of `class-of-service interfaces` that is the port's own, or else matches it. */
struct statement *junos_binding(struct config *config, const char *port);
/* The name of the port's classifier of a kind, "dscp" or "ieee-802.1"; or "". */
const char *junos_classifier(struct config *config, const char *port, const char *kind);
/* The name of the port's "scheduler-map" or "congestion-notification-profile"; or "". */
const char *junos_profile(struct config *config, const char *port, const char *kind);
/* The forwarding class that stands for the queue, or "". */
const char *junos_class(struct config *config, u32 queue);
const char *junos_scheduler(struct config *config, const char *port, u32 queue);
/* The statement that names the scheduler's drop profile, or NULL. */
struct statement *junos_drop_profile(struct config *config, const char *scheduler);
/* What a fill-level of 1 stands for. */
u64 junos_percent_bytes(struct config *config, const struct device *device, bool lossless);
/* A code point in bits or by name, or -1. */
int junos_code_point(struct config *config, const char *kind, const char *word);
