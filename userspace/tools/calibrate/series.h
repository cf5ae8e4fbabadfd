/* SPDX-License-Identifier: MIT */
/* What one run of nccl-tests or perftest measured, and how to read that from its output. */
#pragma once

#include "lab/lab.h"

#define MOST_LOG_BYTES (256U << 20)

enum series_kind {
	SERIES_COLLECTIVE,
	SERIES_LATENCY,
	SERIES_BANDWIDTH,
};

struct series {
	char *place; /* "file:line" of its heading or first row */
	enum series_kind kind;
	struct measurement {
		u64 bytes;
		double value; /* microseconds, or Gb/s for a bandwidth */
	} *rows;
	u32 row_count;

	/* Of nccl-tests. What the log does not say is 0. */
	bool collective_known;
	enum collective_kind collective;
	u32 ranks, servers;
	const char *gpu;

	/* Of perftest. */
	enum operation operation;
	bool bidirectional;
	u32 qps, mtu_bytes, inline_bytes;
};

struct measurements {
	struct series *series;
	u32 count;
};

/* Adds each run in a log, of which there must be one at least. `text` is cut up. */
int measurements_read(struct measurements *all, char *text, const char *path, struct error *err);
void measurements_free(struct measurements *all);

/* The two kinds of log. They add nothing where they find none of theirs. */
void read_nccl_tests(struct measurements *all, char *text, const char *path);
int read_perftest(struct measurements *all, char *text, const char *path, struct error *err);

/* Whether all of `word` is a finite number. */
bool word_number(const char *word, double *number);
