// SPDX-License-Identifier: MIT
#include "model/traffic/slots.h"

#include <stdlib.h>

#include "base/memory.h"

/*
 * A freed QP slot waits behind this many others. That keeps the slots in use few enough for the
 * cache, while packets of a slot's earlier users drain before its generation comes round again.
 */
#define RESTING_QPS 256

struct slots *slots_new(struct traffic_capacity capacity)
{
	struct slots *slots = xcalloc(1, sizeof(*slots));

	slots->capacity = capacity;
	slots->qps = xcalloc(capacity.qps, sizeof(*slots->qps));
	slots->messages = xcalloc(capacity.messages, sizeof(*slots->messages));
	slots->unused_qp = slots->unused_message = 1;
	return slots;
}

void slots_free(struct slots *slots)
{
	free(slots->qps);
	free(slots->messages);
	free(slots);
}

struct connection *slots_holder(const struct slots *slots, u32 qp)
{
	return qp < slots->capacity.qps ? slots->qps[qp].holder : NULL;
}

struct connection *slots_holder_since(const struct slots *slots, u32 qp, u64 time_ps)
{
	return slots->qps[qp].freed_ps < max_u64(time_ps, 1) ? slots->qps[qp].holder : NULL;
}

u32 slots_take_qp(struct slots *slots, u64 now_ps)
{
	bool unused = slots->unused_qp < slots->capacity.qps;
	u32 qp = slots->first_free_qp;

	/* A slot freed in this very instant may yet have reports for its last user. */
	if (!slots->free_qps || slots->qps[qp].freed_ps == now_ps ||
	    (unused && slots->free_qps <= RESTING_QPS))
		return unused ? slots->unused_qp++ : 0;
	slots->first_free_qp = slots->qps[qp].next_free;
	slots->free_qps--;
	return qp;
}

void slots_return_qp(struct slots *slots, u32 qp, u64 now_ps)
{
	slots->qps[qp] = (struct qp_slot){ .freed_ps = now_ps };
	if (slots->free_qps++)
		slots->qps[slots->last_free_qp].next_free = qp;
	else
		slots->first_free_qp = qp;
	slots->last_free_qp = qp;
}

u32 slots_take_message(struct slots *slots)
{
	u32 message = slots->free_message;

	if (!message)
		return slots->unused_message < slots->capacity.messages ? slots->unused_message++
									: 0;
	slots->free_message = slots->messages[message].next;
	return message;
}

void slots_return_message(struct slots *slots, u32 message)
{
	slots->messages[message].next = slots->free_message;
	slots->free_message = message;
}
