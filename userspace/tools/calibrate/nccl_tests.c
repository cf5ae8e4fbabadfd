// SPDX-License-Identifier: MIT
/*
 * Reads the output of nccl-tests. Its columns have changed over the years, launchers put labels
 * before lines, and NCCL's own log may break a row in two. So a row is known by its content: a
 * size, a count and a type, and later a time beside the bandwidth that this time gives.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "lab/limits.h"
#include "tools/calibrate/series.h"

#define MOST_WORDS 40

static const struct program {
	const char *name;
	int collective; /* -1 if it is not modelled */
} programs[] = {
	{ "all_reduce_perf", COLLECTIVE_ALL_REDUCE },
	{ "all_gather_perf", COLLECTIVE_ALL_GATHER },
	{ "reduce_scatter_perf", COLLECTIVE_REDUCE_SCATTER },
	{ "alltoall_perf", COLLECTIVE_ALL_TO_ALL },
	{ "broadcast_perf", COLLECTIVE_BROADCAST },
	{ "sendrecv_perf", COLLECTIVE_SEND_RECEIVE },
	{ "reduce_perf", -1 },
	{ "gather_perf", COLLECTIVE_GATHER },
	{ "scatter_perf", -1 },
	{ "hypercube_perf", -1 },
};

struct log {
	struct measurements *all;
	const char *path;
	u32 line;
	/* Of the run that is being read. */
	struct series *series; /* NULL until its first row */
	bool left_out;
	const struct program *program;
	json_t *ranks, *servers; /* as sets */
	const char *gpu;
	u64 waiting_bytes; /* of a row whose time has not come yet */
	bool reduces;	   /* that row names an operation such as sum */
};

static const struct program *program_in(const char *line)
{
	for (const struct program *each = programs; each < programs + ARRAY_SIZE(programs); each++)
		if (strstr(line, each->name))
			return each;
	return NULL;
}

/* Whatever heads a run ends the one before. */
static void end_run(struct log *log)
{
	if (!log->series && !log->left_out)
		return;
	log->left_out = false;
	log->series = NULL;
	log->program = NULL;
	log->waiting_bytes = 0;
	json_object_clear(log->ranks);
	json_object_clear(log->servers);
}

/* "#  Rank  0 Group  0 Pid 7 on node01 device  0 [0000:1b:00] NVIDIA H100 80GB HBM3" */
static void read_rank(struct log *log, char **words, u32 count)
{
	static const char *const gpus[][2] = {
		{ "A100", "a100" }, { "H100", "h100" }, { "H200", "h200" }, { "B200", "b200" }
	};

	for (u32 i = 0; i + 1 < count; i++) {
		if (!strcmp(words[i], "Rank"))
			json_set_flag(log->ranks, words[i + 1], true);
		if (!strcmp(words[i], "on"))
			json_set_flag(log->servers, words[i + 1], true);
		for (u32 j = 0; j < ARRAY_SIZE(gpus); j++)
			if (!strncmp(words[i + 1], gpus[j][0], strlen(gpus[j][0])))
				log->gpu = gpus[j][1];
	}
}

static bool is_type(const char *word)
{
	static const char *const starts[] = { "float", "double", "half", "bfloat", "int",
					      "uint",  "char",	 "f8e",	 "fp8" };

	for (u32 i = 0; i < ARRAY_SIZE(starts); i++)
		if (!strncmp(word, starts[i], strlen(starts[i])))
			return true;
	return false;
}

/* Gives the number of the first word after the type, or 0 if no row starts on this line. */
static u32 read_row_start(struct log *log, char **words, u32 count)
{
	double bytes, elements;

	for (u32 i = 0; i + 2 < count; i++)
		if (word_number(words[i], &bytes) && word_number(words[i + 1], &elements) &&
		    is_type(words[i + 2])) {
			log->waiting_bytes =
				elements > 0 && bytes >= 1 && bytes <= LAB_MAX_FLOW_BYTES
					? (u64)bytes
					: 0;
			log->reduces = i + 3 < count && !word_number(words[i + 3], &bytes) &&
				       strncmp(words[i + 3], "none", 4) != 0;
			return i + 3;
		}
	return 0;
}

/* Older versions do not print their name, but the ratio of the two bandwidths may tell it. */
static void infer_collective(struct log *log, double algbw, double busbw)
{
	struct series *series = log->series;
	double share = 1 - 1.0 / series->ranks;

	if (series->collective_known || series->ranks < 3 || algbw < 1 || !log->reduces)
		return;
	if (fabs(busbw / algbw - 2 * share) < 0.02)
		series->collective = COLLECTIVE_ALL_REDUCE;
	else if (fabs(busbw / algbw - share) < 0.004)
		series->collective = COLLECTIVE_REDUCE_SCATTER;
	else
		return;
	series->collective_known = true;
}

static void add_row(struct log *log, double time_us)
{
	const struct program *program = log->program ?: program_in(log->path);

	log->left_out = program && program->collective < 0;
	if (log->left_out) {
		notice("%s:%u: %s is not modelled, so its rows are left out", log->path, log->line,
		       program->name);
		log->waiting_bytes = 0;
		return;
	}
	if (!log->series) {
		log->series = ARRAY_APPEND(log->all->series, log->all->count);
		*log->series = (struct series){
			.place = xasprintf("%s:%u", log->path, log->line),
			.collective_known = program,
			.collective = program ? program->collective : 0,
			.ranks = json_object_size(log->ranks),
			.servers = json_object_size(log->servers),
			.gpu = log->gpu,
		};
	}
	*ARRAY_APPEND(log->series->rows, log->series->row_count) =
		(struct measurement){ log->waiting_bytes, time_us };
	log->waiting_bytes = 0;
}

/* The first time of a row is the out-of-place one. */
static void read_row_time(struct log *log, char **words, u32 count)
{
	double time_us, algbw, busbw;

	for (u32 i = 0; log->waiting_bytes && i + 2 < count; i++) {
		if (!word_number(words[i], &time_us) || time_us <= 0 ||
		    !strchr(words[i + 1], '.') || !word_number(words[i + 1], &algbw) ||
		    !word_number(words[i + 2], &busbw) ||
		    fabs((double)log->waiting_bytes / time_us / 1000 - algbw) > 0.006 + algbw / 50)
			continue;
		add_row(log, time_us);
		if (log->series)
			infer_collective(log, algbw, busbw);
	}
}

static void read_line(struct log *log, char *line)
{
	const struct program *program = strstr(line, "concluded") ? NULL : program_in(line);
	bool rank = strstr(line, "Rank ") && strstr(line, " Pid ");
	char *words[MOST_WORDS], *rest;
	u32 count = 0, start;

	if (program || rank || strstr(line, "nThread "))
		end_run(log);
	log->program = program ?: log->program;
	for (char *word = strtok_r(line, " \t:", &rest); word && count < MOST_WORDS;
	     word = strtok_r(NULL, " \t:", &rest))
		words[count++] = word;
	if (rank) {
		read_rank(log, words, count);
	} else if (!log->left_out) {
		start = read_row_start(log, words, count);
		read_row_time(log, words + start, count - start);
	}
}

void read_nccl_tests(struct measurements *all, char *text, const char *path)
{
	json_auto_t *ranks = json_object(), *servers = json_object();
	struct log log = { all, path, .ranks = ranks, .servers = servers };

	for (char *line; log.line++, (line = strsep(&text, "\n"));)
		read_line(&log, line);
}
