// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include <rocelab/version.h>

#include "agent/metrics/metrics.h"
#include "agent/show/sites.h"
#include "base/memory.h"
#include "lab/topology/interfaces.h"
#include "linux/system/runtime.h"
#include "model/engine/limiter.h"

/* Names of nodes and ports are safe as label values, since the lab file limits their letters. */
struct writer {
	FILE *out;
	const struct lab *lab;
	const struct dp_tables *tables;
	const char *name;
};

static void begin_family(struct writer *writer, const char *name, const char *help)
{
	writer->name = name;
	fprintf(writer->out, "# HELP rocelab_%s %s.\n# TYPE rocelab_%s %s\n", name, help, name,
		strstr(name, "_total") ? "counter" : "gauge");
}

static bool next_series(const struct writer *writer, struct site *site)
{
	while (site_next(site, writer->lab, writer->tables))
		if (!site->unused)
			return true;
	return false;
}

/* Leaves the labels open. */
static void begin_sample(const struct writer *writer, const struct site *site)
{
	const struct lab *lab = writer->lab;

	fprintf(writer->out, "rocelab_%s{node=\"%s\"", writer->name, lab->nodes[site->node].name);
	if (site->port != LAB_NONE)
		fprintf(writer->out, ",port=\"%s\",peer=\"%s\"", lab->ports[site->port].name,
			lab->ports[lab->ports[site->port].peer].name);
	if (site->priority != LAB_NONE)
		fprintf(writer->out, ",priority=\"%u\"", site->priority);
	if (site->pool)
		fprintf(writer->out, ",pool=\"%s\"", site->pool);
}

static void write_count(const struct writer *writer, const struct site *site, u64 count)
{
	begin_sample(writer, site);
	fprintf(writer->out, "} %llu\n", count);
}

static void write_real(const struct writer *writer, const struct site *site, double value)
{
	begin_sample(writer, site);
	fprintf(writer->out, "} %.15g\n", value);
}

static void write_counter(struct writer writer, const struct counter *counter)
{
	struct metric_name name = counter_metric(counter);

	begin_family(&writer, name.text, counter->meaning);
	for (struct site site = { counter->scope }; next_series(&writer, &site);)
		write_count(&writer, &site, *counter_at(writer.tables, counter, site.index));
}

static void write_seconds(FILE *out, u64 ps)
{
	fprintf(out, " %llu.%012llu\n", ps / PS_PER_S, ps % PS_PER_S);
}

static void write_port_states(struct writer *writer)
{
	const struct dp_tables *tables = writer->tables;

	begin_family(writer, "port_up", "1 while the link is up");
	for (struct site site = { OF_PORT }; next_series(writer, &site);)
		write_count(writer, &site, tables_port(tables, site.port)->up);
	begin_family(writer, "port_speed_bytes_per_second", "Line rate, in fabric time");
	for (struct site site = { OF_PORT }; next_series(writer, &site);)
		write_count(writer, &site, tables_port(tables, site.port)->speed_bps / 8);
	begin_family(writer, "pfc_paused_seconds_total", "Fabric time that the queue was paused");
	for (struct site site = { OF_QUEUE }; next_series(writer, &site);) {
		begin_sample(writer, &site);
		fputc('}', writer->out);
		write_seconds(writer->out, queue_paused_ps(tables, site.port, site.priority));
	}
}

static void write_port_drops(const struct writer *writer, const struct site *site, u32 port)
{
	bool on_switch = !lab_is_host(writer->lab, site->node);

	for (u32 reason = 0; reason < DROP_REASONS; reason++) {
		u64 frames = tables_port_counters(writer->tables, port)->drops[reason];

		/* A rule can see a counter's first rise only if its series was there at zero. */
		if (!frames &&
		    !(on_switch && (reason == DROP_HEADROOM || reason == DROP_QUEUE_LIMIT)))
			continue;
		begin_sample(writer, site);
		if (site->scope == OF_NIC)
			fprintf(writer->out, ",port=\"%s\",peer=\"\"",
				host_side_name(writer->lab, site->node).text);
		fprintf(writer->out, ",reason=\"%s\"} %llu\n", drop_name(reason), frames);
	}
}

static void write_drops(struct writer *writer)
{
	begin_family(writer, "dropped_frames_total", "Frames dropped, by reason");
	for (struct site site = { OF_PORT }; next_series(writer, &site);)
		write_port_drops(writer, &site, site.port);
	for (struct site site = { OF_NIC }; next_series(writer, &site);)
		write_port_drops(writer, &site, host_side_port(writer->lab, site.node));
}

/* QPs come and go too fast to be series, so each NIC gives its extremes. */
static void write_limiters(struct writer *writer, const struct traffic *traffic)
{
	const struct dp_tables *tables = writer->tables;
	CLEANUP(freep)
	struct {
		u64 qps, rate_bps;
		double alpha;
	} *hosts = xcalloc(writer->lab->host_count + 1, sizeof(*hosts));

	for (u32 slot = 1; slot < tables->sizes.qps; slot++) {
		u32 host = tables_qp(tables, slot)->nic;
		struct limiter_reading reading;

		if (!qp_in_use(tables, traffic, slot))
			continue;
		reading = limiter_read(tables, slot);
		if (!hosts[host].qps++ || reading.rate_bps < hosts[host].rate_bps)
			hosts[host].rate_bps = reading.rate_bps;
		if (reading.alpha > hosts[host].alpha)
			hosts[host].alpha = reading.alpha;
	}
	begin_family(writer, "nic_queue_pairs", "Sending queue pairs");
	for (struct site site = { OF_NIC }; next_series(writer, &site);)
		write_real(writer, &site, hosts[site.node].qps);
	begin_family(writer, "nic_lowest_rate_bytes_per_second", "Lowest allowed rate of its QPs");
	for (struct site site = { OF_NIC }; next_series(writer, &site);)
		if (hosts[site.node].qps)
			write_real(writer, &site, (double)hosts[site.node].rate_bps / 8);
	begin_family(writer, "nic_highest_alpha", "Highest DCQCN or DCTCP alpha of its QPs");
	for (struct site site = { OF_NIC }; next_series(writer, &site);)
		if (hosts[site.node].qps)
			write_real(writer, &site, hosts[site.node].alpha);
}

static void write_lab(struct writer *writer, const struct agent *agent)
{
	struct traffic_progress progress = traffic_progress(agent->traffic);
	FILE *out = writer->out;

	begin_family(writer, "lab_info", "Names the lab");
	fprintf(out, "rocelab_lab_info{lab=\"%s\",version=\"" ROCELAB_VERSION "\"} 1\n",
		runtime_name(agent->runtime));
	begin_family(writer, "fabric_time_seconds_total",
		     "The fabric's clock. Divide a rate by its rate to get one in fabric time");
	fputs("rocelab_fabric_time_seconds_total", out);
	write_seconds(out, agent_now_ps(agent));
	begin_family(writer, "dilation", "Least wall time that a unit of fabric time takes");
	fprintf(out, "rocelab_dilation %.10g\n", agent->pacer.dilation);
	begin_family(writer, "flows_unfinished", "Flows and jobs that are running or yet to start");
	fprintf(out, "rocelab_flows_unfinished %llu\n", progress.flows_unfinished);
}

char *metrics_text(const struct agent *agent)
{
	char *text = NULL;
	size_t bytes;
	struct writer writer = { xmemstream(&text, &bytes), agent->lab, agent->fabric->tables };

	write_lab(&writer, agent);
	counters_foreach(counter)
		write_counter(writer, counter);
	write_port_states(&writer);
	write_drops(&writer);
	write_limiters(&writer, agent->traffic);
	fclose(writer.out);
	return text;
}
