// SPDX-License-Identifier: MIT
#include <signal.h>

#include "agent/control/client.h"
#include "agent/watch/server.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "cli/cli.h"

static int watch_lab(const struct cli_args *args, struct error *err)
{
	CLEANUP(watch_server_freep) struct watch_server *server = NULL;
	const char *port_text = cli_value(args, "port");
	json_auto_t *status = NULL;
	sigset_t endings;
	u64 port = 0;
	int ending;

	if (port_text && (parse_count(port_text, &port, err) || port > 65535))
		return refuse(err, "--port %s is not a TCP port; give a number up to 65535",
			      port_text);
	status = control_ask_for(cli_value(args, "lab"), "status", err);
	if (!status)
		return -1;
	/* Blocked before the server's thread exists, so that only sigwait() sees them. */
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	server = watch_server_start(json_get_text(status, "name"), port, err);
	if (!server)
		return -1;
	notice("paste this address into a browser; whoever has it can change %s. Ctrl-C ends the "
	       "page, and leaves the lab as it is",
	       json_get_text(status, "name"));
	puts(watch_server_url(server));
	fflush(stdout);
	sigwait(&endings, &ending);
	return STATUS_OK;
}

static const struct cli_option watch_options[] = {
	CLI_OPTION_LAB,
	{ "port", 0, "N", "listen on this port of 127.0.0.1, instead of any free one" },
	{ 0 },
};

const struct cli_command watch_command = {
	.name = "watch",
	.operands = "",
	.summary = "Serve a live page with pictures of a running lab, and controls for it",
	.details = "It prints an address on 127.0.0.1 that holds a secret, and runs until Ctrl-C.",
	.examples = "sudo rocelab up incast.yaml && sudo rocelab watch\n"
		    "rocelab up incast --engine offline && rocelab watch",
	.options = watch_options,
	.run = watch_lab,
};
