/* SPDX-License-Identifier: MIT */
/* The settings of one port, switch or NIC, after defaults, presets and overrides. */
#pragma once

#include <rocelab/nic.h>
#include <rocelab/switch.h>

/*
 * A lossless class is charged to its ingress port, and a lossy one to its egress queue. Either
 * fills its reserve, then the shared pool up to its limit; a lossless class then pauses.
 */
struct class_buffer {
	u64 reserved_bytes;
	double alpha;	  /* limit = alpha * free pool; 0 where the limit is static */
	u64 static_bytes; /* limit above the reserve, where alpha is 0 */
	u64 headroom_bytes;
	bool headroom_auto; /* headroom_bytes was derived */
	/* Resume once use is at most max(xon, reserve + limit - xon_offset). */
	u64 xon_bytes, xon_offset_bytes;
};

struct class_ecn {
	bool enabled;
	bool mark_at_enqueue;
	bool drop_non_ect;
	u64 kmin_bytes, kmax_bytes;
	double pmax;
};

struct class_settings {
	bool lossless; /* by PFC, or by credits */
	bool strict;   /* served before all weighted classes, the highest priority first */
	u32 weight;
	struct class_buffer buffer;
	struct class_ecn ecn;
};

/* A NIC's port has these too: its buffer is the receive buffer, and it never marks. */
struct port_settings {
	bool trust_pcp; /* tagged frames go by PCP; untagged ones always go by DSCP */
	u8 dscp_to_priority[DSCP_VALUES];
	u8 pcp_to_priority[PRIORITIES];
	struct class_settings classes[PRIORITIES];
	bool transmit;	 /* false holds every queue, as switch test suites do */
	u64 response_ps; /* how long this port takes to obey a pause */
	u32 pause_quanta;
	/* Above 0, lossless classes use credits instead of PFC; this is each one's reserve. */
	u64 credit_bytes;
	struct {
		bool enabled;
		enum watchdog_action action;
		u64 detection_ps, restoration_ps;
	} watchdog;
};

/* A bit for each. */
static inline u8 port_lossless_priorities(const struct port_settings *port)
{
	u8 bits = 0;

	for (u32 i = 0; i < PRIORITIES; i++)
		bits |= port->classes[i].lossless << i;
	return bits;
}

struct switch_settings {
	u64 buffer_bytes;
	u32 cell_bytes;
	u64 pool_bytes;		 /* shared: what reserves and headroom leave, unless given */
	u64 lossy_pool_bytes;	 /* 0: lossy classes share pool_bytes */
	u64 headroom_pool_bytes; /* 0: each class's headroom is its own */
	u64 latency_ps;
	bool cut_through;
	struct {
		enum balancing_mode mode;
		u64 seed; /* differs from switch to switch unless the lab sets it */
		bool hash_qp;
		u64 inactivity_ps;
		u32 table_entries;
		u64 sampling_ps;
		u32 load_weight, queue_weight;
	} balancing;
};

/* ConnectX's parameters, in this project's units. */
struct dcqcn_settings {
	bool enabled;
	enum dcqcn_algorithm algorithm;
	u64 rpg_time_reset_ps;
	u64 rpg_byte_reset_bytes; /* 0: no byte counter */
	u32 rpg_threshold;
	u64 rpg_ai_rate_bps, rpg_hai_rate_bps;
	u32 rpg_gd;
	double rpg_min_dec_fac;
	u64 rpg_min_rate_bps;
	u64 rpg_max_rate_bps; /* 0: line rate */
	u32 dce_tcp_g;	      /* weight of the old alpha, of 1024 */
	u64 dce_tcp_rtt_ps;
	u32 initial_alpha_value;	  /* of 1024 */
	u64 rate_to_set_on_first_cnp_bps; /* 0: the present rate */
	u64 rate_reduce_monitor_period_ps;
	bool clamp_tgt_rate, clamp_tgt_rate_after_time_inc;
	u64 min_time_between_cnps_ps;
	u32 cnp_dscp, cnp_802p_prio;
};

#define RECEIVE_RATE_UNLIMITED (~0ULL)
#define ACK_PRIORITY_OF_DATA (-1)

struct nic_settings {
	struct dcqcn_settings dcqcn;
	bool tolerate_reordering;
	u64 reorder_timeout_ps; /* how long a gap may stay open before it counts as loss */
	u32 ack_every;
	int ack_priority;
	u64 timeout_ps;
	u32 retries;
	u32 window_packets;    /* 0: none */
	u64 receive_rate_bps;  /* at which the host takes frames from its NIC; 0 stalls it */
	u8 storm_priorities;   /* a bit for each priority that the NIC pauses without cause */
	u64 host_buffer_bytes; /* holds what a real host sends faster than the link takes it */
};
