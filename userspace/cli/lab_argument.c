// SPDX-License-Identifier: MIT
#include "cli/lab_argument.h"

struct lab *lab_argument(const struct cli_args *args, struct error *err)
{
	struct cli_values assignments = cli_values(args, "set");

	return lab_load(cli_operands(args).items[0], assignments.items, assignments.count, err);
}
