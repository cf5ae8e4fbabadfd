// SPDX-License-Identifier: MIT
/* A channel's work on one GPU, and the scale-up links that it shares with the others. */
#include "model/nccl/wire.h"

/* What is left of a scale-up link for data, when GPUs write to each other or through NVLS. */
#define WRITE_SHARE 0.8
#define NVLS_SHARE 0.6
/* A slice is at least this part of a whole one. */
#define LEAST_SLICE_PART 32

/*
 * Of step_time and network_time, for LL, LL128 and Simple. The proportions are those of NCCL's own
 * estimates, in which a Simple ring's step is two slices and NVLS has four stages.
 */
static const struct shares {
	double step[PROTOCOLS], network[PROTOCOLS];
} shares[ALGORITHM_AUTO] = {
	[ALGORITHM_RING] = { { 0.6 / 1.7, 1.9 / 1.7, 1 }, { 2.7 / 7, 4.0 / 7, 1 } },
	[ALGORITHM_TREE] = { { 0.6 / 1.7, 1.25 / 1.7, 4 / 1.7 }, { 2.7 / 7, 4.0 / 7, 1 } },
	[ALGORITHM_NVLS] = { { 0, 0, 25 / 4.0 / 1.7 }, { 0, 0, 20.9 / 14 } },
	[ALGORITHM_DIRECT] = { { 0.6 / 1.7, 0, 1 }, { 2.7 / 7, 0, 0 } },
};
/* Of channel_rate, for user data. */
static const double copy_share[PROTOCOLS] = { 0.25, 120.0 / 128, 1 };

u64 worker_slices(const struct worker *worker, u32 steps)
{
	const struct plan *plan = &worker->execution->plan;

	return ((worker->bytes - 1) / plan->chunk_bytes + 1) * steps * plan->slices;
}

/* Of a sequence that has `steps` steps for each chunk. */
static u32 slice_bytes(const struct worker *worker, u64 slice, u32 steps)
{
	const struct plan *plan = &worker->execution->plan;
	u64 before = slice / ((u64)steps * plan->slices) * plan->chunk_bytes;
	u32 chunk = min_u64(worker->bytes - before, plan->chunk_bytes);

	if (plan->slices == 1)
		return chunk;

	u32 first =
		min_u64(chunk, max_u64((chunk + 1) / 2, plan->chunk_bytes / 2 / LEAST_SLICE_PART));

	return slice % 2 ? chunk - first : first;
}

u32 pipe_slice_bytes(const struct pipe *pipe, u64 slice)
{
	return slice_bytes(pipe->from, slice, max_u64(pipe->from->execution->steps - 1, 1));
}

/* What a worker does with its slice. Round a ring, it first only sends and last only takes. */
struct task {
	u32 bytes;
	u8 ins, outs;
};

static struct task present_task(const struct worker *worker)
{
	const struct execution *execution = worker->execution;
	u32 steps = execution->steps, step = worker->slice / execution->plan.slices % steps;
	bool last = step == steps - 1 || worker->slice + execution->plan.slices >= worker->slices;

	return (struct task){ slice_bytes(worker, worker->slice, steps),
			      steps > 1 && !step ? 0 : worker->ins,
			      steps > 1 && last ? 0 : worker->outs };
}

/* Books one direction of a host's scale-up link, and gives when the bytes have crossed it. */
static u64 cross(const struct worker *worker, u32 host, bool sending, u64 from_ps, double bytes)
{
	struct traffic *traffic = worker->execution->traffic;
	const struct lab_link *link = scale_up_link(traffic->present_lab, host);
	struct gpu_use *use = &traffic->gpus[host];
	u64 *until_ps = sending ? &use->sending_until_ps : &use->receiving_until_ps;

	if (!link->up)
		play_fail(traffic, worker->execution->play, "scale_up_down",
			  "the scale-up link of one of its GPUs is down");
	*until_ps = later_ps(max_u64(*until_ps, played_ps(traffic)),
			     (u64)(bytes * 8 * PS_PER_S / (double)link->speed_bps));
	return later_ps(max_u64(*until_ps, from_ps), link->delay_ps);
}

static u64 write_to(const struct worker *worker, u32 host, u32 bytes)
{
	struct execution *execution = worker->execution;
	double cost = (double)protocol_bytes(execution->plan.protocol, bytes) / WRITE_SHARE;

	if (host == worker->host)
		return 0;
	execution->call->scale_up_bytes += bytes;
	return cross(worker, host, false, cross(worker, worker->host, true, 0, cost), cost);
}

static u64 pass_through_switch(const struct worker *worker, u32 bytes)
{
	const struct server *server = worker->server;
	bool reduces = worker->reach == REACH_REDUCE;
	u64 done_ps = 0;

	for (u32 i = 0; i < server->count; i++)
		done_ps = max_u64(done_ps,
				  cross(worker, server->hosts[i], reduces, 0, bytes / NVLS_SHARE));
	worker->execution->call->scale_up_bytes += (u64)bytes * (server->count - 1);
	return cross(worker, worker->host, !reduces, done_ps, bytes / NVLS_SHARE);
}

u32 pipe_first_stop(const struct lab *lab, const struct pipe *pipe)
{
	if (!pipe->wire)
		return pipe->to->host;
	return wire_nics(pipe->wire).from == lab_nic_host(lab, pipe->from->host)
		       ? pipe->from->host
		       : wire_nics(pipe->wire).from;
}

static bool from_network(const struct worker *worker, struct task task)
{
	for (u32 i = 0; i < task.ins; i++)
		if (worker->in[i]->wire)
			return true;
	return false;
}

/* What a slice takes besides its copying. */
static u64 overhead_ps(const struct worker *worker, struct task task)
{
	const struct nccl_settings *nccl = &worker->execution->traffic->lab->nccl;
	const struct plan *plan = &worker->execution->plan;
	const struct shares *share = &shares[plan->algorithm];
	u64 network_ps = from_network(worker, task) ? nccl->network_ps : 0;

	return (u64)((double)nccl->step_ps * share->step[plan->protocol] +
		     (double)network_ps * share->network[plan->protocol]);
}

static u64 copy_ps(u32 bytes, double bps)
{
	return bps > 0 ? (u64)(8.0 * PS_PER_S * bytes / bps) : 0;
}

static void begin(struct worker *worker, struct task task)
{
	struct execution *execution = worker->execution;
	struct traffic *traffic = execution->traffic;
	const struct nccl_settings *nccl = &traffic->lab->nccl;
	enum nccl_protocol protocol = execution->plan.protocol;
	bool flagged = protocol != PROTOCOL_SIMPLE;
	u64 start_ps = max_u64(played_ps(traffic), worker->free_ps);
	u64 head_ps = start_ps + overhead_ps(worker, task);
	u64 end_ps =
		head_ps + copy_ps(task.bytes, (double)nccl->channel_bps * copy_share[protocol]);

	if (execution->plan.algorithm == ALGORITHM_DIRECT && from_network(worker, task))
		end_ps = max_u64(end_ps, start_ps + copy_ps(task.bytes, (double)nccl->send_bps));
	for (u32 i = 0; i < task.ins; i++)
		end_ps = max_u64(end_ps,
				 worker->in[i]->whole_ps[worker->in[i]->taken % BUFFER_STEPS]);
	for (u32 i = 0; i < task.outs; i++) {
		end_ps = max_u64(end_ps,
				 write_to(worker, pipe_first_stop(traffic->lab, worker->out[i]),
					  task.bytes));
		flagged &= !worker->out[i]->wire;
	}
	if (worker->reach)
		end_ps = max_u64(end_ps, pass_through_switch(worker, task.bytes));
	worker->free_ps = end_ps;
	timers_set(&traffic->played_timers, &worker->timer,
		   flagged && task.outs ? head_ps : end_ps);
}

void worker_review(struct worker *worker)
{
	if (worker->timer.place || worker->slice == worker->slices)
		return;

	struct task task = present_task(worker);

	for (u32 i = 0; i < task.ins; i++)
		if (worker->in[i]->ready == worker->in[i]->taken)
			return;
	for (u32 i = 0; i < task.outs; i++)
		if (worker->out[i]->filled - worker->out[i]->freed >= worker->execution->plan.slots)
			return;
	begin(worker, task);
}

static void take(struct pipe *pipe)
{
	pipe->taken++;
	if (pipe->wire) {
		wire_review(pipe->wire);
		return;
	}
	pipe->freed++;
	worker_review(pipe->from);
}

static void fill(struct pipe *pipe, u32 bytes)
{
	if (pipe->wire) {
		pipe->filled++;
		pipe->from->execution->call->network_bytes += bytes;
		wire_review(pipe->wire);
		return;
	}
	pipe->whole_ps[pipe->filled++ % BUFFER_STEPS] = pipe->from->free_ps;
	pipe->ready++;
	worker_review(pipe->to);
}

static int hand_on(struct traffic *traffic, struct timer *timer, struct error *err)
{
	struct worker *worker = CONTAINER_OF(timer, struct worker, timer);
	struct task task = present_task(worker);

	(void)err;
	for (u32 i = 0; i < task.outs; i++)
		fill(worker->out[i], task.bytes);
	for (u32 i = 0; i < task.ins; i++)
		take(worker->in[i]);
	if (++worker->slice == worker->slices) {
		fast_stir(traffic->fast);
		execution_end_wait(worker->execution);
	}
	worker_review(worker);
	return 0;
}

void worker_start(struct worker *worker, u64 at_ps)
{
	worker->timer.fire = hand_on;
	worker->slices = worker_slices(worker, worker->execution->steps);
	worker->free_ps = at_ps;
	worker->execution->waits++;
	worker_review(worker);
}
