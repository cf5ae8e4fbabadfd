/* SPDX-License-Identifier: MIT */
/*
 * A switch's configuration files, parsed. The first fault is kept in `err` and reading goes on with
 * fallbacks, so callers check `failed` once. Parsers keep only statements about QoS and links, so
 * no password, key or description can reach a lab or a message.
 */
#pragma once

#include <stdint.h>

#include "base/file.h"
#include "tools/device/statements.h"
#include "tools/import/draft.h"

#define CONFIG_MAX_FILE_BYTES (16U << 20)
#define CONFIG_MAX_FILES 32
#define CONFIG_MAX_WORDS 32
#define CONFIG_MAX_CHILDREN 4096
#define CONFIG_MAX_KEPT_WORDS 1000000

#define ASSUMED_SPEED_BPS 100000000000ULL
#define ASSUMED_CABLE_M 5
#define TOMAHAWK_5_BUFFER_BYTES 165660324
#define TOMAHAWK_5_CELL_BYTES 254
#define SPECTRUM_4_BUFFER_BYTES 158229504
#define SPECTRUM_4_CELL_BYTES 192
#define SPECTRUM_XON_BYTES (19ULL * 1024)

struct config {
	const struct vendor *vendor;
	const struct device_request *request;
	struct import *import;
	struct error *err;
	bool failed;
	struct statement *root;
	struct sonic_switch *sonic; /* SONiC has tables in place of statements */
	/* While parsing. */
	const char *file;
	u32 line, kept, skipped;
};

struct vendor {
	const char *name;
	const char *mark; /* a regular expression that only its files match */
	/* May write into `text`. */
	void (*parse)(struct config *config, char *text);
	void (*describe)(struct config *config, struct device *device);
};

extern const struct vendor sonic_vendor, nvue_vendor, junos_vendor, eos_vendor;

/* Set `request`, `import` and `err` first. Without `vendor`, the first file's text decides. */
int config_load(struct config *config, const char *vendor);
/* Fills a zeroed device, or fills one again. */
int config_describe(struct config *config, struct device *device);
void config_free(struct config *config);

/* At the statement, or with NULL at the line that is being parsed. */
void config_refuse(struct config *config, const struct statement *at, const char *format, ...)
	PRINTF_LIKE(3);

/* For parsers. Adds the word beneath `parent`; NULL after a fault. */
struct statement *config_word(struct config *config, struct statement *parent, const char *word);
struct statement *config_words(struct config *config, struct statement *parent, char *const *words,
			       u32 count);
/* Refuses a word too many, in all or beneath `parent`, which may be NULL. */
void config_count_word(struct config *config, const struct statement *parent);
/* Whether the words start with one of `phrases`, which are separated by '|'. "?" is any word. */
bool words_start(char *const *words, u32 count, const char *phrases);
/* Adds each name or number of "swp1-3,7,swp9s0-1" or "Ethernet1/1-4/1" to an empty list. */
void config_expand(struct config *config, const char *ranges, struct name_list *names);
void config_keep_hostname(struct config *config, const char *name);

/* The place of a word, in either case, among `choices`, which are separated by '|'; or -1. */
int choice_place(const char *word, const char *choices);

/* For readers. Each takes a value, such as statement_last() gives, or NULL for the fallback. */
double config_real(struct config *config, struct statement *value, double least, double most,
		   double fallback);
u64 config_whole(struct config *config, struct statement *value, u64 least, u64 most, u64 fallback);
u32 config_choice(struct config *config, struct statement *value, const char *choices,
		  u32 fallback);
/* On, enable, enabled or true, and their opposites. */
bool config_flag(struct config *config, struct statement *value, bool fallback);
/* "400G", "100g-2", "40gfull" or Mb/s. 0 for none or auto. */
u64 config_speed_bps(struct config *config, struct statement *value);
#define VALUE(from, ...) statement_last(statement_find(from, __VA_ARGS__))

/* Adds the request's ports, sorts them all, and refuses if there are none or too many. */
void config_finish_ports(struct config *config, struct device *device, const char *remedy);
/* The speed of a port for which the files give none. `guess_bps` may be 0. */
u64 config_assume_speed(struct config *config, const char *port, u64 guess_bps);
/* The request's size and cell, or else those of the chip that is named. */
void config_assume_chip(struct config *config, struct device *device, const char *chip,
			u64 buffer_bytes, u32 cell_bytes);
/* What reserves and headroom take from the buffer. */
u64 config_set_aside_bytes(struct config *config, const struct device *device);
