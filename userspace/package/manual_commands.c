// SPDX-License-Identifier: MIT
#include "base/memory.h"
#include "package/package.h"
#include "package/roff.h"

static const struct {
	const char *name, *help;
} variables[] = {
	{ "ROCELAB_RUNTIME_DIR",
	  "Where running labs keep their state. Unless set, /run/rocelab for root and "
	  "/tmp/rocelab-UID for others." },
	{ "ROCELAB_CACHE_DIR", "Where guests' kernels are kept; /var/cache/rocelab unless set." },
	{ "ROCELAB_DEBUG", "If set, libbpf's warnings and the verifier's log are shown." },
};

static void write_option(FILE *out, const struct cli_option *option)
{
	CLEANUP(freep) char *term = NULL;

	if (option->letter)
		term = xasprintf("-%c, --%s", option->letter, option->name);
	else
		term = xasprintf("--%s", option->name);
	roff_term(out, term);
	if (option->value) {
		fputs(" \\fI", out);
		roff_text(out, "%s", option->value);
		fputs("\\fR", out);
	}
	roff_text(out, "\n%s%s\n", option->help, option->repeats ? " (may repeat)" : "");
}

static void write_description(FILE *out, const char *name, const char *words,
			      const struct cli_command *command)
{
	roff_begin(out, name, 1, command->summary);
	fprintf(out, ".SH SYNOPSIS\n.B %s\n", words);
	roff_text(out, "[OPTION]... %s\n", command->operands);
	fputs(".SH DESCRIPTION\n", out);
	roff_text(out, "%s.\n", command->summary);
	if (command->details)
		roff_paragraphs(out, command->details);
	fputs(".SH OPTIONS\n", out);
	for (const struct cli_option *option = command->options; option && option->name; option++)
		write_option(out, option);
	write_option(out, &(struct cli_option){ "help", 'h', NULL, "print help, with examples" });
}

static void write_ending(FILE *out, const struct cli_command *command, const char *see_also)
{
	fputs(".SH EXAMPLES\n", out);
	roff_example(out, command->examples);
	fprintf(out, ".SH SEE ALSO\n%s.BR rocelab\\-lab (5)\n", see_also);
}

void manual_write_command(FILE *out, const struct cli_command *command)
{
	CLEANUP(freep) char *name = xasprintf("rocelab-%s", command->name);
	CLEANUP(freep) char *words = xasprintf("rocelab %s", command->name);

	write_description(out, name, words, command);
	write_ending(out, command, ".BR rocelab (1),\n");
}

static void write_summary(FILE *out, const struct cli_command *command)
{
	CLEANUP(freep) char *page = xasprintf("rocelab-%s", command->name);

	roff_term(out, page);
	roff_text(out, "(1)\n%s.\n", command->summary);
}

static void write_groups(FILE *out)
{
	const struct cli_command *const *next = cli_commands;

#define GROUP(title) fputs(".SS " title "\n", out);
#define COMMAND(name) write_summary(out, *next++);
#include "cli/commands.def"
}

void manual_write_overview(FILE *out)
{
	write_description(out, "rocelab", "rocelab", &cli_overview);
	fputs(".SH COMMANDS\n", out);
	write_groups(out);
	fputs(".SH ENVIRONMENT\n", out);
	for (size_t i = 0; i < sizeof(variables) / sizeof(*variables); i++) {
		roff_term(out, variables[i].name);
		roff_text(out, "\n%s\n", variables[i].help);
	}
	write_ending(out, &cli_overview, "");
	roff_paragraphs(out, "The full manual and the lessons are in share/doc/rocelab, below the "
			     "prefix of this installation.");
}
