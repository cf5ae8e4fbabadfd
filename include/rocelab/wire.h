/* SPDX-License-Identifier: MIT */
/* Sizes and numbers fixed by Ethernet, IP and the InfiniBand transport. */
#pragma once

#include <rocelab/types.h>

#define MAC_BYTES 6
#define ETH_BYTES 14
#define VLAN_BYTES 4
#define IPV4_BYTES 20
#define IPV6_BYTES 40
#define GRH_BYTES 40
#define UDP_BYTES 8
#define BTH_BYTES 12
#define RETH_BYTES 16
#define AETH_BYTES 4
#define DETH_BYTES 8
#define CNP_PAD_BYTES 16
#define ICRC_BYTES 4
#define FCS_BYTES 4
/* Preamble, start delimiter and inter-frame gap. */
#define GAP_BYTES 20
/* Frame lengths leave out the FCS, as captures do. */
#define MIN_FRAME_BYTES 60
#define MAX_FRAME_BYTES 9216

/* What an untagged RoCEv2 packet over IPv4 adds to its payload in a frame, and on the wire. */
#define ROCE_HEADER_BYTES (ETH_BYTES + IPV4_BYTES + UDP_BYTES + BTH_BYTES)
#define ROCE_FRAME_OVERHEAD_BYTES (ROCE_HEADER_BYTES + ICRC_BYTES)
#define ROCE_WIRE_OVERHEAD_BYTES (ROCE_FRAME_OVERHEAD_BYTES + FCS_BYTES + GAP_BYTES)

#define ETHERTYPE_IPV4 0x0800
#define ETHERTYPE_8021Q 0x8100
#define ETHERTYPE_8021AD 0x88a8
#define ETHERTYPE_IP6 0x86dd
#define ETHERTYPE_ROCE_V1 0x8915
#define ETHERTYPE_MAC_CONTROL 0x8808
/* IEEE's local experimental type, which carries the credit model's updates. */
#define ETHERTYPE_CREDIT 0x88b5

#define MAC_CONTROL_PAUSE 0x0001
#define MAC_CONTROL_PFC 0x0101
#define QUANTUM_BYTES 64
#define LONGEST_PAUSE_QUANTA 65535
#define CREDIT_BLOCK_BYTES 64
/* Our choice: an update goes out each time that this part of the buffer has been freed. */
#define CREDIT_UPDATES_PER_BUFFER 8

#define IP_PROTOCOL_TCP 6
#define IP_PROTOCOL_UDP 17
#define UDP_PORT_ROCE 4791
/* Plain UDP from built-in hosts. Its payload opens with a flow number and a sequence number. */
#define UDP_PORT_STREAM 47910

#define ECN_MASK 0x03
#define ECN_ECT0 0x02
#define ECN_CE 0x03

#define PSN_MASK 0xffffffU

enum bth_opcode {
	OP_SEND_FIRST = 0x00,
	OP_SEND_MIDDLE = 0x01,
	OP_SEND_LAST = 0x02,
	OP_SEND_ONLY = 0x04,
	OP_WRITE_FIRST = 0x06,
	OP_WRITE_MIDDLE = 0x07,
	OP_WRITE_LAST = 0x08,
	OP_WRITE_ONLY = 0x0a,
	OP_READ_REQUEST = 0x0c,
	OP_READ_RESPONSE_FIRST = 0x0d,
	OP_READ_RESPONSE_MIDDLE = 0x0e,
	OP_READ_RESPONSE_LAST = 0x0f,
	OP_READ_RESPONSE_ONLY = 0x10,
	OP_ACK = 0x11,
	OP_ATOMIC_ACK = 0x12,
	OP_RC_END = 0x20,
	OP_UD_SEND = 0x64,
	OP_CNP = 0x81,
};

/* An ACK that advertises no end-to-end credit, and the NAKs that built-in hosts send. */
#define SYNDROME_ACK 0x1f
#define SYNDROME_NAK_SEQUENCE 0x60
#define SYNDROME_NAK_INVALID 0x61
