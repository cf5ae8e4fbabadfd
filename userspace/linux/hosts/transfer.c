// SPDX-License-Identifier: MIT
#include "linux/hosts/transfer.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rocelab/clock.h>

#include "base/memory.h"
#include "base/units.h"
#include "lab/topology/address.h"
#include "linux/hosts/perftest.h"
#include "linux/hosts/rxe.h"
#include "model/traffic/pairs.h"

/* ib_write_bw's own bounds. */
#define MIN_MESSAGES 5
#define MAX_MESSAGES 100000000
/* It allocates two messages for each QP at each end, and a guest is small. */
#define MAX_MESSAGE_SPACE_BYTES (2U << 20)
#define MAX_PROGRAMS_ON_HOST 32
/* A quarter of what a NIC can learn, so that it never has to forget one that is in use. */
#define MAX_QPS_ON_HOST 1024
/* Short messages make short packets. A few do no harm, but a whole flow of them would mislead. */
#define FEW_MESSAGES 16

/*
 * A frame may wait long in its NIC, in wall time, without being lost. Where nothing should be lost,
 * a long timeout costs nothing; elsewhere each lost tail costs one.
 */
#define LOSSLESS_TIMEOUT_MS 60000
#define LOSSY_TIMEOUT_MS 4000

bool perftest_plays(const struct lab *lab, const struct workload *workload)
{
	return workload->from.count &&
	       lab->nodes[workload->from.nodes[0]].host_kind == HOST_SOFT_ROCE;
}

/* All messages have one size, which must divide the flow's. The fewer packets, the better. */
static int split(const struct lab *lab, struct transfer_plan *plan, struct error *err)
{
	const struct workload *workload = plan->workload;
	u64 bytes = workload->size_bytes, mtu = lab->mtu_bytes, unit = MIN_MESSAGES * mtu;
	u64 largest = min_u64(bytes / MIN_MESSAGES,
			      max_u64(MAX_MESSAGE_SPACE_BYTES / workload->qps, mtu));

	for (u64 size = largest; size; size--) {
		u64 packets = bytes / size * ((size + mtu - 1) / mtu);

		if (bytes % size || (plan->packets && packets >= plan->packets))
			continue;
		plan->message_bytes = size;
		plan->messages = bytes / size;
		plan->packets = packets;
	}
	if (plan->packets && plan->messages <= MAX_MESSAGES &&
	    plan->packets <= bytes / mtu * 21 / 20 + FEW_MESSAGES)
		return 0;
	return refuse(
		err,
		"%s: ib_write_bw sends %d or more equal messages, and %llu bytes do not divide "
		"into such messages of mostly full packets; use a size such as %s",
		workload->place, MIN_MESSAGES, bytes,
		spell_bytes((bytes + unit - 1) / unit * unit).text);
}

static int check_host(const struct lab *lab, const struct transfer_plans *plans, u32 host,
		      struct error *err)
{
	const struct lab_node *node = &lab->nodes[host];
	u64 programs = 0, qps = 0, waiting_bytes = 0;

	for (u32 i = 0; i < plans->count; i++) {
		const struct transfer_plan *plan = &plans->all[i];

		if (plan->from != host && plan->to != host)
			continue;
		programs++;
		qps += plan->workload->qps;
		if (plan->from == host)
			waiting_bytes += plan->workload->qps *
					 min_u64(plan->packets, RXE_WINDOW_PACKETS) *
					 max_u64(chunks_for(lab->max_frame_bytes), 1) * CHUNK_BYTES;
		if (programs > MAX_PROGRAMS_ON_HOST || qps > MAX_QPS_ON_HOST)
			return refuse(
				err,
				"%s: %s can take part in at most %d pairs with %d QPs in all; "
				"use fewer, or builtin hosts",
				plan->workload->place, node->name, MAX_PROGRAMS_ON_HOST,
				MAX_QPS_ON_HOST);
		if (waiting_bytes > node->nic.host_buffer_bytes)
			return refuse(err,
				      "%s: the QPs of %s may have %s in flight, and its NIC holds "
				      "%s; use fewer qps, or raise nic.host_buffer",
				      plan->workload->place, node->name,
				      format_bytes(waiting_bytes).text,
				      format_bytes(node->nic.host_buffer_bytes).text);
	}
	return 0;
}

static int plan_workload(const struct lab *lab, u32 number, struct transfer_plans *plans,
			 struct error *err)
{
	struct transfer_plan plan = { .workload = &lab->workloads[number], .number = number };
	CLEANUP(freep) struct pair *pairs = NULL;
	u32 count;

	if (plans->count + workload_pair_count(lab, plan.workload) > BYPASS_PORTS)
		return refuse(err,
			      "%s: soft-RoCE hosts can play at most %d pairs; use builtin hosts",
			      plan.workload->place, BYPASS_PORTS);
	if (split(lab, &plan, err))
		return -1;
	pairs = workload_pairs(lab, plan.workload, number, &count);
	for (u32 i = 0; i < count; i++) {
		plan.from = pairs[i].from;
		plan.to = pairs[i].to;
		*ARRAY_APPEND(plans->all, plans->count) = plan;
	}
	return 0;
}

int transfer_plans_make(const struct lab *lab, struct transfer_plans *plans, struct error *err)
{
	for (u32 i = 0; i < lab->workload_count; i++)
		if (perftest_plays(lab, &lab->workloads[i]) && plan_workload(lab, i, plans, err))
			return -1;
	for (u32 host = 0; host < lab->host_count; host++)
		if (check_host(lab, plans, host, err))
			return -1;
	return 0;
}

void transfer_plans_free(struct transfer_plans *plans)
{
	free(plans->all);
}

int perftest_check(const struct lab *lab, struct error *err)
{
	CLEANUP(transfer_plans_free) struct transfer_plans plans = { 0 };
	CLEANUP(freep) char *program = process_find("ib_write_bw");

	if (transfer_plans_make(lab, &plans, err))
		return -1;
	if (plans.count && !program)
		return fail(err,
			    "traffic between soft-RoCE hosts needs ib_write_bw: apt-get install "
			    "perftest ibverbs-providers");
	return 0;
}

static bool may_lose(const struct lab *lab, u8 priority)
{
	for (const struct lab_link *link = lab->links; link < lab->links + lab->link_count; link++)
		if (!link->up || link->loss > 0 || link->corruption > 0)
			return true;
	for (const struct lab_port *port = lab->ports; port < lab->ports + lab->port_count;
	     port++) {
		const struct class_settings *class = &port->settings.classes[priority];

		if (!class->lossless ||
		    (!class->buffer.headroom_auto && !lab_is_host(lab, port->node)))
			return true;
	}
	return lab->event_count;
}

/* 4.096 microseconds times a power of two. */
u64 transfer_timeout_ms(u32 code)
{
	return (4096ULL << code) / 1000000;
}

u32 transfer_timeout_code(const struct lab *lab, const struct transfer_plan *plan, double dilation)
{
	double wall_ms_per_ps = dilation / PS_PER_MS;
	u64 least_ms =
		may_lose(lab, plan->workload->priority) ? LOSSY_TIMEOUT_MS : LOSSLESS_TIMEOUT_MS;
	/* The timer runs while the first packets await the start, and the clock may lag. */
	u64 waiting_ms = (u64)(2 * (double)plan->workload->start_ps * wall_ms_per_ps);
	u32 code = 1;

	while (code < MAX_TIMEOUT_CODE && transfer_timeout_ms(code) < least_ms + waiting_ms)
		code++;
	return code;
}

static struct phrase number_word(u64 number)
{
	struct phrase word;

	snprintf(word.text, sizeof(word.text), "%llu", number);
	return word;
}

int transfer_start_end(struct transfer_end *end, const struct lab *lab, struct hosts *hosts,
		       const struct transfer_plan *plan, u32 tcp_port, bool client,
		       struct error *err)
{
	const struct workload *workload = plan->workload;
	u32 host = client ? plan->from : plan->to;
	struct lab_prefix address = address_in_subnet(plan->to, false, SUBNET_HOST);
	struct address_text server = address_format(&address, false);
	struct phrase port = number_word(tcp_port), mtu = number_word(lab->mtu_bytes);
	struct phrase size = number_word(plan->message_bytes), count = number_word(plan->messages);
	struct phrase qps = number_word(workload->qps);
	struct phrase class =
		number_word(workload->dscp << 2 | (workload->ecn_capable ? ECN_ECT0 : 0));
	struct phrase timeout =
		number_word(transfer_timeout_code(lab, plan, hosts_dilation(hosts, lab)));
	/* It has no events for WRITEs, and so spins. A guest's one CPU must go to rxe first. */
	const char *niceness = hosts->all[host].in_guest ? "19" : "0";

	transfer_stop_end(end);
	end->output = memfd_create("ib_write_bw", MFD_CLOEXEC);
	if (end->output < 0)
		return fail_errno(err, "cannot make a file for the output of ib_write_bw");
	return host_start(hosts, host,
			  WORDS("nice", "-n", niceness, "ib_write_bw", "--CPU-freq", "--noPeak",
				"-d", hosts->all[host].rdma_device, "-x", RXE_IPV4_GID_INDEX, "-p",
				port.text, "-m", mtu.text, "-s", size.text, "-n", count.text, "-q",
				qps.text, "-u", timeout.text, "--tclass", class.text,
				client ? server.text : NULL),
			  end->output, &end->process, err);
}

void transfer_stop_end(struct transfer_end *end)
{
	process_end(&end->process);
	if (end->output > 0)
		close(end->output);
	*end = (struct transfer_end){ 0 };
}
