// SPDX-License-Identifier: MIT
#include "tools/check/check.h"

#include "base/json.h"
#include "base/memory.h"
#include "cli/lab_argument.h"

static int check_lab(const struct cli_args *args, struct error *err)
{
	CLEANUP(doc_freep) struct doc *doc = doc_argument(args, 0, err);
	json_auto_t *report = doc ? check_doc(doc, err) : NULL;

	if (!report)
		return -1;
	(cli_flag(args, "json") ? json_print : check_print)(report, stdout);
	return json_get_count(report, "errors") ? STATUS_FAILED : STATUS_OK;
}

static const struct cli_option check_options[] = {
	CLI_OPTION_SET,
	CLI_OPTION_JSON,
	{ 0 },
};

const struct cli_command check_command = {
	.name = "check",
	.operands = "LAB",
	.summary = "Review a lab's settings without running it",
	.details =
		"Looks at headroom, buffers, the order of ECN, PFC and drops, classes, both ends\n"
		"of each link, and routes that can deadlock; also at pauses, timeouts and ECN\n"
		"curves that do not suit the links, and spraying onto go-back-N. Each finding\n"
		"shows its arithmetic and a remedy. Errors give exit status 1; warnings do not.",
	.examples =
		"rocelab check incast.yaml\n"
		"rocelab check incast.yaml --set link.cable=2km --set switch.buffer.headroom=160KB",
	.options = check_options,
	.min_operands = 1,
	.max_operands = 1,
	.run = check_lab,
};
