/* SPDX-License-Identifier: MIT */
/* Switch ports that face the user's own interfaces: their VLANs, stations and neighbours. */
#pragma once

#include <rocelab/frame.h>

#define MAX_ATTACHMENTS 64
#define VLAN_IDS 4096
/* For each port: frames that wait for a neighbour's MAC address. */
#define MAX_HELD_FRAMES 256

/* A key lies in one of the HASH_PROBES slots from its home, so removing one needs no marker. */
#define NEIGHBOUR_SLOTS 8192
#define STATION_SLOTS 16384
#define HASH_PROBES 8

#define ETHERTYPE_ARP 0x0806
#define ETHERTYPE_LLDP 0x88cc

/* In the wire's byte order. IPv4 is written ::ffff:a.b.c.d. */
struct dp_address {
	u32 words[4];
};

#define IPV4_MAPPED_WORD 0xffff0000U

struct dp_attachment {
	u32 port;
	u32 first_gateway;	    /* its row of the gateway table, indexed by prefix number */
	u32 mtu_bytes;		    /* of the interface */
	u32 ifindex, relay_ifindex; /* in the user's namespace */
	u16 untagged_vlan;	    /* of a bridged port; 0 if it takes tagged frames only */
	u16 tag;		    /* on all frames of a routed port; 0 for none */
	bool routed;
	bool native_xdp;
	u32 held_count;
	struct dp_fifo held;
	struct dp_address wanted; /* goes with REPORT_UNRESOLVED */
	u64 relay_drops;	  /* those that the agent has counted so far */
	u64 tagged_vlans[VLAN_IDS / 64];
};

enum gateway_kind {
	GATEWAY_NONE, /* the destination is on the link */
	GATEWAY_ROUTER,
	GATEWAY_SELF,
};

struct dp_gateway {
	struct dp_address address;
	u64 kind;
};

enum neighbour_state {
	NEIGHBOUR_FREE,
	NEIGHBOUR_ASKED,
	NEIGHBOUR_KNOWN,
};

/* The agent copies these from Linux, and the tick only marks them used. */
struct dp_neighbour {
	struct dp_address address;
	u16 port;
	u16 mac[MAC_BYTES / 2];
	u8 state;
	bool used;
	bool stale;  /* Linux would check it, if it knew of its use */
	bool listed; /* by Linux, when the agent last looked */
	u32 unused;
};

#define STATION_VLAN_SHIFT 48

/* The tick learns these, and the agent ages them. */
struct dp_station {
	u64 key; /* the VLAN above the six bytes of the address; 0 for a free slot */
	u32 owner;
	u16 port;
	bool seen;
	u64 seen_wall_ns;
};

/* What an interface of the user's namespace is, by its index. */
struct dp_relay {
	u32 to_ifindex;
	u32 edge;
};

ALWAYS_INLINE u32 neighbour_slot(u32 port, const struct dp_address *address, u32 probe)
{
	const u32 *words = address->words;

	return (mix64(mix64((u64)words[0] << 32 | words[1]) ^ ((u64)words[2] << 32 | words[3])) +
		(u64)port * HASH_PROBES + probe) %
	       NEIGHBOUR_SLOTS;
}

ALWAYS_INLINE bool neighbour_is(const struct dp_neighbour *neighbour, u32 port,
				const struct dp_address *address)
{
	u32 differences = neighbour->port ^ port;

	for (int i = 0; i < 4; i++)
		differences |= neighbour->address.words[i] ^ address->words[i];
	return !differences && neighbour->state != NEIGHBOUR_FREE;
}
