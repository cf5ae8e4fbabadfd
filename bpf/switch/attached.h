/* SPDX-License-Identifier: MIT */
/*
 * A frame's way through a switch that has attached ports, in place of switch_receive(). ARP,
 * neighbour discovery and LLDP go to the agent, which answers with frames of its own.
 */
#pragma once

#include "port/pfc.h"
#include "switch/neighbour.h"

INLINE u32 drop_here(u32 index, u32 id, u32 reason)
{
	frame_drop(index, id, reason);
	return NO_PORT;
}

INLINE u32 end_on_link(u32 index, u32 id)
{
	counters_at(index)->link_local_frames++;
	frame_free(id, frame_at(id));
	return NO_PORT;
}

INLINE __be16 frame_type(u32 id)
{
	const struct ethernet *ethernet = head_ethernet(head_at(id));

	return frame_at(id)->packet.flags & PACKET_TAGGED ? ethernet->inner_type : ethernet->type;
}

/* Neighbour discovery, or anything for a link-local address. */
INLINE bool is_ipv6_for_port(u32 id)
{
	const struct dp_packet *packet = &frame_at(id)->packet;
	const struct ipv6 *ip = head_header(head_at(id), packet->ip_offset);
	u8 type = *(const u8 *)(ip + 1);

	if (!(packet->flags & PACKET_IPV6))
		return false;
	return SWAP32(ip->destination[0]) >> 22 == 0xfe80 >> 6 ||
	       (ip->next_header == IP_PROTOCOL_ICMP6 &&
		(type == ICMP6_SOLICITATION || type == ICMP6_ADVERTISEMENT));
}

/* Returns 1 if a routed attached port passes the frame on to routing. */
RARE_ROUTINE int routed_port_accepts(u32 index, u32 id)
{
	const u16 *destination = head_ethernet(head_at(id))->destination;
	const struct dp_packet *packet = &frame_at(id)->packet;
	const struct dp_port *port = port_at(index);

	if (packet_vlan(packet) != attachment_of(port)->tag)
		return frame_drop(index, id, DROP_VLAN);
	if (!(packet->flags & PACKET_MULTICAST) &&
	    station_key(0, destination) != station_key(0, (const u16 *)port->mac))
		return frame_drop(index, id, DROP_NOT_FOR_PORT);
	if (frame_type(id) != SWAP16(ETHERTYPE_ARP) && !is_ipv6_for_port(id))
		return 1;
	frame_punt(index, id);
	return 0;
}

/* The egress port, or NO_PORT if the frame has been dropped, held or given to the agent. */
INLINE u32 attached_route(u32 index, u32 id)
{
	const struct dp_port *port = port_at(index), *egress;
	struct dp_frame *frame = frame_at(id);
	u32 out;

	if (port->attachment && !routed_port_accepts(index, id))
		return NO_PORT;
	if (frame->packet.flags & PACKET_MULTICAST)
		return end_on_link(index, id);
	if (frame->packet.kind > PACKET_IP)
		return drop_here(index, id, DROP_NOT_IP);
	out = switch_route(port->owner, id);
	if (out == NO_PORT)
		return drop_here(index, id, DROP_NO_ROUTE);
	egress = port_at(out);
	if (egress->attachment && gateway_for(egress, id)->kind == GATEWAY_SELF)
		return frame_punt(index, id);
	if (frame->packet.ttl <= 1)
		return drop_here(index, id, DROP_TTL);
	frame->packet.ttl--;
	if (egress->attachment)
		return neighbour_resolve(out, id, false) ? out : NO_PORT;
	frame->flags |= FRAME_ROUTED;
	return out;
}

/* Above any port's index: says that this port is the first of a flood. */
#define FLOODING BIT(16)

/* 01:80:c2:00:00:00 to 0f, which no bridge forwards (802.1Q, table 8-1). */
INLINE bool is_reserved_group(const u16 *mac)
{
	return mac[0] == PAUSE_ADDRESS(0) && mac[1] == PAUSE_ADDRESS(1) && !(mac[2] & 0xf0ff);
}

/* As attached_route(), for a bridged port. */
RARE_ROUTINE u32 attached_bridge(u32 index, u32 id, u32 vlan)
{
	u32 out;

	if (is_reserved_group(head_ethernet(head_at(id))->destination))
		return end_on_link(index, id);
	if (!vlan)
		return drop_here(index, id, DROP_VLAN);
	bridge_learn(index, id, vlan);
	out = bridge_lookup(port_at(index)->owner, id, vlan);
	if (out != NO_PORT)
		return out == index ? end_on_link(index, id) : out;
	out = bridge_flood_next(index, vlan, 0);
	return out == NO_PORT ? end_on_link(index, id) : out | FLOODING;
}

/* Gives a frame the tag that `out` wants; a routed one has VLAN 0. Returns 0 if it was dropped. */
RARE_ROUTINE int attached_prepare(u32 out, u32 id, u32 vlan)
{
	const struct dp_packet *packet = &frame_at(id)->packet;
	const struct dp_port *port = port_at(out);
	u32 untagged_bytes = packet->bytes - (packet->flags & PACKET_TAGGED ? VLAN_BYTES : 0);

	if (port->attachment) {
		const struct dp_attachment *attachment = attachment_of(port);

		if (untagged_bytes > attachment->mtu_bytes + ETH_BYTES)
			return queue_drop(out, id, DROP_OVERSIZE);
		vlan = !vlan ? attachment->tag : vlan == attachment->untagged_vlan ? 0 : vlan;
	}
	return frame_retag(id, vlan) || queue_drop(out, id, DROP_NO_STORAGE);
}

/* Returns 0 if the frame ends here, whichever kind of port this is. */
RARE_ROUTINE int attached_screen(u32 index, u32 id)
{
	const struct dp_port *port = port_at(index);
	const struct dp_frame *frame = frame_at(id);

	if (port->attachment && frame_type(id) == SWAP16(ETHERTYPE_LLDP)) {
		frame_punt(index, id);
		return 0;
	}
	if (frame->packet.kind == PACKET_ROCE)
		count_misconfigured_roce(index, port, frame);
	if (!(port->discard_mask & BIT(frame->priority)))
		return 1;
	group_at(class_index(index, frame->priority))->watchdog_drops++;
	return frame_drop(index, id, DROP_WATCHDOG);
}

/* Admission is the deepest chain of calls, so it is made from here and not from a helper. */
RARE_ROUTINE int attached_receive(u32 index, u32 id)
{
	const struct dp_port *port = port_at(index);
	u32 vlan = 0, out;

	if (!attached_screen(index, id))
		return 0;
	if (port->attachment && !attachment_of(port)->routed) {
		vlan = bridge_vlan(index, id);
		out = attached_bridge(index, id, vlan);
	} else {
		out = attached_route(index, id);
	}
	NO_UNROLL
	for (int i = 0; i < MAX_ATTACHMENTS && out != NO_PORT; i++) {
		u32 to = out & ~FLOODING, copy;

		out = out & FLOODING
			      ? bridge_flood_next(index, vlan, port_at(to)->attachment) | FLOODING
			      : NO_PORT;
		copy = out == NO_PORT ? id : frame_clone(id);
		if (!copy)
			(*drop_counter(to, DROP_NO_STORAGE))++;
		else if (attached_prepare(to, copy, vlan))
			switch_enqueue(to, copy, frame_at(copy));
	}
	return 1;
}

/* Takes the first frame that waits at `out` for a neighbour, and tries again to send it. */
RARE_ROUTINE int attached_retry(u32 out)
{
	struct dp_attachment *attachment = attachment_of(port_at(out));
	u32 id = attachment->held.head;

	if (!id)
		return 0;
	attachment->held.head = frame_at(id)->next;
	attachment->held_count--;
	return neighbour_resolve(out, id, true) && attached_prepare(out, id, 0) &&
	       switch_enqueue(out, id, frame_at(id));
}

/* The agent's frames came in by no port, so they are charged to their queue, as lossy ones are. */
RARE_ROUTINE int attached_send(u32 out, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	u64 limit_bytes;

	frame->buffer_bytes =
		whole_cells_bytes(frame_bytes_with_fcs(frame), port_at(out)->cell_bytes);
	if (!account_charge(&queue_at(class_index(out, frame->priority))->account,
			    frame->buffer_bytes, &limit_bytes))
		return queue_drop(out, id, DROP_QUEUE_LIMIT);
	return queue_push(out, id);
}
