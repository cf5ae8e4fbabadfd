/* SPDX-License-Identifier: MIT */
/* What the QPs from one host to another did during a sample, added up. */
#pragma once

#include "model/fabric/fabric.h"
#include "report/record/series.h"

extern const struct column sender_columns[];

struct senders *senders_new(const struct dp_tables *tables, const struct lab *lab);
void senders_release(struct senders *senders);

/* Counts what a QP has done since it was last counted. */
void senders_count(struct senders *senders, const struct dp_tables *tables, const struct lab *lab,
		   u32 slot);
/* Ends a sample. Gives the payload sent in it, and adds its flows' priorities to the mask. */
u64 senders_sample(struct senders *senders, const struct dp_tables *tables, const struct lab *lab,
		   u64 length_ps, struct series_set *set, u8 *priorities);
