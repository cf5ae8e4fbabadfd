/* SPDX-License-Identifier: MIT */
/*
 * What the agent and the data plane say to each other between ticks. Commands take effect at the
 * present fabric time, in order, before any further event.
 */
#pragma once

#include <rocelab/types.h>

#define COMMAND_SLOTS 4096
#define REPORT_SLOTS 4096
/* The RETH length field would allow 2 GiB; longer flows are posted as several messages. */
#define MAX_MESSAGE_BYTES (1U << 30)
/* A QP number holds a role bit, this many bits of slot, and a generation. */
#define QP_SLOT_BITS 20

enum transport {
	TRANSPORT_RC,
	TRANSPORT_UDP,
};

enum operation {
	OPERATION_WRITE,
	OPERATION_SEND,
	OPERATION_READ,
	/* Of a second QP, opened where the data is, that answers a reader. Nothing is posted. */
	OPERATION_READ_RESPONSE,
};

enum command_kind {
	/* Connects QP slot `qp`, which must be unused, idle, closed or failed. */
	COMMAND_OPEN,
	/* Appends a message to the send queue of `qp`. */
	COMMAND_POST,
	/* Stops both ends of `qp`, which may have failed, and forgets its messages unreported. */
	COMMAND_CLOSE,
	/* Lets a real host's held QP send. */
	COMMAND_RELEASE,
	/* These have `qp`, or `port`, act on settings that the agent has just changed. */
	COMMAND_REVIEW_QP,
	COMMAND_REVIEW_PORT,
	/* Has `port` try again the first frame that it holds for an unresolved neighbour. */
	COMMAND_RETRY_HELD,
	/* Queues a frame of the agent's own. */
	COMMAND_SEND,
};

/* The agent allots QP and message slots. Both count from 1; 0 means none. */
struct command {
	u32 kind;
	u32 qp;
	union {
		struct {
			u64 rate_bps;	 /* a ceiling on the wire rate; 0 for none */
			u64 base_rtt_ps; /* as the window, 0 for the NIC's */
			u32 window_packets;
			u32 from_port, to_port; /* the two NICs' ports, as indexes of lab->ports */
			u32 entropy;		/* picks the UDP source port and the first PSN */
			u32 reader;		/* the open QP whose READs this one answers, or 0 */
			/* For observers: which of the hosts that share each NIC, from 0. */
			u16 from_sharer, to_sharer;
			u16 mtu_bytes;
			u8 priority; /* the class in which the NIC sends */
			u8 dscp;
			u8 transport;
			u8 operation;
			bool ecn_capable;
		} open;
		struct {
			u32 message; /* free again once completed, or once its QP fails or closes */
			u32 bytes;
		} post;
		struct {
			u32 port, frame;
		} send;
		u32 port;
	};
};

enum report_kind {
	/* The receiver holds all of the QP's next message. RC only; it gives no counters. */
	REPORT_DELIVERED,
	/* The sender has the last ACK of `message`; for UDP, it has sent the last packet. */
	REPORT_COMPLETED,
	/* Each UDP packet of `qp`, which has been closed, has arrived or been dropped. */
	REPORT_DRAINED,
	/* `qp` used up its retries or was refused, and has dropped all of its messages. */
	REPORT_FAILED,
	/* The rest name a port and a priority. XOFF, XON and FIRST_MARK come only when tracing. */
	REPORT_XOFF,
	REPORT_XON,
	REPORT_FIRST_MARK,
	REPORT_STORM_DETECTED,
	REPORT_STORM_RESTORED,
	/* Frame number `message` came in at `port`, and is for its switch's CPU. */
	REPORT_PUNTED,
	/* `port` needs the MAC address of its attachment's `wanted`. */
	REPORT_UNRESOLVED,
	/* sFlow has chosen a frame at `port`. Its copy is sample number `message`. */
	REPORT_SAMPLED,
};

/* A QP's counters since it was opened. */
struct qp_counters {
	u64 sent_bytes;	    /* payload, each byte once */
	u64 acked_bytes;    /* payload */
	u64 received_bytes; /* payload that the receiver accepted */
	u64 received_ps;    /* when the last UDP packet arrived; reports leave it 0 */
	u64 dropped_bytes;  /* UDP payload that was dropped anywhere */
	u64 retransmitted_packets;
	u64 timeouts;
	u64 cnps;
	u64 reordered_packets; /* arrived after a packet that was sent later */
};

struct report {
	u64 time_ps;
	u32 kind;
	u32 qp;
	u32 message;
	u16 port;
	u16 priority;
	struct qp_counters counters;
};
