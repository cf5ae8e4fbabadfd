// SPDX-License-Identifier: MIT
#include "model/nccl/wire.h"

#include "base/memory.h"

#define CLEARANCE_BYTES 64
/* Their acknowledgements may lag behind the slots. */
#define MOST_CLEARANCES 32

struct wire_qp {
	struct connection connection;
	struct wire *wire;
	u32 delivered, completed;
};

struct wire {
	struct pipe *pipe;
	struct timer posting, handing;
	/* Counts of slices, over all calls. The pipe counts from `first`. */
	u64 first, asked, cleared, posted, delivered, completed;
	u64 busy_since_ps, busy_ps;
	u64 earlier_bytes; /* that it had delivered as the call began; only under `--fast` */
	u32 qp_count;
	struct wire_qp clearance, qps[];
};

#define QP_OF(pointer) CONTAINER_OF(pointer, struct wire_qp, connection)

static struct execution *execution_of(const struct wire *wire)
{
	return wire->pipe->from->execution;
}

/* Each of a host's links gets its own QPs. An entry's `qps` comes before the lab's. */
static u32 qp_count(const struct lab *lab, const struct workload *workload, u32 nic)
{
	return (workload->qps > 1 ? workload->qps : lab->nccl.qps_per_connection) *
	       lab_host_links(lab, nic);
}

void wire_need(struct slot_need *need, const struct workload *workload, const struct group *group,
	       u64 wires)
{
	u32 qps = 0;

	for (u32 i = 0; i < group->ranks.count; i++)
		qps = max_u64(qps, qp_count(group->lab, workload,
					    lab_nic_host(group->lab, group->ranks.nodes[i])));
	connection_need(need, workload, wires * qps, false, 1, (BUFFER_STEPS - 1) / qps + 1);
	connection_need(need, workload, wires, false, 1, MOST_CLEARANCES);
}

static void release(struct wire_qp *qp)
{
	struct execution *execution = execution_of(qp->wire);

	execution->waits++;
	connection_release(execution->traffic, &qp->connection, qp->connection.released + 1);
}

/* When the one thread that serves all of a GPU's connections has dealt with one more message. */
static u64 proxy_done_ps(struct traffic *traffic, u32 host)
{
	u64 *until_ps = &traffic->gpus[host].proxy_until_ps;

	return *until_ps = max_u64(*until_ps, played_ps(traffic)) + traffic->lab->nccl.proxy_ps;
}

static int post(struct traffic *traffic, struct timer *timer, struct error *err)
{
	struct wire *wire = CONTAINER_OF(timer, struct wire, posting);

	(void)err;
	if (wire->posted == wire->delivered)
		wire->busy_since_ps = played_ps(traffic);
	release(&wire->qps[wire->posted++ % wire->qp_count]);
	wire_review(wire);
	return 0;
}

static int hand_over(struct traffic *traffic, struct timer *timer, struct error *err)
{
	struct wire *wire = CONTAINER_OF(timer, struct wire, handing);

	(void)traffic, (void)err;
	wire->pipe->ready++;
	worker_review(wire->pipe->to);
	wire_review(wire);
	return 0;
}

/* A proxy takes the receives of sends in groups, which leaves little to do for each. */
static u64 handed_ps(struct traffic *traffic, const struct wire *wire)
{
	if (execution_of(wire)->plan.algorithm == ALGORITHM_DIRECT)
		return played_ps(traffic);
	return proxy_done_ps(traffic, wire->pipe->to->host);
}

void wire_review(struct wire *wire)
{
	const struct pipe *pipe = wire->pipe;
	const struct execution *execution = execution_of(wire);
	struct traffic *traffic = execution->traffic;
	u64 room = min_u64(pipe->taken + execution->plan.slots, pipe->slices);

	for (; wire->asked < wire->first + room; wire->asked++)
		release(&wire->clearance);
	if (!wire->posting.place &&
	    wire->posted < min_u64(wire->cleared, wire->first + pipe->filled))
		timers_set(&traffic->played_timers, &wire->posting,
			   proxy_done_ps(traffic, wire_nics(wire).from));
	if (!wire->handing.place && wire->first + pipe->ready < wire->delivered)
		timers_set(&traffic->played_timers, &wire->handing, handed_ps(traffic, wire));
}

/* An empty slice still goes, since its receiver waits for it. */
static u64 transfer_bytes(const struct connection *connection, u32 transfer)
{
	const struct wire_qp *qp = QP_OF(connection);
	const struct wire *wire = qp->wire;

	if (qp == &wire->clearance)
		return CLEARANCE_BYTES;

	u64 slice = (u64)transfer * wire->qp_count + (qp - wire->qps) - wire->first;

	return protocol_bytes(execution_of(wire)->plan.protocol,
			      pipe_slice_bytes(wire->pipe, slice))
		       ?: 1;
}

/* Slices count in their order, whichever QP is quicker. */
static void delivered(struct traffic *traffic, struct connection *connection)
{
	struct wire_qp *qp = QP_OF(connection);
	struct wire *wire = qp->wire;

	qp->delivered++;
	wire->cleared = wire->clearance.delivered;
	while (wire->qps[wire->delivered % wire->qp_count].delivered >
	       wire->delivered / wire->qp_count)
		if (++wire->delivered == wire->posted)
			wire->busy_ps += played_ps(traffic) - wire->busy_since_ps;
	wire_review(wire);
}

static int completed(struct traffic *traffic, struct connection *connection,
		     const struct report *report, struct error *err)
{
	struct wire_qp *qp = QP_OF(connection);
	struct wire *wire = qp->wire;

	(void)traffic, (void)report, (void)err;
	qp->completed++;
	while (wire->qps[wire->completed % wire->qp_count].completed >
	       wire->completed / wire->qp_count)
		wire->completed++;
	wire->pipe->freed = wire->completed - wire->first;
	worker_review(wire->pipe->from);
	execution_end_wait(execution_of(wire));
	return 0;
}

static int failed(struct traffic *traffic, struct connection *connection, struct error *err)
{
	const struct lab_node *nodes = traffic->lab->nodes;
	CLEANUP(freep)
	char *why = xasprintf("a QP from %s to %s used up its retries",
			      nodes[connection->pair.from].name, nodes[connection->pair.to].name);

	(void)err;
	play_fail(traffic, connection->play, "retry_exceeded", why);
	return 0;
}

static const struct connection_owner owner = { transfer_bytes, delivered, completed,
					       failed,	       NULL,	  true };

struct wire *wire_new(struct play *play, const struct lab *lab, struct pair nics, u64 entropy)
{
	u32 count = qp_count(lab, play->workload, nics.from);
	struct wire *wire = xcalloc(1, sizeof(*wire) + count * sizeof(*wire->qps));

	wire->qp_count = count;
	wire->posting.fire = post;
	wire->handing.fire = hand_over;
	wire->clearance = (struct wire_qp){ { .owner = &owner, .play = play, .pair = nics }, wire };
	for (u32 i = 0; i < count; i++) {
		wire->qps[i] = wire->clearance;
		wire->qps[i].connection.entropy = random_next(&entropy) | 1;
	}
	wire->clearance.connection.entropy = random_next(&entropy) | 1;
	wire->clearance.connection.pair = (struct pair){ nics.to, nics.from, LAB_NONE };
	return wire;
}

static void attach(struct wire *wire, struct pipe *pipe)
{
	wire->pipe = pipe;
	wire->first = wire->posted;
	/* Opened together, they take their NIC's links in turn. */
	for (u32 i = 0; !wire->first && i < wire->qp_count; i++)
		connection_release(execution_of(wire)->traffic, &wire->qps[i].connection, 0);
}

static u64 delivered_bytes(const struct traffic *traffic, const struct wire *wire)
{
	u64 bytes = 0;

	for (u32 i = 0; i < wire->qp_count; i++)
		bytes +=
			connection_counters(traffic, &wire->qps[i].connection, NULL).received_bytes;
	return bytes;
}

void wire_begin(struct wire *wire, struct pipe *pipe)
{
	const struct traffic *traffic = pipe->from->execution->traffic;

	attach(wire, pipe);
	wire->busy_ps = 0;
	wire->earlier_bytes = traffic->fast ? delivered_bytes(traffic, wire) : 0;
	wire_review(wire);
}

u64 wire_call_bytes(const struct traffic *traffic, const struct wire *wire)
{
	return delivered_bytes(traffic, wire) - wire->earlier_bytes;
}

void wire_survey(struct wire *wire, struct pipe *pipe, u64 bytes, struct footprint *footprint)
{
	attach(wire, pipe);
	for (u32 i = 0; i < wire->qp_count; i++)
		footprint_add_connection(footprint, &wire->qps[i].connection,
					 bytes / wire->qp_count);
}

void wire_watch(const struct wire *wire, struct movers *movers)
{
	for (u32 i = 0; i < wire->qp_count; i++)
		movers_watch(movers, &wire->qps[i].connection);
}

void wire_close(struct traffic *traffic, struct wire *wire)
{
	timers_cancel(&traffic->played_timers, &wire->posting);
	timers_cancel(&traffic->played_timers, &wire->handing);
	connection_close(traffic, &wire->clearance.connection);
	for (u32 i = 0; i < wire->qp_count; i++)
		connection_close(traffic, &wire->qps[i].connection);
}

void wire_add_totals(const struct traffic *traffic, const struct wire *wire,
		     struct job_totals *totals)
{
	job_totals_add(totals, traffic, &wire->clearance.connection);
	for (u32 i = 0; i < wire->qp_count; i++)
		job_totals_add(totals, traffic, &wire->qps[i].connection);
}

struct pair wire_nics(const struct wire *wire)
{
	return wire->qps[0].connection.pair;
}

u64 wire_busy_ps(const struct wire *wire)
{
	return wire->busy_ps;
}
