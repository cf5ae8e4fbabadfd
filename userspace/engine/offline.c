// SPDX-License-Identifier: MIT
#include "engine/offline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "tick.h"

/* About a millisecond of work, after which the agent looks for Ctrl-C and requests. */
#define EVENTS_PER_TICK 32768

static int offline_tick(struct engine *engine, bool many, struct error *err)
{
	(void)many;
	(void)err;
	bound_tables = engine->tables;
	if (CLOCK->stopped)
		return 0;
	tick_begin();
	while (tick_chore())
		;
	for (int i = 0; i < EVENTS_PER_TICK && tick_event(); i++)
		;
	return 0;
}

static void offline_free(struct engine *engine)
{
	tables_unmap(&engine->tables);
	free(engine->tables.clock);
	free(engine);
}

static const struct engine_ops offline_ops = {
	.name = "offline",
	.tick = offline_tick,
	.free = offline_free,
};

static void *map_zeros(size_t bytes, bool *failed)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	*failed |= memory == MAP_FAILED;
	return memory == MAP_FAILED ? NULL : memory;
}

struct engine *offline_engine_new(const struct dp_sizes *sizes, struct error *err)
{
	struct engine *engine = xcalloc(1, sizeof(*engine));
	bool failed = false;

	engine->ops = &offline_ops;
	engine->doorbell_fd = -1;
	engine->tables.sizes = *sizes;
	engine->tables.clock = xcalloc(1, sizeof(struct dp_clock));
#define MAP_TABLE(name, accessor, type)                                                            \
	engine->tables.name = map_zeros((size_t)sizes->name * sizeof(type), &failed);
	FOR_EACH_TABLE(MAP_TABLE)
#undef MAP_TABLE
	if (!failed)
		return engine;
	fail_errno(err, "cannot reserve address space for the fabric");
	offline_free(engine);
	return NULL;
}

bool tables_stage_frame(const struct dp_tables *tables, u32 edge, const u8 *bytes, u32 length)
{
	u32 id, at = HEAD_BYTES;

	bound_tables = *tables;
	id = edge_claim(edge, length);
	if (!id)
		return false;
	memcpy(head_at(id)->bytes, bytes, min_u64(length, HEAD_BYTES));
	for (u32 chunk = frame_at(id)->body; chunk && at < length; at += CHUNK_BYTES) {
		memcpy(chunk_at(chunk)->words, bytes + at, min_u64(length - at, CHUNK_BYTES));
		chunk = chunk_at(chunk)->next;
	}
	edge_commit(edge, id, length);
	return true;
}

u32 tables_read_frame(const struct dp_tables *tables, u32 id, u8 bytes[MAX_FRAME_BYTES])
{
	const struct dp_frame *frame = &tables->frames[id];
	u32 length = frame->packet.bytes, at = min_u64(length, HEAD_BYTES);

	memcpy(bytes, tables->heads[id].bytes, at);
	if (frame->flags & FRAME_BUILT) {
		memset(bytes + at, 0, length - at);
		memcpy(bytes + length - ICRC_BYTES, &tables->heads[id].trailer, ICRC_BYTES);
		return length;
	}
	for (u32 chunk = frame->body; at < length; at += CHUNK_BYTES) {
		memcpy(bytes + at, tables->chunks[chunk].words, min_u64(length - at, CHUNK_BYTES));
		chunk = tables->chunks[chunk].next;
	}
	return length;
}
