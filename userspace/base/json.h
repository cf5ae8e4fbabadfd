/* SPDX-License-Identifier: MIT */
/* Shorthands for jansson. A key that is absent or null reads as 0, or as empty text. */
#pragma once

#include <jansson.h>

#include <rocelab/types.h>

/* Enough digits for any figure that we measure, and no noise from binary fractions. */
#define JSON_DIGITS JSON_REAL_PRECISION(10)

/* For a product or sum of counts. What a JSON integer cannot hold is written as a real. */
static inline json_t *json_wide_count(unsigned __int128 count)
{
	return count >> 63 ? json_real((double)count) : json_integer((json_int_t)count);
}

static inline void json_set_count(json_t *object, const char *key, u64 count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

static inline void json_set_count_if(json_t *object, const char *key, bool known, u64 count)
{
	json_object_set_new(object, key, known ? json_integer((json_int_t)count) : json_null());
}

static inline void json_set_real(json_t *object, const char *key, double value)
{
	json_object_set_new(object, key, json_real(value));
}

static inline void json_set_real_if(json_t *object, const char *key, bool known, double value)
{
	json_object_set_new(object, key, known ? json_real(value) : json_null());
}

static inline void json_set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_string(text));
}

static inline void json_set_text_or_null(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, text ? json_string(text) : json_null());
}

static inline void json_set_flag(json_t *object, const char *key, bool flag)
{
	json_object_set_new(object, key, json_boolean(flag));
}

static inline u64 json_get_count(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline double json_get_real(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static inline const char *json_get_text_or_null(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static inline const char *json_get_text(const json_t *object, const char *key)
{
	return json_get_text_or_null(object, key) ?: "";
}

static inline bool json_has(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return value && !json_is_null(value) && !json_is_false(value);
}

/* The key must hold a count already. */
static inline void json_add_count(json_t *object, const char *key, u64 count)
{
	json_t *value = count ? json_object_get(object, key) : NULL;

	if (value)
		json_integer_set(value, json_integer_value(value) + (json_int_t)count);
}

/* The list under that key, which is made if need be. */
static inline json_t *json_list_at(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_array());
	return json_object_get(object, key);
}

/* As --json prints it. The caller checks the stream for errors. */
static inline void json_print(const json_t *value, FILE *out)
{
	json_dumpf(value, out, JSON_INDENT(2) | JSON_DIGITS);
	fputc('\n', out);
}

/* The object under `key`, which is made if there is none. */
static inline json_t *json_child(json_t *parent, const char *key)
{
	if (!json_is_object(json_object_get(parent, key)))
		json_object_set_new(parent, key, json_object());
	return json_object_get(parent, key);
}

/* The list owns the new object. */
static inline json_t *json_append_object(json_t *list)
{
	json_t *object = json_object();

	json_array_append_new(list, object);
	return object;
}
