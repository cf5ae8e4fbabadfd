// SPDX-License-Identifier: MIT
#include <errno.h>
#include <linux/if_tun.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "linux/hosts/inventory.h"
#include "linux/launch.h"
#include "linux/routers/router.h"
#include "linux/system/netdev.h"

#define REVIEW_INTERVAL_MS 1000
#define MAX_EVENTS 1024
/* Frames wait meanwhile. If BFD's come late, sessions flap, which makes yet more to follow. */
#define FOLLOW_MS 5
#define CARRIER_TIMEOUT_MS 3000
/* An event of the epoll set is a port's number, or a router's with this. */
#define NEWS 0x80000000U

/* Gives 1 if its routes have changed. */
static int follow_router(struct routers *routers, struct router *router, struct error *err)
{
	CLEANUP(namespace_leave) int previous = namespace_enter(router->namespace_name, err);
	struct learnt *known = &routers->learnt[router - routers->all], last = *known;
	CLEANUP(learnt_free) struct learnt fresh = { 0 };

	if (previous < 0)
		return -1;
	/* A change in the middle of a list cuts it short, and we read it again. */
	if (router_follow_ports(routers, router) || router_follow_neighbours(routers, router) ||
	    router_read_routes(routers, router, &fresh))
		return errno == EINTR ? 0
				      : fail_errno(err, "cannot read the routes in %s",
						   router->namespace_name);
	router->has_news = false;
	if (learnt_equal(known, &fresh))
		return 0;
	*known = fresh;
	fresh = last;
	return 1;
}

/* Takes the routers in turn. Those that it has no time for keep their news for the next call. */
static int follow_until(struct routers *routers, u64 end_ms, struct error *err)
{
	struct agent *agent = routers->agent;
	bool changed = false;

	for (u32 i = 0; i < routers->count; i++) {
		struct router *router = &routers->all[routers->turn++ % routers->count];
		int status;

		if (!router->has_news)
			continue;
		status = follow_router(routers, router, err);

		if (status < 0)
			return -1;
		changed |= status;
		if (wall_ms() >= end_ms)
			break;
	}
	if (!changed)
		return 0;
	routers->last_change_ps = agent_now_ps(agent);
	if (!routers->route_changes++)
		routers->first_change_ps = routers->last_change_ps;
	if (!fabric_learn(agent->fabric, agent->lab, routers->learnt, err))
		return 0;
	if (!agent->options.persistent)
		return -1;
	notice("%s, so the old ones stay", err->text);
	return 0;
}

/* One at a time, as each takes a program's run. */
static void tell_one(struct routers *routers)
{
	struct error err;

	FOR_EACH_ROUTER(router, routers) {
		if (!router->needs_telling)
			continue;
		/* Someone may be changing its interfaces meanwhile. */
		if (router_tell_routes(routers, router, &err))
			notice("%s", err.text);
		return;
	}
}

int routers_work(struct routers *routers, int wait_ms, bool clock_runs, struct error *err)
{
	struct epoll_event events[MAX_EVENTS];
	int count = epoll_wait(routers->poll_fd, events, MAX_EVENTS, wait_ms);

	for (int i = 0; i < count; i++) {
		u32 index = events[i].data.u32 & ~NEWS;

		if (events[i].data.u32 & NEWS)
			routers->all[index].has_news |=
				netdev_changed(routers->all[index].watch_fd);
	}
	if (follow_until(routers, wall_ms() + FOLLOW_MS, err))
		return -1;
	for (int i = 0; i < count; i++)
		if (!(events[i].data.u32 & NEWS))
			frames_from_linux(routers, events[i].data.u32, clock_runs);
	tell_one(routers);
	return 0;
}

static int review(struct routers *routers, struct error *err)
{
	routers->review_due_ms = wall_ms() + REVIEW_INTERVAL_MS;
	neighbours_review(routers);
	FOR_EACH_ROUTER(router, routers) {
		if (!frr_check_daemons(&router->frr, err))
			continue;
		if (!routers->agent->options.persistent)
			return -1;
		notice("%s", err->text);
	}
	return 0;
}

static void compare_clocks(struct routers *routers)
{
	u64 now_ps = agent_now_ps(routers->agent);

	if (!routers->started_wall_ns) {
		routers->started_wall_ns = wall_ns();
		routers->started_ps = now_ps;
	} else if (now_ps > routers->started_ps) {
		routers->wall_ratio = (double)(wall_ns() - routers->started_wall_ns) * PS_PER_NS /
				      (double)(now_ps - routers->started_ps);
	}
}

/*
 * An idle agent's clock stands where it went to sleep. So what wakes it is left for the next turn,
 * when a tick has brought the clock up to the wall.
 */
static int serve(struct service *self, struct agent *agent, struct error *err)
{
	struct routers *routers = (struct routers *)self;

	compare_clocks(routers);
	routers->has_waited = !routers->has_waited;
	if (routers->has_waited)
		return 0;
	if (routers_work(routers, 0, !agent->pacer.paused, err))
		return -1;
	return wall_ms() < routers->review_due_ms ? 0 : review(routers, err);
}

static void on_report(struct service *self, struct agent *agent, const struct report *report)
{
	(void)agent;
	if (report->kind == REPORT_UNRESOLVED)
		neighbours_ask((struct routers *)self, report->port);
	else if (report->kind == REPORT_PUNTED && report->message)
		frames_to_linux((struct routers *)self, report);
}

static void on_input(struct service *self, struct agent *agent, enum entry_kind kind, u32 index,
		     const void *data, size_t bytes)
{
	(void)index, (void)data, (void)bytes;
	if (kind == ENTRY_REROUTE && !agent->lab->runs_bgp)
		FOR_EACH_ROUTER(router, (struct routers *)self)
			router->needs_telling = true;
}

/* Linux acts on a carrier up to a second late, unless it is asked about the interface. */
static void follow_links(struct service *self, struct agent *agent)
{
	struct routers *routers = (struct routers *)self;

	for (u32 port = 0; port < routers->port_count; port++) {
		struct router_port *state = &routers->ports[port];
		int up = lab_port_link(agent->lab, port)->up;

		if (state->tap < 0 || state->carrier == up || ioctl(state->tap, TUNSETCARRIER, &up))
			continue;
		state->carrier = up;
		router_of_port(routers, port)->has_news = true;
	}
}

static void describe(struct service *self, struct agent *agent, json_t *result)
{
	const struct routers *routers = (struct routers *)self;
	u64 changes = routers->route_changes;
	json_t *routing;

	if (!agent->lab->runs_bgp)
		return;
	routing = json_pack("{sb}", "converged", routers->converged);
	json_set_count(routing, "startup_wall_ns", routers->startup_ns);
	json_set_count(routing, "changes", changes);
	json_set_count(routing, "bfd_lapses", routers->bfd_lapses);
	json_set_count_if(routing, "first_change_ns", changes,
			  routers->first_change_ps / PS_PER_NS);
	json_set_count_if(routing, "last_change_ns", changes, routers->last_change_ps / PS_PER_NS);
	json_set_real_if(routing, "wall_ratio", routers->wall_ratio > 0, routers->wall_ratio);
	json_object_set_new(result, "routing", routing);
}

static void free_routers(struct service *self)
{
	struct routers *routers = (struct routers *)self;

	for (u32 port = 0; port < routers->port_count; port++)
		closep(&routers->ports[port].tap);
	for (u32 i = 0; i < routers->count; i++) {
		closep(&routers->all[i].watch_fd);
		frr_forget(&routers->all[i].frr);
		learnt_free(&routers->learnt[i]);
	}
	routers->agent->fabric->learnt = NULL;
	closep(&routers->poll_fd);
	free(routers->ports);
	free(routers->learnt);
	free(routers->all);
	free(routers);
}

static struct routers *routers_new(struct agent *agent)
{
	const struct lab *lab = agent->lab;
	struct routers *routers = xcalloc(1, sizeof(*routers));

	routers->service = (struct service){ .on_report = on_report,
					     .on_input = on_input,
					     .on_change = follow_links,
					     .serve = serve,
					     .describe = describe,
					     .free = free_routers };
	routers->agent = agent;
	routers->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	routers->count = lab->node_count - lab->host_count;
	routers->all = xcalloc(routers->count, sizeof(*routers->all));
	routers->learnt = xcalloc(routers->count, sizeof(*routers->learnt));
	routers->port_count = lab->port_count;
	routers->ports = xcalloc(lab->port_count, sizeof(*routers->ports));
	for (u32 port = 0; port < lab->port_count; port++)
		routers->ports[port].tap = -1;
	for (u32 node = lab->host_count; node < lab->node_count; node++)
		routers->all[node - lab->host_count] =
			(struct router){ node, agent->hosts->all[node].namespace_name, -1 };
	agent_add_service(agent, &routers->service);
	return routers;
}

static int listen_to(const struct routers *routers, int fd, u32 source, struct error *err)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = source };

	if (fd >= 0 && epoll_ctl(routers->poll_fd, EPOLL_CTL_ADD, fd, &event))
		return fail_errno(err, "cannot wait on a switch's interfaces");
	return 0;
}

/* Routes over a tap count as dead until Linux has seen that an agent holds it again. */
static void await_carriers(const struct routers *routers, const struct router *router)
{
	CLEANUP(namespace_leave)
	int previous = namespace_enter(router->namespace_name, &(struct error){ 0 });
	u64 deadline_ms = wall_ms() + CARRIER_TIMEOUT_MS;
	struct netdev device;

	FOR_EACH_PORT(port, &routers->agent->lab->nodes[router->node])
		while (previous >= 0 && !netdev_find(NULL, routers->ports[port].ifindex, &device) &&
		       device.up && device.carrier != routers->ports[port].carrier &&
		       wall_ms() < deadline_ms)
			usleep(1000);
}

static int set_up_all(struct routers *routers, struct error *err)
{
	FOR_EACH_ROUTER(router, routers)
		if (router_set_up(routers, router, err) ||
		    listen_to(routers, router->watch_fd, NEWS | (router - routers->all), err))
			return error_prefix(err, "cannot make %s a router: ",
					    routers->agent->lab->nodes[router->node].name);
	for (u32 port = 0; port < routers->port_count; port++)
		if (listen_to(routers, routers->ports[port].tap, port, err))
			return -1;
	follow_links(&routers->service, routers->agent);
	FOR_EACH_ROUTER(router, routers)
		await_carriers(routers, router);
	if (follow_until(routers, ~0ULL, err))
		return -1;
	FOR_EACH_ROUTER(router, routers)
		tell_one(routers);
	return agent_wake_on(routers->agent, routers->poll_fd, err);
}

/* An agent that died may have left some unread. The next tick frees them, so they are given up. */
static void forget_punted_frames(const struct dp_tables *tables)
{
	for (u32 i = 0; i < tables->clock->report_count; i++)
		if (tables->reports[i].kind == REPORT_PUNTED)
			tables->reports[i].message = 0;
}

/* Each port takes a descriptor, and the usual soft limit is 1024. */
static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

int routers_start(struct agent *agent, struct error *err)
{
	u64 start_ns = wall_ns();
	struct routers *routers;

	if (!lab_has_routers(agent->lab))
		return 0;
	allow_many_descriptors();
	forget_punted_frames(agent->fabric->tables);
	routers = routers_new(agent);
	if (set_up_all(routers, err) || (agent->lab->runs_bgp && routers_converge(routers, err)))
		return -1;
	routers->startup_ns = wall_ns() - start_ns;
	routers->route_changes = routers->bfd_lapses = 0;
	return 0;
}

static struct routers *routers_of(const struct agent *agent)
{
	return (struct routers *)agent_find_service(agent, free_routers);
}

int routers_idle(struct agent *agent, u32 wall_time_ms, struct error *err)
{
	u64 end_ms = wall_ms() + wall_time_ms;

	for (u64 now_ms; (now_ms = wall_ms()) < end_ms;)
		if (routers_work(routers_of(agent), (int)(end_ms - now_ms), false, err))
			return -1;
	routers_of(agent)->route_changes = routers_of(agent)->bfd_lapses = 0;
	return 0;
}

bool routers_port_is_shut(const struct agent *agent, u32 port)
{
	return routers_of(agent) && routers_of(agent)->ports[port].shut;
}

u32 routers_shut_changes(const struct agent *agent)
{
	return routers_of(agent) ? routers_of(agent)->shut_changes : 0;
}
