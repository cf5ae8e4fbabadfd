// SPDX-License-Identifier: MIT
#include "linux/system/evict.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#define AGENT_GRACE_MS 10000
#define GRACE_MS 2000
#define KILL_WAIT_MS 20000
/* A process may fork while it is being ended. */
#define MAX_ROUNDS 20
/* Fields of /proc/PID/stat, numbered as in proc(5). */
#define STAT_PARENT 4
#define STAT_START_TIME 22

struct victims {
	int *fds;
	size_t count;
};

/* 0 if the process is gone. */
static u64 stat_field(int pid, int number)
{
	CLEANUP(freep) char *path = xasprintf("/proc/%d/stat", pid);
	CLEANUP(freep) char *text = file_read(path, 4096, NULL, &(struct error){ 0 });
	/* The second field is the program's name, which may hold anything. */
	const char *field = text ? strrchr(text, ')') : NULL;

	for (int i = 2; field && i < number; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

char *process_identity(int pid)
{
	CLEANUP(freep)
	char *boot = file_read("/proc/sys/kernel/random/boot_id", 64, NULL, &(struct error){ 0 });
	u64 start = stat_field(pid, STAT_START_TIME);

	return start ? xasprintf("%llu@%.36s", start, boot ?: "") : NULL;
}

static bool is_self_or_ancestor(int pid)
{
	for (int ours = getpid(); ours > 0; ours = (int)stat_field(ours, STAT_PARENT))
		if (ours == pid)
			return true;
	return false;
}

static bool signal_and_wait(const struct victims *victims, int number, int timeout_ms)
{
	u64 deadline_ms = wall_ms() + timeout_ms;

	for (size_t i = 0; i < victims->count; i++) {
		pidfd_send_signal(victims->fds[i], number, NULL, 0);
		pidfd_send_signal(victims->fds[i], SIGCONT, NULL, 0);
	}
	for (size_t i = 0; i < victims->count; i++) {
		struct pollfd ended = { .fd = victims->fds[i], .events = POLLIN };

		while (poll(&ended, 1, 100) <= 0)
			if (wall_ms() > deadline_ms)
				return false;
	}
	return true;
}

static int evict(const struct victims *victims, int grace_ms, struct error *err)
{
	if (signal_and_wait(victims, SIGTERM, grace_ms) ||
	    signal_and_wait(victims, SIGKILL, KILL_WAIT_MS))
		return 0;
	return fail(err, "a process of the lab is stuck in the kernel; try 'rocelab down' again");
}

int process_reopen(int pid, const char *identity)
{
	/* Taken before the check, so that the id cannot pass to another after it. */
	int fd = pidfd_open(pid, 0);
	CLEANUP(freep) char *present = process_identity(pid);

	if (!present || strcmp(present, identity) != 0)
		closep(&fd);
	return fd;
}

int evict_process(int pid, const char *identity, struct error *err)
{
	CLEANUP(closep) int fd = process_reopen(pid, identity);

	if (fd < 0 || is_self_or_ancestor(pid))
		return 0;
	return evict(&(struct victims){ &fd, 1 }, AGENT_GRACE_MS, err);
}

static bool is_inside(int pid, const struct stat *namespaces, size_t count)
{
	CLEANUP(freep) char *path = xasprintf("/proc/%d/ns/net", pid);
	struct stat own;

	if (stat(path, &own))
		return false;
	for (size_t i = 0; i < count; i++)
		if (own.st_dev == namespaces[i].st_dev && own.st_ino == namespaces[i].st_ino)
			return true;
	return false;
}

static struct victims find_inside(const struct stat *namespaces, size_t count)
{
	CLEANUP(name_list_free) struct name_list all = directory_list("/proc");
	struct victims victims = { 0 };

	for (size_t i = 0; i < all.count; i++) {
		int pid = atoi(all.names[i]), fd = pid > 0 ? pidfd_open(pid, 0) : -1;

		if (fd >= 0 && is_inside(pid, namespaces, count) && !is_self_or_ancestor(pid))
			*ARRAY_APPEND(victims.fds, victims.count) = fd;
		else
			closep(&fd);
	}
	return victims;
}

static void victims_free(struct victims *victims)
{
	for (size_t i = 0; i < victims->count; i++)
		close(victims->fds[i]);
	free(victims->fds);
}

int evict_from_namespaces(const char *directory, struct error *err)
{
	CLEANUP(name_list_free) struct name_list files = directory_list(directory);
	CLEANUP(freep) struct stat *namespaces = xcalloc(files.count, sizeof(*namespaces));
	size_t count = 0;

	for (size_t i = 0; i < files.count; i++) {
		CLEANUP(freep) char *path = xasprintf("%s/%s", directory, files.names[i]);

		count += !lstat(path, &namespaces[count]);
	}
	for (int round = 0; round < MAX_ROUNDS; round++) {
		CLEANUP(victims_free) struct victims victims = find_inside(namespaces, count);

		if (!victims.count)
			return 0;
		if (evict(&victims, round ? 0 : GRACE_MS, err))
			return -1;
	}
	return fail(err, "new processes keep appearing in the lab's namespaces");
}
