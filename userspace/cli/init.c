// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/memory.h"
#include "cli/cli.h"
#include "lab/resolve/own_controllers.h"

EMBED(starter_lab, "userspace/cli/starter.yaml");
EMBED(starter_controller, "bpf/nic/congestion/own/starter.c");

static int write_new(const char *path, const char *text, struct error *err)
{
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0 && errno == EEXIST)
		return refuse(err, "%s exists already; give another name", path);
	if (fd < 0)
		return fail_errno(err, "cannot create %s", path);
	if (file_write_descriptor(fd, text, strlen(text))) {
		fail_errno(err, "cannot write %s", path);
		unlink(path);
		return -1;
	}
	return 0;
}

static int init_controller(const struct cli_args *args, const char *path, struct error *err)
{
	if (cli_operands(args).count)
		return refuse(err, "init writes a lab or a controller; run it once for each");
	if (!names_c_file(path))
		return refuse(err, "--controller %s: a lab knows a controller by its ending, .c",
			      path);
	if (write_new(path, starter_controller, err))
		return -1;
	notice("wrote %s; try 'rocelab run incast --engine offline --set "
	       "nic.congestion_control=%s'",
	       path, path);
	return STATUS_OK;
}

static int run_init(const struct cli_args *args, struct error *err)
{
	const char *path = cli_operands(args).count ? cli_operands(args).items[0] : "lab.yaml";

	if (cli_value(args, "controller"))
		return init_controller(args, cli_value(args, "controller"), err);
	if (write_new(path, starter_lab, err))
		return -1;
	notice("wrote %s; try 'rocelab run %s --engine offline'", path, path);
	return STATUS_OK;
}

const struct cli_command init_command = {
	.name = "init",
	.operands = "[FILE]",
	.summary = "Write a commented starter lab, or a congestion controller",
	.details = "FILE is lab.yaml unless given. An existing file is never overwritten.",
	.examples = "rocelab init\nrocelab init mine.yaml\nrocelab init --controller mine.c",
	.options =
		(const struct cli_option[]){
			{ "controller", 0, "FILE",
			  "write a working controller in C, in place of a lab" },
			{ 0 } },
	.max_operands = 1,
	.run = run_init,
};
