/* SPDX-License-Identifier: MIT */
/* Turning evidence into findings. Each explain_ function appends those that it can stand by. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "report/findings/evidence.h"

struct place {
	u32 port, priority;
};

#define FOR_EACH_PLACE(at, inquiry)                                                                \
	for (struct place at = { 0 }; at.port < (inquiry)->lab->port_count;                        \
	     at.priority = (at.priority + 1) % PRIORITIES, at.port += !at.priority)

/* A cost below this share of the time in which any flow was busy is slight. */
#define SLIGHT_SHARE 0.01

/* Findings are listed by this, and then by cost. */
enum standing {
	STANDING_FATAL,
	STANDING_COSTLY,
	STANDING_SHARING, /* it cost little but the waiting that the traffic itself asks for */
	STANDING_SLIGHT,
	STANDING_DETAIL,
};

struct advice;
/* Leaves the advice empty if it has none. */
typedef void remedy(struct advice *advice);

struct finding {
	json_t *entry;
	enum standing standing;
	double rank_ps;
	u32 number; /* in the order of finding, which settles ties */
	struct place place;
	remedy *remedy; /* or NULL */
};

struct inquiry {
	const struct agent *agent;
	const struct lab *lab;
	const struct dp_tables *tables;
	const struct evidence *evidence;
	const json_t *result;
	struct finding *findings;
	u32 finding_count;
	bool has_root;
	struct place root; /* the first that was named */
};

/* The result's `findings`. */
json_t *explain_run(const struct agent *agent, const struct evidence *evidence,
		    const json_t *result);

void explain_deadlock(struct inquiry *inquiry);
void explain_failure(struct inquiry *inquiry);
void explain_links(struct inquiry *inquiry);
void explain_headroom(struct inquiry *inquiry);
void explain_lossy_drops(struct inquiry *inquiry);
void explain_trimming(struct inquiry *inquiry);
void explain_resends(struct inquiry *inquiry);
void explain_collision(struct inquiry *inquiry);
void explain_roots(struct inquiry *inquiry);
void explain_victims(struct inquiry *inquiry);
void explain_slow_recovery(struct inquiry *inquiry);
void explain_sender_limits(struct inquiry *inquiry);
void explain_first_signal(struct inquiry *inquiry);

/* It stands right after the one before it, until it is given a cost or a standing. */
json_t *finding_new(struct inquiry *inquiry, const char *kind);
/* With the fields `port` and `priority`. */
json_t *finding_at(struct inquiry *inquiry, const char *kind, struct place place);
/* These act on the newest finding. The first ends its text with the estimates. */
void finding_costs(struct inquiry *inquiry, double cost_ps, double sharing_ps);
void finding_stands(struct inquiry *inquiry, enum standing standing);
void finding_offers(struct inquiry *inquiry, remedy *remedy);
/* Adds `resent_packets` and `timeouts`, and says them if there were any. */
void finding_say_resends(json_t *finding, const struct cost *cost);
/* Appends to its `text`. */
void finding_say(json_t *finding, const char *format, ...) PRINTF_LIKE(2);

/* The place with the highest measure, if any is above 0. */
bool inquiry_find(const struct inquiry *inquiry,
		  double (*measure)(const struct inquiry *inquiry, struct place place),
		  struct place *best);

struct cost inquiry_cost(const struct inquiry *inquiry, enum cost_kind kind, struct place at);
/* The part of it that no reason, such as a faulty link, accounts for. */
double inquiry_own_ps(const struct inquiry *inquiry, enum cost_kind kind, struct place at);
/* A reader always goes back to a gap, whatever its NIC tolerates. */
bool inquiry_has_reads(const struct inquiry *inquiry);
/* Over all places. `costliest` is left alone if nothing was charged. */
struct cost inquiry_total_cost(const struct inquiry *inquiry, enum cost_kind kind,
			       struct place *costliest);
void cost_add(struct cost *sum, struct cost more);

static inline bool inquiry_reaches(const struct inquiry *inquiry, double ps, double share)
{
	return ps > 0 && ps >= share * inquiry->evidence->ledger.active_ps;
}

static inline u64 inquiry_total(const struct inquiry *inquiry, const char *key)
{
	return json_get_count(json_object_get(inquiry->result, "totals"), key);
}

static inline const struct lab_node *inquiry_node(const struct inquiry *inquiry, u32 port)
{
	return lab_port_node(inquiry->lab, port);
}

static inline const char *inquiry_node_name(const struct inquiry *inquiry, u32 port)
{
	return inquiry_node(inquiry, port)->name;
}

static inline const char *inquiry_peer_name(const struct inquiry *inquiry, u32 port)
{
	return inquiry_node_name(inquiry, inquiry->lab->ports[port].peer);
}

static inline const char *inquiry_port_name(const struct inquiry *inquiry, u32 port)
{
	return inquiry->lab->ports[port].name;
}

static inline const struct dp_queue *inquiry_queue(const struct inquiry *inquiry, struct place at)
{
	return tables_queue(inquiry->tables, at.port, at.priority);
}

static inline const struct dp_group *inquiry_group(const struct inquiry *inquiry, struct place at)
{
	return tables_group(inquiry->tables, at.port, at.priority);
}

/* NULL for a priority that no flow used. */
static inline const struct queue_evidence *inquiry_evidence(const struct inquiry *inquiry,
							    struct place at)
{
	const struct queue_evidence *queues = inquiry->evidence->queues[at.priority];

	return queues ? &queues[at.port] : NULL;
}

static inline bool inquiry_at_host(const struct inquiry *inquiry, u32 port)
{
	return lab_is_host(inquiry->lab, inquiry->lab->ports[port].node);
}

static inline bool any_sender_reacts(const struct lab *lab)
{
	for (u32 host = 0; host < lab->host_count; host++)
		if (nic_heeds_marks(&lab->nodes[host].nic))
			return true;
	return false;
}
