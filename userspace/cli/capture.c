// SPDX-License-Identifier: MIT
#include <errno.h>
#include <pcap/pcap.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/capture/pcapng.h"
#include "agent/capture/tap.h"
#include "agent/control/client.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "cli/cli.h"

#define READ_BYTES (1 << 20)

struct capture {
	FILE *out;
	bool infiniband;
	u64 frames, lost_frames;
	bool complete; /* the agent has sent its last record */
};

/* For the signal handler. */
static int connection = -1;

static void ask_for_end(int number)
{
	(void)number;
	shutdown(connection, SHUT_WR);
}

/* The first Ctrl-C ends the capture in good order, and a second ends this process. */
static void catch_signals(void)
{
	const struct sigaction action = { .sa_handler = ask_for_end,
					  .sa_flags = SA_RESTART | SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

static int add_filter(json_t *request, const char *expression, struct error *err)
{
	pcap_t *pcap = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
	struct bpf_program program;
	json_t *list;

	if (!pcap)
		return fail_errno(err, "cannot compile the filter");
	if (pcap_compile(pcap, &program, expression, 1, PCAP_NETMASK_UNKNOWN)) {
		refuse(err, "the filter '%s': %s; see pcap-filter(7)", expression,
		       pcap_geterr(pcap));
		pcap_close(pcap);
		return -1;
	}
	list = json_array();
	for (const struct bpf_insn *at = program.bf_insns; at < program.bf_insns + program.bf_len;
	     at++)
		json_array_append_new(
			list, json_pack("[iiiI]", at->code, at->jt, at->jf, (json_int_t)at->k));
	json_object_set_new(request, "filter", list);
	pcap_freecode(&program);
	pcap_close(pcap);
	return 0;
}

static int add_bound(json_t *request, const char *key, const char *text,
		     int (*parse)(const char *, u64 *, struct error *), struct error *err)
{
	u64 value;

	if (!text)
		return 0;
	if (parse(text, &value, err))
		return -1;
	if (!value)
		return refuse(err, "a capture of '%s' would be empty; give more", text);
	json_set_count(request, key, min_u64(value, INT64_MAX));
	return 0;
}

static json_t *make_request(const struct cli_args *args, struct error *err)
{
	json_auto_t *request = json_pack("{ss s[]}", "request", "capture", "links");
	const char *filter = cli_value(args, "filter");

	for (char **name = cli_operands(args).items; *name; name++)
		json_array_append_new(json_object_get(request, "links"),
				      json_string(*name) ?: json_null());
	if ((filter && add_filter(request, filter, err)) ||
	    add_bound(request, "count", cli_value(args, "count"), parse_count, err) ||
	    add_bound(request, "duration_ps", cli_value(args, "duration"), parse_time, err))
		return NULL;
	return json_incref(request);
}

static void write_preamble(FILE *out, const json_t *interfaces, bool infiniband)
{
	pcapng_write_header(out);
	for (size_t i = 0; i < json_array_size(interfaces); i++) {
		const json_t *interface = json_array_get(interfaces, i);

		pcapng_write_interface(out, json_get_text(interface, "name"),
				       json_get_text(interface, "to"), infiniband);
	}
}

/* Gives the number of bytes that were whole records. */
static size_t write_records(struct capture *capture, const u8 *data, size_t bytes)
{
	struct tap_record record;
	size_t at = 0;

	for (; bytes - at >= sizeof(record); at += sizeof(record) + record.bytes) {
		memcpy(&record, data + at, sizeof(record));
		if (bytes - at - sizeof(record) < record.bytes)
			break;
		if (record.lost_frames && !capture->lost_frames)
			notice("the reader is too slow, and frames are being lost");
		capture->lost_frames = record.lost_frames;
		capture->complete = !record.bytes;
		if (capture->complete)
			break;
		capture->frames++;
		pcapng_write_frame(capture->out, record.interface, record.inbound, record.time_ps,
				   data + at + sizeof(record), record.bytes, capture->infiniband);
	}
	return at;
}

/* Fails, with errno set, if the output cannot be written. */
static int copy_frames(struct capture *capture)
{
	CLEANUP(freep) u8 *buffer = xcalloc(1, READ_BYTES);
	size_t held = 0, used;

	while (!fflush(capture->out) && !ferror(capture->out)) {
		ssize_t bytes;

		if (capture->complete)
			return 0;
		bytes = recv(connection, buffer + held, READ_BYTES - held, 0);
		if (bytes < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		if (bytes <= 0)
			return 0;
		held += bytes;
		used = write_records(capture, buffer, held);
		held -= used;
		memmove(buffer, buffer + used, held);
	}
	return -1;
}

static int record_to(struct file_draft *draft, const json_t *reply, struct error *err)
{
	struct capture capture = { draft->stream ?: stdout, json_has(reply, "infiniband") };
	const json_t *interfaces = json_object_get(reply, "interfaces");

	write_preamble(capture.out, interfaces, capture.infiniband);
	notice("capturing on %zu ports; Ctrl-C ends it", json_array_size(interfaces));
	if (copy_frames(&capture)) {
		if (errno != EPIPE)
			return fail_errno(err, "cannot write the capture");
		notice("the reader has gone, after %llu frames and %llu lost", capture.frames,
		       capture.lost_frames);
		/* Closing Wireshark is a normal end, and there is nobody left to flush to. */
		_exit(STATUS_OK);
	}
	if (draft->stream && file_commit(draft, err))
		return -1;
	if (!capture.complete)
		return fail(
			err,
			"the agent went away; %llu frames were captured, and at least %llu lost",
			capture.frames, capture.lost_frames);
	notice("%llu frames captured, %llu lost", capture.frames, capture.lost_frames);
	return STATUS_OK;
}

static int run_capture(const struct cli_args *args, struct error *err)
{
	const char *path = cli_value(args, "write");
	CLEANUP(file_abort) struct file_draft draft = { 0 };
	json_auto_t *request = make_request(args, err), *reply = NULL;
	bool to_file = path && strcmp(path, "-") != 0;

	if (!request || (to_file && file_begin(&draft, path, err)))
		return -1;
	if (!to_file && isatty(STDOUT_FILENO))
		return refuse(err, "a capture is not text; give -w FILE, or pipe it into "
				   "'wireshark -k -i -'");
	connection = control_send(cli_value(args, "lab"), json_incref(request), err);
	reply = connection < 0 ? NULL : control_receive(connection, err);
	if (!reply)
		return -1;
	catch_signals();
	return record_to(&draft, reply, err);
}

static const struct cli_option capture_options[] = {
	{ "write", 'w', "FILE", "save to a file instead of standard output" },
	{ "filter", 'f', "EXPRESSION", "keep only the frames that match a pcap filter" },
	{ "count", 'c', "N", "end after this many frames" },
	{ "duration", 'd', "TIME", "end after this much fabric time, such as 500us" },
	CLI_OPTION_LAB,
	{ 0 },
};

const struct cli_command capture_command = {
	.name = "capture",
	.operands = "[PORT|NODE]...",
	.summary = "Record the frames on links of a running lab, as pcapng in fabric time",
	.details =
		"A port stands for both directions of its link, and a node for all of its links.\n"
		"With neither, every link is recorded. The fabric never waits for a slow reader:\n"
		"frames that could not be kept are counted and reported.",
	.examples = "sudo rocelab capture h1 | wireshark -k -i -\n"
		    "sudo rocelab capture leaf1-p1 -f 'ether proto 0x8808' -c 100 -w pauses.pcapng",
	.options = capture_options,
	.max_operands = -1,
	.run = run_capture,
};
