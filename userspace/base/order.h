/* SPDX-License-Identifier: MIT */
/* Puts things that wait for each other in an order in which they can be done. */
#pragma once

#include <rocelab/types.h>

#define ORDER_END 0xffffffffU

/* The `nth` thing that `item` waits for, or ORDER_END after the last. */
typedef u32 order_awaited(const void *context, u32 item, u32 nth);

struct order {
	u32 *items; /* to be freed */
	u32 count;
	/* Then `items` are one cycle: each waits for the next, and the last for the first. */
	bool cycle;
};

/* Things 0 to `count` - 1 keep their order, except that what one waits for is moved before it. */
struct order order_find(u32 count, order_awaited *awaited, const void *context);
void order_free(struct order *order);
