// SPDX-License-Identifier: MIT
/* Named sets of values. Each is YAML, read as a layer beneath the map that names it. */
#include "lab/spec.h"

/* Each holds the keys of a `switch:` block. */
const struct preset switch_presets[] = {
	{ NULL },
};

const struct preset dcqcn_presets[] = {
	{ "connectx", "NVIDIA ConnectX firmware defaults, which are the keys' own", "{}" },
	{ "paper",
	  "Zhu et al., Congestion Control for Large-Scale RDMA Deployments, SIGCOMM 2015; "
	  "rpg_hai_rate is our choice",
	  "{algorithm: paper, rpg_time_reset: 55us, rpg_byte_reset: 10MB, rpg_threshold: 5,"
	  " rpg_ai_rate: 40Mbps, rpg_hai_rate: 400Mbps, dce_tcp_g: 1020, dce_tcp_rtt: 55us,"
	  " initial_alpha_value: 1024, rate_reduce_monitor_period: 0, clamp_tgt_rate: on,"
	  " min_time_between_cnps: 50us}" },
	{ NULL },
};
