/* SPDX-License-Identifier: MIT */
/*
 * The communication library: turns calls into slices on NICs and the scale-up domain, as NCCL does.
 * Without `gpu` it runs all the same, and its software takes no time.
 */
#pragma once

#include <sys/queue.h>

#include "model/traffic/job.h"

struct library;	     /* one play's connections, buffers and proxies */
struct communicator; /* some of its ranks, in order */

struct call {
	enum collective_kind kind;
	u64 bytes;    /* as nccl-tests counts them */
	u32 from, to; /* ranks: both for a send, `from` for a broadcast, `to` for a gather */
	/* Called once every rank has its result and every message is acknowledged. May free it. */
	void (*done)(struct traffic *traffic, struct call *call);

	/* Filled in by the library. */
	u64 begun_ps;
	u64 network_bytes, scale_up_bytes; /* of user data, summed over all hops */
	struct pair slowest; /* the NICs whose connection was busy longest, or LAB_NONE */
	enum nccl_algorithm algorithm;
	enum nccl_protocol protocol;
	u32 channels;
	STAILQ_ENTRY(call) link;
};

/* Adds the slots that calls of one kind among `ranks` can hold. For a send, pass its two hosts. */
void library_need(const struct lab *lab, const struct workload *workload,
		  const struct host_set *ranks, enum collective_kind kind, struct slot_need *need);

/* A QP that fails ends the play, through play_fail(). */
struct library *library_new(struct traffic *traffic, struct play *play);
struct job_totals library_totals(const struct traffic *traffic, const struct library *library);
/* Closes its QPs and drops the calls that have not ended, without calling them back. */
void library_close(struct traffic *traffic, struct library *library);
void library_list_movers(struct library *library, struct movers *movers);
void library_free(struct library *library);

/* Copies `ranks`. The library owns the result. */
struct communicator *library_communicator(struct library *library, const struct host_set *ranks);
/*
 * Makes a call that all of its ranks have reached. Collectives on one communicator run one after
 * another, and so do the sends from one rank to another. `call` must live until it is done.
 */
void communicator_call(struct communicator *communicator, struct call *call);
