/* SPDX-License-Identifier: MIT */
/* Routing out of an attached port: the next hop's MAC address, and waiting for it to be known. */
#pragma once

#include "core/drop.h"
#include "switch/bridge.h"
#include "switch/route.h"

INLINE const struct dp_gateway *gateway_for(const struct dp_port *out, u32 route)
{
	return gateway_at(attachment_of(out)->first_gateway + route -
			  switch_at(out->owner)->first_route);
}

/* Leaves the frame's next hop in its port's `wanted`. */
RARE_ROUTINE int neighbour_choose(u32 out, u32 id)
{
	const struct dp_packet *packet = &frame_at(id)->packet;
	const struct dp_gateway *gateway =
		gateway_for(port_at(out), route_find(port_at(out)->owner, id));
	const struct ipv6 *ip = head_header(head_at(id), packet->ip_offset);
	struct dp_address *wanted = &attachment_of(port_at(out))->wanted;

	if (gateway->kind == GATEWAY_ROUTER)
		*wanted = gateway->address;
	else if (packet->flags & PACKET_IPV6)
		*wanted = *(const struct dp_address *)ip->destination;
	else
		*wanted = (struct dp_address){ { 0, 0, IPV4_MAPPED_WORD,
						 SWAP32(packet->destination) } };
	return 0;
}

/* Gives the state of the wanted neighbour. If it is known, the frame is now addressed to it. */
RARE_ROUTINE int neighbour_address(u32 out, u32 id)
{
	const struct dp_port *port = port_at(out);
	const struct dp_address *wanted = &attachment_of(port)->wanted;
	struct ethernet *ethernet = head_ethernet(head_at(id));

	NO_UNROLL
	for (u32 probe = 0; probe < HASH_PROBES; probe++) {
		struct dp_neighbour *neighbour = neighbour_at(neighbour_slot(out, wanted, probe));

		if (!neighbour_is(neighbour, out, wanted))
			continue;
		neighbour->used = true;
		mac_copy(ethernet->destination, neighbour->mac);
		mac_copy(ethernet->source, port->mac);
		return neighbour->state;
	}
	return NEIGHBOUR_FREE;
}

/* For a frame held before, a neighbour without an entry is one that the agent has given up on. */
RARE_STAGE neighbour_find(u32 out, u32 id, u32 held_before)
{
	struct dp_attachment *attachment = attachment_of(port_at(out));
	int state;

	neighbour_choose(out, id);
	state = neighbour_address(out, id);
	if (state == NEIGHBOUR_KNOWN)
		return go_to_tag(out, 0);
	if (state == NEIGHBOUR_FREE && held_before)
		return frame_drop(out, id, DROP_UNRESOLVED);
	if (state == NEIGHBOUR_FREE) {
		report_class(REPORT_UNRESOLVED, out, 0);
		CLOCK->stopped = true;
	}
	if (attachment->held_count == MAX_HELD_FRAMES)
		return frame_drop(out, id, DROP_UNRESOLVED);
	attachment->held_count++;
	fifo_push(&attachment->held, id, frame_at(id));
	return STAGE_WAITING;
}

INLINE u64 neighbour_resolve(u32 out, u32 id)
{
	return neighbour_find(out, id, false);
}

/* Takes the first of the frames that wait at `out` for a neighbour. 0 if there is none. */
INLINE u32 neighbour_unhold(u32 out)
{
	struct dp_attachment *attachment = attachment_of(port_at(out));
	u32 id = attachment->held.head;

	if (id) {
		attachment->held.head = frame_at(id)->next;
		attachment->held_count--;
	}
	return id;
}
