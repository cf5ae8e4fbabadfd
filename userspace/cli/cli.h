/* SPDX-License-Identifier: MIT */
/* Commands describe themselves in tables, which drive parsing, help, manuals and completion. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct cli_option {
	const char *name;  /* without its dashes */
	char letter;	   /* 0 for none */
	const char *value; /* as help shows it, such as "FILE"; NULL for a flag */
	const char *help;
	bool repeats;
};

struct cli_args;

struct cli_command {
	const char *name;
	const char *operands; /* as help shows them */
	const char *summary;  /* one line */
	const char *details;
	const char *examples;		  /* one on each line */
	const struct cli_option *options; /* ends with an empty entry; may be NULL */
	int min_operands, max_operands;	  /* -1: no limit */
	/* Gives an exit status, or -1 with `err` filled. */
	int (*run)(const struct cli_args *args, struct error *err);
};

struct cli_values {
	char **items; /* followed by NULL */
	size_t count;
};

/* Everything that is not an option, those after "--" included. */
struct cli_values cli_operands(const struct cli_args *args);
bool cli_flag(const struct cli_args *args, const char *name);
/* NULL if the option was not given. */
const char *cli_value(const struct cli_args *args, const char *name);
struct cli_values cli_values(const struct cli_args *args, const char *name);

#define CLI_OPTION_LAB { "lab", 0, "NAME", "the running lab to use, where there are several" }
#define CLI_OPTION_FAST                                                                            \
	{ "fast", 0, NULL, "skip steady and repeated stretches, at their measured pace" }
#define CLI_OPTION_SET                                                                             \
	{ "set", 0, "KEY=VALUE", "change a key of the lab file, such as mtu=4096", true }
#define CLI_OPTION_METRICS                                                                         \
	{ "metrics", 0, "[ADDRESS:]PORT", "serve Prometheus metrics; on loopback unless told" }
#define CLI_OPTION_JOBS { "jobs", 'j', "N", "runs at a time; every core unless set" }
#define CLI_OPTION_JSON { "json", 0, NULL, "print JSON" }

/* Parses `argv`, whose first word is the command's name, and runs the command or its help. */
int cli_run(const struct cli_command *command, int argc, char **argv, struct error *err);

void cli_print_commands(FILE *out);
void cli_print_examples(const struct cli_command *command, FILE *out);

/* The program as a whole, for its help and manual. */
extern const struct cli_command cli_overview;
/* In the order that help lists them, followed by NULL. */
extern const struct cli_command *const cli_commands[];
