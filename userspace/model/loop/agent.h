/* SPDX-License-Identifier: MIT */
/* The agent: builds a lab, ticks its clock, plays its traffic and timeline, and runs services. */
#pragma once

#include <signal.h>

#include "model/fabric/fabric.h"
#include "model/fast/fast.h"
#include "model/loop/health.h"
#include "model/loop/pacer.h"
#include "model/loop/service.h"
#include "model/traffic/traffic.h"

/* Why a run ended. */
enum ending {
	ENDING_NONE,
	ENDING_FINISHED, /* all flows have ended, though some may have failed */
	ENDING_DURATION,
	ENDING_INTERRUPTED,
	ENDING_DEADLOCK,
	ENDING_STALLED,
	ENDING_PROGRAM_FAILED,
	ENDING_ERROR,
};

struct agent_options {
	enum engine_kind engine;
	/* The lab stays up when its traffic is over, and its state outlives this process. */
	bool persistent;
	bool fast;		 /* skips what is steady or repeats */
	bool resumed;		 /* set by agent_resume() */
	u64 journal_limit_bytes; /* 0 for the default */
};

/* Going to sleep and waking again takes about this long. */
#define SHORTEST_SLEEP_NS 10000ULL

/* What a lab may need of the machine that it runs on. */
struct machine_ops {
	/* Gives whether it was cut short, because a descriptor became readable. */
	bool (*sleep)(struct agent *agent, u64 wait_ns);
	/* How many frames the table could grow to hold. Growing gives 0, or fails for good. */
	u32 (*most_frames)(const struct agent *agent);
	int (*grow_frames)(struct agent *agent, u32 frames, struct error *err);
	/* Comes once the fabric has been freed. */
	void (*release)(struct agent *agent);
};

struct agent {
	struct agent_options options;
	const struct lab *first_lab; /* as loaded; its workloads and events are those that play */
	const struct lab *lab;	     /* the settings in force */
	struct fabric *fabric;
	struct traffic *traffic;
	struct traffic_capacity capacity;
	struct workload **started; /* on the running lab */
	u32 started_count;
	/* A new journal forgets ended traffic: the lab's own, and so many more. */
	bool own_traffic_forgotten;
	u32 forgotten_count;
	struct lab *loaded_lab;	     /* first_lab, if the agent owns it */
	const struct replay *replay; /* see inputs.h */
	bool in_input;		     /* so counters that traffic reads are inputs too */
	struct pacer pacer;
	struct health health;
	struct fast *fast; /* one of the services, or NULL */

	json_t *cut_links; /* numbers of those that are down whatever the settings say */
	u32 next_event;
	u32 events_that_matter; /* an event before this one is known to change something */
	u32 reports_taken;	/* of the last tick, by an agent that then died */
	u64 reroute_ps;
	u64 traffic_end_ps; /* NEVER_PS while traffic runs */
	u64 drain_ps;	    /* when next to see whether the last frames have left */
	enum ending ending;
	u64 fixed_bytes; /* of the kernel engine's tables and veths */
	u64 started_wall_ns, setup_wall_ns, setup_cpu_ns;

	struct service **services;
	u32 service_count;
	u64 served_wall_ns;

	/* These belong to later folders. Without a machine, a paced lab spins and never sleeps. */
	const struct machine_ops *machine;
	int poll_fd;
	struct runtime *runtime; /* NULL offline */
	struct hosts *hosts;	 /* likewise */
	struct journal *journal; /* only if persistent */
};

#define FOR_EACH_SERVICE(service, agent)                                                           \
	for (struct service **at = (agent)->services, *service;                                    \
	     at && at < (agent)->services + (agent)->service_count && (service = *at); at++)

/* Set by SIGINT, SIGTERM and SIGHUP, once agent_catch_signals() has been called. */
extern volatile sig_atomic_t agent_interrupted;
void agent_catch_signals(void);

/*
 * The steps that set a lab up, between which linux/launch.c does the machine's part. `lab` must
 * outlive the agent. With no `engine` it runs offline.
 */
struct agent *agent_allocate(const struct lab *lab, struct agent_options options);
int agent_plan(struct agent *agent, struct fabric_plan *plan, struct error *err);
int agent_build(struct agent *agent, struct fabric_plan *plan, struct engine *engine,
		struct error *err);
/* Removes a transient lab from the machine, and leaves a persistent one. */
void agent_freep(struct agent **agent);
/* For an agent that failed to start: frees it, and removes what it made. Gives NULL. */
struct agent *agent_abandon(struct agent *agent);

/* The agent frees the service. */
void agent_add_service(struct agent *agent, struct service *service);
/* The service that has this free(), or NULL: how a request's handler finds its module's state. */
struct service *agent_find_service(const struct agent *agent, void (*release)(struct service *));

/* Runs until agent->ending is set. After a failure the results so far can still be read. */
int agent_run(struct agent *agent, struct error *err);
/* Runs it for a moment, to see that it can be run. */
int agent_try(struct agent *agent, struct error *err);

/* Changes settings at the present fabric time, or fails and changes nothing. See lab_change(). */
int agent_change(struct agent *agent, char *const *assignments, size_t count, const char *node,
		 struct error *err);

/* Holds these links down, and no others, as if their cables were pulled. Takes over the list. */
int agent_cut_links(struct agent *agent, json_t *links, struct error *err);

void agent_free_traffic(struct agent *agent);

/* As pacer_set(), but it survives the agent's death. */
void agent_pace(struct agent *agent, double dilation, bool paused);

static inline u64 agent_now_ps(const struct agent *agent)
{
	return fabric_now_ps(agent->fabric);
}
