/* SPDX-License-Identifier: MIT */
/* Adding, changing and removing a stored frame's outer VLAN tag, which moves all bytes after it. */
#pragma once

#include "core/store.h"
#include "packet/headers.h"

/* The head moves in 16-bit halves, since it is not aligned for more. The tag follows the MACs. */
#define TAG_HALF MAC_BYTES
#define HEAD_HALVES (HEAD_BYTES / 2)
#define CHUNK_WORDS (CHUNK_BYTES / 8)

/* Moves a chunk four bytes on. `carry` enters at its start; gives what left at its end. */
RARE_ROUTINE u32 chunk_shift_on(u32 id, u32 carry)
{
	struct dp_chunk *chunk = chunk_at(id);

	NO_UNROLL
	for (int i = 0; i < CHUNK_WORDS; i++) {
		u64 word = chunk->words[i];

		chunk->words[i] = word << 32 | carry;
		carry = word >> 32;
	}
	return carry;
}

/* Moves a chunk four bytes back, and takes its last four from the next. */
RARE_ROUTINE int chunk_shift_back(u32 id)
{
	struct dp_chunk *chunk = chunk_at(id);
	u64 carry = chunk_at(chunk->next)->words[0];

	NO_UNROLL
	for (int i = CHUNK_WORDS - 1; i >= 0; i--) {
		u64 word = chunk->words[i];

		chunk->words[i] = word >> 32 | carry << 32;
		carry = word;
	}
	return 0;
}

/* Gives a real frame's body the chunks for `bytes`: one more or fewer. 0 if there is no room. */
RARE_ROUTINE int body_resize(u32 id, u32 bytes)
{
	struct dp_frame *frame = frame_at(id);
	u32 had = chunks_for(frame->packet.bytes), needs = chunks_for(bytes);
	u32 kept = min_u64(had, needs), last = 0, rest = frame->body;

	if (had == needs || frame->flags & FRAME_BUILT)
		return 1;
	if (needs > had && !store_has(&CLOCK->chunks, 1))
		return 0;
	NO_UNROLL
	for (u32 i = 0; i < MAX_CHUNKS && i < kept; i++) {
		last = rest;
		rest = chunk_at(last)->next;
	}
	rest = needs > had ? chunk_clone(0) : body_free(rest);
	if (last)
		chunk_at(last)->next = rest;
	else
		frame->body = rest;
	return 1;
}

INLINE void packet_resize(struct dp_packet *packet, int change_bytes)
{
	packet->flags ^= PACKET_TAGGED;
	packet->bytes += change_bytes;
	packet->ip_offset += change_bytes;
}

RARE_ROUTINE int tag_push(u32 id)
{
	struct dp_frame *frame = frame_at(id);
	u16 *halves = (u16 *)head_at(id)->bytes;
	u32 carry = (u32)halves[HEAD_HALVES - 1] << 16 | halves[HEAD_HALVES - 2], chunk;

	if (!body_resize(id, frame->packet.bytes + VLAN_BYTES))
		return 0;
	NO_UNROLL
	for (int i = HEAD_HALVES - 1; i >= TAG_HALF + 2; i--)
		halves[i] = halves[i - 2];
	halves[TAG_HALF] = SWAP16(ETHERTYPE_8021Q);
	chunk = frame_body(frame);
	NO_UNROLL
	for (int i = 0; i < MAX_CHUNKS && chunk; i++) {
		carry = chunk_shift_on(chunk, carry);
		chunk = chunk_at(chunk)->next;
	}
	packet_resize(&frame->packet, VLAN_BYTES);
	frame->packet.vlan_tci = frame->priority << PCP_SHIFT;
	return 1;
}

RARE_ROUTINE int tag_pop(u32 id)
{
	struct dp_frame *frame = frame_at(id);
	u16 *halves = (u16 *)head_at(id)->bytes;
	u32 chunk = frame_body(frame), carry = chunk_at(chunk)->words[0];

	NO_UNROLL
	for (int i = TAG_HALF; i < HEAD_HALVES - 2; i++)
		halves[i] = halves[i + 2];
	halves[HEAD_HALVES - 2] = carry;
	halves[HEAD_HALVES - 1] = carry >> 16;
	NO_UNROLL
	for (int i = 0; i < MAX_CHUNKS && chunk; i++) {
		chunk_shift_back(chunk);
		chunk = chunk_at(chunk)->next;
	}
	body_resize(id, frame->packet.bytes - VLAN_BYTES);
	packet_resize(&frame->packet, -VLAN_BYTES);
	return 1;
}

INLINE u32 packet_vlan(const struct dp_packet *packet)
{
	return packet->flags & PACKET_TAGGED ? packet->vlan_tci & VLAN_ID_MASK : 0;
}

/* VLAN 0 means no tag. A tag keeps its PCP, and a new one takes the frame's priority. */
INLINE bool frame_retag(u32 id, u32 vlan)
{
	struct dp_packet *packet = &frame_at(id)->packet;

	if (!vlan)
		return !(packet->flags & PACKET_TAGGED) || tag_pop(id);
	if (!(packet->flags & PACKET_TAGGED) && !tag_push(id))
		return false;
	packet->vlan_tci = (packet->vlan_tci & ~VLAN_ID_MASK) | vlan;
	head_ethernet(head_at(id))->tci = SWAP16(packet->vlan_tci);
	return true;
}
