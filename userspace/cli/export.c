// SPDX-License-Identifier: MIT
#include "tools/export/export.h"

#include "base/memory.h"
#include "cli/cli.h"

static int export_lab(const struct cli_args *args, struct error *err)
{
	struct cli_values operands = cli_operands(args), changes = cli_values(args, "set");
	CLEANUP(lab_freep)
	struct lab *lab = lab_load(operands.items[1], changes.items, changes.count, err);
	struct cli_values against = cli_values(args, "against");
	struct export_request request = { operands.items[0], cli_value(args, "node"), against.items,
					  against.count, cli_flag(args, "undo") };

	if (!lab)
		return -1;
	return export_write(lab, &request, stdout, stderr, err);
}

static const struct cli_option export_options[] = {
	{ "node", 0, "NAME", "the switch, or for mlx the host; the first unless given" },
	{ "against", 0, "FILE", "print only the changes to the switch with this configuration",
	  true },
	{ "undo", 0, NULL, "print the commands that take those changes back" },
	CLI_OPTION_SET,
	{ 0 },
};

const struct cli_command export_command = {
	.name = "export",
	.operands = "sonic|nvue|junos|eos|mlx|nccl LAB",
	.summary = "Print a lab's settings for a switch, a ConnectX NIC or NCCL",
	.details =
		"What the target cannot express is named on standard error, and in comments where\n"
		"the target has them. None of the output has been tried on a device.",
	.examples = "rocelab export sonic tuned.yaml --against config_db.json > changes.json\n"
		    "rocelab export nvue leaf-spine.yaml --node spine1\n"
		    "rocelab export mlx tuned.yaml > nic.sh",
	.options = export_options,
	.min_operands = 2,
	.max_operands = 2,
	.run = export_lab,
};
