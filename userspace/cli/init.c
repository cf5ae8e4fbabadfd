// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/memory.h"
#include "cli/cli.h"

EMBED(starter_lab, "userspace/cli/starter.yaml");

static int run_init(const struct cli_args *args, struct error *err)
{
	const char *path = cli_operands(args).count ? cli_operands(args).items[0] : "lab.yaml";
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0 && errno == EEXIST)
		return refuse(err, "%s exists already; give another name", path);
	if (fd < 0)
		return fail_errno(err, "cannot create %s", path);
	if (file_write_descriptor(fd, starter_lab, starter_lab_end - starter_lab)) {
		fail_errno(err, "cannot write %s", path);
		unlink(path);
		return -1;
	}
	notice("wrote %s; try 'rocelab run %s --engine offline'", path, path);
	return STATUS_OK;
}

const struct cli_command init_command = {
	.name = "init",
	.operands = "[FILE]",
	.summary = "Write a commented starter lab",
	.details = "FILE is lab.yaml unless given. An existing file is never overwritten.",
	.examples = "rocelab init\nrocelab init mine.yaml",
	.max_operands = 1,
	.run = run_init,
};
