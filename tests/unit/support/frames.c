// SPDX-License-Identifier: MIT
#include "frames.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static void put(struct frame *frame, u64 value, u32 bytes)
{
	while (bytes--)
		frame->bytes[frame->length++] = value >> 8 * bytes;
}

u32 frame_ip_offset(const u8 *bytes)
{
	u32 offset = 12;

	while (bytes[offset] == 0x81 || (bytes[offset] == 0x88 && bytes[offset + 1] == 0xa8))
		offset += 4;
	return offset + 2;
}

static bool is_ipv6(const u8 *bytes)
{
	return bytes[frame_ip_offset(bytes) - 1] == 0xdd;
}

/* RFC 1071. */
void frame_set_ip_byte(struct frame *frame, u32 offset, u8 value)
{
	u8 *ip = frame->bytes + frame_ip_offset(frame->bytes);
	u32 sum = 0;

	ip[offset] = value;
	if (is_ipv6(frame->bytes))
		return;
	ip[10] = ip[11] = 0;
	for (int i = 0; i < 4 * (ip[0] & 15); i += 2)
		sum += ip[i] << 8 | ip[i + 1];
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	ip[10] = ~sum >> 8;
	ip[11] = ~sum;
}

void frame_lower_ttl(struct frame *frame)
{
	u32 offset = is_ipv6(frame->bytes) ? 7 : 8;

	frame_set_ip_byte(frame, offset, frame->bytes[frame_ip_offset(frame->bytes) + offset] - 1);
}

/* Eight bytes of ones, then the packet with ones for the fields that may change on the way. */
static u32 icrc(const u8 *bytes, u32 length)
{
	u32 offset = frame_ip_offset(bytes), covered = length - offset - 4;
	u8 masked[sizeof(struct frame)], *ip = masked + 8, *udp = ip + (is_ipv6(bytes) ? 40 : 20);

	memset(masked, 0xff, 8);
	memcpy(ip, bytes + offset, covered);
	if (is_ipv6(bytes)) {
		ip[0] |= 0x0f;
		ip[1] = ip[2] = ip[3] = ip[7] = 0xff;
	} else {
		ip[1] = ip[8] = ip[10] = ip[11] = 0xff;
	}
	udp[6] = udp[7] = udp[8 + 4] = 0xff;
	return crc32(0, masked, 8 + covered);
}

bool frame_icrc_is_valid(const u8 *bytes, u32 length)
{
	u32 expected = icrc(bytes, length);

	return !memcmp(bytes + length - 4, &expected, 4);
}

static void put_ipv4(struct frame *frame, const struct frame_recipe *recipe, u32 udp_bytes)
{
	put(frame, 0x0800, 2);
	put(frame, (0x45 + recipe->option_bytes / 4) << 8 | recipe->tos, 2);
	put(frame, 20 + recipe->option_bytes + udp_bytes, 2);
	put(frame, 0x12344000, 4);
	put(frame, (u32)recipe->ttl << 24 | 17 << 16, 4);
	put(frame, 0x0a000002 | recipe->from << 8, 4);
	put(frame, 0x0a000002 | recipe->to << 8, 4);
	for (u32 i = 0; i < recipe->option_bytes; i++)
		put(frame, 1, 1); /* no operation */
	frame_set_ip_byte(frame, 1, recipe->tos);
}

static void put_ipv6(struct frame *frame, const struct frame_recipe *recipe, u32 udp_bytes)
{
	put(frame, 0x86dd, 2);
	put(frame, 0x600abcde | recipe->tos << 20, 4);
	put(frame, recipe->option_bytes + udp_bytes, 2);
	put(frame, (recipe->option_bytes ? 0 : 17 << 8) | recipe->ttl, 2);
	for (int i = 0; i < 2; i++) {
		put(frame, (0xfd000000ULL | (i ? recipe->to : recipe->from)) << 32, 8);
		put(frame, 2, 8);
	}
	if (recipe->option_bytes) {
		put(frame, 17 << 8 | (recipe->option_bytes / 8 - 1), 2);
		frame->length += recipe->option_bytes - 2; /* zeros are padding */
	}
}

struct frame frame_make(struct frame_recipe recipe)
{
	struct frame frame = frame_from_hex("02aaaaaaaaaa 02bbbbbbbbbb", 0);
	u32 udp_bytes = 8 + 12 + recipe.payload_bytes + 4;

	recipe.ttl = recipe.ttl ? recipe.ttl : 64;
	for (u32 i = 0; i < recipe.tags; i++)
		put(&frame, 0x81000000 | recipe.pcp << 13 | 100, 4);
	(recipe.ipv6 ? put_ipv6 : put_ipv4)(&frame, &recipe, udp_bytes);
	put(&frame, 50000U << 16 | 4791, 4);
	put(&frame, udp_bytes << 16, 4);
	put(&frame, (u32)recipe.opcode << 24 | 0xffff, 4);
	put(&frame, recipe.qp, 4);
	put(&frame, (u32)recipe.ack_request << 31 | recipe.psn, 4);
	for (u32 i = 0; i < recipe.payload_bytes; i++)
		put(&frame, i % 251, 1);
	put(&frame, __builtin_bswap32(icrc(frame.bytes, frame.length + 4)), 4);
	return frame;
}

struct frame frame_from_hex(const char *hex, u32 length)
{
	struct frame frame = { 0 };

	for (; hex[0] > ' '; hex += 2 + strspn(hex + 2, " "))
		put(&frame, strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16), 1);
	frame.length = max_u64(frame.length, length);
	return frame;
}
