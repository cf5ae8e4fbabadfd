/* SPDX-License-Identifier: MIT */
/* The local route header, the flow control packet, and the envelope that a veth carries them in. */
#pragma once

#include "packet/headers.h"

/* It follows the envelope's Ethernet header. No switch reads it. */
struct envelope {
	__be16 transmission; /* in place of the IP ID, from which reordering is counted */
	__be16 connection;   /* in place of the UDP source port */
	__be32 limit_blocks; /* all of a credit limit, since 12 bits allow only 128 KiB */
};

struct lrh {
	u8 lane_version, level_next;
	__be16 destination, words, source;
};

#define LRH_NEXT_IS_BTH 2
#define FLOW_CONTROL_COUNT_MASK 0xfffU

INLINE void envelope_write(const struct dp_packet *packet, struct dp_head *head)
{
	struct envelope *envelope = head_header(head, ETH_BYTES);

	head_ethernet(head)->type = SWAP16(ETHERTYPE_ENVELOPE);
	if (packet->kind == PACKET_CREDIT) {
		envelope->limit_blocks = SWAP32(packet->credit.limit_blocks);
		return;
	}
	envelope->transmission = SWAP16(packet->ip_id);
	envelope->connection = SWAP16(packet->source_port);
}

/* Operand 0 and FCTBS, then the lane and FCCL. */
INLINE __be32 flow_control_word(const struct dp_packet *packet)
{
	return SWAP32((packet->credit.sent_blocks & FLOW_CONTROL_COUNT_MASK) << 16 |
		      (u32)packet->credit.priority << 12 |
		      (packet->credit.limit_blocks & FLOW_CONTROL_COUNT_MASK));
}

/* A packet keeps its service level where a RoCE packet has its DSCP. */
INLINE void lrh_write(const struct dp_packet *packet, struct lrh *lrh, u8 lane)
{
	lrh->lane_version = lane << 4;
	lrh->level_next = (packet->tos >> 2) << 4 | LRH_NEXT_IS_BTH;
	lrh->destination = SWAP16(packet->destination);
	lrh->words = SWAP16((u32)(packet->bytes - ENVELOPE_BYTES) / 4);
	lrh->source = SWAP16(packet->source);
}

INLINE void flow_control_read(struct dp_packet *packet, struct dp_head *head)
{
	const struct envelope *envelope = head_header(head, ETH_BYTES);
	u32 word = SWAP32(*(const __be32 *)head_header(head, ENVELOPE_BYTES));

	packet->kind = PACKET_CREDIT;
	packet->credit.sent_blocks = word >> 16;
	packet->credit.priority = (word >> 12) % PRIORITIES;
	packet->credit.limit_blocks = (SWAP32(envelope->limit_blocks) & ~FLOW_CONTROL_COUNT_MASK) |
				      (word & FLOW_CONTROL_COUNT_MASK);
}

INLINE void lrh_read(struct dp_frame *frame, struct dp_head *head)
{
	const struct envelope *envelope = head_header(head, ETH_BYTES);
	const struct lrh *lrh = head_header(head, ENVELOPE_BYTES);
	struct dp_packet *packet = &frame->packet;

	frame->priority = (lrh->lane_version >> 4) % PRIORITIES;
	packet->kind = PACKET_ROCE;
	packet->tos = (lrh->level_next >> 4) << 2;
	packet->destination = SWAP16(lrh->destination);
	packet->source = SWAP16(lrh->source);
	packet->ip_id = SWAP16(envelope->transmission);
	packet->source_port = SWAP16(envelope->connection);
	packet->hash = roce_hash(packet->source, packet->destination, packet->source_port);
}
