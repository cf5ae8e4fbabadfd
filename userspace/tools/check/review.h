/* SPDX-License-Identifier: MIT */
/* What the rules of `check` share: the lab, where its traffic goes, and what they have found. */
#pragma once

#include <math.h>

#include "base/units.h"
#include "tools/check/atlas.h"
#include "tools/device/device.h"

#define NO_PRIORITY PRIORITIES
#define KB 1000

enum severity {
	SEVERITY_ERROR,
	SEVERITY_WARNING
};

enum place_kind {
	PLACE_PORT,
	PLACE_NODE,
	PLACE_WORKLOAD
};

struct rule {
	const char *name;
	enum severity severity;
	enum place_kind place_kind;
	const char *title, *harm;
	bool moves; /* a poor remedy would only make it appear at other places */
};

enum fix_scope {
	FIX_LAB,
	FIX_SWITCH,
	FIX_PORT, /* of a switch */
	FIX_NIC,
	FIX_WORKLOAD
};

struct index_list {
	u32 *items;
	u32 count;
};

/* One "key=value", to be put under the block of each target. */
struct fix {
	enum fix_scope scope;
	char *setting;
	struct index_list targets;
	u32 option;
};

/* Places with the same arithmetic share a finding. */
struct finding {
	const struct rule *rule;
	u32 priority;
	char *arithmetic; /* lines */
	struct index_list places;
	struct fix *fixes;
	u32 fix_count;
	/* Fixes join the latest option. The first option that works becomes the remedy. */
	u32 last_option;
	json_t *own_fixes; /* that option as assignments, once it has been looked for */
};

/* The most that the lab's traffic in one priority could ask of an egress queue. */
struct load {
	double senders, offered_bps, bytes;
};

struct review {
	const struct lab *lab;
	struct atlas *atlas;
	struct chart *chart; /* of `lab` */
	/* The lab as its events have left it so far, and "After the event at 2 ms" or nothing. */
	const struct lab *now;
	char after_event[64];
	struct chart **charts; /* those that have been searched for cycles */
	u32 chart_count;
	u8 deadlocked_priorities;
	/* For each rule that is applied again after events, by place: the priorities noted. */
	struct noted {
		const struct rule *rule;
		u8 *priorities;
	} *noted;
	u32 noted_count;
	struct load *loads[PRIORITIES]; /* by port; NULL for a priority without traffic */
	bool real_hosts;
	/* By port: the priorities in which the lab's traffic, as sent, arrives there. */
	u8 *arriving;
	u8 roce_priorities; /* the traffic's, or the lossless ones of a lab that has none */
	u64 traffic_dscps;
	u64 stranded; /* counts the times that a host's route to another ends nowhere */
	struct finding **findings;
	u32 finding_count;
	json_t *finding_numbers; /* by rule, priority and arithmetic */
};

/* Applies every rule. `lab` and `atlas` must outlive the review. */
struct review *review_lab(const struct lab *lab, struct atlas *atlas, struct error *err);
/* Applies only the rule of review_pauses(). */
struct review *review_lab_pauses(const struct lab *lab, struct error *err);
void review_freep(struct review **review);

struct finding *review_note(struct review *review, const struct rule *rule, u32 place, u32 priority,
			    const char *format, ...) PRINTF_LIKE(5);
/* For rules that are applied again after each event: true the first time that it is asked. */
bool review_is_news(struct review *review, const struct rule *rule, u32 place, u32 priority);
void finding_fix(struct finding *finding, enum fix_scope scope, u32 target, const char *format, ...)
	PRINTF_LIKE(4);
/* With Kmax at four times Kmin. */
void finding_fix_curve(struct finding *finding, u32 port, u32 priority, u64 kmin_bytes);

/* The first of these fills in where the traffic goes, which the others read. */
void review_classes(struct review *review);
void review_buffers(struct review *review);
void review_marking(struct review *review);
void review_peers(struct review *review);
/* These look at review->now. */
void review_cycles(struct review *review, struct chart *chart);
void review_pauses(struct review *review);
void review_credits(struct review *review);
void review_reordering(struct review *review);
void review_timeouts(struct review *review);
void review_curves(struct review *review);
void review_controllers(struct review *review);
void review_headers(struct review *review);
void review_faults(struct review *review);

/* How long its controller's largest window lasts at line rate; infinite if it has none. */
double largest_window_ps(const struct nic_settings *nic);

void review_add_load(struct review *review, const struct workload *workload,
		     const struct footprint *footprint);
/* What each of `congested` equal users holds once they have all met their limits. */
u64 held_bytes(const struct class_buffer *buffer, u64 pool_bytes, u32 congested);

/* A list of assignments that were tried on a copy of the lab, and clear the finding; or empty. */
json_t *remedy_find(const struct review *review, struct finding *finding);
/* Likewise for all errors at once. */
json_t *remedy_find_for_errors(const struct review *review);

/* Sorts them, and gives their names with runs shortened to ranges such as h1..h8. */
json_t *place_names(const struct lab *lab, enum place_kind kind, struct index_list places,
		    bool ranges);

/* "[3, 4]" */
struct phrase spell_priorities(u8 priorities);

static inline const struct class_settings *class_of(const struct lab *lab, u32 port, u32 priority)
{
	return &lab->ports[port].settings.classes[priority];
}

static inline u64 speed_of(const struct lab *lab, u32 port)
{
	return lab_port_link(lab, port)->speed_bps;
}

static inline u8 lossless_of(const struct lab *lab, u32 port)
{
	return port_lossless_priorities(&lab->ports[port].settings);
}

static inline bool class_pauses(const struct lab *lab, u32 port, u32 priority)
{
	return class_of(lab, port, priority)->lossless && !lab->ports[port].settings.credit_bytes;
}

static inline u64 drain_time_ps(double bytes, u64 speed_bps)
{
	return fmin(8 * bytes * PS_PER_S / speed_bps, 0x1p60);
}

static inline u32 first_switch_port(const struct lab *lab)
{
	return lab->nodes[lab->host_count].first_port;
}
