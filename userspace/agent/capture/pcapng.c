// SPDX-License-Identifier: MIT
#include "agent/capture/pcapng.h"

#include <string.h>

#include <rocelab/version.h>

#include "agent/capture/erf.h"
#include "base/memory.h"

#define BLOCK_SECTION 0x0a0d0d0a
#define BLOCK_INTERFACE 1
#define BLOCK_PACKET 6
#define BYTE_ORDER_MAGIC 0x1a2b3c4d
#define LINK_ETHERNET 1
#define LINK_ERF 197
#define SNAP_BYTES 65535
#define FLAG_INBOUND 1
#define FLAG_OUTBOUND 2

enum option_code {
	OPTION_APPLICATION = 4,
	OPTION_NAME = 2,
	OPTION_DESCRIPTION = 3,
	OPTION_RESOLUTION = 9,
	OPTION_FLAGS = 2,
};

/* A block's fixed fields, its packet, or one of its options; each is padded to four bytes. */
struct piece {
	u16 option; /* 0 for what is not an option */
	const void *data;
	u32 bytes;
};

static u32 padding_bytes(u32 bytes)
{
	return -bytes & 3;
}

static void write_block(FILE *out, u32 type, const struct piece *pieces, size_t count)
{
	static const u32 zero;
	/* The type, the length twice, and the option that ends the options. */
	u32 total_bytes = 4 * sizeof(u32);

	for (size_t i = 0; i < count; i++)
		total_bytes += (pieces[i].option ? 4 : 0) + pieces[i].bytes +
			       padding_bytes(pieces[i].bytes);
	fwrite((u32[]){ type, total_bytes }, sizeof(u32), 2, out);
	for (size_t i = 0; i < count; i++) {
		if (pieces[i].option)
			fwrite((u16[]){ pieces[i].option, pieces[i].bytes }, sizeof(u16), 2, out);
		fwrite(pieces[i].data, 1, pieces[i].bytes, out);
		fwrite(&zero, 1, padding_bytes(pieces[i].bytes), out);
	}
	fwrite((u32[]){ 0, total_bytes }, sizeof(u32), 2, out);
}

void pcapng_write_header(FILE *out)
{
	static const char application[] = "rocelab " ROCELAB_VERSION;
	/* Version 1.0, and a section of unknown length. */
	const u32 fields[] = { BYTE_ORDER_MAGIC, 1, ~0U, ~0U };
	const struct piece pieces[] = { { 0, fields, sizeof(fields) },
					{ OPTION_APPLICATION, application,
					  sizeof(application) - 1 } };

	write_block(out, BLOCK_SECTION, pieces, ARRAY_SIZE(pieces));
}

void pcapng_write_interface(FILE *out, const char *name, const char *peer, bool infiniband)
{
	CLEANUP(freep) char *description = xasprintf("%s to %s", name, peer);
	const u32 fields[] = { infiniband ? LINK_ERF : LINK_ETHERNET, SNAP_BYTES };
	const u8 nanoseconds = 9;
	const struct piece pieces[] = { { 0, fields, sizeof(fields) },
					{ OPTION_NAME, name, strlen(name) },
					{ OPTION_DESCRIPTION, description, strlen(description) },
					{ OPTION_RESOLUTION, &nanoseconds, 1 } };

	write_block(out, BLOCK_INTERFACE, pieces, ARRAY_SIZE(pieces));
}

void pcapng_write_frame(FILE *out, u32 interface, bool inbound, u64 time_ps, const u8 *bytes,
			u32 length, bool infiniband)
{
	u8 record[MAX_FRAME_BYTES];
	u32 saved_bytes = infiniband ? erf_from_frame(record, time_ps, bytes, length) : length;
	u64 time_ns = time_ps / PS_PER_NS;
	const u32 fields[] = { interface, time_ns >> 32, time_ns, saved_bytes, saved_bytes };
	const u32 flags = inbound ? FLAG_INBOUND : FLAG_OUTBOUND;
	const struct piece pieces[] = { { 0, fields, sizeof(fields) },
					{ 0, infiniband ? record : bytes, saved_bytes },
					{ OPTION_FLAGS, &flags, sizeof(flags) } };

	write_block(out, BLOCK_PACKET, pieces, ARRAY_SIZE(pieces));
}
