/* SPDX-License-Identifier: MIT */
/* Ranges of any kind of quantity, such as 50KB..800KB, and lists of values. */
#pragma once

#include <jansson.h>

#include "base/units.h"

struct quantity {
	int (*parse_whole)(const char *text, u64 *value, struct error *err);
	struct phrase (*spell_whole)(u64 value);
	int (*parse_real)(const char *text, double *value, struct error *err);
	struct phrase (*spell_real)(double value);
	double granule; /* what devices are commonly set in, such as 1 KB; or 0 */
};

struct range {
	const struct quantity *kind;
	double low, high;
	double step, factor; /* 0 unless given */
};

/* Whether `text` is meant as a range of quantities, unlike h1..h8. */
bool range_is_meant(const char *text);
/* Reads LOW..HIGH, LOW..HIGH:STEP or LOW..HIGH:xFACTOR. */
int range_parse(const char *text, struct range *range, struct error *err);

int quantity_parse(const struct quantity *kind, const char *text, double *value);
struct phrase quantity_spell(const struct quantity *kind, double value);
double round_to_digits(double value, int digits);

/* Splits YAML values at their outer commas and expands ranges, into a list of texts. */
json_t *values_parse(const char *text, struct error *err);
/* Whether a dotted key is `block` itself, or within it. */
bool key_is_under(const char *key, const char *block);
/* Cuts "KEY=REST" in two. The caller frees the key. */
char *split_key(const char *text, const char **rest, const char *example, struct error *err);
