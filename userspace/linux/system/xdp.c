// SPDX-License-Identifier: MIT
#include "linux/system/xdp.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xdp/libxdp.h>

#include "base/memory.h"

/* Programs have 50 unless they say otherwise. The switch takes every frame, so it comes last. */
#define RUN_PRIORITY 1000000
#define MAX_USED_MAPS 64

static struct xdp_multiprog *programs_on(u32 ifindex)
{
	struct xdp_multiprog *all;

	if (!getenv("ROCELAB_DEBUG"))
		libxdp_set_print(NULL);
	all = xdp_multiprog__get_from_ifindex((int)ifindex);
	return !all || libxdp_get_error(all) ? NULL : all;
}

static void programs_closep(struct xdp_multiprog **all)
{
	int cause = errno;

	xdp_multiprog__close(*all);
	errno = cause;
}

/* Without a dispatcher, the main program is the only one. */
static struct xdp_program *next_program(struct xdp_multiprog *all, struct xdp_program *previous)
{
	if (!xdp_multiprog__is_legacy(all))
		return xdp_multiprog__next_prog(previous, all);
	return previous ? NULL : xdp_multiprog__main_prog(all) ?: xdp_multiprog__hw_prog(all);
}

char *xdp_sole_occupant(u32 ifindex)
{
	CLEANUP(programs_closep) struct xdp_multiprog *all = programs_on(ifindex);
	struct xdp_program *first = all ? next_program(all, NULL) : NULL;

	if (!first ||
	    (!xdp_multiprog__is_legacy(all) && xdp_multiprog__attach_mode(all) == XDP_MODE_NATIVE))
		return NULL;
	return xasprintf("'%s' (id %u)", xdp_program__name(first), xdp_program__id(first));
}

int xdp_add(u32 ifindex, struct bpf_object *object, struct bpf_program *program, struct error *err)
{
	DECLARE_LIBXDP_OPTS(xdp_program_opts, options, .obj = object,
			    .prog_name = bpf_program__name(program));
	struct xdp_program *ours = xdp_program__create(&options);
	int status = ours ? xdp_program__set_run_prio(ours, RUN_PRIORITY) : -errno;

	status = status ?: xdp_program__attach(ours, (int)ifindex, XDP_MODE_NATIVE, 0);
	xdp_program__close(ours);
	return status ? fail(err, "%s; ROCELAB_DEBUG=1 shows libxdp's reasons", strerror(-status))
		      : 0;
}

/* A program gets its id only as libxdp attaches it, too late for a note that survives any crash. */
static bool is_ours(int program_fd, u32 map_id, u32 program_id)
{
	u32 maps[MAX_USED_MAPS] = { 0 };
	struct bpf_prog_info info = { .nr_map_ids = MAX_USED_MAPS, .map_ids = (uintptr_t)maps };
	bool found = false;

	if (bpf_obj_get_info_by_fd(program_fd, &info, &(u32){ sizeof(info) }))
		return false;
	for (u32 i = 0; map_id && i < MAX_USED_MAPS; i++)
		found |= maps[i] == map_id;
	return found || info.id == program_id;
}

/*
 * The pins of an interface that was deleted would keep the lab's maps for ever. Those of another
 * namespace look the same to libxdp_clean_references(), which would remove them too.
 */
void xdp_unpin(u32 ifindex, u32 map_id)
{
	CLEANUP(freep)
	char *pattern = xasprintf("%s/xdp/dispatch-%u-*/*-prog",
				  getenv(XDP_BPFFS_ENVVAR) ?: "/sys/fs/bpf", ifindex);
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *path = found.gl_pathv[i];
		CLEANUP(closep) int fd = bpf_obj_get(path);

		if (fd < 0 || !is_ours(fd, map_id, 0))
			continue;
		unlink(path);
		memcpy(strrchr(path, '-'), "-link", sizeof("-link"));
		unlink(path);
		rmdir(dirname(path));
	}
	globfree(&found);
}

int xdp_remove(u32 ifindex, u32 map_id, u32 program_id)
{
	CLEANUP(programs_closep) struct xdp_multiprog *all = programs_on(ifindex);

	for (struct xdp_program *one = NULL; all && (one = next_program(all, one));) {
		if (is_ours(xdp_program__fd(one), map_id, program_id))
			return xdp_program__detach(one, (int)ifindex, XDP_MODE_NATIVE, 0) ? -1 : 0;
		/* Its pins are out of sight, as under `ip netns exec`, and one may be ours. */
		if (map_id && !strcmp(xdp_program__name(one), "xdp_dispatcher")) {
			errno = ENOENT;
			return -1;
		}
	}
	xdp_unpin(ifindex, map_id);
	return 0;
}
