/* SPDX-License-Identifier: MIT */
/* Quantities with units: reading them as people type them, and writing them for people. */
#pragma once

#include <rocelab/types.h>

#include "base/error.h"

/* Each refuses with the value, the cause and a remedy; the caller adds the place. */
int parse_bytes(const char *text, u64 *bytes, struct error *err);
int parse_rate(const char *text, u64 *bps, struct error *err);
int parse_time(const char *text, u64 *ps, struct error *err);
int parse_count(const char *text, u64 *count, struct error *err);
int parse_length(const char *text, u64 *mm, struct error *err);
/* A number of 0 or more: "2", "0.125", "1e-6" or "1/8". */
int parse_number(const char *text, double *number, struct error *err);
/* From 0 to 1: "20%", "0.2" or "1/5". A bare "1" could mean either, and is refused. */
int parse_share(const char *text, double *share, struct error *err);

/* Whether it starts with a number like 900.000, whose dots could mark decimals or thousands. */
bool has_dotted_thousands(const char *text);
#define DOTTED_THOUSANDS "is ambiguous: a dot could mark decimals or thousands"

/* Returned by value, so that several fit in one printf: `format_bytes(n).text`. */
struct phrase {
	char text[40];
};

/* Rounded to three or four digits: "1.64 MB", "100 Gb/s", "6.91 ms". */
struct phrase format_bytes(u64 bytes);
struct phrase format_rate(u64 bps);
struct phrase format_time(u64 ps);
/* The numbers of the bits that are set, with that between them. */
struct phrase list_bits(u8 bits, const char *separator);
/* The same for people: "3,4", or "none". */
struct phrase format_bits(u8 bits);

/* Exact, as a lab file spells them: "32MiB", "100Gbps", "1500ns". */
struct phrase spell_bytes(u64 bytes);
struct phrase spell_rate(u64 bps);
struct phrase spell_time(u64 ps);
/* With the fewest digits that read back as the same value: "0.125", "20%". */
struct phrase spell_number(double number);
struct phrase spell_share(double share);
