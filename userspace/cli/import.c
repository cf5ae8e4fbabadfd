// SPDX-License-Identifier: MIT
#include "tools/import/import.h"

#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "cli/cli.h"

/* Each option's help starts with the formats that it belongs to. */
static const struct cli_option import_options[] = {
	{ "settings-only", 0, NULL, "a switch: print only the switch block, for another topology" },
	{ "speed", 0, "RATE", "a switch, cabling: of the ports for which its files give none" },
	{ "cell", 0, "SIZE", "a switch, cabling: the chip's buffer cell, such as 208B" },
	{ "buffer", 0, "SIZE", "a switch, cabling: the chip's whole buffer, such as 32MiB" },
	{ "hosts", 0, "NAMES", "cabling: these nodes are hosts, as in 'gpu*,store1'" },
	{ "switches", 0, "NAMES", "cabling: these nodes are switches" },
	{ "without", 0, "NAMES", "cabling: leave these nodes out" },
	{ "topology", 0, "FILE", "ns3: read this in place of the config's TOPOLOGY_FILE" },
	{ "flows", 0, "FILE", "ns3: read this in place of the config's FLOW_FILE" },
	{ "dcqcn", 0, NULL, "ns3: run DCQCN in place of the config's controller" },
	{ 0 },
};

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

static int read_quantity(const struct cli_args *args, const char *name,
			 int (*parse)(const char *, u64 *, struct error *), u64 *value,
			 struct error *err)
{
	const char *text = cli_value(args, name);

	if (text && parse(text, value, err))
		return error_prefix(err, "--%s: ", name);
	return text && !*value ? refuse(err, "--%s must be above 0", name) : 0;
}

static int read_chip(const struct cli_args *args, struct device_request *request, struct error *err)
{
	return read_quantity(args, "speed", parse_rate, &request->speed_bps, err) ||
	       read_quantity(args, "cell", parse_bytes, &request->cell_bytes, err) ||
	       read_quantity(args, "buffer", parse_bytes, &request->buffer_bytes, err);
}

static int from_cabling(const struct cli_args *args, struct import *import, struct error *err)
{
	struct cli_values operands = cli_operands(args);
	struct cabling_request request = {
		.file.name = operands.items[1],
		.configs = operands.items + 2,
		.config_count = operands.count - 2,
		.hosts = cli_value(args, "hosts"),
		.switches = cli_value(args, "switches"),
		.without = cli_value(args, "without"),
	};

	return read_chip(args, &request.each, err) ? -1 : import_cabling(&request, import, err);
}

static int from_switch(const struct cli_args *args, struct import *import, struct error *err)
{
	struct cli_values operands = cli_operands(args);
	CLEANUP(freep) struct import_source *files = xcalloc(operands.count, sizeof(*files));
	struct device_request request = { files, operands.count - 1,
					  .settings_only = cli_flag(args, "settings-only") };

	for (size_t i = 0; i < request.file_count; i++)
		files[i].name = operands.items[i + 1];
	if (read_chip(args, &request, err))
		return -1;
	return import_device(operands.items[0], &request, import, err);
}

static int import_lab(const struct cli_args *args, struct error *err)
{
	const char *format = cli_operands(args).items[0];
	CLEANUP(import_free) struct import import = { 0 };
	bool ns3 = !strcmp(format, "ns3"), cabling = !strcmp(format, "cabling");
	const char *family = ns3 || cabling ? format : "a switch";

	if (!ns3 && !cabling && !is_vendor(format))
		return refuse(
			err, "there is no format '%s'; use sonic, nvue, junos, eos, cabling or ns3",
			format);
	for (const struct cli_option *option = import_options; option->name; option++)
		if (cli_flag(args, option->name) &&
		    !memmem(option->help, strcspn(option->help, ":"), family, strlen(family)))
			return refuse(err, "--%s does not apply to import %s", option->name,
				      format);
	if ((ns3 ? from_ns3 : cabling ? from_cabling : from_switch)(args, &import, err))
		return -1;
	import_write_notes(&import, "", stderr);
	return import_write(&import, stdout, err);
}

const struct cli_command import_command = {
	.name = "import",
	.operands = "sonic|nvue|junos|eos FILE... | cabling FILE [CONFIG...] | ns3 CONFIG",
	.summary = "Print a lab made from a switch, a fabric's cabling or an HPCC ns-3 case",
	.details =
		"A switch's files are merged in order. Assumptions, and settings that are not "
		"modelled,\n"
		"go to standard error and into the lab as comments.\n"
		"Cabling is a file of containerlab, Graphviz or NVIDIA Air. Its switches' "
		"configurations\n"
		"lie beside it under their names, or are given as files, NODE=FILE or directories.",
	.examples = "rocelab import sonic config_db.json > lab.yaml\n"
		    "rocelab import sonic qos.json buffers.json --speed 400Gbps --settings-only\n"
		    "rocelab import nvue startup.yaml > lab.yaml\n"
		    "rocelab import cabling topology.dot configs/ > lab.yaml\n"
		    "rocelab import ns3 mix/config.txt --dcqcn --topology mix/fat.txt > lab.yaml",
	.options = import_options,
	.min_operands = 2,
	.max_operands = -1,
	.run = import_lab,
};
