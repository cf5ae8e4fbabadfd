// SPDX-License-Identifier: MIT
#include "linux/system/saved_interface.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "linux/system/namespace.h"
#include "linux/system/xdp.h"

#define SAVED_FILE "loans.json"
#define SAVED_FORMAT "{si ss si si sb sb sb}"

/* Unlike a namespace's inode number, this is never used again. 0 on failure. */
static u64 namespace_cookie(void)
{
	CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	u64 cookie = 0;

	getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &(socklen_t){ sizeof(cookie) });
	return cookie;
}

int saved_interfaces_write(const char *directory, const struct saved_interface *all_saved,
			   u32 count, struct error *err)
{
	CLEANUP(freep) char *path = xasprintf("%s/" SAVED_FILE, directory);
	CLEANUP(freep) char *text = NULL;
	json_auto_t *note = json_pack("{s[]}", "interfaces");
	struct stat status;

	if (stat(NAMESPACE_OWN, &status))
		return fail_errno(err, "cannot identify the network namespace");
	json_set_count(note, "inode", status.st_ino);
	json_set_count(note, "cookie", namespace_cookie());
	for (u32 i = 0; i < count; i++) {
		const struct saved_interface *saved = &all_saved[i];

		json_array_append_new(json_object_get(note, "interfaces"),
				      json_pack(SAVED_FORMAT, "ifindex", saved->ifindex, "relay",
						saved->relay, "tc", saved->tc_program_id, "xdp_map",
						saved->xdp_map_id, "was_up", saved->was_up,
						"had_qdisc", saved->had_qdisc, "stripped_tags",
						saved->stripped_tags));
	}
	text = json_dumps(note, 0);
	return text ? file_write(path, text, strlen(text), err) : fail(err, "out of memory");
}

static json_t *read_note(const char *directory)
{
	CLEANUP(freep) char *path = xasprintf("%s/" SAVED_FILE, directory);

	return json_load_file(path, 0, NULL);
}

static int open_if_noted(const char *path, const json_t *note)
{
	CLEANUP(namespace_leave) int previous = -1;
	struct stat status;
	int fd;

	if (stat(path, &status) || status.st_ino != json_get_count(note, "inode"))
		return -1;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	previous = namespace_enter_descriptor(fd);
	if (previous < 0 || namespace_cookie() != json_get_count(note, "cookie"))
		closep(&fd);
	return fd;
}

/* It is looked for rather than held, so that a lab does not keep a container's namespace alive. */
static int open_namespace(const json_t *note)
{
	static const char *const places[] = { NAMESPACE_OWN, NAMESPACE_DIRECTORY "/*",
					      "/proc/[0-9]*/ns/net" };
	int fd = -1;

	for (size_t i = 0; note && fd < 0 && i < ARRAY_SIZE(places); i++) {
		glob_t found = { 0 };

		glob(places[i], GLOB_NOSORT, NULL, &found);
		for (size_t j = 0; fd < 0 && j < found.gl_pathc; j++)
			fd = open_if_noted(found.gl_pathv[j], note);
		globfree(&found);
	}
	return fd;
}

int saved_interfaces_namespace(const char *directory)
{
	json_auto_t *note = read_note(directory);

	return open_namespace(note);
}

u32 relay_filter_program_id(u32 ifindex)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = (int)ifindex, .attach_point = BPF_TC_INGRESS);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = RELAY_FILTER_HANDLE,
		    .priority = RELAY_FILTER_PRIORITY);
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	int failed = bpf_tc_query(&hook, &filter);

	libbpf_set_print(print);
	return failed ? 0 : filter.prog_id;
}

static int remove_filter(u32 ifindex, const json_t *saved)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = (int)ifindex, .attach_point = BPF_TC_INGRESS);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = RELAY_FILTER_HANDLE,
		    .priority = RELAY_FILTER_PRIORITY);
	u32 program_id = relay_filter_program_id(ifindex);

	if (program_id && program_id != json_get_count(saved, "tc"))
		return 0;
	if (json_has(saved, "had_qdisc"))
		return program_id ? bpf_tc_detach(&hook, &filter) : 0;
	hook.attach_point |= BPF_TC_EGRESS;
	return netdev_has_ingress_qdisc(ifindex) > 0 ? bpf_tc_hook_destroy(&hook) : 0;
}

static int restore_one(const json_t *saved, struct error *err)
{
	u32 ifindex = json_get_count(saved, "ifindex");
	struct netdev device;

	if (!netdev_find(json_get_text(saved, "relay"), 0, &device) && netdev_delete(&device) &&
	    errno != ENODEV)
		return fail_errno(err, "cannot remove %s", device.name);
	/* Release 0.1.0 noted the program itself. */
	if (xdp_remove(ifindex, json_get_count(saved, "xdp_map"), json_get_count(saved, "xdp")))
		return fail_errno(err,
				  "cannot take our XDP program off interface %u; is the BPF file "
				  "system mounted as it was for 'attach'?",
				  ifindex);
	if (netdev_find(NULL, ifindex, &device))
		return errno == ENODEV ? 0 : fail_errno(err, "cannot look up an interface");
	if (remove_filter(device.ifindex, saved) ||
	    (json_has(saved, "stripped_tags") && netdev_set_strips_tags(&device, true)) ||
	    (!json_has(saved, "was_up") && netdev_set_up(&device, false)))
		return fail_errno(err, "cannot put %s back as it was", device.name);
	return 0;
}

int saved_interfaces_restore(const char *directory, struct error *err)
{
	json_auto_t *note = read_note(directory);
	CLEANUP(closep) int home = open_namespace(note);
	CLEANUP(namespace_leave) int previous = -1;
	const json_t *all_saved = json_object_get(note, "interfaces");
	int failed = 0;

	for (size_t i = 0; home < 0 && i < json_array_size(all_saved); i++)
		xdp_unpin(json_get_count(json_array_get(all_saved, i), "ifindex"),
			  json_get_count(json_array_get(all_saved, i), "xdp_map"));
	if (home < 0)
		return 0;
	previous = namespace_enter_descriptor(home);
	if (previous < 0)
		return fail_errno(err, "cannot enter the namespace of the attached interfaces");
	for (size_t i = 0; i < json_array_size(all_saved); i++)
		failed |= restore_one(json_array_get(all_saved, i), err);
	return failed;
}
