// SPDX-License-Identifier: MIT
#include "linux/engine/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "linux/controller/compile.h"

/* The verifier's log runs to megabytes, so it is shown only on request. */
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN && getenv("ROCELAB_DEBUG") ? vfprintf(stderr, format, args) : 0;
}

/* What is loaded in place of the built-in object, or NULL. */
static void *linked_object;
static size_t linked_bytes;

const void *programs_built_in(size_t *bytes)
{
	libbpf_set_print(print_libbpf);
	return dataplane__elf_bytes(bytes);
}

void programs_use(void *object, size_t bytes)
{
	free(linked_object);
	linked_object = object;
	linked_bytes = bytes;
}

static struct dataplane *discard(struct dataplane *programs)
{
	dataplane__destroy(programs);
	return NULL;
}

static struct dataplane *open_object(struct error *err)
{
	struct dataplane *programs = xcalloc(1, sizeof(*programs));
	int failed = dataplane__create_skeleton(programs);
	struct bpf_program *program;

	libbpf_set_print(print_libbpf);
	if (!failed && linked_object) {
		programs->skeleton->data = linked_object;
		programs->skeleton->data_sz = linked_bytes;
	}
	if (failed || bpf_object__open_skeleton(programs->skeleton, NULL)) {
		fail_errno(err, "cannot open the BPF object");
		return discard(programs);
	}
	bpf_object__for_each_program(program, programs->obj)
		if (!strncmp(bpf_program__name(program), PROBE_PREFIX, strlen(PROBE_PREFIX)))
			bpf_program__set_autoload(program, false);
	return programs;
}

static struct dataplane *load(struct dataplane *programs, struct error *err)
{
	programs->rodata->lacks_outside = bpf_map__max_entries(programs->maps.heads) == BATCH_SLOTS;
	programs->rodata->lacks_annexes = bpf_map__max_entries(programs->maps.annexes) == 1;
	programs->rodata->lacks_tunnels = bpf_map__max_entries(programs->maps.tunnels) == 1;
	programs->rodata->lacks_samples = bpf_map__max_entries(programs->maps.samples) == 1;
	/* libxdp loads it, in the form that each interface needs. */
	bpf_program__set_autoload(programs->progs.rocelab_attach, false);
	if (!dataplane__load(programs))
		return programs;
	if (linked_object) {
		fail(err,
		     "the kernel takes the lab's controllers alone, but not within the data plane: "
		     "%s. Make their local variables smaller, since all share 512 bytes of stack; "
		     "ROCELAB_DEBUG=1 shows the verifier's log",
		     strerror(errno));
		return discard(programs);
	}
	fail(err,
	     "the kernel refused the BPF programs: %s. 'rocelab doctor' checks this machine, "
	     "ROCELAB_DEBUG=1 shows the verifier's log, and --engine offline needs no BPF",
	     strerror(errno));
	return discard(programs);
}

struct dataplane *programs_load(const struct dp_sizes *sizes, struct error *err)
{
	struct dataplane *programs = open_object(err);

	if (!programs)
		return NULL;
#define SIZE_TABLE(name, accessor, type) bpf_map__set_max_entries(programs->maps.name, sizes->name);
	FOR_EACH_TABLE(SIZE_TABLE)
#undef SIZE_TABLE
	bpf_map__set_max_entries(programs->maps.devices, sizes->ports);
	return load(programs, err);
}

/* The clock is the only global variable. Other internal maps hold constants. */
static bool holds_state(const struct dataplane *programs, const struct bpf_map *map)
{
	return map == programs->maps.bss || !bpf_map__is_internal(map);
}

/* A pin's name cannot have a dot. */
static char *pin_path(const char *directory, const struct bpf_map *map)
{
	return xasprintf("%s/%s", directory,
			 bpf_map__is_internal(map) ? "clock" : bpf_map__name(map));
}

/* Takes the place of an earlier pin in one step. */
static int pin(const struct bpf_map *map, const char *directory, struct error *err)
{
	CLEANUP(freep) char *path = pin_path(directory, map);
	CLEANUP(freep) char *draft = xasprintf("%s-new", path);

	unlink(draft);
	if (bpf_obj_pin(bpf_map__fd(map), draft) || rename(draft, path))
		return fail_errno(err, "cannot pin %s", path);
	return 0;
}

int programs_pin(const struct dataplane *programs, const char *directory, struct error *err)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, programs->obj)
		if (holds_state(programs, map) && pin(map, directory, err))
			return -1;
	return 0;
}

static int refuse_other_version(const struct bpf_map *map, struct error *err)
{
	return fail(err,
		    "the map '%s' is missing, or was made by another version of rocelab; take the "
		    "lab down and bring it up again",
		    bpf_map__name(map));
}

static int reuse_pinned(struct bpf_map *map, const char *directory, struct error *err)
{
	CLEANUP(freep) char *path = pin_path(directory, map);
	CLEANUP(closep) int fd = bpf_obj_get(path);
	struct bpf_map_info info = { 0 };

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }) ||
	    info.value_size != bpf_map__value_size(map) || bpf_map__reuse_fd(map, fd))
		return refuse_other_version(map, err);
	return 0;
}

struct dataplane *programs_resume(const char *pin_directory, struct error *err)
{
	struct dataplane *programs = open_object(err);
	struct bpf_map *map;

	if (!programs)
		return NULL;
	bpf_object__for_each_map(map, programs->obj)
		if (holds_state(programs, map) && reuse_pinned(map, pin_directory, err))
			return discard(programs);
	return load(programs, err);
}

/* A map cannot be empty, so a lab that needs no annexes or no tunnels has one of them. */
static bool grows(const struct dataplane *programs, const struct bpf_map *map)
{
	return map == programs->maps.frames ||
	       ((map == programs->maps.annexes || map == programs->maps.tunnels) &&
		bpf_map__max_entries(map) > 1);
}

static struct dataplane *open_sharing(const struct dataplane *loaded, bool growing,
				      struct error *err)
{
	struct dataplane *programs = open_object(err);
	struct bpf_map *map, *original = NULL;

	if (!programs)
		return NULL;
	bpf_object__for_each_map(map, programs->obj) {
		original = bpf_object__next_map(loaded->obj, original);
		if (!(growing && grows(loaded, original)) && holds_state(programs, map) &&
		    bpf_map__reuse_fd(map, bpf_map__fd(original))) {
			fail_errno(err, "cannot share the map '%s'", bpf_map__name(map));
			return discard(programs);
		}
	}
	return programs;
}

struct dataplane *programs_share(const struct dataplane *loaded, struct error *err)
{
	struct dataplane *programs = open_sharing(loaded, false, err);
	struct bpf_program *program;

	if (programs)
		bpf_object__for_each_program(program, programs->obj)
			bpf_program__set_autoload(program, false);
	return programs;
}

static void *map_table(const struct bpf_map *map, u32 entries, struct error *err)
{
	void *memory;

	if (bpf_map__max_entries(map) != entries) {
		refuse_other_version(map, err);
		return NULL;
	}
	memory = mmap(NULL, (size_t)entries * bpf_map__value_size(map), PROT_READ | PROT_WRITE,
		      MAP_SHARED, bpf_map__fd(map), 0);
	if (memory != MAP_FAILED)
		return memory;
	fail_errno(err, "cannot map '%s'", bpf_map__name(map));
	return NULL;
}

int programs_map_tables(const struct dataplane *programs, struct dp_tables *tables,
			struct error *err)
{
	/* These may have grown. */
	tables->sizes.frames = bpf_map__max_entries(programs->maps.frames);
	tables->sizes.annexes = bpf_map__max_entries(programs->maps.annexes);
	tables->sizes.tunnels = bpf_map__max_entries(programs->maps.tunnels);
#define MAP_TABLE(name, accessor, type)                                                            \
	tables->name = map_table(programs->maps.name, tables->sizes.name, err);                    \
	if (!tables->name)                                                                         \
		return -1;
	FOR_EACH_TABLE(MAP_TABLE)
#undef MAP_TABLE
	tables->clock = map_table(programs->maps.bss, 1, err);
	return tables->clock ? 0 : -1;
}

/* Moves a table of `entries` into a longer map. */
static int move_table(const struct bpf_map *map, void **table, u32 *entries,
		      const char *pin_directory, struct error *err)
{
	size_t old_bytes = (size_t)*entries * bpf_map__value_size(map);
	void *longer = map_table(map, bpf_map__max_entries(map), err);

	if (!longer)
		return -1;
	memcpy(longer, *table, old_bytes);
	munmap(*table, old_bytes);
	*table = longer;
	*entries = bpf_map__max_entries(map);
	return pin_directory ? pin(map, pin_directory, err) : 0;
}

struct dataplane *programs_grow(const struct dataplane *loaded, struct dp_tables *tables,
				u32 frame_count, const char *pin_directory, struct error *err)
{
	struct dataplane *programs = open_sharing(loaded, true, err);
	bool annexes = grows(loaded, loaded->maps.annexes);
	bool tunnels = grows(loaded, loaded->maps.tunnels);

	if (!programs)
		return NULL;
	bpf_map__set_max_entries(programs->maps.frames, frame_count);
	if (annexes)
		bpf_map__set_max_entries(programs->maps.annexes, frame_count);
	if (tunnels)
		bpf_map__set_max_entries(programs->maps.tunnels, frame_count);
	programs = load(programs, err);
	/* Frames last, so that whoever resumes never finds fewer of the others. */
	if (!programs ||
	    (annexes && move_table(programs->maps.annexes, (void **)&tables->annexes,
				   &tables->sizes.annexes, pin_directory, err)) ||
	    (tunnels && move_table(programs->maps.tunnels, (void **)&tables->tunnels,
				   &tables->sizes.tunnels, pin_directory, err)) ||
	    move_table(programs->maps.frames, (void **)&tables->frames, &tables->sizes.frames,
		       pin_directory, err))
		return discard(programs);
	return programs;
}

void programs_unmap_tables(struct dp_tables *tables)
{
#define UNMAP_TABLE(name, accessor, type)                                                          \
	if (tables->name)                                                                          \
		munmap(tables->name, (size_t)tables->sizes.name * sizeof(type));
	FOR_EACH_TABLE(UNMAP_TABLE)
#undef UNMAP_TABLE
	if (tables->clock)
		munmap(tables->clock, sizeof(struct dp_clock));
}
