// SPDX-License-Identifier: MIT
#include <string.h>

#include "agent/control/client.h"
#include "base/file.h"
#include "base/json.h"
#include "cli/cli.h"

static int run_save(const struct cli_args *args, struct error *err)
{
	const char *path = cli_operands(args).items[0], *text;
	json_auto_t *reply = control_ask_for(cli_value(args, "lab"), "save", err);

	if (!reply)
		return -1;
	text = json_get_text(reply, "text");
	if (path && strcmp(path, "-") != 0)
		return file_write(path, text, strlen(text), err);
	fputs(text, stdout);
	return STATUS_OK;
}

const struct cli_command save_command = {
	.name = "save",
	.operands = "[FILE]",
	.summary = "Write a running lab's present settings as a lab file",
	.details = "It keeps the traffic and events of the file that the lab came from.\n"
		   "Without FILE it is printed.",
	.examples = "sudo rocelab save tuned.yaml",
	.options = (const struct cli_option[]){ CLI_OPTION_LAB, { 0 } },
	.max_operands = 1,
	.run = run_save,
};
