// SPDX-License-Identifier: MIT
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

static char *temporary_name(const char *path)
{
	CLEANUP(freep) char *copy = xstrdup(path);
	unsigned long long token;

	if (getrandom(&token, sizeof(token), 0) != sizeof(token))
		token = getpid();
	return xasprintf("%s/.rocelab-%016llx", dirname(copy), token);
}

/* A nameless file vanishes even after kill -9, but not every file system has them. */
static int open_draft(struct file_draft *draft)
{
	CLEANUP(freep) char *copy = xstrdup(draft->path);
	int fd = open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, 0644);

	if (fd >= 0)
		return fd;
	draft->temporary_path = temporary_name(draft->path);
	return open(draft->temporary_path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0644);
}

/*
 * Renaming over /dev/null, or over the link /dev/stdout, would harm the machine. Any other link is
 * replaced, not followed, since whoever left it there could have aimed it at a disk.
 */
static bool is_written_in_place(const char *path)
{
	struct stat status;

	if (lstat(path, &status))
		return false;
	if (!S_ISLNK(status.st_mode))
		return !S_ISREG(status.st_mode);
	return !strncmp(path, "/dev/std", 8) || !strncmp(path, "/dev/fd/", 8) ||
	       !strncmp(path, "/proc/self/fd/", 14);
}

int file_begin(struct file_draft *draft, const char *path, struct error *err)
{
	int fd;

	*draft = (struct file_draft){ .path = xstrdup(path) };
	draft->in_place = is_written_in_place(path);
	fd = draft->in_place ? open(path, O_WRONLY | O_CLOEXEC) : open_draft(draft);
	if (fd >= 0)
		draft->stream = fdopen(fd, "w");
	if (draft->stream)
		return 0;
	fail_errno(err, "cannot write %s", path);
	closep(&fd);
	file_abort(draft);
	return -1;
}

static int publish(struct file_draft *draft)
{
	CLEANUP(freep) char *handle = xasprintf("/proc/self/fd/%d", fileno(draft->stream));

	if (fsync(fileno(draft->stream)))
		return -1;
	if (!draft->temporary_path) {
		draft->temporary_path = temporary_name(draft->path);
		if (linkat(AT_FDCWD, handle, AT_FDCWD, draft->temporary_path, AT_SYMLINK_FOLLOW))
			return -1;
	}
	return rename(draft->temporary_path, draft->path);
}

int file_commit(struct file_draft *draft, struct error *err)
{
	int result = 0;

	errno = EIO; /* the cause of an earlier failed write is no longer known */
	if (fflush(draft->stream) || ferror(draft->stream) || (!draft->in_place && publish(draft)))
		result = fail_errno(err, "cannot write %s", draft->path);
	file_abort(draft);
	return result;
}

void file_abort(struct file_draft *draft)
{
	if (draft->stream)
		fclose(draft->stream);
	if (draft->temporary_path)
		unlink(draft->temporary_path);
	free(draft->temporary_path);
	free(draft->path);
	*draft = (struct file_draft){ 0 };
}

int file_write(const char *path, const void *data, size_t bytes, struct error *err)
{
	CLEANUP(file_abort) struct file_draft draft = { 0 };

	if (file_begin(&draft, path, err))
		return -1;
	if (fwrite(data, 1, bytes, draft.stream) != bytes)
		return fail_errno(err, "cannot write %s", path);
	return file_commit(&draft, err);
}

static char *read_to_end(int fd, size_t limit_bytes, size_t *bytes, struct error *err)
{
	char block[16384], *text = NULL;
	size_t length = 0, total = 0;
	FILE *collected = open_memstream(&text, &length);
	ssize_t got = -1;

	while (collected && total <= limit_bytes && (got = read(fd, block, sizeof(block)))) {
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0 || fwrite(block, 1, got, collected) != (size_t)got)
			break;
		total += got;
	}
	if (total > limit_bytes)
		refuse(err, "it is longer than the limit of %zu bytes", limit_bytes);
	else if (got)
		fail(err, "%s", strerror(errno));
	if (collected)
		fclose(collected);
	if (got) {
		free(text);
		return NULL;
	}
	if (bytes)
		*bytes = length;
	return text;
}

char *file_read(const char *path, size_t limit_bytes, size_t *bytes, struct error *err)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *text;

	if (fd < 0)
		return fail_errno(err, "cannot read %s", path), NULL;
	text = read_to_end(fd, limit_bytes, bytes, err);
	if (!text)
		error_prefix(err, "cannot read %s: ", path);
	return text;
}

int file_write_descriptor(int fd, const void *data, size_t bytes)
{
	for (size_t done = 0; done < bytes;) {
		ssize_t written = write(fd, (const char *)data + done, bytes - done);

		if (written < 0 && errno != EINTR)
			return -1;
		if (written > 0)
			done += written;
	}
	return 0;
}

int directory_make(const char *path, unsigned int mode, struct error *err)
{
	CLEANUP(freep) char *part = xasprintf("%s/", path);
	struct stat status;

	for (char *slash = strchr(part + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(part, mode) && errno != EEXIST)
			return fail_errno(err, "cannot make the directory %s", part);
		*slash = '/';
	}
	if (stat(path, &status) || !S_ISDIR(status.st_mode))
		return fail(err, "'%s' is not a directory", path);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path) && errno != ENOENT ? -1 : 0;
}

int directory_remove(const char *path, struct error *err)
{
	if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) && errno != ENOENT)
		return fail_errno(err, "cannot remove %s", path);
	return 0;
}

int directory_open_trusted(const char *path, unsigned int mode, struct error *err)
{
	struct stat link, status;
	int fd;

	if (directory_make(path, mode, err))
		return -1;
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno(err, "cannot open %s", path);
	if (!lstat(path, &link) && !fstat(fd, &status) && link.st_uid == geteuid() &&
	    status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)))
		return fd;
	close(fd);
	return fail(err,
		    "other users could change %s; it must belong to this user and be writable by "
		    "nobody else",
		    path);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct name_list directory_list(const char *path)
{
	CLEANUP(freep) struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_visible, versionsort);
	struct name_list list = { 0 };

	for (int i = 0; i < count; i++) {
		*ARRAY_APPEND(list.names, list.count) = xstrdup(entries[i]->d_name);
		free(entries[i]);
	}
	return list;
}

void name_list_free(struct name_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->names[i]);
	free(list->names);
	*list = (struct name_list){ 0 };
}
