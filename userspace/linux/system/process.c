// SPDX-License-Identifier: MIT
#include "linux/system/process.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "linux/system/namespace.h"

#define RUN_POLL_MS 100
#define QUOTED_BYTES 1200

char *process_find(const char *name)
{
	const char *path = getenv("PATH") ?: "/usr/bin:/bin";
	CLEANUP(freep) char *places = xasprintf("%s:/usr/sbin:/sbin", path);
	char *rest = places;
	struct stat status;

	if (strchr(name, '/'))
		return access(name, X_OK) ? NULL : xstrdup(name);
	for (const char *place; (place = strsep(&rest, ":"));) {
		char *found = xasprintf("%s/%s", place, name);

		if (*place && !access(found, X_OK) && !stat(found, &status) &&
		    S_ISREG(status.st_mode))
			return found;
		free(found);
	}
	return NULL;
}

void process_replace(char *const *argv)
{
	int cause;

	execvp(process_find(argv[0]) ?: argv[0], argv);
	cause = errno;
	notice("cannot run %s: %s", argv[0], strerror(cause));
	_exit(cause == ENOENT ? 127 : 126);
}

int process_fork(struct process *process, struct error *err)
{
	int parent = getpid(), pid = fork();
	sigset_t none;

	if (pid < 0)
		return fail_errno(err, "cannot start a process");
	if (pid) {
		*process = (struct process){ .pid = pid, .fd = pidfd_open(pid, 0) };
		if (process->fd >= 0)
			return 1;
		fail_errno(err, "cannot watch process %d", pid);
		process_end(process);
		return -1;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(STATUS_FAILED);
	setsid();
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	return 0;
}

/* Returns only on failure, with errno set. */
static void become(const char *program, const struct process_spec *spec)
{
	int streams[] = { spec->input, spec->output, spec->errors };

	if (spec->outlives_parent)
		prctl(PR_SET_PDEATHSIG, 0);
	/* Copied first, since one may be the number that another is to take. */
	for (int i = 0; i < 3; i++)
		streams[i] = fcntl(streams[i] ?: open("/dev/null", O_RDWR), F_DUPFD_CLOEXEC, 3);
	for (int i = 0; i < 3; i++)
		if (dup2(streams[i], i) < 0)
			return;
	close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
	for (const int *fd = spec->keep; fd && *fd; fd++)
		fcntl(*fd, F_SETFD, 0);
	for (const char *const *entry = spec->environment; entry && *entry; entry++)
		putenv((char *)*entry);
	if (!spec->directory || !chdir(spec->directory))
		execv(program, (char *const *)spec->argv);
}

int process_start(struct process *process, const struct process_spec *spec, struct error *err)
{
	CLEANUP(freep) char *program = process_find(spec->argv[0]);
	CLEANUP(namespace_leave) int previous = -1;
	int report[2], role, cause = 0;

	if (!program)
		return fail(err, "%s is not installed; 'rocelab doctor' says what is missing",
			    spec->argv[0]);
	/* Born inside, it is never out of sight of whatever clears that namespace. */
	if (spec->namespace_name && (previous = namespace_enter(spec->namespace_name, err)) < 0)
		return -1;
	if (pipe2(report, O_CLOEXEC))
		return fail_errno(err, "cannot make a pipe");
	role = process_fork(process, err);
	if (!role) {
		become(program, spec);
		cause = errno;
		file_write_descriptor(report[1], &cause, sizeof(cause));
		_exit(127);
	}
	close(report[1]);
	if (TEMP_FAILURE_RETRY(read(report[0], &cause, sizeof(cause))) > 0) {
		process_end(process);
		role = fail(err, "cannot start %s: %s", program, strerror(cause));
	}
	close(report[0]);
	return role < 0 ? -1 : 0;
}

static void reap(struct process *process)
{
	int status;

	/* A forked agent may watch its parent's children, whose status it cannot have. */
	if (TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0)) < 0)
		process->status = STATUS_FAILED;
	else
		process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	closep(&process->fd);
	process->pid = 0;
}

int process_wait(struct process *process, int timeout_ms)
{
	struct pollfd ended = { .fd = process->fd, .events = POLLIN };

	if (process->pid) {
		if (TEMP_FAILURE_RETRY(poll(&ended, 1, timeout_ms)) <= 0)
			return PROCESS_RUNNING;
		reap(process);
	}
	return process->status;
}

void process_end(struct process *process)
{
	siginfo_t state;

	if (!process->pid)
		return;
	/* Only a child that we have yet to reap is sure to hold its id still. */
	if (!waitid(P_PID, process->pid, &state, WEXITED | WNOHANG | WNOWAIT)) {
		kill(-process->pid, SIGKILL);
		kill(process->pid, SIGKILL);
	} else {
		pidfd_send_signal(process->fd, SIGKILL, NULL, 0);
	}
	reap(process);
}

char *process_captured(int fd)
{
	struct stat status;
	size_t size = fstat(fd, &status) ? 0 : status.st_size;
	char *text = xcalloc(size + 1, 1);

	for (ssize_t end = pread(fd, text, size, 0); end > 0 && isspace((u8)text[end - 1]); end--)
		text[end - 1] = '\0';
	return text;
}

int process_run(const struct process_spec *spec, const char *input, int timeout_ms, char **output,
		struct error *err)
{
	CLEANUP(closep) int in = memfd_create("input", MFD_CLOEXEC);
	CLEANUP(closep) int out = memfd_create("output", MFD_CLOEXEC);
	CLEANUP(closep) int errors = memfd_create("errors", MFD_CLOEXEC);
	CLEANUP(process_end) struct process process = { 0 };
	CLEANUP(freep) char *complaint = NULL;
	struct process_spec captured = *spec;
	u64 start_ms = wall_ms();

	if (in < 0 || out < 0 || errors < 0 ||
	    (input && (file_write_descriptor(in, input, strlen(input)) || lseek(in, 0, SEEK_SET))))
		return fail_errno(err, "cannot prepare to run %s", spec->argv[0]);
	captured.input = spec->input ?: in;
	captured.output = spec->output ?: out;
	captured.errors = spec->errors ?: errors;
	if (process_start(&process, &captured, err))
		return -1;
	while (process_wait(&process, RUN_POLL_MS) == PROCESS_RUNNING) {
		if (spec->interrupted && *spec->interrupted)
			return fail(err, "interrupted");
		if (timeout_ms != PROCESS_FOREVER && wall_ms() - start_ms > (u64)timeout_ms)
			return fail(err, "%s did not finish in %d s", spec->argv[0],
				    timeout_ms / 1000);
	}
	if (process.status) {
		complaint = process_captured(errors);
		return fail(err, "%s failed with status %d%s%s", spec->argv[0], process.status,
			    *complaint ? ": " : "", text_tail(complaint, QUOTED_BYTES));
	}
	if (output)
		*output = process_captured(out);
	return 0;
}
