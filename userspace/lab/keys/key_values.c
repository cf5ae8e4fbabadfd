// SPDX-License-Identifier: MIT
/* Reading the text of one value, by its key's type and range. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "lab/keys/keys.h"

/* Light in fibre, and near enough a signal in copper: 5 ns a metre. */
#define CABLE_PS_PER_MM 5

const struct word on_off_words[] = {
	{ "on", 1 },  { "off", 0 }, { "true", 1 }, { "false", 0 },
	{ "yes", 1 }, { "no", 0 },  { NULL },
};

bool word_find(const struct word *words, const char *text, u64 *value)
{
	for (; words && words->text; words++) {
		if (!strcasecmp(words->text, text)) {
			*value = words->value;
			return true;
		}
	}
	return false;
}

const char *word_for(const struct word *words, u64 value)
{
	while (words->text && words->value != value)
		words++;
	return words->text;
}

bool node_says(const struct doc_node *node, bool on)
{
	u64 value;

	return node->kind == NODE_TEXT && word_find(on_off_words, node->text, &value) &&
	       value == on;
}

void append_choice(struct error *err, const char *before, const char *choice)
{
	size_t used = strlen(err->text);

	snprintf(err->text + used, sizeof(err->text) - used, "%s%s", before, choice);
}

int refuse_unknown(const char *noun, const char *typed, const char *const *choices, size_t count,
		   struct error *err)
{
	struct suggestion suggestion = { .typed = typed };

	for (size_t i = 0; i < count; i++)
		suggestion_offer(&suggestion, choices[i]);
	if (suggestion.best)
		return refuse(err, "unknown %s '%.60s'; did you mean '%s'?", noun, typed,
			      suggestion.best);
	refuse(err, "unknown %s '%.60s'", noun, typed);
	for (size_t i = 0; i < count; i++)
		append_choice(err, i ? ", " : "; choose from ", choices[i]);
	return -1;
}

static int refuse_word(const struct word *words, const char *text, struct error *err)
{
	CLEANUP(freep) const char **choices = NULL;
	size_t count = 0;

	for (; words->text; words++)
		*ARRAY_APPEND(choices, count) = words->text;
	return refuse_unknown("value", text, choices, count, err);
}

int parse_number_set(const char *text, u32 max, u64 *bits, struct error *err)
{
	CLEANUP(freep) char *copy = xstrdup(text);

	*bits = 0;
	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		char *dots = strstr(item, "..");
		u64 first, last;

		if (dots)
			*dots = '\0';
		if (parse_count(item, &first, err) ||
		    parse_count(dots ? dots + 2 : item, &last, err) || first > last || last > max)
			return refuse(err,
				      "'%.60s' is not a number from 0 to %u, or a range like 3..4",
				      text, max);
		while (first <= last)
			*bits |= 1ULL << first++;
	}
	return 0;
}

struct phrase key_spell(const struct key *key, long double value)
{
	struct phrase out;

	switch (key->type) {
	case KEY_BYTES:
		return spell_bytes(value);
	case KEY_RATE:
		return spell_rate(value);
	case KEY_TIME:
		return spell_time(value);
	case KEY_NUMBER:
		return spell_number(value);
	case KEY_SHARE:
		return spell_share(value);
	default:
		snprintf(out.text, sizeof(out.text), key->type == KEY_CABLE ? "%.0Lfm" : "%.0Lf",
			 key->type == KEY_CABLE ? value / 1000 : value);
		return out;
	}
}

static int parse_by_type(const struct key *key, const char *text, struct setting *out,
			 struct error *err)
{
	switch (key->type) {
	case KEY_COUNT:
		return parse_count(text, &out->n, err);
	case KEY_BYTES:
		return parse_bytes(text, &out->n, err);
	case KEY_RATE:
		return parse_rate(text, &out->n, err);
	case KEY_TIME:
		return parse_time(text, &out->n, err);
	case KEY_CABLE:
		return parse_length(text, &out->n, err);
	case KEY_PRIORITIES:
		return parse_number_set(text, PRIORITIES - 1, &out->n, err);
	case KEY_NUMBER:
		return parse_number(text, &out->x, err);
	case KEY_SHARE:
		return parse_share(text, &out->x, err);
	default:
		return 0;
	}
}

int key_parse_text(const struct key *key, const char *text, struct setting *out, struct error *err)
{
	const struct word *words = key->type == KEY_TOGGLE ? on_off_words : key->words;
	long double value;

	if (word_find(words, text, &out->n))
		return 0;
	if (key->type == KEY_WORD)
		return refuse_word(words, text, err);
	if (parse_by_type(key, text, out, err)) {
		for (; words && words->text; words++)
			append_choice(err, ", or ", words->text);
		return -1;
	}
	value = key->type == KEY_NUMBER || key->type == KEY_SHARE ? out->x : (long double)out->n;
	if (key->max > 0 && (value < key->min || value > key->max))
		return refuse(err, "'%.60s' is out of range; it must be from %s to %s", text,
			      key_spell(key, key->min).text, key_spell(key, key->max).text);
	if (key->type == KEY_CABLE)
		out->n *= CABLE_PS_PER_MM;
	return 0;
}
