// SPDX-License-Identifier: MIT
/* Writing a file so that it appears whole or not at all. It needs Linux. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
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
