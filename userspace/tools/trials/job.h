/* SPDX-License-Identifier: MIT */
/*
 * A run that carries all it needs to any machine, where `sweep --worker` makes it:
 * {"sweep", "run", "version", "measure", "lab"}, and perhaps "fast" and "limit_ns".
 */
#pragma once

#include <stdio.h>

#include "lab/lab.h"

/* A worker labels its record with the same `id` and `run`. */
json_t *job_new(const char *id, u32 run, const struct lab *lab, const json_t *paths, bool fast,
		struct error *err);
/* Gives its record, or NULL if it holds no valid lab. */
json_t *job_run(const json_t *job, struct error *err);
/* Takes over `record`, and puts the id first, which is how it is found among other output. */
json_t *job_label(const char *id, u32 run, json_t *record);

/* Writes shell that makes it, without a line end. Gives the job's length in bytes. */
size_t job_write_command(const json_t *job, const char *launcher, const char *program, FILE *out);
/* Where a record begins in a line of what jobs printed, or NULL. */
const char *job_find_record(const char *line);
bool job_record_is_whole(const json_t *record);

/*
 * Has "parallel" or "slurm" make the jobs, and waits for them. Gives their records in the order of
 * the jobs, whose runs count from 0.
 */
json_t *jobs_hand_over(const json_t *jobs, const char *scheduler, const char *program,
		       struct error *err);
int jobs_check_scheduler(const char *option, const char *scheduler, const char *program,
			 struct error *err);
