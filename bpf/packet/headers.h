/* SPDX-License-Identifier: MIT */
/* Headers as they lie in a frame's head, and arithmetic that the parser and the renderer share. */
#pragma once

#include "core/platform.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the data plane supports little-endian machines only"
#endif

/* Between the wire's byte order and the machine's, either way. */
#define SWAP16(value) __builtin_bswap16(value)
#define SWAP32(value) __builtin_bswap32(value)

struct ethernet {
	u16 destination[3], source[3];
	__be16 type;
	__be16 tci, inner_type; /* if it is tagged */
};

#define VLAN_ID_MASK 0x0fff
#define PCP_SHIFT 13

struct ipv4 {
	u8 version_length, tos;
	__be16 total_bytes, id, fragment;
	u8 ttl, protocol;
	u16 checksum;
	__be32 source, destination;
};

#define IPV4_DONT_FRAGMENT 0x4000
#define IPV4_FRAGMENT_MASK 0x3fff

struct ipv6 {
	__be32 class_label;
	__be16 payload_bytes;
	u8 next_header, hop_limit;
	__be32 source[4], destination[4];
};

#define IPV6_CLASS_SHIFT 20

/* UDP, the BTH, and whichever extension the opcode implies. */
struct transport_headers {
	__be16 source_port, destination_port, udp_bytes, udp_checksum;
	u8 opcode, pad_version;
	__be16 partition;
	__be32 ecn_qp, request_psn;
	union {
		__be32 aeth;
		struct {
			__be32 address[2], key, bytes;
		} reth;
	};
};

#define BTH_MIGRATED 0x40
#define BTH_PAD_SHIFT 4
#define BTH_BECN 0x40000000U
#define BTH_ACK_REQUEST 0x80000000U
#define BTH_SIGNALS_SHIFT 24

struct pfc_header {
	__be16 opcode, vector;
	__be16 quanta[PRIORITIES];
};

struct credit_header {
	__be32 limit_blocks;
	u8 priority;
};

INLINE struct ethernet *head_ethernet(struct dp_head *head)
{
	return (struct ethernet *)head->bytes;
}

/* Both are aligned to 16 bits. */
INLINE void mac_copy(u16 *to, const void *from)
{
	for (int i = 0; i < MAC_BYTES / 2; i++)
		to[i] = ((const u16 *)from)[i];
}

INLINE void ethernet_address(struct ethernet *ethernet, const struct dp_port *port)
{
	mac_copy(ethernet->destination, port->peer_mac);
	mac_copy(ethernet->source, port->mac);
}

/* The header at `offset`. All after Ethernet start two bytes off a multiple of four. */
INLINE void *head_header(struct dp_head *head, u32 offset)
{
	return head->bytes + 2 + 4 * bounded((offset - 2) / 4, HEAD_BYTES / 4);
}

/* 01:80:c2:00:00:01, as three words. */
#define PAUSE_ADDRESS(word) ((word) == 0 ? 0x8001 : (word) == 1 ? 0x00c2 : 0x0100)

/* `set` has a bit for each of some RC opcodes. */
INLINE bool opcode_is_in(u8 opcode, u32 set)
{
	return opcode < OP_RC_END && set >> opcode & 1;
}

/* These three are for the opcodes that built-in hosts send. */
INLINE bool opcode_has_reth(u8 opcode)
{
	return opcode_is_in(opcode,
			    BIT(OP_WRITE_FIRST) | BIT(OP_WRITE_ONLY) | BIT(OP_READ_REQUEST));
}

INLINE bool opcode_has_aeth(u8 opcode)
{
	return opcode_is_in(opcode, BIT(OP_ACK) | BIT(OP_READ_RESPONSE_FIRST) |
					    BIT(OP_READ_RESPONSE_LAST) |
					    BIT(OP_READ_RESPONSE_ONLY));
}

INLINE u32 extension_bytes(u8 opcode)
{
	return opcode_has_reth(opcode) ? RETH_BYTES : opcode_has_aeth(opcode) ? AETH_BYTES : 0;
}

INLINE u32 annex_bytes(const struct dp_packet *packet)
{
	return UNLIKELY(packet->signals)
		       ? annex_bytes_for(packet->signals, packet->opcode == OP_ACK)
		       : 0;
}

/* Copies a frame's annex to its place in a head, or from there. */
RARE_ROUTINE int annex_copy(u32 id, u32 head_id, u32 to_head)
{
	const struct dp_packet *packet = &frame_at(id)->packet;
	struct dp_head *head = head_at(head_id);
	u32 *words = annex_at(id)->words;
	u32 offset = ROCE_HEADER_BYTES + extension_bytes(packet->opcode);
	u32 present = (packet->opcode == OP_ACK) | (packet->signals & SIGNAL_RTT ? 0x6 : 0) |
		      (packet->signals & SIGNAL_TELEMETRY ? 0x3ff8 : 0);

	NO_UNROLL
	for (u32 i = 0; i < ANNEX_WORDS; i++) {
		__be32 *wire = head_header(head, offset);

		if (!(present >> i & 1))
			continue;
		if (to_head)
			*wire = SWAP32(words[i]);
		else
			words[i] = SWAP32(*wire);
		offset += 4;
	}
	return 0;
}

INLINE bool packet_is_marked(const struct dp_packet *packet)
{
	return (packet->tos & ECN_MASK) == ECN_CE;
}

/* Fresh soft-RoCE QPs have nearly equal source ports, so every bit must count. */
INLINE u32 flow_hash(u32 source, u32 destination, u8 protocol, u16 source_port, u16 dest_port)
{
	return mix64(mix64((u64)source << 32 | destination) ^
		     ((u64)protocol << 32 | (u32)source_port << 16 | dest_port));
}

INLINE u32 roce_hash(u32 source, u32 destination, u16 source_port)
{
	return flow_hash(source, destination, IP_PROTOCOL_UDP, source_port, UDP_PORT_ROCE);
}

INLINE u32 ipv6_digest(const __be32 *address)
{
	return mix64(mix64((u64)address[0] << 32 | address[1]) ^
		     ((u64)address[2] << 32 | address[3]));
}

INLINE u16 checksum_fold(u64 sum)
{
	sum = (sum & 0xffffffff) + (sum >> 32);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum & 0xffff) + (sum >> 16);
	return (sum & 0xffff) + (sum >> 16);
}

/* The one's complement sum of an IPv4 header, options included. */
INLINE u16 ipv4_sum(struct dp_head *head, u32 offset, u32 header_bytes)
{
	const u32 *words = head_header(head, offset);
	u64 sum = (u64)words[0] + words[1] + words[2] + words[3] + words[4];

	NO_UNROLL
	for (u32 at = IPV4_BYTES; at < 60 && at < header_bytes; at += 4)
		sum += *(u32 *)head_header(head, offset + at);
	return checksum_fold(sum);
}

INLINE u32 packet_tunnel_bytes(const struct dp_packet *packet)
{
	return packet->flags & PACKET_TUNNELLED ? TUNNEL_BYTES : 0;
}

/* The slot that a packet names, or 0 if no built-in QP could have that number. */
INLINE u32 builtin_slot(const struct dp_packet *packet)
{
	u32 slot = packet->dest_qp >> 1 & QPN_SLOT_MASK;

	return slot < CLOCK->builtin_qps ? slot : 0;
}

/* In a tunnel, packet_tunnel_bytes() of these are not payload. */
INLINE u32 builtin_payload_bytes(const struct dp_packet *packet)
{
	return packet->bytes - ROCE_FRAME_OVERHEAD_BYTES - extension_bytes(packet->opcode) -
	       annex_bytes(packet) - (packet->flags & PACKET_PAD_MASK);
}
