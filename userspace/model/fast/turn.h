/* SPDX-License-Identifier: MIT */
/* A phase under way, and the books of what has been played of it and what has been left out. */
#pragma once

#include "model/fast/footprint.h"
#include "model/fast/memo.h"

enum turn_state {
	TURN_IDLE,
	TURN_UNDECIDED,
	TURN_PLAYING,
	TURN_SPARED,	/* it goes by a memo */
	TURN_FOLLOWING, /* it goes by another of its shape, which is being played */
	TURN_HELD,	/* it has been played, but too quickly, since its neighbours were not */
};

/* One kind of phase of one owner. */
struct routine {
	u64 kind;
	u32 era; /* of the settings that it was surveyed under; 0 for never */
	struct footprint footprint;
	u64 company_bit;
	u64 begun_ps, period_ps, last_company;
	u32 runs;
};

struct neighbour {
	struct turn *turn;
	bool between_switches; /* where they meet, so it was a hash that brought them together */
};

struct turn {
	struct repeats *repeats;
	struct phase *phase;
	struct routine *routines, *routine;
	u32 routine_count;
	LIST_ENTRY(turn) all, active;
	struct timer review, end;
	struct neighbour *neighbours;
	u32 neighbour_count, neighbour_room;

	/* Of this time round. */
	struct turn_run {
		enum turn_state state;
		u64 company, present; /* the kinds that it has met, and those there at since_ps */
		u64 begun_ps, since_ps, end_ps;
		/* `left` is as of since_ps, and `piece` is the part of it that is being played. */
		double left, piece, played, credited;
		double rate_share, dither;
		bool learning, leads, impure, unforeseeable, changed_memo;
		struct memo *memo;
		struct turn *leader;
		/* Its own part of the tally so far; and the readings as its piece began. */
		double *counts, *readings, delivered_bytes;
	} run;
};

static inline bool on_network(const struct turn *turn)
{
	return turn->routine->footprint.carrier_count;
}

/* How much of it is done by now. */
double turn_share_done(const struct turn *turn, u64 now_ps);
/* Begins and ends the measuring of a piece that is played. */
void turn_open_piece(struct turn *turn, struct tally *tally);
void turn_close_piece(struct turn *turn, struct tally *tally);
/* Credits the counters with what one that is not being played has done by now. */
void turn_credit(struct turn *turn, struct tally *tally, u64 now_ps);
/* Gives what it has shown to a memo. */
void turn_teach(struct turn *turn, struct tally *tally, struct memo *memo, u64 now_ps);
void turn_clear(struct turn *turn);
