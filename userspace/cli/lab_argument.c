// SPDX-License-Identifier: MIT
#include "cli/lab_argument.h"

#include <string.h>

#include "lab/document/bundled.h"
#include "report/results/expect.h"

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

int apply_settings(const struct cli_args *args, struct doc *doc, struct error *err)
{
	for (char **assignment = cli_values(args, "set").items; *assignment; assignment++)
		if (doc_assign(doc, *assignment, err))
			return -1;
	return 0;
}

struct doc *doc_argument(const struct cli_args *args, size_t operand, struct error *err)
{
	struct doc *doc = doc_load_named(cli_operands(args).items[operand], err);

	if (!doc || !apply_settings(args, doc, err))
		return doc;
	doc_free(doc);
	return NULL;
}

int engine_argument(const struct cli_args *args, enum engine_kind *engine, struct error *err)
{
	const char *name = cli_value(args, "engine");

	if (name && strcmp(name, "kernel") != 0 && strcmp(name, "offline") != 0)
		return refuse(err, "there is no engine '%s'; use kernel or offline", name);
	*engine = name && !strcmp(name, "offline") ? ENGINE_OFFLINE : ENGINE_KERNEL;
	return 0;
}
