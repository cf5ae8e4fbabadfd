// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include <rocelab/version.h>

#include "base/json.h"
#include "base/memory.h"
#include "tools/sweep/sweep.h"
#include "tools/trials/job.h"
#include "tools/trials/quantity.h"
#include "tools/trials/trial.h"

#define MOST_RUNS 100000
#define AXIS_EXAMPLE "switch.ecn.kmin=100KB,200KB"

static json_t *axes_of(const struct sweep *sweep)
{
	return json_object_get(sweep->plan, "axes");
}

static json_t *values_of(const struct sweep *sweep, u32 axis)
{
	return json_object_get(json_array_get(axes_of(sweep), axis), "values");
}

/* The last axis changes fastest. */
const char *sweep_value(const struct sweep *sweep, u32 point, u32 axis)
{
	const json_t *values = values_of(sweep, axis);

	for (u32 later = axis + 1; later < json_array_size(axes_of(sweep)); later++)
		point /= json_array_size(values_of(sweep, later));
	return json_string_value(json_array_get(values, point % json_array_size(values))) ?: "";
}

const char *sweep_invalid(const struct sweep *sweep, u32 point)
{
	return json_string_value(json_array_get(json_object_get(sweep->plan, "invalid"), point));
}

u32 *sweep_pending(const struct sweep *sweep, u32 *count)
{
	u32 *runs = xcalloc(sweep->run_count, sizeof(*runs));

	*count = 0;
	for (u32 run = 0; run < sweep->run_count; run++)
		if (!sweep->records[run] && !sweep_invalid(sweep, run / sweep->seed_count))
			runs[(*count)++] = run;
	return runs;
}

static struct lab *build_run(const struct sweep *sweep, u32 run, struct error *err)
{
	const json_t *seed =
		json_array_get(json_object_get(sweep->plan, "seeds"), run % sweep->seed_count);
	json_auto_t *assignments = json_array();
	json_t *axis;
	size_t i;

	json_array_foreach(axes_of(sweep), i, axis)
		json_array_append_new(assignments,
				      json_sprintf("%s=%s", json_get_text(axis, "key"),
						   sweep_value(sweep, run / sweep->seed_count, i)));
	json_array_append_new(assignments, json_sprintf("seed=%lld", json_integer_value(seed)));
	return trial_lab(sweep->doc, assignments, err);
}

json_t *sweep_job(const struct sweep *sweep, u32 run, struct error *err)
{
	CLEANUP(lab_freep) struct lab *lab = build_run(sweep, run, err);

	return lab ? job_new(json_get_text(sweep->plan, "id"), run, lab,
			     json_object_get(sweep->plan, "measure"), json_has(sweep->plan, "fast"),
			     err)
		   : NULL;
}

static int add_axis(json_t *axes, const char *text, struct error *err)
{
	const char *rest;
	CLEANUP(freep) char *key = split_key(text, &rest, AXIS_EXAMPLE, err);
	json_auto_t *values = key ? values_parse(rest, err) : NULL;
	json_t *other;
	size_t i;

	if (!values)
		return error_prefix(err, "--vary %.80s: ", key ?: "");
	if (!strcmp(key, "seed"))
		return refuse(err, "--vary seed: use --seeds, so that their spread is shown");
	json_array_foreach(axes, i, other) {
		const char *earlier = json_get_text(other, "key");

		if (key_is_under(earlier, key))
			return refuse(err, "--vary %s would undo --vary %s; %s", key, earlier,
				      strcmp(earlier, key) ? "give it first"
							   : "list all values in one");
	}
	return json_array_append_new(axes, json_pack("{ss sO}", "key", key, "values", values));
}

/* A lone number is a count of seeds, from the lab's own on. */
static int read_seeds(const struct doc *doc, const char *text, json_t *seeds, struct error *err)
{
	CLEANUP(freep) char *own = doc_lookup(doc, "seed");
	json_auto_t *values = NULL;
	u64 seed = 1, count = 1;
	json_t *value;
	size_t i;

	if (!text || !parse_count(text, &count, err)) {
		if (own && parse_count(own, &seed, err))
			return error_prefix(err, "seed: ");
		if (!count || count > MOST_RUNS)
			return refuse(err,
				      "--seeds takes a count from 1 to %d, or a list such as "
				      "3,7 or 1..5",
				      MOST_RUNS);
		while (count--)
			json_array_append_new(seeds, json_integer(seed++));
		return 0;
	}
	values = values_parse(text, err);
	json_array_foreach(values, i, value) {
		if (parse_count(json_string_value(value), &seed, err))
			return error_prefix(err, "--seeds: ");
		json_array_append_new(seeds, json_integer(seed));
	}
	return values ? 0 : error_prefix(err, "--seeds: ");
}

int sweep_adopt_plan(struct sweep *sweep, json_t *plan, struct error *err)
{
	u64 runs;

	sweep->plan = plan;
	runs = sweep->seed_count = json_array_size(json_object_get(plan, "seeds"));
	for (u32 axis = 0; axis < json_array_size(axes_of(sweep)) && runs <= MOST_RUNS; axis++)
		runs *= json_array_size(values_of(sweep, axis));
	if (!runs || json_get_count(plan, "format") != SWEEP_FORMAT)
		return refuse(err, "this is not the plan of a sweep that this rocelab can read");
	if (runs > MOST_RUNS)
		return refuse(err, "the grid has more than the limit of %d runs; make it coarser",
			      MOST_RUNS);
	sweep->run_count = runs;
	sweep->point_count = runs / sweep->seed_count;
	sweep->records = xcalloc(runs, sizeof(*sweep->records));
	return 0;
}

static int digest_piece(const char *piece, size_t bytes, void *context)
{
	u64 *digest = context;

	while (bytes--)
		*digest = mix64(*digest + 1 + (unsigned char)*piece++);
	return 0;
}

static int refuse_point(const struct sweep *sweep, u32 point, struct error *err)
{
	for (u32 axis = json_array_size(axes_of(sweep)); axis-- > 0;)
		error_prefix(err, "%s%s=%.80s%s", axis ? "" : "at ",
			     json_get_text(json_array_get(axes_of(sweep), axis), "key"),
			     sweep_value(sweep, point, axis),
			     axis + 1 < json_array_size(axes_of(sweep)) ? ", " : ": ");
	return -1;
}

/* The id covers every lab as it will run, so a change to a file of flow sizes counts too. */
static int validate(struct sweep *sweep, bool skip_invalid, struct error *err)
{
	json_t *invalid = json_object_get(sweep->plan, "invalid");
	u32 first_invalid = LAB_NONE, valid = 0;
	struct error refusal;
	bool warned = false;
	u64 digest = 0;

	json_dump_callback(sweep->plan, digest_piece, &digest, JSON_COMPACT);
	for (u32 point = 0; point < sweep->point_count; point++) {
		CLEANUP(lab_freep)
		struct lab *lab = build_run(sweep, point * sweep->seed_count, &refusal);
		CLEANUP(freep) char *text = lab ? doc_text(lab->doc, &refusal) : NULL;

		json_array_append_new(invalid, text ? json_null()
						    : json_string(refusal.text) ?: json_string("?"));
		if (!text) {
			if (first_invalid == LAB_NONE) {
				first_invalid = point;
				*err = refusal;
			}
			continue;
		}
		if (!valid++)
			json_set_text(sweep->plan, "name", lab->name);
		if (lab->warning && !warned)
			notice("%s", lab->warning);
		warned |= !!lab->warning;
		digest_piece(text, strlen(text) + 1, &digest);
	}
	json_object_set_new(sweep->plan, "id", json_sprintf("%016llx", digest));
	if (valid == sweep->point_count || (valid && skip_invalid))
		return 0;
	if (valid)
		notice("%u of %u points are invalid; --skip-invalid runs the others",
		       sweep->point_count - valid, sweep->point_count);
	return refuse_point(sweep, first_invalid, err);
}

int sweep_plan(struct sweep *sweep, const struct doc *doc, const struct sweep_request *request,
	       struct error *err)
{
	json_auto_t *plan =
		json_pack("{si ss sn sn s[] s[] s[] s[]}", "format", SWEEP_FORMAT, "version",
			  ROCELAB_VERSION, "id", "name", "axes", "seeds", "measure", "invalid");

	sweep->doc = doc;
	for (char *const *axis = request->axes; *axis; axis++)
		if (add_axis(json_object_get(plan, "axes"), *axis, err))
			return -1;
	for (char *const *path = request->measures; *path; path++)
		if (json_array_append_new(json_object_get(plan, "measure"), json_string(*path)))
			return refuse(err, "--measure: the path is not UTF-8");
	if (request->fast) {
		json_set_flag(plan, "fast", true);
		json_array_append_new(json_object_get(plan, "measure"),
				      json_string("fast_forward.skipped_share"));
	}
	if (read_seeds(doc, request->seeds, json_object_get(plan, "seeds"), err) ||
	    sweep_adopt_plan(sweep, json_incref(plan), err))
		return -1;
	return validate(sweep, request->skip_invalid, err);
}

void sweep_free(struct sweep *sweep)
{
	for (u32 run = 0; run < sweep->run_count; run++)
		json_decref(sweep->records[run]);
	free(sweep->records);
	json_decref(sweep->plan);
	closep(&sweep->lock_fd);
}
