/* SPDX-License-Identifier: MIT */
/* The state that all who play traffic share. */
#pragma once

#include <sys/queue.h>

#include "model/fast/fast.h"
#include "model/traffic/connection.h"
#include "model/traffic/eras.h"
#include "model/traffic/spool.h"
#include "model/traffic/timers.h"
#include "model/traffic/rota.h"

/* Slot 0 means none. */
#define MAX_QPS ((1U << QP_SLOT_BITS) - 1)

/* One workload, being played. */
struct play {
	const struct workload *workload;
	const struct player *player; /* NULL if real hosts play it */
	u32 number;
	u64 entropy;		 /* a random stream */
	u64 start_ps;		 /* as scheduled; NEVER_PS while it waits for other plays */
	u32 awaited;		 /* how many of those have not ended */
	struct play **followers; /* which wait for this one */
	u32 follower_count;
	struct timer timer;
	struct slot_need need;
	/*
	 * What it still waits for: one for its player until that has nothing more to start, and one
	 * for each sender. It has ended at 0.
	 */
	u64 holds;
	bool player_holds;
	u64 flows_planned;   /* where that is known beforehand */
	u64 flows_unstarted; /* of those */
	u64 flows_ended;
	u32 bursts_begun;
	u32 open_qps;
	const char *failure; /* why the whole of it had to be given up, or NULL */
	TAILQ_HEAD(, sender) senders;
	struct arrivals *arrivals;
	struct job *job;
	struct step *step;
};

/* How one family of workloads is played. */
struct player {
	/*
	 * Sets `need` to the most slots that it holds at once, flows_planned, and whatever must
	 * exist before the start. Refuses what cannot be played.
	 */
	int (*prepare)(const struct lab *lab, struct play *play, struct error *err);
	int (*start)(struct traffic *traffic, struct play *play, struct error *err);
	/* Ends all of it, started or not. */
	int (*stop)(struct traffic *traffic, struct play *play, struct error *err);
	double (*share_done)(const struct traffic *traffic, const struct play *play);
};

extern const struct player flow_player, poisson_player, collective_player;

struct traffic {
	const struct lab *lab;
	const struct lab *present_lab; /* as events and commands have changed it since */
	struct gpu_use *gpus;	       /* for each host, once a library runs */
	struct traffic_io io;
	u64 now_ps;
	u64 ended_ps; /* the last moment at which a play had anything to wait for */
	struct slots *slots;
	struct traffic_capacity capacity;
	struct slot_need promised; /* to plays that have not ended, Poisson arrivals aside */
	u32 poisson_qps;	   /* which take what is left */
	bool plays_failing;	   /* see play_fail() */
	struct timers timers;
	/* These keep the data plane's own time, and so stand still with it under `--fast`. */
	struct timers played_timers;
	u64 skipped_ps;
	struct fast *fast;
	u64 loose_flows; /* senders and the like, of which `--fast` knows no footprint */
	LIST_HEAD(, completion) completions;
	struct play **plays;
	u32 play_count, plays_unended;
	json_t *numbers; /* of the latest play of each name */
	struct traffic_progress progress;
	struct spool *spool;
	struct flow_record *real_flows; /* by start */
	u32 real_flow_count;
	struct eras *eras;
	struct rota *rota;
};

static inline u64 played_ps(const struct traffic *traffic)
{
	return traffic->now_ps - traffic->skipped_ps;
}

/* For `--fast`: all that is under way. */
struct movers;
void traffic_list_movers(const struct traffic *traffic, struct movers *movers);

void count_loose_flow(struct traffic *traffic);
int refuse_qp_count(const struct workload *workload, double qps, struct error *err);

/* Says so, and has the play stopped once the present timer or report has been dealt with. */
void play_fail(struct traffic *traffic, struct play *play, const char *failure, const char *why);
/* How a player's stop() ends flows, and the named reason of any that fail. */
enum flow_outcome play_stop_outcome(const struct play *play);
const char *play_failure(const struct play *play);

/* Sets the time of its start, counted from now_ps, unless it has other plays to wait for. */
void play_schedule(struct traffic *traffic, struct play *play, u64 now_ps);
void play_drop_hold(struct traffic *traffic, struct play *play);
/* The player will start nothing more. */
void play_close(struct traffic *traffic, struct play *play);
/* Counts a flow or job as started, as ended, and as never to be started. */
void play_count_start(struct traffic *traffic, struct play *play);
void play_count_end(struct traffic *traffic, struct play *play, enum flow_outcome outcome);
void play_count_dropped(struct traffic *traffic, struct play *play, u64 flows);
/* How much of the workload's duration has passed. */
double play_share_of_duration(const struct traffic *traffic, const struct play *play);
