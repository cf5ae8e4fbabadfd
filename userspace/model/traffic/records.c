// SPDX-License-Identifier: MIT
#include "model/traffic/records.h"

#include <math.h>

#include "base/json.h"
#include "model/traffic/sender.h"

const char *outcome_name(enum flow_outcome outcome)
{
	static const char *const names[] = {
		[FLOW_FINISHED] = "finished",
		[FLOW_UNFINISHED] = "unfinished",
		[FLOW_STOPPED] = "stopped",
		[FLOW_FAILED] = "failed",
	};

	return names[outcome];
}

json_t *figure_real(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

json_t *figure_whole(double value)
{
	return isfinite(value) ? json_integer(llround(value)) : json_null();
}

json_t *figure_ns(bool defined, u64 ps)
{
	return defined ? json_integer(whole_ns(ps)) : json_null();
}

struct merge {
	const struct flow_record *real;
	u32 real_left;
	flow_visitor *visit;
	void *context;
};

static int visit_real_before(struct merge *merge, u64 time_ps)
{
	for (; merge->real_left && merge->real->start_ps < time_ps; merge->real_left--)
		if (merge->visit(merge->context, merge->real++))
			return -1;
	return 0;
}

static int visit_merged(void *context, const struct flow_record *record)
{
	struct merge *merge = context;

	if (visit_real_before(merge, record->start_ps))
		return -1;
	return merge->visit(merge->context, record);
}

int records_each(struct traffic *traffic, u64 now_ps, flow_visitor *visit, void *context,
		 struct error *err)
{
	struct merge merge = { traffic->real_flows, traffic->real_flow_count, visit, context };

	for (u32 i = 0; i < traffic->play_count; i++)
		if (senders_snapshot(traffic, traffic->plays[i], now_ps, err))
			return -1;
	if (spool_each(traffic->spool, visit_merged, &merge, err))
		return -1;
	return visit_real_before(&merge, ~0ULL);
}

/* By the way that the flow took: a relay first has to be given a piece. NAN without a path. */
static double unloaded_fct_ps(const struct traffic *traffic, const struct flow_record *record,
			      const struct workload *workload)
{
	struct pair pair = pair_between(traffic->lab, record->from, record->to);
	struct ideal *ideal = eras_ideal(traffic->eras, record->start_ps, record->end_ps);
	struct ideal_path path;
	u64 feeding_ps = 0;

	if (pair.relay != LAB_NONE) {
		struct hop feeder = hop_between(traffic->lab, pair.from, pair.relay);

		if (!ideal_path(ideal, feeder.from_port, feeder.to_port, &path))
			return NAN;
		feeding_ps = ideal_delivery_ps(&path, min_u64(record->bytes, RELAY_PIECE_BYTES),
					       workload->mtu_bytes, workload->operation);
		pair.from = pair.relay;
	}
	struct hop hop = hop_between(traffic->lab, pair.from, pair.to);

	if (!ideal_path(ideal, hop.from_port, hop.to_port, &path))
		return NAN;
	path.spread |= record->counters.reordered_packets > 0;
	return feeding_ps +
	       ideal_fct_ps(&path, record->bytes, workload->mtu_bytes, workload->operation);
}

/* The data plane rounds down, by a picosecond on each link and to 20 binary places a byte. */
static double slowdown_of(double took_ps, double ideal_ps)
{
	double rounding_ps = 128 + ideal_ps * 2e-6;

	return took_ps < ideal_ps && took_ps >= ideal_ps - rounding_ps ? 1 : took_ps / ideal_ps;
}

u64 record_delivery_end_ps(const struct flow_record *record)
{
	return max_u64(max_u64(record->start_ps, record->end_ps), record->counters.received_ps);
}

struct flow_figures record_figures(const struct traffic *traffic, const struct flow_record *record)
{
	const struct workload *workload = traffic->plays[record->workload]->workload;
	bool reliable = workload->transport == TRANSPORT_RC;
	bool finished = record->outcome == FLOW_FINISHED;
	bool stream = !workload->size_bytes && workload->kind != WORKLOAD_POISSON;
	u64 end_ps = record_delivery_end_ps(record);
	double took_ps = end_ps > record->start_ps ? end_ps - record->start_ps : NAN;
	struct flow_figures figures = {
		.delivered_bytes = record->counters.received_bytes,
		.delivery_known = reliable || workload->repeat <= 1,
		.goodput_bps = NAN,
		.slowdown = NAN,
	};

	if (reliable && (finished || figures.delivered_bytes > record->bytes))
		figures.delivered_bytes = record->bytes;
	if (figures.delivery_known)
		figures.goodput_bps = 8.0 * PS_PER_S * figures.delivered_bytes / took_ps;
	if (reliable && finished && !stream)
		figures.slowdown = slowdown_of(took_ps, unloaded_fct_ps(traffic, record, workload));
	return figures;
}

struct listing {
	const struct traffic *traffic;
	int (*visit)(void *context, json_t *flow);
	void *context;
};

static int list_flow(void *context, const struct flow_record *record)
{
	const struct listing *listing = context;
	const struct traffic *traffic = listing->traffic;
	const struct qp_counters *counters = &record->counters;
	struct flow_figures figures = record_figures(traffic, record);
	json_t *flow = json_object();

	json_set_text(flow, "from", traffic->lab->nodes[record->from].name);
	json_set_text(flow, "to", traffic->lab->nodes[record->to].name);
	json_set_count(flow, "bytes", record->bytes);
	json_object_set_new(flow, "start_ns", figure_ns(true, record->start_ps));
	json_object_set_new(
		flow, "fct_ns",
		figure_ns(record->outcome == FLOW_FINISHED, record->end_ps - record->start_ps));
	json_set_count(flow, "retransmitted_packets", counters->retransmitted_packets);
	json_set_text(flow, "traffic", traffic->plays[record->workload]->workload->name);
	json_set_text(flow, "status", outcome_name(record->outcome));
	if (record->outcome == FLOW_FAILED)
		json_set_text(flow, "failure", record->failure);
	json_set_count_if(flow, "delivered_bytes", figures.delivery_known, figures.delivered_bytes);
	json_object_set_new(flow, "goodput_bps", figure_whole(figures.goodput_bps));
	json_set_count(flow, "timeouts", counters->timeouts);
	json_set_count(flow, "cnps", counters->cnps);
	json_set_count(flow, "reordered_packets", counters->reordered_packets);
	json_object_set_new(flow, "slowdown", figure_real(figures.slowdown));

	int result = listing->visit(listing->context, flow);

	json_decref(flow);
	return result;
}

int traffic_each_flow(struct traffic *traffic, u64 now_ps,
		      int (*visit)(void *context, json_t *flow), void *context, struct error *err)
{
	struct listing listing = { traffic, visit, context };

	return records_each(traffic, now_ps, list_flow, &listing, err);
}
