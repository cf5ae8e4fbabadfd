// SPDX-License-Identifier: MIT
/* The kernel engine with all logic taken out: map, carrier, veth, XDP, map. Nothing can beat it. */
#include <linux/bpf.h>
#include <linux/pkt_cls.h>
#include <bpf/bpf_helpers.h>

#include "bare_loop.h"

char licence[] SEC("license") = "Dual MIT/GPL";

struct bare_loop loop;

static __always_inline u64 bytes_to_copy(u64 frame_bytes)
{
	u64 last = min_u64(frame_bytes, loop.copy_bytes) - 1;

	__asm__ volatile("" : "+r"(last));
	return (last & (BARE_FRAME_BYTES - 1)) + 1;
}

SEC("xdp.frags")
int bare_receive(struct xdp_md *context)
{
	if (!bpf_xdp_load_bytes(context, 0, loop.received,
				bytes_to_copy(bpf_xdp_get_buff_len(context))))
		loop.frames++;
	return XDP_DROP;
}

/* Frames of one size go together, which is the cheapest order for the carrier. */
static long send_one(u32 number, struct __sk_buff **carrier)
{
	u32 bytes = number < BARE_FRAMES_PER_TICK / 2 ? loop.data_bytes : loop.ack_bytes;

	if ((*carrier)->len != bytes)
		bpf_skb_change_tail(*carrier, bytes, 0);
	bpf_skb_store_bytes(*carrier, 0, loop.sent, bytes_to_copy(bytes), 0);
	bpf_clone_redirect(*carrier, loop.ifindex, 0);
	return 0;
}

SEC("tc")
int bare_tick(struct __sk_buff *carrier)
{
	bpf_loop(BARE_FRAMES_PER_TICK, send_one, &carrier, 0);
	return TC_ACT_STOLEN;
}
