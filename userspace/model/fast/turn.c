// SPDX-License-Identifier: MIT
#include "model/fast/turn.h"

#include <math.h>
#include <stdlib.h>

#include "base/each.h"
#include "base/memory.h"

static const struct footprint *footprint_of(const struct turn *turn)
{
	return &turn->routine->footprint;
}

static double piece_share_done(const struct turn *turn)
{
	const struct footprint *footprint = footprint_of(turn);
	double moved = -turn->run.delivered_bytes, all = 0;

	FOR_EACH_OF(carrier, footprint->carriers, footprint->carrier_count) {
		moved += (double)footprint->fast->tables->responders[carrier->qp].received_bytes;
		all += (double)carrier->bytes;
	}
	return all ? moved / all : 0;
}

/* A follower began no sooner than its leader, and goes at its mean pace. */
static double lag(const struct turn *turn, u64 now_ps)
{
	u64 leader_ps = now_ps - turn->run.leader->run.begun_ps;

	return leader_ps ? (double)(now_ps - turn->run.begun_ps) / (double)leader_ps : 0;
}

double turn_share_done(const struct turn *turn, u64 now_ps)
{
	const struct turn_run *run = &turn->run;
	double done = 1 - run->left;

	if (run->state == TURN_FOLLOWING)
		return fmax(done, turn_share_done(run->leader, now_ps) * lag(turn, now_ps));
	if (run->state == TURN_PLAYING)
		return done + fmin(piece_share_done(turn), run->piece);
	if (run->state != TURN_SPARED)
		return done;
	return now_ps >= run->end_ps ? 1
				     : done + run->left * (double)(now_ps - run->since_ps) /
						       (double)(run->end_ps - run->since_ps);
}

static void list_counters(struct turn *turn, struct tally *tally, u32 *firsts)
{
	footprint_tally(footprint_of(turn), tally, firsts);
	turn->run.counts = turn->run.counts ?: xcalloc(tally->count, sizeof(double));
}

void turn_open_piece(struct turn *turn, struct tally *tally)
{
	list_counters(turn, tally, NULL);
	turn->run.readings = tally_read_all(tally);
	turn->run.delivered_bytes = 0;
	for (u32 i = 0; i < tally->count; i++)
		if (tally->items[i].kind == TALLY_QP_BYTES)
			turn->run.delivered_bytes += turn->run.readings[i];
}

/* What a shared link counted is divided by the bytes that each put on it. */
static void keep_own_part(const struct turn *turn, const struct tally *tally, double *grown,
			  u32 use, const u32 *firsts)
{
	const struct footprint *footprint = footprint_of(turn);
	double overhead = 1 + (double)ROCE_FRAME_OVERHEAD_BYTES / footprint->workload->mtu_bytes;
	double own = footprint->uses[use].bytes * turn->run.piece * overhead, part = 1;

	for (u32 i = firsts[use]; i < firsts[use + 1]; i++)
		if (tally->items[i].kind == TALLY_SENT_BYTES && grown[i] > own)
			part = own / grown[i];
	for (u32 i = firsts[use]; i < firsts[use + 1]; i++)
		grown[i] *= part;
}

/* Its own counts so far, the piece in play included. The caller frees them. */
static double *counts_with_piece(struct turn *turn, struct tally *tally)
{
	u32 uses = footprint_of(turn)->use_count;
	CLEANUP(freep) u32 *firsts = xcalloc(uses + 1, sizeof(*firsts));
	double *counts;

	list_counters(turn, tally, firsts);
	counts = tally_read_all(tally);
	for (u32 i = 0; i < tally->count; i++)
		counts[i] -= turn->run.readings[i];
	for (u32 use = 0; turn->run.company && use < uses; use++)
		keep_own_part(turn, tally, counts, use, firsts);
	for (u32 i = 0; i < tally->count; i++)
		counts[i] += turn->run.counts[i];
	return counts;
}

void turn_close_piece(struct turn *turn, struct tally *tally)
{
	struct turn_run *run = &turn->run;
	double *counts = counts_with_piece(turn, tally);

	free(run->counts);
	free(run->readings);
	run->counts = counts;
	run->readings = NULL;
	run->played += run->piece;
	run->left = run->piece < run->left ? run->left - run->piece : 0;
	run->state = TURN_UNDECIDED;
}

/* Counters are whole, so chance rounds: a third of a mark each time must not come to none. */
static void credit_up_to(struct turn *turn, const struct tally *tally, u32 item, double count)
{
	double *own = &turn->run.counts[item];

	if (count <= *own)
		return;
	tally_credit(tally, item,
		     (u64)(floor(count + turn->run.dither) - floor(*own + turn->run.dither)));
	*own = count;
}

static void credit_as_leader(struct turn *turn, struct tally *tally, u64 now_ps)
{
	CLEANUP(freep) double *counts = counts_with_piece(turn->run.leader, tally);

	list_counters(turn, tally, NULL);
	for (u32 i = 0; i < tally->count; i++)
		credit_up_to(turn, tally, i, counts[i] * lag(turn, now_ps));
}

void turn_credit(struct turn *turn, struct tally *tally, u64 now_ps)
{
	struct turn_run *run = &turn->run;
	double done = turn_share_done(turn, now_ps);

	if (!on_network(turn) || done <= run->credited)
		return;
	if (run->state == TURN_FOLLOWING) {
		credit_as_leader(turn, tally, now_ps);
	} else if (run->state == TURN_SPARED) {
		/* Where it has followed, the leader's counts stood in for the memo's. */
		bool whole = !run->played && !run->changed_memo;
		double share = done - fmax(run->credited, 1 - run->left);

		list_counters(turn, tally, NULL);
		for (u32 i = 0; i < tally->count; i++)
			credit_up_to(turn, tally, i,
				     whole ? done * run->memo->counts[i]
					   : run->counts[i] + share * run->memo->counts[i]);
	}
	run->credited = done;
}

void turn_teach(struct turn *turn, struct tally *tally, struct memo *memo, u64 now_ps)
{
	struct turn_run *run = &turn->run;
	struct play_sample sample = { now_ps - run->begun_ps, run->rate_share };
	double longest_ps = 0;

	list_counters(turn, tally, NULL);
	sample.congested = footprint_rate_share(footprint_of(turn)) < 1;
	for (u32 i = 0, carrier = 0; i < tally->count; i++) {
		enum tally_kind kind = tally->items[i].kind;

		sample.congested |= kind == TALLY_CONGESTION && run->counts[i];
		sample.troubled |= kind == TALLY_TROUBLE && run->counts[i];
		if (kind == TALLY_QP_BUSY && run->counts[i] > longest_ps) {
			longest_ps = run->counts[i];
			sample.slowest = carrier;
		}
		carrier += kind == TALLY_QP_BUSY;
	}
	memo_add(memo, sample, run->counts, tally->count);
	run->counts = NULL;
}

void turn_clear(struct turn *turn)
{
	free(turn->run.counts);
	free(turn->run.readings);
	turn->run = (struct turn_run){ TURN_IDLE };
}
