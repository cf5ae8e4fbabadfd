// SPDX-License-Identifier: MIT
#include "tools/tune/tune.h"

#include <rocelab/version.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "cli/lab_argument.h"
#include "model/loop/agent.h"
#include "tools/trials/job.h"
#include "tools/trials/pool.h"
#include "tools/trials/trial.h"

#define DEFAULT_RUNS_PER_LAB 300
#define MOST_RUNS 100000
#define MOST_SEEDS 1000
#define MOST_LABS 16

struct outputs {
	struct file_draft drafts[MOST_LABS];
	size_t count;
};

static int read_count(const struct cli_args *args, const char *name, u64 least, u64 most,
		      u32 *count, struct error *err)
{
	const char *text = cli_value(args, name);
	u64 value = *count;

	if (text && (parse_count(text, &value, err) || value < least || value > most))
		return refuse(err, "--%s takes a number from %llu to %llu, not '%.40s'", name,
			      least, most, text);
	*count = value;
	return 0;
}

static int read_labs(const struct cli_args *args, struct tuning *tuning, struct error *err)
{
	for (size_t i = 0; i < cli_operands(args).count; i++) {
		CLEANUP(doc_freep) struct doc *doc = doc_argument(args, i, err);
		struct lab *lab = doc ? trial_lab(doc, NULL, err) : NULL;

		if (!lab)
			return -1;
		if (lab->warning)
			notice("%s", lab->warning);
		*ARRAY_APPEND(tuning->labs, tuning->lab_count) = lab;
	}
	return 0;
}

static int read_scheduler(const struct cli_args *args, struct tuning *tuning, struct error *err)
{
	tuning->scheduler = cli_value(args, "via");
	tuning->program = cli_value(args, "program") ?: "rocelab";
	if (tuning->scheduler && cli_flag(args, "jobs"))
		return refuse(err, "--jobs does not go with --via, whose scheduler decides that");
	if (!tuning->scheduler && cli_flag(args, "program"))
		return refuse(err, "--program is for --via; give both or neither");
	return jobs_check_scheduler("--via", tuning->scheduler, tuning->program, err);
}

/* Such labs have no FCT. */
static bool has_only_jobs(const struct tuning *tuning)
{
	for (u32 lab = 0; lab < tuning->lab_count; lab++)
		for (u32 i = 0; i < tuning->labs[lab]->workload_count; i++)
			if (tuning->labs[lab]->workloads[i].kind < WORKLOAD_COLLECTIVE)
				return false;
	return true;
}

static int read_request(const struct cli_args *args, struct tuning *tuning, struct error *err)
{
	const struct space_request space = { cli_values(args, "search").items,
					     cli_values(args, "keep").items,
					     cli_flag(args, "only") };
	struct goal_request goal = {
		.objective = cli_value(args, "objective"),
		.max_pauses = cli_value(args, "max-pauses"),
		.min_goodput = cli_value(args, "min-goodput"),
		.claims = cli_values(args, "require").items,
		.maximise = cli_flag(args, "maximise"),
		.allow_drops = cli_flag(args, "allow-drops"),
		.allow_unfinished = cli_flag(args, "allow-unfinished"),
	};
	const char *method = cli_value(args, "method") ?: "nlopt";

	if (strcmp(method, "nlopt") != 0 && strcmp(method, "random") != 0)
		return refuse(err, "there is no method '%.40s'; use nlopt or random", method);
	if (read_scheduler(args, tuning, err) || read_labs(args, tuning, err))
		return -1;
	if (!goal.objective && has_only_jobs(tuning))
		goal.objective = "job-time";
	tuning->fast = cli_flag(args, "fast");
	tuning->method = strcmp(method, "random") ? METHOD_NLOPT : METHOD_RANDOM;
	tuning->first_seed = tuning->labs[0]->seed;
	tuning->budget_runs = DEFAULT_RUNS_PER_LAB * tuning->lab_count;
	if (read_count(args, "budget", 1, MOST_RUNS, &tuning->budget_runs, err) ||
	    read_count(args, "search-seeds", 1, MOST_SEEDS, &tuning->search_seeds, err) ||
	    read_count(args, "confirm-seeds", 2, MOST_SEEDS, &tuning->confirm_seeds, err) ||
	    pool_parse_workers(cli_value(args, "jobs"), &tuning->workers, err) ||
	    goal_build(&tuning->goal, &goal, err))
		return -1;
	return space_build(&tuning->space, tuning->labs[0], &space, err);
}

static void outputs_abort(struct outputs *outputs)
{
	for (size_t i = 0; i < outputs->count; i++)
		file_abort(&outputs->drafts[i]);
}

/* Before the search, so that a wrong path does not waste it. */
static int outputs_begin(const struct cli_args *args, struct outputs *outputs, struct error *err)
{
	struct cli_values paths = cli_values(args, "output");

	if (paths.count && paths.count != cli_operands(args).count)
		return refuse(err, "give -o once for each lab, in the same order");
	for (; outputs->count < paths.count; outputs->count++)
		if (file_begin(&outputs->drafts[outputs->count], paths.items[outputs->count], err))
			return -1;
	return 0;
}

/* All that decides the outcome, under the names by which a refusal to resume will call it. */
static json_t *describe_request(const struct cli_args *args, const struct tuning *tuning)
{
	static const char *const flags[] = { "maximise", "allow-drops", "allow-unfinished", "only",
					     "fast" };
	static const char *const valued[] = { "objective",    "max-pauses", "min-goodput",
					      "require",      "search",	    "keep",
					      "budget",	      "method",	    "search-seeds",
					      "confirm-seeds" };
	json_t *labs = json_array();
	json_t *request = json_pack("{ss so}", "rocelab's version", ROCELAB_VERSION,
				    "the lab or --set", labs);

	for (u32 i = 0; i < tuning->lab_count; i++)
		json_array_append_new(labs, doc_to_json(tuning->labs[i]->doc));
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		CLEANUP(freep) char *name = xasprintf("--%s", flags[i]);

		json_set_flag(request, name, cli_flag(args, flags[i]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(valued); i++) {
		CLEANUP(freep) char *name = xasprintf("--%s", valued[i]);
		json_t *values = json_array();

		for (char *const *value = cli_values(args, valued[i]).items; *value; value++)
			json_array_append_new(values, json_string(*value));
		json_object_set_new(request, name, values);
	}
	return request;
}

static int open_checkpoint(const struct cli_args *args, const struct outputs *outputs,
			   struct tuning *tuning, struct error *err)
{
	json_auto_t *request = describe_request(args, tuning);
	const char *path = cli_value(args, "checkpoint");
	CLEANUP(freep) char *beside = NULL;

	if (!path && outputs->count && !outputs->drafts[0].in_place)
		path = beside = xasprintf("%s.checkpoint", outputs->drafts[0].path);
	return path ? checkpoint_open(&tuning->checkpoint, path, request, err) : 0;
}

/* The same request would be refused again, so only a failure leaves something to resume. */
static int give_up(const struct tuning *tuning, const struct error *err)
{
	if (err->status == STATUS_BAD_INPUT)
		checkpoint_remove(&tuning->checkpoint);
	else if (tuning->checkpoint.path)
		notice("the same command resumes from %s", tuning->checkpoint.path);
	else
		notice("nothing was kept; with -o or --checkpoint, tune can resume");
	return -1;
}

static int write_labs(const struct tuning *tuning, struct outputs *outputs, struct error *err)
{
	for (size_t i = 0; i < outputs->count; i++) {
		json_auto_t *assignments = space_assignments(
			&tuning->space, tuning_shipped(tuning)->values, tuning->labs[i]);
		CLEANUP(lab_freep)
		struct lab *lab = trial_lab(tuning->labs[i]->doc, assignments, err);
		CLEANUP(freep) char *path = xstrdup(outputs->drafts[i].path);

		if (!lab || doc_write(lab->doc, outputs->drafts[i].stream, err) ||
		    file_commit(&outputs->drafts[i], err))
			return -1;
		notice("wrote %s; 'rocelab export' prints its settings for a switch or a NIC",
		       path);
		if (lab->expectation_count)
			notice("its expect lines are those of the start, and may no longer hold; "
			       "'run --explore' shows them without failing");
	}
	if (!outputs->count)
		notice("-o FILE writes the tuned lab");
	return 0;
}

static int tune_labs(const struct cli_args *args, struct error *err)
{
	CLEANUP(tuning_free) struct tuning tuning = { .search_seeds = 2, .confirm_seeds = 5 };
	CLEANUP(outputs_abort) struct outputs outputs = { 0 };
	json_auto_t *summary = NULL;
	const char *verdict;
	bool confirmed;

	if (read_request(args, &tuning, err) || outputs_begin(args, &outputs, err) ||
	    open_checkpoint(args, &outputs, &tuning, err))
		return -1;
	agent_catch_signals();
	if (tuning_run(&tuning, err))
		return give_up(&tuning, err);
	summary = tuning_summarise(&tuning);
	verdict = json_get_text(summary, "verdict");
	(cli_flag(args, "json") ? json_print : tuning_print)(summary, stdout);
	fflush(stdout);
	confirmed = strcmp(verdict, "constraints_broken") != 0 && strcmp(verdict, "worse") != 0;
	if (confirmed && write_labs(&tuning, &outputs, err))
		return -1;
	checkpoint_remove(&tuning.checkpoint);
	return confirmed
		       ? 0
		       : fail(err, "the fresh seeds confirmed no settings, so no lab was written");
}

static const struct cli_option tune_options[] = {
	{ "objective", 0, "NAME", "what to improve; tail-fct, or job-time for jobs alone" },
	{ "maximise", 0, NULL, "more of that result path is better" },
	{ "max-pauses", 0, "N", "the most pause frames in a run" },
	{ "min-goodput", 0, "RATE", "a rate, or a share of the start's; 90% unless set" },
	{ "require", 0, "CLAIM", "another constraint, such as 'paused_ns < 1ms'", true },
	{ "allow-drops", 0, NULL, "do not require that nothing is dropped" },
	{ "allow-unfinished", 0, NULL, "do not require that all flows finish" },
	{ "search", 0, "KEY=RANGE", "search this key too, over LOW..HIGH or A,B,C", true },
	{ "keep", 0, "KEY", "leave this key or block as it is, such as nic", true },
	{ "only", 0, NULL, "search only the keys of --search" },
	{ "budget", 0, "RUNS", "the most runs in all; 300 for each lab unless set" },
	{ "method", 0, "NAME", "nlopt (the default), or random as a baseline" },
	{ "search-seeds", 0, "N", "seeds for each setting that is tried; 2 unless set" },
	{ "confirm-seeds", 0, "N", "fresh seeds that judge the winner; 5 unless set" },
	CLI_OPTION_SET,
	{ "output", 'o', "FILE", "write the tuned lab; once for each lab", true },
	{ "checkpoint", 0, "FILE", "keep runs here, to resume; beside the first -o unless set" },
	CLI_OPTION_JOBS,
	CLI_OPTION_FAST,
	{ "via", 0, "KIND", "hand the runs to parallel or slurm" },
	{ "program", 0, "PATH", "where those runs find rocelab; on their PATH unless set" },
	CLI_OPTION_JSON,
	{ 0 },
};

const struct cli_command tune_command = {
	.name = "tune",
	.operands = "LAB...",
	.summary = "Search ECN, buffer and controller settings for an objective, under constraints",
	.details =
		"The objectives are tail-fct, mean-fct, tail-slowdown, job-time, queue-depth and\n"
		"goodput, or any path into a result. Several labs get the same settings. Changes\n"
		"that do not help are taken out, and the winner is judged beside PFC alone, on\n"
		"seeds that the search never saw. The first lab's seed decides the outcome,\n"
		"whatever the number of cores. With -o, the same command resumes a search.",
	.examples = "rocelab tune incast -o tuned.yaml\n"
		    "rocelab tune incast --objective queue-depth --max-pauses 0 --keep nic\n"
		    "rocelab tune a.yaml b.yaml --search switch.ecn.kmin=50KB..400KB --budget 1000",
	.options = tune_options,
	.min_operands = 1,
	.max_operands = MOST_LABS,
	.run = tune_labs,
};
