/* SPDX-License-Identifier: MIT */
/* The kernel engine: the data plane as XDP and tc programs, with a veth pair for each link. */
#pragma once

#include "lab/lab.h"
#include "linux/system/runtime.h"
#include "model/engine/engine.h"

/*
 * Loads the programs and makes the clock device. A persistent lab's maps are pinned, and with
 * `resume` it takes up those of a lab whose agent has gone.
 */
struct engine *kernel_engine_new(const struct dp_sizes *sizes, struct runtime *runtime, bool resume,
				 struct error *err);

/*
 * Makes the lab's links, and starts receiving on them and on the real hosts' interfaces. The tables
 * must be configured first.
 */
int kernel_engine_wire(struct engine *engine, const struct lab *lab, struct error *err);
/* Lengthens the table of frames, between ticks, in a lab that has only built-in hosts. */
int kernel_engine_grow(struct engine *engine, u32 frames, struct error *err);
