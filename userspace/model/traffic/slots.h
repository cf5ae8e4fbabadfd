/* SPDX-License-Identifier: MIT */
/* Which of the data plane's QP and message slots are in use, and by whom. Slot 0 means none. */
#pragma once

#include "model/traffic/traffic.h"

struct qp_slot {
	struct connection *holder;
	u64 freed_ps;
	u32 next_free;
	bool stopped; /* closed or failed: the NIC holds none of its messages */
};

struct message_slot {
	u32 next; /* on its leg, or in the free list */
	u32 bytes : 31;
	u32 ends_transfer : 1;
};

struct slots {
	struct traffic_capacity capacity;
	struct qp_slot *qps;
	struct message_slot *messages;
	u32 unused_qp, unused_message; /* these slots and all above have never been used */
	u32 first_free_qp, last_free_qp, free_qps;
	u32 free_message;
};

struct slots *slots_new(struct traffic_capacity capacity);
void slots_free(struct slots *slots);

/* The connection that holds QP slot `qp`, or NULL. */
struct connection *slots_holder(const struct slots *slots, u32 qp);
/* The same, if it held the slot already at `time_ps`. */
struct connection *slots_holder_since(const struct slots *slots, u32 qp, u64 time_ps);

/* Each take gives 0 if none is free. */
u32 slots_take_qp(struct slots *slots, u64 now_ps);
void slots_return_qp(struct slots *slots, u32 qp, u64 now_ps);
u32 slots_take_message(struct slots *slots);
void slots_return_message(struct slots *slots, u32 message);
