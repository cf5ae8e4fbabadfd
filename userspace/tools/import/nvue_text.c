// SPDX-License-Identifier: MIT
/* NVUE's commands and its YAML, which spell the same paths, into one tree of statements. */
#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "lab/document/tree.h"
#include "tools/import/nvue.h"

#define KEPT                                                                                       \
	"qos|router adaptive-routing|interface ? qos|interface ? router adaptive-routing|"         \
	"interface ? bond member|interface ? link state|interface ? link speed|"                   \
	"interface ? link mtu|interface ? link breakout|interface ? link lanes"
#define BEFORE_A_LIST "interface|member|traffic-class|switch-priority|dscp|pcp"

struct path {
	char *words[CONFIG_MAX_WORDS];
	u32 count;
	bool unset;
};

/* An interface stays, since to name it is to use it. */
static void remove_with_empty_parents(struct statement *node)
{
	while (node->parent->count == 1 && node->parent->parent && node->parent->parent->parent &&
	       (!node->parent->parent->word ||
		strcmp(node->parent->parent->word, "interface") != 0))
		node = node->parent;
	statement_remove(node);
}

static void apply(struct config *config, struct statement *at, const struct path *command,
		  u32 index)
{
	CLEANUP(name_list_free) struct name_list names = { 0 };

	if (!at || config->failed)
		return;
	if (index == command->count) {
		if (command->unset)
			remove_with_empty_parents(at);
		return;
	}
	if (index && words_start(&command->words[index - 1], 1, BEFORE_A_LIST))
		config_expand(config, command->words[index], &names);
	else
		*ARRAY_APPEND(names.names, names.count) = xstrdup(command->words[index]);
	for (size_t i = 0; i < names.count; i++) {
		/* A removal may have taken `at` along, so an unset starts again from the root. */
		struct path one = *command;

		one.words[index] = names.names[i];
		if (command->unset && names.count > 1)
			apply(config, config->root, &one, 0);
		else
			apply(config,
			      command->unset ? statement_find(at, "%s", names.names[i])
					     : config_word(config, at, names.names[i]),
			      command, index + 1);
		config_count_word(config, NULL);
		if (config->failed)
			return;
	}
}

static void take(struct config *config, struct path command)
{
	char **words = command.words;
	bool of_interface = command.count > 1 && words_start(words, command.count, "interface");

	if (command.count == 3 && !command.unset && words_start(words, 3, "system hostname"))
		config_keep_hostname(config, words[2]);
	if (of_interface && !strstr(words[1], "swp") &&
	    !words_start(words, command.count, "interface ? qos|interface ? bond member"))
		return;
	if (!words_start(words, command.count, KEPT) && !(of_interface && command.count == 2)) {
		config->skipped++;
		if (!of_interface || command.unset)
			return;
		command.count = 2;
	}
	apply(config, config->root, &command, 0);
	/* Any of RoCE's settings turns it on, and it stays on when that one is unset. */
	if (!command.unset && words_start(words, command.count, "qos roce") &&
	    !statement_find(config->root, "qos roce enable") &&
	    !statement_find(config->root, "qos roce state"))
		statement_add(config->root, "qos roce enable on");
}

/* Cuts words as a shell does, so that a quoted banner of many lines is one. Gives the next line. */
static char *split_command(struct config *config, char *at, struct path *command, u32 *lines)
{
	for (bool more = true; more;) {
		char *word = at += strspn(at, " \t"), *to = word, quote = 0;

		if (*at == '#')
			at += strcspn(at, "\n");
		for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
			bool escaped = *at == '\\' && quote != '\'' && at[1];

			at += escaped;
			*lines += *at == '\n';
			if (!escaped && (quote ? *at == quote : *at == '\'' || *at == '"'))
				quote ^= *at;
			else if (!escaped || *at != '\n')
				*to++ = *at;
		}
		if (quote)
			config_refuse(config, NULL, "a quotation mark is never closed");
		more = *at && *at != '\n';
		at += !!*at;
		*to = '\0';
		if (*word && command->count < CONFIG_MAX_WORDS)
			command->words[command->count++] = word;
	}
	return at;
}

/* After any prompt; NULL if the line has none. */
static char *find_command(char *line, size_t length)
{
	char *start = line + strspn(line, " \t");
	char *nv = memmem(line, length, "nv", 2), *before;

	if (*start == '#')
		return NULL;
	for (; nv; nv = memmem(nv + 1, line + length - nv - 1, "nv", 2)) {
		for (before = nv; before > start && isblank((unsigned char)before[-1]);)
			before--;
		if (isblank((unsigned char)nv[2]) &&
		    (before == start || strchr("$#>", before[-1]) ||
		     (before - start >= 4 && !strncmp(before - 4, "sudo", 4))))
			return nv + 2;
	}
	return NULL;
}

static void parse_commands(struct config *config, char *text)
{
	u32 lines = 1;

	for (char *at = text; *at && !config->failed; lines++) {
		size_t length = strcspn(at, "\n");
		char *start = find_command(at, length);
		struct path command = { 0 };

		config->line = lines;
		if (!start) {
			if (at[strspn(at, " \t")] != '#' && memmem(at, length, " qos ", 5))
				config_refuse(config, NULL,
					      "this is part of a command; join the lines that a "
					      "terminal wrapped");
			at += length + !!at[length];
			continue;
		}
		at = split_command(config, start, &command, &lines);
		if (command.count < 2 || !words_start(command.words, 1, "set|unset"))
			continue;
		command.unset = *command.words[0] == 'u';
		memmove(command.words, command.words + 1, --command.count * sizeof(char *));
		take(config, command);
	}
}

static void walk(struct config *config, struct doc_node *node, struct path command)
{
	config->line = node->place.line;
	if (command.count == CONFIG_MAX_WORDS)
		return;
	if (node->kind == NODE_TEXT && !command.unset)
		command.words[command.count++] = node->text;
	if (!node->count && command.count)
		take(config, command);
	for (u32 i = 0; i < node->count && !config->failed; i++) {
		struct path inner = command;

		if (node->entries[i].key)
			inner.words[inner.count++] = node->entries[i].key->text;
		walk(config, node->entries[i].value, inner);
	}
}

static void parse_yaml(struct config *config, const char *text)
{
	CLEANUP(node_releasep)
	struct doc_node *source = node_new(NODE_TEXT, config->file, (struct doc_place){ 0 });
	CLEANUP(node_releasep)
	struct doc_node *root = node_parse(text, (struct doc_place){ source }, config->err);

	config->failed = !root;
	for (u32 i = 0; root && i < (root->kind == NODE_LIST ? root->count : 1); i++) {
		const struct doc_node *step =
			root->kind == NODE_LIST ? root->entries[i].value : root;

		if (node_get(step, "unset"))
			walk(config, node_get(step, "unset"), (struct path){ .unset = true });
		if (node_get(step, "set"))
			walk(config, node_get(step, "set"), (struct path){ 0 });
	}
}

static bool starts_yaml(const char *line)
{
	line += strspn(line, " ");
	return !strncmp(line, "- set:", 6) || !strncmp(line, "- header:", 9) ||
	       !strncmp(line, "- unset:", 8);
}

void nvue_parse(struct config *config, char *text)
{
	CLEANUP(freep) char *yaml = xstrdup(text);
	char first = text[strspn(text, " \t\n")];
	bool within = false, any = false;

	if ((first == '[' || first == '{') && strstr(text, "\"set\"")) {
		parse_yaml(config, text);
		return;
	}
	/* Each copy is blanked where the other applies, which keeps the numbers of lines. */
	for (size_t at = 0, length; text[at]; at += length + !!text[at + length]) {
		length = strcspn(text + at, "\n");
		within = starts_yaml(text + at) || (within && strchr(" \t\n#", text[at]));
		any |= within;
		memset((within ? text : yaml) + at, ' ', length);
	}
	if (any)
		parse_yaml(config, yaml);
	parse_commands(config, text);
}
