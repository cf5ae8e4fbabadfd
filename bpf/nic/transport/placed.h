/* SPDX-License-Identifier: MIT */
/* A receiving end that tolerates reordering: the packets beyond a gap, and NAKs for the gaps. */
#pragma once

#include "nic/transport/answer.h"

/* Bounds the work of one event. The rest follows at once, from the responder's timer. */
#define PLACED_STEPS 32

RARE_ROUTINE int placed_clear(u32 slot)
{
	struct dp_placed *record = placed_at(slot);

	NO_UNROLL
	for (u32 i = 0; i < ARRAY_SIZE(record->words); i++)
		record->words[bounded(i, ARRAY_SIZE(record->words))] = (struct dp_placed_word){ 0 };
	return 0;
}

INLINE struct dp_placed_word *placed_word(u32 slot, u32 number)
{
	return &placed_at(slot)->words[bounded(number / 64, REORDER_PACKETS / 64)];
}

INLINE u64 placed_bit(u32 number)
{
	return 1ULL << number % 64;
}

/* Steps over the expected packet if it has been placed. Returns whether it had. */
ROUTINE int placed_take(u32 slot)
{
	struct dp_responder *responder = responder_at(slot);
	struct dp_placed_word *word = placed_word(slot, responder->expected_packet);
	u64 bit = placed_bit(responder->expected_packet);

	if (!(word->came & bit))
		return false;
	responder_advance(slot, responder, word->last & bit);
	word->came &= ~bit;
	word->last &= ~bit;
	return true;
}

/* Moves on over what is placed. Returns whether to acknowledge, as often as the sender asked. */
ROUTINE int responder_catch_up(u32 slot)
{
	struct dp_responder *responder = responder_at(slot);
	u32 old_msn = responder->msn, unacked;
	int steps = 0;

	NO_UNROLL
	while (steps < PLACED_STEPS && placed_take(slot))
		steps++;
	if (steps == PLACED_STEPS)
		timer_set(responder_timer(slot), CLOCK->now_ps);
	unacked = responder->expected_packet - responder->acked_packets;
	return unacked && before(responder->acked_packets, responder->ack_owed_packets) &&
	       (!before(responder->expected_packet, responder->ack_owed_packets) ||
		old_msn != responder->msn ||
		(unacked >= nic_of(responder->port)->settings.ack_every && !responder->multipath));
}

/* Whatever is missing now counts as lost if it is still missing when the timeout is over. */
ROUTINE int responder_watch_gaps(u32 slot)
{
	struct dp_responder *responder = responder_at(slot);

	if (before(responder->naked_packets, responder->expected_packet))
		responder->naked_packets = responder->expected_packet;
	if (!responder->watching && before(responder->naked_packets, responder->seen_packets)) {
		responder->watching = true;
		responder->overdue_packets = responder->seen_packets;
		responder->overdue_ps =
			CLOCK->now_ps + nic_of(responder->port)->settings.reorder_timeout_ps;
	}
	if (responder->watching)
		timer_no_later_than(responder_timer(slot),
				    max_u64(responder->overdue_ps, CLOCK->now_ps));
	return 0;
}

/* Looks at one overdue packet. */
INLINE void responder_nak_overdue(u32 slot, struct dp_responder *responder)
{
	u32 number = responder->naked_packets;
	struct dp_placed_word *word;

	if (before(number, responder->expected_packet))
		number = responder->expected_packet;
	responder->watching = before(number, responder->overdue_packets);
	if (!responder->watching)
		return;
	responder->naked_packets = number + 1;
	word = placed_word(slot, number);
	/* A trimmed one may still await its turn at the sender, so it is passed over once. */
	if (!((word->came | word->last) & placed_bit(number)))
		responder_answer(slot, SYNDROME_NAK_SEQUENCE, number, 0);
	word->last &= word->came | ~placed_bit(number);
}

RARE_ROUTINE int responder_on_timer(u32 slot)
{
	struct dp_responder *responder = responder_at(slot);

	timer_set(responder_timer(slot), NEVER_PS);
	if (responder_catch_up(slot))
		responder_ack(slot, responder, 0);
	if (responder->watching && responder->overdue_ps <= CLOCK->now_ps)
		responder_nak_overdue(slot, responder);
	return responder_watch_gaps(slot);
}

/* Returns whether the packet is a duplicate. */
ROUTINE int responder_place(u32 slot, u32 number, u32 payload_bytes, u32 wants_ack, u32 last)
{
	struct dp_responder *responder = responder_at(slot);
	struct dp_nic *nic = nic_of(responder->port);
	struct dp_placed_word *word = placed_word(slot, number);

	if (before(number, responder->expected_packet) || word->came & placed_bit(number)) {
		nic->counters.duplicate_request++;
		/* The newest packet again is a probe: our NAKs or their answers were lost. */
		if (number + 1 == responder->seen_packets)
			responder->naked_packets = responder->expected_packet;
		return true;
	}
	word->came |= placed_bit(number);
	word->last = last ? word->last | placed_bit(number) : word->last & ~placed_bit(number);
	nic->counters.out_of_sequence += number != responder->expected_packet;
	responder_accept(responder, nic, payload_bytes);
	count_through(&responder->seen_packets, number);
	if (wants_ack)
		count_through(&responder->ack_owed_packets, number);
	return false;
}
