/* SPDX-License-Identifier: MIT */
/*
 * What NCCL decides before a call runs: the algorithm, the protocol, the channels and the size of
 * the pieces. Its estimates only choose; a call's time comes from playing it.
 */
#pragma once

#include "model/traffic/group.h"

/* A connection's buffer has this many steps. */
#define BUFFER_STEPS 8

struct plan {
	enum nccl_algorithm algorithm;
	enum nccl_protocol protocol;
	u32 channels; /* for sends, to each peer */
	u32 lanes;    /* the parts that run side by side: NVLS has one for each channel and NIC */
	u32 chunk_bytes; /* of user data */
	u32 slices;	 /* of a chunk */
	u32 slots;	 /* slices that a connection's buffer holds */
};

struct plan plan_call(const struct group *group, enum collective_kind kind, u64 bytes);
/* The most lanes that a call takes with that algorithm, which is 0 if it never takes it. */
u32 plan_most_lanes(const struct group *group, enum collective_kind kind,
		    enum nccl_algorithm algorithm);
bool group_has_nvls(const struct group *group);

static inline bool is_point_to_point(enum collective_kind kind)
{
	return kind == COLLECTIVE_ALL_TO_ALL || kind >= COLLECTIVE_GATHER;
}

/* Whether each of its sends is of one rank's part of the size. */
static inline bool sends_parts(enum collective_kind kind)
{
	return kind == COLLECTIVE_ALL_TO_ALL || kind == COLLECTIVE_GATHER;
}

/* What a protocol's flags make of that much user data. */
static inline u64 protocol_bytes(enum nccl_protocol protocol, u64 bytes)
{
	if (protocol == PROTOCOL_LL)
		return (bytes + 7) / 8 * 16;
	return protocol == PROTOCOL_LL128 ? (bytes + 119) / 120 * 128 : bytes;
}
