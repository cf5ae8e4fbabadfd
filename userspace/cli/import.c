// SPDX-License-Identifier: MIT
#include "import/import.h"

#include <string.h>

#include "base/memory.h"
#include "cli/cli.h"

static int from_ns3(const struct cli_args *args, struct import *import, struct error *err)
{
	struct cli_values operands = cli_operands(args);
	struct ns3_request request = {
		.config.name = operands.items[1],
		.topology.name = cli_value(args, "topology"),
		.flows.name = cli_value(args, "flows"),
		.substitute_dcqcn = cli_flag(args, "dcqcn"),
	};

	if (operands.count > 2)
		return refuse(err, "import ns3 takes one config; name other files with --topology "
				   "and --flows");
	return import_ns3(&request, import, err);
}

static int import_lab(const struct cli_args *args, struct error *err)
{
	const char *format = cli_operands(args).items[0];
	CLEANUP(import_free) struct import import = { 0 };

	if (strcmp(format, "ns3") != 0)
		return refuse(err, "there is no format '%s'; use ns3", format);
	if (from_ns3(args, &import, err))
		return -1;
	import_write_notes(&import, "", stderr);
	return import_write(&import, stdout, err);
}

static const struct cli_option import_options[] = {
	{ "topology", 0, "FILE", "ns3: read this in place of the config's TOPOLOGY_FILE", false },
	{ "flows", 0, "FILE", "ns3: read this in place of the config's FLOW_FILE", false },
	{ "dcqcn", 0, NULL, "ns3: run DCQCN in place of the config's controller", false },
	{ 0 },
};

const struct cli_command import_command = {
	.name = "import",
	.operands = "ns3 CONFIG",
	.summary = "Print a runnable lab made from another system's files",
	.details =
		"Assumptions, and settings that are not modelled, go to standard error and into\n"
		"the lab as comments.",
	.examples = "rocelab import ns3 mix/config.txt --dcqcn > lab.yaml",
	.options = import_options,
	.min_operands = 2,
	.max_operands = -1,
	.run = import_lab,
};
