// SPDX-License-Identifier: MIT
/* GET /metrics. The library runs in the agent's own thread, so a scrape sees one fabric time. */
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "agent/metrics/metrics.h"
#include "base/memory.h"
#include "linux/launch.h"

#define MAX_CONNECTIONS 16
#define IDLE_TIMEOUT_S 20
/* The library does one step for each connection in a round. */
#define MAX_ROUNDS 8

struct endpoint {
	struct service service;
	struct MHD_Daemon *daemon;
	char *address;
};

static void addrinfo_freep(struct addrinfo **list)
{
	if (*list)
		freeaddrinfo(*list);
}

static struct addrinfo *parse_address(const char *text, struct error *err)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	int bracket = colon && *text == '[' && colon[-1] == ']';
	CLEANUP(freep)
	char *host = colon ? xasprintf("%.*s", (int)(colon - text) - 2 * bracket, text + bracket)
			   : xstrdup("127.0.0.1");
	size_t digits = strspn(port, "0123456789");
	struct addrinfo *found = NULL;

	if (digits && !port[digits] && strtoul(port, NULL, 10) <= 65535 &&
	    (bracket || !strchr(host, ':')) && !getaddrinfo(host, port, &hints, &found))
		return found;
	refuse(err, "cannot serve metrics on '%s'; give PORT, IPV4:PORT or [IPV6]:PORT, in numbers",
	       text);
	return NULL;
}

int metrics_check_address(const char *address, struct error *err)
{
	CLEANUP(addrinfo_freep) struct addrinfo *parsed = parse_address(address, err);

	return parsed ? 0 : -1;
}

static int listen_on(const char *address, struct error *err)
{
	CLEANUP(addrinfo_freep) struct addrinfo *parsed = parse_address(address, err);
	int fd, yes = 1;

	if (!parsed)
		return -1;
	fd = socket(parsed->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) &&
	    !bind(fd, parsed->ai_addr, parsed->ai_addrlen) && !listen(fd, SOMAXCONN))
		return fd;
	fail_errno(err, "cannot serve metrics on %s", address);
	closep(&fd);
	return -1;
}

static char *bound_address(int fd)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	struct sockaddr_storage address;
	socklen_t bytes = sizeof(address);

	if (!getsockname(fd, (struct sockaddr *)&address, &bytes))
		getnameinfo((struct sockaddr *)&address, bytes, host, sizeof(host), port,
			    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	return xasprintf(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

/* Takes over `text`. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status, char *text)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE);
	enum MHD_Result result;

	if (!response) {
		free(text);
		return MHD_NO;
	}
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4; charset=utf-8");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result answer(void *agent, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_bytes, void **state)
{

	(void)version, (void)upload, (void)upload_bytes, (void)state;
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, xstrdup("Use GET.\n"));
	if (strcmp(url, "/metrics") != 0)
		return respond(connection, MHD_HTTP_NOT_FOUND, xstrdup("See /metrics.\n"));
	return respond(connection, MHD_HTTP_OK, metrics_text(agent));
}

static int endpoint_serve(struct service *self, struct agent *agent, struct error *err)
{
	struct MHD_Daemon *daemon = ((struct endpoint *)self)->daemon;
	MHD_UNSIGNED_LONG_LONG wait_ms = 0;

	(void)agent, (void)err;
	for (int round = 0; round < MAX_ROUNDS && !wait_ms; round++)
		if (MHD_run(daemon) != MHD_YES || MHD_get_timeout(daemon, &wait_ms) != MHD_YES)
			break;
	return 0;
}

static void endpoint_free(struct service *self)
{
	struct endpoint *endpoint = (struct endpoint *)self;

	MHD_stop_daemon(endpoint->daemon);
	free(endpoint->address);
	free(endpoint);
}

int metrics_serve(struct agent *agent, const char *address, struct error *err)
{
	int listener = listen_on(address, err);
	struct endpoint *endpoint;
	struct MHD_Daemon *daemon;

	if (listener < 0)
		return -1;
	daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, agent,
				  MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
				  MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S,
				  MHD_OPTION_END);
	if (!daemon)
		return fail_errno(err, "cannot start the HTTP server for metrics");
	endpoint = xcalloc(1, sizeof(*endpoint));
	endpoint->service = (struct service){ .serve = endpoint_serve, .free = endpoint_free };
	endpoint->daemon = daemon;
	endpoint->address = bound_address(listener);
	agent_add_service(agent, &endpoint->service);
	return agent_wake_on(agent, MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
			     err);
}

const char *metrics_address(const struct agent *agent)
{
	const struct endpoint *endpoint =
		(struct endpoint *)agent_find_service(agent, endpoint_free);

	return endpoint ? endpoint->address : NULL;
}
