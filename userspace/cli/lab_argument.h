/* SPDX-License-Identifier: MIT */
/* The LAB operand that several commands take. */
#pragma once

#include "cli/cli.h"
#include "lab/lab.h"

/* Loads the first operand with every --set applied. The command must have CLI_OPTION_SET. */
struct lab *lab_argument(const struct cli_args *args, struct error *err);
/* One operand with every --set applied, but not yet built or checked. */
struct doc *doc_argument(const struct cli_args *args, size_t operand, struct error *err);
