/* SPDX-License-Identifier: MIT */
/* A recording as JSON, which is what the pages draw. docs/results.md lists the keys. */
#pragma once

#include <jansson.h>

#include "report/record/sampler.h"

#define RECORDING_FORMAT 1
#define RECORDING_FILE "recording.json"

/* `format`, `name`, `description`, `edges_ns` and the highest-scoring `series` of each kind. */
json_t *recording_new(const struct sampler *sampler, const struct lab *lab, u32 most_series,
		      u32 most_samples);
json_t *recording_topology(const struct lab *lab);
/* To four places, and null for NAN; from 100 on, a whole number. */
json_t *recording_number(double value);

/* What `run -o` left in a directory. */
json_t *recording_load(const char *directory, struct error *err);
