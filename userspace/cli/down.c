// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/cli.h"
#include "linux/system/runtime.h"

static int take_down(const char *name, struct error *err)
{
	CLEANUP(runtime_closep) struct runtime *runtime = runtime_open(name, err);

	if (!runtime || runtime_remove(runtime, err))
		return -1;
	notice("removed %s", runtime_name(runtime));
	return STATUS_OK;
}

static int run_down(const struct cli_args *args, struct error *err)
{
	struct cli_values operands = cli_operands(args);
	const char *name = operands.count ? operands.items[0] : cli_value(args, "lab");
	CLEANUP(name_list_free) struct name_list labs = { 0 };
	bool all = cli_flag(args, "all");
	int status = STATUS_OK;

	if (operands.count + !!cli_value(args, "lab") + all > 1)
		return refuse(err, "give only one of NAME, --lab and --all");
	if (name)
		return take_down(name, err);
	if (runtime_list(&labs, err))
		return -1;
	if (!labs.count)
		notice("no lab is running%s", runtime_elsewhere_hint());
	if (labs.count > 1 && !all) {
		int swept = runtime_sweep(err);

		/* With leftovers to clear, it is not plain that a live lab was meant as well. */
		if (swept > 0)
			notice("removed what %d dead run%s left", swept, plural(swept));
		return swept < 0 ? -1 : swept ? STATUS_OK : take_down(NULL, err);
	}
	for (size_t i = 0; i < labs.count; i++) {
		if (take_down(labs.names[i], err)) {
			notice("%s", err->text);
			status = STATUS_FAILED;
		}
	}
	return status;
}

const struct cli_command down_command = {
	.name = "down",
	.operands = "[NAME]",
	.summary = "Remove a running lab",
	.details =
		"Ends the lab's agent, its guests and every process in its namespaces, then\n"
		"removes its namespaces, pinned maps and files. It also clears away a lab whose\n"
		"processes were killed.",
	.examples = "sudo rocelab down\nsudo rocelab down incast\nsudo rocelab down --all",
	.options = (const struct cli_option[]){ CLI_OPTION_LAB,
						{ "all", 0, NULL, "remove every lab" },
						{ 0 } },
	.max_operands = 1,
	.run = run_down,
};
