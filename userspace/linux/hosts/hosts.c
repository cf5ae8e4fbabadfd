// SPDX-License-Identifier: MIT
#include "linux/hosts/hosts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "linux/hosts/guest_kernel.h"
#include "linux/hosts/interface.h"
#include "linux/hosts/inventory.h"
#include "linux/hosts/rxe.h"
#include "linux/system/machine.h"
#include "linux/system/netdev.h"

#define MIB (1ULL << 20)
/* Translated code and QEMU itself. */
#define QEMU_MEMORY_BYTES (256 * MIB)

static int make_tap(const struct hosts *hosts, const struct lab *lab, u32 index, struct error *err)
{
	CLEANUP(namespace_leave)
	int previous = namespace_enter(runtime_fabric_namespace(hosts->runtime), err);

	if (previous < 0)
		return -1;
	return netdev_add_tap(host_interface_name(lab, index).text, lab->ip_mtu_bytes,
			      INTERFACE_QUEUE_FRAMES, err);
}

static int make_veth(const struct hosts *hosts, const struct lab *lab, u32 index, struct error *err)
{
	const char *own = hosts->all[index].namespace_name;
	const char *fabric = runtime_fabric_namespace(hosts->runtime);
	CLEANUP(freep) char *settings = interface_script(lab, index);
	CLEANUP(namespace_leave) int previous = namespace_enter(own, err);

	if (previous < 0 ||
	    netdev_add_veth(fabric, host_interface_name(lab, index).text, HOST_INTERFACE,
			    lab->ip_mtu_bytes, err) ||
	    netdev_disable_offloads(HOST_INTERFACE, err))
		return -1;
	return namespace_ip(NULL, settings, err);
}

/* RDMA devices share one list of names across the machine, as namespaces do of numbers. */
static int add_namespace_rxe(struct host *host, struct error *err)
{
	CLEANUP(freep) char *path = xasprintf(NAMESPACE_DIRECTORY "/%s", host->namespace_name);
	struct stat status;

	if (stat(path, &status))
		return fail_errno(err, "cannot find %s", path);
	host->rdma_device = xasprintf("rxe_%lx", (unsigned long)status.st_ino);
	if (rxe_add(host->namespace_name, host->rdma_device, HOST_INTERFACE, err))
		return -1;
	if (rxe_set_default_tos(host->rdma_device, host->roce_tos, err))
		notice("%s; programs on %s must ask for traffic class %u themselves", err->text,
		       host->name, host->roce_tos);
	return 0;
}

static int make_host(struct hosts *hosts, const struct lab *lab, u32 index, struct error *err)
{
	struct host *host = &hosts->all[index];

	host->namespace_name = runtime_add_namespace(hosts->runtime, host->name, err);
	if (!host->namespace_name)
		return -1;
	host->roce_tos = interface_roce_tos(lab, index);
	if (host->in_guest) {
		host->rdma_device = xstrdup(GUEST_RDMA_DEVICE);
		return make_tap(hosts, lab, index, err);
	}
	if (make_veth(hosts, lab, index, err))
		return -1;
	return lab->nodes[index].host_kind == HOST_SOFT_ROCE ? add_namespace_rxe(host, err) : 0;
}

static int make_switch(struct hosts *hosts, u32 node, struct error *err)
{
	CLEANUP(freep) char *directory = switch_directory(hosts, node);
	CLEANUP(freep) char *run = xasprintf("%s/run", directory);
	struct host *sw = &hosts->all[node];

	sw->namespace_name = runtime_add_namespace(hosts->runtime, sw->name, err);
	if (!sw->namespace_name || directory_make(run, 0755, err))
		return -1;
	/* Daemons that are not root must get through it, whatever the umask. */
	return chmod(run, 0755) ? fail_errno(err, "cannot open up %s", run) : 0;
}

static int choose_places(struct hosts *hosts, const struct lab *lab, struct error *err)
{
	u64 could_share = 0, count = 0, needed_bytes = 0;
	bool namespaces_work;

	for (const struct lab_node *host = lab->nodes; host < lab->nodes + lab->host_count; host++)
		could_share += host->host_kind == HOST_SOFT_ROCE && !host->needs_guest;
	namespaces_work = could_share && !rxe_probe_namespaces(err);
	for (u32 i = 0; i < lab->host_count; i++) {
		const struct lab_node *host = &lab->nodes[i];

		if (host->host_kind != HOST_SOFT_ROCE || (namespaces_work && !host->needs_guest))
			continue;
		hosts->all[i].in_guest = true;
		needed_bytes += host->guest_memory_bytes + QEMU_MEMORY_BYTES;
		count++;
	}
	if (!count)
		return 0;
	if (needed_bytes > machine_available_bytes())
		return refuse(
			err,
			"%llu soft-RoCE hosts need a guest each here, %s of memory in all, and "
			"%s is available; make some of them builtin, or lower their `memory`",
			count, format_bytes(needed_bytes).text,
			format_bytes(machine_available_bytes()).text);
	return guest_check_tools(err);
}

static int make_all(struct hosts *hosts, const struct lab *lab, struct error *err)
{
	CLEANUP(freep) char *path = runtime_path(hosts->runtime, HOSTS_NAMES_FILE);
	CLEANUP(freep) char *names = interface_hosts_file(lab);
	bool has_guests = false, has_routers = lab_has_routers(lab);

	if (choose_places(hosts, lab, err) || file_write(path, names, strlen(names), err))
		return -1;
	for (u32 i = 0; i < lab->host_count; i++) {
		if (lab->nodes[i].host_kind == HOST_ATTACHED)
			continue;
		if (lab->nodes[i].host_kind != HOST_BUILTIN && make_host(hosts, lab, i, err))
			return error_prefix(err, "cannot make the host %s: ", lab->nodes[i].name);
		has_guests |= hosts->all[i].in_guest;
	}
	for (u32 node = lab->host_count; has_routers && node < lab->node_count; node++)
		if (lab_is_router(lab, node) && make_switch(hosts, node, err))
			return error_prefix(err,
					    "cannot make the switch %s: ", lab->nodes[node].name);
	return has_guests ? 0 : inventory_save(hosts, err);
}

struct hosts *hosts_create(const struct lab *lab, struct runtime *runtime, struct error *err)
{
	struct hosts *hosts = xcalloc(1, sizeof(*hosts));

	hosts->runtime = runtime;
	hosts->ends_guests = !runtime_is_persistent(runtime);
	hosts->count = lab->host_count;
	hosts->node_count = lab->node_count;
	hosts->all = xcalloc(hosts->node_count, sizeof(*hosts->all));
	for (u32 i = 0; i < hosts->node_count; i++)
		hosts->all[i].name = xstrdup(lab->nodes[i].name);
	if (make_all(hosts, lab, err))
		hosts_freep(&hosts);
	return hosts;
}

static int start_guest(struct hosts *hosts, const struct lab *lab, u32 index, const char *kernel,
		       struct error *err)
{
	struct host *host = &hosts->all[index];
	CLEANUP(freep) char *script = interface_script(lab, index);
	CLEANUP(freep) char *names = interface_hosts_file(lab);
	CLEANUP(closep)
	int tap = netdev_open_tap(runtime_fabric_namespace(hosts->runtime),
				  host_interface_name(lab, index).text, err);
	struct guest_spec spec = {
		.name = host->name,
		.kernel_directory = kernel,
		.namespace_name = host->namespace_name,
		.memory_mib = (lab->nodes[index].guest_memory_bytes + MIB - 1) / MIB,
		.cores = 1,
		.tap = tap,
		.network_script = script,
		.hosts_file = names,
		.roce_tos = host->roce_tos,
	};

	return tap < 0 ? -1 : guest_start(&host->guest, &spec, hosts->runtime, err);
}

int hosts_boot(struct hosts *hosts, const struct lab *lab, const volatile sig_atomic_t *interrupted,
	       struct error *err)
{
	CLEANUP(freep) char *kernel = NULL;
	u32 guests = 0;

	for (u32 i = 0; i < hosts->count; i++)
		guests += hosts->all[i].in_guest;
	if (!guests)
		return 0;
	kernel = guest_kernel_fetch(NULL, interrupted, err);
	if (!kernel)
		return -1;
	notice("booting %u guest%s for soft-RoCE, %s", guests, plural(guests),
	       guest_accelerated() ? "with KVM" : "emulated");
	for (u32 i = 0; i < hosts->count; i++)
		if (hosts->all[i].in_guest && start_guest(hosts, lab, i, kernel, err))
			return error_prefix(err,
					    "cannot start the guest of %s: ", hosts->all[i].name);
	for (struct host *host = hosts->all; host < hosts->all + hosts->count; host++)
		if (host->in_guest && guest_wait(&host->guest, hosts->runtime, interrupted, err))
			return -1;
	return inventory_save(hosts, err);
}

int hosts_check(struct hosts *hosts, struct error *err)
{
	for (struct host *host = hosts->all; host < hosts->all + hosts->count; host++)
		if (host->in_guest && guest_check(&host->guest, hosts->runtime, err))
			return -1;
	return 0;
}
