/* SPDX-License-Identifier: MIT */
/* The LAB operand that several commands take, and the engine to put it on. */
#pragma once

#include "cli/cli.h"
#include "lab/lab.h"
#include "model/engine/engine.h"

#define CLI_OPTION_ENGINE { "engine", 0, "NAME", "kernel (the default; needs root) or offline" }

/* Loads the first operand with every --set applied. The command must have CLI_OPTION_SET. */
struct lab *lab_argument(const struct cli_args *args, struct error *err);
int apply_settings(const struct cli_args *args, struct doc *doc, struct error *err);
/* One operand with every --set applied, but not yet built or checked. */
struct doc *doc_argument(const struct cli_args *args, size_t operand, struct error *err);
int engine_argument(const struct cli_args *args, enum engine_kind *engine, struct error *err);
