// SPDX-License-Identifier: MIT
#include "linux/launch.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/units.h"
#include "linux/controller/link.h"
#include "linux/controller/native.h"
#include "linux/engine/kernel.h"
#include "linux/engine/link_watch.h"
#include "linux/engine/relays.h"
#include "linux/hosts/cables.h"
#include "linux/hosts/perftest.h"
#include "linux/hosts/program_runs.h"
#include "linux/hosts/real_traffic.h"
#include "linux/routers/routers.h"
#include "linux/system/machine.h"
#include "model/loop/inputs.h"

/* With its first frame, a veth's XDP queue takes 64 pages, and the device takes the rest. */
#define VETH_PAGES 70

int agent_wake_on(struct agent *agent, int fd, struct error *err)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	if (epoll_ctl(agent->poll_fd, EPOLL_CTL_ADD, fd, &event))
		return fail_errno(err, "cannot wait on a descriptor");
	return 0;
}

static bool sleep_or_wake(struct agent *agent, u64 wait_ns)
{
	struct pollfd sources = { agent->poll_fd, POLLIN };
	struct engine *engine = agent->fabric->engine;
	bool woken = ppoll(&sources, 1, &(struct timespec){ 0, (long)wait_ns }, NULL) > 0;

	if (woken && engine->doorbell_fd >= 0)
		engine->ops->clear_doorbell(engine);
	return woken;
}

static u64 bytes_per_frame(const struct agent *agent)
{
	return sizeof(struct dp_frame) + (agent->lab->tenant_count ? sizeof(struct dp_tunnel) : 0);
}

/* Half of the free memory is left to others. Real hosts write to the table at any moment. */
static u32 most_frames(const struct agent *agent)
{
	if (agent->options.engine != ENGINE_KERNEL || lab_has_routers(agent->lab))
		return 0;
	return min_u64(machine_available_bytes() / 2 / bytes_per_frame(agent), MAX_FRAMES);
}

static int grow_frames(struct agent *agent, u32 frames, struct error *err)
{
	agent->fixed_bytes +=
		(frames - agent->fabric->tables->sizes.frames) * bytes_per_frame(agent);
	return kernel_engine_grow(agent->fabric->engine, frames, err);
}

static void release_machine(struct agent *agent)
{
	struct error err;

	hosts_freep(&agent->hosts);
	if (agent->runtime && !agent->options.persistent && runtime_remove(agent->runtime, &err))
		notice("%s; 'rocelab down %s' tries again", err.text, runtime_name(agent->runtime));
	runtime_closep(&agent->runtime);
	closep(&agent->poll_fd);
}

static int use_machine(struct agent *agent, struct error *err)
{
	static const struct machine_ops ops = { sleep_or_wake, most_frames, grow_frames,
						release_machine };

	prctl(PR_SET_TIMERSLACK, SHORTEST_SLEEP_NS / 10);
	agent->machine = &ops;
	agent->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	return agent->poll_fd < 0 ? fail_errno(err, "cannot make an epoll set") : 0;
}

static int check_memory(struct agent *agent, const struct layout *layout, struct error *err)
{
	u64 veths = agent->lab->port_count + layout->edge_count;
	u64 needed_bytes, available_bytes = machine_available_bytes();
	bool kernel = agent->options.engine == ENGINE_KERNEL;
	struct dp_sizes resident = layout->sizes;

	if (kernel)
		agent->fixed_bytes = tables_bytes(&resident) + veths * VETH_PAGES * getpagesize();
	/* Offline, frames take memory only as they queue. */
	resident.frames = resident.annexes = resident.tunnels = resident.heads = resident.wires = 0;
	needed_bytes = kernel ? agent->fixed_bytes : tables_bytes(&resident);
	if (needed_bytes <= available_bytes || agent->options.resumed)
		return 0;
	return refuse(err, "this lab needs %s of memory, and the machine has %s free; %s",
		      format_bytes(needed_bytes).text, format_bytes(available_bytes).text,
		      kernel ? "make it smaller, or use --engine offline" : "make it smaller");
}

static int check_engine(const struct lab *lab, enum engine_kind engine, struct error *err)
{
	if (engine == ENGINE_OFFLINE && lab_has_real_hosts(lab))
		return refuse(err, "linux and soft-roce hosts need the kernel engine; leave out "
				   "--engine offline, or make every host builtin");
	if (engine == ENGINE_OFFLINE && lab->runs_bgp)
		return refuse(err,
			      "FRR needs the kernel engine; leave out --engine offline, or add "
			      "--set routing.protocol=static");
	if (engine == ENGINE_OFFLINE && lab->attach)
		return refuse(
			err,
			"attached interfaces need the kernel engine; leave out --engine offline");
	if (lab->runs_bgp && frr_check(err))
		return error_prefix(err, "routing.protocol: bgp needs FRR: ");
	if (engine == ENGINE_KERNEL && geteuid() != 0)
		return fail(err, "the kernel engine needs root: run it with sudo%s",
			    lab_has_routers(lab) || lab->attach
				    ? ""
				    : ", or add --engine offline for the same results");
	return 0;
}

static int claim_machine(struct agent *agent, struct error *err)
{
	bool persistent = agent->options.persistent;

	if (relays_check(agent->lab, err))
		return -1;
	agent->runtime = runtime_create(agent->lab->name,
					persistent ? RUNTIME_PERSISTENT : RUNTIME_TRANSIENT, err);
	if (!agent->runtime || (persistent && runtime_track_process(agent->runtime, getpid(), err)))
		return -1;
	agent->hosts = hosts_create(agent->lab, agent->runtime, err);
	return agent->hosts ? 0 : -1;
}

/* Offline, only a lab that takes commands needs a directory. */
static int claim_name(struct agent *agent, struct error *err)
{
	if (agent->runtime || !agent->options.persistent)
		return 0;
	agent->runtime = runtime_create(agent->lab->name, RUNTIME_OFFLINE, err);
	return agent->runtime ? 0 : -1;
}

static int load_data_plane(struct agent *agent, struct fabric_plan *plan, struct error *err)
{
	struct engine *engine =
		kernel_engine_new(&plan->layout.sizes, agent->runtime, agent->options.resumed, err);

	if (!engine || agent_build(agent, plan, engine, err))
		return -1;
	return agent_wake_on(agent, engine->doorbell_fd, err);
}

int agent_follow_namespaces(struct agent *agent, struct error *err)
{
	return routers_start(agent, err) ? -1 : cables_start(agent, err);
}

static int build_in_kernel(struct agent *agent, struct fabric_plan *plan, struct error *err)
{
	const struct lab *lab = agent->lab;

	if (controllers_link(lab, err) || claim_machine(agent, err) ||
	    load_data_plane(agent, plan, err) ||
	    kernel_engine_wire(agent->fabric->engine, lab, err) ||
	    hosts_boot(agent->hosts, lab, &agent_interrupted, err))
		return -1;
	if (!lab_has_routers(lab))
		return 0;
	agent->pacer.dilation = hosts_dilation(agent->hosts, lab);
	/* A lab that stays up has its links watched in any case. */
	if (agent_follow_namespaces(agent, err) ||
	    (!agent->options.persistent && link_watch_start(agent, err)))
		return -1;
	if (lab_has_real_hosts(lab) && real_traffic_start(agent, input_traffic_io(agent), err))
		return -1;
	return program_runs_start(agent, err);
}

static int build_offline(struct agent *agent, struct fabric_plan *plan, struct error *err)
{
	if (agent_build(agent, plan, NULL, err))
		return -1;
	return native_controllers_bind(agent->fabric->engine, agent->first_lab, err);
}

static int build(struct agent *agent, struct error *err)
{
	CLEANUP(fabric_plan_free) struct fabric_plan plan = { 0 };
	enum engine_kind engine = agent->options.engine;

	if (agent->lab->attach && !agent->options.persistent)
		return refuse(
			err,
			"this lab attaches to interfaces; start it with 'rocelab attach --file'");
	if (agent_plan(agent, &plan, err) || check_memory(agent, &plan.layout, err) ||
	    check_engine(agent->lab, engine, err) || perftest_check(agent->lab, err))
		return -1;
	return engine == ENGINE_KERNEL ? build_in_kernel(agent, &plan, err)
				       : build_offline(agent, &plan, err);
}

struct agent *agent_new(const struct lab *lab, struct agent_options options, struct error *err)
{
	struct agent *agent = agent_allocate(lab, options);

	if (use_machine(agent, err) || build(agent, err) || claim_name(agent, err))
		return agent_abandon(agent);
	agent->setup_cpu_ns = cpu_ns();
	agent->setup_wall_ns = wall_ns() - agent->started_wall_ns;
	return agent;
}

int agent_find_runtime(struct agent *agent, const char *name, struct error *err)
{
	if (use_machine(agent, err))
		return -1;
	agent->runtime = runtime_open(name, err);
	if (!agent->runtime)
		return -1;
	if (runtime_is_offline(agent->runtime))
		return refuse(err,
			      "%s is offline, and cannot be resumed; 'rocelab up LAB --engine "
			      "offline' starts it afresh once its agent has ended",
			      runtime_name(agent->runtime));
	if (!runtime_is_persistent(agent->runtime))
		return refuse(err, "%s belongs to 'rocelab run', which cannot be resumed",
			      runtime_name(agent->runtime));
	return 0;
}

int agent_find_fabric(struct agent *agent, struct error *err)
{
	CLEANUP(fabric_plan_free) struct fabric_plan plan = { 0 };

	if (runtime_track_process(agent->runtime, getpid(), err))
		return -1;
	agent->hosts = hosts_open(agent->runtime, err);
	if (!agent->hosts || agent_plan(agent, &plan, err) ||
	    check_memory(agent, &plan.layout, err) || controllers_link(agent->first_lab, err))
		return -1;
	return load_data_plane(agent, &plan, err);
}
