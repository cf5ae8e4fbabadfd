// SPDX-License-Identifier: MIT
#include "lab/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

struct lab_prefix address_in_subnet(u32 host, bool ipv6, enum subnet_member member)
{
	u8 high = (host + 1) >> 8, low = host + 1;

	if (ipv6)
		return (struct lab_prefix){ true, 64, { 0xfd, 0, high, low, [15] = member } };
	return (struct lab_prefix){ false, 24, { 10, high, low, member } };
}

u32 address_host_ipv4(u32 host)
{
	return 10U << 24 | (host + 1) << 8 | SUBNET_HOST;
}

void address_port_mac(u32 port, u8 mac[MAC_BYTES])
{
	const u8 locally_administered[MAC_BYTES] = { 0x02, 0, 0, 0, (port + 1) >> 8, port + 1 };

	memcpy(mac, locally_administered, MAC_BYTES);
}

struct address_text address_format(const struct lab_prefix *prefix, bool with_length)
{
	struct address_text out;
	size_t used;

	inet_ntop(prefix->ipv6 ? AF_INET6 : AF_INET, prefix->address, out.text, sizeof(out.text));
	used = strlen(out.text);
	if (with_length)
		snprintf(out.text + used, sizeof(out.text) - used, "/%u", prefix->bits);
	return out;
}

struct address_text address_format_mac(const u8 mac[MAC_BYTES])
{
	struct address_text out;

	snprintf(out.text, sizeof(out.text), "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1],
		 mac[2], mac[3], mac[4], mac[5]);
	return out;
}
