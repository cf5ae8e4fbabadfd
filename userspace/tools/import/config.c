// SPDX-License-Identifier: MIT
#include "tools/import/config.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "lab/limits.h"
#include "lab/topology/device_ports.h"
#include "tools/import/sonic.h"

#define LONGEST_WORD 80

static const struct vendor *const vendors[] = { &nvue_vendor, &sonic_vendor, &junos_vendor,
						&eos_vendor };

bool is_vendor(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(vendors); i++)
		if (!strcmp(name, vendors[i]->name))
			return true;
	return false;
}

bool is_configuration(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(vendors); i++)
		if (source_matches(text, vendors[i]->mark, false))
			return true;
	return false;
}

static void choose_vendor(struct config *config, const char *name, const char *text)
{
	const struct vendor *likely = NULL;

	for (size_t i = ARRAY_SIZE(vendors); i--;) {
		if (name && !strcmp(name, vendors[i]->name))
			config->vendor = vendors[i];
		if (source_matches(text, vendors[i]->mark, false))
			likely = vendors[i];
	}
	if (!config->vendor)
		config->vendor = likely;
	if (!config->vendor)
		config_refuse(config, NULL,
			      "this is no configuration of SONiC, Cumulus NVUE, Junos or EOS");
	else if (likely && !source_matches(text, config->vendor->mark, false))
		config_refuse(config, NULL, "this looks like a file for %s, not for %s",
			      likely->name, config->vendor->name);
}

/* A terminal's colours and a web page's no-break spaces would hide the command that they are in. */
static void clean_paste(char *text)
{
	char *to = text;

	while (*text) {
		if (!strncmp(text, "\033[", 2)) {
			text += 2 + strspn(text + 2, "0123456789;?");
			text += !!isalpha((unsigned char)*text);
		} else if (!strncmp(text, "\xc2\xa0", 2)) {
			*to++ = ' ';
			text += 2;
		} else {
			*to++ = *text++;
		}
	}
	*to = '\0';
}

int config_load(struct config *config, const char *vendor)
{
	const struct device_request *request = config->request;

	config->root = statement_root();
	if (!request->file_count || request->file_count > CONFIG_MAX_FILES)
		return refuse(config->err, "give from 1 to %d files", CONFIG_MAX_FILES);
	for (size_t i = 0; i < request->file_count && !config->failed; i++) {
		CLEANUP(freep)
		char *text = source_text(&request->files[i], CONFIG_MAX_FILE_BYTES, config->err);

		if (!text)
			return -1;
		clean_paste(text);
		config->file = request->files[i].name;
		config->line = 1;
		if (!i)
			choose_vendor(config, vendor, text);
		if (!config->failed)
			config->vendor->parse(config, text);
	}
	config->file = request->files[0].name;
	config->line = 0;
	return config->failed ? -1 : 0;
}

static void note_unread(struct statement *statement, void *context)
{
	struct config *config = context;
	CLEANUP(freep) char *path = statement->read ? NULL : statement_path(statement);

	if (path)
		note_not_modelled(config->import, "%s", path);
}

int config_describe(struct config *config, struct device *device)
{
	device_free(device);
	device_init(device);
	snprintf(device->name, sizeof(device->name), "%s",
		 statement_value(config->root, "hostname"));
	config->vendor->describe(config, device);
	for (u32 i = 0; i < device->port_count; i++)
		if (!device->ports[i].speed_bps)
			device->ports[i].speed_bps =
				config_assume_speed(config, device->ports[i].name, 0);
	statement_each(config->root, note_unread, config);
	if (config->skipped)
		note_not_modelled(config->import,
				  "statements that are not about QoS or links, such as routing");
	return config->failed ? -1 : 0;
}

void config_free(struct config *config)
{
	statement_free(config->root);
	sonic_switch_free(config->sonic);
}

void config_refuse(struct config *config, const struct statement *at, const char *format, ...)
{
	CLEANUP(freep) char *path = at && at->parent ? statement_path(at->parent) : xstrdup("");
	const char *file = at && at->file ? at->file : config->file;
	u32 line = at && at->file ? at->line : config->line;
	FORMATTED(cause, format);

	if (config->failed)
		return;
	config->failed = true;
	refuse(config->err, "%s%s%s", path, *path ? ": " : "", cause);
	if (line)
		error_prefix(config->err, "%s:%u: ", file, line);
	else
		error_prefix(config->err, "%s: ", file);
}

/* An export repeats names from the file, in commands that people paste into a shell. */
static bool is_plain(const char *word)
{
	for (const char *at = word; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_.:/*,+-", *at))
			return false;
	return *word && strlen(word) <= LONGEST_WORD;
}

void config_count_word(struct config *config, const struct statement *parent)
{
	if (++config->kept > CONFIG_MAX_KEPT_WORDS ||
	    (parent && parent->count > CONFIG_MAX_CHILDREN))
		config_refuse(config, NULL, "there are more ports or statements than a switch has");
}

struct statement *config_word(struct config *config, struct statement *parent, const char *word)
{
	struct statement *child;

	if (!is_plain(word))
		config_refuse(
			config, NULL,
			"'%.40s' is not a name or a value; those have letters, digits and _.:/*,+-",
			word);
	if (parent)
		config_count_word(config, parent);
	if (config->failed || !parent)
		return NULL;
	child = statement_child(parent, word);
	child->file = config->file;
	child->line = config->line;
	return child;
}

struct statement *config_words(struct config *config, struct statement *parent, char *const *words,
			       u32 count)
{
	for (u32 i = 0; i < count; i++)
		parent = config_word(config, parent, words[i]);
	return parent;
}

bool words_start(char *const *words, u32 count, const char *phrases)
{
	for (u32 i = 0; i < count;) {
		size_t length = strcspn(phrases, " |");
		bool same = *phrases == '?' ||
			    (strlen(words[i]) == length && !strncmp(words[i], phrases, length));

		if (same && phrases[length] != ' ')
			return true;
		if (same && i + 1 < count) {
			i++;
			phrases += length + 1;
			continue;
		}
		phrases = strchr(phrases, '|');
		if (!phrases)
			break;
		phrases++;
		i = 0;
	}
	return false;
}

void config_keep_hostname(struct config *config, const char *name)
{
	if (is_plain(name))
		statement_add(config->root, "hostname %s", name);
}

double config_real(struct config *config, struct statement *value, double least, double most,
		   double fallback)
{
	char *end;
	double number = value ? strtod(value->word, &end) : 0;

	if (!value)
		return fallback;
	value->read = true;
	if (!value->word[strspn(value->word, "0123456789.")] && !*end && number >= least &&
	    number <= most)
		return number;
	config_refuse(config, value, "'%.40s' is not a number from %.15g to %.15g", value->word,
		      least, most);
	return fallback;
}

u64 config_whole(struct config *config, struct statement *value, u64 least, u64 most, u64 fallback)
{
	if (value && strchr(value->word, '.'))
		config_refuse(config, value, "'%.40s' is not a whole number", value->word);
	return value ? (u64)config_real(config, value, (double)least, (double)most, (double)least)
		     : fallback;
}

int choice_place(const char *word, const char *choices)
{
	CLEANUP(freep) char *copy = xstrdup(choices);
	char *rest = copy;

	for (int place = 0; rest; place++)
		if (!strcasecmp(strsep(&rest, "|"), word))
			return place;
	return -1;
}

u32 config_choice(struct config *config, struct statement *value, const char *choices, u32 fallback)
{
	int place = value ? choice_place(value->word, choices) : -1;

	if (value && place < 0)
		config_refuse(config, value, "'%.40s' is not one of %s", value->word, choices);
	return place < 0 ? fallback : (u32)place;
}

bool config_flag(struct config *config, struct statement *value, bool fallback)
{
	return config_choice(config, value, "off|on|disable|enable|disabled|enabled|false|true",
			     fallback) %
	       2;
}

u64 config_speed_bps(struct config *config, struct statement *value)
{
	char *end;
	double number = value ? strtod(value->word, &end) : 0, bps;

	if (!value || !strcmp(value->word, "auto"))
		return 0;
	statement_mark_read(value);
	bps = number * (tolower(*end) == 'g' ? 1e9 : tolower(*end) == 't' ? 1e12 : 1e6);
	if (bps >= 1e6 && bps <= LAB_MAX_SPEED_BPS)
		return llround(bps);
	config_refuse(config, value, "'%.40s' is not a speed, such as 400G", value->word);
	return 0;
}

void config_finish_ports(struct config *config, struct device *device, const char *remedy)
{
	const struct device *known = config->request->known;

	for (u32 i = 0; config->request->add_ports && i < known->port_count; i++)
		if (!device_find_port(device, known->ports[i].name))
			device_add_port(device, known->ports[i].name);
	device_sort_ports(device);
	if (!device->port_count || device->port_count > LAB_MAX_SWITCH_PORTS)
		config_refuse(config, NULL, "%u ports are in use, and a lab needs 1 to %d; %s",
			      device->port_count, LAB_MAX_SWITCH_PORTS, remedy);
	for (u32 i = 0; i < device->port_count; i++)
		if (!is_device_port_name(device->ports[i].name))
			config_refuse(config, NULL, "'%s' cannot name a port",
				      device->ports[i].name);
	if (config->failed)
		device->port_count = 0;
}

u64 config_assume_speed(struct config *config, const char *port, u64 guess_bps)
{
	const struct device_port *known = device_find_port(config->request->known, port);

	if (known && known->speed_bps)
		return known->speed_bps;
	if (config->request->speed_bps)
		return config->request->speed_bps;
	note_assumed(config->import, "ports without a speed run at %s%s; --speed changes that",
		     format_rate(guess_bps ?: ASSUMED_SPEED_BPS).text,
		     guess_bps ? " where their lanes or their profile's name suggest it" : "");
	return guess_bps ?: ASSUMED_SPEED_BPS;
}

void config_assume_chip(struct config *config, struct device *device, const char *chip,
			u64 buffer_bytes, u32 cell_bytes)
{
	const struct device_request *request = config->request;

	device->sw.buffer_bytes = request->buffer_bytes ?: buffer_bytes;
	device->sw.cell_bytes =
		request->cell_bytes ? min_u64(request->cell_bytes, ~0U) : cell_bytes;
	if (!request->buffer_bytes)
		note_assumed(config->import,
			     "the file names no chip, so a buffer of %s, as %s has; --buffer "
			     "changes that",
			     format_bytes(buffer_bytes).text, chip);
	if (!request->cell_bytes)
		note_assumed(config->import, "cells of %uB, as %s has; --cell changes that",
			     cell_bytes, chip);
}

/* Automatic headroom is known only once a lab is built, so one is, with room for anything. */
u64 config_set_aside_bytes(struct config *config, const struct device *device)
{
	struct device roomy = *device;
	json_auto_t *draft = NULL;
	CLEANUP(lab_freep) struct lab *lab = NULL;

	if (config->failed)
		return 0;
	roomy.sw.buffer_bytes = LAB_MAX_BUFFER_BYTES;
	roomy.sw.pool_bytes = roomy.sw.lossy_pool_bytes = 0;
	draft = draft_star(&roomy, config->import);
	lab = draft_build(draft, config->file, config->err);
	config->failed = !lab;
	return lab ? LAB_MAX_BUFFER_BYTES - lab->nodes[lab->host_count].sw.pool_bytes : 0;
}

int device_read(const char *vendor, const struct device_request *request, struct device *device,
		struct import *import, struct error *err)
{
	CLEANUP(config_free) struct config config = { NULL, request, import, err };

	return config_load(&config, vendor) || config_describe(&config, device) ? -1 : 0;
}
