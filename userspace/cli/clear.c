// SPDX-License-Identifier: MIT
#include "agent/control/client.h"
#include "cli/cli.h"

static int run_clear(const struct cli_args *args, struct error *err)
{
	json_auto_t *reply = control_ask_for(cli_value(args, "lab"), "clear", err);

	return reply ? STATUS_OK : -1;
}

const struct cli_command clear_command = {
	.name = "clear",
	.operands = "",
	.summary = "Start the counters of 'show' from zero, and reset watermarks",
	.details = "Prometheus counters keep growing, and each queue pair keeps its own counts.",
	.examples = "sudo rocelab clear",
	.options = (const struct cli_option[]){ CLI_OPTION_LAB, { 0 } },
	.run = run_clear,
};
