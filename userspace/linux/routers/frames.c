// SPDX-License-Identifier: MIT
/* Between a port and its tap. */
#include <errno.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "linux/routers/router.h"
#include "linux/routers/wire.h"
#include "model/engine/offline.h"
#include "model/fabric/attachments.h"

/* So that one busy program cannot keep the agent from the clock. */
#define FRAMES_IN_A_TURN 64
#define MLD2_REPORT 143
/* RFC 5880 and 5881. */
#define BFD_PORT 3784
#define BFD_DIAGNOSTIC 0x1f
#define BFD_TIME_EXPIRED 1
#define BFD_STATE 0xc0
#define BFD_POLL_FINAL 0x30
#define BFD_UP 0xc0

/* A tap that is down, or full, loses the frame as a CPU would. */
static void write_tap(const struct router_port *port, const u8 *bytes, u32 length)
{
	if (port->tap >= 0 && write(port->tap, bytes, length) < 0)
		return;
}

/* Linux sees a tagged port's frames without the tag, so it needs no VLAN devices. */
void frames_to_linux(const struct routers *routers, const struct report *report)
{
	const struct dp_tables *tables = routers->agent->fabric->tables;
	u8 bytes[MAX_FRAME_BYTES];
	u32 length = tables_read_frame(tables, report->message, report->message, bytes),
	    skipped = 0;

	if (attachment_of_port(tables, report->port) &&
	    tables->frames[report->message].packet.flags & PACKET_TAGGED) {
		skipped = VLAN_BYTES;
		memmove(bytes + skipped, bytes, (size_t)2 * MAC_BYTES);
	}
	write_tap(&routers->ports[report->port], bytes + skipped, length - skipped);
}

static bool is_ipv4(const struct letter *letter)
{
	return letter->type == ETHERTYPE_IPV4 && letter->payload_bytes >= sizeof(struct iphdr);
}

/* With eight bytes after its header, at least. */
static bool is_ipv6(const struct letter *letter)
{
	return letter->type == ETHERTYPE_IP6 && letter->payload_bytes >= sizeof(struct ip6_hdr) + 8;
}

static u8 ipv6_next_header(const struct letter *letter)
{
	return letter->payload[offsetof(struct ip6_hdr, ip6_nxt)];
}

/* Nothing snoops, so these would only add frames to a quiet lab. */
static bool is_listener_report(const struct letter *letter)
{
	u32 after_options = sizeof(struct ip6_hdr) + 8;

	return is_ipv6(letter) && ipv6_next_header(letter) == IPPROTO_HOPOPTS &&
	       letter->payload_bytes > after_options &&
	       letter->payload[sizeof(struct ip6_hdr)] == IPPROTO_ICMPV6 &&
	       letter->payload[after_options] == MLD2_REPORT;
}

/* The first two bytes of a BFD control packet, or NULL for any other frame. */
static const u8 *bfd_header(const struct letter *letter)
{
	const u8 *udp = letter->payload + sizeof(struct ip6_hdr);

	if (!is_ipv6(letter) || ipv6_next_header(letter) != IPPROTO_UDP ||
	    letter->payload_bytes < sizeof(struct ip6_hdr) + sizeof(struct udphdr) + 2 ||
	    read16(udp + offsetof(struct udphdr, dest)) != BFD_PORT)
		return NULL;
	return udp + sizeof(struct udphdr);
}

/* A session that times out on a sound link is most likely the doing of a busy machine. */
static void note_bfd(struct routers *routers, const struct letter *letter)
{
	const struct lab_link *link = lab_port_link(routers->agent->lab, letter->port);
	struct router_port *port = &routers->ports[letter->port];
	const u8 *bfd = bfd_header(letter);

	if (!bfd)
		return;
	if (port->bfd_settled && (bfd[1] & BFD_STATE) != BFD_UP &&
	    (bfd[0] & BFD_DIAGNOSTIC) == BFD_TIME_EXPIRED && link->loss <= 0 &&
	    link->corruption <= 0)
		routers->bfd_lapses++;
	port->bfd_settled = (bfd[1] & (BFD_STATE | BFD_POLL_FINAL)) == BFD_UP;
}

/*
 * Linux is shown the packets that the data plane has dropped, so that it can answer them. If it
 * forwards one instead, by a route that the data plane lacks, that packet must stay dropped.
 */
static bool is_forwarded(const struct routers *routers, const struct letter *letter)
{
	const struct learnt *learnt =
		&routers->learnt[router_of_port(routers, letter->port) - routers->all];
	struct lab_prefix source = { is_ipv6(letter), is_ipv6(letter) ? 128 : 32 };
	const struct learnt_route *route;

	if ((!is_ipv4(letter) && !source.ipv6) || letter->destination[0] & 1)
		return false;
	memcpy(source.address,
	       letter->payload + (source.ipv6 ? offsetof(struct ip6_hdr, ip6_src)
					      : offsetof(struct iphdr, saddr)),
	       source.bits / 8);
	route = learnt_find(learnt, MAIN_TABLE, &source);
	return !(route && route->kind == LEARNT_LOCAL) &&
	       !(source.ipv6 && read16(source.address) == 0xfe80);
}

/* A ping goes in the class of its DSCP, so that it tells of that class. */
static u8 priority_of(const struct dp_port *port, const struct letter *letter)
{
	u8 tos = IPTOS_CLASS_CS6;

	if (is_ipv4(letter))
		tos = letter->payload[offsetof(struct iphdr, tos)];
	else if (is_ipv6(letter))
		tos = read16(letter->payload) >> 4;
	return tos >= IPTOS_CLASS_CS6 || letter->destination[0] & 1
		       ? CONTROL_PRIORITY
		       : port->dscp_to_priority[tos >> 2];
}

static void queue_at_port(const struct routers *routers, struct letter letter)
{
	struct fabric *fabric = routers->agent->fabric;
	const struct dp_attachment *attachment = attachment_of_port(fabric->tables, letter.port);
	const struct dp_port *port = &fabric->tables->ports[letter.port];
	u8 priority = priority_of(port, &letter);

	if (fabric->tables->ports[port->peer].role == ROLE_BUILTIN_NIC ||
	    is_forwarded(routers, &letter))
		return;
	if (letter.payload_bytes > lab_port_ip_mtu(routers->agent->lab, letter.port)) {
		fabric->tables->port_counters[letter.port].drops[DROP_OVERSIZE]++;
		return;
	}
	if (attachment && attachment->tag)
		letter.tci = priority << 13 | attachment->tag;
	letter_send(fabric, &letter, priority);
}

/* While the clock stands still no frame could cross a link, so those between switches jump it. */
static void pass_on(struct routers *routers, u32 port, const u8 *bytes, u32 length, bool clock_runs)
{
	const struct lab *lab = routers->agent->lab;
	const struct lab_link *link = lab_port_link(lab, port);
	struct letter letter = letter_read(port, bytes, length);

	if (is_listener_report(&letter) || !link->up)
		return;
	note_bfd(routers, &letter);
	if (clock_runs || lab_is_host(lab, lab_peer_node(lab, port)))
		queue_at_port(routers, letter);
	else if (link->loss < 1 && link->corruption < 1)
		write_tap(&routers->ports[lab->ports[port].peer], bytes, length);
}

void frames_from_linux(struct routers *routers, u32 port, bool clock_runs)
{
	u8 bytes[MAX_FRAME_BYTES];

	for (int i = 0; i < FRAMES_IN_A_TURN; i++) {
		ssize_t length = read(routers->ports[port].tap, bytes, sizeof(bytes));

		/* Someone has deleted the tap. */
		if (length < 0 && errno != EAGAIN)
			closep(&routers->ports[port].tap);
		if (length < 0)
			return;
		if (length >= ETH_BYTES + VLAN_BYTES)
			pass_on(routers, port, bytes, length, clock_runs);
	}
}
