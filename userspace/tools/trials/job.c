// SPDX-License-Identifier: MIT
#include "tools/trials/job.h"

#include <rocelab/version.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/shell.h"
#include "linux/system/process.h"
#include "model/loop/agent.h"
#include "tools/trials/trial.h"

#define RECORD_START "{\"sweep\":"

json_t *job_new(const char *id, u32 run, const struct lab *lab, const json_t *paths, bool fast,
		struct error *err)
{
	CLEANUP(freep) char *text = doc_text(lab->doc, err);

	if (!text)
		return NULL;
	return json_pack("{ss si ss sO* ss so*}", "sweep", id, "run", run, "version",
			 ROCELAB_VERSION, "measure", paths, "lab", text, "fast",
			 fast ? json_true() : NULL);
}

json_t *job_label(const char *id, u32 run, json_t *record)
{
	json_t *whole = json_pack("{ss si}", "sweep", id, "run", run);

	json_object_update_new(whole, record);
	return whole;
}

json_t *job_run(const json_t *job, struct error *err)
{
	const char *text = json_get_text(job, "lab");
	CLEANUP(doc_freep) struct doc *doc = doc_parse(text, strlen(text), "the job", err);
	CLEANUP(lab_freep) struct lab *lab = doc ? trial_lab(doc, NULL, err) : NULL;

	if (!lab)
		return NULL;
	if (json_has(job, "limit_ns"))
		lab->duration_ps =
			min_u64(lab->duration_ps, json_get_count(job, "limit_ns") * PS_PER_NS);
	return trial_run(lab, json_object_get(job, "measure"), json_has(job, "fast"));
}

/* The shell's own printf has no limit on an argument's length, where a program has. */
size_t job_write_command(const json_t *job, const char *launcher, const char *program, FILE *out)
{
	CLEANUP(freep) char *text = json_dumps(job, JSON_COMPACT | JSON_ENSURE_ASCII);

	fputs("printf %s ", out);
	shell_write_word(text, out);
	fprintf(out, " | %s", launcher);
	shell_write_word(program, out);
	fputs(" sweep --worker", out);
	return strlen(text);
}

/* Schedulers and login scripts add lines of their own, and `parallel --tag` a prefix. */
const char *job_find_record(const char *line)
{
	const char *start = NULL;

	for (const char *at = line; (at = strstr(at, RECORD_START)); at++)
		start = at;
	return start;
}

bool job_record_is_whole(const json_t *record)
{
	return json_is_integer(json_object_get(record, "run")) &&
	       *json_get_text(record, "status") &&
	       json_is_boolean(json_object_get(record, "failed")) &&
	       json_is_object(json_object_get(record, "figures"));
}

int jobs_check_scheduler(const char *option, const char *scheduler, const char *program,
			 struct error *err)
{
	if (scheduler && strcmp(scheduler, "parallel") != 0 && strcmp(scheduler, "slurm") != 0)
		return refuse(err, "%s takes parallel or slurm, not '%.40s'", option, scheduler);
	if (program && strchr(program, '\n'))
		return refuse(err, "--program cannot hold a line end, since each job is one line");
	return 0;
}

/* srun carries a job in and its record out, so the nodes need share no file system. */
static char *write_script(const json_t *jobs, bool slurm, const char *program)
{
	char *script = NULL;
	size_t bytes, i;
	FILE *out = xmemstream(&script, &bytes);
	json_t *job;

	json_array_foreach(jobs, i, job) {
		job_write_command(job, slurm ? "srun --quiet --job-name=rocelab-tune -N1 -n1 " : "",
				  program, out);
		fputs(slurm ? " &\n" : "\n", out);
	}
	fputs(slurm ? "wait\n" : "", out);
	fclose(out);
	return script;
}

static json_t *sort_records(char *text, size_t count)
{
	json_t *records = json_array();

	while (json_array_size(records) < count)
		json_array_append_new(records, json_null());
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *start = job_find_record(line);
		json_auto_t *record =
			start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;

		if (job_record_is_whole(record))
			json_array_set(records, json_get_count(record, "run"), record);
	}
	return records;
}

json_t *jobs_hand_over(const json_t *jobs, const char *scheduler, const char *program,
		       struct error *err)
{
	bool slurm = !strcmp(scheduler, "slurm");
	CLEANUP(freep) char *script = write_script(jobs, slurm, program);
	CLEANUP(freep) char *output = NULL;
	CLEANUP(freep) char *found = process_find(slurm ? "srun" : "parallel");
	/* The user sees why a job waits or fails. One that fails leaves the others' records. */
	const struct process_spec spec = {
		WORDS("sh", "-c", slurm ? "sh" : "parallel --pipe -N1 sh; true"),
		.errors = fileno(stderr), .interrupted = &agent_interrupted
	};

	if (!found) {
		refuse(err, "--via %s needs %s; install it, or leave --via out", scheduler,
		       slurm ? "Slurm's srun" : "GNU parallel");
		return NULL;
	}
	if (process_run(&spec, script, PROCESS_FOREVER, &output, err))
		return NULL;
	return sort_records(output, json_array_size(jobs));
}
