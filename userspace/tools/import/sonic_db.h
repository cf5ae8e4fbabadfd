/* SPDX-License-Identifier: MIT */
/*
 * SONiC's CONFIG_DB: tables of entries of fields. The first fault is kept in `err` and reading goes
 * on with fallbacks, so callers check `failed` once. What was never read is listed at the end.
 */
#pragma once

#include "tools/import/config.h"

struct sonic_db {
	json_t *tables;
	json_t *read; /* by table: the fields that were read, and the entries */
	const struct import_source *files;
	char *texts[CONFIG_MAX_FILES];
	size_t file_count;
	struct import *import;
	struct error *err;
	bool failed;
};

/* `fields` is NULL where there is no such entry, which then reads as an empty one. */
struct sonic_entry {
	const char *table, *key;
	json_t *fields;
};

/* Merges the text of the next file. */
int sonic_db_add(struct sonic_db *db, const char *text);
void sonic_db_free(struct sonic_db *db);

/* NULL if it is absent or empty. */
json_t *sonic_table(struct sonic_db *db, const char *table);
struct sonic_entry sonic_find(struct sonic_db *db, const char *table, const char *key);
/* For the tables that hold one entry, under any name. */
struct sonic_entry sonic_only(struct sonic_db *db, const char *table);
/* The entry that a field names, as `name` or `[TABLE|name]`. `NULL` and "" name none. */
struct sonic_entry sonic_follow(struct sonic_db *db, struct sonic_entry from, const char *field,
				const char *table);

/* NULL if the field is absent. */
const char *sonic_text(struct sonic_db *db, struct sonic_entry entry, const char *field);
bool sonic_has(struct sonic_entry entry, const char *field);
s64 sonic_number(struct sonic_db *db, struct sonic_entry entry, const char *field, s64 least,
		 s64 most, s64 fallback);
/* 0 if the field is absent. */
u64 sonic_bytes(struct sonic_db *db, struct sonic_entry entry, const char *field);
/* The place of the field's value among `choices`, as in choice_place(). */
int sonic_choice(struct sonic_db *db, struct sonic_entry entry, const char *field,
		 const char *choices, int fallback);
/* A bit for each number in "3", "3-4" or "2,3,4"; false unless they are from 0 to 63. */
bool sonic_parse_indexes(const char *text, u64 *bits);

/* `field` may be NULL. */
void sonic_refuse(struct sonic_db *db, struct sonic_entry entry, const char *field,
		  const char *format, ...) PRINTF_LIKE(4);
void sonic_note_unread(struct sonic_db *db);
