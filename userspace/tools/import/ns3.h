/* SPDX-License-Identifier: MIT */
/* The three input files of the HPCC simulator or a fork, read and checked, but not translated. */
#pragma once

#include "tools/import/draft.h"

#define NS3_MAX_FILE_BYTES (64U << 20)

/* The keys that the lab depends on. */
enum ns3_key {
	NS3_TOPOLOGY_FILE,
	NS3_FLOW_FILE,
	NS3_SIMULATOR_STOP_TIME,
	NS3_PACKET_PAYLOAD_SIZE,
	NS3_BUFFER_SIZE,
	NS3_ENABLE_QCN,
	NS3_KMIN_MAP,
	NS3_KMAX_MAP,
	NS3_PMAX_MAP,
	NS3_CC_MODE,
	NS3_ALPHA_RESUME_INTERVAL,
	NS3_RATE_DECREASE_INTERVAL,
	NS3_CLAMP_TARGET_RATE,
	NS3_RP_TIMER,
	NS3_EWMA_GAIN,
	NS3_FAST_RECOVERY_TIMES,
	NS3_RATE_AI,
	NS3_RATE_HAI,
	NS3_MIN_RATE,
	NS3_RATE_BOUND,
	NS3_ERROR_RATE_PER_LINK,
	NS3_L2_ACK_INTERVAL,
	NS3_L2_BACK_TO_ZERO,
	NS3_ACK_HIGH_PRIO,
	NS3_HAS_WIN,
	NS3_GLOBAL_T,
	NS3_VAR_WIN,
	NS3_LINK_DOWN,
	NS3_DCTCP_RATE_AI,
	NS3_FAST_REACT,
	NS3_U_TARGET,
	NS3_MI_THRESH,
	NS3_INT_MULTI,
	NS3_MULTI_RATE,
	NS3_SAMPLE_FEEDBACK,
	/* ConWeave's fork adds these. */
	NS3_ENABLE_PFC,
	NS3_ENABLE_IRN,
	NS3_LB_MODE,
	NS3_FLOWGEN_STOP_TIME,
	NS3_KEYS
};

/* Values of CC_MODE. */
enum ns3_mode {
	NS3_NO_CONTROLLER = 0,
	NS3_DCQCN = 1,
	NS3_HPCC = 3,
	NS3_TIMELY = 7,
	NS3_DCTCP = 8,
	NS3_HPCC_PINT = 10,
};

struct ns3_value {
	u32 line; /* 0 unless the config gives it */
	/* In the config's units, rates in b/s; a map's pairs without their count. */
	double *numbers;
	size_t count;
	char *path;
};

struct ns3_link {
	u32 nodes[2];
	u64 speed_bps, delay_ps;
	double error_rate;
};

struct ns3_flow {
	u32 from, to, priority;
	u64 bytes, start_ps;
	/* Where the pair has its own, which is not the NICs'; or 0. */
	u64 window_packets, base_rtt_ps;
};

struct ns3_case {
	struct import *import;
	struct error *err;
	const char *config_name;
	bool substitute_dcqcn;
	struct ns3_value values[NS3_KEYS];
	struct ns3_node {
		bool is_switch;
		bool is_nvswitch; /* SimAI's. It is left out, with its links */
		u32 server;	  /* a host's first NVSwitch, plus one */
		u32 link_count;	  /* a node without any is left out */
	} *nodes;
	u32 node_count;
	struct ns3_link *links;
	u32 link_count;
	struct ns3_flow *flows;
	u32 flow_count;
};

/* Reads a file a line at a time, and the line a word at a time. Blank lines are passed over. */
struct ns3_reader {
	const char *name;
	char *text, *next_line, *rest;
	u32 line;
	bool crosses_lines; /* for a word that its line lacks */
	struct error *err;
};

int ns3_open(struct ns3_reader *reader, const struct import_source *source, struct error *err);
void ns3_close(struct ns3_reader *reader);
bool ns3_next_line(struct ns3_reader *reader);
bool ns3_line_has_more(const struct ns3_reader *reader);
u32 ns3_words_left(const struct ns3_reader *reader);
int ns3_refuse(const struct ns3_reader *reader, const char *format, ...) PRINTF_LIKE(2);
/* Each takes the line's next word. `what` names it in a refusal. */
char *ns3_word(struct ns3_reader *reader, const char *what);
int ns3_whole(struct ns3_reader *reader, const char *what, u64 least, u64 most, u64 *value);
int ns3_real(struct ns3_reader *reader, const char *what, double least, double most, double *value);
int ns3_rate(struct ns3_reader *reader, const char *what, u64 *bps);
int ns3_end_line(struct ns3_reader *reader);

int ns3_read_config(struct ns3_case *ns3, const struct import_source *source);
int ns3_read_topology(struct ns3_case *ns3, const struct import_source *source);
int ns3_read_flows(struct ns3_case *ns3, const struct import_source *source);

const char *ns3_key_name(enum ns3_key key);
/* Refuses at the key's line, with its name in front. */
int ns3_refuse_key(const struct ns3_case *ns3, enum ns3_key key, const char *format, ...)
	PRINTF_LIKE(3);

static inline double ns3_number(const struct ns3_case *ns3, enum ns3_key key)
{
	return ns3->values[key].count ? ns3->values[key].numbers[0] : 0;
}

/* The controller that the lab is to run. */
static inline u32 ns3_mode(const struct ns3_case *ns3)
{
	return ns3->substitute_dcqcn ? NS3_DCQCN : (u32)ns3_number(ns3, NS3_CC_MODE);
}

static inline bool ns3_has_pfc(const struct ns3_case *ns3)
{
	return !ns3->values[NS3_ENABLE_PFC].line || ns3_number(ns3, NS3_ENABLE_PFC);
}

int ns3_draft_controller(const struct ns3_case *ns3, json_t *lab);
/* Fills the `nic:` block, and whatever else the transport needs of the lab. */
int ns3_draft_nics(struct ns3_case *ns3, json_t *lab);
/* A bit for each that a flow uses; the usual one where there are no flows. */
u8 ns3_priorities(const struct ns3_case *ns3);
