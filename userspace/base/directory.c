// SPDX-License-Identifier: MIT
/* Making, listing and removing directories. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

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
