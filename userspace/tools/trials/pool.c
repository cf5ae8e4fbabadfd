// SPDX-License-Identifier: MIT
#include "tools/trials/pool.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "linux/system/machine.h"
#include "linux/system/process.h"
#include "model/loop/agent.h"
#include "tools/trials/trial.h"

#define MOST_WORKERS 1024
/* A signal that comes just before poll() is noticed after this long. */
#define POLL_MS 200

struct worker {
	struct process process;
	int output;
	u32 index;
};

int pool_parse_workers(const char *text, u32 *workers, struct error *err)
{
	u64 count = min_u64(machine_cores(), MOST_WORKERS);

	if (text && (parse_count(text, &count, err) || !count || count > MOST_WORKERS))
		return refuse(err, "--jobs takes a number from 1 to %d, not '%.40s'", MOST_WORKERS,
			      text);
	*workers = count;
	return 0;
}

static int start(const struct pool *pool, struct worker *worker, u32 index, struct error *err)
{
	int role;

	worker->index = index;
	worker->output = memfd_create("record", MFD_CLOEXEC);
	if (worker->output < 0)
		return fail_errno(err, "cannot start a run");
	role = process_fork(&worker->process, err);
	if (!role)
		_exit(!!json_dumpfd(pool->run(pool->context, index), worker->output, JSON_DIGITS));
	return role < 0 ? -1 : 0;
}

static int reap(const struct pool *pool, struct worker *worker, struct error *err)
{
	int status = process_wait(&worker->process, PROCESS_FOREVER);
	CLEANUP(freep) char *text = process_captured(worker->output);
	json_auto_t *record = status ? NULL : json_loads(text, 0, NULL);
	CLEANUP(freep) char *reason = NULL;

	closep(&worker->output);
	worker->output = -1;
	if (!record) {
		reason = xasprintf("the run's process ended with status %d%s", status,
				   status == 128 + SIGKILL ? "; if memory ran out, lower --jobs"
							   : "");
		record = trial_failure("error", reason);
	}
	return pool->done(pool->context, worker->index, record, err);
}

static int keep_busy(const struct pool *pool, struct worker *workers, u32 count, struct error *err)
{
	CLEANUP(freep) struct pollfd *fds = xcalloc(pool->workers, sizeof(*fds));

	for (u32 started = 0, ended = 0; ended < count;) {
		for (u32 i = 0; i < pool->workers; i++) {
			const struct process *process = &workers[i].process;

			if (!process->pid && started < count &&
			    start(pool, &workers[i], started++, err))
				return -1;
			fds[i] = (struct pollfd){ process->pid ? process->fd : -1, POLLIN };
		}
		if (poll(fds, pool->workers, POLL_MS) < 0 && errno != EINTR)
			return fail_errno(err, "cannot wait for the runs");
		/* Before reaping: a run that was forked after the signal has cut itself short. */
		if (agent_interrupted)
			return fail(err, "interrupted");
		for (u32 i = 0; i < pool->workers; i++) {
			if (fds[i].revents && reap(pool, &workers[i], err))
				return -1;
			ended += !!fds[i].revents;
		}
	}
	return 0;
}

int pool_run(const struct pool *pool, u32 count, struct error *err)
{
	CLEANUP(freep) struct worker *workers = xcalloc(pool->workers, sizeof(*workers));
	int failed;

	for (u32 i = 0; i < pool->workers; i++)
		workers[i].output = -1;
	failed = keep_busy(pool, workers, count, err);
	for (u32 i = 0; i < pool->workers; i++) {
		process_end(&workers[i].process);
		closep(&workers[i].output);
	}
	return failed;
}
