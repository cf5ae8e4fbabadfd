// SPDX-License-Identifier: MIT
#include "tools/trials/quantity.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"

#define MOST_VALUES 10000
/* Fewer than a double has, so that three steps of 0.1 make 0.3. */
#define STEP_DIGITS 12

static struct phrase spell_count(u64 count)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%llu", count);
	return phrase;
}

/* 3m is a length, and 3M a rate. */
static int parse_metres(const char *text, u64 *mm, struct error *err)
{
	return strchr(text, 'M') ? refuse(err, "this is a rate") : parse_length(text, mm, err);
}

static struct phrase spell_length(u64 mm)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%.12gm", mm / 1000.0);
	return phrase;
}

/* A range is of the first kind that reads all of its parts. */
static const struct quantity kinds[] = {
	{ parse_count, spell_count, .granule = 1 },
	{ .parse_real = parse_number, spell_number },
	{ .parse_real = parse_share, spell_share, 0.01 },
	{ parse_bytes, spell_bytes, .granule = 1000 },
	{ parse_metres, spell_length, .granule = 1000 },
	{ parse_rate, spell_rate, .granule = 1e6 },
	{ parse_time, spell_time, .granule = PS_PER_US },
};

int quantity_parse(const struct quantity *kind, const char *text, double *value)
{
	struct error ignored;
	u64 whole;

	if (kind->parse_real)
		return kind->parse_real(text, value, &ignored);
	if (kind->parse_whole(text, &whole, &ignored) || whole > 1ULL << 53)
		return -1;
	*value = whole;
	return 0;
}

double round_to_digits(double value, int digits)
{
	char text[40];

	snprintf(text, sizeof(text), "%.*g", digits, value);
	return strtod(text, NULL);
}

struct phrase quantity_spell(const struct quantity *kind, double value)
{
	return kind->spell_real ? kind->spell_real(round_to_digits(value, STEP_DIGITS))
				: kind->spell_whole(llround(value));
}

bool range_is_meant(const char *text)
{
	return isdigit((unsigned char)text[0]) && strstr(text, "..") && !strchr(text, ',');
}

int range_parse(const char *text, struct range *range, struct error *err)
{
	CLEANUP(freep) char *low = xstrdup(text);
	char *high = strstr(low, ".."), *step = high ? strchr(high, ':') : NULL;
	bool multiplies = step && step[1] == 'x';

	*range = (struct range){ 0 };
	if (step)
		*step++ = '\0';
	if (high)
		*high = '\0';
	for (size_t i = 0; high && !range->kind && i < ARRAY_SIZE(kinds); i++)
		if (!quantity_parse(&kinds[i], low, &range->low) &&
		    !quantity_parse(&kinds[i], high + 2, &range->high) &&
		    (!step || multiplies || !quantity_parse(&kinds[i], step, &range->step)))
			range->kind = &kinds[i];
	if (!range->kind || (multiplies && parse_number(step + 1, &range->factor, err)))
		return refuse(
			err,
			"'%.80s' is not a range; give each part a unit of the same kind, as in "
			"100KB..400KB:100KB or 50KB..800KB:x2",
			text);
	if (!fmod(range->low, 1) && !fmod(range->high, 1) && !fmod(range->step, 1) &&
	    range->kind->parse_real == parse_number &&
	    (has_dotted_thousands(low) || has_dotted_thousands(high + 2) ||
	     (step && has_dotted_thousands(step))))
		return refuse(err, "the range '%.80s' " DOTTED_THOUSANDS "; write it without",
			      text);
	if (range->low > range->high)
		return refuse(err, "the range '%.80s' runs backwards; put its low end first", text);
	if (multiplies ? range->factor <= 1 || range->low == 0 : step && range->step == 0)
		return refuse(err,
			      "the range '%.80s' never ends; it needs a step above 0, or a factor "
			      "above 1 and a start above 0",
			      text);
	return 0;
}

static int add_value(json_t *values, json_t *seen, const char *text, struct error *err)
{
	if (!*text)
		return refuse(err, "a value is empty; remove the extra comma");
	if (json_array_size(values) == MOST_VALUES)
		return refuse(err, "there are more than the limit of %d values", MOST_VALUES);
	if (json_has(seen, text))
		return refuse(err, "'%.80s' comes twice; give each value once", text);
	if (json_object_set_new(seen, text, json_true()))
		return refuse(err, "a value is not UTF-8");
	return json_array_append_new(values, json_string(text));
}

static int add_range(json_t *values, json_t *seen, const char *text, struct error *err)
{
	struct range range;

	if (range_parse(text, &range, err))
		return -1;
	if (range.step == 0 && range.factor == 0 && range.kind != &kinds[0])
		return refuse(err,
			      "the range '%.80s' needs a step, as in 100KB..400KB:100KB or "
			      "50KB..800KB:x2",
			      text);
	for (u32 i = 0;; i++) {
		double value = range.factor > 0 ? range.low * pow(range.factor, i)
						: range.low + i * (range.step > 0 ? range.step : 1);

		if (range.kind->spell_real ? round_to_digits(value / range.high, STEP_DIGITS) > 1
					   : round(value) > range.high)
			return 0;
		if (add_value(values, seen, quantity_spell(range.kind, value).text, err))
			return -1;
	}
}

/* Up to the first comma that is outside all brackets and quotes. */
static size_t value_length(const char *text)
{
	char quote = 0, before = ',';
	int depth = 0;
	size_t i;

	for (i = 0; text[i] && (quote || depth > 0 || text[i] != ','); i++) {
		if (quote == '"' && text[i] == '\\' && text[i + 1])
			i++;
		else if (quote)
			quote = text[i] == quote ? 0 : quote;
		else if (strchr("\"'", text[i]) && strchr(",:[{'", before))
			quote = text[i];
		else
			depth += !!strchr("[{", text[i]) - !!strchr("]}", text[i]);
		if (text[i] != ' ')
			before = text[i];
	}
	return i;
}

json_t *values_parse(const char *text, struct error *err)
{
	json_auto_t *values = json_array(), *seen = json_object();

	do {
		CLEANUP(freep) char *value = NULL;
		int length, kept;

		text += strspn(text, " ");
		length = kept = value_length(text);
		while (kept && text[kept - 1] == ' ')
			kept--;
		value = xasprintf("%.*s", kept, text);
		if ((range_is_meant(value) ? add_range : add_value)(values, seen, value, err))
			return NULL;
		text += length;
	} while (*text++);
	return json_incref(values);
}

bool key_is_under(const char *key, const char *block)
{
	size_t length = strlen(block);

	return !strncmp(key, block, length) && (!key[length] || key[length] == '.');
}

char *split_key(const char *text, const char **rest, const char *example, struct error *err)
{
	json_auto_t *valid = json_string(text);
	int length = strcspn(text, "=");

	if (!valid || !length || !text[length]) {
		refuse(err, "'%.80s' is not a key with its values, like %s", text, example);
		return NULL;
	}
	*rest = text + length + 1;
	while (length > 1 && text[length - 1] == ' ')
		length--;
	return xasprintf("%.*s", length, text);
}
