// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/text.h"
#include "report/results/counters.h"
#include "report/results/summary_parts.h"

#define MOST_DROP_SITES 3
/* Beyond this much wall time for each unit of fabric time, FRR's timers mislead. */
#define TOLERATED_WALL_RATIO 1.1

/* The port and class for which a measure is highest, if it is above 0 for any. */
struct extreme {
	const json_t *port, *class;
	double value;
};

static struct extreme find_extreme(const json_t *result, double (*measure)(const json_t *class))
{
	struct extreme best = { 0 };
	json_t *port, *class;
	size_t i, j;

	json_array_foreach(json_object_get(result, "ports"), i, port)
		json_array_foreach(json_object_get(port, "classes"), j, class)
			if (measure(class) > best.value)
				best = (struct extreme){ port, class, measure(class) };
	return best;
}

static double peak_queue(const json_t *class)
{
	return json_get_real(class, "peak_queue_bytes");
}

static double time_paused(const json_t *class)
{
	return json_get_real(class, "paused_ns");
}

static double lossless_frames(const json_t *class)
{
	return json_has(class, "lossless") ? json_get_real(class, "rx_frames") : 0;
}

static double nearness_to_xoff(const json_t *class)
{
	double limit_bytes = json_get_real(class, "nearest_limit_bytes");

	return limit_bytes > 0 ? json_get_real(class, "nearest_shared_bytes") / limit_bytes : 0;
}

static void print_place(struct extreme place, FILE *out)
{
	fprintf(out, "%s priority %llu", json_get_text(place.port, "name"),
		json_get_count(place.class, "priority"));
}

static bool is_infiniband(const json_t *result)
{
	return !strcmp(json_get_text(result, "fabric"), "infiniband");
}

static void print_queue(const json_t *result, FILE *out)
{
	struct extreme deepest = find_extreme(result, peak_queue);

	if (!deepest.port)
		return;
	fprintf(out, "  Peak queue  %s at ", bytes_of(deepest.class, "peak_queue_bytes").text);
	print_place(deepest, out);
	fprintf(out, ", towards %s; mean %s, link %.1f%% busy\n",
		json_get_text(deepest.port, "peer_node"),
		bytes_of(deepest.class, "mean_queue_bytes").text,
		100 * json_get_real(deepest.port, "utilisation"));
	if (json_has(deepest.class, "kmin_bytes"))
		fprintf(out, "              against Kmin %s and Kmax %s\n",
			bytes_of(deepest.class, "kmin_bytes").text,
			bytes_of(deepest.class, "kmax_bytes").text);
	else if (!is_infiniband(result))
		fputs("              ECN is off there\n", out);
}

static void print_pfc_silence(const json_t *result, FILE *out)
{
	struct extreme nearest = find_extreme(result, nearness_to_xoff);

	if (!find_extreme(result, lossless_frames).port) {
		fputs("never fired: no traffic was in a lossless class\n", out);
	} else if (!nearest.port) {
		fputs("never fired: no port used more than its reserved buffer\n", out);
	} else {
		fprintf(out, "never fired; it came nearest at ");
		print_place(nearest, out);
		fprintf(out,
			",\n              with %s shared of an XOFF threshold of %s (%.0f%%)\n",
			bytes_of(nearest.class, "nearest_shared_bytes").text,
			bytes_of(nearest.class, "nearest_limit_bytes").text, 100 * nearest.value);
	}
}

static void print_flow_control(const json_t *result, const json_t *totals, FILE *out)
{
	struct extreme longest = find_extreme(result, time_paused);

	if (json_get_count(totals, "credit_frames")) {
		fprintf(out, "  Credits     %llu updates", json_get_count(totals, "credit_frames"));
	} else if (json_get_count(totals, "pause_frames")) {
		fprintf(out, "  PFC         %llu pause and %llu resume frames",
			json_get_count(totals, "pause_frames"),
			json_get_count(totals, "resume_frames"));
	} else {
		fputs("  PFC         ", out);
		print_pfc_silence(result, out);
		return;
	}
	if (longest.port) {
		fputs("; ", out);
		print_place(longest, out);
		fprintf(out, " was held longest, %s", time_of(longest.class, "paused_ns").text);
	}
	fputc('\n', out);
	if (json_get_count(totals, "watchdog_storms"))
		fprintf(out, "  Watchdog    %llu storms detected\n",
			json_get_count(totals, "watchdog_storms"));
}

static void print_uplinks(const json_t *result, const json_t *totals, FILE *out)
{
	const json_t *busiest = NULL;
	double least = 1, most = 0;
	u32 count = 0, idle = 0;
	json_t *port;
	size_t i;

	json_array_foreach(json_object_get(result, "ports"), i, port) {
		double load = json_get_real(port, "utilisation");

		if (!json_has(port, "uplink"))
			continue;
		count++;
		idle += !json_get_count(port, "tx_data_frames");
		least = load < least ? load : least;
		if (load > most) {
			most = load;
			busiest = port;
		}
	}
	if (busiest)
		fprintf(out,
			"  Uplinks     %.0f%% to %.0f%% busy (most: %s); %u of %u carried no data; "
			"%llu path changes\n",
			100 * least, 100 * most, json_get_text(busiest, "name"), idle, count,
			json_get_count(totals, "path_changes"));
}

static void print_drop_reason(const json_t *drops, enum drop_reason reason, FILE *out)
{
	u64 frames = 0, sites = 0;
	json_t *drop;
	size_t i;

	json_array_foreach(drops, i, drop)
		if (!strcmp(json_get_text(drop, "reason"), drop_name(reason)))
			frames += json_get_count(drop, "frames");
	if (!frames)
		return;
	fprintf(out, "              %llu %s: %s\n", frames, drop_name(reason),
		drop_meaning(reason));
	json_array_foreach(drops, i, drop) {
		if (strcmp(json_get_text(drop, "reason"), drop_name(reason)) != 0 ||
		    sites++ >= MOST_DROP_SITES)
			continue;
		fprintf(out, "                %llu at %s", json_get_count(drop, "frames"),
			json_get_text(drop, "port"));
		if (json_has(drop, "priority"))
			fprintf(out, " priority %llu", json_get_count(drop, "priority"));
		fputc('\n', out);
	}
	if (sites > MOST_DROP_SITES)
		fprintf(out, "                and at %llu more place%s\n", sites - MOST_DROP_SITES,
			plural(sites - MOST_DROP_SITES));
	if (reason == DROP_QUEUE_LIMIT)
		fputs("                (without link.jitter, exact timing can decide which flow "
		      "loses)\n",
		      out);
}

static void print_drops(const json_t *result, const json_t *totals, FILE *out)
{
	if (json_get_count(totals, "drops"))
		fprintf(out, "  Drops       %llu in the fabric", json_get_count(totals, "drops"));
	else
		fputs("  Drops       none", out);
	if (json_get_count(totals, "host_side_drops"))
		fprintf(out, "; %llu on the hosts' side",
			json_get_count(totals, "host_side_drops"));
	fputc('\n', out);
	for (u32 reason = 0; reason < DROP_REASONS; reason++)
		print_drop_reason(json_object_get(result, "drops"), reason, out);
}

static void print_count_if_any(const json_t *totals, const char *key, const char *label,
			       const char *words, FILE *out)
{
	if (json_get_count(totals, key))
		fprintf(out, "  %-11s %llu %s\n", label, json_get_count(totals, key), words);
}

static void print_routing(const json_t *routing, FILE *out)
{
	fprintf(out, "  BGP         %s after %s of wall time, before the clock started\n",
		json_has(routing, "converged") ? "converged"
					       : "settled, but not on all shortest paths,",
		time_of(routing, "startup_wall_ns").text);
	if (!json_get_count(routing, "changes"))
		return;
	fprintf(out, "              routes changed from %s to %s\n",
		time_of(routing, "first_change_ns").text, time_of(routing, "last_change_ns").text);
	if (json_get_count(routing, "bfd_lapses"))
		fprintf(out,
			"  Warning     BFD timeouts on sound links: %llu. If the machine was "
			"too\n              busy for it, raise routing.bfd.interval\n",
			json_get_count(routing, "bfd_lapses"));
	if (json_get_real(routing, "wall_ratio") > TOLERATED_WALL_RATIO)
		fprintf(out,
			"  Warning     FRR lives in wall time, which ran %.3g times "
			"as fast as fabric time,\n"
			"              so it seems quicker than it is; use slower links\n",
			json_get_real(routing, "wall_ratio"));
}

void summary_print_fabric(const json_t *result, FILE *out)
{
	const json_t *totals = json_object_get(result, "totals");

	fputs("\nFabric\n", out);
	print_queue(result, out);
	if (!is_infiniband(result))
		fprintf(out, "  ECN         %llu packets marked, %llu CNPs sent\n",
			json_get_count(totals, "ecn_marked"), json_get_count(totals, "cnps"));
	print_flow_control(result, totals, out);
	print_uplinks(result, totals, out);
	if (json_has(result, "routing"))
		print_routing(json_object_get(result, "routing"), out);
	print_drops(result, totals, out);
	print_count_if_any(totals, "trimmed", "Trimmed", "frames", out);
	print_count_if_any(totals, "reordered_packets", "Reordered", "packets", out);
	print_count_if_any(totals, "retransmitted_packets", "Resent", "packets", out);
	print_count_if_any(totals, "tail_probes", "Probes", "for a lost tail", out);
	print_count_if_any(totals, "timeouts", "Timeouts", "waiting for an ACK", out);
	print_count_if_any(totals, "corrupt_frames_forwarded", "Corrupt",
			   "times a switch cut a bad frame through", out);
	for (const struct ingress_warning *each = ingress_warnings; each->key; each++)
		print_count_if_any(totals, each->key, "Warning", each->words, out);
}
