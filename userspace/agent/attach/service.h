/* SPDX-License-Identifier: MIT */
/* What attached ports need beyond their switch's Linux: LLDP, ageing, and a watch on them. */
#pragma once

#include "agent/attach/lldp.h"
#include "lab/attached_hosts.h"
#include "model/loop/agent.h"

/* What the agent knows of an attached port beyond the tables. A new agent learns it afresh. */
struct attached_port {
	int promiscuous_fd;
	const char *state; /* of its interface: "up", "down", "no carrier" or "gone" */
	struct lldp neighbour;
	u64 neighbour_until_ns; /* wall time; 0 while there is none */
	json_t *differences;	/* between its DCBX and ours */
	u64 lldp_due_ns;
	bool overran; /* a lossless frame has found the headroom full */
};

/* Does nothing for a lab that attaches to no interface. */
int attach_start(struct agent *agent, struct error *err);
/* Of a lab that attaches, in the order of lab->attach->all. */
const struct attached_port *attach_ports(const struct agent *agent);
