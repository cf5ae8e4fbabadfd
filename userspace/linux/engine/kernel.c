// SPDX-License-Identifier: MIT
#include "linux/engine/kernel.h"

#include <sched.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "linux/engine/carrier.h"
#include "linux/engine/programs.h"
#include "linux/engine/relays.h"
#include "linux/engine/veths.h"

/* Far longer than any delay in scheduling; a frame this late will never come. */
#define DELIVERY_TIMEOUT_MS 10000
/* So long, a frame waits before its veth is suspected. */
#define SUSPICION_MS 20
/* A carrier can find the last frames undelivered, and they can arrive before it returns. */
#define MAX_UNHEARD 1000
#define MAX_NEW_CLOCKS 10

struct kernel_engine {
	struct engine engine;
	struct runtime *runtime;
	const char *pin_directory; /* only if the lab stays up */
	struct dataplane *programs;
	struct ring_buffer *doorbell;
	int carrier_fd, listeners_fd;
	u32 carriers; /* how many to send at once: about as many as were last of use */
	u32 unheard;  /* how often in a row carriers did nothing */
};

static int enter_fabric(const struct kernel_engine *kernel, struct error *err)
{
	return namespace_enter(runtime_fabric_namespace(kernel->runtime), err);
}

/* In the place of any that an earlier agent, or an earlier load, left there. */
static int attach_programs(struct kernel_engine *kernel, struct error *err)
{
	CLEANUP(namespace_leave) int previous = enter_fabric(kernel, err);

	closep(&kernel->carrier_fd);
	closep(&kernel->listeners_fd);
	if (previous < 0 || veths_attach(kernel->programs, &kernel->engine.tables, err) ||
	    clock_device_create(bpf_program__fd(kernel->programs->progs.rocelab_tick), err))
		return -1;
	kernel->carrier_fd = clock_device_open(err);
	kernel->listeners_fd = listeners_open();
	return kernel->carrier_fd < 0 ? -1 : 0;
}

static int await_delivery(struct kernel_engine *kernel, struct error *err)
{
	const struct dp_clock *state = kernel->engine.tables.clock;
	u64 since_ms = 0, looked_ms = 0;

	while (__atomic_load_n(&state->wire_received, __ATOMIC_ACQUIRE) != state->wire_sent &&
	       !state->fault) {
		u64 now_ms = wall_ms();

		since_ms = since_ms ?: now_ms;
		if (now_ms > (looked_ms ?: since_ms) + SUSPICION_MS) {
			CLEANUP(namespace_leave) int previous = enter_fabric(kernel, err);

			if (previous < 0)
				return -1;
			veths_write_off(&kernel->engine.tables,
					now_ms > since_ms + DELIVERY_TIMEOUT_MS);
			looked_ms = now_ms;
		}
		sched_yield();
	}
	return 0;
}

static int send_carriers(struct kernel_engine *kernel, u32 count, struct error *err)
{
	const struct dp_clock *state = kernel->engine.tables.clock;
	u32 batches_before = state->batching.batches;
	bool sent = !carriers_send(kernel->carrier_fd, count, err);

	if (await_delivery(kernel, err))
		return -1;
	if (sent && (state->batching.batches != batches_before || state->fault))
		kernel->unheard = 0;
	else if (sent && ++kernel->unheard > MAX_UNHEARD)
		sent = !fail(err, "the clock device no longer runs its tc program");
	if (sent)
		return 0;
	/* A lab that stays up gets a new one, unless that keeps failing. */
	if (!kernel->pin_directory || kernel->unheard > MAX_UNHEARD + MAX_NEW_CLOCKS)
		return -1;
	notice("%s; making it anew", err->text);
	kernel->unheard = max_u64(kernel->unheard, MAX_UNHEARD) + 1;
	return attach_programs(kernel, err);
}

/* Sends what is left of the outbox, with no carrier over to begin another tick. */
static int drain_outbox(struct kernel_engine *kernel, struct error *err)
{
	const struct dp_clock *state = kernel->engine.tables.clock;

	while (state->batching.unsent && !state->fault) {
		u32 batches = (state->batching.unsent + BATCH_SLOTS - 1) / BATCH_SLOTS;

		if (send_carriers(kernel, min_u64(batches, MAX_CARRIERS), err))
			return -1;
	}
	return 0;
}

static int kernel_tick(struct engine *engine, bool many, struct error *err)
{
	struct kernel_engine *kernel = (struct kernel_engine *)engine;
	struct dp_clock *state = engine->tables.clock;
	u32 batches_before = state->batching.batches;

	state->hurried = state->hurried && listeners_absent(kernel->listeners_fd);
	if (send_carriers(kernel, many ? kernel->carriers : 1, err))
		return -1;
	kernel->carriers = state->stopped ? max_u64(state->batching.batches - batches_before, 1)
					  : min_u64(2 * kernel->carriers, MAX_CARRIERS);
	if (drain_outbox(kernel, err))
		return -1;
	/* The result of a run is to depend on its lab alone. */
	if (state->failed_port && !kernel->pin_directory)
		return fail(err,
			    "the kernel refused or lost a frame on the veth with index %u; was it "
			    "deleted, changed or set down?",
			    engine->tables.ports[state->failed_port - 1].ifindex);
	return 0;
}

static void kernel_clear_doorbell(struct engine *engine)
{
	ring_buffer__consume(((struct kernel_engine *)engine)->doorbell);
}

static void kernel_free(struct engine *engine)
{
	struct kernel_engine *kernel = (struct kernel_engine *)engine;

	ring_buffer__free(kernel->doorbell);
	closep(&kernel->carrier_fd);
	closep(&kernel->listeners_fd);
	programs_unmap_tables(&engine->tables);
	dataplane__destroy(kernel->programs);
	free(kernel);
}

static const struct engine_ops kernel_ops = {
	.name = "kernel",
	.tick = kernel_tick,
	.clear_doorbell = kernel_clear_doorbell,
	.free = kernel_free,
};

static int ignore_ring(void *context, void *data, size_t bytes)
{
	(void)context;
	(void)data;
	(void)bytes;
	return 0;
}

static int open_doorbell(struct kernel_engine *kernel, struct error *err)
{
	kernel->engine.doorbell_fd = bpf_map__fd(kernel->programs->maps.doorbell);
	kernel->doorbell = ring_buffer__new(kernel->engine.doorbell_fd, ignore_ring, NULL, NULL);
	return kernel->doorbell ? 0 : fail_errno(err, "cannot open the doorbell");
}

static int open_programs(struct kernel_engine *kernel, bool resume, struct error *err)
{
	bool pinned = runtime_is_persistent(kernel->runtime);

	kernel->pin_directory = pinned ? runtime_pin_directory(kernel->runtime, err) : NULL;
	if (pinned && !kernel->pin_directory)
		return -1;
	kernel->programs = resume ? programs_resume(kernel->pin_directory, err)
				  : programs_load(&kernel->engine.tables.sizes, err);
	if (!kernel->programs)
		return -1;
	return pinned && !resume ? programs_pin(kernel->programs, kernel->pin_directory, err) : 0;
}

static int kernel_start(struct kernel_engine *kernel, bool resume, struct error *err)
{
	if (open_programs(kernel, resume, err) ||
	    programs_map_tables(kernel->programs, &kernel->engine.tables, err) ||
	    open_doorbell(kernel, err) || await_delivery(kernel, err) ||
	    attach_programs(kernel, err))
		return -1;
	/* The last agent may have died while the table grew. */
	if (resume && !kernel->engine.tables.clock->has_routers)
		kernel->engine.tables.clock->frames.end = kernel->engine.tables.sizes.frames;
	return drain_outbox(kernel, err);
}

struct engine *kernel_engine_new(const struct dp_sizes *sizes, struct runtime *runtime, bool resume,
				 struct error *err)
{
	struct kernel_engine *kernel = xcalloc(1, sizeof(*kernel));

	kernel->engine.ops = &kernel_ops;
	kernel->engine.tables.sizes = *sizes;
	kernel->engine.doorbell_fd = kernel->carrier_fd = kernel->listeners_fd = -1;
	kernel->carriers = 1;
	kernel->runtime = runtime;
	if (!kernel_start(kernel, resume, err))
		return &kernel->engine;
	kernel_free(&kernel->engine);
	return NULL;
}

int kernel_engine_wire(struct engine *engine, const struct lab *lab, struct error *err)
{
	struct kernel_engine *kernel = (struct kernel_engine *)engine;
	CLEANUP(namespace_leave) int previous = -1;

	if (lab->attach &&
	    relays_create(kernel->programs, &engine->tables, lab, kernel->runtime, err))
		return -1;
	previous = enter_fabric(kernel, err);
	return previous < 0 ? -1 : veths_create(kernel->programs, &engine->tables, lab, err);
}

int kernel_engine_grow(struct engine *engine, u32 frames, struct error *err)
{
	struct kernel_engine *kernel = (struct kernel_engine *)engine;
	struct dataplane *grown = programs_grow(kernel->programs, &engine->tables, frames,
						kernel->pin_directory, err);

	if (!grown)
		return -1;
	dataplane__destroy(kernel->programs);
	kernel->programs = grown;
	engine->doorbell_fd = bpf_map__fd(grown->maps.doorbell);
	if (attach_programs(kernel, err))
		return -1;
	engine->tables.clock->frames.end = frames;
	return 0;
}
