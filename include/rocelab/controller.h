/* SPDX-License-Identifier: MIT */
/*
 * All that a congestion controller is written against, be it ours or a user's. It is told what
 * happens to one QP, and answers by setting that QP's rate, window and timer.
 */
#pragma once

#include <rocelab/types.h>

struct cc_flow {
	/* The answers. Each stays as it is until a hook changes it. */
	u64 rate_bps;	  /* on the wire; max_bps at first */
	u64 window_bytes; /* of payload in flight, rounded up to whole packets; 0 for no limit */
	u64 timer_ps;	  /* the time at which to call on_timer(), or NEVER_PS */
	/* The facts. Changing them does nothing. */
	u64 now_ps;
	u64 max_bps;	      /* the link's speed, or the flow's own limit */
	u64 base_rtt_ps;      /* nic.base_rtt */
	u64 max_window_bytes; /* nic.window, or CC_MAX_WINDOW_BYTES */
	u32 mtu_bytes;
	u32 sent_packets, delivered_packets; /* these two wrap */
	u32 packets_in_flight;
	u32 frame_bytes; /* in on_send() */
};

#define CC_MAX_WINDOW_BYTES (1ULL << 31)
#define CC_MAX_HOPS 5

/*
 * What a switch wrote into a packet as it left. All is in the time of that link, so its speed need
 * not be sent. The first two wrap: subtract them with cc_hop_elapsed_ns().
 */
struct cc_hop {
	u32 time_ns;
	u32 busy_ns;  /* for which the port has been sending, ever */
	u32 queue_ns; /* that it will take to send what is left in the packet's queue */
};

#define CC_HOP_CLOCK_MASK 0xffffffU

struct cc_ack {
	u64 rtt_ps;    /* of the packet that it answers */
	u32 packets;   /* newly delivered */
	bool ecn_echo; /* the packet that it answers was marked, and no other that it covers */
	u8 hop_count;
	u16 path; /* a digest of the ports: hops can be compared only while it stays the same */
	struct cc_hop hops[CC_MAX_HOPS];
};

#define CC_STATE_BYTES 128
#define CC_MAX_PARAMETERS 16

/*
 * Declares a controller's hooks, any of which may be left out. The state is zeros at start().
 *
 *   start       the QP is new, or has just been given this controller
 *   on_change   the link's speed or a setting has changed
 *   on_send     a packet leaves
 *   on_ack      an ACK has come
 *   on_cnp      a CNP has come
 *   on_loss     a NAK has told of a lost or trimmed packet
 *   on_timeout  no ACK has come in time
 *   on_timer    timer_ps has come, and is NEVER_PS again
 */
#define CONTROLLER_NAMED(name, STATE, PARAMETERS)                                                  \
	_Static_assert(sizeof(STATE) <= CC_STATE_BYTES, "a controller has 128 bytes of state");    \
	typedef void name##_hook(struct cc_flow *, STATE *, const PARAMETERS *);                   \
	static const struct {                                                                      \
		name##_hook *start, *on_change, *on_send, *on_cnp, *on_loss, *on_timeout,          \
			*on_timer;                                                                 \
		void (*on_ack)(struct cc_flow *, STATE *, const PARAMETERS *,                      \
			       const struct cc_ack *);                                             \
	} name

/* A user's file has one controller, a `struct state` and a `struct parameters`. */
#define CONTROLLER CONTROLLER_NAMED(controller, struct state, struct parameters)
/*
 * A member of `struct parameters`, which `nic.parameters` sets: PARAMETER(name, kind, "default"),
 * and after that "low..high" if `tune` is to search it. The kinds are count, bytes, rate (b/s),
 * time (ps), share and number (both in parts of CC_ONE).
 */
#define PARAMETER(name, ...) u64 name

/* BPF has no floating point, so shares have this many binary places. */
#define CC_SHIFT 24
#define CC_ONE (1ULL << CC_SHIFT)

#define CC_INLINE ALWAYS_INLINE

/* In two parts, because a rate times a share can pass 64 bits. */
CC_INLINE u64 cc_scale(u64 value, u64 share)
{
	return (value >> CC_SHIFT) * share + ((value & (CC_ONE - 1)) * share >> CC_SHIFT);
}

/* `part` of `whole`, which is not 0. The answer must be below 2^16. */
CC_INLINE u64 cc_share(u64 part, u64 whole)
{
	return part >> (64 - CC_SHIFT) ? part / (whole >> CC_SHIFT) : (part << CC_SHIFT) / whole;
}

/* One step of a moving average. */
CC_INLINE u64 cc_average(u64 average, u64 sample, u64 weight)
{
	return cc_scale(average, CC_ONE - weight) + cc_scale(sample, weight);
}

/* `most` wins over `least`. */
CC_INLINE u64 cc_clamp(u64 value, u64 least, u64 most)
{
	return min_u64(max_u64(value, least), most);
}

/* The window that sustains a rate over the base RTT. */
CC_INLINE u64 cc_window_for(const struct cc_flow *flow, u64 rate_bps)
{
	return cc_clamp(rate_bps / 8000 * (flow->base_rtt_ps / PS_PER_NS) / 1000000, 1,
			CC_MAX_WINDOW_BYTES);
}

/* The rate that spreads a window over the base RTT. */
CC_INLINE u64 cc_rate_for(const struct cc_flow *flow, u64 window_bytes)
{
	return min_u64(window_bytes, CC_MAX_WINDOW_BYTES) * 8000000000 /
	       (flow->base_rtt_ps / PS_PER_NS);
}

/* Whether a packet has been delivered that left after sent_packets was `mark`. */
CC_INLINE bool cc_round_over(const struct cc_flow *flow, u32 mark)
{
	return (s32)(flow->delivered_packets - mark) > 0;
}

CC_INLINE u32 cc_hop_elapsed_ns(u32 later_ns, u32 earlier_ns)
{
	return (later_ns - earlier_ns) & CC_HOP_CLOCK_MASK;
}

/* The rest is for whoever calls a controller. */
enum cc_event {
	CC_START,
	CC_CHANGE,
	CC_SEND,
	CC_ACK,
	CC_CNP,
	CC_LOSS,
	CC_TIMEOUT,
	CC_TIMER
};

/* A table of hooks is a constant, so these are direct calls, which is all that BPF has. */
#define CC_CALL_IF(wanted, hook, ...)                                                              \
	if ((wanted) && (hook))                                                                    \
	(hook)(__VA_ARGS__)
#define CC_CALL(hooks, event, flow, state, parameters, ack)                                        \
	do {                                                                                       \
		CC_CALL_IF((event) == CC_START, (hooks).start, flow, state, parameters);           \
		CC_CALL_IF((event) == CC_CHANGE, (hooks).on_change, flow, state, parameters);      \
		CC_CALL_IF((event) == CC_SEND, (hooks).on_send, flow, state, parameters);          \
		CC_CALL_IF((event) == CC_ACK, (hooks).on_ack, flow, state, parameters, ack);       \
		CC_CALL_IF((event) == CC_CNP, (hooks).on_cnp, flow, state, parameters);            \
		CC_CALL_IF((event) == CC_LOSS, (hooks).on_loss, flow, state, parameters);          \
		CC_CALL_IF((event) == CC_TIMEOUT, (hooks).on_timeout, flow, state, parameters);    \
		CC_CALL_IF((event) == CC_TIMER, (hooks).on_timer, flow, state, parameters);        \
	} while (0)

/* A user's controller is compiled apart, and works on this copy of all that it may touch. */
struct cc_call {
	struct cc_flow flow;
	struct cc_ack ack;
	u64 event;
	u64 state[CC_STATE_BYTES / 8];
	u64 parameters[CC_MAX_PARAMETERS];
};
