// SPDX-License-Identifier: MIT
#include "agent/control/client.h"
#include "base/json.h"
#include "cli/cli.h"

static int run_metrics(const struct cli_args *args, struct error *err)
{
	json_auto_t *reply = control_ask_for(cli_value(args, "lab"), "metrics", err);

	if (!reply)
		return -1;
	fputs(json_get_text(reply, "text"), stdout);
	return STATUS_OK;
}

const struct cli_command metrics_command = {
	.name = "metrics",
	.operands = "",
	.summary = "Print a running lab's counters in Prometheus's text format",
	.details = "'rocelab up --metrics PORT' serves the same text over HTTP.",
	.examples = "sudo rocelab metrics | grep pfc",
	.options = (const struct cli_option[]){ CLI_OPTION_LAB, { 0 } },
	.run = run_metrics,
};
