// SPDX-License-Identifier: MIT
#include "agent/control/client.h"
#include "agent/journal/journal.h"
#include "base/json.h"
#include "base/memory.h"
#include "cli/cli.h"
#include "cli/columns.h"

static const struct listing listings[] = {
	{ NULL, "labs", "No lab is running.",
	  COLUMNS({ "Lab", "name" }, { "State", "state" }, { "Engine", "engine" },
		  { "Agent", "pid" }, { "Hosts", "hosts" }, { "Switches", "switches" },
		  { "Fabric time", "now_ns", CELL_TIME }, { "Dilation", "dilation" },
		  { "Namespace", "namespace" }, { "Metrics", "metrics" },
		  { "Failed traffic", "failed_traffic" }, { "Failed programs", "failed_programs" },
		  { "Failed veths", "failed_veths" }) },
	{ 0 },
};

static void add_lab(json_t *list, const char *name)
{
	struct error ignored;
	CLEANUP(runtime_closep) struct runtime *runtime = runtime_open(name, &ignored);
	const char *state;
	json_t *row;

	/* It has gone since it was listed. */
	if (!runtime)
		return;
	row = control_ask_for(name, "status", &ignored);
	if (row)
		state = json_has(row, "paused") ? "paused" : "running";
	else if (!runtime_is_persistent(runtime))
		state = "transient";
	else if (runtime_is_offline(runtime))
		state = runtime_is_dead(runtime) ? "ended" : "starting";
	else
		state = journal_is_orphaned(runtime) ? "no agent" : "starting";
	row = row ?: json_pack("{ss}", "name", name);
	json_set_text(row, "state", state);
	json_set_text(row, "engine", runtime_is_offline(runtime) ? "offline" : "kernel");
	json_set_text(row, "namespace",
		      runtime_is_offline(runtime) ? NULL : runtime_fabric_namespace(runtime));
	json_array_append_new(list, row);
}

static int run_status(const struct cli_args *args, struct error *err)
{
	CLEANUP(name_list_free) struct name_list labs = { 0 };
	json_auto_t *all = json_pack("{s[]}", "labs");

	if (runtime_list(&labs, err))
		return -1;
	for (size_t i = 0; i < labs.count; i++)
		add_lab(json_object_get(all, "labs"), labs.names[i]);
	listings_print(listings, all, cli_flag(args, "json"), stdout);
	if (!labs.count && *runtime_elsewhere_hint())
		notice("each user sees only their own labs%s", runtime_elsewhere_hint());
	return STATUS_OK;
}

const struct cli_command status_command = {
	.name = "status",
	.operands = "",
	.summary = "List the labs that this user has up",
	.details =
		"A transient lab belongs to 'rocelab run'. One with no agent stands still until\n"
		"'rocelab up --resume'. An offline lab has ended if its agent has.",
	.examples = "sudo rocelab status",
	.options = (const struct cli_option[]){ CLI_OPTION_JSON, { 0 } },
	.run = run_status,
};
