/* SPDX-License-Identifier: MIT */
/* Which phases under way share a link. */
#pragma once

#include "base/each.h"
#include "model/fast/turn.h"

/* The phases under way on one resource. */
struct users {
	struct turn **turns;
	u32 count, room;
};

/* `users` has an entry for each resource. */
void neighbours_enter(struct users *users, struct turn *turn);
void neighbours_leave(struct users *users, struct turn *turn);

#define FOR_EACH_NEIGHBOUR(each, turn)                                                             \
	FOR_EACH_OF(each, (turn)->neighbours, (turn)->neighbour_count)
