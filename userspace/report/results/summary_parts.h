/* SPDX-License-Identifier: MIT */
/* The parts of the summary, and what they share. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "base/units.h"

void summary_print_traffic(const json_t *result, const json_t *flows, FILE *out);
void summary_print_step(const json_t *job, FILE *out);
void summary_print_fabric(const json_t *result, FILE *out);
void summary_print_programs(const json_t *result, FILE *out);

static inline struct phrase time_of(const json_t *object, const char *ns_key)
{
	if (!json_has(object, ns_key))
		return (struct phrase){ "-" };
	return format_time(json_get_count(object, ns_key) * PS_PER_NS);
}

static inline struct phrase bytes_of(const json_t *object, const char *key)
{
	return format_bytes(json_get_count(object, key));
}

static inline struct phrase rate_of(const json_t *object, const char *key)
{
	return json_has(object, key) ? format_rate(json_get_count(object, key))
				     : (struct phrase){ "-" };
}

/* A cell of a table. */
static inline json_t *count_cell(const json_t *object, const char *key)
{
	return json_sprintf("%llu", json_get_count(object, key));
}
