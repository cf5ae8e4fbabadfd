/* SPDX-License-Identifier: MIT */
/* Writes pcapng, which libpcap can read but not write. The caller checks the stream for errors. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include <rocelab/types.h>

void pcapng_write_header(FILE *out);
/* Interfaces are numbered from 0, in the order in which they are written. */
void pcapng_write_interface(FILE *out, const char *name, const char *peer, bool infiniband);
/* Timestamps are fabric time in nanoseconds, so a capture starts in 1970. */
void pcapng_write_frame(FILE *out, u32 interface, bool inbound, u64 time_ps, const u8 *bytes,
			u32 length, bool infiniband);
