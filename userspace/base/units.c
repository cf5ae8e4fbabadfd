// SPDX-License-Identifier: MIT
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_DIGITS 24
#define MAX_EXPONENT 300
#define UNIT_BYTES 24
#define DIGITS "0123456789"

/* Kept in decimal, so that "0.1us" is exactly 100000 ps. */
struct decimal {
	unsigned __int128 digits;
	int exponent;
};

struct unit {
	const char *name;
	u64 scale;
};

struct dimension {
	const char *noun, *examples;
	/* Gives the unit's scale; or 0, with the cause if that is more than "unknown". */
	u64 (*scale_of)(const char *unit, const char **cause);
};

static const char *skip_spaces(const char *at)
{
	for (;;) {
		if (isspace((unsigned char)*at))
			at++;
		else if (!strncmp(at, "\u00a0", 2)) /* pasted from a web page */
			at += 2;
		else
			return at;
	}
}

static const char *scan_exponent(const char *at, struct decimal *number)
{
	char *end;
	long exponent;

	if (tolower((unsigned char)at[0]) != 'e' ||
	    !isdigit((unsigned char)at[at[1] == '-' || at[1] == '+' ? 2 : 1]))
		return at;
	exponent = strtol(at + 1, &end, 10);
	if (exponent < -MAX_EXPONENT || exponent > MAX_EXPONENT)
		return NULL;
	number->exponent += exponent;
	return end;
}

/* Gives what follows the number and its spaces, or NULL if `at` does not begin with a number. */
static const char *scan_decimal(const char *at, struct decimal *number)
{
	int digits = 0, significant = 0;
	bool fraction = false;

	*number = (struct decimal){ 0 };
	for (at = skip_spaces(at); isdigit((unsigned char)*at) || (*at == '.' && !fraction); at++) {
		if (*at == '.') {
			fraction = true;
			continue;
		}
		number->digits = number->digits * 10 + (*at - '0');
		number->exponent -= fraction;
		significant += number->digits != 0;
		if (++digits > MAX_EXPONENT || significant > MAX_DIGITS)
			return NULL;
	}
	at = digits ? scan_exponent(at, number) : NULL;
	return at ? skip_spaces(at) : NULL;
}

static double decimal_value(struct decimal number)
{
	const u64 split = 1000000000000ULL;
	char text[64];

	snprintf(text, sizeof(text), "%llu%012llue%d", (u64)(number.digits / split),
		 (u64)(number.digits % split), number.exponent);
	return strtod(text, NULL);
}

/* Rounds number * scale to the nearest integer. False if that does not fit. */
static bool decimal_scale(struct decimal number, u64 scale, u64 *out, bool *exact)
{
	unsigned __int128 value;
	bool round_up = false;

	*exact = true;
	if (__builtin_mul_overflow(number.digits, scale, &value))
		return false;
	for (; number.exponent > 0 && value <= ~0ULL; number.exponent--)
		value *= 10;
	for (; number.exponent < 0; number.exponent++, value /= 10) {
		*exact = *exact && value % 10 == 0;
		round_up = value % 10 >= 5;
	}
	value += round_up;
	*out = value;
	return value <= ~0ULL;
}

static u64 find_unit(const struct unit *units, const char *name)
{
	for (; units->name; units++)
		if (!strcasecmp(units->name, name))
			return units->scale;
	return 0;
}

static bool is_one_of(const char *text, const char *const *words,
		      int (*compare)(const char *, const char *))
{
	for (; *words; words++)
		if (!compare(text, *words))
			return true;
	return false;
}

/* How many thousands, or 1024s, the unit's first letter stands for. */
static int prefix_power(const char *unit)
{
	const char *letters = "kmgt", *found = strchr(letters, tolower((unsigned char)unit[0]));

	return found && *found ? found - letters + 1 : 0;
}

static u64 power_of(u64 base, int power)
{
	u64 result = 1;

	while (power--)
		result *= base;
	return result;
}

static u64 bytes_scale(const char *unit, const char **cause)
{
	static const char *const words[] = { "byte", "bytes", NULL };
	static const char *const bits[] = { "b", "bit", "bits", NULL };
	int power = prefix_power(unit);
	bool binary = power && tolower((unsigned char)unit[1]) == 'i';
	const char *rest = unit + (power > 0) + binary;

	if (!strcmp(rest, "B") || is_one_of(rest, words, strcasecmp))
		return power_of(binary ? 1024 : 1000, power);
	if (is_one_of(rest, bits, strcasecmp))
		*cause = "is ambiguous: a small b means bits, and sizes are in bytes";
	else if (!*rest)
		*cause = "is ambiguous: it could be decimal (KB, MB) or binary (KiB, MiB)";
	return 0;
}

static u64 rate_scale(const char *unit, const char **cause)
{
	static const char *const bits[] = { "",	    "b",     "bps",    "b/s", "bit",
					    "bits", "bit/s", "bits/s", "be",  NULL };
	static const char *const bytes[] = { "B", "Bps", "BPS", "B/s", "B/S", NULL };
	int power = prefix_power(unit);
	const char *rest = unit + (power > 0);

	if (is_one_of(rest, bytes, strcmp)) {
		*cause = "is ambiguous: a capital B means bytes, and rates are in bits a second";
		return 0;
	}
	return is_one_of(rest, bits, strcasecmp) ? power_of(1000, power) : 0;
}

static u64 time_scale(const char *unit, const char **cause)
{
	/* The micro sign and the Greek letter mu look alike, and keyboards give either. */
	static const struct unit units[] = {
		{ "ps", 1 },
		{ "ns", PS_PER_NS },
		{ "nsec", PS_PER_NS },
		{ "us", PS_PER_US },
		{ "usec", PS_PER_US },
		{ "\u00b5s", PS_PER_US },
		{ "\u03bcs", PS_PER_US },
		{ "ms", PS_PER_MS },
		{ "msec", PS_PER_MS },
		{ "s", PS_PER_S },
		{ "sec", PS_PER_S },
		{ "min", 60 * PS_PER_S },
		{ "h", 3600 * PS_PER_S },
		{ NULL },
	};

	if (!strcasecmp(unit, "m"))
		*cause = "is ambiguous: m could be ms or min";
	return find_unit(units, unit);
}

static u64 length_scale(const char *unit, const char **cause)
{
	static const struct unit units[] = {
		{ "mm", 1 }, { "cm", 10 }, { "m", 1000 }, { "km", 1000000 }, { NULL },
	};

	(void)cause;
	return find_unit(units, unit);
}

bool has_dotted_thousands(const char *text)
{
	const char *first = skip_spaces(text), *lead_end = first + strspn(first, DIGITS);
	const char *end = lead_end;

	while (*end == '.' && strspn(end + 1, DIGITS) == 3)
		end += 4;
	return *first > '0' && lead_end - first <= 3 && end > lead_end &&
	       tolower((unsigned char)*end) != 'e';
}

static int refuse_dotted(const char *text, struct error *err)
{
	return refuse(err, "'%.60s' " DOTTED_THOUSANDS "; write the number without one", text);
}

static int refuse_number(const char *text, const char *noun, const char *examples,
			 struct error *err)
{
	const char *cause = "";

	if (*skip_spaces(text) == '-')
		cause = ": it is negative";
	else if (strchr(text, ','))
		cause = ": a comma could mark decimals or thousands";
	return refuse(err, "'%.60s' is not %s%s; write it like %s", text, noun, cause, examples);
}

static int parse_quantity(const char *text, const struct dimension *dimension, u64 *out,
			  struct error *err)
{
	const char *cause = "has an unknown unit", *rest;
	struct decimal number;
	char unit[UNIT_BYTES];
	u64 scale = 1, value;
	size_t length;
	bool exact;

	rest = scan_decimal(text, &number);
	if (!rest || *rest == ',')
		return refuse_number(text, dimension->noun, dimension->examples, err);
	for (length = strlen(rest); length && isspace((unsigned char)rest[length - 1]);)
		length--;
	snprintf(unit, sizeof(unit), "%.*s", (int)min_u64(length, sizeof(unit)), rest);
	if (length) {
		scale = dimension->scale_of(unit, &cause);
	} else if (number.digits) {
		scale = 0;
		cause = "has no unit";
	}
	/* Before a unit that has fractions, as in 3.125Gbps, one dot marks decimals. */
	if ((scale == 1 || *rest == '.') && has_dotted_thousands(text))
		return refuse_dotted(text, err);
	if (!scale)
		return refuse(err, "'%.60s' %s; write %s like %s", text, cause, dimension->noun,
			      dimension->examples);
	if (!decimal_scale(number, scale, &value, &exact))
		return refuse(err, "'%.60s' is too large", text);
	if (!exact && (!value || scale == 1))
		return refuse(err, "'%.60s' is finer than %s can be; round it", text,
			      dimension->noun);
	*out = value;
	return 0;
}

int parse_bytes(const char *text, u64 *bytes, struct error *err)
{
	static const struct dimension size = { "a size", "256B, 400KB or 32MiB", bytes_scale };

	return parse_quantity(text, &size, bytes, err);
}

int parse_rate(const char *text, u64 *bps, struct error *err)
{
	static const struct dimension rate = { "a rate", "100Gbps or 40Mbps", rate_scale };

	return parse_quantity(text, &rate, bps, err);
}

int parse_time(const char *text, u64 *ps, struct error *err)
{
	static const struct dimension time = { "a time", "500ns, 1us or 2ms", time_scale };

	return parse_quantity(text, &time, ps, err);
}

int parse_length(const char *text, u64 *mm, struct error *err)
{
	static const struct dimension length = { "a length", "3m or 2km", length_scale };

	return parse_quantity(text, &length, mm, err);
}

int parse_count(const char *text, u64 *count, struct error *err)
{
	struct decimal number;
	const char *rest = scan_decimal(text, &number);
	bool exact = false;
	u64 value;

	if (has_dotted_thousands(text) && (!rest || !*rest || *rest == '.'))
		return refuse_dotted(text, err);
	if (rest && !*rest && !decimal_scale(number, 1, &value, &exact))
		return refuse(err, "'%.60s' is too large", text);
	if (!exact)
		return refuse_number(text, "a whole number", "8", err);
	*count = value;
	return 0;
}

int parse_number(const char *text, double *number, struct error *err)
{
	struct decimal top, bottom = { 1, 0 };
	const char *rest = scan_decimal(text, &top);
	double value;

	if (rest && *rest == '/')
		rest = scan_decimal(rest + 1, &bottom);
	value = rest && !*rest ? decimal_value(top) / decimal_value(bottom) : NAN;
	if (!isfinite(value))
		return refuse_number(text, "a number", "2, 0.125 or 1/8", err);
	*number = value;
	return 0;
}

int parse_share(const char *text, double *share, struct error *err)
{
	struct decimal number;
	const char *rest = scan_decimal(text, &number);
	double value;

	if (rest && *rest == '%' && !*skip_spaces(rest + 1)) {
		number.exponent -= 2;
		value = decimal_value(number);
	} else if (parse_number(text, &value, err)) {
		return refuse_number(text, "a share", "20%, 0.2 or 1/5", err);
	} else if (value == 1 && !strpbrk(text, "./")) {
		return refuse(err, "'%.60s' is ambiguous; write 1%% or 100%%", text);
	} else if (value > 1 && value <= 100 && !strchr(text, '/')) {
		return refuse(err, "'%.60s' is more than the whole; for a percentage write %g%%",
			      text, value);
	}
	if (value > 1)
		return refuse(err, "'%.60s' is more than 100%%", text);
	*share = value;
	return 0;
}

/* `names` are units a thousand apart, the smallest first. */
static struct phrase format_scaled(double value, const char *const *names)
{
	struct phrase out;

	for (; value >= 999.5 && names[1]; names++)
		value /= 1000;
	snprintf(out.text, sizeof(out.text), value < 999.5 ? "%.3g %s" : "%.0f %s", value, *names);
	return out;
}

struct phrase format_bytes(u64 bytes)
{
	return format_scaled(bytes, (const char *const[]){ "B", "KB", "MB", "GB", "TB", NULL });
}

struct phrase format_rate(u64 bps)
{
	return format_scaled(bps,
			     (const char *const[]){ "b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s", NULL });
}

struct phrase format_time(u64 ps)
{
	if (!ps)
		return (struct phrase){ "0 s" };
	return format_scaled(ps, (const char *const[]){ "ps", "ns", "us", "ms", "s", NULL });
}

/* `units` descend to a scale of 1. The first that divides the value spells it. */
static struct phrase spell_scaled(u64 value, const struct unit *units)
{
	struct phrase out;

	while (units->scale > 1 && (!value || value % units->scale))
		units++;
	snprintf(out.text, sizeof(out.text), "%llu%s", value / units->scale, units->name);
	return out;
}

struct phrase spell_bytes(u64 bytes)
{
	static const struct unit units[] = {
		{ "GiB", 1 << 30 }, { "GB", 1000000000 }, { "MiB", 1 << 20 }, { "MB", 1000000 },
		{ "KB", 1000 },	    { "KiB", 1 << 10 },	  { "B", 1 },
	};

	return spell_scaled(bytes, units);
}

struct phrase spell_rate(u64 bps)
{
	static const struct unit units[] = {
		{ "Gbps", 1000000000 }, { "Mbps", 1000000 }, { "kbps", 1000 }, { "bps", 1 }
	};

	return spell_scaled(bps, units);
}

struct phrase spell_time(u64 ps)
{
	static const struct unit units[] = {
		{ "s", PS_PER_S },   { "ms", PS_PER_MS }, { "us", PS_PER_US },
		{ "ns", PS_PER_NS }, { "ps", 1 },
	};

	return ps ? spell_scaled(ps, units) : (struct phrase){ "0ns" };
}

static struct phrase spell_shortest(double value, double factor, const char *suffix,
				    int (*parse)(const char *, double *, struct error *))
{
	struct phrase out;
	struct error ignored;
	double back;

	for (int digits = 6; digits <= 19; digits++) {
		snprintf(out.text, sizeof(out.text), "%.*Lg%s", digits, (long double)value * factor,
			 suffix);
		if (!parse(out.text, &back, &ignored) && back == value)
			break;
	}
	return out;
}

struct phrase spell_number(double number)
{
	return spell_shortest(number, 1, "", parse_number);
}

struct phrase spell_share(double share)
{
	return spell_shortest(share, 100, "%", parse_share);
}

struct phrase list_bits(u8 bits, const char *separator)
{
	struct phrase list = { "" };

	for (int bit = 0, used = 0; bits >> bit; bit++)
		if (bits & BIT(bit))
			used += sprintf(list.text + used, "%s%d", used ? separator : "", bit);
	return list;
}

struct phrase format_bits(u8 bits)
{
	return bits ? list_bits(bits, ",") : (struct phrase){ "none" };
}
