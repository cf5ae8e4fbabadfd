// SPDX-License-Identifier: MIT
#include "base/keyed.h"

#include <search.h>
#include <stdlib.h>

#include "base/compare.h"
#include "base/memory.h"

struct slot {
	u64 key;
	void *item;
};

static int by_key(const void *left, const void *right)
{
	const struct slot *a = left, *b = right;

	return COMPARE(a->key, b->key);
}

void **keyed_place(struct keyed *keyed, u64 key)
{
	struct slot wanted = { key }, **found = tfind(&wanted, &keyed->root, by_key), *slot;

	if (found)
		return &(*found)->item;
	slot = xcalloc(1, sizeof(*slot));
	slot->key = key;
	if (!tsearch(slot, &keyed->root, by_key))
		abort();
	return &slot->item;
}

void keyed_clear(struct keyed *keyed)
{
	tdestroy(keyed->root, free);
	keyed->root = NULL;
}
