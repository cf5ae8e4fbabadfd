/* SPDX-License-Identifier: MIT */
/*
 * Ports, their queues and their share of a buffer. Switches and NICs have the same ones. Fields
 * that every frame touches come first, so that a large fabric stays in cache.
 */
#pragma once

#include <rocelab/counters.h>
#include <rocelab/drops.h>
#include <rocelab/frame.h>

/* The time of one byte has this many binary places: 3.6 Tb/s is not a whole picosecond a byte. */
#define BYTE_TIME_SHIFT 20
#define BYTE_TIME_FRACTION (BIT(BYTE_TIME_SHIFT) - 1)
#define ALPHA_SHIFT 16
#define ECN_SLOPE_SHIFT 48
#define LOAD_FULL 1024

enum port_kind {
	PORT_FABRIC,   /* its peer is another port of ours */
	PORT_EXTERNAL, /* faces a real host or a foreign device */
	PORT_MEMORY,   /* a built-in host's side of its NIC */
};

enum port_role {
	ROLE_SWITCH,
	ROLE_BUILTIN_NIC,
	ROLE_REAL_NIC,
	ROLE_HOST_SIDE, /* of either kind of NIC */
};

/* Each mask has a bit for each priority. */
struct dp_port {
	u64 busy_until_ps;
	u64 byte_time;
	u64 flight_ps; /* the cable's delay plus the peer's forwarding latency */
	struct dp_fifo arriving;
	u32 busy_fraction; /* of a picosecond, carried over so that the line rate is exact */
	u32 owner;	   /* in the table of NICs or of switches */
	u16 peer;
	u16 cell_bytes;
	u8 kind;
	u8 role;
	bool up;
	bool waking; /* a transmit is already scheduled */
	bool transmit;
	bool peer_cuts_through;
	bool impaired; /* down, or with random loss or corruption */
	bool jitters;
	bool trust_pcp;
	u8 backlog_mask;
	u8 blocked_mask; /* paused or out of credit */
	u8 strict_mask;
	u8 lossless_mask;
	u8 credit_mask; /* lossless by credits */
	u8 pfc_due_mask;
	u8 credit_due_mask;
	u8 discard_mask;    /* being flushed by the watchdog */
	u8 xoff_mask;	    /* groups that want their sender paused */
	u8 deferring_batch; /* the low bits of the last batch that had a long frame here */
	bool host_limited;  /* its data waits for the bus, or for the message rate */
	u8 attachment;	    /* plus one; 0 for a port that is not attached */
	bool unusual;	    /* of a switch: see pipeline_unusual() */
	u32 last_crossing;  /* in a long outbox, plus one */

	u64 queued_bytes;
	u64 busy_ps;
	u64 tx_frames, tx_bytes, tx_data_frames;
	u64 rx_frames, rx_bytes;
	u64 random;
	u8 dscp_to_priority[DSCP_VALUES];
	u8 pcp_to_priority[PRIORITIES];

	u64 data_from_ps; /* if host_limited */
	s32 deficits[PRIORITIES];
	u32 quantum_per_weight; /* in this round */
	u8 weights[PRIORITIES];
	u8 turn;

	u8 paused_mask;
	u8 storm_mask; /* paused without cause, as a faulty NIC does */
	u8 sent_xoff_mask;
	u8 stormed_mask; /* the watchdog has fired */
	u8 watchdog_action;
	u8 watched_mask;
	u32 pause_quanta;
	u32 max_frame_bytes;
	u64 detection_ps, restoration_ps; /* 0: no watchdog */
	u64 pause_flight_ps;		  /* the cable's delay plus the peer's response time */
	struct dp_fifo pauses_arriving;
	u64 loss_chance, corruption_chance; /* of 2^63 */
	u64 jitter_ps;
	u64 link_random;

	u64 load_sampled_ps, load_busy_ps;
	u32 load;	   /* of LOAD_FULL, averaged */
	u32 expected_load; /* from flows that the average does not show yet */

	u32 ip_mtu_bytes; /* of its interface in its switch's namespace; 0 if it has none */
	u32 ifindex;
	u64 speed_bps;
	u8 mac[MAC_BYTES], peer_mac[MAC_BYTES];
	u32 vni; /* the routing table of what arrives here outside a tunnel */
	u32 sample_pool;
	u64 sample_random;
} CACHE_ALIGNED;

/* Counters that only unusual frames touch. */
struct dp_port_counters {
	u64 drops[DROP_SLOTS];
	FOR_EACH_PORT_COUNTER(COUNTER_FIELD)
};

enum pool_id {
	POOL_MAIN,
	POOL_LOSSY,
	POOL_HEADROOM,
	POOLS = 4
};

struct dp_pool {
	u64 size_bytes, used_bytes;
	u64 peak_bytes;
};

/* A claim on a buffer: a reserve, then a share of a pool. */
struct dp_account {
	u64 reserve_used_bytes, shared_used_bytes;
	u64 reserved_bytes;
	u64 static_bytes;
	u32 alpha; /* 0: static_bytes is the limit */
	u32 pool;
};

/* The highest level since counters were cleared, and since the recorder last looked. */
struct dp_watermark {
	u64 recent_bytes, peak_bytes;
};

/* One priority of a port's transmit side. */
struct dp_queue {
	struct dp_fifo frames;
	u64 depth_bytes;
	struct dp_watermark watermark;
	u64 depth_integral; /* bytes times units of 1024 ps, until changed_ps */
	u64 changed_ps;
	u64 tx_frames, tx_bytes;
	u64 kmin_bytes; /* ~0: no marking */
	u32 ready_qp;	/* a NIC's next sender, in a ring of those that may send */
	bool mark_at_enqueue;
	bool drop_non_ect;
	struct dp_account account; /* of lossy frames */

	u64 kmax_bytes, ecn_slope;
	u64 first_mark_ps;
	u64 depth_carry; /* more of depth_integral, in units of 2^DEPTH_CARRY_SHIFT of it */
	FOR_EACH_QUEUE_COUNTER(COUNTER_FIELD)

	u64 paused_since_ps, paused_until_ps, last_xoff_ps;
	u64 paused_ps; /* of pauses that have ended */
	/* A class with credits has no watchdog, and one more word would cost a cache line. */
	union {
		struct {
			u32 sent_blocks, limit_blocks;
		};
		u64 storm_changed_ps; /* when the watchdog last found a storm, or its end */
	};
} CACHE_ALIGNED;

/* One priority of a port's receive side: a priority group. */
struct dp_group {
	struct dp_account account; /* of lossless frames */
	u64 headroom_used_bytes;
	u64 rx_frames, rx_bytes;

	struct dp_watermark watermark; /* of all three parts */
	u64 shared_peak_bytes;
	/* The moment at which shared use came closest to its limit. */
	u64 nearest_used_bytes, nearest_limit_bytes;
	u64 xon_bytes, xon_offset_bytes;

	u64 headroom_bytes, headroom_peak_bytes;
	u32 headroom_pool; /* 0: none is shared */
	u32 freed_blocks, advertised_blocks;
	u64 refresh_ps, first_xoff_ps;
	FOR_EACH_GROUP_COUNTER(COUNTER_FIELD)
} CACHE_ALIGNED;

#define DEPTH_INTEGRAL_SHIFT 10
/* With this, the two words hold the largest buffer, full for as long as the clock runs. */
#define DEPTH_CARRY_SHIFT 26

/* One spare for each port, or one priority of all ports would crowd into a few cache sets. */
#define CLASS_SLOTS (PRIORITIES + 1)

/* Where a port's priority stands in the tables of queues and of groups. */
ALWAYS_INLINE u32 class_index(u32 port, u32 priority)
{
	return port * CLASS_SLOTS + priority;
}

ALWAYS_INLINE u64 pool_free_bytes(const struct dp_pool *pool)
{
	return pool->size_bytes > pool->used_bytes ? pool->size_bytes - pool->used_bytes : 0;
}

/* How much of the pool an account may hold at this moment. */
ALWAYS_INLINE u64 account_limit_bytes(const struct dp_account *account, const struct dp_pool *pool)
{
	return account->alpha ? pool_free_bytes(pool) * account->alpha >> ALPHA_SHIFT
			      : account->static_bytes;
}

ALWAYS_INLINE u64 group_used_bytes(const struct dp_group *group)
{
	return group->account.reserve_used_bytes + group->account.shared_used_bytes +
	       group->headroom_used_bytes;
}

/* Headroom must be empty first, so that all of it is there for the next pause. */
ALWAYS_INLINE bool group_may_resume(const struct dp_group *group, const struct dp_pool *pool)
{
	const struct dp_account *account = &group->account;

	if (group->headroom_used_bytes)
		return false;
	return !account->shared_used_bytes || group_used_bytes(group) <= group->xon_bytes ||
	       account->shared_used_bytes + group->xon_offset_bytes <=
		       account_limit_bytes(account, pool);
}

ALWAYS_INLINE u64 byte_time_at(u64 rate_bps)
{
	return (8 * PS_PER_S << BYTE_TIME_SHIFT) / rate_bps;
}

ALWAYS_INLINE u64 bytes_time_ps(u64 byte_time, u64 bytes)
{
	/* In two parts, because one long frame at 1 kb/s would overflow a single product. */
	return bytes * (byte_time >> BYTE_TIME_SHIFT) +
	       (bytes * (byte_time & BYTE_TIME_FRACTION) >> BYTE_TIME_SHIFT);
}
