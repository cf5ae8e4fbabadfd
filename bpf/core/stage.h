/* SPDX-License-Identifier: MIT */
/*
 * The stages of an arriving frame, in the order that pipeline.h runs them. A stage never calls the
 * next. It returns a verdict, which names a later stage and the one number that this stage needs.
 */
#pragma once

#include "core/platform.h"

enum stage {
	STAGE_GONE,	   /* dropped or consumed; 0, as frame_drop() returns */
	STAGE_CLASSIFY,	   /* the ingress port */
	STAGE_FROM_HOST,   /* the host's side of a real NIC */
	STAGE_REAL_NIC,	   /* the ingress port */
	STAGE_BUILTIN_NIC, /* the ingress port */
	STAGE_DELIVER,	   /* the NIC */
	STAGE_TRIMMED,	   /* the NIC */
	STAGE_READ,	   /* the slot of the QP that a request is for */
	STAGE_REQUESTER,   /* the QP's slot */
	STAGE_CONTROLLER,  /* the slot of the QP that a CNP is for, or 0 */
	STAGE_UNUSUAL,	   /* the ingress port */
	STAGE_LOOK_UP,	   /* the ingress port */
	STAGE_CHOOSE_PATH, /* the route */
	STAGE_FLOOD,	   /* the VLAN */
	STAGE_NEIGHBOUR,   /* the egress port */
	STAGE_TAG,	   /* the egress port, and above it the VLAN */
	STAGE_ADMIT,	   /* the egress port */
	STAGE_OVERFLOW,	   /* the egress port */
	STAGE_ENQUEUE,	   /* the egress port */
	STAGE_WAITING,	   /* in a queue, or still on its link */
};

#define NO_PORT 0xffffffffU

INLINE u64 go_to(enum stage stage, u32 operand)
{
	return (u64)operand << 32 | stage;
}

INLINE u32 verdict_stage(u64 verdict)
{
	return verdict;
}

INLINE u32 verdict_operand(u64 verdict)
{
	return verdict >> 32;
}
