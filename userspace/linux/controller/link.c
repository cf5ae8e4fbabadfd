// SPDX-License-Identifier: MIT
#include "linux/controller/link.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "linux/controller/compile.h"
#include "linux/engine/programs.h"

/* A loop that the verifier follows to its limit writes about half of this. */
#define LOG_BYTES (256U << 20)
#define MAX_OBJECT_BYTES (256U << 20)
#define QUOTED_LINES 2

static void object_closep(struct bpf_object **object)
{
	bpf_object__close(*object);
}

static void linker_freep(struct bpf_linker **linker)
{
	bpf_linker__free(*linker);
}

/* The log follows the path that failed, and ends with the reason and a line of statistics. */
static int explain_refusal(const struct own_controller *own, char *log, struct error *err)
{
	const char *reason[QUOTED_LINES] = { "", "" }, *mark;
	u32 number = 0;

	for (char *line; (line = strsep(&log, "\n"));) {
		if ((mark = strstr(line, LINE_MARK)))
			number = strtoul(mark + strlen(LINE_MARK), NULL, 10);
		if (*line == ';' || (*line >= '0' && *line <= '9')) {
			reason[0] = reason[1] = "";
		} else if (*line && strncmp(line, "processed ", strlen("processed ")) != 0) {
			reason[0] = reason[1];
			reason[1] = line;
		}
	}
	return refuse(
		err,
		"%s:%u: the kernel's verifier refuses the controller: %.300s%s%.300s\n"
		"Compare each index with its array's size, and give each loop a constant bound.",
		own->name, number ?: own_controller_line_of(own, "CONTROLLER"), reason[0],
		*reason[0] ? "; " : "", reason[1]);
}

static int verify(const char *path, const struct own_controller *own, struct error *err)
{
	CLEANUP(freep) char *log = xcalloc(LOG_BYTES, 1);
	CLEANUP(object_closep) struct bpf_object *object = bpf_object__open_file(path, NULL);

	if (!object)
		return fail_errno(err, "libbpf cannot read %s as compiled", own->name);
	bpf_program__set_log_buf(bpf_object__next_program(object, NULL), log, LOG_BYTES);
	if (!bpf_object__load(object))
		return 0;
	if (*log)
		return explain_refusal(own, log, err);
	return fail_errno(err, "cannot load %s; ROCELAB_DEBUG=1 shows why", own->name);
}

static int add_data_plane(struct bpf_linker *linker, const struct workshop *workshop,
			  struct error *err)
{
	CLEANUP(freep) char *path = xasprintf("%s/dataplane.o", workshop->directory);
	size_t bytes;
	const void *object = programs_built_in(&bytes);

	if (file_write(path, object, bytes, err))
		return -1;
	return bpf_linker__add_file(linker, path, NULL) ? fail_errno(err, "cannot link %s", path)
							: 0;
}

static int add_controller(struct bpf_linker *linker, const struct workshop *workshop,
			  const struct lab *lab, u32 place, struct error *err)
{
	CLEANUP(freep) char *path = compile_for_bpf(workshop, lab, place, err);

	if (!path || verify(path, &lab->own[place], err))
		return -1;
	if (bpf_linker__add_file(linker, path, NULL))
		return fail_errno(err, "cannot link %s", lab->own[place].name);
	return 0;
}

static int link_into(const char *path, const struct workshop *workshop, const struct lab *lab,
		     struct error *err)
{
	CLEANUP(linker_freep) struct bpf_linker *linker = bpf_linker__new(path, NULL);

	if (!linker)
		return fail_errno(err, "cannot make %s", path);
	if (add_data_plane(linker, workshop, err))
		return -1;
	for (u32 place = 0; place < lab->own_count; place++)
		if (lab->own[place].used && add_controller(linker, workshop, lab, place, err))
			return -1;
	return bpf_linker__finalize(linker) ? fail_errno(err, "cannot link the controllers") : 0;
}

int controllers_link(const struct lab *lab, struct error *err)
{
	CLEANUP(workshop_close) struct workshop workshop = { 0 };
	CLEANUP(freep) char *path = NULL;
	bool any = false;
	size_t bytes;
	char *object;

	for (u32 place = 0; place < lab->own_count; place++)
		any |= lab->own[place].used;
	programs_use(NULL, 0);
	if (!any)
		return 0;
	if (workshop_open(&workshop, err))
		return -1;
	path = xasprintf("%s/linked.o", workshop.directory);
	if (link_into(path, &workshop, lab, err) ||
	    !(object = file_read(path, MAX_OBJECT_BYTES, &bytes, err)))
		return -1;
	programs_use(object, bytes);
	return 0;
}
