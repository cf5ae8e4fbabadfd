// SPDX-License-Identifier: MIT
/*
 * The lab file's JSON Schema (draft 7, which editors know), from the tables of keys. It accepts
 * every lab that loads; what one key means for another is the loader's to check.
 */

#include "base/json.h"
#include "lab/keys/spec.h"
#include "lab/lab.h"

#define QUANTITY_PATTERN "^\\s*[0-9.]"
#define NUMBER_SET_PATTERN "^[0-9., ]+$"

static json_t *map_schema(const struct key *keys);

static json_t *word_schema(const struct word *words)
{
	json_t *choices = json_array();
	u64 unused;

	for (const struct word *word = words; word->text; word++)
		json_array_append_new(choices, json_string(word->text));
	/* YAML 1.1 readers turn on and off into booleans. */
	if (word_find(words, "off", &unused)) {
		json_array_append_new(choices, json_true());
		json_array_append_new(choices, json_false());
	}
	return json_pack("{so}", "enum", choices);
}

static json_t *preset_schema(const struct preset *presets)
{
	json_t *choices = json_array();

	for (; presets->name; presets++)
		json_array_append_new(choices, json_string(presets->name));
	return json_pack("{so}", "enum", choices);
}

static json_t *number_schema(const char *type, json_t *least, json_t *most)
{
	return json_pack("{s[ss] ss so so*}", "type", type, "string", "pattern", QUANTITY_PATTERN,
			 "minimum", least, "maximum", most);
}

static json_t *count_schema(json_int_t least, json_int_t most)
{
	return number_schema("integer", json_integer(least), json_integer(most));
}

static json_t *one_or_list(json_t *one)
{
	return json_pack("{s[o{ss sO}]}", "anyOf", one, "type", "array", "items", one);
}

static json_t *map_of(json_t *values, const char *key_pattern)
{
	json_t *schema =
		json_pack("{s[ss] so}", "type", "object", "null", "additionalProperties", values);

	if (key_pattern)
		json_object_set_new(schema, "propertyNames",
				    json_pack("{ss}", "pattern", key_pattern));
	return schema;
}

static json_t *text_schema(void)
{
	return json_pack("{s[sss]}", "type", "string", "number", "boolean");
}

static json_t *type_schema(const struct key *key)
{
	switch (key->type) {
	case KEY_WORD:
		return word_schema(key->words);
	case KEY_COUNT:
		return count_schema(key->min, key->max);
	case KEY_PRIORITIES:
		return one_or_list(count_schema(0, PRIORITIES - 1));
	case KEY_NUMBER:
		return number_schema("number", json_real(key->min), json_real(key->max));
	case KEY_SHARE:
		return number_schema("number", json_integer(0), json_integer(1));
	case KEY_TEXT:
		return text_schema();
	case KEY_NAMES:
		return one_or_list(text_schema());
	case KEY_SIZES:
		return json_pack("{s[ss] s{ss si si}}", "type", "string", "array", "items", "type",
				 "array", "minItems", 2, "maxItems", 2);
	case KEY_LAYER:
	case KEY_BLOCK:
		return key->keys ? map_schema(key->keys) : json_pack("{ss}", "type", "object");
	case KEY_LIST:
		return json_pack("{s[ss] so}", "type", "array", "null", "items",
				 key->keys ? map_schema(key->keys) : text_schema());
	case KEY_OVERRIDES:
		return map_of(map_schema(key->keys), NULL);
	case KEY_TOGGLE:
		return json_pack("{s[oo]}", "anyOf", word_schema(on_off_words),
				 map_schema(key->keys));
	case KEY_NAMED:
		return json_pack("{s[oo]}", "anyOf", preset_schema(key->keys->presets),
				 map_schema(key->keys));
	case KEY_BY_PRIORITY:
		return map_of(map_schema(key->keys), NUMBER_SET_PATTERN);
	case KEY_CLASS_MAP:
		return map_of(count_schema(0, PRIORITIES - 1), NUMBER_SET_PATTERN);
	case KEY_PRESET:
		return one_or_list(preset_schema(key->presets));
	default:
		/* A quantity with a unit, which only 0 may go without. */
		return number_schema("integer", json_integer(0), json_integer(0));
	}
}

static void add_properties(const struct key *keys, json_t *properties, json_t *required)
{
	for (; keys->name; keys++) {
		json_t *schema;

		if (keys->type == KEY_INCLUDE) {
			add_properties(keys->keys, properties, required);
			continue;
		}
		schema = type_schema(keys);
		if (keys->words && keys->type != KEY_WORD)
			schema = json_pack("{s[oo]}", "anyOf", word_schema(keys->words), schema);
		json_set_text(schema, "description", keys->help);
		if (keys->fallback)
			json_set_text(schema, "default", keys->fallback);
		json_object_set_new(properties, keys->name, schema);
		if (keys->needed == ANY_SCOPE)
			json_array_append_new(required, json_string(keys->name));
	}
}

static json_t *map_schema(const struct key *keys)
{
	json_t *properties = json_object(), *required = json_array();

	add_properties(keys, properties, required);
	return json_pack("{so so so sb}", "type",
			 json_array_size(required) ? json_string("object")
						   : json_pack("[ss]", "object", "null"),
			 "properties", properties, "required", required, "additionalProperties",
			 false);
}

json_t *lab_schema_json(void)
{
	json_t *schema = json_pack("{ss ss}", "$schema", "http://json-schema.org/draft-07/schema#",
				   "title", "rocelab lab file");

	json_object_update_new(schema, map_schema(lab_keys));
	return schema;
}
