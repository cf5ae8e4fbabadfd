// SPDX-License-Identifier: MIT
#include "report/record/senders.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/engine/limiter.h"
#include "model/fabric/read.h"
#include "report/findings/path.h"

const struct column sender_columns[] = {
	{ "sent_bps", MERGE_MEAN },
	{ "allowed_bps", MERGE_LOWEST, NAN },
	{ "alpha_ratio", MERGE_HIGHEST, NAN },
	{ "cnp_packets", MERGE_SUM },
	{ "window_bytes", MERGE_LOWEST, NAN },
	{ 0 },
};

struct qp_memory {
	u64 identity, sent_bytes, cnps;
};

struct pair_tally {
	u32 key;
	u32 slot; /* in the index */
	u64 sent_bytes, cnps;
	double allowed_bps, alpha, window_bytes, score;
};

struct senders {
	struct qp_memory *qps;
	struct pair_tally *tallies;
	u32 tally_count, most_tallies;
	u32 *index; /* an open hash table, twice as long, of tallies' numbers plus one */
};

struct senders *senders_new(const struct dp_tables *tables, const struct lab *lab)
{
	struct senders *senders = xcalloc(1, sizeof(*senders));

	senders->most_tallies =
		min_u64((u64)lab->host_count * lab->host_count, 4ULL * tables->sizes.qps + 65536);
	senders->qps = xcalloc(tables->sizes.qps, sizeof(*senders->qps));
	senders->tallies = xcalloc(senders->most_tallies, sizeof(*senders->tallies));
	senders->index = xcalloc(2ULL * senders->most_tallies, sizeof(*senders->index));
	return senders;
}

void senders_release(struct senders *senders)
{
	free(senders->qps);
	free(senders->tallies);
	free(senders->index);
	free(senders);
}

/* NULL if the receiver is not one of the lab's hosts, or there are too many pairs. */
static struct pair_tally *tally_of(struct senders *senders, const struct lab *lab,
				   const struct dp_qp *qp)
{
	struct host_pair hosts = qp_users(lab, qp);
	u32 key = hosts.from * lab->host_count + hosts.to;
	u32 slots = 2 * senders->most_tallies, slot = mix64(key) % slots;

	if (hosts.to == LAB_NONE)
		return NULL;
	for (; senders->index[slot]; slot = (slot + 1) % slots)
		if (senders->tallies[senders->index[slot] - 1].key == key)
			return &senders->tallies[senders->index[slot] - 1];
	if (senders->tally_count == senders->most_tallies)
		return NULL;
	senders->tallies[senders->tally_count] =
		(struct pair_tally){ key, slot, .allowed_bps = NAN, .alpha = NAN,
				     .window_bytes = NAN };
	senders->index[slot] = ++senders->tally_count;
	return &senders->tallies[senders->tally_count - 1];
}

/* Senders that were slowed or paused tell most; among the rest, those that sent most. */
static double score_of(const struct dp_tables *tables, const struct dp_qp *qp)
{
	return qp->counters.cnps +
	       (double)queue_paused_ps(tables, qp->port, qp->priority) / PS_PER_US +
	       (double)qp->counters.sent_bytes / 1e9;
}

void senders_count(struct senders *senders, const struct dp_tables *tables, const struct lab *lab,
		   u32 slot)
{
	const struct dp_qp *qp = tables_qp(tables, slot);
	struct qp_memory *memory = &senders->qps[slot];
	struct pair_tally *tally;

	if (memory->identity != qp_identity(qp))
		*memory = (struct qp_memory){ qp_identity(qp) };
	if (qp->counters.sent_bytes == memory->sent_bytes && qp->counters.cnps == memory->cnps)
		return;
	tally = tally_of(senders, lab, qp);
	if (tally) {
		tally->sent_bytes += qp->counters.sent_bytes - memory->sent_bytes;
		tally->cnps += qp->counters.cnps - memory->cnps;
		tally->score = fmax(tally->score, score_of(tables, qp));
	}
	memory->sent_bytes = qp->counters.sent_bytes;
	memory->cnps = qp->counters.cnps;
}

static void note_limiter(struct pair_tally *tally, const struct dp_tables *tables,
			 const struct lab *lab, const struct dp_qp *qp)
{
	struct limiter_reading limiter = limiter_read(tables, qp - tables->qps);
	u64 most_bps = qp->links.count ? lab_nic_bps(lab, qp->nic) : qp->congestion.line_bps;

	tally->allowed_bps = fmin(fmax(tally->allowed_bps, 0) + (double)limiter.rate_bps, most_bps);
	if (limiter.window_bytes)
		tally->window_bytes = fmax(tally->window_bytes, 0) + (double)limiter.window_bytes;
	if (limiter.has_alpha)
		tally->alpha = fmax(tally->alpha, limiter.alpha);
}

u64 senders_sample(struct senders *senders, const struct dp_tables *tables, const struct lab *lab,
		   u64 length_ps, struct series_set *set, u8 *priorities)
{
	u64 sent_bytes = 0;

	for (u32 slot = 0; (slot = qp_next_used(tables, slot));) {
		const struct dp_qp *qp = tables_qp(tables, slot);
		struct pair_tally *tally = qp_is_busy(qp) ? tally_of(senders, lab, qp) : NULL;

		*priorities |= BIT(qp->priority);
		senders_count(senders, tables, lab, slot);
		if (tally)
			note_limiter(tally, tables, lab, qp);
	}
	for (u32 i = 0; i < senders->tally_count; i++) {
		const struct pair_tally *tally = &senders->tallies[i];
		double sent_bps = 8.0 * PS_PER_S * (double)tally->sent_bytes / (double)length_ps;

		series_offer(set, tally->key, tally->score,
			     (double[]){ sent_bps, tally->allowed_bps, tally->alpha, tally->cnps,
					 tally->window_bytes });
		sent_bytes += tally->sent_bytes;
		senders->index[tally->slot] = 0;
	}
	senders->tally_count = 0;
	return sent_bytes;
}
