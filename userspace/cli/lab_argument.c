// SPDX-License-Identifier: MIT
#include "cli/lab_argument.h"

#include "results/expect.h"

struct lab *lab_argument(const struct cli_args *args, struct error *err)
{
	struct cli_values assignments = cli_values(args, "set");
	struct lab *lab =
		lab_load(cli_operands(args).items[0], assignments.items, assignments.count, err);

	if (!lab || !expect_validate(lab, err))
		return lab;
	lab_free(lab);
	return NULL;
}
