// SPDX-License-Identifier: MIT
/* Takes each phase from its beginning to its end. How much of it is played is for choice.c. */
#include "model/fast/repeats.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

static u64 company_bit(struct repeats *repeats, u64 kind)
{
	u32 i = 0;

	while (i < repeats->kind_count && repeats->kinds[i] != kind)
		i++;
	if (i == repeats->kind_count && i < KIND_BITS)
		*ARRAY_APPEND(repeats->kinds, repeats->kind_count) = kind;
	return 1ULL << (i < KIND_BITS ? i : mix64(kind) % KIND_BITS);
}

static int set_out(struct turn *turn, struct error *err)
{
	struct repeats *repeats = turn->repeats;
	struct routine *routine = turn->routine;
	struct turn_run *run = &turn->run;

	if (routine->era != repeats->era) {
		footprint_release(&routine->footprint);
		routine->era = repeats->era;
		if (footprint_survey(&routine->footprint, repeats->fast, turn->phase, routine->kind,
				     repeats->places, err))
			return -1;
		routine->company_bit =
			company_bit(repeats, routine->kind ^ mix64(turn->phase->play->number));
	}
	*run = (struct turn_run){ TURN_UNDECIDED, .begun_ps = now_ps(repeats), .left = 1 };
	run->rate_share = footprint_rate_share(&routine->footprint);
	run->dither = ldexp((double)(random_next(&repeats->random) >> 44), -20);
	if (run->rate_share < 1 && memo_is_plain(turn_memo(turn, 0)))
		run->company = THROTTLED;
	routine->period_ps = routine->runs++ ? run->begun_ps - routine->begun_ps : 0;
	routine->begun_ps = run->begun_ps;
	if (on_network(turn))
		LIST_INSERT_HEAD(&repeats->active, turn, active);
	neighbours_enter(repeats->users, turn);
	turn_review_neighbours(turn);
	turn_ask_review(turn);
	return 0;
}

static int on_review(struct traffic *traffic, struct timer *timer, struct error *err)
{
	struct turn *turn = CONTAINER_OF(timer, struct turn, review);

	(void)traffic;
	if (turn->run.state == TURN_IDLE)
		return set_out(turn, err);
	turn_decide(turn);
	return 0;
}

static void stop_leading(struct turn *turn, struct memo *taught)
{
	struct memo *alone = on_network(turn) ? turn_memo(turn, 0) : NULL;

	turn_dismiss_followers(turn, taught);
	if (alone && alone->leader == turn)
		alone->leader = NULL;
}

static void withdraw(struct turn *turn)
{
	struct repeats *repeats = turn->repeats;

	timers_cancel(&repeats->traffic->timers, &turn->review);
	timers_cancel(&repeats->traffic->timers, &turn->end);
	if (turn->run.state == TURN_IDLE)
		return;
	if (on_network(turn)) {
		LIST_REMOVE(turn, active);
		repeats->stale_turns -= turn->routine->era != repeats->era;
	}
	neighbours_leave(repeats->users, turn);
	turn_clear(turn);
}

void turn_conclude(struct turn *turn)
{
	struct repeats *repeats = turn->repeats;
	const struct footprint *footprint = &turn->routine->footprint;
	struct turn_run *run = &turn->run;
	struct phase_outcome outcome = { footprint->network_bytes,
					 footprint->scale_up_bytes,
					 { LAB_NONE, LAB_NONE, LAB_NONE } };

	if (run->played && !run->unforeseeable && !turn_trusted_memo(turn, run->company)) {
		run->memo = turn_memo(turn, run->company);
		turn_teach(turn, &repeats->tally, run->memo, now_ps(repeats));
	}
	if (on_network(turn))
		outcome.slowest =
			footprint->carriers[run->memo ? memo_sample(run->memo, 0)->slowest : 0]
				.ends;
	repeats->fast->played_phases += run->played > 0;
	repeats->fast->repeated_phases += !run->played;
	turn->routine->last_company = run->company & ~THROTTLED;
	withdraw(turn);
	turn->phase->ops->end(repeats->traffic, turn->phase, &outcome);
}

static int on_end(struct traffic *traffic, struct timer *timer, struct error *err)
{
	struct turn *turn = CONTAINER_OF(timer, struct turn, end);

	(void)traffic, (void)err;
	turn_halt(turn);
	turn_conclude(turn);
	return 0;
}

void phase_played(struct traffic *traffic, struct phase *phase)
{
	struct turn *turn = phase->turn;
	struct memo *memo;

	if (!turn) {
		phase->ops->end(traffic, phase, NULL);
		return;
	}
	fast_stir(traffic->fast);
	/* Its followers are dealt with in this instant, but only after it has taught the memo. */
	stop_leading(turn, turn->run.piece == turn->run.left ? turn_memo(turn, 0) : NULL);
	turn_close_piece(turn, &turn->repeats->tally);
	if (turn->run.left > 0) {
		turn_ask_review(turn);
		return;
	}
	memo = turn->run.impure ? turn_trusted_memo(turn, turn->run.company) : NULL;
	if (!memo || turn->run.begun_ps + (u64)memo->mean_ps <= now_ps(turn->repeats)) {
		turn_conclude(turn);
		return;
	}
	turn->run.state = TURN_HELD;
	timers_set(&traffic->timers, &turn->end, turn->run.begun_ps + (u64)memo->mean_ps);
}

void phase_begin(struct traffic *traffic, struct phase *phase, u64 kind)
{
	struct turn *turn = phase->turn;
	u32 i = 0;

	if (!traffic->fast) {
		phase->ops->play(traffic, phase, 1, true);
		return;
	}
	if (!turn) {
		turn = phase->turn = xcalloc(1, sizeof(*turn));
		*turn = (struct turn){ traffic->fast->repeats, phase };
		turn->review = (struct timer){ on_review, .calm = true };
		turn->end = (struct timer){ on_end, .calm = true };
		LIST_INSERT_HEAD(&turn->repeats->all, turn, all);
	}
	while (i < turn->routine_count && turn->routines[i].kind != kind)
		i++;
	if (i == turn->routine_count)
		ARRAY_APPEND(turn->routines, turn->routine_count)->kind = kind;
	turn->routine = &turn->routines[i];
	turn_ask_review(turn);
}

static void turn_free(struct turn *turn)
{
	LIST_REMOVE(turn, all);
	turn_clear(turn);
	for (u32 i = 0; i < turn->routine_count; i++)
		footprint_release(&turn->routines[i].footprint);
	turn->phase->turn = NULL;
	free(turn->routines);
	free(turn->neighbours);
	free(turn);
}

void phase_close(struct traffic *traffic, struct phase *phase)
{
	struct turn *turn = phase->turn;

	if (!turn)
		return;
	fast_stir(traffic->fast);
	if (turn->run.state == TURN_PLAYING)
		stop_leading(turn, NULL);
	turn_halt(turn);
	withdraw(turn);
	turn_free(turn);
}

struct repeats *repeats_new(struct fast *fast)
{
	struct repeats *repeats = xcalloc(1, sizeof(*repeats));
	u32 resources = footprint_resource_count(fast->agent->lab);

	*repeats = (struct repeats){ fast, fast->agent->traffic, 1, .tally = { fast } };
	repeats->users = xcalloc(resources, sizeof(*repeats->users));
	repeats->places = xcalloc(resources, sizeof(*repeats->places));
	return repeats;
}

static void forget_memos(struct repeats *repeats)
{
	keyed_clear(&repeats->known);
	while (repeats->memo_count)
		memo_free(repeats->memos[--repeats->memo_count]);
}

void repeats_free(struct repeats *repeats)
{
	for (struct turn *turn = LIST_FIRST(&repeats->all), *next; turn; turn = next) {
		next = LIST_NEXT(turn, all);
		turn_free(turn);
	}
	for (u32 i = 0; i < footprint_resource_count(repeats->fast->agent->lab); i++)
		free(repeats->users[i].turns);
	forget_memos(repeats);
	free(repeats->memos);
	tally_release(&repeats->tally);
	free(repeats->users);
	free(repeats->places);
	free(repeats->kinds);
	free(repeats);
}

void repeats_settle(struct repeats *repeats)
{
	struct turn *turn;

	LIST_FOREACH(turn, &repeats->active, active)
		if (turn->run.state == TURN_SPARED || turn->run.state == TURN_FOLLOWING)
			turn_credit(turn, &repeats->tally, now_ps(repeats));
}

void repeats_review_all(struct repeats *repeats)
{
	struct turn *turn;

	LIST_FOREACH(turn, &repeats->active, active)
		turn_ask_review(turn);
}

void repeats_forget(struct repeats *repeats)
{
	struct turn *turn;

	repeats->era++;
	repeats->stale_turns = 0;
	LIST_FOREACH(turn, &repeats->all, all) {
		if (turn->run.state == TURN_IDLE)
			continue;
		turn_halt(turn);
		turn->run.memo = NULL;
		repeats->stale_turns += on_network(turn);
		turn_ask_review(turn);
	}
	forget_memos(repeats);
}

bool repeats_spare_link(const struct repeats *repeats, u32 port)
{
	const struct users *users = repeats->users;

	for (u32 i = 0; port < repeats->fast->agent->lab->port_count && i < users[port].count; i++)
		if (users[port].turns[i]->run.state != TURN_PLAYING)
			return true;
	return false;
}
