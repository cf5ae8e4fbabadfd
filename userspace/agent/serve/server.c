// SPDX-License-Identifier: MIT
/* The agent's end of the control socket. No client can make it wait. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/serve/server.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "linux/launch.h"

#define MAX_CLIENTS 64
#define READ_BYTES 65536

struct client {
	int fd;
	u64 arrival; /* counts from 1; 0 for a free slot */
	bool answered;
	char *text; /* the request, and then the reply */
	size_t bytes, sent_bytes;
};

struct server {
	struct service service;
	int listener, poll_fd;
	u64 arrivals;
	struct client clients[MAX_CLIENTS];
};

static void drop_client(struct server *server, struct client *client)
{
	if (!client->arrival)
		return;
	epoll_ctl(server->poll_fd, EPOLL_CTL_DEL, client->fd, NULL);
	closep(&client->fd);
	free(client->text);
	*client = (struct client){ 0 };
}

static int watch(struct server *server, int operation, int fd, u32 events, struct client *client)
{
	return epoll_ctl(server->poll_fd, operation, fd,
			 &(struct epoll_event){ events, { .ptr = client } });
}

/* The directory's mode keeps others out already; this holds even if somebody loosens it. */
static bool is_own_user(int fd)
{
	struct ucred peer;
	socklen_t bytes = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) && peer.uid == geteuid();
}

/* When all slots are taken the oldest client goes, so stuck ones cannot lock the operator out. */
static void accept_client(struct server *server)
{
	int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct client *slot = server->clients;

	if (fd < 0 || !is_own_user(fd)) {
		closep(&fd);
		return;
	}
	for (size_t i = 1; i < MAX_CLIENTS; i++)
		if (server->clients[i].arrival < slot->arrival)
			slot = &server->clients[i];
	drop_client(server, slot);
	*slot = (struct client){ .fd = fd, .arrival = ++server->arrivals };
	if (watch(server, EPOLL_CTL_ADD, fd, EPOLLIN, slot))
		drop_client(server, slot);
}

/* A message that quotes a shortened value may have cut a character in two. */
static json_t *describe_failure(const struct error *err)
{
	CLEANUP(freep) char *text = text_salvage(err->text, strlen(err->text));

	return json_pack("{ss si}", "error", text, "status", err->status);
}

static void answer(struct server *server, struct agent *agent, struct client *client)
{
	json_auto_t *request = json_loadb(client->text, client->bytes, 0, NULL);
	json_auto_t *reply = json_object(), *envelope = NULL;
	struct control_call call = { agent, request, reply, client->fd };
	CLEANUP(freep) char *line = NULL;
	struct error err;

	if (json_is_object(request) ? control_dispatch(&call, &err)
				    : refuse(&err, "a request must be a JSON object on one line"))
		envelope = describe_failure(&err);
	else
		envelope = json_pack("{s:O}", "reply", reply);
	if (call.connection < 0) {
		epoll_ctl(server->poll_fd, EPOLL_CTL_DEL, client->fd, NULL);
		client->fd = -1;
		drop_client(server, client);
		return;
	}
	line = json_dumps(envelope, JSON_COMPACT | JSON_DIGITS);
	free(client->text);
	client->text = xasprintf("%s\n", line ?: "");
	client->bytes = strlen(client->text);
	client->answered = true;
	if (watch(server, EPOLL_CTL_MOD, client->fd, EPOLLOUT, client))
		drop_client(server, client);
}

static void read_request(struct server *server, struct agent *agent, struct client *client)
{
	char *text = client->bytes < CONTROL_MAX_REQUEST_BYTES
			     ? realloc(client->text, client->bytes + READ_BYTES)
			     : NULL;
	ssize_t bytes = text ? recv(client->fd, text + client->bytes, READ_BYTES, 0) : 0;

	client->text = text ?: client->text;
	if (bytes < 0 && errno == EAGAIN)
		return;
	if (bytes <= 0) {
		drop_client(server, client);
		return;
	}
	client->bytes += bytes;
	if (text[client->bytes - 1] == '\n')
		answer(server, agent, client);
}

static void write_reply(struct server *server, struct client *client)
{
	ssize_t bytes = send(client->fd, client->text + client->sent_bytes,
			     client->bytes - client->sent_bytes, MSG_NOSIGNAL);

	if (bytes > 0)
		client->sent_bytes += bytes;
	if (client->sent_bytes == client->bytes || (bytes < 0 && errno != EAGAIN))
		drop_client(server, client);
}

static int server_serve(struct service *self, struct agent *agent, struct error *err)
{
	struct server *server = (struct server *)self;
	struct epoll_event events[MAX_CLIENTS + 1];
	int count = epoll_wait(server->poll_fd, events, ARRAY_SIZE(events), 0);

	(void)err;
	for (int i = 0; i < count; i++) {
		struct client *client = events[i].data.ptr;

		if (!client)
			accept_client(server);
		if (client && client->arrival && !client->answered)
			read_request(server, agent, client);
		if (client && client->answered)
			write_reply(server, client);
	}
	return 0;
}

static void server_free(struct service *self)
{
	struct server *server = (struct server *)self;

	for (size_t i = 0; i < MAX_CLIENTS; i++)
		drop_client(server, &server->clients[i]);
	closep(&server->listener);
	closep(&server->poll_fd);
	free(server);
}

int control_start(struct agent *agent, struct error *err)
{
	struct server *server = xcalloc(1, sizeof(*server));

	server->service = (struct service){ .serve = server_serve, .free = server_free };
	server->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	server->listener = runtime_listen(agent->runtime, CONTROL_SOCKET, err);
	agent_add_service(agent, &server->service);
	if (server->listener < 0)
		return -1;
	if (fcntl(server->listener, F_SETFL, O_NONBLOCK) ||
	    watch(server, EPOLL_CTL_ADD, server->listener, EPOLLIN, NULL))
		return fail_errno(err, "cannot serve the control socket");
	return agent_wake_on(agent, server->poll_fd, err);
}
