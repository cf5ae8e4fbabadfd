// SPDX-License-Identifier: MIT
/*
 * Shortens a connection's present transfer where it lies, in the NIC's list of messages. Posting in
 * small pieces would serve too, but would change the traffic even where nothing is skipped.
 */
#include <rocelab/tables.h>

#include "model/fast/mover.h"
#include "model/traffic/play.h"

/* These are always played, so that a message still ends with a packet that says so. */
#define TAIL_PACKETS 2
/* A span is to hold several ACKs and a controller's answers, and a packet more or less is noise. */
#define GRAIN_PACKETS 64

/* Nothing else depends on a message's length, once its receiver has seen the RETH. */
static bool can_cut_messages(const struct connection *connection)
{
	return connection->pair.relay == LAB_NONE && !workload_reads(connection->play->workload);
}

static u32 spare_packets(const struct dp_tables *tables, u32 slot, const struct dp_message *message)
{
	const struct dp_qp *qp = &tables->qps[slot];
	s32 sent = (s32)(qp->sent_packets - message->first_packet);
	s32 seen = (s32)(tables->responders[slot].expected_packet - message->first_packet);
	s32 unsent = (s32)(message->end_packet - message->first_packet) - (sent > 0 ? sent : 0);

	if (sent > 0 && seen <= 0 && qp->transport == TRANSPORT_RC)
		return 0;
	return unsent > TAIL_PACKETS ? unsent - TAIL_PACKETS : 0;
}

/* The last message of a leg's oldest transfer, or 0 if that has yet to be posted. */
static u32 closing_message(const struct slots *slots, const struct leg *leg)
{
	u32 message = leg->outstanding ? leg->oldest : 0;

	while (message && !slots->messages[message].ends_transfer)
		message = slots->messages[message].next;
	return message;
}

static u64 spare_unposted_bytes(const struct traffic *traffic, const struct connection *connection)
{
	if (closing_message(traffic->slots, &connection->last) ||
	    closing_message(traffic->slots, &connection->feeder))
		return 0;
	return connection->unposted_bytes - min_u64(connection->unposted_bytes, 1);
}

static struct pace read_pace(const struct dp_tables *tables, const struct traffic *traffic,
			     const void *item)
{
	const struct connection *connection = item;
	u32 slot = workload_reads(connection->play->workload) ? connection->feeder.qp
							      : connection->last.qp;
	u32 mtu_bytes = tables->qps[slot].mtu_bytes;
	struct pace pace = { tables->responders[slot].received_bytes,
			     spare_unposted_bytes(traffic, connection) / mtu_bytes * mtu_bytes,
			     connection->pair.relay == LAB_NONE ? GRAIN_PACKETS * mtu_bytes
								: RELAY_PIECE_BYTES };
	u32 closing = closing_message(traffic->slots, &connection->last);

	for (u32 id = tables->qps[slot].oldest_message; id && can_cut_messages(connection);
	     id = id == closing ? 0 : tables->messages[id].next)
		pace.spare_bytes +=
			(u64)spare_packets(tables, slot, &tables->messages[id]) * mtu_bytes;
	return pace;
}

static void cut_message(const struct dp_tables *tables, u32 slot, struct dp_message *message,
			u32 packets)
{
	struct dp_responder *responder = &tables->responders[slot];
	struct dp_qp *qp = &tables->qps[slot];

	if ((s32)(responder->expected_packet - message->first_packet) > 0)
		responder->awaited_bytes -= packets * qp->mtu_bytes;
	message->bytes -= packets * qp->mtu_bytes;
	message->end_packet -= packets;
	qp->posted_packets -= packets;
	while (message->next) {
		message = &tables->messages[message->next];
		message->first_packet -= packets;
		message->end_packet -= packets;
	}
}

static void shorten(const struct dp_tables *tables, struct traffic *traffic, void *item, u64 bytes)
{
	struct connection *connection = item;
	u32 slot = connection->last.qp, mtu_bytes = tables->qps[slot].mtu_bytes;
	u64 unposted = min_u64(bytes, spare_unposted_bytes(traffic, connection));
	u64 packets = bytes / mtu_bytes - unposted / mtu_bytes;

	connection->unposted_bytes -= unposted / mtu_bytes * mtu_bytes;
	for (u32 id = tables->qps[slot].oldest_message; id && packets;
	     id = tables->messages[id].next) {
		u32 cut = min_u64(packets, spare_packets(tables, slot, &tables->messages[id]));

		if (cut)
			cut_message(tables, slot, &tables->messages[id], cut);
		packets -= cut;
	}
}

void movers_add_connection(struct movers *movers, struct connection *connection)
{
	static const struct mover_ops ops = { read_pace, shorten };

	if (!connection->pieces)
		return;
	movers_add(movers, &ops, connection);
	movers_watch(movers, connection);
}
