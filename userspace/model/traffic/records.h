/* SPDX-License-Identifier: MIT */
/* Reading flow records back, and the figures that follow from one record. */
#pragma once

#include "model/traffic/play.h"

/* NAN stands for a figure that is undefined. */
struct flow_figures {
	u64 delivered_bytes;
	/* False for UDP bursts, whose packets the receiver cannot tell apart. */
	bool delivery_known;
	double goodput_bps, slowdown;
};

/* Visits the built-in and the real hosts' flows together, in the order they started. */
int records_each(struct traffic *traffic, u64 now_ps, flow_visitor *visit, void *context,
		 struct error *err);
/* A UDP flow is finished once it is sent, but its delivery goes on until its last arrival. */
u64 record_delivery_end_ps(const struct flow_record *record);
struct flow_figures record_figures(const struct traffic *traffic, const struct flow_record *record);
const char *outcome_name(enum flow_outcome outcome);

static inline u64 whole_ns(u64 ps)
{
	return (ps + PS_PER_NS / 2) / PS_PER_NS;
}

/* Each gives null where the figure is undefined. */
json_t *figure_real(double value);
json_t *figure_whole(double value);
json_t *figure_ns(bool defined, u64 ps);
