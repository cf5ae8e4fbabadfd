/* SPDX-License-Identifier: MIT */
/* The setting to try next. Each remedy gives one only where the evidence says that it will help. */
#pragma once

#include "report/findings/explain.h"

/* Assignments for --set, the figure of the result that they should lower, and why. */
struct advice {
	const struct inquiry *inquiry;
	const struct finding *finding;
	json_t *settings;
	const char *lowers, *reason;
};

/* Appends the suggestion of the gravest finding that has one. The findings are in order. */
void advise(struct inquiry *inquiry);

/* Adds KEY=VALUE, and repeats a key of all NICs or switches wherever the lab overrides it. */
void advice_set(struct advice *advice, const char *format, ...) PRINTF_LIKE(2);

remedy remedy_watchdog, remedy_failure, remedy_link, remedy_headroom, remedy_obeying, remedy_quanta,
	remedy_lossy_drops, remedy_reordering, remedy_short_timeout, remedy_spraying, remedy_ecn,
	remedy_recovery, remedy_window, remedy_credits;

/* When the link's latest outage ends, if need be by the lab's later events; or NEVER_PS. */
u64 fault_mended_ps(const struct inquiry *inquiry, const struct link_fault *fault);
