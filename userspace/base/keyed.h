/* SPDX-License-Identifier: MIT */
/* Items that are found by a number. */
#pragma once

#include <rocelab/types.h>

/* Empty when zeroed. */
struct keyed {
	void *root;
};

/* Where the item of that key is kept. It holds NULL at first, and never moves. */
void **keyed_place(struct keyed *keyed, u64 key);
/* Leaves it empty. The items are not its own. */
void keyed_clear(struct keyed *keyed);
