/* SPDX-License-Identifier: MIT */
/* Builds and judges frames byte by byte from the standards, sharing no code with the data plane. */
#pragma once

#include <rocelab/types.h>

/* DSCP 26 and ECT(0). */
#define ROCE_TOS 0x6a

struct frame {
	u32 length;
	u8 bytes[9600];
};

/* A RoCEv2 packet. Hosts count from 1, and have the addresses of the lab's plan. */
struct frame_recipe {
	u8 from, to;
	bool ipv6;
	u8 tags; /* each for VLAN 100 */
	u8 pcp;
	u8 tos;
	u8 ttl;		  /* 0 for 64 */
	u16 option_bytes; /* IPv4 options or an IPv6 hop-by-hop header; a multiple of 8 */
	u8 opcode;
	u32 qp, psn;
	bool ack_request;
	u16 payload_bytes; /* all between the BTH and the ICRC */
};

struct frame frame_make(struct frame_recipe recipe);
#define FRAME(...) frame_make((struct frame_recipe){ __VA_ARGS__ })
/* Reads pairs of hex digits, between which there may be spaces. Pads with zeros to `length`. */
struct frame frame_from_hex(const char *hex, u32 length);

/* The offset of what follows the tags. */
u32 frame_ip_offset(const u8 *bytes);
/* Both also put right the IPv4 checksum. */
void frame_set_ip_byte(struct frame *frame, u32 offset, u8 value);
void frame_lower_ttl(struct frame *frame);
/* For a packet that fills its frame, and has no options. */
bool frame_icrc_is_valid(const u8 *bytes, u32 length);
