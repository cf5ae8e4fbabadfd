// SPDX-License-Identifier: MIT
#include "base/order.h"

#include <stdlib.h>

#include "base/memory.h"

enum mark {
	UNSEEN,
	ON_PATH,
	PLACED
};

struct visit {
	u32 item, nth;
};

static void keep_cycle(struct order *order, const struct visit *path, u32 depth, u32 first)
{
	u32 at = depth - 1;

	while (path[at].item != first)
		at--;
	order->cycle = true;
	for (order->count = 0; at < depth; at++)
		order->items[order->count++] = path[at].item;
}

/* Depth first, with a stack of its own: a chain may be millions long. */
struct order order_find(u32 count, order_awaited *awaited, const void *context)
{
	struct order order = { xcalloc(count, sizeof(*order.items)) };
	CLEANUP(freep) struct visit *path = xcalloc(count, sizeof(*path));
	CLEANUP(freep) u8 *marks = xcalloc(count, sizeof(*marks));

	for (u32 root = 0; root < count; root++) {
		path[0] = (struct visit){ root };
		for (u32 depth = marks[root] == UNSEEN; depth;) {
			struct visit *top = &path[depth - 1];
			u32 next = awaited(context, top->item, top->nth++);

			marks[top->item] = ON_PATH;
			if (next == ORDER_END) {
				marks[top->item] = PLACED;
				order.items[order.count++] = top->item;
				depth--;
			} else if (marks[next] == UNSEEN) {
				path[depth++] = (struct visit){ next };
			} else if (marks[next] == ON_PATH) {
				keep_cycle(&order, path, depth, next);
				return order;
			}
		}
	}
	return order;
}

void order_free(struct order *order)
{
	free(order->items);
}
