// SPDX-License-Identifier: MIT
/* A tuning's summary, for a terminal. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/table.h"
#include "tools/trials/trial.h"
#include "tools/tune/tune.h"

static void print_settings(const json_t *summary, FILE *out)
{
	json_auto_t *rows = json_pack("[[ssss]]", "Setting", "Searched", "Before", "After");
	json_t *setting;
	size_t i;

	json_array_foreach(json_object_get(summary, "settings"), i, setting)
		json_array_append_new(
			rows,
			json_pack("[ssss]", json_get_text(setting, "key"),
				  json_get_text(setting, "range"),
				  json_string_value(json_object_get(setting, "before")) ?: "-",
				  json_string_value(json_object_get(setting, "after")) ?: "-"));
	table_print(rows, 2, out);
}

static struct phrase show_mean(const json_t *means, const char *key)
{
	double mean = json_get_real(means, key);

	return json_has(means, key) ? trial_format(key, mean) : (struct phrase){ "-" };
}

static bool is_shown(const char *key, const char *objective)
{
	for (const struct figure *figure = trial_figures; figure->key; figure++)
		if (!strcmp(figure->key, key))
			return figure->tabled || !strcmp(key, objective);
	return true;
}

/* The last cell is PFC alone, which a lossy lab does not have. */
static void add_row(json_t *rows, json_t *row, bool with_pfc_only)
{
	if (!with_pfc_only)
		json_array_remove(row, json_array_size(row) - 1);
	json_array_append_new(rows, row);
}

static void print_lab(const json_t *lab, const char *objective, FILE *out)
{
	json_t *before = json_object_get(lab, "before"), *after = json_object_get(lab, "after");
	bool pfc_only = json_has(lab, "pfc_only");
	json_auto_t *rows = json_array();
	const char *key;
	json_t *value;

	add_row(rows,
		json_pack("[ssss]", name_shown(json_get_text(lab, "name")).text, "Before", "After",
			  "PFC only"),
		pfc_only);
	json_object_foreach(after, key, value)
		if (is_shown(key, objective) && (json_has(before, key) || json_has(after, key)))
			add_row(rows,
				json_pack("[s+sss]", trial_figure_label(key),
					  strcmp(key, objective) ? "" : " (the objective)",
					  show_mean(before, key).text, show_mean(after, key).text,
					  show_mean(json_object_get(lab, "pfc_only"), key).text),
				pfc_only);
	fputc('\n', out);
	table_print(rows, 1, out);
}

static json_t *show_broken(const json_t *constraint, const char *key)
{
	u64 runs = json_get_count(constraint, key);

	return runs ? json_sprintf("BROKEN in %llu", runs) : json_string("held");
}

static void print_constraints(const json_t *summary, FILE *out)
{
	bool pfc_only = json_has(summary, "pfc_only");
	json_auto_t *rows = json_array();
	json_t *constraint;
	size_t i;

	add_row(rows, json_pack("[ssss]", "In every run", "Before", "After", "PFC only"), pfc_only);
	json_array_foreach(json_object_get(summary, "constraints"), i, constraint)
		add_row(rows,
			json_pack("[sooo]", json_get_text(constraint, "constraint"),
				  show_broken(constraint, "broken_before"),
				  show_broken(constraint, "broken_after"),
				  show_broken(constraint, "broken_pfc_only")),
			pfc_only);
	fputc('\n', out);
	table_print(rows, 1, out);
}

static void print_verdict(const json_t *summary, FILE *out)
{
	static const char *const verdicts[][2] = {
		{ "improved", "The gain is beyond the noise between seeds." },
		{ "within_noise",
		  "That is WITHIN NOISE: these seeds do not show that it is better, so the "
		  "settings are unchanged, and After is the start." },
		{ "unchanged",
		  "Nothing that was tried clearly beat the start, so the settings are unchanged." },
		{ "constraints_met",
		  "The new settings keep the constraints, which the start breaks." },
		{ "worse",
		  "The search's winner is WORSE on fresh seeds. Keep the start, or try more "
		  "--search-seeds." },
		{ "constraints_broken", "NO SETTINGS were confirmed to keep the constraints. "
					"Loosen them, widen the search, "
					"or raise --budget and --search-seeds." },
	};
	const char *verdict = json_get_text(summary, "verdict");
	double gain = json_get_real(summary, "gain");

	fputc('\n', out);
	if (json_has(summary, "gain") && strcmp(verdict, "unchanged") != 0)
		fprintf(out, "%s is %.1f%% %s%s, ±%.1f points with 95%% confidence.\n",
			trial_figure_label(json_get_text(summary, "objective")), 100 * fabs(gain),
			(gain >= 0) == json_has(summary, "maximise") ? "higher" : "lower",
			json_has(summary, "withheld") ? " with the search's winner" : "",
			100 * json_get_real(summary, "gain_margin"));
	for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++)
		if (!strcmp(verdicts[i][0], verdict))
			fprintf(out, "%s\n", verdicts[i][1]);
}

static void print_pfc_only(const json_t *summary, FILE *out)
{
	const json_t *entry = json_object_get(summary, "pfc_only");
	double gain = json_get_real(entry, "gain");

	if (json_has(entry, "keeps_constraints") &&
	    gain > fmax(json_get_real(entry, "gain_margin"), SLIGHT_GAIN))
		fprintf(out,
			"PFC only (%s) does %.1f%% better still, and keeps the "
			"constraints.\nBut any pauses also stop traffic that this lab may not "
			"have.\n",
			json_get_text(entry, "setting"), 100 * gain);
}

static void print_fast(const json_t *fast, FILE *out)
{
	if (json_has(fast, "confirmed_exactly"))
		fputs("The search used --fast, and these means are of exact runs.\n", out);
	else if (fast)
		fprintf(out,
			"These means are of --fast runs too. A --budget of %llu would make them "
			"exact.\n",
			json_get_count(fast, "exact_budget_runs"));
}

void tuning_print(const json_t *summary, FILE *out)
{
	const json_t *seeds = json_object_get(summary, "fresh_seeds");
	const json_t *labs = json_object_get(summary, "labs");
	json_t *lab;
	size_t i;

	fprintf(out, "Tried %llu settings in %llu runs of a budget of %llu (method %s).\n\n",
		json_get_count(summary, "candidates"), json_get_count(summary, "runs"),
		json_get_count(summary, "budget_runs"), json_get_text(summary, "method"));
	print_settings(summary, out);
	fprintf(out, "\nMeans over seeds %lld to %lld, which the search never saw:\n",
		json_integer_value(json_array_get(seeds, 0)),
		json_integer_value(json_array_get(seeds, json_array_size(seeds) - 1)));
	json_array_foreach(labs, i, lab)
		print_lab(lab, json_get_text(summary, "objective"), out);
	print_constraints(summary, out);
	print_verdict(summary, out);
	print_fast(json_object_get(summary, "fast"), out);
	print_pfc_only(summary, out);
}
