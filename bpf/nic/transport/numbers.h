/* SPDX-License-Identifier: MIT */
/* The numbers that both ends of a queue pair read from the wire. */
#pragma once

#include "packet/headers.h"

#define INITIAL_TTL 64

/* The number of the packet that has this PSN, taken to be within half the PSN space of `near`. */
INLINE u32 packet_number(u32 psn, u32 first_psn, u32 near)
{
	return near + ((s32)((psn - first_psn - near) << 8) >> 8);
}

/* Raises a count of packets, if need be, so that it takes in packet `number`. */
INLINE void count_through(u32 *packets, u32 number)
{
	if (!before(number, *packets))
		*packets = number + 1;
}

INLINE u32 packets_for(u32 bytes, u32 mtu_bytes)
{
	return max_u64((bytes + mtu_bytes - 1) / mtu_bytes, 1);
}

/* Each kind of data packet has its opcodes in the order first, middle, last. */
INLINE u8 data_opcode(u8 operation, bool first, bool last)
{
	bool response = operation == OPERATION_READ_RESPONSE;
	u8 base = response			? OP_READ_RESPONSE_FIRST
		  : operation == OPERATION_SEND ? OP_SEND_FIRST
						: OP_WRITE_FIRST;

	if (first && last)
		return response ? OP_READ_RESPONSE_ONLY : base + OP_SEND_ONLY;
	return base + !first + last;
}

INLINE bool opcode_ends_message(u8 opcode)
{
	return opcode_is_in(opcode, BIT(OP_SEND_LAST) | BIT(OP_SEND_ONLY) | BIT(OP_WRITE_LAST) |
					    BIT(OP_WRITE_ONLY) | BIT(OP_READ_REQUEST) |
					    BIT(OP_READ_RESPONSE_LAST) |
					    BIT(OP_READ_RESPONSE_ONLY));
}

INLINE bool opcode_is_read_response(u8 opcode)
{
	return opcode >= OP_READ_RESPONSE_FIRST && opcode <= OP_READ_RESPONSE_ONLY;
}
