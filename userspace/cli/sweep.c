// SPDX-License-Identifier: MIT
#include "tools/sweep/sweep.h"

#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "cli/lab_argument.h"
#include "model/loop/agent.h"
#include "tools/trials/job.h"
#include "tools/trials/pool.h"

enum mode {
	RUN = BIT(0),
	EMIT = BIT(1),
	COLLECT = BIT(2),
	WORK = BIT(3),
};

static enum mode mode_of(const struct cli_args *args)
{
	if (cli_flag(args, "worker"))
		return WORK;
	return cli_flag(args, "collect") ? COLLECT : cli_flag(args, "emit") ? EMIT : RUN;
}

static int check_options(const struct cli_args *args, enum mode mode, struct error *err)
{
	static const struct {
		const char *name;
		u32 modes;
	} uses[] = {
		{ "vary", RUN | EMIT },
		{ "seeds", RUN | EMIT },
		{ "set", RUN | EMIT },
		{ "measure", RUN | EMIT },
		{ "jobs", RUN },
		{ "skip-invalid", RUN | EMIT },
		{ "json", RUN | COLLECT },
		{ "csv", RUN | COLLECT },
		{ "emit", EMIT },
		{ "program", EMIT },
		{ "fast", RUN | EMIT },
		{ "collect", COLLECT },
		{ "output", RUN | EMIT | COLLECT },
	};
	static const char *const names[] = { [RUN] = "a sweep on this machine",
					     [EMIT] = "--emit",
					     [COLLECT] = "--collect",
					     [WORK] = "--worker" };
	const char *scheduler = cli_value(args, "emit"), *program = cli_value(args, "program");
	size_t operands = cli_operands(args).count;

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		if (cli_flag(args, uses[i].name) && !(uses[i].modes & mode))
			return refuse(err, "--%s does not go with %s", uses[i].name, names[mode]);
	if (mode == COLLECT ? !operands : operands != (mode != WORK))
		return refuse(err, "%s takes %s; see 'rocelab sweep --help'", names[mode],
			      mode == COLLECT ? "the files that its jobs printed"
			      : mode == WORK  ? "no operand"
					      : "one lab");
	if (mode & (EMIT | COLLECT) && !cli_flag(args, "output"))
		return refuse(err, "%s needs -o DIR, where the sweep is kept", names[mode]);
	if (cli_flag(args, "json") && cli_flag(args, "csv"))
		return refuse(err, "choose --json or --csv; -o DIR saves both");
	return jobs_check_scheduler("--emit", scheduler, program, err);
}

static int conclude(const struct cli_args *args, const struct sweep *sweep, struct error *err)
{
	json_auto_t *summary = sweep_summarise(sweep);
	u64 failed = json_get_count(summary, "failed_runs");
	u64 missing = json_get_count(summary, "missing_runs");
	const char *path;
	json_t *reason;

	if (cli_flag(args, "json"))
		sweep_print_json(summary, stdout);
	else if (cli_flag(args, "csv"))
		sweep_print_csv(summary, stdout);
	else
		sweep_print_table(summary, stdout);
	fflush(stdout);
	json_object_foreach(json_object_get(summary, "unknown"), path, reason)
		notice("--measure %s is missing from some runs: %s", path,
		       json_string_value(reason) ?: "");
	if (sweep->directory && sweep_save_reports(summary, sweep->directory, err))
		return -1;
	if (sweep->directory)
		notice("saved sweep.html, sweep.csv and sweep.json in %s", sweep->directory);
	if (missing)
		return fail(err, "%llu runs are missing; %s", missing,
			    sweep->directory ? "the same sweep with the same -o makes only those"
					     : "with -o DIR, a sweep can be resumed");
	return failed ? fail(err, "%llu runs failed", failed) : STATUS_OK;
}

static int collect(const struct cli_args *args, struct error *err)
{
	CLEANUP(sweep_free) struct sweep sweep = SWEEP_INIT;

	if (sweep_open(&sweep, cli_value(args, "output"), err))
		return -1;
	for (char **path = cli_operands(args).items; *path; path++)
		if (sweep_collect(&sweep, *path, err))
			return -1;
	return conclude(args, &sweep, err);
}

static int plan_and_run(const struct cli_args *args, struct error *err)
{
	const struct sweep_request request = {
		cli_values(args, "vary").items, cli_values(args, "measure").items,
		cli_value(args, "seeds"), cli_flag(args, "skip-invalid"), cli_flag(args, "fast")
	};
	const char *directory = cli_value(args, "output"), *scheduler = cli_value(args, "emit");
	CLEANUP(doc_freep) struct doc *doc = doc_argument(args, 0, err);
	CLEANUP(sweep_free) struct sweep sweep = SWEEP_INIT;
	u32 workers;

	if (!doc || pool_parse_workers(cli_value(args, "jobs"), &workers, err) ||
	    sweep_plan(&sweep, doc, &request, err) ||
	    (directory && sweep_open(&sweep, directory, err)))
		return -1;
	if (scheduler)
		return sweep_emit(&sweep, scheduler, cli_value(args, "program") ?: "rocelab",
				  stdout, err);
	agent_catch_signals();
	if (!sweep_run_here(&sweep, workers, err))
		return conclude(args, &sweep, err);
	notice("%s", err->text);
	return conclude(args, &sweep, err) < 0 ? -1 : STATUS_FAILED;
}

static int sweep_lab(const struct cli_args *args, struct error *err)
{
	enum mode mode = mode_of(args);

	if (check_options(args, mode, err))
		return -1;
	if (mode == WORK)
		return sweep_work(stdin, stdout, err);
	return mode == COLLECT ? collect(args, err) : plan_and_run(args, err);
}

static const struct cli_option sweep_options[] = {
	{ "vary", 0, "KEY=VALUES", "an axis: A,B,C or LOW..HIGH:STEP or LOW..HIGH:xFACTOR", true },
	{ "seeds", 0, "SEEDS", "how many seeds each point has, or a list such as 3,7 or 1..5" },
	CLI_OPTION_SET,
	{ "measure", 0, "PATH", "also record this number from each result", true },
	CLI_OPTION_FAST,
	{ "skip-invalid", 0, NULL, "leave out points that are no valid lab, and run the rest" },
	{ "output", 'o', "DIR", "keep the runs here, resume from them, and save the reports" },
	CLI_OPTION_JOBS,
	{ "json", 0, NULL, "print JSON instead of a table" },
	{ "csv", 0, NULL, "print a line of CSV for each run instead of a table" },
	{ "emit", 0, "KIND", "print the runs as jobs for parallel or slurm, and make none" },
	{ "program", 0, "PATH", "where those jobs find rocelab; on their PATH unless set" },
	{ "collect", 0, NULL, "read what the jobs printed from files, or - for standard input" },
	{ "worker", 0, NULL, "make the one run on standard input, as those jobs do" },
	{ 0 },
};

const struct cli_command sweep_command = {
	.name = "sweep",
	.operands = "LAB | --collect FILE...",
	.summary = "Run a grid of settings and seeds, on every core or on other machines",
	.details =
		"Runs use the offline engine, and need no root. Every point is checked before the\n"
		"first run. With -o, the same command resumes a sweep that was interrupted.",
	.examples = "rocelab sweep incast --vary switch.ecn.kmin=50KB..800KB:x2 --seeds 3 -o kmin\n"
		    "rocelab sweep incast --vary mtu=1024,4096 -o mtu --emit parallel >jobs.txt\n"
		    "rocelab sweep --collect results.txt -o mtu",
	.options = sweep_options,
	.min_operands = 0,
	.max_operands = -1,
	.run = sweep_lab,
};
