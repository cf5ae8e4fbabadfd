// SPDX-License-Identifier: MIT
#include "linux/hosts/rxe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rocelab/wire.h>

#include "base/file.h"
#include "base/memory.h"
#include "linux/system/namespace.h"
#include "linux/system/netdev.h"
#include "linux/system/process.h"

#define RDMA_TIMEOUT_MS 60000
#define NODES "/dev/infiniband"

static int run_tool(const char *namespace_name, const char *const *argv, struct error *err)
{
	return process_run(&(struct process_spec){ .argv = argv, .namespace_name = namespace_name },
			   NULL, RDMA_TIMEOUT_MS, NULL, err);
}

int rxe_add(const char *namespace_name, const char *device, const char *interface,
	    struct error *err)
{
	/* Only udev's rules load these. They may be built in, so failing is no fault. */
	if (namespace_name)
		run_tool(NULL, WORDS("modprobe", "-a", "ib_uverbs", "rdma_ucm"),
			 &(struct error){ 0 });
	return run_tool(namespace_name,
			WORDS("rdma", "link", "add", device, "type", "rxe", "netdev", interface),
			err);
}

/* Gives a mount that has no place in any tree, and so goes with its descriptor. */
static int open_configfs(void)
{
	CLEANUP(closep) int context = fsopen("configfs", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, 0);
}

int rxe_set_default_tos(const char *device, u8 tos, struct error *err)
{
	CLEANUP(freep) char *group = xasprintf("rdma_cm/%s", device);
	CLEANUP(freep) char *setting = xasprintf("%s/ports/1/default_roce_tos", group);
	CLEANUP(closep) int root = open_configfs();
	int fd, failed = 0;

	if (root < 0 || mkdirat(root, group, 0755))
		return fail_errno(err, "cannot make %s in configfs", group);
	fd = openat(root, setting, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || dprintf(fd, "%u", tos) < 0)
		failed = fail_errno(err, "cannot write %s in configfs", setting);
	closep(&fd);
	/* The device keeps the value. */
	unlinkat(root, group, AT_REMOVEDIR);
	return failed;
}

void rxe_set_environment(u8 tos)
{
	CLEANUP(freep) char *class = xasprintf("%u", tos);

	setenv("UCX_IB_GID_INDEX", RXE_IPV4_GID_INDEX, 0);
	setenv("UCX_IB_TRAFFIC_CLASS", class, 0);
	/* UCX finds no address of its own in the headers that rxe gives it, and would drop all. */
	setenv("UCX_UD_VERBS_ETH_DGID_CHECK", "n", 0);
	/* In wall time, which passes much faster than the fabric's. */
	setenv("UCX_RC_TIMEOUT", "30s", 0);
}

/*
 * Older kernels accept the device and call it active, but send and receive in the initial namespace
 * alone. What tells them apart is whether rxe has taken the RoCE port here.
 */
static bool roce_port_is_taken(void)
{
	CLEANUP(closep) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in port = { .sin_family = AF_INET, .sin_port = htons(UDP_PORT_ROCE) };

	return bind(fd, (void *)&port, sizeof(port)) && errno == EADDRINUSE;
}

int rxe_probe_namespaces(struct error *err)
{
	CLEANUP(namespace_leave) int previous = namespace_enter_new(err);
	CLEANUP(freep) char *device = xasprintf("rxe_probe%d", getpid());
	int result = 0;

	if (previous < 0 || netdev_add_veth(NULL, "probe", "peer", ETH_DATA_LEN, err))
		return -1;
	if (rxe_add(NULL, device, "probe", err))
		return fail(err, "this kernel cannot make an rdma_rxe device");
	if (!roce_port_is_taken())
		result = fail(err, "this kernel's rdma_rxe works in the initial namespace only");
	else if (run_tool(NULL, WORDS("rdma", "dev", "show", device), err))
		result = fail(err, "RDMA devices are exclusive to one namespace ('rdma system')");
	run_tool(NULL, WORDS("rdma", "link", "delete", device), &(struct error){ 0 });
	return result;
}

int rxe_hide_others(const char *device, struct error *err)
{
	const char *listing = "/sys/class/infiniband_verbs";
	CLEANUP(name_list_free) struct name_list all = directory_list(listing);
	CLEANUP(freep) char *own = NULL;
	struct stat verbs, manager;
	bool has_manager = !stat(NODES "/rdma_cm", &manager);

	for (size_t i = 0; i < all.count && !own; i++) {
		CLEANUP(freep) char *path = xasprintf("%s/%s/ibdev", listing, all.names[i]);
		CLEANUP(freep) char *name = file_read(path, 256, NULL, err);

		if (name && !strcmp(strtok(name, "\n") ?: "", device))
			own = xasprintf(NODES "/%s", all.names[i]);
	}
	if (!own || stat(own, &verbs))
		return fail(err, "the RDMA device %s has gone", device);
	/* libibverbs passes over a device whose node is missing. */
	if (mount("tmpfs", NODES, "tmpfs", MS_NOSUID, "mode=755") ||
	    mknod(own, verbs.st_mode, verbs.st_rdev) ||
	    (has_manager && mknod(NODES "/rdma_cm", manager.st_mode, manager.st_rdev)))
		return fail_errno(err, "cannot make a private " NODES);
	return 0;
}
