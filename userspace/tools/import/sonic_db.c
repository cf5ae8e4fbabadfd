// SPDX-License-Identifier: MIT
#include "tools/import/sonic_db.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "lab/limits.h"

/* Table, key and field. */
#define DEPTH 3

/* jansson keeps no places, so this finds the line of a path in text known to be JSON; or 0. */
static u32 find_line(const char *text, const char *const *path, u32 length)
{
	u32 line = 1, depth = 0, matched = 0;

	for (const char *at = text; *at; at++) {
		const char *start = at + 1;

		line += *at == '\n';
		depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
		if (depth < matched)
			return 0;
		if (*at != '"')
			continue;
		for (at++; *at != '"'; at++)
			at += *at == '\\';
		if (at[1 + strspn(at + 1, " \t\n")] != ':' || depth > matched + 1)
			continue;
		if (depth == matched)
			return 0;
		if (strlen(path[matched]) == (size_t)(at - start) &&
		    !strncmp(start, path[matched], at - start) && ++matched == length)
			return line;
	}
	return 0;
}

/* The last file that has the whole path, or else as much of it as any has. */
static void prefix_place(struct sonic_db *db, const char *const *path, u32 length)
{
	for (; length; length--)
		for (size_t i = db->file_count; i--;) {
			u32 line = find_line(db->texts[i], path, length);

			if (line) {
				error_prefix(db->err, "%s:%u: ", db->files[i].name, line);
				return;
			}
		}
	error_prefix(db->err, "%s: ", db->files[0].name);
}

void sonic_refuse(struct sonic_db *db, struct sonic_entry entry, const char *field,
		  const char *format, ...)
{
	const char *path[DEPTH] = { entry.table, entry.key, field };
	FORMATTED(cause, format);

	if (db->failed)
		return;
	db->failed = true;
	refuse(db->err, "%.60s%s%.80s%s%.60s: %s", entry.table, entry.key ? "|" : "",
	       entry.key ?: "", field ? " " : "", field ?: "", cause);
	prefix_place(db, path, 1 + !!entry.key + !!field);
}

/* Every value in CONFIG_DB is text, but people also write JSON's own numbers and lists. */
static json_t *as_text(json_t *value)
{
	CLEANUP(freep) char *text = NULL;
	char *kept;

	if (json_is_string(value))
		return json_incref(value);
	text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
	if (!text || !json_is_array(value))
		return json_string(text ?: "");
	kept = text;
	for (const char *at = text; *at; at++)
		if (!strchr("[]\"", *at))
			*kept++ = *at;
	return json_stringn(text, kept - text);
}

static void merge_entry(struct sonic_db *db, const char *table, const char *key, json_t *fields)
{
	json_t *merged = json_child(json_child(db->tables, table), key), *value;
	const char *field;

	if (!json_is_object(fields))
		json_object_set_new(json_child(db->tables, table), key, json_false());
	json_object_foreach(fields, field, value) {
		json_t *text = as_text(value), *old = json_object_get(merged, field);

		if (old && !json_equal(old, text))
			note_assumed(db->import,
				     "where files disagree about %.60s %.60s, the last one holds",
				     table, field);
		json_object_set_new(merged, field, text);
	}
}

static int merge_file(struct sonic_db *db, const char *name, const char *text)
{
	json_error_t error;
	json_auto_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &error);
	const char *table, *key;
	json_t *entries, *fields;

	/* SONiC's own loader keeps the last. The key is not quoted, as it may be a secret. */
	if (!root && json_error_code(&error) == json_error_duplicate_key) {
		note_assumed(db->import,
			     "%s:%d repeats a key; wherever one is repeated, the last value holds",
			     name, error.line);
		root = json_loads(text, 0, &error);
	}
	if (json_is_object(json_object_get(root, "asic0")))
		return refuse(
			db->err,
			"%s: multi-ASIC files are not supported; give one ASIC's tables, as in "
			"config_db0.json",
			name);
	if (!root)
		return refuse(db->err, "%s:%d: not valid JSON: %s", name, error.line, error.text);
	if (!json_is_object(root))
		return refuse(db->err,
			      "%s:1: a SONiC configuration is an object of tables, such as "
			      "{\"PORT\": {...}}",
			      name);
	json_object_foreach(root, table, entries) {
		const char *bar = strchr(table, '|');
		CLEANUP(freep)
		char *own = bar ? xasprintf("%.*s", (int)(bar - table), table) : NULL;

		if (bar)
			merge_entry(db, own, bar + 1, entries);
		else if (!json_is_object(entries))
			json_object_set_new(db->tables, table, json_false());
		else
			json_object_foreach(entries, key, fields)
				merge_entry(db, table, key, fields);
	}
	return 0;
}

int sonic_db_add(struct sonic_db *db, const char *text)
{
	db->texts[db->file_count] = xstrdup(text);
	return merge_file(db, db->files[db->file_count++].name, text);
}

void sonic_db_free(struct sonic_db *db)
{
	json_decref(db->tables);
	json_decref(db->read);
	for (size_t i = 0; i < db->file_count; i++)
		free(db->texts[i]);
}

json_t *sonic_table(struct sonic_db *db, const char *table)
{
	json_t *entries = json_object_get(db->tables, table);

	json_child(db->read, table);
	if (entries && !json_is_object(entries))
		sonic_refuse(db, (struct sonic_entry){ table }, NULL,
			     "a table is an object of entries, in { }");
	return json_object_size(entries) ? entries : NULL;
}

struct sonic_entry sonic_find(struct sonic_db *db, const char *table, const char *key)
{
	void *found = json_object_iter_at(sonic_table(db, table), key);
	struct sonic_entry entry = { table, json_object_iter_key(found),
				     json_object_iter_value(found) };

	if (!found || json_is_object(entry.fields))
		return entry;
	sonic_refuse(db, entry, NULL, "an entry is an object of fields, in { }");
	return (struct sonic_entry){ table };
}

struct sonic_entry sonic_only(struct sonic_db *db, const char *table)
{
	json_t *entries = sonic_table(db, table);

	if (json_object_size(entries) > 1)
		sonic_refuse(db, (struct sonic_entry){ table }, NULL,
			     "SONiC reads one entry here, but there are %zu; keep one",
			     json_object_size(entries));
	return sonic_find(db, table,
			  entries ? json_object_iter_key(json_object_iter(entries)) : "");
}

struct sonic_entry sonic_follow(struct sonic_db *db, struct sonic_entry from, const char *field,
				const char *table)
{
	const char *text = sonic_text(db, from, field);
	CLEANUP(freep) char *name = xstrdup(text ?: "");
	size_t length = strlen(name), skip = 0;
	struct sonic_entry entry;

	if (length && name[0] == '[' && name[length - 1] == ']') {
		name[length - 1] = '\0';
		skip = 1;
		if (!strncmp(name + 1, table, strlen(table)) && name[1 + strlen(table)] == '|')
			skip += strlen(table) + 1;
	}
	if (!name[skip] || !strcmp(name + skip, "NULL"))
		return (struct sonic_entry){ table };
	entry = sonic_find(db, table, name + skip);
	if (!entry.fields)
		sonic_refuse(db, from, field,
			     "%s has no '%.80s'; correct the name, or add the file that defines it",
			     table, name + skip);
	return entry;
}

const char *sonic_text(struct sonic_db *db, struct sonic_entry entry, const char *field)
{
	if (entry.fields)
		json_object_set_new(json_child(json_child(db->read, entry.table), entry.key), field,
				    json_true());
	return json_string_value(json_object_get(entry.fields, field));
}

bool sonic_has(struct sonic_entry entry, const char *field)
{
	return json_object_get(entry.fields, field);
}

s64 sonic_number(struct sonic_db *db, struct sonic_entry entry, const char *field, s64 least,
		 s64 most, s64 fallback)
{
	const char *text = sonic_text(db, entry, field);
	char *end;
	s64 number;

	if (!text)
		return fallback;
	number = strtoll(text, &end, 10);
	if (end > text && !end[strspn(end, " ")] && number >= least && number <= most)
		return number;
	sonic_refuse(db, entry, field, "'%.40s' is not a whole number from %lld to %lld", text,
		     (long long)least, (long long)most);
	return fallback;
}

u64 sonic_bytes(struct sonic_db *db, struct sonic_entry entry, const char *field)
{
	return sonic_number(db, entry, field, 0, LAB_MAX_BUFFER_BYTES, 0);
}

int sonic_choice(struct sonic_db *db, struct sonic_entry entry, const char *field,
		 const char *choices, int fallback)
{
	const char *text = sonic_text(db, entry, field);
	int place = text ? choice_place(text, choices) : -1;

	if (text && place < 0)
		sonic_refuse(db, entry, field, "'%.40s' is not one of %s", text, choices);
	return place < 0 ? fallback : place;
}

static bool parse_index(const char **text, u64 *index)
{
	char *end;

	*text += strspn(*text, " ");
	if (!isdigit((unsigned char)**text))
		return false;
	*index = strtoull(*text, &end, 10);
	*text = end + strspn(end, " ");
	return *index < 64;
}

bool sonic_parse_indexes(const char *text, u64 *bits)
{
	for (*bits = 0;; text++) {
		u64 first, last;

		if (!parse_index(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!parse_index(&text, &last) || last < first)
				return false;
		}
		while (first <= last)
			*bits |= 1ULL << first++;
		if (*text != ',')
			return !*text;
	}
}

static bool bears_on_qos(const char *table)
{
	static const char *const marks[] = { "BUFFER",	  "QOS",     "PFC",  "WRED", "ECN",
					     "QUEUE",	  "DSCP",    "TC_",  "_TC",  "LOSSLESS",
					     "SCHEDULER", "POLICER", "TRIM", "HASH", "ARS_" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strcasestr(table, marks[i]))
			return true;
	return !strcmp(table, "PORTCHANNEL");
}

/* Of the entries that took effect. PORT and DEVICE_METADATA are mostly about other things. */
static void note_unread_fields(struct sonic_db *db, const char *table, json_t *read)
{
	json_t *read_fields, *value;
	const char *key, *field;

	json_object_foreach(read, key, read_fields)
		json_object_foreach(json_object_get(json_object_get(db->tables, table), key), field,
				    value)
			if (!json_object_get(read_fields, field))
				note_not_modelled(db->import, "%s %.60s (%.60s)", table, field,
						  json_string_value(value));
}

void sonic_note_unread(struct sonic_db *db)
{
	CLEANUP(freep) char *others = NULL;
	const char *table;
	json_t *entries;
	size_t bytes;
	FILE *out = xmemstream(&others, &bytes);

	json_object_foreach(db->tables, table, entries) {
		json_t *read = json_object_get(db->read, table);

		if (read && bears_on_qos(table))
			note_unread_fields(db, table, read);
		else if (bears_on_qos(table))
			note_not_modelled(db->import, "the table %.60s", table);
		else if (!read)
			fprintf(out, "%s%.60s", ftell(out) ? ", " : "", table);
	}
	fclose(out);
	if (*others)
		note_not_modelled(db->import, "tables that are not about QoS: %s", others);
}
