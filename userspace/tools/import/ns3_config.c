// SPDX-License-Identifier: MIT
/*
 * HPCC's config file. The simulator takes a word at a time, passes over those that it does not
 * know, and lets a later value replace an earlier. So does this, with a note for each.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "lab/limits.h"
#include "tools/import/ns3.h"

#define MAX_MAP_ENTRIES 256
#define DAY_S 86400
#define NO_DEFAULT (-1)

enum form {
	FORM_PATH,
	FORM_WHOLE,
	FORM_REAL,
	FORM_RATE,
	FORM_MAP,
	FORM_LINK_DOWN
};

/* The defaults are those of the simulator's scratch/third.cc, where it has a usable one. */
static const struct config_key {
	const char *name;
	enum form form;
	double least, most, fallback;
	u32 mode; /* if only one controller reads it */
} config_keys[NS3_KEYS] = {
	[NS3_TOPOLOGY_FILE] = { "TOPOLOGY_FILE", FORM_PATH, 0, 0, NO_DEFAULT },
	[NS3_FLOW_FILE] = { "FLOW_FILE", FORM_PATH, 0, 0, NO_DEFAULT },
	[NS3_SIMULATOR_STOP_TIME] = { "SIMULATOR_STOP_TIME", FORM_REAL, 0, 1e300, 3.01 },
	[NS3_PACKET_PAYLOAD_SIZE] = { "PACKET_PAYLOAD_SIZE", FORM_WHOLE, 256, 9000, 1000 },
	[NS3_BUFFER_SIZE] = { "BUFFER_SIZE", FORM_WHOLE, 1, LAB_MAX_BUFFER_BYTES >> 20, 16 },
	[NS3_ENABLE_QCN] = { "ENABLE_QCN", FORM_WHOLE, 0, 1, 1 },
	[NS3_KMIN_MAP] = { "KMIN_MAP", FORM_MAP, 0, 4e6, NO_DEFAULT },
	[NS3_KMAX_MAP] = { "KMAX_MAP", FORM_MAP, 0, 4e6, NO_DEFAULT },
	[NS3_PMAX_MAP] = { "PMAX_MAP", FORM_MAP, 0, 1, NO_DEFAULT },
	[NS3_CC_MODE] = { "CC_MODE", FORM_WHOLE, 0, 255, 1 },
	[NS3_ALPHA_RESUME_INTERVAL] = { "ALPHA_RESUME_INTERVAL", FORM_REAL, 0.1, 1e6, 55 },
	[NS3_RATE_DECREASE_INTERVAL] = { "RATE_DECREASE_INTERVAL", FORM_REAL, 0, 1e6, 4 },
	[NS3_CLAMP_TARGET_RATE] = { "CLAMP_TARGET_RATE", FORM_WHOLE, 0, 1, 0 },
	[NS3_RP_TIMER] = { "RP_TIMER", FORM_REAL, 1, 1e6, NO_DEFAULT },
	[NS3_EWMA_GAIN] = { "EWMA_GAIN", FORM_REAL, 0, 1, NO_DEFAULT },
	[NS3_FAST_RECOVERY_TIMES] = { "FAST_RECOVERY_TIMES", FORM_WHOLE, 0, 255, 5 },
	[NS3_RATE_AI] = { "RATE_AI", FORM_RATE, 0, 0, NO_DEFAULT },
	[NS3_RATE_HAI] = { "RATE_HAI", FORM_RATE, 0, 0, NO_DEFAULT },
	[NS3_MIN_RATE] = { "MIN_RATE", FORM_RATE, 0, 0, 1e8 },
	[NS3_RATE_BOUND] = { "RATE_BOUND", FORM_WHOLE, 0, 1, 1 },
	[NS3_ERROR_RATE_PER_LINK] = { "ERROR_RATE_PER_LINK", FORM_REAL, 0, 1, 0 },
	[NS3_L2_ACK_INTERVAL] = { "L2_ACK_INTERVAL", FORM_WHOLE, 0, 1 << 23, 0 },
	[NS3_L2_BACK_TO_ZERO] = { "L2_BACK_TO_ZERO", FORM_WHOLE, 0, 1, 0 },
	[NS3_ACK_HIGH_PRIO] = { "ACK_HIGH_PRIO", FORM_WHOLE, 0, 1, 0 },
	[NS3_HAS_WIN] = { "HAS_WIN", FORM_WHOLE, 0, 1, 1 },
	[NS3_GLOBAL_T] = { "GLOBAL_T", FORM_WHOLE, 0, 1, 1 },
	[NS3_VAR_WIN] = { "VAR_WIN", FORM_WHOLE, 0, 1, 0 },
	[NS3_LINK_DOWN] = { "LINK_DOWN", FORM_LINK_DOWN, 0, 0, NO_DEFAULT },
	[NS3_DCTCP_RATE_AI] = { "DCTCP_RATE_AI", FORM_RATE, 0, 0, 1e9, NS3_DCTCP },
	[NS3_FAST_REACT] = { "FAST_REACT", FORM_WHOLE, 0, 1, 1, NS3_HPCC },
	[NS3_U_TARGET] = { "U_TARGET", FORM_REAL, 0.01, 1, 0.95, NS3_HPCC },
	[NS3_MI_THRESH] = { "MI_THRESH", FORM_WHOLE, 0, 1e6, 5, NS3_HPCC },
	[NS3_INT_MULTI] = { "INT_MULTI", FORM_WHOLE, 1, 255, 1, NS3_HPCC },
	[NS3_MULTI_RATE] = { "MULTI_RATE", FORM_WHOLE, 0, 1, 1, NS3_HPCC },
	[NS3_SAMPLE_FEEDBACK] = { "SAMPLE_FEEDBACK", FORM_WHOLE, 0, 1, 0, NS3_HPCC },
	[NS3_ENABLE_PFC] = { "ENABLE_PFC", FORM_WHOLE, 0, 1, NO_DEFAULT },
	[NS3_ENABLE_IRN] = { "ENABLE_IRN", FORM_WHOLE, 0, 1, NO_DEFAULT },
	[NS3_LB_MODE] = { "LB_MODE", FORM_WHOLE, 0, 1e6, NO_DEFAULT },
	[NS3_FLOWGEN_STOP_TIME] = { "FLOWGEN_STOP_TIME", FORM_REAL, 0, 1e300, NO_DEFAULT },
};

static const struct {
	const char *reason, *names[10];
} passed_over[] = {
	{ "traces and output files; use run's --json and --pcap",
	  { "TRACE_FILE", "TRACE_OUTPUT_FILE", "FCT_OUTPUT_FILE", "PFC_OUTPUT_FILE", "ENABLE_TRACE",
	    "QLEN_MON_FILE", "QLEN_MON_START", "QLEN_MON_END" } },
	{ "parameters of HPCC-PINT", { "PINT_LOG_BASE", "PINT_PROB" } },
	{ "without effect in the simulator too",
	  { "USE_DYNAMIC_PFC_THRESHOLD", "PAUSE_TIME", "DATA_RATE", "LINK_DELAY" } },
	{ "chunks, which matter to going back to zero", { "L2_CHUNK_SIZE" } },
};
#define REASONS ARRAY_SIZE(passed_over)

const char *ns3_key_name(enum ns3_key key)
{
	return config_keys[key].name;
}

int ns3_refuse_key(const struct ns3_case *ns3, enum ns3_key key, const char *format, ...)
{
	FORMATTED(cause, format);

	if (!ns3->values[key].line)
		return refuse(ns3->err, "%s: %s %s", ns3->config_name, ns3_key_name(key), cause);
	return refuse(ns3->err, "%s:%u: %s %s", ns3->config_name, ns3->values[key].line,
		      ns3_key_name(key), cause);
}

static int add_whole(struct ns3_reader *reader, const char *what, u64 least, u64 most,
		     struct ns3_value *value)
{
	u64 whole;

	if (ns3_whole(reader, what, least, most, &whole))
		return -1;
	*ARRAY_APPEND(value->numbers, value->count) = (double)whole;
	return 0;
}

static int add_real(struct ns3_reader *reader, const struct config_key *key,
		    struct ns3_value *value)
{
	return ns3_real(reader, key->name, key->least, key->most,
			ARRAY_APPEND(value->numbers, value->count));
}

static int read_map(struct ns3_reader *reader, const struct config_key *key,
		    struct ns3_value *value)
{
	u64 entries;

	if (ns3_whole(reader, "the count of entries", 0, MAX_MAP_ENTRIES, &entries))
		return -1;
	while (entries--) {
		if (add_whole(reader, "a link speed in b/s", 1, LAB_MAX_SPEED_BPS, value))
			return -1;
		/* The thresholds are whole kilobytes; only PMAX_MAP holds fractions. */
		if (key->most > 1 && reader->rest && has_dotted_thousands(reader->rest))
			return ns3_refuse(reader,
					  "a size in %s " DOTTED_THOUSANDS "; write it without one",
					  key->name);
		if (add_real(reader, key, value))
			return -1;
	}
	return 0;
}

static int read_value(struct ns3_reader *reader, const struct config_key *key,
		      struct ns3_value *value)
{
	const char *word;
	u64 bps;

	switch (key->form) {
	case FORM_PATH:
		word = ns3_word(reader, "the file's name");
		value->path = word ? xstrdup(word) : NULL;
		return word ? 0 : -1;
	case FORM_WHOLE:
		return add_whole(reader, key->name, (u64)key->least, (u64)key->most, value);
	case FORM_REAL:
		return add_real(reader, key, value);
	case FORM_RATE:
		if (ns3_rate(reader, key->name, &bps))
			return -1;
		*ARRAY_APPEND(value->numbers, value->count) = (double)min_u64(bps, 1ULL << 62);
		return 0;
	case FORM_MAP:
		return read_map(reader, key, value);
	default:
		return add_whole(reader, "the time in us", 0, DAY_S * 1000000ULL, value) ||
				       add_whole(reader, "a node", 0, LAB_NONE, value) ||
				       add_whole(reader, "a node", 0, LAB_NONE, value)
			       ? -1
			       : 0;
	}
}

static enum ns3_key find_key(const char *name)
{
	enum ns3_key key = 0;

	while (key < NS3_KEYS && strcmp(name, config_keys[key].name) != 0)
		key++;
	return key;
}

static bool pass_over(const char *name, u32 *seen)
{
	for (size_t i = 0; i < REASONS; i++)
		for (size_t j = 0; passed_over[i].names[j]; j++)
			if (!strcmp(name, passed_over[i].names[j])) {
				seen[i] |= BIT(j);
				return true;
			}
	return false;
}

static void note_stray(const char *word, bool starts_line, u32 line, struct import *import)
{
	struct suggestion near = { .typed = word };

	for (size_t i = 0; i < NS3_KEYS; i++)
		suggestion_offer(&near, config_keys[i].name);
	if (!starts_line || word[strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")])
		note_not_modelled(import,
				  "line %u, from '%.40s' on: the simulator passes over it too",
				  line, word);
	else if (near.best && near.distance <= 2)
		note_not_modelled(
			import,
			"%.40s (line %u): not a key of the HPCC simulator; did you mean %s?", word,
			line, near.best);
	else
		note_not_modelled(import, "%.40s (line %u): not a key of the HPCC simulator", word,
				  line);
}

/* A map that is given again keeps the speeds that the later one lacks. */
static int read_key(struct ns3_reader *reader, enum ns3_key key, struct ns3_value *value,
		    struct import *import)
{
	if (value->line)
		note_assumed(import,
			     "%s is on lines %u and %u; the later holds, as in the simulator",
			     ns3_key_name(key), value->line, reader->line);
	if (config_keys[key].form != FORM_MAP) {
		free(value->numbers);
		free(value->path);
		*value = (struct ns3_value){ 0 };
	}
	value->line = reader->line;
	return read_value(reader, &config_keys[key], value);
}

static bool number_follows(const struct ns3_reader *reader)
{
	return reader->rest && isdigit((unsigned char)reader->rest[strspn(reader->rest, " \t")]);
}

/* The simulator has no comments, so it obeys a key that stands in a remark with its value. */
static int read_line(struct ns3_reader *reader, struct ns3_case *ns3, u32 *seen)
{
	bool skipping = false;

	for (bool first = true; ns3_line_has_more(reader); first = false) {
		const char *word = ns3_word(reader, "a key");
		enum ns3_key key = find_key(word);

		if (key < NS3_KEYS && (!skipping || number_follows(reader))) {
			if (skipping)
				note_assumed(
					ns3->import,
					"%s counts on line %u, whatever stands before it, as in "
					"the simulator",
					word, reader->line);
			if (read_key(reader, key, &ns3->values[key], ns3->import))
				return -1;
			skipping = false;
			continue;
		}
		if (!pass_over(word, seen) && !skipping)
			note_stray(word, first, reader->line, ns3->import);
		skipping = true;
	}
	return 0;
}

static void note_passed_over(const u32 *seen, struct import *import)
{
	for (size_t i = 0; i < REASONS; i++) {
		char names[256] = "";
		size_t length = 0;

		for (size_t j = 0; passed_over[i].names[j]; j++)
			if (seen[i] & BIT(j))
				length += snprintf(names + length, sizeof(names) - length, "%s%s",
						   length ? ", " : "", passed_over[i].names[j]);
		if (length)
			note_not_modelled(import, "%s: %s", names, passed_over[i].reason);
	}
}

int ns3_read_config(struct ns3_case *ns3, const struct import_source *source)
{
	CLEANUP(ns3_close) struct ns3_reader reader = { 0 };
	u32 seen[REASONS] = { 0 };

	ns3->config_name = source->name;
	if (ns3_open(&reader, source, ns3->err))
		return -1;
	reader.crosses_lines = true;
	while (ns3_next_line(&reader))
		if (read_line(&reader, ns3, seen))
			return -1;
	note_passed_over(seen, ns3->import);
	for (size_t i = 0; i < NS3_KEYS; i++) {
		struct ns3_value *value = &ns3->values[i];

		if (value->line || config_keys[i].fallback == NO_DEFAULT ||
		    (config_keys[i].mode && config_keys[i].mode != ns3_mode(ns3)))
			continue;
		if (i == NS3_SIMULATOR_STOP_TIME && ns3->values[NS3_FLOWGEN_STOP_TIME].line)
			continue;
		*ARRAY_APPEND(value->numbers, value->count) = config_keys[i].fallback;
		note_assumed(ns3->import, "%s %.10g, the simulator's default", config_keys[i].name,
			     config_keys[i].fallback);
	}
	return 0;
}
