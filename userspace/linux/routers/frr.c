// SPDX-License-Identifier: MIT
/*
 * FRR runs as it is packaged, and as its own user. It needs no path space, because each switch has
 * directories of its own mounted over the usual ones; see hosts/host_exec.c.
 */
#include "linux/routers/frr.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "lab/resolve/frr.h"
#include "linux/hosts/inventory.h"
#include "linux/routers/routers.h"

#define DAEMON_DIRECTORY "/usr/lib/frr/"
#define FRR_USER "frr"
#define QUOTED_BYTES 600

/* The others connect to the first two, and are slow to try again. */
#define FIRST_CLIENT 2

static const struct daemon {
	const char *name;
	const char *needed_by; /* it runs only if the configuration holds this */
} daemons[FRR_DAEMONS] = {
	{ "zebra" },
	{ "mgmtd" }, /* from FRR 9 on */
	{ "bfdd" },
	{ "staticd" },
	{ "bgpd" },
	{ "ospfd", "router ospf" },
	{ "ospf6d", "router ospf6" },
	{ "isisd", "router isis" },
};

int frr_check(struct error *err)
{
	CLEANUP(freep) char *vtysh = process_find("vtysh");

	if (!vtysh || access(DAEMON_DIRECTORY "bgpd", X_OK) || !getpwnam(FRR_USER))
		return fail(err, "apt-get install frr (its system service need not run)");
	return 0;
}

/* A file of the switch, or with NULL a directory, that belongs to FRR's user. */
static int make_owned(const struct frr *frr, const char *name, const char *text, struct error *err)
{
	CLEANUP(freep) char *path = xasprintf("%s/%s", frr->directory, name);
	const struct passwd *user = getpwnam(FRR_USER);

	if (text ? file_write(path, text, strlen(text), err) : directory_make(path, 0755, err))
		return -1;
	if (!user || chown(path, user->pw_uid, user->pw_gid))
		return fail_errno(err, "cannot give %s to the user " FRR_USER, path);
	return 0;
}

static int prepare(struct frr *frr, struct hosts *hosts, const struct lab *lab, u32 node,
		   struct error *err)
{
	frr->name = xstrdup(lab->nodes[node].name);
	frr->directory = switch_directory(hosts, node);
	frr->config = frr_config(lab, node);
	for (const char *const *name = WORDS("etc", "run/frr", "log", "lib", "tmp"); *name; name++)
		if (make_owned(frr, *name, NULL, err))
			return -1;
	if (make_owned(frr, "etc/vtysh.conf", "service integrated-vtysh-config\n", err))
		return -1;
	return make_owned(frr, "etc/frr.conf", frr->config, err);
}

static int open_log(const struct frr *frr, const char *program)
{
	CLEANUP(freep) char *path = xasprintf("%s/%s.log", frr->directory, program);

	return open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

static int start(const struct frr *frr, struct hosts *hosts, u32 node, const char *const *argv,
		 struct process *process, struct error *err)
{
	CLEANUP(closep) int log = open_log(frr, basename(argv[0]));

	if (log < 0)
		return fail_errno(err, "cannot write a log in %s", frr->directory);
	return host_start(hosts, node, argv, log, process, err);
}

/* Changing to FRR's user also frees a daemon from ending with the agent that started it. */
static int start_daemon(struct frr *frr, struct hosts *hosts, u32 node, struct error *err)
{
	u32 index = frr->started++;
	CLEANUP(freep) char *path = xasprintf(DAEMON_DIRECTORY "%s", daemons[index].name);

	if (access(path, X_OK) || !strstr(frr->config, daemons[index].needed_by ?: ""))
		return 0;
	return start(frr, hosts, node,
		     WORDS(path, "--profile", "datacenter", "--vty_port", "0", "--limit-fds",
			   "4096", "--log", "stdout", "--log-level", "informational"),
		     &frr->daemons[index], err);
}

static bool all_listen(const struct frr *frr)
{
	for (u32 i = 0; i < frr->started; i++) {
		CLEANUP(freep)
		char *path = xasprintf("%s/run/frr/%s.vty", frr->directory, daemons[i].name);

		if (frr->daemons[i].pid && access(path, F_OK))
			return false;
	}
	return true;
}

int frr_check_daemons(struct frr *frr, struct error *err)
{
	for (u32 i = 0; i < frr->started; i++) {
		CLEANUP(closep) int log = -1;
		CLEANUP(freep) char *text = NULL;

		if (!frr->daemons[i].pid || process_wait(&frr->daemons[i], 0) == PROCESS_RUNNING)
			continue;
		log = open_log(frr, daemons[i].name);
		text = process_captured(log);
		return fail(err, "%s on %s ended with status %d; its log ends:\n%s",
			    daemons[i].name, frr->name, frr->daemons[i].status,
			    text_tail(text, QUOTED_BYTES));
	}
	return 0;
}

static int await_vtysh(struct frr *frr, struct error *err)
{
	int status = process_wait(&frr->vtysh, 0);
	CLEANUP(closep) int log = -1;
	CLEANUP(freep) char *text = NULL;

	frr->configured = !status;
	if (status <= 0)
		return frr->configured;
	log = open_log(frr, "vtysh");
	text = process_captured(log);
	return refuse(err, "FRR refuses the frr.conf of %s; mend routing.frr:\n%.*s", frr->name,
		      QUOTED_BYTES, text);
}

int frr_advance(struct frr *frr, struct hosts *hosts, const struct lab *lab, u32 node,
		struct error *err)
{
	if ((!frr->config && prepare(frr, hosts, lab, node, err)) || frr_check_daemons(frr, err))
		return -1;
	if (frr->configured || frr->vtysh.pid)
		return await_vtysh(frr, err);
	while (frr->started < FRR_DAEMONS && (frr->started != FIRST_CLIENT || all_listen(frr)))
		if (start_daemon(frr, hosts, node, err))
			return -1;
	return all_listen(frr) && frr->started == FRR_DAEMONS
		       ? start(frr, hosts, node, WORDS("vtysh", "--boot"), &frr->vtysh, err)
		       : 0;
}

void frr_forget(struct frr *frr)
{
	for (u32 i = 0; i < frr->started; i++)
		if (frr->daemons[i].pid)
			closep(&frr->daemons[i].fd);
	process_end(&frr->vtysh);
	free(frr->name);
	free(frr->directory);
	free(frr->config);
}
