// SPDX-License-Identifier: MIT
#include "lab/keys/keys.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static int read_map(struct reader *reader, const struct key *keys, const struct doc_node *map,
		    char *spec);
static int read_preset(struct reader *reader, const struct key *keys, const struct key *key,
		       const struct doc_node *name, char *spec);

/* Puts the place and the key's path in front of the cause that reader->err holds. */
static int locate(struct reader *reader, const struct doc_node *node)
{
	const char *source = node->place.source->text;
	size_t length = strlen(reader->path);
	bool place_says_it = node->place.revision && !strncmp(source, reader->path, length) &&
			     source[length] == '=';

	if (!length || place_says_it)
		return node_refuse(node, reader->err, "%s", reader->err->text);
	return node_refuse(node, reader->err, "%s: %s", reader->path, reader->err->text);
}

#define REFUSE_AT(reader, node, ...) (refuse((reader)->err, __VA_ARGS__), locate(reader, node))

/* Gives the length to which the path is cut back afterwards. */
static size_t enter(struct reader *reader, const char *key)
{
	size_t length = strlen(reader->path);

	snprintf(reader->path + length, sizeof(reader->path) - length, "%s%s", length ? "." : "",
		 key);
	return length;
}

static bool is_from_preset(const struct setting *setting)
{
	return setting->rank % 2 == 0;
}

static void note_override(struct reader *reader, const struct setting *loser,
			  const struct setting *winner)
{
	if (reader->warning || !loser->at || is_from_preset(loser) || loser->n == winner->n)
		return;
	if (loser->at->place.revision > reader->old_revision &&
	    winner->at->place.revision <= reader->old_revision)
		reader->warning = xasprintf("%s does not apply everywhere: the more specific '%s' "
					    "at %s overrides it",
					    node_place(loser->at).text, winner->key->name,
					    node_place(winner->at).text);
}

const struct setting *setting_pick(struct reader *reader, const struct setting *general,
				   const struct setting *specific)
{
	if (!specific->at || specific->rank < general->rank)
		return general;
	note_override(reader, general, specific);
	return specific;
}

static int store(struct reader *reader, const struct key *key, const struct doc_node *node,
		 struct setting value, struct setting *setting)
{
	value.at = reader->preset_at ? reader->preset_at : node;
	value.key = key;
	value.rank = 2 * reader->layer + !reader->preset_at;
	if (!reader->preset_at && setting->at && setting->rank == value.rank && setting->key != key)
		return REFUSE_AT(reader, node, "'%s' and '%s' are alternatives; keep one",
				 setting->key->name, key->name);
	note_override(reader, setting, &value);
	*setting = value;
	return 0;
}

static int parse_node(struct reader *reader, const struct key *key, const struct doc_node *node,
		      struct setting *value)
{
	if (node->kind == NODE_NULL)
		return REFUSE_AT(reader, node, "has no value; give one, or remove the key");
	if (node->kind != NODE_TEXT)
		return REFUSE_AT(reader, node, "expected %s, not a %s",
				 key->type == KEY_TOGGLE ? "on, off or a map" : "one value",
				 node->kind == NODE_MAP ? "map" : "list");
	return key_parse_text(key, node->text, value, reader->err) ? locate(reader, node) : 0;
}

static int read_value(struct reader *reader, const struct key *key, const struct doc_node *node,
		      struct setting *setting)
{
	bool several = key->type == KEY_PRIORITIES || key->type == KEY_NAMES;
	struct setting value = { 0 }, item = { 0 };

	if (several && node->kind == NODE_LIST) {
		for (u32 i = 0; i < node->count; i++) {
			if (parse_node(reader, key, node->entries[i].value, &item))
				return -1;
			value.n |= item.n;
		}
	} else if (parse_node(reader, key, node, &value)) {
		return -1;
	}
	return store(reader, key, node, value, setting);
}

static void list_names(const struct reader *reader, const struct key *keys, const char ***names,
		       size_t *count)
{
	for (; keys->name; keys++) {
		if (keys->type == KEY_INCLUDE)
			list_names(reader, keys->keys, names, count);
		else if (key_applies(keys, reader->scope))
			*ARRAY_APPEND(*names, *count) = keys->name;
	}
}

static int refuse_toggle(struct reader *reader, const struct key *keys, const struct doc_node *node)
{
	CLEANUP(freep) const char **names = NULL;
	size_t count = 0;

	refuse(reader->err, "expected on, off or a map, not '%.60s'", node->text);
	list_names(reader, keys, &names, &count);
	for (size_t i = 0; i < count; i++)
		append_choice(reader->err, i ? ", " : "; the map's keys are ", names[i]);
	return locate(reader, node);
}

/* A key with nothing under it, as when its lines are commented out, holds an empty map or list. */
static int expect_kind(struct reader *reader, const struct doc_node *node, enum node_kind kind)
{
	if (node->kind == kind || node->kind == NODE_NULL)
		return 0;
	if (node_says(node, false))
		return REFUSE_AT(reader, node, "this is a %s, and cannot be switched off; %s",
				 kind == NODE_MAP ? "map" : "list",
				 node->place.revision ? "null removes it" : "remove the key");
	if (kind == NODE_LIST)
		return REFUSE_AT(reader, node, "expected a list, with '- ' before each entry");
	return REFUSE_AT(reader, node, "expected a map of 'key: value'%s",
			 strchr(node->text, ':') ? ", with a space after each colon" : "");
}

static int read_numbered(struct reader *reader, const struct key *key, const struct doc_node *map,
			 char *field)
{
	static const struct key priority = { "priority", 0, KEY_COUNT, .max = PRIORITIES - 1 };
	bool blocks = key->type == KEY_BY_PRIORITY;

	if (expect_kind(reader, map, NODE_MAP))
		return -1;
	for (u32 i = 0; i < map->count; i++) {
		const struct doc_entry *entry = &map->entries[i];
		size_t length;
		u64 numbers;

		if (parse_number_set(entry->key->text, key->max, &numbers, reader->err))
			return locate(reader, entry->key);
		length = enter(reader, entry->key->text);
		for (u32 n = 0; n <= key->max; n++) {
			if (!(numbers >> n & 1))
				continue;
			if (blocks ? read_map(reader, key->keys, entry->value,
					      field + n * key->stride)
				   : read_value(reader, &priority, entry->value,
						(struct setting *)field + n))
				return -1;
		}
		reader->path[length] = '\0';
	}
	return 0;
}

static int read_key(struct reader *reader, const struct key *key, const struct doc_node *node,
		    char *field)
{
	struct setting *setting = (struct setting *)field;
	const struct setting on = { .n = true };

	switch (key->type) {
	case KEY_PRESET:
		return 0;
	case KEY_BLOCK:
		return read_map(reader, key->keys, node, field);
	case KEY_TOGGLE:
		if (node->kind == NODE_TEXT && !node_says(node, true) && !node_says(node, false))
			return refuse_toggle(reader, key->keys, node);
		if (node->kind != NODE_MAP)
			return read_value(reader, key, node, setting);
		if (read_map(reader, key->keys, node, field))
			return -1;
		return store(reader, key, node, on, setting);
	case KEY_NAMED:
		if (node->kind == NODE_TEXT ? read_preset(reader, key->keys, key->keys, node, field)
					    : read_map(reader, key->keys, node, field))
			return -1;
		return store(reader, key, node, on, setting);
	case KEY_BY_PRIORITY:
	case KEY_CLASS_MAP:
		return read_numbered(reader, key, node, field);
	case KEY_LAYER:
	case KEY_OVERRIDES:
	case KEY_LIST:
		if (expect_kind(reader, node, key->type == KEY_LIST ? NODE_LIST : NODE_MAP))
			return -1;
		return store(reader, key, node, on, setting);
	case KEY_SIZES:
		return store(reader, key, node, on, setting);
	default:
		return read_value(reader, key, node, setting);
	}
}

struct found {
	const struct key *key; /* NULL if the table has none of that name */
	size_t offset;
	bool applies;
};

static struct found find_key(const struct reader *reader, const struct key *keys, const char *name)
{
	for (; keys->name; keys++) {
		struct found found = { .applies = true };

		if (keys->type == KEY_INCLUDE)
			found = find_key(reader, keys->keys, name);
		else if (!strcmp(keys->name, name))
			found.key = keys;
		if (found.key)
			return (struct found){ found.key, found.offset + keys->offset,
					       found.applies && key_applies(keys, reader->scope) };
	}
	return (struct found){ NULL };
}

static int refuse_key(struct reader *reader, const struct key *keys, const struct doc_node *name)
{
	CLEANUP(freep) const char **names = NULL;
	size_t count = 0;

	if (strchr(name->text, ':'))
		return REFUSE_AT(reader, name, "'%.60s' needs a space after its colon", name->text);
	list_names(reader, keys, &names, &count);
	refuse_unknown("key", name->text, names, count, reader->err);
	return locate(reader, name);
}

static const struct preset *find_preset(struct reader *reader, const struct key *key,
					const struct doc_node *name)
{
	CLEANUP(freep) const char **names = NULL;
	size_t count = 0;

	for (const struct preset *preset = key->presets; preset->name; preset++) {
		if (!strcasecmp(preset->name, name->text))
			return preset;
		*ARRAY_APPEND(names, count) = preset->name;
	}
	refuse_unknown("preset", name->text, names, count, reader->err);
	locate(reader, name);
	return NULL;
}

/* Its settings count as written where it is named, so its own tree need not outlive this. */
static int read_preset(struct reader *reader, const struct key *keys, const struct key *key,
		       const struct doc_node *name, char *spec)
{
	const struct preset *preset = find_preset(reader, key, name);
	CLEANUP(node_releasep)
	struct doc_node *layer = preset ? node_parse(preset->yaml, name->place, reader->err) : NULL;
	const struct doc_node *outer = reader->preset_at;
	int result;

	if (!layer)
		return -1;
	if (key->resets)
		keys_set_defaults(keys, spec);
	reader->preset_at = outer ? outer : name;
	result = read_map(reader, keys, layer, spec);
	reader->preset_at = outer;
	return result;
}

/* One preset, or a list in which each overrides those before it. */
static int read_presets(struct reader *reader, const struct key *keys, const struct doc_node *map,
			char *spec)
{
	const struct doc_node *names = node_get(map, "preset"), *name;
	struct found found = names ? find_key(reader, keys, "preset") : (struct found){ NULL };

	for (u32 i = 0; found.applies && (name = node_item(names, i)); i++)
		if (read_preset(reader, keys, found.key, name, spec))
			return -1;
	return 0;
}

static int read_map(struct reader *reader, const struct key *keys, const struct doc_node *map,
		    char *spec)
{
	if (expect_kind(reader, map, NODE_MAP) || read_presets(reader, keys, map, spec))
		return -1;
	for (u32 i = 0; i < map->count; i++) {
		const struct doc_entry *entry = &map->entries[i];
		struct found found = find_key(reader, keys, entry->key->text);
		const struct key *key = found.key;
		size_t length;

		if (!key)
			return refuse_key(reader, keys, entry->key);
		if (!found.applies)
			return REFUSE_AT(reader, entry->key, "'%s' does not apply to %s", key->name,
					 reader->scope_name);
		length = enter(reader, key->name);
		if (read_key(reader, key, entry->value, spec + found.offset))
			return -1;
		reader->path[length] = '\0';
	}
	for (; keys->name; keys++)
		if ((keys->needed & reader->scope) == reader->scope && !node_get(map, keys->name))
			return REFUSE_AT(reader, map, "'%s' is missing. %s", keys->name,
					 keys->help);
	return 0;
}

int keys_read_as(struct reader *reader, u32 scope, const char *scope_name, const struct key *keys,
		 const struct doc_node *map, void *spec, const char *path)
{
	if (!map)
		return 0;
	reader->scope = scope;
	reader->scope_name = scope_name;
	reader->layer++;
	snprintf(reader->path, sizeof(reader->path), "%s", path);
	return read_map(reader, keys, map, spec);
}

int keys_read(struct reader *reader, const struct key *keys, const struct doc_node *map, void *spec,
	      const char *path)
{
	return keys_read_as(reader, ANY_SCOPE, "", keys, map, spec, path);
}

void keys_set_defaults(const struct key *keys, void *spec)
{
	for (; keys->name; keys++) {
		void *field = (char *)spec + keys->offset;
		struct setting value = { .key = keys };
		struct error err;

		if (keys->type == KEY_BLOCK || keys->type == KEY_NAMED ||
		    keys->type == KEY_TOGGLE || keys->type == KEY_INCLUDE)
			keys_set_defaults(keys->keys, field);
		if (!keys->fallback)
			continue;
		if (key_parse_text(keys, keys->fallback, &value, &err)) {
			notice("the default of '%s' is wrong: %s", keys->name, err.text);
			abort();
		}
		*(struct setting *)field = value;
	}
}
