/* SPDX-License-Identifier: MIT */
/*
 * How a frame is stored. The logic reads and changes only its parsed fields. Its bytes are kept
 * beside them, and are brought up to date when it goes on a wire. See also crossing_head().
 */
#pragma once

#include <rocelab/wire.h>

enum packet_kind {
	PACKET_ROCE,	/* RoCEv2, or the same transport behind an LRH */
	PACKET_STREAM,	/* a built-in host's plain UDP */
	PACKET_IP,	/* any other IPv4 or IPv6 */
	PACKET_ROCE_V1, /* a GRH and a BTH straight after Ethernet */
	PACKET_NOT_IP,
	PACKET_PFC,
	PACKET_GLOBAL_PAUSE, /* 802.3x, which a PFC port counts and ignores */
	PACKET_CREDIT,
	PACKET_FAULTY,
};

enum packet_flag {
	PACKET_PAD_MASK = 0x03, /* the BTH's pad count */
	PACKET_ACK_REQUEST = 0x04,
	PACKET_TAGGED = 0x08,
	PACKET_IPV6 = 0x10,
	PACKET_MULTICAST = 0x20, /* by its destination MAC address */
	PACKET_ECN_ECHO = 0x40,	 /* the BTH's BECN bit, on an ACK */
	PACKET_TUNNELLED = 0x80, /* see struct dp_tunnel */
};

/* What a congestion controller needs. A packet asks for it in the BTH's seven reserved bits. */
enum signal {
	SIGNAL_CNP = 0x01, /* a packet that asks for nothing at all gets these too */
	SIGNAL_ACK = 0x02, /* ACKs that count all arrivals, and that carry the next three */
	SIGNAL_ECN_ECHO = 0x04,
	SIGNAL_RTT = 0x08,
	SIGNAL_TELEMETRY = 0x10,
	SIGNALS_ON_WIRE = 0x1f,
	SIGNAL_WINDOW = 0x20, /* the sender must ask for an ACK when its window is full */
};

/* What the parser reads from a frame's bytes, in the machine's byte order. */
struct dp_packet {
	u16 bytes; /* without FCS */
	u8 kind;
	u8 flags;
	u16 vlan_tci; /* of the outer tag */
	u8 tos;	      /* DSCP and ECN */
	u8 ttl;
	union {
		struct {
			u32 hash; /* of the 5-tuple */
			/* IPv4 addresses, or digests of IPv6 addresses. */
			u32 source, destination;
			u32 dest_qp, psn;
			u32 extension; /* the RETH's length, or the whole AETH */
			u16 ip_id, source_port;
			u8 opcode;
			u8 ip_offset;
			u8 signals; /* of a built frame; if any, it has an annex */
		};
		struct {
			u16 quanta[PRIORITIES];
			u8 vector;
		} pfc;
		struct {
			u32 limit_blocks;
			u16 sent_blocks; /* the other way; only InfiniBand tells it */
			u8 priority;
		} credit;
		u8 drop_reason; /* of a faulty frame */
	};
};

/* What travels beside the wire, because a veth cannot carry it. */
enum frame_flag {
	FRAME_BUILT = 0x01,	/* made here, so all between its head and its trailer is zero */
	FRAME_RENDERED = 0x02,	/* it has had its bytes, and so has its trailer */
	FRAME_ADDRESSED = 0x04, /* not yet rendered, but its MAC and IPv6 addresses are in place */
	FRAME_ROUTED = 0x08,	/* takes new MAC addresses as it leaves */
	FRAME_CORRUPT = 0x10,	/* its FCS is wrong */
	FRAME_HEAD_ONLY = 0x20, /* due_ps is when a cut-through switch has its head */
	FRAME_LOSSLESS = 0x40,	/* charged to its ingress group, not to its egress queue */
	FRAME_AT_TUNNEL_END = 0x80, /* gains or loses a tunnel's headers as it leaves */
};

struct dp_frame {
	u64 due_ps; /* when the port at the link's end acts on it */
	union {
		u32 next;   /* in whichever list holds it; frame 0 is never used */
		u32 staged; /* in a staging ring: non-zero once it is whole */
	};
	u32 buffer_bytes; /* whole cells */
	union {
		u32 body;    /* the first chunk of a real frame that is longer than its head */
		u32 trailer; /* the last four bytes of a built frame */
	};
	u16 in_port;
	u8 priority;
	u8 flags;
	struct dp_packet packet;
};

_Static_assert(sizeof(struct dp_frame) == 64, "a frame fills one cache line");

#define ANNEX_WORDS 14
/* HPCC's units for what a port has sent and what it holds. A sender may ask for multiples. */
#define TELEMETRY_UNIT_BYTES 128
#define TELEMETRY_QUEUE_UNIT_BYTES 80

/*
 * The header that carries a packet's signals, before its payload. Few frames have one, so it lies
 * in a table beside them. On the wire are only the words that its signals need, in this order.
 */
struct dp_annex {
	union {
		struct {
			u32 arrived_packets; /* on an ACK */
			u32 sent_ps[2];	     /* SIGNAL_RTT */
			u32 route; /* SIGNAL_TELEMETRY: 16 bits of path, the unit, the hop count */
			u32 hops[5][2];
		};
		u32 words[ANNEX_WORDS];
	};
};

ALWAYS_INLINE u32 annex_bytes_for(u8 signals, bool ack)
{
	return (ack && signals ? 4 : 0) + (signals & SIGNAL_RTT ? 8 : 0) +
	       (signals & SIGNAL_TELEMETRY ? 44 : 0);
}

#define HEAD_BYTES 128

struct dp_head {
	u16 align; /* puts the IP header on a word boundary */
	/* The slack lets the verifier see that a header at any offset below HEAD_BYTES fits. */
	u8 bytes[HEAD_BYTES + 62];
};

#define CHUNK_BYTES 512
#define MAX_CHUNKS ((MAX_FRAME_BYTES - HEAD_BYTES + CHUNK_BYTES - 1) / CHUNK_BYTES)

struct dp_chunk {
	u64 words[CHUNK_BYTES / 8];
	u32 next;
	u32 unused;
};

struct dp_fifo {
	u32 head, tail;
};

/* Advances a CRC-32 over 4 << n zero bytes, n being the table's index. */
#define CRC_SHIFTS 12

struct dp_crc_shift {
	u32 by_byte[4][256];
};

ALWAYS_INLINE u32 chunks_for(u32 frame_bytes)
{
	return (frame_bytes + CHUNK_BYTES - 1 - HEAD_BYTES) / CHUNK_BYTES;
}
