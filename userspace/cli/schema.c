// SPDX-License-Identifier: MIT
#include "cli/cli.h"
#include "lab/lab.h"

static int run_schema(const struct cli_args *args, struct error *err)
{
	json_auto_t *schema = lab_schema_json();

	(void)args;
	if (json_dumpf(schema, stdout, JSON_INDENT(2)) || putchar('\n') == EOF)
		return fail_errno(err, "cannot write to standard output");
	return STATUS_OK;
}

const struct cli_command schema_command = {
	.name = "schema",
	.operands = "",
	.summary = "Print the JSON Schema of the lab file, for editors",
	.details = "It knows keys, types and choices. Whether values fit together is for\n"
		   "'rocelab check' to say.",
	.examples = "rocelab schema > lab.schema.json",
	.run = run_schema,
};
