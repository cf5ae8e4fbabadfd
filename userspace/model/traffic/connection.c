// SPDX-License-Identifier: MIT
#include "model/traffic/connection.h"

#include "base/memory.h"
#include "model/traffic/play.h"

#define WINDOW_MESSAGES 32
/* A ConnectX's max_qp_rd_atom. */
#define READ_WINDOW_MESSAGES 16
/* Together these outlast a round trip of 5 ms at 800 Gb/s. */
#define STREAM_PIECE_BYTES (64U << 20)
#define STREAM_WINDOW_MESSAGES 8

static void free_oldest_message(struct slots *slots, struct leg *leg)
{
	u32 message = leg->oldest;

	leg->oldest = slots->messages[message].next;
	if (leg->arriving == message)
		leg->arriving = leg->oldest;
	leg->outstanding--;
	slots_return_message(slots, message);
}

static u32 piece_bytes(bool relayed, u64 bytes)
{
	if (relayed)
		return RELAY_PIECE_BYTES;
	return bytes == ENDLESS_BYTES ? STREAM_PIECE_BYTES : MAX_MESSAGE_BYTES;
}

static u32 window_messages(const struct workload *workload, bool relayed, u64 bytes)
{
	if (!relayed && bytes == ENDLESS_BYTES)
		return STREAM_WINDOW_MESSAGES;
	return workload_reads(workload) ? READ_WINDOW_MESSAGES : WINDOW_MESSAGES;
}

void connection_need(struct slot_need *need, const struct workload *workload, u64 count,
		     bool relayed, u64 bytes, u64 transfers)
{
	u64 window = window_messages(workload, relayed, bytes), qps = count * (1 + relayed);
	u64 pieces = min_u64((bytes - 1) / piece_bytes(relayed, bytes) + 1, window);

	need->qps += qps + count * workload_reads(workload);
	/* A feeder may still lack an ACK for the transfer before. */
	need->messages += qps * min_u64(pieces * transfers + relayed, window);
}

static void run_out(struct traffic *traffic, struct play *play, bool of_qps)
{
	CLEANUP(freep)
	char *why = xasprintf("it ran out of %s slots, as flows start faster than they finish; "
			      "lower the load, or shorten its duration",
			      of_qps ? "QP" : "message");

	play_fail(traffic, play, of_qps ? "out_of_qps" : "out_of_messages", why);
}

/*
 * Poisson arrivals share the QPs that are promised to nobody. Where several do, the one that holds
 * most fails shortly before the last is gone, so that it takes no other with it.
 */
static bool may_take_qp(struct traffic *traffic, struct play *play)
{
	u64 shared = traffic->capacity.qps - 1 - traffic->promised.qps;
	struct play *greediest = play;

	if (play->player != &poisson_player || traffic->poisson_qps < shared - shared / 64)
		return true;
	for (u32 i = 0; i < traffic->play_count; i++)
		if (traffic->plays[i]->player == &poisson_player &&
		    traffic->plays[i]->open_qps > greediest->open_qps)
			greediest = traffic->plays[i];
	if (greediest != play)
		run_out(traffic, greediest, true);
	return traffic->poisson_qps < shared;
}

static void count_qps(struct traffic *traffic, struct play *play, int change)
{
	play->open_qps += change;
	if (play->player == &poisson_player)
		traffic->poisson_qps += change;
}

/* The parameters of a QP that carries the workload's data over `hop`. */
static struct command open_command(struct connection *connection, struct hop hop)
{
	const struct workload *workload = connection->play->workload;
	struct command command = { .kind = COMMAND_OPEN };

	command.open.rate_bps = workload->rate_bps;
	command.open.base_rtt_ps = workload->base_rtt_ps;
	command.open.window_packets = workload->window_packets;
	command.open.from_port = hop.from_port;
	command.open.to_port = hop.to_port;
	command.open.from_sharer = hop.from_sharer;
	command.open.to_sharer = hop.to_sharer;
	command.open.entropy = random_next(connection->entropy ? &connection->entropy
							       : &connection->play->entropy);
	command.open.mtu_bytes = workload->mtu_bytes;
	command.open.priority = workload->priority;
	command.open.dscp = workload->dscp;
	command.open.transport = workload->transport;
	command.open.operation = workload->operation;
	command.open.ecn_capable = workload->ecn_capable;
	return command;
}

static void open_leg(struct traffic *traffic, struct connection *connection, struct leg *leg,
		     struct command command)
{
	if (may_take_qp(traffic, connection->play))
		leg->qp = slots_take_qp(traffic->slots, traffic->now_ps);
	if (!leg->qp) {
		run_out(traffic, connection->play, true);
		return;
	}
	count_qps(traffic, connection->play, 1);
	traffic->slots->qps[leg->qp].holder = connection;
	command.qp = leg->qp;
	traffic->io.submit(traffic->io.context, &command);
}

/* A relay must know when it holds a piece, so its feeder is reliable, and never paced. */
static void open_feeder(struct traffic *traffic, struct connection *connection, struct hop hop)
{
	struct command command = open_command(connection, hop);

	command.open.rate_bps = 0;
	command.open.transport = TRANSPORT_RC;
	open_leg(traffic, connection, &connection->feeder, command);
}

static void open_reader(struct traffic *traffic, struct connection *connection, struct hop hop)
{
	struct command responses = open_command(connection, hop), requests = responses;

	requests.open.rate_bps = 0;
	requests.open.from_port = hop.to_port;
	requests.open.to_port = hop.from_port;
	requests.open.from_sharer = hop.to_sharer;
	requests.open.to_sharer = hop.from_sharer;
	open_leg(traffic, connection, &connection->last, requests);
	responses.open.operation = OPERATION_READ_RESPONSE;
	responses.open.reader = connection->last.qp;
	if (connection->last.qp)
		open_leg(traffic, connection, &connection->feeder, responses);
}

static void open_legs(struct traffic *traffic, struct connection *connection)
{
	struct pair pair = connection->pair;
	bool relayed = pair.relay != LAB_NONE;
	struct hop hop = rota_next_hop(traffic->rota, relayed ? pair.relay : pair.from, pair.to);
	u64 bytes = connection->owner->transfer_bytes(connection, 0);

	connection->piece_bytes = piece_bytes(relayed, bytes);
	connection->window = window_messages(connection->play->workload, relayed, bytes);
	if (relayed)
		open_feeder(traffic, connection, hop_between(traffic->lab, pair.from, pair.relay));
	if (workload_reads(connection->play->workload))
		open_reader(traffic, connection, hop);
	else
		open_leg(traffic, connection, &connection->last, open_command(connection, hop));
}

static void post(struct traffic *traffic, struct connection *connection, struct leg *leg,
		 struct message_slot content)
{
	struct slots *slots = traffic->slots;
	u32 message = connection->play->failure ? 0 : slots_take_message(slots);

	if (!message) {
		run_out(traffic, connection->play, false);
		return;
	}
	content.next = 0;
	slots->messages[message] = content;
	if (leg->outstanding++)
		slots->messages[leg->newest].next = message;
	else
		leg->oldest = message;
	leg->newest = message;
	leg->arriving = leg->arriving ?: message;

	struct command command = { .kind = COMMAND_POST, .qp = leg->qp };

	command.post.message = message;
	command.post.bytes = content.bytes;
	traffic->io.submit(traffic->io.context, &command);
}

static void stir(struct traffic *traffic, const struct connection *connection)
{
	if (traffic->fast && !connection->owner->slices)
		fast_stir(traffic->fast);
}

static void fill_window(struct traffic *traffic, struct connection *connection)
{
	struct leg *leg =
		connection->pair.relay != LAB_NONE ? &connection->feeder : &connection->last;

	while (connection->pieces < connection->window && leg->outstanding < connection->window) {
		if (!connection->unposted_bytes) {
			if (connection->begun >= connection->released)
				break;
			stir(traffic, connection);
			connection->unposted_bytes =
				connection->owner->transfer_bytes(connection, connection->begun++);
		}
		u32 bytes = min_u64(connection->unposted_bytes, connection->piece_bytes);

		connection->unposted_bytes -= bytes;
		connection->pieces++;
		post(traffic, connection, leg,
		     (struct message_slot){ 0, bytes, !connection->unposted_bytes });
	}
}

void connection_release(struct traffic *traffic, struct connection *connection, u32 transfers)
{
	if (!connection->last.qp && !connection->play->failure)
		open_legs(traffic, connection);
	connection->released = transfers;
	fill_window(traffic, connection);
}

static void halt_leg(struct traffic *traffic, struct leg *leg)
{
	struct command command = { .kind = COMMAND_CLOSE, .qp = leg->qp };

	if (!leg->qp)
		return;
	fast_stir(traffic->fast);
	if (!traffic->slots->qps[leg->qp].stopped)
		traffic->io.submit(traffic->io.context, &command);
	traffic->slots->qps[leg->qp].stopped = true;
	while (leg->outstanding)
		free_oldest_message(traffic->slots, leg);
}

int connection_handle(struct traffic *traffic, struct connection *connection,
		      const struct report *report, struct error *err)
{
	struct slots *slots = traffic->slots;
	bool last = report->qp == connection->last.qp;
	struct leg *leg = last ? &connection->last : &connection->feeder;

	if (report->kind == REPORT_DRAINED)
		return slots->qps[report->qp].stopped && connection->owner->drained
			       ? connection->owner->drained(traffic, connection, err)
			       : 0;
	if (slots->qps[report->qp].stopped)
		return 0;
	if (report->kind == REPORT_FAILED) {
		halt_leg(traffic, leg);
		return connection->owner->failed(traffic, connection, err);
	}

	u32 message = report->kind == REPORT_DELIVERED ? leg->arriving : leg->oldest;

	if (!message || (report->kind == REPORT_COMPLETED && report->message != message))
		return fail(err, "the NIC reported a message of QP %u out of turn", report->qp);

	struct message_slot content = slots->messages[message];

	if (content.ends_transfer)
		stir(traffic, connection);
	if (report->kind == REPORT_DELIVERED) {
		leg->arriving = content.next;
		if (!last)
			post(traffic, connection, &connection->last, content);
		else if (content.ends_transfer && connection->owner->delivered)
			connection->owner->delivered(traffic, connection);
		return 0;
	}
	free_oldest_message(slots, leg);
	connection->pieces -= last;
	fill_window(traffic, connection);
	if (last && content.ends_transfer)
		return connection->owner->completed(traffic, connection, report, err);
	return 0;
}

void connection_halt(struct traffic *traffic, struct connection *connection)
{
	halt_leg(traffic, &connection->feeder);
	halt_leg(traffic, &connection->last);
}

static void close_leg(struct traffic *traffic, struct play *play, struct leg *leg)
{
	if (!leg->qp)
		return;
	fast_note_closed(traffic->fast, leg->qp);
	slots_return_qp(traffic->slots, leg->qp, traffic->now_ps);
	count_qps(traffic, play, -1);
	leg->qp = 0;
}

void connection_close(struct traffic *traffic, struct connection *connection)
{
	connection_halt(traffic, connection);
	close_leg(traffic, connection->play, &connection->feeder);
	close_leg(traffic, connection->play, &connection->last);
}

struct qp_counters connection_counters(const struct traffic *traffic,
				       const struct connection *connection,
				       const struct report *report)
{
	const struct traffic_io *io = &traffic->io;
	struct qp_counters counters = { 0 };

	if (report)
		counters = report->counters;
	else if (connection->last.qp)
		counters = io->read_counters(io->context, connection->last.qp);
	if (connection->feeder.qp) {
		struct qp_counters feeder = io->read_counters(io->context, connection->feeder.qp);

		if (workload_reads(connection->play->workload)) {
			counters.sent_bytes = feeder.sent_bytes;
			counters.received_bytes = feeder.received_bytes;
		}
		counters.retransmitted_packets += feeder.retransmitted_packets;
		counters.timeouts += feeder.timeouts;
		counters.cnps += feeder.cnps;
		counters.reordered_packets += feeder.reordered_packets;
	}
	return counters;
}

struct pair connection_ends(const struct connection *connection, u32 qp)
{
	struct pair pair = connection->pair;
	bool last = qp == connection->last.qp;

	if (pair.relay != LAB_NONE)
		*(last ? &pair.from : &pair.to) = pair.relay;
	else if (last && workload_reads(connection->play->workload))
		pair = (struct pair){ pair.to, pair.from };
	pair.relay = LAB_NONE;
	return pair;
}
