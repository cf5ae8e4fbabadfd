// SPDX-License-Identifier: MIT
/*
 * Decides which phases are played. A phase takes the time that it took before in the same company,
 * which is the kinds of phase that shared a link with it. Until that time is known well enough it
 * is learning: it is played, and so is whatever it meets, for as long as they meet.
 */
#include <math.h>

#include "base/memory.h"
#include "model/fast/repeats.h"

/* A piece is played for this many times what its neighbours have to send. */
#define PIECE_MARGIN 2

struct memo *turn_memo(const struct turn *turn, u64 company)
{
	const struct footprint *footprint = &turn->routine->footprint;
	u64 own = company & (BY_HASH | THROTTLED) ? footprint->carriers[0].qp : 0;
	struct repeats *repeats = turn->repeats;
	void **place = keyed_place(&repeats->known, mix64(mix64(footprint->shape + own) ^ company));

	if (!*place)
		*ARRAY_APPEND(repeats->memos, repeats->memo_count) = *place =
			xcalloc(1, sizeof(struct memo));
	return *place;
}

struct memo *turn_trusted_memo(const struct turn *turn, u64 company)
{
	struct memo *memo = turn_memo(turn, company);

	return (!company && memo_is_plain(memo)) || memo_is_trusted(memo, turn->routine->period_ps)
		       ? memo
		       : NULL;
}

static u64 present_company(const struct turn *turn)
{
	u64 company = turn->run.company & THROTTLED;

	FOR_EACH_NEIGHBOUR(neighbour, turn)
		company |= neighbour->turn->routine->company_bit |
			   (neighbour->between_switches ? BY_HASH : 0);
	return company;
}

void turn_ask_review(struct turn *turn)
{
	if (!turn->review.place)
		timers_set(&turn->repeats->traffic->timers, &turn->review, now_ps(turn->repeats));
}

void turn_review_neighbours(struct turn *turn)
{
	FOR_EACH_NEIGHBOUR(neighbour, turn)
		turn_ask_review(neighbour->turn);
}

void turn_halt(struct turn *turn)
{
	struct repeats *repeats = turn->repeats;
	struct turn_run *run = &turn->run;
	u64 at_ps = now_ps(repeats);

	if (run->state != TURN_SPARED && run->state != TURN_FOLLOWING)
		return;
	if (on_network(turn)) {
		fast_stir(repeats->fast);
		turn_credit(turn, &repeats->tally, at_ps);
		if (at_ps > run->since_ps)
			fast_note_stretch(repeats->fast, run->since_ps, at_ps);
	}
	run->left = 1 - turn_share_done(turn, at_ps);
	run->changed_memo |= run->state == TURN_SPARED && run->left < 1;
	run->state = TURN_UNDECIDED;
	timers_cancel(&repeats->traffic->timers, &turn->end);
}

static void spare(struct turn *turn, struct memo *memo, bool whole)
{
	struct turn_run *run = &turn->run;
	u64 took_ps = memo_sample(memo, turn->routine->runs)->took_ps;

	run->state = TURN_SPARED;
	run->memo = memo;
	run->since_ps = now_ps(turn->repeats);
	run->end_ps = whole ? max_u64(run->begun_ps + took_ps, run->since_ps)
			    : run->since_ps + (u64)(run->left * (double)took_ps);
	timers_set(&turn->repeats->traffic->timers, &turn->end, run->end_ps);
	FOR_EACH_NEIGHBOUR(neighbour, turn)
		neighbour->turn->run.impure |= neighbour->turn->run.state == TURN_PLAYING;
	if (on_network(turn))
		fast_stir(turn->repeats->fast);
}

void turn_dismiss_followers(struct turn *leader, struct memo *memo)
{
	struct turn *turn;

	if (!leader->run.leads)
		return;
	leader->run.leads = false;
	LIST_FOREACH(turn, &leader->repeats->active, active) {
		if (turn->run.state != TURN_FOLLOWING || turn->run.leader != leader)
			continue;
		turn_halt(turn);
		turn->run.memo = memo;
		turn_ask_review(turn);
	}
}

static bool follow(struct turn *turn)
{
	struct turn *leader = turn_memo(turn, 0)->leader;

	if (turn->run.company || turn->run.played || !leader || leader->run.company ||
	    leader->run.begun_ps > turn->run.begun_ps)
		return false;
	turn->run.state = TURN_FOLLOWING;
	turn->run.since_ps = now_ps(turn->repeats);
	turn->run.leader = leader;
	leader->run.leads = true;
	fast_stir(turn->repeats->fast);
	return true;
}

/* Flows have no footprints, so nothing that might meet one is measured or spared. */
static bool is_unforeseeable(const struct turn *turn)
{
	const struct repeats *repeats = turn->repeats;

	return turn->routine->footprint.faulty || turn->routine->era != repeats->era ||
	       (on_network(turn) && (repeats->traffic->loose_flows || repeats->stale_turns));
}

static bool meets_learner(const struct turn *turn)
{
	FOR_EACH_NEIGHBOUR(neighbour, turn)
		if (neighbour->turn->run.state == TURN_PLAYING && neighbour->turn->run.learning)
			return true;
	return false;
}

/* A long phase that is known when alone is played only while short ones pass through it. */
static double piece_to_play(const struct turn *turn)
{
	double share = 0;

	FOR_EACH_NEIGHBOUR(neighbour, turn)
		share = fmax(share, PIECE_MARGIN *
					    neighbour->turn->routine->footprint.heaviest_bytes /
					    turn->routine->footprint.heaviest_bytes);
	return share && share < turn->run.left / 2 && !turn->run.unforeseeable &&
			       turn_trusted_memo(turn, 0)
		       ? share
		       : turn->run.left;
}

static void note_learning(struct turn *turn)
{
	bool learning = turn->run.unforeseeable || !turn_trusted_memo(turn, turn->run.company);

	if (learning && !turn->run.learning)
		turn_review_neighbours(turn);
	turn->run.learning = learning;
	if (turn->run.company || turn->run.unforeseeable)
		turn_dismiss_followers(turn, NULL);
}

static void play(struct turn *turn)
{
	struct repeats *repeats = turn->repeats;
	struct turn_run *run = &turn->run;

	fast_stir(repeats->fast);
	run->state = TURN_PLAYING;
	run->piece = piece_to_play(turn);
	run->learning = false;
	note_learning(turn);
	FOR_EACH_NEIGHBOUR(neighbour, turn)
		run->impure |= !run->learning && neighbour->turn->run.state == TURN_SPARED;
	if (on_network(turn) && !run->company && !run->unforeseeable)
		turn_memo(turn, 0)->leader = turn;
	turn_open_piece(turn, &repeats->tally);
	turn->phase->ops->play(repeats->traffic, turn->phase, run->piece, run->left == 1);
}

/* Gives whether it found a way not to play. */
static bool try_to_spare(struct turn *turn, u64 present, struct memo *taught)
{
	struct turn_run *run = &turn->run;
	struct memo *memo = turn_trusted_memo(turn, run->company) ?: (run->company ? NULL : taught);
	bool whole = memo && !run->played;

	memo = memo ?: turn_trusted_memo(turn, present);
	/* Those that it met last time may be just about to come. */
	if (!memo && !run->played &&
	    (memo = turn_trusted_memo(turn, run->company | turn->routine->last_company)))
		whole = true;
	if (memo)
		spare(turn, memo, whole);
	return memo || follow(turn);
}

void turn_decide(struct turn *turn)
{
	struct turn_run *run = &turn->run;
	u64 present = present_company(turn), before = run->company;
	struct memo *taught = run->state == TURN_UNDECIDED && !run->played ? run->memo : NULL;
	bool must_play;

	run->company |= present;
	run->unforeseeable |= is_unforeseeable(turn);
	must_play = run->unforeseeable || meets_learner(turn);
	if (run->state == TURN_PLAYING)
		note_learning(turn);
	if (run->state == TURN_PLAYING || run->state == TURN_HELD ||
	    (run->state != TURN_UNDECIDED && !must_play && before == run->company &&
	     !(present & ~run->present)))
		return;
	turn_halt(turn);
	run->present = present;
	if (run->left <= 0)
		turn_conclude(turn);
	else if (must_play || !try_to_spare(turn, present, taught))
		play(turn);
}
