// SPDX-License-Identifier: MIT
/*
 * NLopt's BOBYQA moves the logarithms of a few settings, first the NIC's for perftest and then the
 * library's for nccl-tests. The cost is of relative errors, and an outlier counts little.
 */
#include "tools/calibrate/calibrate.h"

#include <math.h>
#include <nlopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "base/table.h"
#include "base/units.h"
#include "tools/calibrate/replay.h"

#define MOST_KNOBS 6
#define RUNS_PER_KNOB 10
/* Errors below this count by their square, and larger ones by their size. */
#define SMALL_ERROR 0.1
/* A setting that the logs say little about stays near where it started. */
#define DRIFT_COST 0.004

enum unit {
	NANOSECONDS,
	MEGABITS,
	COUNT
};

/* Two keys share a value where no measurement can tell them apart. */
struct knob {
	const char *key, *twin;
	enum unit unit;
	double start;
	double reach; /* the factor by which it may move, either way */
};

struct fit {
	const struct calibration *calibration;
	const struct lab *lab;
	struct replay *replays;
	u32 replay_count;
	bool of_library; /* the series that are being fitted */
	struct knob knobs[MOST_KNOBS];
	u32 knob_count;
	nlopt_opt optimiser;
	struct error *err;
	bool failed;
};

static json_t *assignment_of(const char *key, enum unit unit, double value)
{
	double grain = pow(10, fmax(floor(log10(value)) - 2, 0));
	u64 whole = (u64)(round(value / grain) * grain);

	if (unit == COUNT)
		return json_sprintf("%s=%llu", key, whole);
	return json_sprintf(
		"%s=%s", key,
		(unit == MEGABITS ? spell_rate(whole * 1000000) : spell_time(whole * PS_PER_NS))
			.text);
}

static void add_assignments(const struct fit *fit, const double *point, json_t *assignments)
{
	for (u32 i = 0; i < fit->knob_count; i++) {
		const struct knob *knob = &fit->knobs[i];
		double value = knob->start * exp(point[i]);

		json_array_append_new(assignments, assignment_of(knob->key, knob->unit, value));
		if (knob->twin)
			json_array_append_new(assignments,
					      assignment_of(knob->twin, knob->unit, value));
	}
}

/* The lab's own timeline has no part in a replay. */
static int run_replay(const struct fit *fit, struct replay *replay, const double *point)
{
	static const char *const timeline[] = { "events", "expect", "duration" };
	json_auto_t *assignments = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(timeline); i++) {
		CLEANUP(freep) char *written = doc_lookup(fit->calibration->doc, timeline[i]);

		if (written)
			json_array_append_new(assignments, json_sprintf("%s=null", timeline[i]));
	}
	if (point)
		add_assignments(fit, point, assignments);
	return replay_run(replay, fit->calibration->doc, assignments, fit->calibration->workers,
			  fit->err);
}

static bool is_fitted(const struct fit *fit, const struct replay *replay)
{
	return (replay->series->kind == SERIES_COLLECTIVE) == fit->of_library;
}

static double cost_at(unsigned int count, const double *point, double *gradient, void *context)
{
	struct fit *fit = context;
	CLEANUP(sample_free) struct sample costs = { 0 };
	double drift = 0;

	(void)gradient;
	for (struct replay *each = fit->replays; each < fit->replays + fit->replay_count; each++) {
		if (!is_fitted(fit, each))
			continue;
		fit->failed = fit->failed || run_replay(fit, each, point);
		if (fit->failed) {
			nlopt_force_stop(fit->optimiser);
			return HUGE_VAL;
		}
		for (u32 i = 0; i < each->row_count; i++)
			sample_add(&costs,
				   hypot(log(each->predicted[i] / each->series->rows[i].value),
					 SMALL_ERROR));
	}
	for (u32 i = 0; i < count; i++)
		drift += pow(point[i] / log(fit->knobs[i].reach) * M_LN10, 2);
	return sample_mean(&costs) + DRIFT_COST * drift;
}

static int assign_all(struct doc *doc, const json_t *assignments, FILE *report, struct error *err)
{
	json_t *assignment;
	size_t i;

	json_array_foreach(assignments, i, assignment) {
		if (doc_assign(doc, json_string_value(assignment), err))
			return -1;
		fprintf(report, "Set %s\n", json_string_value(assignment));
	}
	return 0;
}

static int optimise(struct fit *fit, json_t *assignments)
{
	double point[MOST_KNOBS] = { 0 }, least[MOST_KNOBS], most[MOST_KNOBS], cost;

	for (u32 i = 0; i < fit->knob_count; i++) {
		most[i] = log(fit->knobs[i].reach);
		least[i] = -most[i];
	}
	fit->optimiser = nlopt_create(NLOPT_LN_BOBYQA, fit->knob_count);
	nlopt_set_min_objective(fit->optimiser, cost_at, fit);
	nlopt_set_lower_bounds(fit->optimiser, least);
	nlopt_set_upper_bounds(fit->optimiser, most);
	nlopt_set_initial_step1(fit->optimiser, 0.4);
	nlopt_set_xtol_abs1(fit->optimiser, 0.01);
	nlopt_set_maxeval(fit->optimiser,
			  (int)(RUNS_PER_KNOB * fit->knob_count * (fit->of_library ? 1 : 3)));
	nlopt_optimize(fit->optimiser, point, &cost);
	nlopt_destroy(fit->optimiser);
	if (fit->failed)
		return -1;
	add_assignments(fit, point, assignments);
	return assign_all(fit->calibration->doc, assignments, fit->calibration->report, fit->err);
}

static void add_knob(struct fit *fit, struct knob knob)
{
	fit->knobs[fit->knob_count++] = knob;
}

static int fit_library(struct fit *fit)
{
	const struct nccl_settings *nccl = &fit->lab->nccl;
	const struct {
		const char *key;
		u64 ps;
	} times[] = { { "nccl.launch_time", nccl->launch_ps },
		      { "nccl.step_time", nccl->step_ps },
		      { "nccl.network_time", nccl->network_ps },
		      { "nccl.proxy_time", nccl->proxy_ps } };
	json_auto_t *assignments = json_array();
	u32 most_servers = 0;
	bool sends = false;

	for (u32 i = 0; i < fit->replay_count; i++) {
		const struct series *series = fit->replays[i].series;

		most_servers = max_u64(most_servers, series->servers);
		sends |= series->servers > 1 && series->collective == COLLECTIVE_SEND_RECEIVE;
	}
	if (!most_servers)
		return 0;
	fit->of_library = true;
	fit->knob_count = 0;
	/* One server says nothing of the last two. */
	for (u32 i = 0; i < (most_servers > 1 ? 4 : 2); i++)
		add_knob(fit, (struct knob){ times[i].key, NULL, NANOSECONDS,
					     fmax((double)times[i].ps / PS_PER_NS, 100), 10 });
	add_knob(fit, (struct knob){ "nccl.channel_rate", NULL, MEGABITS,
				     (double)nccl->channel_bps / 1e6, 4 });
	if (sends)
		add_knob(fit, (struct knob){ "nccl.send_rate", NULL, MEGABITS,
					     (double)nccl->send_bps / 1e6, 4 });
	return optimise(fit, assignments);
}

/* What the perftest runs show, and so which of the NIC's settings they can fit. */
struct evidence {
	const struct series *latency;
	bool fetches;
	double most_gbps, most_messages_per_s;
};

static void note_series(struct evidence *evidence, const struct series *series)
{
	double directions = 1 + series->bidirectional;

	if (series->kind == SERIES_LATENCY && (!evidence->latency || series->inline_bytes))
		evidence->latency = series;
	for (const struct measurement *row = series->rows; row < series->rows + series->row_count;
	     row++) {
		double bits = 8.0 * (double)row->bytes;

		if (series->kind == SERIES_LATENCY) {
			evidence->fetches |= series->rows[0].bytes <= series->inline_bytes &&
					     row->bytes > series->inline_bytes;
			if (row->bytes >= 1 << 18)
				evidence->most_gbps =
					fmax(evidence->most_gbps, bits / row->value / 1e3);
		} else if (row->bytes >= 1 << 14) {
			evidence->most_gbps = fmax(evidence->most_gbps, row->value / directions);
		} else if (row->bytes <= 1 << 10) {
			evidence->most_messages_per_s = fmax(evidence->most_messages_per_s,
							     row->value / directions * 1e9 / bits);
		}
	}
}

static int fit_nic(struct fit *fit)
{
	struct evidence evidence = { 0 };
	json_auto_t *assignments = json_array();

	for (u32 i = 0; i < fit->replay_count; i++)
		if (is_fitted(fit, &fit->replays[i]))
			note_series(&evidence, fit->replays[i].series);
	if (evidence.latency)
		add_knob(fit, (struct knob){ "nic.post_time", "nic.completion_time", NANOSECONDS,
					     500, 100 });
	if (evidence.fetches) {
		add_knob(fit, (struct knob){ "nic.fetch_time", NULL, NANOSECONDS, 500, 100 });
		json_array_append_new(assignments, json_sprintf("nic.inline_size=%uB",
								evidence.latency->inline_bytes));
	}
	if (evidence.most_gbps > 0.01)
		add_knob(fit,
			 (struct knob){ "nic.pcie", NULL, MEGABITS, evidence.most_gbps * 1e3, 4 });
	if (evidence.most_messages_per_s > 10)
		add_knob(fit, (struct knob){ "nic.message_rate", NULL, COUNT,
					     evidence.most_messages_per_s, 4 });
	return fit->knob_count ? optimise(fit, assignments) : 0;
}

static void print_replay(const struct replay *replay, FILE *out)
{
	const struct series *series = replay->series;
	const char *unit = series->kind == SERIES_BANDWIDTH ? "Gb/s" : "us";
	json_auto_t *rows =
		json_pack("[[ss+s+s]]", "Size", "Measured, ", unit, "Predicted, ", unit, "Error");
	CLEANUP(sample_free) struct sample errors = { 0 };
	CLEANUP(freep) char *title = series_title(series);

	for (u32 i = 0; i < replay->row_count; i++) {
		double error = 100 * (replay->predicted[i] / series->rows[i].value - 1);

		sample_add(&errors, fabs(error));
		json_array_append_new(rows, json_pack("[oooo]",
						      json_sprintf("%lluB", series->rows[i].bytes),
						      json_sprintf("%.2f", series->rows[i].value),
						      json_sprintf("%.2f", replay->predicted[i]),
						      json_sprintf("%+.1f%%", error)));
	}
	fprintf(out, "\n%s: %s, median error %.1f%%, worst %.1f%%\n", series->place, title,
		sample_percentile(&errors, 50), sample_percentile(&errors, 100));
	table_print(rows, 0, out);
	if (replay->row_count < series->row_count)
		fprintf(out, "  Its last %u sizes were left out, as too long to play many times.\n",
			series->row_count - replay->row_count);
}

/* No host's settings can make up for a fabric that is slower than the one that was measured. */
static void note_slower_fabric(const struct replay *replay, const struct lab *lab)
{
	const struct series *series = replay->series;
	struct evidence evidence = { 0 };

	if (series->kind == SERIES_COLLECTIVE)
		return;
	note_series(&evidence, series);
	if (evidence.most_gbps * 1e9 > (double)lab_nic_bps(lab, 0))
		notice("%s: this run reached %.0f Gb/s, and the lab's NIC has %s; raise link.speed",
		       series->place, evidence.most_gbps, format_rate(lab_nic_bps(lab, 0)).text);
	if (replay->answer_us > series->rows[0].value)
		notice("%s: this run took %.2f us, and the lab's fabric alone takes %.2f us; "
		       "shorten its cables or switch.latency",
		       series->place, series->rows[0].value, replay->answer_us);
}

static const struct workload *only_collective(const struct lab *lab)
{
	const struct workload *found = NULL;

	for (const struct workload *each = lab->workloads;
	     each < lab->workloads + lab->workload_count; each++)
		if (each->kind == WORKLOAD_COLLECTIVE) {
			if (found && found->collective != each->collective)
				return NULL;
			found = each;
		}
	return found;
}

/* The lab supplies what a log leaves out. */
static int complete_series(struct series *series, const struct lab *lab, struct error *err)
{
	const struct workload *workload = only_collective(lab);
	u32 last_server = lab->nodes[lab->host_count - 1].server;

	if (!lab->gpu_kind)
		return refuse(err,
			      "%s: the log names no GPU that is modelled; give the lab a line such "
			      "as gpu: h100",
			      series->place);
	if (!series->collective_known && !workload)
		return refuse(
			err,
			"%s: the log does not say which collective ran; put the program's name, "
			"such as all_gather_perf, on a line above, or give the lab that collective",
			series->place);
	if (!series->collective_known)
		series->collective = workload->collective;
	if (series->gpu && strcmp(series->gpu, lab->gpu.name) != 0)
		notice("%s: this ran on the %s, and the lab's gpu is %s", series->place,
		       series->gpu, lab->gpu.name);
	if (!series->ranks) {
		series->ranks = lab->host_count;
		series->servers = last_server == LAB_NONE ? lab->host_count : last_server + 1;
		notice("%s: the log lists no ranks, so all %u hosts are taken", series->place,
		       series->ranks);
	}
	return 0;
}

static int adopt_gpu(const struct calibration *calibration, struct error *err)
{
	CLEANUP(freep) char *written = doc_lookup(calibration->doc, "gpu");
	json_auto_t *assignments = json_array();

	for (u32 i = 0; !written && i < calibration->measurements->count; i++)
		if (calibration->measurements->series[i].gpu && !json_array_size(assignments))
			json_array_append_new(
				assignments,
				json_sprintf("gpu=%s", calibration->measurements->series[i].gpu));
	return assign_all(calibration->doc, assignments, calibration->report, err);
}

static void fit_release(struct fit *fit)
{
	for (u32 i = 0; i < fit->replay_count; i++)
		replay_release(&fit->replays[i]);
	free(fit->replays);
}

int calibrate(const struct calibration *calibration, struct error *err)
{
	struct measurements *all = calibration->measurements;
	CLEANUP(lab_freep)
	struct lab *lab = adopt_gpu(calibration, err) ? NULL : lab_build(calibration->doc, err);
	CLEANUP(fit_release) struct fit fit = { calibration, lab, .err = err };

	if (!lab)
		return -1;
	for (struct series *each = all->series; each < all->series + all->count; each++)
		if ((each->kind == SERIES_COLLECTIVE && complete_series(each, lab, err)) ||
		    replay_init(ARRAY_APPEND(fit.replays, fit.replay_count), each, lab, err))
			return -1;
	if (calibration->fits && (fit_nic(&fit) || fit_library(&fit)))
		return -1;
	for (u32 i = 0; i < fit.replay_count; i++) {
		if (run_replay(&fit, &fit.replays[i], NULL))
			return -1;
		print_replay(&fit.replays[i], calibration->report);
		note_slower_fabric(&fit.replays[i], lab);
	}
	return 0;
}
