// SPDX-License-Identifier: MIT
#include "agent/capture/tap.h"

#include <errno.h>
#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "agent/control/control.h"
#include "base/json.h"
#include "base/memory.h"
#include "linux/launch.h"

#define MAX_TAPS 8
/* What a reader may fall behind by before it loses frames. */
#define BACKLOG_BYTES (16 << 20)
#define SOCKET_BYTES (2 << 20)
#define BATCH_BYTES (128 << 10)

struct tap {
	int fd;
	u32 *interfaces; /* by port: its number in the capture plus one, or 0 */
	struct bpf_insn *filter;
	u64 frames_left, end_ps, lost_frames;
	bool ended;
	u8 *ring;
	u64 written, sent, flushed; /* bytes since the start */
};

struct taps {
	struct service service;
	int poll_fd;
	struct tap *all[MAX_TAPS];
};

static void tap_freep(struct tap **tap)
{
	if (!*tap)
		return;
	closep(&(*tap)->fd);
	free((*tap)->interfaces);
	free((*tap)->filter);
	free((*tap)->ring);
	free(*tap);
	*tap = NULL;
}

static void tap_put(struct tap *tap, const void *data, size_t bytes)
{
	size_t at = tap->written % BACKLOG_BYTES, first = min_u64(bytes, BACKLOG_BYTES - at);

	memcpy(tap->ring + at, data, first);
	memcpy(tap->ring, (const u8 *)data + first, bytes - first);
	tap->written += bytes;
}

/* False if the reader has gone. */
static bool tap_flush(struct tap *tap)
{
	tap->flushed = tap->written;
	while (tap->sent < tap->written) {
		size_t at = tap->sent % BACKLOG_BYTES;
		ssize_t bytes =
			send(tap->fd, tap->ring + at,
			     min_u64(tap->written - tap->sent, BACKLOG_BYTES - at), MSG_NOSIGNAL);

		if (bytes < 0)
			return errno == EAGAIN;
		tap->sent += bytes;
	}
	/* So that a reader who keeps up touches only the start of the ring. */
	tap->written = tap->sent = tap->flushed = 0;
	return true;
}

static void tap_end(struct tap *tap, u64 now_ps)
{
	if (!tap->ended)
		tap_put(tap, &(struct tap_record){ now_ps, tap->lost_frames },
			sizeof(struct tap_record));
	tap->ended = true;
}

static void tap_offer(struct tap *tap, const struct dp_crossing *crossing, const u8 *bytes,
		      u32 length)
{
	struct tap_record record = { crossing->time_ps, tap->lost_frames,
				     tap->interfaces[crossing->port] - 1, length,
				     crossing->inbound };

	if (!tap->interfaces[crossing->port] ||
	    (tap->filter && !bpf_filter(tap->filter, bytes, length, length)))
		return;
	/* Room is always left for the last record. */
	if (tap->written - tap->sent + length + 2 * sizeof(record) > BACKLOG_BYTES) {
		tap->lost_frames++;
		return;
	}
	tap_put(tap, &record, sizeof(record));
	tap_put(tap, bytes, length);
	if (!--tap->frames_left)
		tap_end(tap, crossing->time_ps);
	if (tap->written - tap->flushed >= BATCH_BYTES)
		tap_flush(tap);
}

static void taps_frame(struct service *self, struct agent *agent,
		       const struct dp_crossing *crossing, const u8 *bytes, u32 length)
{
	struct taps *taps = (struct taps *)self;

	for (size_t i = 0; i < MAX_TAPS && crossing->port < agent->lab->port_count; i++)
		if (taps->all[i] && !taps->all[i]->ended)
			tap_offer(taps->all[i], crossing, bytes, length);
}

static int taps_serve(struct service *self, struct agent *agent, struct error *err)
{
	struct taps *taps = (struct taps *)self;
	struct epoll_event events[MAX_TAPS];
	int count = epoll_wait(taps->poll_fd, events, MAX_TAPS, 0);

	(void)err;
	for (int i = 0; i < count; i++)
		if (events[i].events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR))
			tap_end(events[i].data.ptr, agent_now_ps(agent));
	self->wants_frames = false;
	self->due_ps = 0;
	for (struct tap **tap = taps->all; tap < taps->all + MAX_TAPS; tap++) {
		if (*tap && (*tap)->end_ps <= agent_now_ps(agent))
			tap_end(*tap, (*tap)->end_ps);
		if (*tap && (!tap_flush(*tap) || ((*tap)->ended && !(*tap)->written))) {
			epoll_ctl(taps->poll_fd, EPOLL_CTL_DEL, (*tap)->fd, NULL);
			tap_freep(tap);
		}
		if (!*tap || (*tap)->ended)
			continue;
		self->wants_frames = true;
		self->due_ps = min_u64(self->due_ps ?: NEVER_PS, (*tap)->end_ps);
	}
	return 0;
}

static int taps_finish(struct service *self, struct agent *agent, struct error *err)
{
	struct taps *taps = (struct taps *)self;

	for (size_t i = 0; i < MAX_TAPS; i++)
		if (taps->all[i])
			tap_end(taps->all[i], agent_now_ps(agent));
	return taps_serve(self, agent, err);
}

static void taps_free(struct service *self)
{
	struct taps *taps = (struct taps *)self;

	for (size_t i = 0; i < MAX_TAPS; i++)
		tap_freep(&taps->all[i]);
	closep(&taps->poll_fd);
	free(taps);
}

int taps_start(struct agent *agent, struct error *err)
{
	struct taps *taps = xcalloc(1, sizeof(*taps));

	taps->service = (struct service){ .on_time = taps_serve,
					  .on_frame = taps_frame,
					  .serve = taps_serve,
					  .finish = taps_finish,
					  .free = taps_free };
	taps->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	agent_add_service(agent, &taps->service);
	return agent_wake_on(agent, taps->poll_fd, err);
}

/* A port stands for its link, and a node for all of its links. */
static int choose_links(struct tap *tap, const struct lab *lab, const char *name, struct error *err)
{
	u32 node = lab_find_node(lab, name), first = lab_find_port(lab, name), count = 1;

	if (node != LAB_NONE) {
		first = lab->nodes[node].first_port;
		count = lab->nodes[node].port_count;
	} else if (first == LAB_NONE) {
		return refuse(err,
			      "there is no node or port '%.80s'; 'rocelab show pfc' lists them",
			      name);
	}
	for (u32 port = first; port < first + count; port++)
		tap->interfaces[port] = tap->interfaces[lab->ports[port].peer] = 1;
	return 0;
}

static int choose_interfaces(struct tap *tap, const struct control_call *call, struct error *err)
{
	const json_t *names = json_object_get(call->request, "links");
	const struct lab *lab = call->agent->lab;
	json_t *list;

	tap->interfaces = xcalloc(lab->port_count, sizeof(*tap->interfaces));
	for (size_t i = 0; i < json_array_size(names); i++)
		if (choose_links(tap, lab, json_string_value(json_array_get(names, i)) ?: "", err))
			return -1;
	list = json_list_at(call->reply, "interfaces");
	for (u32 port = 0; port < lab->port_count; port++) {

		if (json_array_size(names) && !tap->interfaces[port])
			continue;
		json_array_append_new(list,
				      json_pack("{ss ss}", "name", lab->ports[port].name, "to",
						lab->nodes[lab_peer_node(lab, port)].name));
		tap->interfaces[port] = json_array_size(list);
	}
	return 0;
}

/* The client compiles it, since that can involve looking up names. */
static int take_filter(struct tap *tap, const json_t *program, struct error *err)
{
	size_t count = json_array_size(program);

	if (!count)
		return 0;
	tap->filter = xcalloc(count, sizeof(*tap->filter));
	for (size_t i = 0; i < count; i++) {
		json_int_t constant = 0;
		int code = -1, if_true = 0, if_false = 0;

		json_unpack(json_array_get(program, i), "[iiiI]", &code, &if_true, &if_false,
			    &constant);
		tap->filter[i] = (struct bpf_insn){ code, if_true, if_false, constant };
		/* A jump backwards, as `protochain` makes, could loop for ever on some frame. */
		if (code == (BPF_JMP | BPF_JA) && tap->filter[i].k >= count)
			return refuse(err, "the filter loops; leave out protochain");
	}
	return bpf_validate(tap->filter, count) ? 0
						: refuse(err, "the filter is not a valid program");
}

static int tap_open(struct taps *taps, struct tap *tap, struct control_call *call,
		    struct error *err)
{
	struct epoll_event event = { EPOLLOUT | EPOLLRDHUP | EPOLLET, { .ptr = tap } };
	json_auto_t *envelope = json_pack("{sO}", "reply", call->reply);
	CLEANUP(freep) char *line = json_dumps(envelope, JSON_COMPACT);
	int socket_bytes = SOCKET_BYTES;

	if (!line || epoll_ctl(taps->poll_fd, EPOLL_CTL_ADD, call->connection, &event))
		return fail_errno(err, "cannot start the capture");
	tap->fd = call->connection;
	call->connection = -1;
	setsockopt(tap->fd, SOL_SOCKET, SO_SNDBUFFORCE, &socket_bytes, sizeof(socket_bytes));
	tap->ring = xcalloc(1, BACKLOG_BYTES);
	tap_put(tap, line, strlen(line));
	tap_put(tap, "\n", 1);
	return 0;
}

int request_capture(struct control_call *call, struct error *err)
{
	struct taps *taps = (struct taps *)agent_find_service(call->agent, taps_free);
	u64 duration_ps = min_u64(json_get_count(call->request, "duration_ps"), NEVER_PS - 1);
	CLEANUP(tap_freep) struct tap *tap = xcalloc(1, sizeof(*tap));
	size_t slot = 0;

	tap->fd = -1;
	if (!taps || call->connection < 0)
		return refuse(err, "a capture needs a connection to a lab that is up");
	while (slot < MAX_TAPS && taps->all[slot])
		slot++;
	if (slot == MAX_TAPS)
		return fail(err, "%d captures are running already; end one of them", MAX_TAPS);
	if (call->agent->lab->is_infiniband && json_has(call->request, "filter"))
		return refuse(
			err,
			"a capture filter speaks of Ethernet, and this fabric is InfiniBand; "
			"leave it out, and use a display filter such as infiniband.lrh.dlid == 5");
	json_set_flag(call->reply, "infiniband", call->agent->lab->is_infiniband);
	tap->frames_left = json_get_count(call->request, "count") ?: ~0ULL;
	tap->end_ps = duration_ps ? agent_now_ps(call->agent) + duration_ps : NEVER_PS;
	if (choose_interfaces(tap, call, err) ||
	    take_filter(tap, json_object_get(call->request, "filter"), err) ||
	    tap_open(taps, tap, call, err))
		return -1;
	taps->all[slot] = tap;
	tap = NULL;
	return taps_serve(&taps->service, call->agent, err);
}
