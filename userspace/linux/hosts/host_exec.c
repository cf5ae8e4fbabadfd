// SPDX-License-Identifier: MIT
/* Running a program on a host or a switch. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "linux/hosts/inventory.h"
#include "linux/hosts/rxe.h"

static struct host *find_real(struct hosts *hosts, const char *name, struct error *err)
{
	struct suggestion nearest = { .typed = name };

	for (struct host *host = hosts->all; host < hosts->all + hosts->node_count; host++) {
		suggestion_offer(&nearest, host->name);
		if (strcmp(host->name, name) != 0)
			continue;
		if (host->namespace_name)
			return host;
		if (host >= hosts->all + hosts->count)
			refuse(err,
			       "%s has no Linux of its own; an Ethernet switch has one if the lab "
			       "has a real host, or 'routing: {protocol: bgp}'",
			       name);
		else
			refuse(err,
			       "%s is built in or attached, and runs no programs; in the lab file, "
			       "write 'hosts: {%s: {kind: linux}}', or kind soft-roce for verbs",
			       name, name);
		return NULL;
	}
	refuse(err, "the lab %s has no host '%s'%s%s%s", runtime_name(hosts->runtime), name,
	       nearest.best ? "; did you mean " : "", nearest.best ?: "", nearest.best ? "?" : "");
	return NULL;
}

bool hosts_is_guest(struct hosts *hosts, const char *name)
{
	const struct host *host = find_real(hosts, name, &(struct error){ 0 });

	return host && host->in_guest;
}

/* Daemons then keep their sockets, pid files, logs and settings apart from any others'. */
static int mount_own_directories(const struct hosts *hosts, u32 node, struct error *err)
{
	static const char *const places[][2] = { { "etc", "/etc/frr" },
						 { "log", "/var/log/frr" },
						 { "lib", "/var/lib/frr" },
						 { "tmp", "/var/tmp" },
						 { "run", "/run" } };
	CLEANUP(freep) char *directory = switch_directory(hosts, node);
	/* By a descriptor, since one of the mounts may hide its path. */
	CLEANUP(closep) int own = open(directory, O_PATH | O_CLOEXEC);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		CLEANUP(freep) char *source = xasprintf("/proc/self/fd/%d/%s", own, places[i][0]);

		if (own < 0 ||
		    (mount(source, places[i][1], "none", MS_BIND, NULL) && errno != ENOENT))
			return fail_errno(err, "cannot give %s its own %s", hosts->all[node].name,
					  places[i][1]);
	}
	setenv("VTYSH_HISTFILE", "/run/vtysh-history", 1);
	return 0;
}

/* Gives this process the host's view of the network, of /sys, and of names. */
static int move_in(const struct hosts *hosts, const struct host *host, struct error *err)
{
	CLEANUP(freep) char *names = runtime_path(hosts->runtime, HOSTS_NAMES_FILE);
	CLEANUP(closep) int previous = namespace_enter(host->namespace_name, err);

	if (previous < 0)
		return -1;
	/* As a slave it sees the machine's later mounts, and the machine never sees ours. */
	if (unshare(CLONE_NEWNS | CLONE_NEWUTS) ||
	    mount("", "/", "none", MS_SLAVE | MS_REC, NULL) ||
	    sethostname(host->name, strlen(host->name)))
		return fail_errno(err, "cannot move into %s", host->name);
	umount2("/sys", MNT_DETACH);
	if (mount("sysfs", "/sys", "sysfs", 0, NULL))
		return fail_errno(err, "cannot mount the /sys of %s", host->name);
	if (mount(names, "/etc/hosts", "none", MS_BIND, NULL))
		notice("host names will not resolve, as nothing can be mounted on /etc/hosts");
	if (host >= hosts->all + hosts->count)
		return mount_own_directories(hosts, host - hosts->all, err);
	return host->rdma_device ? rxe_hide_others(host->rdma_device, err) : 0;
}

int hosts_exec(struct hosts *hosts, const char *name, char *const *argv, struct error *err)
{
	struct host *host = find_real(hosts, name, err);

	if (!host)
		return -1;
	setenv("ROCELAB_HOST", host->name, 1);
	unsetenv("ROCELAB_RDMA_DEVICE");
	if (host->rdma_device) {
		setenv("ROCELAB_RDMA_DEVICE", host->rdma_device, 1);
		rxe_set_environment(host->roce_tos);
	}
	if (host->in_guest)
		return guest_check(&host->guest, hosts->runtime, err)
			       ? -1
			       : guest_run(&host->guest, argv, err);
	if (move_in(hosts, host, err))
		return -1;
	process_replace(argv);
}

int host_start(struct hosts *hosts, u32 index, const char *const *argv, int output,
	       struct process *process, struct error *err)
{
	struct process *qemu = &hosts->all[index].guest.qemu;
	int status = process_fork(process, err);

	if (status)
		return status < 0 ? -1 : 0;
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	/* Nobody is there to page through output, or to see its colours. */
	setenv("TERM", "dumb", 1);
	setenv("PAGER", "cat", 1);
	/* For a guest this process stays as it is, and must not hold the agent's descriptors. */
	if (qemu->pid)
		qemu->fd = dup2(qemu->fd, STDERR_FILENO + 1);
	close_range(STDERR_FILENO + (qemu->pid ? 2 : 1), ~0U, 0);
	status = hosts_exec(hosts, hosts->all[index].name, (char *const *)argv, err);
	if (status < 0)
		notice("%s", err->text);
	_exit(status < 0 ? STATUS_FAILED : status);
}
