// SPDX-License-Identifier: MIT
/* Making a sweep's runs: here, or as shell commands that carry all they need to another machine. */
#include <string.h>
#include <unistd.h>

#include <rocelab/version.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/shell.h"
#include "tools/sweep/sweep.h"
#include "tools/trials/job.h"
#include "tools/trials/meter.h"
#include "tools/trials/pool.h"
#include "tools/trials/trial.h"

/* Slurm's default MaxArraySize allows indexes up to 1000. */
#define MOST_SLURM_TASKS 1000
/* Linux takes 128 KiB in one argument, and GNU parallel's own quoting needs some of that. */
#define LONG_JOB_BYTES 30000

struct local_runs {
	struct sweep *sweep;
	const u32 *runs;
	struct meter meter;
	u32 failed;
};

static json_t *run_local(void *context, u32 index)
{
	const struct local_runs *local = context;
	struct error err;
	json_auto_t *job = NULL;

	/* A child that is killed with its parent may outlast it for a moment. */
	close(local->sweep->lock_fd);
	job = sweep_job(local->sweep, local->runs[index], &err);
	return (job ? job_run(job, &err) : NULL) ?: trial_failure("error", err.text);
}

static int keep_local(void *context, u32 index, json_t *record, struct error *err)
{
	struct local_runs *local = context;
	json_auto_t *whole = job_label(json_get_text(local->sweep->plan, "id"), local->runs[index],
				       json_incref(record));
	char remark[32] = "";

	local->failed += json_has(record, "failed");
	if (local->failed)
		snprintf(remark, sizeof(remark), "; %u failed", local->failed);
	meter_advance(&local->meter, remark);
	return sweep_keep(local->sweep, local->runs[index], whole, err);
}

int sweep_run_here(struct sweep *sweep, u32 workers, struct error *err)
{
	u32 count, made = 0;
	CLEANUP(freep) u32 *runs = sweep_pending(sweep, &count);
	struct local_runs local = { sweep, runs };
	int failed;

	for (u32 run = 0; run < sweep->run_count; run++)
		made += !!sweep->records[run];
	notice("%u runs to make, %u at a time; %u made before", count, workers, made);
	local.meter = meter_start(made, made + count);
	failed = pool_run(&(struct pool){ workers, run_local, keep_local, &local }, count, err);
	meter_finish(&local.meter);
	return failed;
}

static int emit_lines(const struct sweep *sweep, const u32 *runs, u32 count, const char *program,
		      FILE *out, struct error *err)
{
	size_t longest = 0;

	for (u32 i = 0; i < count; i++) {
		json_auto_t *job = sweep_job(sweep, runs[i], err);

		if (!job)
			return -1;
		longest = max_u64(longest, job_write_command(job, "", program, out));
		fputc('\n', out);
	}
	if (longest > LONG_JOB_BYTES)
		notice("these jobs may be too long for a command line; use parallel --pipe -N1 sh");
	return 0;
}

/* A job with the whole grid, which lacks only the number of its run and a closing brace. */
static char *open_job(const struct sweep *sweep, struct error *err)
{
	CLEANUP(freep) char *lab = doc_text(sweep->doc, err);
	json_auto_t *plan = json_copy(sweep->plan);
	json_auto_t *job = NULL;
	char *text;

	if (!lab)
		return NULL;
	json_object_del(plan, "invalid");
	job = json_pack("{sO ss sO ss}", "sweep", json_object_get(plan, "id"), "version",
			ROCELAB_VERSION, "plan", plan, "lab", lab);
	text = json_dumps(job, JSON_COMPACT | JSON_ENSURE_ASCII);
	text[strlen(text) - 1] = 0;
	return text;
}

/* Slurm takes 4 MB of script unless told otherwise, so the lab stands in it once. */
static int emit_array(const struct sweep *sweep, const u32 *runs, u32 count, const char *program,
		      FILE *out, struct error *err)
{
	u32 per_task = (count + MOST_SLURM_TASKS - 1) / MOST_SLURM_TASKS;
	CLEANUP(freep) char *job = open_job(sweep, err);

	if (!job)
		return -1;
	fprintf(out,
		"#!/bin/sh\n#SBATCH --job-name=rocelab-sweep\n#SBATCH --array=0-%u\n"
		"#SBATCH --cpus-per-task=1\n#SBATCH --output=rocelab-%%A-%%a.out\njob=",
		(count - 1) / per_task);
	shell_write_word(job, out);
	fputs("\nrun() { for n; do printf '%s,\"run\":%s}' \"$job\" \"$n\" | ", out);
	shell_write_word(program, out);
	fputs(" sweep --worker; done; }\n"
	      "case \"${SLURM_ARRAY_TASK_ID:?start this with sbatch}\" in\n",
	      out);
	for (u32 i = 0; i < count; i++) {
		if (i % per_task == 0)
			fprintf(out, "%s%u) run", i ? " ;;\n" : "", i / per_task);
		fprintf(out, " %u", runs[i]);
	}
	fputs(" ;;\nesac\n", out);
	return 0;
}

int sweep_emit(const struct sweep *sweep, const char *scheduler, const char *program, FILE *out,
	       struct error *err)
{
	u32 count;
	CLEANUP(freep) u32 *runs = sweep_pending(sweep, &count);

	notice("%u jobs; give what they print to --collect", count);
	if (!count)
		return 0;
	return (strcmp(scheduler, "slurm") ? emit_lines : emit_array)(sweep, runs, count, program,
								      out, err);
}

/* Makes the job of one run out of one that has the whole grid. */
static json_t *pick_job(const json_t *open, struct error *err)
{
	const char *text = json_get_text(open, "lab");
	CLEANUP(doc_freep) struct doc *doc = doc_parse(text, strlen(text), "the job", err);
	CLEANUP(sweep_free) struct sweep sweep = SWEEP_INIT;

	sweep.doc = doc;
	if (!doc || sweep_adopt_plan(&sweep, json_incref(json_object_get(open, "plan")), err))
		return NULL;
	return sweep_job(&sweep, json_get_count(open, "run"), err);
}

int sweep_work(FILE *in, FILE *out, struct error *err)
{
	json_auto_t *job = json_loadf(in, 0, NULL), *record = NULL;
	json_auto_t *picked = NULL;
	json_t *path;
	size_t i;

	if (!*json_get_text(job, "sweep"))
		return refuse(err, "--worker reads a job on standard input; --emit prints them");
	json_array_foreach(json_object_get(job, "measure"), i, path)
		if (!json_is_string(path))
			return refuse(err, "the job is damaged; print it again with --emit");
	if (strcmp(json_get_text(job, "version"), ROCELAB_VERSION) != 0)
		return refuse(err,
			      "the job is for rocelab %.20s, and this is " ROCELAB_VERSION
			      "; install the same version",
			      json_get_text(job, "version"));
	picked = json_has(job, "plan") ? pick_job(job, err) : json_incref(job);
	record = picked ? job_run(picked, err) : NULL;
	if (!record)
		return -1;
	record = job_label(json_get_text(job, "sweep"), json_get_count(job, "run"), record);
	json_dumpf(record, out, JSON_COMPACT | JSON_DIGITS);
	fputc('\n', out);
	return json_has(record, "error") ? fail(err, "%s", json_get_text(record, "error")) : 0;
}
