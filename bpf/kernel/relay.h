/* SPDX-License-Identifier: MIT */
/*
 * The programs that run on the user's own interfaces. Each interface has a relay: a veth pair into
 * the fabric namespace, since a tick can send only within its own. The relay has no offloads, so
 * the kernel segments what it sends there, completes its checksums and puts its VLAN tag back.
 */
#pragma once

#include "kernel/devices.h"

#include <linux/pkt_cls.h>

/* By index in the user's namespace, of an interface or of its relay. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 2 * MAX_ATTACHMENTS);
	__type(key, u32);
	__type(value, struct dp_relay);
} relays SEC(".maps");

/* On the ingress of both. */
SEC("tc")
int rocelab_relay(struct __sk_buff *frame)
{
	u32 ifindex = frame->ifindex;
	const struct dp_relay *relay = bpf_map_lookup_elem(&relays, &ifindex);

	return relay ? bpf_redirect(relay->to_ifindex, 0) : TC_ACT_UNSPEC;
}

/* Frames from a cable are whole already, and can skip the relay on their way in. */
SEC("xdp.frags")
int rocelab_attach(struct xdp_md *context)
{
	u32 ifindex = context->ingress_ifindex;
	const struct dp_relay *relay = bpf_map_lookup_elem(&relays, &ifindex);

	if (!relay)
		return XDP_PASS;
	receive_external((load_bytes_fn)bpf_xdp_load_bytes, context, relay->edge,
			 bpf_xdp_get_buff_len(context));
	return XDP_DROP;
}
