// SPDX-License-Identifier: MIT
/*
 * Any local user can connect, and any web site can make a browser do so. So the page itself holds
 * nothing, and each request needs a secret. That travels in the URL's fragment, which a browser
 * sends nowhere.
 */
#include "agent/watch/server.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "agent/control/client.h"
#include "base/json.h"
#include "base/memory.h"
#include "report/web/report.h"

#define MOST_BODY_BYTES 16384
#define MOST_CONNECTIONS 256
#define IDLE_TIMEOUT_S 10

struct watch_server {
	struct MHD_Daemon *daemon;
	char *lab, *page, *url;
	char *authorization; /* the header that a request must have */
};

struct upload {
	size_t bytes;
	char body[MOST_BODY_BYTES];
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       const char *type, const char *body)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, "Content-Type", type);
	MHD_add_response_header(response, "Cache-Control", "no-store");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "Content-Security-Policy", "frame-ancestors 'none'");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result turn_away(struct MHD_Connection *connection, unsigned int status,
				 const char *reason)
{
	return respond(connection, status, "text/plain; charset=utf-8", reason);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Another name would be a site that points at loopback. Any port will do, for tunnels. */
static bool names_loopback(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost" };

	for (size_t i = 0; host && i < ARRAY_SIZE(names); i++)
		if (strcspn(host, ":") == strlen(names[i]) &&
		    !strncmp(host, names[i], strlen(names[i])))
			return true;
	return false;
}

static bool comes_from_own_page(struct MHD_Connection *connection)
{
	const char *host = header(connection, "Host"), *origin = header(connection, "Origin");

	return names_loopback(host) &&
	       (!origin || (!strncmp(origin, "http://", 7) && !strcmp(origin + 7, host)));
}

/* Takes as long wherever the first difference is. */
static bool same_secret(const char *given, const char *secret)
{
	size_t length = strlen(secret);
	volatile char difference = 0;

	if (!given || strlen(given) != length)
		return false;
	for (size_t i = 0; i < length; i++)
		difference |= given[i] ^ secret[i];
	return !difference;
}

static bool page_may_ask(const char *request)
{
	static const char *const allowed[] = { "samples", "set",	   "pace",
					       "play",	  "traffic_start", "traffic_stop" };

	for (size_t i = 0; i < ARRAY_SIZE(allowed); i++)
		if (!strcmp(request, allowed[i]))
			return true;
	return false;
}

/* A refusal by the lab is an answer like any other, and the page shows it. */
static enum MHD_Result relay(const struct watch_server *server, struct MHD_Connection *connection,
			     const struct upload *upload)
{
	json_auto_t *request =
		json_loadb(upload->body, upload->bytes, JSON_REJECT_DUPLICATES, NULL);
	json_auto_t *answer = NULL;
	CLEANUP(freep) char *text = NULL;
	struct error err;
	json_t *reply;

	if (!page_may_ask(json_get_text(request, "request")))
		return turn_away(connection, MHD_HTTP_BAD_REQUEST, "That is not a request.\n");
	reply = control_ask(server->lab, json_incref(request), &err);
	answer = reply ? json_pack("{so}", "reply", reply) : json_pack("{ss}", "error", err.text);
	text = json_dumps(answer, JSON_COMPACT | JSON_DIGITS);
	return respond(connection, MHD_HTTP_OK, "application/json",
		       text ? text : "{\"error\": \"the lab refused that\"}");
}

static enum MHD_Result begin_request(const struct watch_server *server,
				     struct MHD_Connection *connection, const char *url,
				     const char *method, void **upload)
{
	const char *length = header(connection, "Content-Length");

	if (!comes_from_own_page(connection))
		return turn_away(connection, MHD_HTTP_FORBIDDEN,
				 "Only the page at 127.0.0.1 or localhost may ask.\n");
	if (!strcmp(method, "GET") && !strcmp(url, "/"))
		return respond(connection, MHD_HTTP_OK, "text/html; charset=utf-8", server->page);
	if (strcmp(method, "POST") != 0 || strcmp(url, "/ask") != 0)
		return turn_away(connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
	if (!same_secret(header(connection, "Authorization"), server->authorization))
		return turn_away(connection, MHD_HTTP_FORBIDDEN,
				 "Open the whole address that 'rocelab watch' printed.\n");
	if (length && strtoull(length, NULL, 10) > MOST_BODY_BYTES)
		return turn_away(connection, MHD_HTTP_BAD_REQUEST, "The request is too long.\n");
	*upload = xcalloc(1, sizeof(struct upload));
	return MHD_YES;
}

/* Called once for the headers, once for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version, const char *piece,
				  size_t *piece_bytes, void **state)
{
	struct upload *upload = *state;

	(void)version;
	if (!upload)
		return begin_request(server, connection, url, method, state);
	if (!*piece_bytes)
		return relay(server, connection, upload);
	if (*piece_bytes > MOST_BODY_BYTES - upload->bytes)
		return MHD_NO;
	memcpy(upload->body + upload->bytes, piece, *piece_bytes);
	upload->bytes += *piece_bytes;
	*piece_bytes = 0;
	return MHD_YES;
}

static void on_done(void *unused, struct MHD_Connection *connection, void **upload,
		    enum MHD_RequestTerminationCode why)
{
	(void)unused;
	(void)connection;
	(void)why;
	free(*upload);
}

static char *make_page(void)
{
	char *page;
	size_t bytes;
	FILE *out = xmemstream(&page, &bytes);

	report_write_live(out);
	fclose(out);
	return page;
}

static int listen_on(struct watch_server *server, u16 port, struct error *err)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	CLEANUP(freep) char *token = NULL;
	u64 secret[2];

	if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
		return fail_errno(err, "cannot draw a secret");
	token = xasprintf("%016llx%016llx", secret[0], secret[1]);
	server->authorization = xasprintf("Bearer %s", token);
	server->daemon =
		MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, port, NULL, NULL, on_request, server,
				 MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_NOTIFY_COMPLETED,
				 on_done, NULL, MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
				 MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, MHD_OPTION_END);
	if (!server->daemon)
		return fail(err, "cannot listen on 127.0.0.1:%u; choose another --port, or none",
			    port);
	server->url = xasprintf(
		"http://127.0.0.1:%u/#%s",
		MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port, token);
	return 0;
}

struct watch_server *watch_server_start(const char *lab, u16 port, struct error *err)
{
	struct watch_server *server = xcalloc(1, sizeof(*server));

	server->lab = xstrdup(lab);
	server->page = make_page();
	if (listen_on(server, port, err))
		watch_server_freep(&server);
	return server;
}

const char *watch_server_url(const struct watch_server *server)
{
	return server->url;
}

void watch_server_freep(struct watch_server **handle)
{
	struct watch_server *server = *handle;

	if (!server)
		return;
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	free(server->lab);
	free(server->page);
	free(server->url);
	free(server->authorization);
	free(server);
	*handle = NULL;
}
