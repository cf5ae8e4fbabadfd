// SPDX-License-Identifier: MIT
#include "cli/cli.h"

#define GROUP(title)
#define COMMAND(name) extern const struct cli_command name##_command;
#include "cli/commands.def"
#undef COMMAND

const struct cli_command *const cli_commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
	NULL,
};

void cli_print_commands(FILE *out)
{
#undef GROUP
#define GROUP(title) fputs("\n " title "\n", out);
#define COMMAND(word) fprintf(out, "  %-9s %s\n", word##_command.name, word##_command.summary);
#include "cli/commands.def"
}

const struct cli_command cli_overview = {
	.operands = "COMMAND [ARGUMENT]...",
	.summary = "Build virtual RoCEv2 and InfiniBand fabrics",
	.details = "Exit status: 0 success, 1 a run or check that failed, 2 bad input.",
	.examples = "sudo rocelab run incast\n"
		    "rocelab run incast --engine offline --set switch.ecn=off\n"
		    "rocelab run --help\n"
		    "rocelab --version",
	.options =
		(const struct cli_option[]){ { "version", 0, NULL, "print the version" }, { 0 } },
};
