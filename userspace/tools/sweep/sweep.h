/* SPDX-License-Identifier: MIT */
/* A grid of settings and seeds. Run number r is point r / seeds, with seed number r % seeds. */
#pragma once

#include "lab/lab.h"

#define SWEEP_FORMAT 1

struct sweep_request {
	char *const *axes; /* each "KEY=VALUES"; these lists end with NULL */
	char *const *measures;
	const char *seeds; /* or NULL */
	bool skip_invalid, fast;
};

struct sweep {
	const struct doc *doc; /* NULL where the plan was read back from a directory */
	/* {"format", "id", "name", "axes": [{"key", "values"}], "seeds", "measure", "invalid"},
	 * and "fast" if it is. */
	json_t *plan;
	u32 point_count, seed_count, run_count;
	json_t **records;      /* by run; NULL until it has been made */
	const char *directory; /* or NULL */
	int lock_fd;
};

#define SWEEP_INIT { .lock_fd = -1 }

/* plan.c. Builds the lab of every point, and refuses at the first that is invalid. */
int sweep_plan(struct sweep *sweep, const struct doc *doc, const struct sweep_request *request,
	       struct error *err);
/* Takes over `plan`, which may come from a file. */
int sweep_adopt_plan(struct sweep *sweep, json_t *plan, struct error *err);
void sweep_free(struct sweep *sweep);
/* Which of an axis's values a point has. */
const char *sweep_value(const struct sweep *sweep, u32 point, u32 axis);
/* Why a point was skipped, or NULL. */
const char *sweep_invalid(const struct sweep *sweep, u32 point);
/* The runs that are still to be made. The caller frees the list. */
u32 *sweep_pending(const struct sweep *sweep, u32 *count);
/* All that one run needs, on any machine. */
json_t *sweep_job(const struct sweep *sweep, u32 run, struct error *err);

/* store.c. Locks the directory and reads its runs; and its plan, if the sweep has none. */
int sweep_open(struct sweep *sweep, const char *directory, struct error *err);
/* Keeps a record, and saves it unless trying again might give another. */
int sweep_keep(struct sweep *sweep, u32 run, json_t *record, struct error *err);
int sweep_save_reports(const json_t *summary, const char *directory, struct error *err);
/* Takes the records among the lines of a file. */
int sweep_collect(struct sweep *sweep, const char *path, struct error *err);

/* jobs.c */
int sweep_run_here(struct sweep *sweep, u32 workers, struct error *err);
/* Prints the pending runs for "parallel" or "slurm". `program` is rocelab, where they will run. */
int sweep_emit(const struct sweep *sweep, const char *scheduler, const char *program, FILE *out,
	       struct error *err);
/* Reads one job, and prints its record on one line. */
int sweep_work(FILE *in, FILE *out, struct error *err);

/* report.c. What --json prints; the others take that. */
json_t *sweep_summarise(const struct sweep *sweep);
void sweep_print_table(const json_t *summary, FILE *out);
void sweep_print_csv(const json_t *summary, FILE *out);
void sweep_print_json(const json_t *summary, FILE *out);
void sweep_print_page(const json_t *summary, FILE *out);
