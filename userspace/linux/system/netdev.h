/* SPDX-License-Identifier: MIT */
/* Asking about, and adjusting, the interfaces of the present network namespace. */
#pragma once

#include <linux/if_ether.h>
#include <rocelab/wire.h>

#include "base/error.h"

struct netdev {
	u32 ifindex;
	char name[16];
	char kind[16]; /* "veth", "vxlan"; empty for hardware */
	u8 mac[MAC_BYTES];
	u32 mtu_bytes;
	bool ethernet, up, carrier, has_xdp;
	bool enslaved; /* to a bridge or a bond */
	u64 tx_dropped;
};

/* All give -1 and set errno on failure. This one looks by `name`, or with NULL by `ifindex`. */
int netdev_find(const char *name, u32 ifindex, struct netdev *device);
/* 1 if it has a clsact or an ingress qdisc. */
int netdev_has_ingress_qdisc(u32 ifindex);
int netdev_set_up(const struct netdev *device, bool up);
/* 1 if it takes VLAN tags out of the frames that it receives. */
int netdev_strips_tags(const struct netdev *device);
int netdev_set_strips_tags(const struct netdev *device, bool strips);
int netdev_delete(const struct netdev *device);
/* A socket that becomes readable when any interface changes, and whether one has of late. */
int netdev_watch(void);
bool netdev_changed(int watch_fd);
/* The same socket, but for addresses, routes and neighbours too. */
int netdev_watch_routing(void);
/* In place of netdev_changed(): whether someone has set this interface up. */
bool netdev_was_set_up(int watch_fd, const char *name);
/* Keeps an interface promiscuous until the socket that it gives is closed. */
int netdev_hear_all(u32 ifindex);

/*
 * Makes `name` in that namespace, or with NULL in the present one, and brings it up. Its peer is in
 * the present one, and is left down if the two differ.
 */
int netdev_add_veth(const char *namespace_name, const char *name, const char *peer, u32 mtu_bytes,
		    struct error *err);
/* One that stays while nobody has it open. */
int netdev_add_tap(const char *name, u32 mtu_bytes, u32 queue_frames, struct error *err);
/* Makes it too, if it is not there, until the descriptor is closed. */
int netdev_open_tap(const char *namespace_name, const char *name, struct error *err);

/* The fabric carries frames as they would be on a wire: whole, and with their checksums. */
int netdev_disable_offloads(const char *name, struct error *err);
