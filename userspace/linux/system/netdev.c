// SPDX-License-Identifier: MIT
#include "linux/system/netdev.h"

#include <errno.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include <linux/ethtool.h>
#include <linux/if_packet.h>
#include <linux/if_tun.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <linux/veth.h>

#include "base/memory.h"
#include "linux/system/namespace.h"
#include "linux/system/netlink.h"

static struct nlmsghdr *link_request(struct netlink_request *request, u16 type,
				     struct ifinfomsg link)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(request->buffer);

	header->nlmsg_type = type;
	*(struct ifinfomsg *)mnl_nlmsg_put_extra_header(header, sizeof(link)) = link;
	return header;
}

static const struct nlattr *nested(const struct nlattr *outer, u16 type)
{
	const struct nlattr *attr;

	if (outer)
		mnl_attr_for_each_nested(attr, outer)
			if (mnl_attr_get_type(attr) == type)
				return attr;
	return NULL;
}

static int read_link(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
	const struct nlattr *of[IFLA_MAX + 1], *kind;
	struct netdev *device = context;

	netlink_attributes(IFLA_RTA(link), IFLA_PAYLOAD(message), of, IFLA_MAX);
	*device = (struct netdev){ .ifindex = link->ifi_index,
				   .mtu_bytes = mnl_attr_get_u32(of[IFLA_MTU]),
				   .ethernet = link->ifi_type == ARPHRD_ETHER,
				   .up = link->ifi_flags & IFF_UP,
				   .carrier = link->ifi_flags & IFF_RUNNING,
				   .has_xdp = nested(of[IFLA_XDP], IFLA_XDP_PROG_ID) != NULL,
				   .enslaved = of[IFLA_MASTER] != NULL };
	snprintf(device->name, sizeof(device->name), "%s", mnl_attr_get_str(of[IFLA_IFNAME]));
	if ((kind = nested(of[IFLA_LINKINFO], IFLA_INFO_KIND)))
		snprintf(device->kind, sizeof(device->kind), "%s", mnl_attr_get_str(kind));
	if (of[IFLA_ADDRESS])
		memcpy(device->mac, mnl_attr_get_payload(of[IFLA_ADDRESS]),
		       min_u64(mnl_attr_get_payload_len(of[IFLA_ADDRESS]), MAC_BYTES));
	if (of[IFLA_STATS64])
		memcpy(&device->tx_dropped,
		       (const char *)mnl_attr_get_payload(of[IFLA_STATS64]) +
			       offsetof(struct rtnl_link_stats64, tx_dropped),
		       sizeof(device->tx_dropped));
	return MNL_CB_OK;
}

int netdev_find(const char *name, u32 ifindex, struct netdev *device)
{
	struct netlink_request request = { 0 };
	struct nlmsghdr *header = link_request(
		&request, RTM_GETLINK, (struct ifinfomsg){ .ifi_index = name ? 0 : (int)ifindex });

	*device = (struct netdev){ 0 };
	if (name && !mnl_attr_put_strz_check(header, sizeof(request), IFLA_IFNAME, name)) {
		errno = ENODEV;
		return -1;
	}
	return netlink_ask(header, read_link, device);
}

struct qdisc_search {
	u32 ifindex;
	bool found;
};

static int read_qdisc(const struct nlmsghdr *message, void *context)
{
	const struct tcmsg *qdisc = mnl_nlmsg_get_payload(message);
	struct qdisc_search *search = context;

	search->found |=
		(u32)qdisc->tcm_ifindex == search->ifindex && qdisc->tcm_parent == TC_H_INGRESS;
	return MNL_CB_OK;
}

int netdev_has_ingress_qdisc(u32 ifindex)
{
	struct qdisc_search search = { ifindex };

	return netlink_dump(RTM_GETQDISC, sizeof(struct tcmsg), read_qdisc, &search) ? -1
										     : search.found;
}

int netdev_set_up(const struct netdev *device, bool up)
{
	struct ifinfomsg link = { .ifi_index = (int)device->ifindex,
				  .ifi_flags = up ? IFF_UP : 0,
				  .ifi_change = IFF_UP };

	return netlink_ask(link_request(&(struct netlink_request){ 0 }, RTM_SETLINK, link), NULL,
			   NULL);
}

/* One queue each way, or every veth gets a ring for each CPU. */
static void put_veth_end(struct nlmsghdr *header, const char *name, u32 mtu_bytes)
{
	mnl_attr_put_strz(header, IFLA_IFNAME, name);
	mnl_attr_put_u32(header, IFLA_MTU, mtu_bytes);
	mnl_attr_put_u32(header, IFLA_NUM_TX_QUEUES, 1);
	mnl_attr_put_u32(header, IFLA_NUM_RX_QUEUES, 1);
}

int netdev_add_veth(const char *namespace_name, const char *name, const char *peer, u32 mtu_bytes,
		    struct error *err)
{
	CLEANUP(namespace_leave)
	int home = namespace_name ? namespace_enter(namespace_name, err) : -1;
	struct netlink_request request = { 0 };
	struct nlmsghdr *header =
		link_request(&request, RTM_NEWLINK,
			     (struct ifinfomsg){ .ifi_flags = IFF_UP, .ifi_change = IFF_UP });
	struct nlattr *info, *data, *other;
	struct netdev device;

	if (namespace_name && home < 0)
		return -1;
	header->nlmsg_flags = NLM_F_CREATE | NLM_F_EXCL;
	put_veth_end(header, name, mtu_bytes);
	info = mnl_attr_nest_start(header, IFLA_LINKINFO);
	mnl_attr_put_strz(header, IFLA_INFO_KIND, "veth");
	data = mnl_attr_nest_start(header, IFLA_INFO_DATA);
	other = mnl_attr_nest_start(header, VETH_INFO_PEER);
	mnl_nlmsg_put_extra_header(header, sizeof(struct ifinfomsg));
	put_veth_end(header, peer, mtu_bytes);
	if (namespace_name)
		mnl_attr_put_u32(header, IFLA_NET_NS_FD, home);
	mnl_attr_nest_end(header, other);
	mnl_attr_nest_end(header, data);
	mnl_attr_nest_end(header, info);
	if (netlink_ask(header, NULL, NULL) ||
	    (!namespace_name && (netdev_find(peer, 0, &device) || netdev_set_up(&device, true))))
		return fail_errno(err, "cannot make the veth pair %s and %s", name, peer);
	return 0;
}

int netdev_open_tap(const char *namespace_name, const char *name, struct error *err)
{
	CLEANUP(namespace_leave)
	int previous = namespace_name ? namespace_enter(namespace_name, err) : -1;
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI };
	int fd;

	if (namespace_name && previous < 0)
		return -1;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC);
	if (fd < 0 || ioctl(fd, TUNSETIFF, &request)) {
		fail_errno(err, "cannot open the tap %s through /dev/net/tun", name);
		closep(&fd);
	}
	return fd;
}

int netdev_add_tap(const char *name, u32 mtu_bytes, u32 queue_frames, struct error *err)
{
	CLEANUP(closep) int fd = netdev_open_tap(NULL, name, err);
	struct netlink_request request = { 0 };
	struct nlmsghdr *header =
		link_request(&request, RTM_SETLINK,
			     (struct ifinfomsg){ .ifi_flags = IFF_UP, .ifi_change = IFF_UP });

	mnl_attr_put_strz(header, IFLA_IFNAME, name);
	mnl_attr_put_u32(header, IFLA_MTU, mtu_bytes);
	mnl_attr_put_u32(header, IFLA_TXQLEN, queue_frames);
	if (fd >= 0 && (ioctl(fd, TUNSETPERSIST, 1) || netlink_ask(header, NULL, NULL)))
		return fail_errno(err, "cannot make the tap %s", name);
	return fd < 0 ? -1 : 0;
}

int netdev_delete(const struct netdev *device)
{
	struct ifinfomsg link = { .ifi_index = (int)device->ifindex };

	return netlink_ask(link_request(&(struct netlink_request){ 0 }, RTM_DELLINK, link), NULL,
			   NULL);
}

static int ethtool(const char *name, struct ethtool_value *value)
{
	CLEANUP(closep) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { .ifr_data = (void *)value };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	return fd < 0 ? -1 : ioctl(fd, SIOCETHTOOL, &request);
}

int netdev_strips_tags(const struct netdev *device)
{
	struct ethtool_value flags = { ETHTOOL_GFLAGS };

	return ethtool(device->name, &flags) ? -1 : !!(flags.data & ETH_FLAG_RXVLAN);
}

int netdev_set_strips_tags(const struct netdev *device, bool strips)
{
	struct ethtool_value flags = { ETHTOOL_GFLAGS };

	if (ethtool(device->name, &flags))
		return -1;
	flags.cmd = ETHTOOL_SFLAGS;
	flags.data = (flags.data & ~ETH_FLAG_RXVLAN) | (strips ? ETH_FLAG_RXVLAN : 0);
	return ethtool(device->name, &flags);
}

static int watch(u32 group_mask)
{
	struct sockaddr_nl groups = { .nl_family = AF_NETLINK, .nl_groups = group_mask };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE);

	if (fd >= 0 && bind(fd, (struct sockaddr *)&groups, sizeof(groups)))
		closep(&fd);
	return fd;
}

int netdev_watch(void)
{
	return watch(RTMGRP_LINK);
}

int netdev_watch_routing(void)
{
	return watch(RTMGRP_LINK | RTMGRP_NEIGH | RTMGRP_IPV4_IFADDR | RTMGRP_IPV4_ROUTE |
		     RTMGRP_IPV6_IFADDR | RTMGRP_IPV6_ROUTE | 1U << (RTNLGRP_NEXTHOP - 1));
}

bool netdev_was_set_up(int watch_fd, const char *name)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
	} message;
	bool raised = false;

	while (recv(watch_fd, &message, sizeof(message), 0) >= 0)
		raised |= message.link.ifi_change & message.link.ifi_flags & IFF_UP &&
			  (u32)message.link.ifi_index == if_nametoindex(name);
	return raised;
}

bool netdev_changed(int watch_fd)
{
	bool changed = false;

	while (recv(watch_fd, NULL, 0, MSG_TRUNC) >= 0 || errno == ENOBUFS)
		changed = true;
	return changed;
}

int netdev_hear_all(u32 ifindex)
{
	struct packet_mreq membership = { (int)ifindex, PACKET_MR_PROMISC };
	int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);

	if (fd >= 0 &&
	    setsockopt(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &membership, sizeof(membership)))
		closep(&fd);
	return fd;
}

int netdev_disable_offloads(const char *name, struct error *err)
{
	static const u32 offloads[] = { ETHTOOL_STSO, ETHTOOL_SGSO, ETHTOOL_SGRO, ETHTOOL_STXCSUM };

	for (size_t i = 0; i < ARRAY_SIZE(offloads); i++)
		if (ethtool(name, &(struct ethtool_value){ offloads[i] }) && errno != EOPNOTSUPP)
			return fail_errno(err, "cannot switch off the offloads of %s", name);
	/* A VLAN tag has to be in the frame, where XDP can see it. */
	ethtool(name, &(struct ethtool_value){ ETHTOOL_SFLAGS });
	return 0;
}
