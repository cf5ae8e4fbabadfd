// SPDX-License-Identifier: MIT
#include "report/web/report.h"

#include <unistd.h>

#include "agent/control/client.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "cli/cli.h"
#include "report/record/recording.h"
#include "report/results/summary.h"

#define MOST_RUNS 6

static int save_running(const struct cli_args *args, struct error *err)
{
	const char *directory = cli_operands(args).items[0];
	/* The agent has a working directory of its own. */
	CLEANUP(freep) char *here = getcwd(NULL, 0), *path = NULL;
	json_auto_t *reply = NULL;

	if (cli_operands(args).count > 1 || cli_value(args, "output"))
		return refuse(err, "--running takes one DIR, and writes its report.html");
	path = *directory == '/' ? xstrdup(directory) : xasprintf("%s/%s", here ?: "", directory);
	reply = control_ask(cli_value(args, "lab"),
			    json_pack("{ss ss}", "request", "report", "directory", path), err);
	if (!reply)
		return -1;
	summary_print(json_object_get(reply, "result"), json_object_get(reply, "flows"), stdout);
	notice("wrote %s/report.html", directory);
	return STATUS_OK;
}

static int make_report(const struct cli_args *args, struct error *err)
{
	struct cli_values directories = cli_operands(args);
	CLEANUP(file_abort) struct file_draft draft = { 0 };
	const char *path = cli_value(args, "output");
	json_auto_t *recordings = json_array();
	CLEANUP(freep) char *usual_path = NULL;

	if (cli_flag(args, "running"))
		return save_running(args, err);
	if (cli_value(args, "lab"))
		return refuse(err, "--lab goes with --running");
	if (directories.count > MOST_RUNS)
		return refuse(err,
			      "%zu runs do not fit side by side; give up to %d, or use 'rocelab "
			      "sweep'",
			      directories.count, MOST_RUNS);
	for (size_t i = 0; i < directories.count; i++) {
		json_t *recording = recording_load(directories.items[i], err);

		if (!recording)
			return -1;
		if (directories.count > 1)
			json_set_text(recording, "label", directories.items[i]);
		json_array_append_new(recordings, recording);
	}
	usual_path = directories.count > 1 ? xstrdup("comparison.html")
					   : xasprintf("%s/report.html", directories.items[0]);
	path = path ?: usual_path;
	if (file_begin(&draft, path, err))
		return -1;
	report_write(recordings, draft.stream);
	if (file_commit(&draft, err))
		return -1;
	notice("wrote %s", path);
	return STATUS_OK;
}

static const struct cli_option report_options[] = {
	{ "output", 'o', "FILE", "instead of DIR/report.html, or comparison.html for several" },
	{ "running", 0, NULL, "save a running lab's results so far in DIR, as 'run -o' does" },
	CLI_OPTION_LAB,
	{ 0 },
};

const struct cli_command report_command = {
	.name = "report",
	.operands = "DIR...",
	.summary = "Draw saved runs as one HTML page, side by side if there are several",
	.details = "Each DIR comes from 'rocelab run -o'. The page needs no network and no other "
		   "file.",
	.examples = "rocelab report ecn-off ecn-on -o ecn.html\nsudo rocelab report --running out",
	.options = report_options,
	.min_operands = 1,
	.max_operands = -1,
	.run = make_report,
};
