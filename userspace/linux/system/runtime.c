// SPDX-License-Identifier: MIT
#include "linux/system/runtime.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>

#include "base/memory.h"
#include "linux/system/evict.h"
#include "linux/system/saved_interface.h"

/* The file that makes a directory a lab's. It holds one of `life_words`. */
#define MARK "rocelab-lab"
#define ROOTS_BASE "/run/rocelab"
/* Not $XDG_RUNTIME_DIR, which goes at logout and would leave an agent that `down` cannot find. */
#define USERS_BASE "/tmp/rocelab-%u"
/* A lab's directory has this name before it has its mark, and again when it is to lose it. */
#define SCRATCH ".rocelab-scratch"
#define NAME_LIMIT 40
#define MAX_NUMBER 10000

static const char *const life_words[] = {
	[RUNTIME_TRANSIENT] = "transient",
	[RUNTIME_PERSISTENT] = "persistent",
	[RUNTIME_OFFLINE] = "offline",
};

struct runtime {
	char *base, *name, *directory, *fabric_namespace, *pins;
	int fd;	   /* of the directory */
	int claim; /* the mark, locked by the process that the lab dies with */
	enum runtime_life life;
};

/* The directory of all labs, locked while one is made or removed. */
struct base {
	char *path;
	int fd;
};

static void base_unlock(struct base *base)
{
	closep(&base->fd);
	free(base->path);
}

static const char *chosen_base(void)
{
	const char *chosen = getenv("ROCELAB_RUNTIME_DIR");

	return chosen && *chosen ? chosen : NULL;
}

static char *usual_base(uid_t user)
{
	return user ? xasprintf(USERS_BASE, user) : xstrdup(ROOTS_BASE);
}

const char *runtime_elsewhere_hint(void)
{
	uid_t other = geteuid() ? 0 : (uid_t)atoi(getenv("SUDO_UID") ?: "0");
	CLEANUP(freep) char *path = usual_base(other);

	if (chosen_base() || other == geteuid() || access(path, F_OK))
		return "";
	return other ? " (leave out sudo for labs that were started without it)"
		     : " (use sudo for labs that were started with it)";
}

static struct base base_lock(struct error *err)
{
	CLEANUP(freep) char *usual = usual_base(geteuid());
	const char *path = chosen_base() ?: usual;
	struct base base = { .fd = -1 };
	CLEANUP(freep) char *scratch = NULL;

	base.fd = directory_open_trusted(path, 0700, err);
	if (base.fd < 0) {
		error_prefix(err, "labs need a directory, which ROCELAB_RUNTIME_DIR can name: ");
		return base;
	}
	if (TEMP_FAILURE_RETRY(flock(base.fd, LOCK_EX)) || !(base.path = realpath(path, NULL))) {
		fail_errno(err, "cannot lock %s", path);
		closep(&base.fd);
		return base;
	}
	scratch = xasprintf("%s/" SCRATCH, base.path);
	if (directory_remove(scratch, err))
		closep(&base.fd);
	return base;
}

static char *safe_name(const char *text)
{
	char *name = xasprintf("%.*s", NAME_LIMIT + 8, *text ? text : "lab");

	for (char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && (c == name || !strchr("._-", *c)))
			*c = '_';
	return name;
}

char *runtime_path(const struct runtime *runtime, const char *file)
{
	return xasprintf("%s/%s", runtime->directory, file);
}

static char *read_note(const struct runtime *runtime, const char *file)
{
	CLEANUP(freep) char *path = runtime_path(runtime, file);

	return file_read(path, 1 << 24, NULL, &(struct error){ 0 });
}

/* NULL if that is not a lab. */
static struct runtime *load(const struct base *base, const char *name)
{
	struct runtime *runtime = xcalloc(1, sizeof(*runtime));
	CLEANUP(freep) char *life = NULL;

	runtime->base = xstrdup(base->path);
	runtime->name = xstrdup(name);
	runtime->directory = xasprintf("%s/%s", base->path, name);
	runtime->pins = runtime_path(runtime, "bpf");
	runtime->fd = openat(base->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	runtime->claim = openat(runtime->fd, MARK, O_RDONLY | O_CLOEXEC);
	if (runtime->claim < 0) {
		runtime_closep(&runtime);
		return NULL;
	}
	life = read_note(runtime, MARK);
	for (size_t i = 0; life && i < ARRAY_SIZE(life_words); i++)
		if (!strcmp(life, life_words[i]))
			runtime->life = i;
	runtime->fabric_namespace = read_note(runtime, "fabric-namespace") ?: xstrdup("");
	return runtime;
}

static int end_tracked(const struct runtime *runtime, struct error *err)
{
	CLEANUP(freep) char *list = read_note(runtime, "processes");
	char *rest = list, *identity;

	for (char *line; (line = strsep(&rest, "\n"));) {
		int pid = (int)strtol(line, &identity, 10);

		if (pid > 0 && *identity == ' ' && evict_process(pid, identity + 1, err))
			return -1;
	}
	return 0;
}

static int remove_locked(const struct runtime *runtime, struct error *err)
{
	CLEANUP(freep) char *homes = runtime_path(runtime, "namespaces");
	CLEANUP(freep) char *scratch = xasprintf("%s/" SCRATCH, runtime->base);
	CLEANUP(name_list_free) struct name_list namespaces = directory_list(homes);

	/* Its own process may have removed it, and a new lab taken its name. */
	if (faccessat(runtime->fd, MARK, F_OK, 0))
		return 0;
	if (saved_interfaces_restore(runtime->directory, err) || evict_from_namespaces(homes, err))
		return -1;
	for (size_t i = 0; i < namespaces.count; i++) {
		CLEANUP(freep) char *home = xasprintf("%s/%s", homes, namespaces.names[i]);

		if (namespace_remove(namespaces.names[i], home, err))
			return -1;
	}
	while (!umount2(runtime->pins, MNT_DETACH | UMOUNT_NOFOLLOW))
		continue;
	if (rename(runtime->directory, scratch))
		return fail_errno(err, "cannot remove %s", runtime->directory);
	return directory_remove(scratch, err);
}

int runtime_remove(struct runtime *runtime, struct error *err)
{
	CLEANUP(base_unlock) struct base base = { .fd = -1 };

	/* Before locking, since an agent that is told to stop may itself remove the lab. */
	if (end_tracked(runtime, err))
		return -1;
	base = base_lock(err);
	return base.fd < 0 ? -1 : remove_locked(runtime, err);
}

bool runtime_is_dead(const struct runtime *runtime)
{
	CLEANUP(closep) int mark = openat(runtime->fd, MARK, O_RDONLY | O_CLOEXEC);

	return runtime->life != RUNTIME_PERSISTENT && !flock(mark, LOCK_SH | LOCK_NB);
}

static int sweep_locked(const struct base *base, struct error *err)
{
	CLEANUP(name_list_free) struct name_list entries = directory_list(base->path);
	int removed = 0;

	for (size_t i = 0; i < entries.count; i++) {
		CLEANUP(runtime_closep) struct runtime *lab = load(base, entries.names[i]);

		if (!lab || !runtime_is_dead(lab))
			continue;
		if (end_tracked(lab, err) || remove_locked(lab, err))
			return error_prefix(err, "cannot clear away the dead lab %s: ", lab->name);
		removed++;
	}
	return removed;
}

int runtime_sweep(struct error *err)
{
	CLEANUP(base_unlock) struct base base = base_lock(err);

	return base.fd < 0 ? -1 : sweep_locked(&base, err);
}

static char *numbered(const char *stem, int number)
{
	return number == 1 ? xstrdup(stem) : xasprintf("%s-%d", stem, number);
}

static char *make_namespace(struct runtime *runtime, const char *stem, struct error *err)
{
	CLEANUP(freep) char *homes = runtime_path(runtime, "namespaces");

	if (mkdir(homes, 0700) && errno != EEXIST)
		return fail_errno(err, "cannot make %s", homes), NULL;
	for (int number = 1; number <= MAX_NUMBER; number++) {
		CLEANUP(freep) char *name = numbered(stem, number);
		CLEANUP(freep) char *home = xasprintf("%s/%s", homes, name);
		int result = namespace_make(name, home, err);

		if (result <= 0)
			return result ? NULL : xstrdup(name);
	}
	return fail(err, "too many namespaces are named after %s", stem), NULL;
}

char *runtime_add_namespace(struct runtime *runtime, const char *suffix, struct error *err)
{
	CLEANUP(freep) char *safe = safe_name(suffix);
	CLEANUP(freep) char *stem = xasprintf("%s-%s", runtime->fabric_namespace, safe);

	return make_namespace(runtime, stem, err);
}

static struct runtime *make_directory(const struct base *base, const char *stem,
				      enum runtime_life life, struct error *err)
{
	const char *word = life_words[life];
	CLEANUP(freep) char *scratch = xasprintf("%s/" SCRATCH, base->path);
	CLEANUP(freep) char *mark = xasprintf("%s/" MARK, scratch);
	struct runtime *runtime = NULL;
	struct stat status;

	for (int number = 1;; number++) {
		CLEANUP(freep) char *name = numbered(stem, number);

		if (!fstatat(base->fd, name, &status, AT_SYMLINK_NOFOLLOW)) {
			if (life == RUNTIME_TRANSIENT)
				continue;
			refuse(err,
			       "a lab named %s is already up; remove it with 'rocelab down %s', or "
			       "rename this one with --set name=NAME",
			       name, name);
			return NULL;
		}
		if (!directory_make(scratch, 0700, err) &&
		    !file_write(mark, word, strlen(word), err) &&
		    (renameat(base->fd, SCRATCH, base->fd, name) || !(runtime = load(base, name))))
			fail_errno(err, "cannot make %s/%s", base->path, name);
		directory_remove(scratch, &(struct error){ 0 });
		return runtime;
	}
}

static int take_possession(struct runtime *runtime, struct error *err)
{
	CLEANUP(freep) char *stem = xasprintf("rocelab-%s", runtime->name);
	CLEANUP(freep) char *note = runtime_path(runtime, "fabric-namespace");
	bool dies_with_us = runtime->life != RUNTIME_PERSISTENT;
	char *name;

	if (dies_with_us && flock(runtime->claim, LOCK_EX | LOCK_NB))
		return fail_errno(err, "cannot lock %s", runtime->directory);
	if (dies_with_us && runtime_track_process(runtime, getpid(), err))
		return -1;
	if (runtime_is_offline(runtime))
		return 0;
	name = make_namespace(runtime, stem, err);
	if (!name)
		return -1;
	free(runtime->fabric_namespace);
	runtime->fabric_namespace = name;
	return file_write(note, name, strlen(name), err);
}

struct runtime *runtime_create(const char *lab_name, enum runtime_life life, struct error *err)
{
	CLEANUP(base_unlock) struct base base = base_lock(err);
	/* Short enough that safe_name() leaves it whole with a number after it. */
	CLEANUP(freep) char *cut = xasprintf("%.*s", NAME_LIMIT, lab_name);
	CLEANUP(freep) char *name = safe_name(cut);
	struct runtime *runtime;

	if (base.fd < 0 || sweep_locked(&base, err) < 0)
		return NULL;
	runtime = make_directory(&base, name, life, err);
	if (runtime && take_possession(runtime, err)) {
		remove_locked(runtime, &(struct error){ 0 });
		runtime_closep(&runtime);
	}
	return runtime;
}

static struct name_list list_locked(const struct base *base)
{
	CLEANUP(name_list_free) struct name_list entries = directory_list(base->path);
	struct name_list labs = { 0 };

	for (size_t i = 0; i < entries.count; i++) {
		CLEANUP(runtime_closep) struct runtime *lab = load(base, entries.names[i]);

		if (lab)
			*ARRAY_APPEND(labs.names, labs.count) = xstrdup(lab->name);
	}
	return labs;
}

int runtime_list(struct name_list *labs, struct error *err)
{
	CLEANUP(base_unlock) struct base base = base_lock(err);

	if (base.fd < 0)
		return -1;
	*labs = list_locked(&base);
	return 0;
}

static void refuse_choice(const struct name_list *labs, const char *name, struct error *err)
{
	char known[1024] = "";

	for (size_t i = 0, used = 0; i < labs->count && used < sizeof(known); i++)
		used += snprintf(known + used, sizeof(known) - used, "%s%s", i ? ", " : "",
				 labs->names[i]);
	if (!labs->count)
		refuse(err, "no lab is running%s; start one with 'rocelab up LAB'",
		       runtime_elsewhere_hint());
	else if (name)
		refuse(err, "no lab named '%s' is running; these are: %s", name, known);
	else
		refuse(err, "several labs are running (%s); pick one with --lab NAME", known);
}

struct runtime *runtime_open(const char *name, struct error *err)
{
	CLEANUP(base_unlock) struct base base = base_lock(err);
	CLEANUP(name_list_free) struct name_list labs = { 0 };
	CLEANUP(freep) char *wanted = name ? safe_name(name) : NULL;
	struct runtime *runtime = NULL;

	if (base.fd < 0)
		return NULL;
	labs = list_locked(&base);
	if (wanted || labs.count == 1)
		runtime = load(&base, wanted ?: labs.names[0]);
	if (!runtime && wanted && strlen(wanted) > NAME_LIMIT) {
		wanted[NAME_LIMIT] = '\0';
		runtime = load(&base, wanted);
	}
	if (!runtime)
		refuse_choice(&labs, name, err);
	return runtime;
}

void runtime_closep(struct runtime **handle)
{
	struct runtime *runtime = *handle;

	if (!runtime)
		return;
	closep(&runtime->fd);
	closep(&runtime->claim);
	free(runtime->base);
	free(runtime->name);
	free(runtime->directory);
	free(runtime->fabric_namespace);
	free(runtime->pins);
	free(runtime);
	*handle = NULL;
}

const char *runtime_name(const struct runtime *runtime)
{
	return runtime->name;
}

const char *runtime_directory(const struct runtime *runtime)
{
	return runtime->directory;
}

const char *runtime_fabric_namespace(const struct runtime *runtime)
{
	return runtime->fabric_namespace;
}

bool runtime_is_persistent(const struct runtime *runtime)
{
	return runtime->life != RUNTIME_TRANSIENT;
}

bool runtime_is_offline(const struct runtime *runtime)
{
	return runtime->life == RUNTIME_OFFLINE;
}

const char *runtime_pin_directory(struct runtime *runtime, struct error *err)
{
	struct statfs kind;

	if (!statfs(runtime->pins, &kind) && kind.f_type == BPF_FS_MAGIC)
		return runtime->pins;
	if ((mkdir(runtime->pins, 0700) && errno != EEXIST) ||
	    mount("bpf", runtime->pins, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=0700"))
		return fail_errno(err, "cannot mount a BPF file system on %s", runtime->pins), NULL;
	return runtime->pins;
}

int runtime_track_process(struct runtime *runtime, int pid, struct error *err)
{
	CLEANUP(freep) char *identity = process_identity(pid);
	CLEANUP(closep)
	int list =
		openat(runtime->fd, "processes", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

	if (list < 0 || (identity && dprintf(list, "%d %s\n", pid, identity) < 0))
		return fail_errno(err, "cannot note a process in %s", runtime->directory);
	return 0;
}

static int open_socket(const struct runtime *runtime, const char *file, bool listening,
		       struct error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	/* The directory's own path may not fit in the 108 bytes of an address. */
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", runtime->fd,
		 file);
	if (listening ? !bind(fd, (void *)&address, sizeof(address)) && !listen(fd, SOMAXCONN)
		      : !connect(fd, (void *)&address, sizeof(address)))
		return fd;
	fail_errno(err, "cannot %s %s/%s", listening ? "listen on" : "connect to",
		   runtime->directory, file);
	closep(&fd);
	return -1;
}

int runtime_listen(const struct runtime *runtime, const char *file, struct error *err)
{
	unlinkat(runtime->fd, file, 0);
	return open_socket(runtime, file, true, err);
}

int runtime_connect(const struct runtime *runtime, const char *file, struct error *err)
{
	return open_socket(runtime, file, false, err);
}
