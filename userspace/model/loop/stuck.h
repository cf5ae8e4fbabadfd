/* SPDX-License-Identifier: MIT */
/* Works out, from the buffers as they stand, which queues can never send again. */
#pragma once

#include <rocelab/tables.h>

#define FOR_EACH_FRAME(frame, tables, fifo)                                                        \
	for (const struct dp_frame *frame = &(tables)->frames[(fifo).head];                        \
	     frame != (tables)->frames; frame = &(tables)->frames[frame->next])

/* What may count as holding a queue for good, besides the frames of other such queues. */
struct stuck_rules {
	/* Ports that do not transmit, and pause storms; but nothing that a watchdog releases. */
	bool faults;
	/* No data is moving, so no frame can keep the renewal of a short pause waiting. */
	bool quiet;
};

/* Whether some frame is plainly on the move. It spares stuck_find()'s walk through the queues. */
bool stuck_is_ruled_out(const struct dp_tables *tables);
/* Gives for each port a mask of those priorities, to be freed. They may have empty queues. */
u8 *stuck_find(const struct dp_tables *tables, struct stuck_rules rules);
