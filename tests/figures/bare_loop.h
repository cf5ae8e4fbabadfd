/* SPDX-License-Identifier: MIT */
/* What the bare loop's programs share with their driver. */
#pragma once

#include <rocelab/types.h>

#define BARE_FRAMES_PER_TICK 64
#define BARE_FRAME_BYTES 2048

struct bare_loop {
	u64 frames;
	u32 ifindex;
	u32 data_bytes, ack_bytes;
	u32 copy_bytes; /* how much of each frame goes through the map */
	u8 sent[BARE_FRAME_BYTES], received[BARE_FRAME_BYTES];
};
