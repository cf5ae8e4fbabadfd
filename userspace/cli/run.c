// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "agent/capture/run_capture.h"
#include "agent/sflow/export.h"
#include "base/memory.h"
#include "cli/cli.h"
#include "cli/lab_argument.h"
#include "linux/launch.h"
#include "model/loop/progress.h"
#include "report/findings/findings.h"
#include "report/results/expect.h"
#include "report/results/result.h"
#include "report/results/summary.h"
#include "report/web/output.h"
#include "tools/check/check.h"

static int print_result(const json_t *result, struct agent *agent, bool as_json, struct error *err)
{
	json_auto_t *flows = NULL;

	if (as_json)
		return result_write(result, agent, stdout, err);
	flows = result_flows(agent, SUMMARY_FLOWS + 1, err);
	if (!flows)
		return -1;
	summary_print(result, flows, stdout);
	return 0;
}

static int exit_status(const struct cli_args *args, const json_t *result, const struct lab *lab)
{
	if (!cli_flag(args, "explore") && expect_report_failures(result, lab)) {
		if (cli_flag(args, "set"))
			notice("add --explore to change a lab without being held to its claims");
		return STATUS_FAILED;
	}
	return result_succeeded(result) || expect_foresaw_ending(result) ? STATUS_OK
									 : STATUS_FAILED;
}

/* The result is printed first, so that a full disk cannot lose it. */
static int conclude(const struct cli_args *args, struct agent *agent,
		    const struct recorder *recorder, struct error *err)
{
	const char *directory = cli_value(args, "output");
	json_auto_t *result = result_build(agent, err);

	if (!result || expect_check(result, agent, err) ||
	    print_result(result, agent, cli_flag(args, "json"), err) ||
	    (directory && output_save(directory, recorder, agent, result, err)))
		return -1;
	return exit_status(args, result, agent->lab);
}

static int run_lab(const struct cli_args *args, struct error *err)
{
	const char *pcap = cli_value(args, "pcap"), *directory = cli_value(args, "output");
	CLEANUP(lab_freep) struct lab *lab = lab_argument(args, err);
	CLEANUP(file_abort) struct file_draft capture = { 0 };
	CLEANUP(agent_freep) struct agent *agent = NULL;
	bool directory_is_new = directory && access(directory, F_OK);
	struct agent_options options = { .fast = cli_flag(args, "fast") };
	struct recorder *recorder = NULL;
	struct error later_err;

	if (!lab || engine_argument(args, &options.engine, err) || check_warn_of_pauses(lab, err))
		return -1;
	if (options.fast && pcap)
		return refuse(err,
			      "--pcap cannot save the frames that --fast skips; leave one out");
	agent_catch_signals();
	if ((directory && output_prepare(directory, err)) ||
	    (pcap && file_begin(&capture, pcap, err)))
		return -1;
	agent = agent_new(lab, options, err);
	if (!agent || sflow_start(agent, err)) {
		file_abort(&capture);
		if (directory_is_new)
			rmdir(directory);
		return -1;
	}
	if (pcap)
		run_capture_start(agent, &capture);
	if (directory)
		recorder = recorder_start(agent);
	findings_start(agent);
	progress_start(agent);
	if (!agent_run(agent, err))
		return conclude(args, agent, recorder, err);
	conclude(args, agent, recorder, &later_err);
	return -1;
}

static const struct cli_option run_options[] = {
	CLI_OPTION_ENGINE,
	CLI_OPTION_SET,
	CLI_OPTION_FAST,
	{ "explore", 0, NULL, "measure the lab's expectations, but let them be false" },
	{ "json", 0, NULL, "print the result as JSON instead of a summary" },
	{ "pcap", 0, "FILE", "save every frame on every link, as pcapng in fabric time" },
	{ "output", 'o', "DIR", "save the lab, the result, time series and report.html" },
	{ 0 },
};

const struct cli_command run_command = {
	.name = "run",
	.operands = "LAB",
	.summary = "Build a fabric, play its traffic, print a summary and remove the fabric",
	.details =
		"With built-in hosts, both engines give the same result for a lab and its seed.\n"
		"Ctrl-C prints the results so far and cleans up.",
	.examples = "sudo rocelab run incast.yaml\n"
		    "rocelab run incast.yaml --engine offline --set switch.ecn=off\n"
		    "sudo rocelab run incast.yaml --set traffic.0.size=100KB --pcap incast.pcapng",
	.options = run_options,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_lab,
};
