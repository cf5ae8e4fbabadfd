/* SPDX-License-Identifier: MIT */
/* An InfiniBand switch's look-up, by destination LID. It has no TTL, and rewrites nothing. */
#pragma once

#include "core/drop.h"
#include "switch/route.h"

STAGE lid_look_up(u32 index, u32 id)
{
	u32 route = route_find(port_at(index)->owner, id);

	if (UNLIKELY(!route_at(route)->path_count))
		return frame_drop(index, id, DROP_NO_ROUTE);
	return go_to(STAGE_CHOOSE_PATH, route);
}
