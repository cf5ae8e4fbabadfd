// SPDX-License-Identifier: MIT
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"

char *file_read(const char *path, size_t limit_bytes, size_t *bytes, struct error *err)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	char block[16384], *text;
	size_t length, total = 0;
	FILE *collected = xmemstream(&text, &length);
	ssize_t got = fd < 0 ? -1 : 1;

	while (got > 0 && total <= limit_bytes) {
		got = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)));
		if (got > 0 && !fwrite(block, got, 1, collected))
			got = -1;
		total += got > 0 ? got : 0;
	}
	if (got < 0)
		fail_errno(err, "cannot read %s", path);
	else if (got)
		refuse(err, "%s is larger than the limit of %s", path,
		       spell_bytes(limit_bytes).text);
	fclose(collected);
	if (got) {
		free(text);
		return NULL;
	}
	if (bytes)
		*bytes = length;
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
