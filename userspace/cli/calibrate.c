// SPDX-License-Identifier: MIT
#include "tools/calibrate/calibrate.h"

#include "base/memory.h"
#include "base/text.h"
#include "cli/lab_argument.h"
#include "tools/trials/pool.h"

static int calibrate_lab(const struct cli_args *args, struct error *err)
{
	CLEANUP(doc_freep) struct doc *doc = doc_argument(args, 0, err);
	struct cli_values logs = cli_operands(args);
	CLEANUP(measurements_free) struct measurements measurements = { 0 };
	struct calibration calibration = { doc, &measurements, !cli_flag(args, "compare"),
					   .report = stderr };

	if (!doc || pool_parse_workers(cli_value(args, "jobs"), &calibration.workers, err))
		return -1;
	for (size_t i = 1; i < logs.count; i++) {
		CLEANUP(freep) char *text = text_load(logs.items[i], MOST_LOG_BYTES, err);

		if (!text || measurements_read(&measurements, text, logs.items[i], err))
			return -1;
	}
	if (!calibration.fits)
		calibration.report = stdout;
	if (calibrate(&calibration, err))
		return -1;
	return calibration.fits ? doc_write(doc, stdout, err) : STATUS_OK;
}

static const struct cli_option calibrate_options[] = {
	CLI_OPTION_SET,
	{ "compare", 0, NULL, "fit nothing, and only show measured beside predicted" },
	CLI_OPTION_JOBS,
	{ 0 },
};

const struct cli_command calibrate_command = {
	.name = "calibrate",
	.operands = "LAB LOG...",
	.summary = "Fit a lab's timing to nccl-tests or perftest output",
	.details =
		"Repeats each logged run in the lab, which should have the cluster's shape and "
		"link\n"
		"speed. Fits the NIC's times and limits to perftest, and the library's times to\n"
		"nccl-tests. Prints the fitted lab, and on standard error measured beside "
		"predicted.",
	.examples = "rocelab calibrate cluster.yaml all_gather.log > fitted.yaml\n"
		    "rocelab calibrate fitted.yaml all_reduce.log --compare",
	.options = calibrate_options,
	.min_operands = 2,
	.max_operands = -1,
	.run = calibrate_lab,
};
