// SPDX-License-Identifier: MIT
#include "agent/serve/daemon.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "linux/system/runtime.h"

static int leave_terminal(const struct agent *agent, struct error *err)
{
	CLEANUP(freep) char *path = runtime_path(agent->runtime, "agent.log");
	CLEANUP(closep) int log_fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	CLEANUP(closep) int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);

	fflush(stdout);
	if (log_fd < 0 || null_fd < 0 || setsid() < 0 || dup2(null_fd, STDIN_FILENO) < 0 ||
	    dup2(null_fd, STDOUT_FILENO) < 0 || dup2(log_fd, STDERR_FILENO) < 0)
		return fail_errno(err, "cannot move the agent to the background");
	return 0;
}

/* Until it is ready it stays in the terminal's process group, so that Ctrl-C reaches it. */
static int be_agent(daemon_start_fn start, void *context, int ready_fd)
{
	struct error err = { STATUS_OK };
	CLEANUP(agent_freep) struct agent *agent = start(context, &err);

	if (agent && agent_interrupted)
		fail(&err, "interrupted");
	else if (agent && !leave_terminal(agent, &err))
		err.status = STATUS_OK;
	if (err.status != STATUS_OK && agent)
		agent = agent_abandon(agent);
	file_write_descriptor(ready_fd, &err, sizeof(err));
	close(ready_fd);
	if (!agent)
		return (int)err.status;
	if (!agent_run(agent, &err))
		return STATUS_OK;
	notice("%s", err.text);
	return STATUS_FAILED;
}

int daemon_start(daemon_start_fn start, void *context, struct error *err)
{
	int ready[2], pid;
	ssize_t bytes;

	agent_catch_signals();
	fflush(NULL);
	if (pipe2(ready, O_CLOEXEC))
		return fail_errno(err, "cannot start the agent");
	pid = fork();
	if (!pid) {
		close(ready[0]);
		exit(be_agent(start, context, ready[1]));
	}
	close(ready[1]);
	bytes = pid < 0 ? -1 : read(ready[0], err, sizeof(*err));
	close(ready[0]);
	if (bytes != sizeof(*err))
		return fail(err,
			    "the agent died as it started; 'rocelab down' removes what it made");
	return err->status == STATUS_OK ? 0 : -1;
}
