// SPDX-License-Identifier: MIT
#include "agent/control/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/control/control.h"
#include "base/json.h"
#include "base/memory.h"

#define PATIENCE_S 60

static int send_line(int connection, const char *text, struct error *err)
{
	CLEANUP(freep) char *line = xasprintf("%s\n", text);
	size_t length = strlen(line);

	if (length > CONTROL_MAX_REQUEST_BYTES)
		return refuse(err, "the request is longer than the limit of %d MiB",
			      CONTROL_MAX_REQUEST_BYTES >> 20);
	for (size_t sent = 0; sent < length;) {
		ssize_t bytes = send(connection, line + sent, length - sent, MSG_NOSIGNAL);

		if (bytes < 0)
			return fail_errno(err, "cannot write to the agent");
		sent += bytes;
	}
	return 0;
}

int control_send(const char *lab, json_t *request, struct error *err)
{
	CLEANUP(freep) char *text = request ? json_dumps(request, JSON_COMPACT) : NULL;
	CLEANUP(runtime_closep) struct runtime *runtime = NULL;
	const struct timeval patience = { PATIENCE_S };
	int connection;

	json_decref(request);
	if (!text)
		return refuse(err, "the arguments are not valid UTF-8");
	runtime = runtime_open(lab, err);
	if (!runtime)
		return -1;
	if (!runtime_is_persistent(runtime))
		return refuse(err,
			      "%s belongs to 'rocelab run'; only a lab from 'up' takes commands",
			      runtime_name(runtime));
	connection = runtime_connect(runtime, CONTROL_SOCKET, err);
	if (connection < 0 && runtime_is_offline(runtime) && !runtime_is_dead(runtime))
		return fail(err, "%s is still starting; try again", runtime_name(runtime));
	if (connection < 0 && runtime_is_offline(runtime))
		return fail(err,
			    "%s was offline, and has ended with its agent; %s/agent.log may say "
			    "why, and 'rocelab up LAB --engine offline' starts it afresh",
			    runtime_name(runtime), runtime_directory(runtime));
	if (connection < 0)
		return fail(err,
			    "the agent of %s is not running, so its time stands still; "
			    "'rocelab up --resume' restarts it, and %s/agent.log may say why",
			    runtime_name(runtime), runtime_directory(runtime));
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (send_line(connection, text, err))
		closep(&connection);
	return connection;
}

/* Peeks first, so that what follows the line stays in the socket. */
static size_t read_to_line_end(void *buffer, size_t room, void *connection_pointer)
{
	int connection = *(int *)connection_pointer;
	ssize_t bytes =
		connection < 0 ? 0 : TEMP_FAILURE_RETRY(recv(connection, buffer, room, MSG_PEEK));
	const char *end = bytes > 0 ? memchr(buffer, '\n', bytes) : NULL;

	if (end)
		*(int *)connection_pointer = -1;
	if (bytes > 0)
		bytes = recv(connection, buffer, end ? end + 1 - (char *)buffer : bytes, 0);
	return bytes > 0 ? bytes : 0;
}

json_t *control_receive(int connection, struct error *err)
{
	json_auto_t *envelope = NULL;

	errno = 0;
	envelope = json_load_callback(read_to_line_end, &connection, 0, NULL);
	if (json_has(envelope, "reply"))
		return json_incref(json_object_get(envelope, "reply"));
	if (json_get_count(envelope, "status") == STATUS_BAD_INPUT)
		refuse(err, "%s", json_get_text(envelope, "error"));
	else if (envelope)
		fail(err, "%s", json_get_text(envelope, "error"));
	else if (errno == EAGAIN)
		fail(err, "the agent has not answered in %d s; it may yet act", PATIENCE_S);
	else
		fail(err, "the agent went away before it answered; it may have acted");
	return NULL;
}

json_t *control_ask(const char *lab, json_t *request, struct error *err)
{
	CLEANUP(closep) int connection = control_send(lab, request, err);

	return connection < 0 ? NULL : control_receive(connection, err);
}

json_t *control_ask_for(const char *lab, const char *request, struct error *err)
{
	return control_ask(lab, json_pack("{ss}", "request", request), err);
}
