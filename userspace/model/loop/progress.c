// SPDX-License-Identifier: MIT
#include "model/loop/progress.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/units.h"

#define TERMINAL_INTERVAL_NS 500000000ULL
#define LOG_INTERVAL_NS 5000000000ULL

struct progress {
	struct service service;
	bool terminal, shown;
	u64 due_wall_ns;
};

static u64 interval_ns(const struct progress *progress)
{
	return progress->terminal ? TERMINAL_INTERVAL_NS : LOG_INTERVAL_NS;
}

static int progress_serve(struct service *self, struct agent *agent, struct error *err)
{
	struct progress *progress = (struct progress *)self;
	struct traffic_progress traffic;

	(void)err;
	if (agent->served_wall_ns < progress->due_wall_ns)
		return 0;
	progress->due_wall_ns = agent->served_wall_ns + interval_ns(progress);
	progress->shown = true;
	traffic = traffic_progress(agent->traffic);
	FOR_EACH_SERVICE(service, agent)
		traffic.share_done = fmin(traffic.share_done, 1 - service->share_left);
	fprintf(stderr, "%srocelab: %s of fabric time, %llu flows ended, about %.0f%% done%s",
		progress->terminal ? "\r" : "", format_time(agent_now_ps(agent)).text,
		traffic.flows_ended, 100 * traffic.share_done,
		progress->terminal ? "\033[K" : "\n");
	return 0;
}

static int progress_finish(struct service *self, struct agent *agent, struct error *err)
{
	const struct progress *progress = (struct progress *)self;

	(void)agent;
	(void)err;
	if (progress->terminal && progress->shown)
		fputs("\r\033[K", stderr);
	return 0;
}

static void progress_free(struct service *self)
{
	free(self);
}

void progress_start(struct agent *agent)
{
	struct progress *progress = xcalloc(1, sizeof(*progress));

	progress->service = (struct service){ .serve = progress_serve,
					      .finish = progress_finish,
					      .free = progress_free };
	progress->terminal = isatty(STDERR_FILENO);
	progress->due_wall_ns = wall_ns() + interval_ns(progress);
	agent_add_service(agent, &progress->service);
}
