// SPDX-License-Identifier: MIT
#include "model/traffic/sender.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/fast/mover.h"

#define PROGRESS_SAMPLES 16

/* A flow that has started and not ended. */
struct burst {
	STAILQ_ENTRY(burst) link;
	u64 index; /* in the spool */
	u64 start_ps;
};

/* UDP packets are still on their way when their sender is done, so its last record stays open. */
struct drain {
	struct flow_record record;
	u64 index;
	bool unawaited; /* its workload was stopped, and has ended without it */
};

struct sender {
	struct connection connection;
	TAILQ_ENTRY(sender) link;
	u64 bytes;
	u32 bursts_unstarted;
	STAILQ_HEAD(, burst) bursts;
	struct qp_counters counted; /* what the records of ended bursts account for */
	struct timer timer;	    /* the next burst */
	struct drain *drain;
};

#define SENDER_OF(pointer, member) CONTAINER_OF(pointer, struct sender, member)

static bool is_udp(const struct sender *sender)
{
	return sender->connection.play->workload->transport == TRANSPORT_UDP;
}

static struct flow_record new_record(const struct sender *sender, u64 start_ps, u64 end_ps,
				     enum flow_outcome outcome)
{
	struct flow_record record = {
		.workload = sender->connection.play->number,
		.from = sender->connection.pair.from,
		.to = sender->connection.pair.to,
		.outcome = outcome,
		.bytes = sender->bytes,
		.start_ps = start_ps,
		.end_ps = end_ps,
	};

	if (outcome == FLOW_FAILED)
		snprintf(record.failure, sizeof(record.failure), "%s",
			 play_failure(sender->connection.play));
	return record;
}

#define MOVE_COUNT(field, limit)                                                                   \
	do {                                                                                       \
		if (now->field > counted->field)                                                   \
			record->counters.field = min_u64(now->field - counted->field, limit);      \
		counted->field += record->counters.field;                                          \
	} while (0)

/* Gives `record` what the QP has counted since `counted`; bytes past its size are a later one's. */
static void account(const struct sender *sender, struct flow_record *record,
		    struct qp_counters *counted, const struct qp_counters *now)
{
	MOVE_COUNT(sent_bytes, sender->bytes);
	MOVE_COUNT(acked_bytes, sender->bytes);
	MOVE_COUNT(received_bytes, is_udp(sender) ? ENDLESS_BYTES : sender->bytes);
	MOVE_COUNT(dropped_bytes, ~0ULL);
	MOVE_COUNT(retransmitted_packets, ~0ULL);
	MOVE_COUNT(timeouts, ~0ULL);
	MOVE_COUNT(cnps, ~0ULL);
	MOVE_COUNT(reordered_packets, ~0ULL);
	record->counters.received_ps = is_udp(sender) ? now->received_ps : 0;
	if (sender->bytes == ENDLESS_BYTES)
		record->bytes = is_udp(sender) ? now->sent_bytes : now->acked_bytes;
}

static void destroy(struct sender *sender)
{
	while (!STAILQ_EMPTY(&sender->bursts)) {
		struct burst *burst = STAILQ_FIRST(&sender->bursts);

		STAILQ_REMOVE_HEAD(&sender->bursts, link);
		free(burst);
	}
	TAILQ_REMOVE(&sender->connection.play->senders, sender, link);
	free(sender->drain);
	free(sender);
}

static void retire(struct traffic *traffic, struct sender *sender)
{
	if (!sender->drain || !sender->drain->unawaited)
		play_drop_hold(traffic, sender->connection.play);
	timers_cancel(&traffic->timers, &sender->timer);
	connection_close(traffic, &sender->connection);
	traffic->loose_flows--;
	destroy(sender);
}

/* Credits the last ended flow with what has arrived or been dropped since. */
static int write_drain(struct traffic *traffic, const struct sender *sender,
		       const struct qp_counters *now, struct error *err)
{
	struct flow_record record = sender->drain->record;
	const struct qp_counters *counted = &sender->counted;

	record.counters.received_ps = now->received_ps;
	if (now->received_bytes > counted->received_bytes)
		record.counters.received_bytes += now->received_bytes - counted->received_bytes;
	if (now->dropped_bytes > counted->dropped_bytes)
		record.counters.dropped_bytes += now->dropped_bytes - counted->dropped_bytes;
	if (now->reordered_packets > counted->reordered_packets)
		record.counters.reordered_packets +=
			now->reordered_packets - counted->reordered_packets;
	return spool_update(traffic->spool, sender->drain->index, &record, err);
}

static int drained(struct traffic *traffic, struct connection *connection, struct error *err)
{
	struct sender *sender = SENDER_OF(connection, connection);
	struct qp_counters now = connection_counters(traffic, connection, NULL);
	int result = write_drain(traffic, sender, &now, err);

	retire(traffic, sender);
	return result;
}

static int begin_burst(struct traffic *traffic, struct sender *sender, struct error *err)
{
	struct flow_record record =
		new_record(sender, traffic->now_ps, traffic->now_ps, FLOW_UNFINISHED);
	struct burst *burst;
	u64 index;

	if (spool_append(traffic->spool, &record, &index, err))
		return -1;
	burst = xcalloc(1, sizeof(*burst));
	*burst = (struct burst){ .index = index, .start_ps = traffic->now_ps };
	STAILQ_INSERT_TAIL(&sender->bursts, burst, link);
	sender->bursts_unstarted--;
	play_count_start(traffic, sender->connection.play);
	connection_release(traffic, &sender->connection, sender->connection.released + 1);
	return 0;
}

static int end_gap(struct traffic *traffic, struct timer *timer, struct error *err)
{
	return begin_burst(traffic, SENDER_OF(timer, timer), err);
}

static int end_oldest_burst(struct traffic *traffic, struct sender *sender,
			    enum flow_outcome outcome, const struct qp_counters *now,
			    struct error *err)
{
	CLEANUP(freep) struct burst *burst = STAILQ_FIRST(&sender->bursts);
	struct flow_record record = new_record(sender, burst->start_ps, traffic->now_ps, outcome);

	STAILQ_REMOVE_HEAD(&sender->bursts, link);
	account(sender, &record, &sender->counted, now);
	play_count_end(traffic, sender->connection.play, outcome);
	if (is_udp(sender)) {
		if (!sender->drain)
			sender->drain = xcalloc(1, sizeof(*sender->drain));
		*sender->drain = (struct drain){ .record = record, .index = burst->index };
	}
	return spool_update(traffic->spool, burst->index, &record, err);
}

static bool has_ended(const struct sender *sender)
{
	return !sender->bursts_unstarted && STAILQ_EMPTY(&sender->bursts);
}

static void wind_up(struct traffic *traffic, struct sender *sender)
{
	if (sender->drain && sender->connection.last.qp) {
		timers_cancel(&traffic->timers, &sender->timer);
		connection_halt(traffic, &sender->connection);
	} else {
		retire(traffic, sender);
	}
}

static int end_sender(struct traffic *traffic, struct sender *sender, enum flow_outcome outcome,
		      struct error *err)
{
	struct qp_counters now = connection_counters(traffic, &sender->connection, NULL);

	while (!STAILQ_EMPTY(&sender->bursts))
		if (end_oldest_burst(traffic, sender, outcome, &now, err))
			return -1;
	play_count_dropped(traffic, sender->connection.play, sender->bursts_unstarted);
	sender->bursts_unstarted = 0;
	wind_up(traffic, sender);
	return 0;
}

static u64 transfer_bytes(const struct connection *connection, u32 transfer)
{
	(void)transfer;
	return SENDER_OF(connection, connection)->bytes;
}

static int completed(struct traffic *traffic, struct connection *connection,
		     const struct report *report, struct error *err)
{
	struct sender *sender = SENDER_OF(connection, connection);
	const struct workload *workload = connection->play->workload;
	struct qp_counters now = connection_counters(traffic, connection, report);

	if (end_oldest_burst(traffic, sender, FLOW_FINISHED, &now, err))
		return -1;
	if (has_ended(sender))
		wind_up(traffic, sender);
	else if (!workload->every_ps && !workload->gap_ps)
		return begin_burst(traffic, sender, err);
	else if (!workload->every_ps)
		timers_set(&traffic->timers, &sender->timer,
			   later_ps(traffic->now_ps, workload->gap_ps));
	return 0;
}

static int failed(struct traffic *traffic, struct connection *connection, struct error *err)
{
	struct sender *sender = SENDER_OF(connection, connection);

	/* Only a feeder that misses its last ACK can fail once all has been sent. */
	return has_ended(sender) ? 0 : end_sender(traffic, sender, FLOW_FAILED, err);
}

static const struct connection_owner sender_owner = { transfer_bytes, NULL, completed, failed,
						      drained };

int sender_start(struct traffic *traffic, struct play *play, struct pair pair, u64 bytes,
		 u32 bursts, struct error *err)
{
	struct sender *sender = xcalloc(1, sizeof(*sender));

	sender->connection =
		(struct connection){ .owner = &sender_owner, .pair = pair, .play = play };
	sender->bytes = bytes;
	sender->bursts_unstarted = bursts;
	sender->timer.fire = end_gap;
	STAILQ_INIT(&sender->bursts);
	TAILQ_INSERT_TAIL(&play->senders, sender, link);
	play->holds++;
	count_loose_flow(traffic);
	return begin_burst(traffic, sender, err);
}

int senders_begin_burst(struct traffic *traffic, struct play *play, struct error *err)
{
	for (struct sender *sender = TAILQ_FIRST(&play->senders); sender;
	     sender = TAILQ_NEXT(sender, link))
		if (sender->bursts_unstarted && begin_burst(traffic, sender, err))
			return -1;
	return 0;
}

int senders_end(struct traffic *traffic, struct play *play, enum flow_outcome outcome,
		struct error *err)
{
	for (struct sender *sender = TAILQ_FIRST(&play->senders), *next; sender; sender = next) {
		next = TAILQ_NEXT(sender, link);
		if (!has_ended(sender) && end_sender(traffic, sender, outcome, err))
			return -1;
	}
	return 0;
}

int senders_stop(struct traffic *traffic, struct play *play, struct error *err)
{
	if (senders_end(traffic, play, play_stop_outcome(play), err))
		return -1;
	/* Those that are left have UDP packets on their way, which may be held for ever. */
	for (struct sender *sender = TAILQ_FIRST(&play->senders); sender;
	     sender = TAILQ_NEXT(sender, link)) {
		sender->drain->unawaited = true;
		play_drop_hold(traffic, play);
	}
	return 0;
}

static int snapshot(struct traffic *traffic, const struct sender *sender, u64 now_ps,
		    struct error *err)
{
	struct qp_counters now = connection_counters(traffic, &sender->connection, NULL);
	struct qp_counters counted = sender->counted;

	/* A burst that is under way takes the late arrivals of the one before as its own. */
	if (sender->drain &&
	    write_drain(traffic, sender, STAILQ_EMPTY(&sender->bursts) ? &now : &counted, err))
		return -1;
	for (const struct burst *burst = STAILQ_FIRST(&sender->bursts); burst;
	     burst = STAILQ_NEXT(burst, link)) {
		struct flow_record record =
			new_record(sender, burst->start_ps, now_ps, FLOW_UNFINISHED);

		account(sender, &record, &counted, &now);
		if (spool_update(traffic->spool, burst->index, &record, err))
			return -1;
	}
	return 0;
}

int senders_snapshot(struct traffic *traffic, struct play *play, u64 now_ps, struct error *err)
{
	for (const struct sender *sender = TAILQ_FIRST(&play->senders); sender;
	     sender = TAILQ_NEXT(sender, link))
		if (snapshot(traffic, sender, now_ps, err))
			return -1;
	return 0;
}

double senders_flows_sent(const struct traffic *traffic, const struct play *play)
{
	double shares = 0;
	u32 samples = 0;

	for (const struct sender *sender = TAILQ_FIRST(&play->senders);
	     sender && samples < PROGRESS_SAMPLES; sender = TAILQ_NEXT(sender, link), samples++) {
		u64 sent_bytes = connection_counters(traffic, &sender->connection, NULL).sent_bytes;

		if (sent_bytes > sender->counted.sent_bytes)
			shares += (double)(sent_bytes - sender->counted.sent_bytes) / sender->bytes;
	}
	return samples ? shares / samples * (play->holds - play->player_holds) : 0;
}

void senders_list_movers(struct play *play, struct movers *movers)
{
	for (struct sender *sender = TAILQ_FIRST(&play->senders); sender;
	     sender = TAILQ_NEXT(sender, link))
		if (!has_ended(sender))
			movers_add_connection(movers, &sender->connection);
}

void senders_free(struct play *play)
{
	while (!TAILQ_EMPTY(&play->senders))
		destroy(TAILQ_FIRST(&play->senders));
}
