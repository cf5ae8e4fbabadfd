/* SPDX-License-Identifier: MIT */
/* The parser's inverse: makes a frame's bytes agree with its fields, as it goes on a wire. */
#pragma once

#include "packet/infiniband.h"
#include "packet/vxlan.h"

/* The CRC register after the eight bytes of ones that stand for InfiniBand's local route header. */
#define ICRC_SEED 0xdebb20e3U
#define MIN_ICRC_HEADER_BYTES (IPV4_BYTES + UDP_BYTES + BTH_BYTES)
#define MAX_ICRC_HEADER_BYTES (IPV6_BYTES + UDP_BYTES + BTH_BYTES) /* but for an annex */
#define REMOTE_KEY 0x1000

INLINE u32 crc_shift(const struct dp_crc_shift *shift, u32 crc)
{
	return shift->by_byte[0][crc & 0xff] ^ shift->by_byte[1][crc >> 8 & 0xff] ^
	       shift->by_byte[2][crc >> 16 & 0xff] ^ shift->by_byte[3][bounded(crc >> 24, 256)];
}

/* The payload is zeros, so it costs one table step for each bit that is set in its length. */
INLINE u32 crc_over_zeros(u32 crc, u32 zero_bytes)
{
	NO_UNROLL
	for (u32 bit = 0; bit < CRC_SHIFTS && zero_bytes; bit++) {
		OPAQUE(zero_bytes);
		if (zero_bytes & 4)
			crc = crc_shift(crc_shift_at(bit), crc);
		zero_bytes >>= 1;
	}
	return crc;
}

ROUTINE u32 icrc_of(u32 head_id, u32 offset, u32 header_bytes, u32 zero_bytes)
{
	const struct dp_crc_shift *word_shift = crc_shift_at(0);
	const u32 *words = (const u32 *)(head_at(head_id)->bytes + ETH_BYTES +
					 (offset > ETH_BYTES ? VLAN_BYTES : 0));
	u32 crc = ICRC_SEED;

	/* With a second way out of this loop, clang 19 would not unroll it. */
	UNROLL
	for (u32 i = 0; i < MAX_ICRC_HEADER_BYTES / 4; i++) {
		if (i < MIN_ICRC_HEADER_BYTES / 4 || 4 * i < header_bytes)
			crc = crc_shift(word_shift, crc ^ words[i]);
	}
	NO_UNROLL
	for (u32 at = MAX_ICRC_HEADER_BYTES; at < HEAD_BYTES && at < header_bytes; at += 4)
		crc = crc_shift(word_shift, crc ^ words[bounded(at / 4, HEAD_BYTES / 4)]);
	return ~crc_over_zeros(crc, zero_bytes);
}

INLINE void render_link_control(const struct dp_packet *packet, struct dp_head *head)
{
	struct credit_header *credit = head_header(head, ETH_BYTES);
	struct pfc_header *pfc = head_header(head, ETH_BYTES);
	struct ethernet *ethernet = head_ethernet(head);

	if (packet->kind == PACKET_CREDIT) {
		ethernet->type = SWAP16(ETHERTYPE_CREDIT);
		credit->limit_blocks = SWAP32(packet->credit.limit_blocks);
		credit->priority = packet->credit.priority;
		return;
	}
	for (int i = 0; i < 3; i++)
		ethernet->destination[i] = PAUSE_ADDRESS(i);
	ethernet->type = SWAP16(ETHERTYPE_MAC_CONTROL);
	pfc->opcode = SWAP16(MAC_CONTROL_PFC);
	pfc->vector = SWAP16(packet->pfc.vector);
	for (int priority = 0; priority < PRIORITIES; priority++)
		pfc->quanta[priority] = SWAP16(packet->pfc.quanta[priority]);
}

/* These two leave the fields that the ICRC does not cover as all ones. */
INLINE void render_ipv4(const struct dp_packet *packet, struct ipv4 *ip)
{
	*ip = (struct ipv4){ .version_length = 0x45,
			     .tos = 0xff,
			     .total_bytes = SWAP16(packet->bytes - packet->ip_offset),
			     .id = SWAP16(packet->ip_id),
			     .fragment = SWAP16(IPV4_DONT_FRAGMENT),
			     .ttl = 0xff,
			     .protocol = IP_PROTOCOL_UDP,
			     .checksum = 0xffff,
			     .source = SWAP32(packet->source),
			     .destination = SWAP32(packet->destination) };
}

INLINE void render_ipv6(const struct dp_packet *packet, struct ipv6 *ip)
{
	ip->class_label = SWAP32(0x6fffffff);
	ip->payload_bytes = SWAP16(packet->bytes - packet->ip_offset - IPV6_BYTES);
	ip->next_header = IP_PROTOCOL_UDP;
	ip->hop_limit = 0xff;
}

INLINE void render_transport(const struct dp_packet *packet, struct transport_headers *headers,
			     u32 udp_bytes)
{
	bool roce = packet->kind == PACKET_ROCE;

	headers->source_port = SWAP16(packet->source_port);
	headers->destination_port = SWAP16(roce ? UDP_PORT_ROCE : UDP_PORT_STREAM);
	headers->udp_bytes = SWAP16(udp_bytes);
	headers->udp_checksum = 0xffff;
	headers->opcode = packet->opcode;
	headers->pad_version = (packet->opcode == OP_CNP ? 0 : BTH_MIGRATED) |
			       (packet->flags & PACKET_PAD_MASK) << BTH_PAD_SHIFT;
	headers->partition = 0xffff;
	headers->ecn_qp = SWAP32(0xff000000 | packet->dest_qp);
	headers->request_psn = SWAP32(packet->psn | packet->signals << BTH_SIGNALS_SHIFT |
				      (packet->flags & PACKET_ACK_REQUEST ? BTH_ACK_REQUEST : 0));
	if (opcode_has_reth(packet->opcode)) {
		headers->reth.key = SWAP32(REMOTE_KEY);
		headers->reth.bytes = SWAP32(packet->extension);
	} else if (opcode_has_aeth(packet->opcode)) {
		headers->aeth = SWAP32(packet->extension);
	}
}

/* Writes all of a built RoCE or stream packet but the fields that change on the way. */
ROUTINE int render_built(u32 id, u32 head_id)
{
	struct dp_frame *frame = frame_at(id);
	const struct dp_packet *packet = &frame->packet;
	struct dp_head *head = head_at(head_id);
	bool ipv6 = packet->flags & PACKET_IPV6;
	u32 udp_offset = packet->ip_offset + (ipv6 ? IPV6_BYTES : IPV4_BYTES);
	u32 payload_offset = udp_offset + UDP_BYTES + BTH_BYTES + extension_bytes(packet->opcode) +
			     annex_bytes(packet);
	struct transport_headers *headers = head_header(head, udp_offset);
	struct ethernet *ethernet = head_ethernet(head);

	ethernet->type = SWAP16(ipv6 ? ETHERTYPE_IP6 : ETHERTYPE_IPV4);
	if (packet->flags & PACKET_TAGGED) {
		ethernet->inner_type = ethernet->type;
		ethernet->type = SWAP16(ETHERTYPE_8021Q);
		ethernet->tci = SWAP16(packet->vlan_tci);
	}
	if (ipv6)
		render_ipv6(packet, head_header(head, packet->ip_offset));
	else
		render_ipv4(packet, head_header(head, packet->ip_offset));
	render_transport(packet, headers, packet->bytes - udp_offset);
	if (UNLIKELY(packet->signals))
		annex_copy(id, head_id, true);
	if (!(frame->flags & FRAME_RENDERED))
		frame->trailer =
			icrc_of(head_id, packet->ip_offset, payload_offset - packet->ip_offset,
				packet->bytes - ICRC_BYTES - payload_offset);
	headers->udp_checksum = 0;
	headers->ecn_qp = SWAP32(
		packet->dest_qp |
		(packet->opcode == OP_CNP || packet->flags & PACKET_ECN_ECHO ? BTH_BECN : 0));
	if (ipv6)
		((struct ipv6 *)head_header(head, packet->ip_offset))->class_label = 0;
	return 0;
}

/* Without a GRH, the ICRC covers all but the lane and the BTH's reserved byte, which are ones. */
RARE_ROUTINE int render_infiniband(u32 id, u32 head_id)
{
	struct dp_frame *frame = frame_at(id);
	const struct dp_packet *packet = &frame->packet;
	struct dp_head *head = head_at(head_id);
	struct transport_headers *headers = head_header(head, ENVELOPE_BYTES);
	u32 end = ROCE_HEADER_BYTES + extension_bytes(packet->opcode), crc = ~0U;

	envelope_write(packet, head);
	if (packet->kind == PACKET_CREDIT) {
		frame->trailer = *(__be32 *)headers = flow_control_word(packet);
		return 0;
	}
	render_transport(packet, headers, 0);
	lrh_write(packet, (struct lrh *)headers, 0xf);
	if (!(frame->flags & FRAME_RENDERED)) {
		NO_UNROLL
		for (u32 at = ENVELOPE_BYTES; at < HEAD_BYTES && at < end; at += 4)
			crc = crc_shift(crc_shift_at(0), crc ^ *(u32 *)head_header(head, at));
		frame->trailer = ~crc_over_zeros(crc, packet->bytes - ICRC_BYTES - end);
	}
	lrh_write(packet, (struct lrh *)headers, frame->priority);
	headers->ecn_qp = SWAP32(packet->dest_qp);
	return 0;
}

/* TOS, TTL and the checksum: all that a hop may change without breaking the ICRC. */
INLINE void render_variant_fields(const struct dp_packet *packet, struct dp_head *head)
{
	struct ipv4 *ipv4 = head_header(head, packet->ip_offset);
	struct ipv6 *ipv6 = (struct ipv6 *)ipv4;

	if (packet->flags & PACKET_IPV6) {
		u32 label = SWAP32(ipv6->class_label) & (BIT(IPV6_CLASS_SHIFT) - 1);

		ipv6->class_label = SWAP32(6U << 28 | (u32)packet->tos << IPV6_CLASS_SHIFT | label);
		ipv6->hop_limit = packet->ttl;
		return;
	}
	ipv4->tos = packet->tos;
	ipv4->ttl = packet->ttl;
	ipv4->checksum = 0;
	ipv4->checksum = ~ipv4_sum(head, packet->ip_offset, (ipv4->version_length & 0x0f) * 4);
}

INLINE void head_clear(struct dp_head *head)
{
	__builtin_memset(__builtin_assume_aligned(head, 8), 0, 8 + HEAD_BYTES);
}

/* All that frame_render() does to an IP packet from outside, two calls less deep. */
RARE_ROUTINE int frame_rewrite(u32 id, u32 port_index)
{
	struct dp_frame *frame = frame_at(id);
	struct dp_head *head = head_at(id);

	if (frame->flags & FRAME_ROUTED)
		ethernet_address(head_ethernet(head), port_at(port_index));
	render_variant_fields(&frame->packet, head);
	frame->flags &= ~(FRAME_ROUTED | FRAME_ADDRESSED);
	return 0;
}

RARE_ROUTINE int frame_render(u32 id, u32 head_id, u32 port_index)
{
	struct dp_frame *frame = frame_at(id);
	struct dp_head *head = head_at(head_id);
	bool written = frame->flags & FRAME_RENDERED && !CLOCK->lends_heads;
	bool blank = !written && !(frame->flags & FRAME_ADDRESSED);

	if (blank)
		head_clear(head);
	if (blank || frame->flags & FRAME_ROUTED)
		ethernet_address(head_ethernet(head), port_at(port_index));
	if (UNLIKELY(CLOCK->infiniband)) {
		render_infiniband(id, head_id);
	} else if (frame->packet.kind <= PACKET_IP) {
		if (!written)
			render_built(id, head_id);
		render_variant_fields(&frame->packet, head);
	} else if (!written) {
		render_link_control(&frame->packet, head);
	}
	frame->flags = (frame->flags | FRAME_RENDERED) & ~(FRAME_ROUTED | FRAME_ADDRESSED);
	return 0;
}

/* As it leaves by that port, with the headers of its tunnel if it has one. */
INLINE void wire_render(u32 id, u32 head_id, u32 port_index)
{
	if (!MAY_NEED(tunnels) || !UNLIKELY(frame_at(id)->packet.flags & PACKET_TUNNELLED)) {
		frame_render(id, head_id, port_index);
		return;
	}
	tunnel_flip(id);
	frame_render(id, head_id, port_index);
	tunnel_render(id, head_id, port_index);
	tunnel_flip(id);
}

INLINE void crossing_render(const struct dp_crossing *crossing, u32 slot)
{
	if (!crossing->inbound)
		wire_render(crossing->frame, crossing_head(CLOCK, slot, crossing->frame),
			    crossing->port);
}
