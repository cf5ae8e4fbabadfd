/* SPDX-License-Identifier: MIT */
/* The player of a `collective` entry that runs through the library. */
#pragma once

#include "model/traffic/job.h"

extern const struct player benchmark_player;

/* Adds what the library did, size by size, to an entry of the result's `jobs`. */
void benchmark_describe(const struct benchmark *benchmark, json_t *job);
