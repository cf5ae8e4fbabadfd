// SPDX-License-Identifier: MIT
/* The structs in which keys are kept: filling one in, spelling it, and comparing two. */
#include <math.h>
#include <rocelab/keys.h>
#include <string.h>

#include "base/memory.h"
#include "lab/keys/effective.h"
#include "lab/keys/keys.h"

/* A member of any width is the first bytes of a setting's value. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "members are copied by their low bytes");

static bool holds_kept_keys(const struct key *key)
{
	return key->kept_here || (key->keys && key->kept_bytes);
}

static bool keeps_on_or_off(const struct key *key)
{
	return key->type == KEY_TOGGLE && key->kept_bytes;
}

static void keep_value(const struct key *key, const struct setting *setting, void *member)
{
	if (key->kept_bytes == sizeof(struct ratio))
		*(struct ratio *)member =
			(struct ratio){ setting->x, round(ldexp(setting->x, RATIO_SHIFT)) };
	else
		memcpy(member, &setting->n, key->kept_bytes);
}

void keys_keep(const struct key *keys, const void *spec, void *kept)
{
	for (; keys->name; keys++) {
		const struct setting *setting = (const void *)((const char *)spec + keys->offset);
		void *member = (char *)kept + keys->kept_offset;

		if (keeps_on_or_off(keys))
			*(bool *)member = setting->n;
		if (holds_kept_keys(keys))
			keys_keep(keys->keys, setting, member);
		else if (keys->kept_bytes)
			keep_value(keys, setting, member);
	}
}

static struct setting kept_value(const struct key *key, const void *member)
{
	struct setting value = { 0 };

	memcpy(&value.n, member, min_u64(key->kept_bytes, sizeof(value.n)));
	return value;
}

/* NULL for a key that has no default and was not given. */
static json_t *value_json(const struct key *key, struct setting value)
{
	const char *word =
		key->words && !key->words_are_aliases ? word_for(key->words, value.n) : NULL;

	if (!key->fallback && !value.n)
		return NULL;
	if (word)
		return json_string(word);
	switch (key->type) {
	case KEY_COUNT:
		return json_integer(value.n);
	case KEY_PRIORITIES:
		return priority_list(value.n);
	case KEY_NUMBER:
		return json_real(value.x);
	case KEY_SHARE:
		return json_string(spell_share(value.x).text);
	default:
		return json_string(key_spell(key, value.n).text);
	}
}

static json_t *member_json(const struct key *key, const void *member, u32 scope)
{
	json_t *map;

	if (!holds_kept_keys(key))
		return key->kept_bytes ? value_json(key, kept_value(key, member)) : NULL;
	if (keeps_on_or_off(key) && !*(const bool *)member)
		return json_string("off");
	map = keys_to_json(key->keys, member, scope);
	if (json_object_size(map) || keeps_on_or_off(key))
		return map;
	json_decref(map);
	return NULL;
}

json_t *keys_to_json(const struct key *keys, const void *kept, u32 scope)
{
	json_t *map = json_object();

	for (; keys->name; keys++) {
		json_t *value =
			key_applies(keys, scope)
				? member_json(keys, (const char *)kept + keys->kept_offset, scope)
				: NULL;

		if (value && keys->type == KEY_INCLUDE)
			json_object_update_new(map, value);
		else if (value)
			json_object_set_new(map, keys->name, value);
	}
	return map;
}

char *keys_fixed_difference(const struct key *keys, const void *before, const void *after)
{
	for (; keys->name; keys++) {
		const char *a = (const char *)before + keys->kept_offset;
		const char *b = (const char *)after + keys->kept_offset;
		CLEANUP(freep) char *inner = NULL;

		if (keys->fixed && keeps_on_or_off(keys) && *a != *b)
			return xstrdup(keys->name);
		if (holds_kept_keys(keys))
			inner = keys_fixed_difference(keys->keys, a, b);
		else if (keys->fixed && memcmp(a, b, keys->kept_bytes) != 0)
			return xstrdup(keys->name);
		if (inner)
			return keys->type == KEY_INCLUDE ? xstrdup(inner)
							 : xasprintf("%s.%s", keys->name, inner);
	}
	return NULL;
}
