/* SPDX-License-Identifier: MIT */
/* A user's controllers on the offline engine, as shared objects in this process. */
#pragma once

#include "lab/lab.h"
#include "model/engine/engine.h"

/* Compiles and loads those that the lab runs, once for this process and those that it forks. */
int native_controllers_load(const struct lab *lab, struct error *err);
/* The same, and gives them to the engine, whose tick then fails if one of them goes wrong. */
int native_controllers_bind(struct engine *engine, const struct lab *lab, struct error *err);
