// SPDX-License-Identifier: MIT
#include <string.h>

#include "agent/control/client.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "tools/check/check.h"

#define MAX_FILE_BYTES (1 << 20)

static int read_assignments(json_t *list, const char *path, struct error *err)
{
	CLEANUP(freep) char *text = text_load(path, MAX_FILE_BYTES, err);
	char *cursor = text, *line;

	if (!text)
		return -1;
	for (int number = 1; (line = text_next_line(&cursor)); number++) {
		if (*line && !strchr(line, '='))
			return refuse(err, "%s:%d: write KEY=VALUE, such as switch.ecn.kmin=100KB",
				      path, number);
		if (*line)
			json_array_append_new(list, json_string(line));
	}
	return 0;
}

/* The change has been made by now, so a failure here is not the command's. */
static void warn_of_pauses(const char *name)
{
	struct error err;
	json_auto_t *saved = control_ask_for(name, "save", &err);
	CLEANUP(lab_freep)
	struct lab *lab =
		saved ? lab_from_text(json_get_text(saved, "text"), "the lab", &err) : NULL;

	if (!lab || check_warn_of_pauses(lab, &err))
		notice("the new settings could not be reviewed: %s", err.text);
}

static int run_set(const struct cli_args *args, struct error *err)
{
	struct cli_values operands = cli_operands(args);
	const char *path = cli_value(args, "file");
	json_auto_t *list = json_array(), *reply = NULL;

	if (path && read_assignments(list, path, err))
		return -1;
	for (size_t i = 0; i < operands.count; i++)
		if (json_array_append_new(list, json_string(operands.items[i])))
			return refuse(err, "assignment %zu is not valid UTF-8", i + 1);
	reply = control_ask(cli_value(args, "lab"),
			    json_pack("{ss sO ss*}", "request", "set", "assignments", list, "node",
				      cli_value(args, "node")),
			    err);
	if (!reply)
		return -1;
	if (json_has(reply, "warning"))
		notice("%s", json_get_text(reply, "warning"));
	warn_of_pauses(cli_value(args, "lab"));
	notice("changed at %s of fabric time",
	       format_time(json_get_count(reply, "now_ns") * PS_PER_NS).text);
	return STATUS_OK;
}

static const struct cli_option set_options[] = {
	{ "node", 0, "NODE", "change only this node, tier, range of nodes or port" },
	{ "file", 'f', "FILE", "take KEY=VALUE lines from a file, before those given here" },
	CLI_OPTION_LAB,
	{ 0 },
};

const struct cli_command set_command = {
	.name = "set",
	.operands = "KEY=VALUE...",
	.summary = "Change the settings of a running lab",
	.details =
		"Keys are those of the lab file. All are checked together, and take effect at one\n"
		"fabric time. If one is refused, nothing changes.",
	.examples = "sudo rocelab set switch.ecn.kmin=100KB switch.ecn.kmax=400KB\n"
		    "sudo rocelab set switch.load_balancing.mode=flowlet --node leaf1\n"
		    "sudo rocelab set link.state=down --node leaf1-p5",
	.options = set_options,
	.max_operands = -1,
	.run = run_set,
};
