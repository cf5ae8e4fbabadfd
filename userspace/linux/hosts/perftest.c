// SPDX-License-Identifier: MIT
#include "linux/hosts/perftest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "lab/topology/address.h"
#include "lab/topology/interfaces.h"
#include "linux/hosts/interface.h"
#include "linux/hosts/perftest_state.h"

#define PREPARE_TIMEOUT_MS 300000
#define CLOSE_TIMEOUT_MS 60000
#define CHECK_EVERY_MS 20
/* The first, and seven retries. */
#define TRIES 8
#define QUOTED_BYTES 400

static int open_bypass(const struct perftest *perftest, struct error *err)
{
	const char *fabric = runtime_fabric_namespace(perftest->hosts->runtime);
	CLEANUP(namespace_leave) int previous = namespace_enter(fabric, err);

	if (previous < 0 || namespace_set("ipv4/ip_forward", "1", err))
		return -1;
	for (u32 host = 0; host < perftest->lab->host_count; host++) {
		CLEANUP(freep)
		char *script = interface_bypass_script(
			perftest->lab, host, host_interface_name(perftest->lab, host).text);

		if (perftest->hosts->all[host].rdma_device && namespace_ip(NULL, script, err))
			return -1;
	}
	perftest->tables->clock->bypass_open = true;
	perftest->tables->clock->hold_new_qps = true;
	return 0;
}

struct perftest *perftest_start(const struct lab *lab, struct hosts *hosts,
				const struct dp_tables *tables, struct traffic_io io,
				struct error *err)
{
	struct perftest *perftest = xcalloc(1, sizeof(*perftest));
	int failed;

	*perftest = (struct perftest){ lab, hosts, tables, io, .started_ms = wall_ms() };
	failed = transfer_plans_make(lab, &perftest->plans, err);
	perftest->transfers = xcalloc(perftest->plans.count, sizeof(*perftest->transfers));
	for_each_transfer(transfer, perftest) {
		transfer->plan = &perftest->plans.all[transfer - perftest->transfers];
		transfer->timeout_ms = transfer_timeout_ms(
			transfer_timeout_code(lab, transfer->plan, hosts_dilation(hosts, lab)));
	}
	if (failed || (perftest->plans.count && open_bypass(perftest, err))) {
		perftest_free(perftest);
		return NULL;
	}
	return perftest;
}

static void enter_stage(struct transfer *transfer, enum transfer_stage stage)
{
	transfer->stage = stage;
	transfer->changed_ms = wall_ms();
	if (stage == TRANSFER_ENDED) {
		transfer_stop_end(&transfer->client);
		transfer_stop_end(&transfer->server);
	}
}

void perftest_free(struct perftest *perftest)
{
	if (!perftest)
		return;
	for_each_transfer(transfer, perftest) {
		enter_stage(transfer, TRANSFER_ENDED);
		free(transfer->slots);
		free(transfer->busy_at_start_ps);
	}
	free(perftest->transfers);
	transfer_plans_free(&perftest->plans);
	free(perftest);
}

static int start_end(struct perftest *perftest, struct transfer *transfer, bool client,
		     struct error *err)
{
	return transfer_start_end(
		client ? &transfer->client : &transfer->server, perftest->lab, perftest->hosts,
		transfer->plan, BYPASS_FIRST_PORT + (transfer - perftest->transfers), client, err);
}

static bool has_failed(struct transfer_end *end)
{
	return process_wait(&end->process, 0) > 0;
}

static bool has_said(const struct transfer_end *end, const char *words)
{
	CLEANUP(freep) char *output = process_captured(end->output);

	return strstr(output, words);
}

static int check_ends(const struct perftest *perftest, struct transfer *transfer, struct error *err)
{
	bool client = has_failed(&transfer->client);
	const struct transfer_end *end = client ? &transfer->client : &transfer->server;
	CLEANUP(freep) char *output = NULL;

	if (!client && !has_failed(&transfer->server))
		return 0;
	if (hosts_check(perftest->hosts, err))
		return -1;
	output = process_captured(end->output);
	return fail(err, "%s: ib_write_bw on %s ended with status %d:\n%s",
		    transfer->plan->workload->place,
		    perftest->lab->nodes[client ? transfer->plan->from : transfer->plan->to].name,
		    end->process.status, text_tail(output, QUOTED_BYTES));
}

static bool is_claimed(const struct perftest *perftest, u32 slot)
{
	for_each_transfer(transfer, perftest)
		for (u32 i = 0; i < transfer->slot_count; i++)
			if (transfer->slots[i] == slot)
				return true;
	return false;
}

static void claim_new_qps(const struct perftest *perftest, struct transfer *transfer)
{
	const struct dp_nic *nic = &perftest->tables->nics[transfer->plan->from];

	for (u32 slot = nic->first_qp; slot <= nic->first_qp + nic->qp_mask; slot++) {
		const struct dp_qp *qp = &perftest->tables->qps[slot];

		if (qp->held && qp->peer_address == address_host_ipv4(transfer->plan->to) &&
		    !is_claimed(perftest, slot)) {
			/* The wait that could run into rxe's timeout begins with the first. */
			if (!transfer->slot_count)
				transfer->changed_ms = wall_ms();
			*ARRAY_APPEND(transfer->slots, transfer->slot_count) = slot;
		}
	}
}

/* A QP shows only its two hosts, so transfers between the same two must connect in turn. */
static bool has_turn(const struct perftest *perftest, const struct transfer *transfer)
{
	for (const struct transfer *other = perftest->transfers; other < transfer; other++)
		if (other->stage < TRANSFER_HELD && other->plan->from == transfer->plan->from &&
		    other->plan->to == transfer->plan->to)
			return false;
	return true;
}

static int prepare_one(struct perftest *perftest, struct transfer *transfer, struct error *err)
{
	if (transfer->stage == TRANSFER_UNSTARTED) {
		if (!has_turn(perftest, transfer))
			return 0;
		enter_stage(transfer, TRANSFER_CONNECTING);
		return start_end(perftest, transfer, false, err)
			       ?: start_end(perftest, transfer, true, err);
	}
	/* Nothing shows when a server has begun to listen, so an early client tries again. */
	if (has_failed(&transfer->client) && has_said(&transfer->client, "Couldn't connect") &&
	    start_end(perftest, transfer, true, err))
		return -1;
	if (transfer->stage == TRANSFER_CONNECTING) {
		claim_new_qps(perftest, transfer);
		if (transfer->slot_count >= transfer->plan->workload->qps)
			transfer->stage = TRANSFER_HELD;
	}
	/* A client that failed just now has its turn above on the next call. */
	if (!transfer->client.process.pid || has_failed(&transfer->server))
		return check_ends(perftest, transfer, err);
	return 0;
}

static bool is_time_to_check(struct perftest *perftest)
{
	if (wall_ms() < perftest->checked_ms + CHECK_EVERY_MS)
		return false;
	perftest->checked_ms = wall_ms();
	return true;
}

/* A flow that started with fewer would run dry at once, and for no reason of the fabric's. */
static bool has_full_window(const struct perftest *perftest, const struct transfer *transfer)
{
	u64 wanted = min_u64(transfer->plan->packets, RXE_WINDOW_PACKETS / 2);

	for (u32 i = 0; i < transfer->slot_count; i++) {
		u32 id = perftest->tables->qps[transfer->slots[i]].frames.head, count = 0;

		for (; id && count < wanted; id = perftest->tables->frames[id].next)
			count++;
		if (count < wanted)
			return false;
	}
	return true;
}

int perftest_prepare(struct perftest *perftest, struct error *err)
{
	const struct transfer *late = NULL;

	if (!is_time_to_check(perftest))
		return 0;
	for_each_transfer(transfer, perftest) {
		if (prepare_one(perftest, transfer, err))
			return -1;
		if (transfer->stage != TRANSFER_HELD || !has_full_window(perftest, transfer))
			late = transfer;
	}
	if (late && wall_ms() > perftest->started_ms + PREPARE_TIMEOUT_MS)
		return fail(err, "%s: ib_write_bw on %s opened %u of %u QPs in %d s",
			    late->plan->workload->place,
			    perftest->lab->nodes[late->plan->from].name, late->slot_count,
			    late->plan->workload->qps, PREPARE_TIMEOUT_MS / 1000);
	perftest->tables->clock->hold_new_qps = late;
	return !late;
}

u64 perftest_next_ps(const struct perftest *perftest)
{
	u64 next_ps = NEVER_PS;

	for_each_transfer(transfer, perftest)
		if (transfer->stage == TRANSFER_HELD)
			next_ps = min_u64(next_ps, transfer->plan->workload->start_ps);
	return next_ps;
}

static void release(struct perftest *perftest, struct transfer *transfer)
{
	const struct lab *lab = perftest->lab;

	if (wall_ms() - transfer->changed_ms > transfer->timeout_ms)
		notice("%s waited for its start for longer than rxe's timeout, so it will send "
		       "some packets twice; the machine is overloaded",
		       lab->nodes[transfer->plan->from].name);
	for (u32 i = 0; i < transfer->slot_count; i++)
		perftest->io.submit(perftest->io.context,
				    &(struct command){ COMMAND_RELEASE, transfer->slots[i] });
	transfer->busy_at_start_ps = xcalloc(lab->port_count, sizeof(u64));
	for (u32 port = 0; port < lab->port_count; port++)
		transfer->busy_at_start_ps[port] = perftest->tables->ports[port].busy_ps;
	enter_stage(transfer, TRANSFER_SENDING);
}

/* The links that it may have crossed: those of its two hosts, and any between switches. */
static bool may_cross(const struct lab *lab, const struct transfer_plan *plan, u32 port)
{
	u32 node = lab->ports[port].node, peer = lab_peer_node(lab, port);

	return node == plan->from || peer == plan->to ||
	       (!lab_is_host(lab, node) && !lab_is_host(lab, peer));
}

static void measure_limits(const struct perftest *perftest, struct transfer *transfer, u64 end_ps)
{
	const struct dp_tables *tables = perftest->tables;
	double took_ps = (double)max_u64(end_ps - transfer->plan->workload->start_ps, 1);

	for (u32 i = 0; i < transfer->slot_count; i++)
		transfer->starved_share +=
			(double)tables->qps[transfer->slots[i]].starved_ps / took_ps;
	for (u32 port = 0; port < perftest->lab->port_count; port++) {
		u64 busy_ps = tables->ports[port].busy_ps - transfer->busy_at_start_ps[port];

		if (may_cross(perftest->lab, transfer->plan, port))
			transfer->busiest_link_share = fmax(transfer->busiest_link_share,
							    fmin(1, (double)busy_ps / took_ps));
	}
}

/* Each QP is a flow. Those that are not yet whole get `otherwise`, and `failure` as the reason. */
static int record_flows(struct perftest *perftest, struct transfer *transfer,
			struct traffic *traffic, enum flow_outcome otherwise, const char *failure,
			struct error *err)
{
	const struct transfer_plan *plan = transfer->plan;
	u64 packets_in_message = plan->packets / plan->messages, last_ps = 0;

	for (u32 i = 0; i < transfer->slot_count; i++) {
		const struct dp_qp *qp = &perftest->tables->qps[transfer->slots[i]];
		bool whole = qp->acked_packets >= plan->packets;
		struct flow_record record = {
			.workload = plan->number,
			.from = plan->from,
			.to = plan->to,
			.outcome = whole ? FLOW_FINISHED : otherwise,
			.bytes = plan->workload->size_bytes,
			.start_ps = plan->workload->start_ps,
			.end_ps = whole ? qp->last_ack_ps : perftest->tables->clock->now_ps,
			.counters = qp->counters,
		};

		record.counters.acked_bytes = record.counters.received_bytes =
			qp->acked_packets / packets_in_message * plan->message_bytes +
			qp->acked_packets % packets_in_message * perftest->lab->mtu_bytes;
		snprintf(record.failure, sizeof(record.failure), "%s", whole ? "" : failure);
		last_ps = max_u64(last_ps, record.end_ps);
		if (traffic_record(traffic, &record, err))
			return -1;
	}
	measure_limits(perftest, transfer, last_ps);
	enter_stage(transfer, otherwise == FLOW_FINISHED ? TRANSFER_CLOSING : TRANSFER_ENDED);
	return 0;
}

static int follow(struct perftest *perftest, struct transfer *transfer, struct traffic *traffic,
		  bool thorough, struct error *err)
{
	u64 acked = 0;

	for (u32 i = 0; i < transfer->slot_count; i++)
		acked += min_u64(perftest->tables->qps[transfer->slots[i]].acked_packets,
				 transfer->plan->packets);
	if (acked == transfer->plan->packets * transfer->slot_count)
		return record_flows(perftest, transfer, traffic, FLOW_FINISHED, "", err);
	if (!thorough)
		return 0;
	if (acked != transfer->acked_packets)
		transfer->changed_ms = wall_ms();
	transfer->acked_packets = acked;
	/* ib_write_bw asks for seven retries, which rxe takes to mean for ever. */
	if (wall_ms() - transfer->changed_ms > TRIES * transfer->timeout_ms)
		return record_flows(perftest, transfer, traffic, FLOW_FAILED, "retry_exceeded",
				    err);
	return check_ends(perftest, transfer, err);
}

/* The programs' own verdict is a check on the NIC's count of acknowledgements. */
static int await_exit(struct perftest *perftest, struct transfer *transfer, struct error *err)
{
	if (check_ends(perftest, transfer, err))
		return -1;
	if (!transfer->client.process.pid && !transfer->server.process.pid)
		enter_stage(transfer, TRANSFER_ENDED);
	else if (wall_ms() - transfer->changed_ms > CLOSE_TIMEOUT_MS)
		return fail(err,
			    "%s: ib_write_bw on %s had all its data acknowledged, but did not end",
			    transfer->plan->workload->place,
			    perftest->lab->nodes[transfer->plan->from].name);
	return 0;
}

int perftest_advance(struct perftest *perftest, struct traffic *traffic, struct error *err)
{
	bool thorough = is_time_to_check(perftest);

	for_each_transfer(transfer, perftest) {
		if (transfer->stage == TRANSFER_HELD &&
		    transfer->plan->workload->start_ps <= perftest->tables->clock->now_ps)
			release(perftest, transfer);
		if (transfer->stage == TRANSFER_SENDING &&
		    follow(perftest, transfer, traffic, thorough, err))
			return -1;
		if (transfer->stage == TRANSFER_CLOSING && thorough &&
		    await_exit(perftest, transfer, err))
			return -1;
	}
	return 0;
}

bool perftest_done(const struct perftest *perftest)
{
	for_each_transfer(transfer, perftest)
		if (transfer->stage < TRANSFER_CLOSING)
			return false;
	return true;
}

double perftest_share_done(const struct perftest *perftest)
{
	double done = 0, all = 0;

	for_each_transfer(transfer, perftest) {
		u64 packets = transfer->plan->packets * transfer->plan->workload->qps;

		all += (double)packets;
		done += (double)(transfer->stage < TRANSFER_CLOSING ? transfer->acked_packets
								    : packets);
	}
	return all > 0 ? done / all : 1;
}

int perftest_stop(struct perftest *perftest, struct traffic *traffic, struct error *err)
{
	for_each_transfer(transfer, perftest) {
		if (transfer->stage == TRANSFER_SENDING &&
		    record_flows(perftest, transfer, traffic, FLOW_UNFINISHED, "", err))
			return -1;
		while (transfer->stage == TRANSFER_CLOSING) {
			process_wait(transfer->client.process.pid ? &transfer->client.process
								  : &transfer->server.process,
				     CHECK_EVERY_MS);
			if (await_exit(perftest, transfer, err))
				return -1;
		}
		enter_stage(transfer, TRANSFER_ENDED);
	}
	return 0;
}
