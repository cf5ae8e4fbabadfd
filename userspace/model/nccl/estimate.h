/* SPDX-License-Identifier: MIT */
/* The time that NCCL expects of each way to run a collective, by which it picks one. */
#pragma once

#include "model/traffic/group.h"

/* The rings that NCCL finds in a group, before it runs each on several channels. */
u32 estimate_rings(const struct group *group);
double estimate_us(const struct group *group, enum collective_kind kind, u64 bytes,
		   enum nccl_algorithm algorithm, enum nccl_protocol protocol);
