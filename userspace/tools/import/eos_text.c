// SPDX-License-Identifier: MIT
/* EOS's running configuration, or commands as they were typed, into a tree of statements. */
#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "tools/import/eos.h"

#define MOST_WORDS 80
#define PFC "priority-flow-control "
#define WATCHDOG PFC "pause watchdog"
/* What else bears on QoS is kept only to be listed as not modelled. */
#define RELATED                                                                                    \
	"qos|priority-flow-control|random-detect|shape|bandwidth|service-policy type "             \
	"qos|flowcontrol|platform trident mmu|load-balance|" EOS_DLB
#define SECTIONS                                                                                   \
	"router|vlan|vrf instance|policy-map|class-map|management|mlag configuration|ip "          \
	"access-list|ipv6 access-list|daemon|monitor|route-map|end"

enum mode {
	GLOBAL,
	PORT,
	QUEUE
};

/* The first that matches holds. A key that ends in a space takes the word after the phrase. */
static const struct known {
	enum mode mode;
	const char *phrase, *key;
} commands[] = {
	{ GLOBAL, WATCHDOG " default timeout", "timeout" },
	{ GLOBAL, WATCHDOG " default recovery-time", "recovery-time" },
	{ GLOBAL, WATCHDOG " default|" WATCHDOG " override|qos rewrite|" EOS_DLB " ?", "" },
	{ GLOBAL, WATCHDOG " action", "action" },
	{ GLOBAL, PFC "all", "all-pfc" },
	{ GLOBAL, "qos random-detect ecn allow non-ect", "non-ect" },
	{ GLOBAL, EOS_DLB "|ip hardware fib load-balance distribution hash", "balancing" },
	{ PORT, WATCHDOG " port action", "action" },
	{ PORT, WATCHDOG " port timer", "timer" },
	{ PORT, WATCHDOG, "watchdog" },
	{ PORT, PFC "priority", "no-drop " },
	{ PORT, "priority-flow-control", "pfc" },
	{ PORT, "qos trust", "trust" },
	{ PORT, "qos cos", "cos" },
	{ PORT, "service-profile", "profile" },
	{ PORT, "channel-group", "channel" },
	{ PORT, "shutdown", "shutdown" },
	{ PORT, "speed", "speed" },
	{ PORT, "mtu", "mtu" },
	{ QUEUE, "priority", "priority" },
	{ QUEUE, "bandwidth percent", "share" },
	{ QUEUE, "random-detect ecn count", "" },
	{ QUEUE, "random-detect ecn", "ecn" },
};

struct parser {
	struct config *config;
	bool indented; /* the file shows by indentation where a section ends */
	size_t section_indent;
	const char *kind;	/* "interface" or "profile"; NULL outside of those */
	struct name_list names; /* of those that are open */
	char queue[32];		/* such as "tx-queue 3", or empty */
	char *words[MOST_WORDS];
	u32 count;
};

static void close_section(struct parser *parser)
{
	name_list_free(&parser->names);
	parser->names = (struct name_list){ 0 };
	parser->kind = NULL;
	*parser->queue = '\0';
}

/* To be freed. */
static char *join(char *const *words, u32 count, const char *between)
{
	char *text = xstrdup("");

	for (u32 i = 0; i < count; i++) {
		CLEANUP(freep) char *before = text;

		text = xasprintf("%s%s%s", before, i ? between : "", words[i]);
	}
	return text;
}

/* Names may be cut short and have a space before their numbers: "int et 1-4". */
static void open_interfaces(struct parser *parser)
{
	CLEANUP(freep) char *ranges = join(parser->words + 1, parser->count - 1, "");

	if (strncasecmp(ranges, "et", 2) != 0 && strncasecmp(ranges, "po", 2) != 0)
		return;
	if (strchr(ranges, '.'))
		return;
	config_expand(parser->config, ranges, &parser->names);
	for (size_t i = 0; i < parser->names.count; i++) {
		CLEANUP(freep) char *typed = parser->names.names[i];

		parser->names.names[i] =
			xasprintf("%s%s", tolower(*typed) == 'e' ? "Ethernet" : "Port-Channel",
				  typed + strcspn(typed, "0123456789"));
	}
}

static bool open_section(struct parser *parser, size_t indent)
{
	struct config *config = parser->config;
	bool profile = parser->count == 3 && words_start(parser->words, 3, "qos profile");

	/* Other sections mention interfaces too, deeper in. */
	if (!profile && (!words_start(parser->words, parser->count, "interface ?|int ?") ||
			 (parser->indented && indent > parser->section_indent)))
		return false;
	close_section(parser);
	parser->kind = profile ? "profile" : "interface";
	parser->section_indent = indent;
	if (profile)
		*ARRAY_APPEND(parser->names.names, parser->names.count) = xstrdup(parser->words[2]);
	else
		open_interfaces(parser);
	for (size_t i = 0; i < parser->names.count; i++)
		config_word(config, statement_add(config->root, "%s", parser->kind),
			    parser->names.names[i]);
	return true;
}

/* With no key, the command is its own. `default` takes the setting away. */
static void store(struct parser *parser, struct statement *section, const char *key)
{
	struct config *config = parser->config;
	CLEANUP(freep) char *line = join(parser->words, parser->count, " ");
	struct statement *setting = statement_add(section, "%s", key), *value;

	for (u32 i = 0; i < parser->count; i++)
		config_word(config, NULL, parser->words[i]);
	config_count_word(config, setting);
	if (*key)
		statement_clear(setting);
	if (*key && !strcmp(parser->words[0], "default")) {
		statement_remove(setting);
		return;
	}
	value = statement_child(setting, line);
	value->file = config->file;
	value->line = config->line;
}

static void store_in_sections(struct parser *parser, bool in_queue, const char *key)
{
	for (size_t i = 0; i < parser->names.count && !parser->config->failed; i++)
		store(parser,
		      statement_add(parser->config->root, "%s %s %s", parser->kind,
				    parser->names.names[i], in_queue ? parser->queue : ""),
		      key);
}

/* qos map FIELD CODES... to TARGET NUMBER */
static void store_map(struct parser *parser)
{
	struct config *config = parser->config;
	char **words = parser->words;
	u32 to = 3;

	while (to < parser->count && strcmp(words[to], "to") != 0)
		to++;
	if (to + 2 >= parser->count ||
	    !words_start(words + to + 1, 1, "traffic-class|tx-queue|uc-tx-queue") ||
	    !words_start(words + 2, 1, "dscp|cos|traffic-class")) {
		store(parser, config->root, "");
		return;
	}
	for (u32 i = 3; i < to; i++) {
		CLEANUP(name_list_free) struct name_list codes = { 0 };

		config_expand(config, words[i], &codes);
		for (size_t j = 0; j < codes.count; j++)
			config_words(config, config->root,
				     (char *[]){ "map", words[2], codes.names[j], words[to + 2] },
				     4);
	}
}

static bool store_known(struct parser *parser, char *const *words, u32 count)
{
	for (const struct known *command = commands; command < commands + ARRAY_SIZE(commands);
	     command++) {
		bool numbered = *command->key && command->key[strlen(command->key) - 1] == ' ';
		CLEANUP(freep) char *key = NULL;

		if (!words_start(words, count, command->phrase) ||
		    (command->mode == QUEUE && !*parser->queue))
			continue;
		key = xasprintf("%s%s", command->key, numbered && count > 2 ? words[2] : "");
		if (!*key && words != parser->words)
			return true;
		if (command->mode == GLOBAL) {
			close_section(parser);
			store(parser, parser->config->root, key);
			return true;
		}
		if (command->mode == PORT)
			*parser->queue = '\0';
		store_in_sections(parser, command->mode == QUEUE, key);
		return true;
	}
	return false;
}

static void take(struct parser *parser, size_t indent, bool typed)
{
	struct config *config = parser->config;
	u32 negated = parser->count > 1 && words_start(parser->words, 1, "no|default");
	char **words = parser->words + negated;
	u32 count = parser->count - negated;

	if (negated && count == 3 && words_start(words, count, "qos profile")) {
		close_section(parser);
		statement_remove(statement_find(config->root, "profile %s", words[2]));
	} else if (open_section(parser, typed ? 0 : indent)) {
		return;
	} else if (!negated && count == 2 &&
		   words_start(words, 1, "tx-queue|uc-tx-queue|mc-tx-queue")) {
		config_word(config, NULL, words[1]);
		snprintf(parser->queue, sizeof(parser->queue), "%s %s", words[0], words[1]);
	} else if (!negated && words_start(words, count, "qos map ? ?")) {
		close_section(parser);
		store_map(parser);
	} else if (words_start(words, count, "exit") && *parser->queue) {
		*parser->queue = '\0';
	} else if (count == 1 && words_start(words, count, "switchport")) {
		store_in_sections(parser, false, "switchport");
	} else if (!store_known(parser, words, count)) {
		bool outside = !typed && parser->indented && indent <= parser->section_indent;

		if (outside ||
		    (!negated && words_start(words, count, "exit|" SECTIONS) &&
		     (typed || !parser->indented)) ||
		    words_start(words, count, "exit"))
			close_section(parser);
		if (count == 2 && words_start(words, count, "hostname"))
			config_keep_hostname(config, words[1]);
		if (negated || !words_start(words, count, RELATED))
			config->skipped++;
		else if (parser->kind)
			store_in_sections(parser, true, "");
		else if (!indent)
			store(parser, config->root, "");
	}
}

/* Such as "leaf1(config-if-Et1)#" or "leaf1>". */
static size_t prompt_length(const char *line)
{
	size_t length = strcspn(line, " \t#>");

	return length && *line != '!' && line[length] && strchr("#>", line[length]) ? length + 1
										    : 0;
}

static void split(struct parser *parser, char *line)
{
	parser->count = 0;
	for (char *rest, *word = strtok_r(line, " \t", &rest);
	     word && *word != '!' && parser->count < MOST_WORDS;
	     word = strtok_r(NULL, " \t", &rest))
		parser->words[parser->count++] = word;
}

void eos_parse(struct config *config, char *text)
{
	struct parser parser = { config, strstr(text, "\n  ") || strstr(text, "\n\t"), SIZE_MAX };
	bool in_banner = false;

	for (char *rest = text; rest && !config->failed; config->line++) {
		char *line = strsep(&rest, "\n");
		size_t indent = strspn(line, " \t"), prompt = prompt_length(line + indent);

		split(&parser, line + indent + prompt);
		if (!parser.count)
			continue;
		if (in_banner || words_start(parser.words, parser.count, "banner ?")) {
			in_banner = strcmp(parser.words[0], "EOF") != 0;
			continue;
		}
		parser.section_indent = min_u64(parser.section_indent, indent);
		take(&parser, indent, prompt);
	}
	close_section(&parser);
	config->line--;
	if (in_banner)
		config_refuse(config, NULL, "a banner never ends; it needs a line that says EOF");
}
