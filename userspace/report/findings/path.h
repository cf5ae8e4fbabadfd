/* SPDX-License-Identifier: MIT */
/* The queue pairs of a running fabric. */
#pragma once

#include "model/fabric/path.h"

struct host_pair {
	u32 from, to;
};

/* The next slot that has been used for sending data, or 0. Start from 0. */
u32 qp_next_used(const struct dp_tables *tables, u32 slot);
/* Tells a slot's successive users apart. */
u64 qp_identity(const struct dp_qp *qp);
/* The end that posts the QP's messages and times out: itself, or the reader that it answers. */
const struct dp_qp *qp_requester(const struct dp_tables *tables, const struct dp_qp *qp);
/* It has data to send, or data that awaits an ACK. */
bool qp_is_busy(const struct dp_qp *qp);
/* An index of lab->nodes, or LAB_NONE for an address that is not a host's IPv4 address. */
u32 qp_receiver(const struct lab *lab, const struct dp_qp *qp);
/* The hosts that it works for, which for a shared NIC need not be those that have the NICs. */
struct host_pair qp_users(const struct lab *lab, const struct dp_qp *qp);
