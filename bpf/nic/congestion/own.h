/* SPDX-License-Identifier: MIT */
/* How each build of the data plane reaches the controllers that a user wrote. */
#pragma once

#include "core/platform.h"

#ifdef __bpf__

/* The agent links each of a lab's files into the object, in the place of one of these. */
#define OWN_PLACE(index)                                                                           \
	ROUTINE int rocelab_own_##index(struct cc_call *call)                                      \
	{                                                                                          \
		return !call;                                                                      \
	}
OWN_PLACE(0)
OWN_PLACE(1)
OWN_PLACE(2)
OWN_PLACE(3)
_Static_assert(MAX_OWN_CONTROLLERS == 4, "each needs its place");

INLINE void own_call(u32 index, struct cc_call *call)
{
	if (index == 0)
		rocelab_own_0(call);
	else if (index == 1)
		rocelab_own_1(call);
	else if (index == 2)
		rocelab_own_2(call);
	else
		rocelab_own_3(call);
}

#else

INLINE void own_call(u32 index, struct cc_call *call)
{
	bound_tables.own_controllers[index](call);
}

#endif
