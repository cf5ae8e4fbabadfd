// SPDX-License-Identifier: MIT
/* A sweep's directory: plan.json, a file in runs/ for each run that is over, and the reports. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "tools/sweep/sweep.h"
#include "tools/trials/job.h"

#define MOST_COLLECTED_BYTES (1U << 30)

static void print_line(const json_t *json, FILE *out)
{
	json_dumpf(json, out, JSON_COMPACT | JSON_DIGITS);
	fputc('\n', out);
}

static int save(const char *path, void (*print)(const json_t *, FILE *), const json_t *json,
		struct error *err)
{
	CLEANUP(file_abort) struct file_draft draft = { 0 };

	if (file_begin(&draft, path, err))
		return -1;
	print(json, draft.stream);
	return file_commit(&draft, err);
}

int sweep_save_reports(const json_t *summary, const char *directory, struct error *err)
{
	CLEANUP(freep) char *json = xasprintf("%s/sweep.json", directory);
	CLEANUP(freep) char *csv = xasprintf("%s/sweep.csv", directory);
	CLEANUP(freep) char *page = xasprintf("%s/sweep.html", directory);

	if (save(json, sweep_print_json, summary, err) || save(csv, sweep_print_csv, summary, err))
		return -1;
	return save(page, sweep_print_page, summary, err);
}

static char *run_path(const struct sweep *sweep, u32 run)
{
	return xasprintf("%s/runs/%u.json", sweep->directory, run);
}

static bool belongs(const struct sweep *sweep, const json_t *record)
{
	return json_equal(json_object_get(record, "sweep"), json_object_get(sweep->plan, "id"));
}

static bool is_record(const struct sweep *sweep, const json_t *record)
{
	return job_record_is_whole(record) && json_get_count(record, "run") < sweep->run_count;
}

int sweep_keep(struct sweep *sweep, u32 run, json_t *record, struct error *err)
{
	CLEANUP(freep) char *path = NULL;

	json_decref(sweep->records[run]);
	sweep->records[run] = json_incref(record);
	if (!sweep->directory || json_has(record, "error"))
		return 0;
	path = run_path(sweep, run);
	return save(path, print_line, record, err);
}

static void load_runs(struct sweep *sweep)
{
	for (u32 run = 0; run < sweep->run_count; run++) {
		CLEANUP(freep) char *path = run_path(sweep, run);
		json_auto_t *record = json_load_file(path, 0, NULL);

		if (belongs(sweep, record) && is_record(sweep, record) &&
		    json_get_count(record, "run") == run)
			sweep->records[run] = json_incref(record);
		else if (!access(path, F_OK))
			notice("%s is damaged, so that run counts as not made", path);
	}
}

static int refuse_other_sweep(const struct sweep *sweep, const json_t *saved, struct error *err)
{
	static const char *const parts[][2] = {
		{ "axes", "other --vary options" },
		{ "seeds", "other seeds" },
		{ "measure", "other --measure or --fast options" },
		{ "version", "another version of rocelab" },
	};
	const char *difference = "another lab or other --set options";

	for (size_t i = ARRAY_SIZE(parts); i-- > 0;)
		if (!json_equal(json_object_get(saved, parts[i][0]),
				json_object_get(sweep->plan, parts[i][0])))
			difference = parts[i][1];
	return refuse(err, "%s holds a different sweep, made with %s; choose another directory",
		      sweep->directory, difference);
}

static int claim_directory(const struct sweep *sweep, const char *plan_path, struct error *err)
{
	static const char *const names[] = { "plan.json", "runs", "sweep.csv", "sweep.json",
					     "sweep.html" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!faccessat(sweep->lock_fd, names[i], F_OK, AT_SYMLINK_NOFOLLOW))
			return refuse(err,
				      "%s has a %s that belongs to no sweep; choose another "
				      "directory",
				      sweep->directory, names[i]);
	return save(plan_path, print_line, sweep->plan, err);
}

static int agree_on_plan(struct sweep *sweep, struct error *err)
{
	CLEANUP(freep) char *path = xasprintf("%s/plan.json", sweep->directory);
	json_auto_t *saved = json_load_file(path, 0, NULL);

	if (!sweep->plan && !saved)
		return refuse(err, "%s holds no sweep; name the directory that --emit was given",
			      sweep->directory);
	if (!sweep->plan)
		return sweep_adopt_plan(sweep, json_incref(saved), err)
			       ? error_prefix(err, "%s: ", path)
			       : 0;
	if (!saved)
		return claim_directory(sweep, path, err);
	if (!json_equal(json_object_get(saved, "id"), json_object_get(sweep->plan, "id")))
		return refuse_other_sweep(sweep, saved, err);
	return 0;
}

int sweep_open(struct sweep *sweep, const char *directory, struct error *err)
{
	CLEANUP(freep) char *runs = xasprintf("%s/runs", directory);

	sweep->directory = directory;
	if (sweep->plan && directory_make(directory, 0777, err))
		return -1;
	sweep->lock_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (sweep->lock_fd < 0)
		return refuse(err, "cannot open the directory %s: %m", directory);
	/* Some network file systems have no locks. There, two sweeps would only repeat work. */
	if (flock(sweep->lock_fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(err, "another sweep is using %s; wait for it, or stop it", directory);
	if (agree_on_plan(sweep, err) || directory_make(runs, 0777, err))
		return -1;
	load_runs(sweep);
	return 0;
}

static int read_records(const struct sweep *sweep, char *text, const char *path, json_t *records,
			struct error *err)
{
	u32 number = 0;

	for (char *line; (line = strsep(&text, "\n"));) {
		const char *start = job_find_record(line);
		json_auto_t *record = NULL;

		number++;
		if (!start)
			continue;
		record = json_loads(start, JSON_DISABLE_EOF_CHECK, NULL);
		if (record && !belongs(sweep, record))
			return refuse(err, "%s:%u: this result is from a different sweep than %s",
				      path, number, sweep->directory);
		if (is_record(sweep, record))
			json_array_append(records, record);
		else
			notice("%s:%u: this is not a whole result, and is left out", path, number);
	}
	return 0;
}

int sweep_collect(struct sweep *sweep, const char *path, struct error *err)
{
	CLEANUP(freep)
	char *text = text_load(strcmp(path, "-") ? path : "/dev/stdin", MOST_COLLECTED_BYTES, err);
	json_auto_t *records = json_array();
	json_t *record;
	size_t i;

	if (!text || read_records(sweep, text, path, records, err))
		return -1;
	if (!json_array_size(records))
		notice("%s holds no result", path);
	json_array_foreach(records, i, record) {
		u32 run = json_get_count(record, "run");

		if ((!sweep->records[run] || json_has(sweep->records[run], "error")) &&
		    sweep_keep(sweep, run, record, err))
			return -1;
	}
	return 0;
}
