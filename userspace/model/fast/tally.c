// SPDX-License-Identifier: MIT
#include "model/fast/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/fabric/read.h"

/* Other counters of ports and NICs grow with the data that comes in, and so do all of groups. */
static const char *const sending_fields[] = {
	"tx_frames",	  "tx_data_frames",
	"tx_bytes",	  "flowlets",
	"path_changes",	  "rp_cnp_handled",
	"rp_cnp_ignored", "retransmitted_packets",
	"packet_seq_err", NULL,
};

static bool is_of_sender(const struct counter *counter)
{
	for (const char *const *field = sending_fields; *field; field++)
		if (!strcmp(*field, counter->field))
			return counter->scope != OF_GROUP;
	return counter->scope == OF_QUEUE;
}

static void add(struct tally *tally, struct tally_item item)
{
	if (tally->count == tally->room)
		*ARRAY_APPEND(tally->items, tally->room) = item;
	tally->items[tally->count++] = item;
}

static void add_counter(struct tally *tally, const struct counter *counter, u32 port,
			u32 priority_mask)
{
	const struct dp_tables *tables = tally->fast->tables;
	const struct dp_port *entry = tables_port(tables, port);

	if (counter->scope == OF_PORT)
		add(tally, (struct tally_item){ counter_at(tables, counter, port) });
	if (counter->scope == OF_NIC && entry->role == ROLE_BUILTIN_NIC &&
	    tables_nic(tables, entry->owner)->port == port)
		add(tally, (struct tally_item){ counter_at(tables, counter, entry->owner) });
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		if ((counter->scope == OF_QUEUE || counter->scope == OF_GROUP) &&
		    priority_mask & BIT(priority))
			add(tally, (struct tally_item){ counter_at(tables, counter,
								   class_index(port, priority)) });
}

/* The declared counters have no kinds of their own. */
static void classify(struct tally *tally, u32 first, const u64 *word, enum tally_kind kind)
{
	for (u32 i = first; i < tally->count; i++)
		if (tally->items[i].word == word)
			tally->items[i].kind = kind;
}

static void add_class(struct tally *tally, u32 first, u32 port, u32 peer, u8 priority)
{
	const struct dp_queue *queue = tables_queue(tally->fast->tables, port, priority);
	const struct dp_group *group = tables_group(tally->fast->tables, peer, priority);

	classify(tally, first, &queue->tx_bytes, TALLY_SENT_BYTES);
	classify(tally, first, &queue->marked, TALLY_CONGESTION);
	classify(tally, first, &group->xoffs, TALLY_CONGESTION);
	classify(tally, first, &queue->drop_frames, TALLY_TROUBLE);
	classify(tally, first, &group->drop_frames, TALLY_TROUBLE);
	add(tally, (struct tally_item){ NULL, port, TALLY_PAUSED, priority });
	add(tally, (struct tally_item){ NULL, port, TALLY_BACKLOG, priority });
}

void tally_add_link(struct tally *tally, u32 port, u32 priority_mask)
{
	const struct dp_tables *tables = tally->fast->tables;
	u32 peer = receiving_port(tables, port);
	u32 first = tally->count;

	for (u32 i = tally->side_count; declared_counters[i].field; i++)
		*ARRAY_APPEND(tally->of_sender, tally->side_count) =
			is_of_sender(&declared_counters[i]);
	for (u32 i = 0; i < tally->side_count; i++)
		if (!declared_counters[i].gauge)
			add_counter(tally, &declared_counters[i], tally->of_sender[i] ? port : peer,
				    priority_mask);
	add(tally, (struct tally_item){ &tables->ports[port].busy_ps });
	if (port < tally->fast->agent->lab->port_count)
		classify(tally, first, &tables->ports[port].tx_frames, TALLY_HOPS);
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		if (priority_mask & BIT(priority))
			add_class(tally, first, port, peer, priority);
}

void tally_add_qp(struct tally *tally, u32 slot)
{
	struct dp_qp *qp = &tally->fast->tables->qps[slot];

	add(tally, (struct tally_item){ NULL, slot, TALLY_QP_BYTES });
	add(tally, (struct tally_item){ NULL, slot, TALLY_QP_BUSY });
	add(tally, (struct tally_item){ &qp->counters.cnps, slot, TALLY_CONGESTION });
	add(tally, (struct tally_item){ &qp->counters.retransmitted_packets, slot, TALLY_TROUBLE });
	add(tally, (struct tally_item){ &qp->counters.timeouts, slot, TALLY_TROUBLE });
	add(tally, (struct tally_item){ &qp->history.lost_frames, slot, TALLY_TROUBLE });
	add(tally, (struct tally_item){ &tally->fast->tables->responders[slot].reordered_packets });
}

void tally_release(struct tally *tally)
{
	free(tally->items);
	free(tally->of_sender);
}

double tally_read(const struct tally *tally, u32 number)
{
	const struct dp_tables *tables = tally->fast->tables;
	const struct tally_item *item = &tally->items[number];

	switch (item->kind) {
	case TALLY_PAUSED:
		return (double)queue_paused_ps(tables, item->index, item->priority);
	case TALLY_BACKLOG:
		return ldexp(
			queue_backlog_byte_ps(tables_queue(tables, item->index, item->priority),
					      tables->clock->now_ps),
			-DEPTH_CARRY_SHIFT);
	case TALLY_QP_BYTES:
		return (double)tables->responders[item->index].received_bytes;
	case TALLY_QP_BUSY:
		return (double)qp_busy_ps(tables, &tables->qps[item->index]);
	default:
		return (double)*item->word;
	}
}

double *tally_read_all(const struct tally *tally)
{
	double *values = xcalloc(tally->count, sizeof(*values));

	for (u32 i = 0; i < tally->count; i++)
		values[i] = tally_read(tally, i);
	return values;
}

/* Sent, delivered and acknowledged alike, so that what is on its way stays what it was. */
static void credit_payload(struct fast *fast, u32 slot, u64 bytes)
{
	struct dp_qp *qp = &fast->tables->qps[slot];

	qp->counters.sent_bytes += bytes;
	qp->completed_bytes += bytes;
	if (qp->transport == TRANSPORT_RC)
		qp->counters.acked_bytes += bytes;
	fast->tables->responders[slot].received_bytes += bytes;
	fast->skipped_bytes += bytes;
}

/* `amount` is in units of 2^DEPTH_CARRY_SHIFT byte-picoseconds, which a word holds for long. */
static void credit_backlog(struct dp_queue *queue, u64 amount)
{
	queue->depth_carry += amount >> DEPTH_INTEGRAL_SHIFT;
	queue->depth_integral += (amount & (BIT(DEPTH_INTEGRAL_SHIFT) - 1))
				 << (DEPTH_CARRY_SHIFT - DEPTH_INTEGRAL_SHIFT);
}

void tally_credit(const struct tally *tally, u32 number, u64 amount)
{
	const struct dp_tables *tables = tally->fast->tables;
	const struct tally_item *item = &tally->items[number];

	switch (item->kind) {
	case TALLY_PAUSED:
		tables->queues[class_index(item->index, item->priority)].paused_ps += amount;
		break;
	case TALLY_BACKLOG:
		credit_backlog(&tables->queues[class_index(item->index, item->priority)], amount);
		break;
	case TALLY_QP_BYTES:
		credit_payload(tally->fast, item->index, amount);
		break;
	case TALLY_QP_BUSY:
		tables->qps[item->index].history.busy_ps += amount;
		break;
	default:
		*item->word += amount;
		tally->fast->skipped_hops += item->kind == TALLY_HOPS ? amount : 0;
	}
}

bool link_is_faulty(const struct dp_tables *tables, u32 index)
{
	const struct dp_port *port = tables_port(tables, index);

	return port->loss_chance || port->corruption_chance || port->storm_mask ||
	       port->stormed_mask;
}

double qp_rate_share(const struct dp_qp *qp)
{
	const struct dp_congestion *congestion = &qp->congestion;

	return congestion->rate_bps && congestion->rate_bps < congestion->ceiling_bps
		       ? (double)congestion->rate_bps / (double)congestion->ceiling_bps
		       : 1;
}
