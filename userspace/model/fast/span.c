// SPDX-License-Identifier: MIT
#include "model/fast/span.h"

#include <stdlib.h>

#include "base/each.h"
#include "base/memory.h"
#include "model/fabric/read.h"

/* How far the movers' rates in a span's two halves may differ: in root mean square, and one. */
#define RATE_SPREAD 0.015
#define WORST_RATE_CHANGE 0.05
/* Likewise the marks and pauses, of which there are to be none or enough to count. */
#define SIGNAL_SPREAD 0.1
#define FEWEST_SIGNALS 16
/* A queue may fill or drain by this share of its port's rate, as ACKs beside data make it do. */
#define CREEP_SHARE 0.003
/* What a queue took in and sent may differ by this share, or by the few frames that come and go. */
#define IMBALANCE_SHARE 0.02
#define PASSING_BYTES 16384

void movers_add(struct movers *movers, const struct mover_ops *ops, void *item)
{
	*ARRAY_APPEND(movers->list, movers->count) = (struct mover){ ops, item };
}

void movers_watch(struct movers *movers, const struct connection *connection)
{
	ARRAY_APPEND(movers->qps, movers->qp_count)->slot = connection->last.qp;
	if (connection->feeder.qp)
		ARRAY_APPEND(movers->qps, movers->qp_count)->slot = connection->feeder.qp;
}

void span_read_movers(struct span *span)
{
	FOR_EACH_MOVER(mover, &span->movers)
		mover->pace = mover->ops->read(span->fast->tables, span->fast->agent->traffic,
					       mover->item);
}

bool span_find_movers(struct span *span)
{
	traffic_list_movers(span->fast->agent->traffic, &span->movers);
	span_read_movers(span);
	FOR_EACH_MOVER(mover, &span->movers) {
		if (!mover->pace.spare_bytes)
			return false;
		mover->first_bytes = mover->pace.moved_bytes;
	}
	return span->movers.count;
}

static void watch_port(struct span *span, u32 port)
{
	const struct dp_tables *tables = span->fast->tables;
	u32 peer = receiving_port(tables, port);
	u32 used = tables->ports[port].lossless_mask;

	for (u32 priority = 0; priority < PRIORITIES; priority++) {
		const struct dp_queue *queue = tables_queue(tables, port, priority);

		if (class_was_used(tables, port, priority) ||
		    class_was_used(tables, peer, priority))
			used |= BIT(priority);
		if (queue->tx_frames || queue->depth_bytes)
			*ARRAY_APPEND(span->queues, span->queue_count) = (struct watched_queue){
				port, priority, queue_backlog_byte_ps(queue, tables->clock->now_ps),
				queue->tx_bytes, queue->depth_bytes
			};
	}
	if (tables->ports[port].tx_frames && !repeats_spare_link(span->fast->repeats, port))
		tally_add_link(&span->tally, port, used);
}

static void note_controllers(struct span *span)
{
	FOR_EACH_OF(qp, span->movers.qps, span->movers.qp_count) {
		const struct dp_qp *live = tables_qp(span->fast->tables, qp->slot);

		drift_note(&qp->rate, qp_rate_share(live));
		drift_note(&qp->window, (double)live->congestion.window_bytes);
	}
}

/* Only what is in use as a span begins is counted in it. */
static u32 count_in_use(const struct dp_tables *tables)
{
	u32 count = 0;

	for (u32 port = 0; port < tables->sizes.ports; port++) {
		count += tables->ports[port].tx_frames > 0;
		for (u32 priority = 0; priority < PRIORITIES; priority++)
			count += tables_queue(tables, port, priority)->tx_frames > 0;
	}
	return count;
}

void span_begin(struct span *span, u64 window_ps)
{
	span->window_ps = window_ps;
	span->tally.fast = span->fast;
	span->in_use = count_in_use(span->fast->tables);
	for (u32 port = 0; port < span->fast->tables->sizes.ports; port++)
		watch_port(span, port);
	for (u32 i = 0; i < span->movers.qp_count; i++)
		tally_add_qp(&span->tally, span->movers.qps[i].slot);
	span->counts = tally_read_all(&span->tally);
	note_controllers(span);
}

static double signals_so_far(const struct span *span)
{
	double signals = 0;

	for (u32 i = 0; i < span->tally.count; i++)
		if (span->tally.items[i].kind == TALLY_CONGESTION)
			signals += tally_read(&span->tally, i) - span->counts[i];
	return signals;
}

void span_look(struct span *span)
{
	u64 now_ps = span->fast->tables->clock->now_ps;

	note_controllers(span);
	FOR_EACH_OF(each, span->queues, span->queue_count) {
		double backlog = queue_backlog_byte_ps(
			tables_queue(span->fast->tables, each->port, each->priority), now_ps);

		drift_note(&each->depth,
			   (backlog - each->backlog_byte_ps) / (double)span->window_ps);
		each->backlog_byte_ps = backlog;
	}
	if (++span->looks % (SPAN_WINDOWS / 2))
		return;
	span_read_movers(span);
	if (span->looks < SPAN_WINDOWS) {
		span->early_signals = signals_so_far(span);
		FOR_EACH_MOVER(mover, &span->movers)
			mover->middle_bytes = mover->pace.moved_bytes;
		return;
	}
	span->late_signals = signals_so_far(span) - span->early_signals;
	for (u32 i = 0; i < span->tally.count; i++)
		span->counts[i] = tally_read(&span->tally, i) - span->counts[i];
}

static bool signals_agree(const struct span *span)
{
	double mean = (span->early_signals + span->late_signals) / 2;

	return !mean || (mean >= FEWEST_SIGNALS &&
			 fabs(span->late_signals - span->early_signals) <= SIGNAL_SPREAD * mean);
}

static bool rates_agree(const struct movers *movers)
{
	double squares = 0;

	FOR_EACH_MOVER(mover, movers) {
		double early = (double)(mover->middle_bytes - mover->first_bytes);
		double late = (double)(mover->pace.moved_bytes - mover->middle_bytes);
		double change = 2 * (late - early) / (late + early);

		if (early + late < (double)(SPAN_WINDOWS * mover->pace.grain_bytes) ||
		    fabs(change) > WORST_RATE_CHANGE)
			return false;
		squares += change * change;
	}
	return squares <= RATE_SPREAD * RATE_SPREAD * movers->count;
}

/* A controller that holds its QP back and has a timer set is about to act, however still it is. */
static bool controller_drifts(const struct watched_qp *watched, const struct dp_qp *qp)
{
	bool still = !watched->rate.rose && !watched->rate.fell;

	return drift_distance(&watched->rate) || drift_distance(&watched->window) ||
	       (still && qp_rate_share(qp) < 1 && qp->congestion.due_ps != NEVER_PS);
}

/* How long the movers could last, and for how long queues have already been held still. */
static double horizon_ps(const struct span *span)
{
	double spans = 0;

	FOR_EACH_MOVER(mover, &span->movers)
		spans = fmax(spans, (double)mover->pace.spare_bytes / mover_moved_bytes(mover));
	return fmin(spans * SPAN_WINDOWS * (double)span->window_ps,
		    (double)span->fast->agent->lab->duration_ps) +
	       (double)span->fast->tables->clock->skipped_ps;
}

static bool crosses(const struct watched_queue *watched, double growth_bytes, u64 level_bytes)
{
	return watched->depth.first < (double)level_bytes &&
	       watched->depth.last + growth_bytes > (double)level_bytes && growth_bytes;
}

/* A creep is harmless only if it can never reach a depth at which something happens. */
static bool queue_drifts(const struct span *span, const struct watched_queue *watched,
			 double horizon_ps)
{
	const struct dp_tables *tables = span->fast->tables;
	const struct dp_port *port = tables_port(tables, watched->port);
	const struct dp_queue *queue = tables_queue(tables, watched->port, watched->priority);
	double bytes_per_ps =
		drift_distance(&watched->depth) / (SPAN_WINDOWS - 1) / (double)span->window_ps;
	u64 limit_bytes =
		class_is_lossless(tables, watched->port, watched->priority)
			? group_xoff_bytes(tables,
					   tables_group(tables, watched->port, watched->priority))
			: account_limit_bytes(&queue->account, &tables->pools[queue->account.pool]);

	if (bytes_per_ps * 8 * PS_PER_S > CREEP_SHARE * (double)port->speed_bps)
		return true;
	return watched->depth.rose &&
	       (crosses(watched, bytes_per_ps * horizon_ps, limit_bytes / 2) ||
		crosses(watched, bytes_per_ps * horizon_ps, queue->kmin_bytes));
}

/* One that fills and then wavers shows no drift, yet its senders cannot keep that pace up. */
static bool queue_is_unbalanced(const struct span *span, const struct watched_queue *watched)
{
	const struct dp_queue *queue =
		tables_queue(span->fast->tables, watched->port, watched->priority);

	return fabs((double)queue->depth_bytes - (double)watched->first_depth_bytes) >
	       PASSING_BYTES +
		       IMBALANCE_SHARE * (double)(queue->tx_bytes - watched->first_tx_bytes);
}

bool span_is_controlled(const struct span *span)
{
	for (u32 i = 0; i < span->movers.qp_count; i++)
		if (span->movers.qps[i].rate.rose || span->movers.qps[i].window.rose)
			return true;
	return false;
}

bool span_was_steady(const struct span *span)
{
	const struct dp_tables *tables = span->fast->tables;
	double ahead_ps = horizon_ps(span);

	if (!rates_agree(&span->movers) || !signals_agree(span) ||
	    count_in_use(tables) != span->in_use)
		return false;
	for (u32 i = 0; i < span->tally.count; i++)
		if (span->tally.items[i].kind == TALLY_TROUBLE && span->counts[i])
			return false;
	for (u32 port = 0; port < tables->sizes.ports; port++)
		if (link_is_faulty(tables, port))
			return false;
	for (u32 i = 0; i < span->movers.qp_count; i++)
		if (controller_drifts(&span->movers.qps[i],
				      tables_qp(tables, span->movers.qps[i].slot)))
			return false;
	for (u32 i = 0; i < span->queue_count; i++)
		if (queue_drifts(span, &span->queues[i], ahead_ps) ||
		    queue_is_unbalanced(span, &span->queues[i]))
			return false;
	return true;
}

void span_release(struct span *span)
{
	free(span->movers.list);
	free(span->movers.qps);
	free(span->queues);
	free(span->counts);
	tally_release(&span->tally);
	*span = (struct span){ span->fast };
}
