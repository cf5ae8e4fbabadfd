/* SPDX-License-Identifier: MIT */
/* Fabric time, and the state that belongs to the whole data plane. */
#pragma once

#include <rocelab/controller.h>
#include <rocelab/frame.h>
#include <rocelab/infiniband.h>

/* What one carrier sends: below a veth's receive ring of 256, which all of them might share. */
#define BATCH_SLOTS 240
/* A tick keeps its CPU from all else, and this many frames take it some tens of milliseconds. */
#define MAX_OUTBOX_SLOTS 65536
#define WIRE_SLOTS 256
/* How far ahead of the clock an external port's frames are taken from its staging ring. */
#define EDGE_AHEAD_BYTES 262144
/* At most two such batches are on their way in, so that a flood fills only its own ring. */
#define EDGE_BATCH_FRAMES 256
/*
 * In a hurry, one hop in this many still takes its veth. The next tick waits for the kernel to
 * deliver it, which keeps ticks from overrunning the kernel's queue of frames for the hosts.
 */
#define HURRIED_HOPS 64

/*
 * The TCP ports on which a lab's own ib_write_bw programs meet. They do so before the clock starts,
 * so XDP leaves their frames to the fabric namespace's kernel, which stands in for a management
 * LAN.
 */
#define BYPASS_FIRST_PORT 18600
#define BYPASS_PORTS 1024

enum fault {
	FAULT_NONE,
	FAULT_INDEX,   /* a table was indexed out of range */
	FAULT_STORAGE, /* no frame was free */
};

/* Slots are taken from the free list first, so that memory is touched only as far as needed. */
struct dp_store {
	u32 free, fresh, end;
	u32 in_use;
};

/* How far the kernel engine is with sending the outbox. */
struct dp_batching {
	u32 unsent;
	u32 cursor;    /* all before this position are taken */
	u32 same_link; /* the position to take next, if not 0 */
	u32 count;     /* in the present batch */
	u32 batches;
};

struct dp_clock {
	u64 now_ps;
	u64 limit_ps;	/* the agent's: only events before it are handled */
	u64 horizon_ps; /* the first arrival that the kernel has yet to deliver */
	u32 kicked;	/* see port_wake() */
	bool stopped;	/* the agent is needed; ticks do nothing until it clears this */
	bool wired;	/* frames are rendered and listed in the outbox */
	bool tracing;
	/* While set, real hosts' RoCE reaches their NICs at once, and awaits COMMAND_RELEASE. */
	bool hold_new_qps;
	bool bypass_open; /* see BYPASS_PORTS */
	bool lends_heads; /* see crossing_head() */
	bool has_routers; /* see bpf/switch/cpu.h */
	bool infiniband;
	bool has_tenants;
	struct dp_framing framing;
	bool hurried; /* see link_skips_veth() */
	struct dp_store frames, chunks;
	/* Where the timer tree's ranges of leaves lie. */
	u32 port_timers, port_timers_end, slow_timers, nic_timers, qp_timers;
	u32 builtin_qps;
	u32 outbox_slots; /* the agent's: more than a batch only if it will not read the outbox */
	u32 outbox_count, report_count;
	struct dp_batching batching;
	u32 command_count, commands_done;
	u32 edge_count, edge_cursor, idle_edges;
	u32 attachment_count;
	u32 sample_rate;  /* 0 without sFlow */
	u32 spent_frames; /* a list of those that the next tick frees */
	u32 fault;
	u32 failed_port;  /* plus one: the kernel has refused or lost a frame on its link */
	u32 frames_alarm; /* the agent's: ticks stop when this many frames come to be in use */
	u64 ticks;
	/* The time for which `--fast` has held this clock still. Observers are told the sum. */
	u64 skipped_ps;

	/* Frames put on fabric links, and those that XDP has taken off them, from any CPU. */
	u64 wire_sent, wire_received;
	u32 agent_asleep; /* a real host's frame must ring the doorbell */
	u32 hurried_hops;

	/* What a controller is being told. It is too large for BPF's stack. */
	struct cc_call call;
};

ALWAYS_INLINE u64 clock_reported_ps(const struct dp_clock *state)
{
	return state->now_ps + state->skipped_ps;
}

struct dp_timer {
	u64 due_ps;
	u64 leaf;
};

/* Two rivals of the timer tree: nodes 2n and 2n + 1. Node 1 is the root. */
struct dp_timer_pair {
	struct dp_timer side[2];
};

/* A frame that crossed a link in this tick. It stays untouched until the next. */
struct dp_crossing {
	u64 time_ps;
	u32 frame;
	u32 same_link; /* the position of the link's next frame, or 0 */
	u16 port;
	bool taken;    /* into a batch */
	bool inbound;  /* came in through an external port */
	bool deferred; /* to the second pass over its batch */
};

/*
 * Which head holds the bytes of the frame in this slot of the batch. Where every frame is a
 * built one, its fields say all there is to say. It then has a head only while it crosses a link,
 * which keeps the heads in cache and spares three quarters of the memory.
 */
ALWAYS_INLINE u32 crossing_head(const struct dp_clock *state, u32 slot, u32 frame)
{
	return state->lends_heads ? slot : frame;
}

/* Where in the batch a fabric port's next frames stand, in order. tc writes, and XDP reads. */
struct dp_wire {
	u32 sent, received;
	u8 slots[WIRE_SLOTS];
};

/* An external port's staging ring, made of frames and chunks that are set aside for it. */
struct dp_edge {
	u64 claimed;  /* by XDP on any CPU: frames in the high half, chunks in the low */
	u64 released; /* by tc, likewise */
	u32 first_frame, frame_mask;
	u32 first_chunk, chunk_mask;
	u32 port;
	u32 scheduled_frames;
	u64 arrived_ps; /* when the last frame taken in ends on the wire */
	u64 batch_end_ps, earlier_batch_end_ps;
	u64 byte_time, latency_ps, response_ps;
};

/* What an interface is, by its index. */
struct dp_device {
	u32 port;
	u32 edge; /* plus one; 0 for a fabric port */
};
