// SPDX-License-Identifier: MIT
/* The parser and the renderer against frames that others made. Skipped where those are absent. */
#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "packet/parse.h"
#include "packet/render.h"
#include "support/frames.h"
#include "support/rig.h"

#include "support/lab_text.h"

#define DATA "../shared/data/"
#define TWO_HOSTS "topology: {kind: star, hosts: 2}\nhosts: {all: {kind: linux}}\nmtu: 4096"
#define ALL_CAPTURES "mergecap -a -F pcap -w - " DATA "soft-roce/*.pcap"

enum field {
	FIELD_OPCODE,
	FIELD_QP,
	FIELD_PSN,
	FIELD_ACK_REQUEST,
	FIELD_PAD,
	FIELD_TOS, /* only one of these two is there */
	FIELD_CLASS,
	FIELDS
};

#define TSHARK                                                                                     \
	"tshark -nr - -T fields -E occurrence=f -e infiniband.bth.opcode "                         \
	"-e infiniband.bth.destqp -e infiniband.bth.psn -e infiniband.bth.a "                      \
	"-e infiniband.bth.padcnt -e ip.dsfield -e ipv6.tclass 2>/dev/null"

static void skip_without(const char *path)
{
	if (!access(path, R_OK))
		return;
	print_message("needs the outside reference file %s\n", path);
	skip();
}

/* The file has a line that starts with the frame's letter and a colon, and then one of hex. */
static struct frame known_answer(char letter)
{
	FILE *file;
	char line[1024];

	skip_without(DATA "icrc-frames.txt");
	file = fopen(DATA "icrc-frames.txt", "r");
	while (fgets(line, sizeof(line), file) && (line[0] != letter || line[1] != ':'))
		;
	assert_non_null(fgets(line, sizeof(line), file));
	fclose(file);
	return frame_from_hex(line, 0);
}

static void the_tests_own_icrc_gives_the_known_answers(void **state)
{
	(void)state;
	for (const char *letter = "ADEF"; *letter; letter++) {
		struct frame frame = known_answer(*letter);

		assert_true(frame_icrc_is_valid(frame.bytes, frame.length));
		frame.bytes[frame.length - 5] ^= 1;
		assert_false(frame_icrc_is_valid(frame.bytes, frame.length));
	}
}

static void a_connectx_cnp_is_rebuilt_from_its_fields(void **state)
{
	const struct frame known = known_answer('A');
	CLEANUP(rig_freep) struct rig *rig = rig_new(TWO_HOSTS);

	(void)state;
	bound_tables = *rig->fabric->tables;
	memcpy(head_at(1)->bytes, known.bytes, known.length);
	frame_parse(1, 1, known.length, MAX_FRAME_BYTES);
	frame_at(1)->flags = FRAME_BUILT;
	frame_render(1, 1, 0);
	assert_memory_equal(head_at(1)->bytes + 12, known.bytes + 12, known.length - 12 - 4);
	assert_memory_equal(&frame_at(1)->trailer, known.bytes + known.length - 4, 4);
}

static void the_icrc_is_right_at_every_payload_length(void **state)
{
	CLEANUP(rig_freep) struct rig *rig = rig_new(TWO_HOSTS);

	(void)state;
	bound_tables = *rig->fabric->tables;
	for (u32 bytes = ROCE_FRAME_OVERHEAD_BYTES; bytes <= MAX_FRAME_BYTES; bytes += 4) {
		struct frame frame = { bytes };

		*frame_at(1) = (struct dp_frame){ .flags = FRAME_BUILT,
						  .packet = { bytes, .opcode = OP_WRITE_MIDDLE,
							      .ip_offset = ETH_BYTES } };
		frame_render(1, 1, 0);
		memcpy(frame.bytes, head_at(1)->bytes, HEAD_BYTES);
		memcpy(frame.bytes + bytes - 4, &frame_at(1)->trailer, 4);
		assert_true(frame_icrc_is_valid(frame.bytes, bytes));
	}
}

static void compare_with_tshark(const struct rig_frame *sent, char *line)
{
	const struct dp_packet *packet = &sent->packet;
	u32 fields[FIELDS];

	assert_int_equal(packet->kind, line[0] == '\t' ? PACKET_IP : PACKET_ROCE);
	for (int i = 0; i < FIELDS; i++) {
		const char *field = strsep(&line, "\t");

		assert_non_null(field);
		fields[i] =
			field[0] == 'T' ? 1 : strtoul(field, NULL, 0); /* "True", in newer ones */
	}
	assert_int_equal(packet->opcode, fields[FIELD_OPCODE]);
	assert_int_equal(packet->dest_qp, fields[FIELD_QP]);
	assert_int_equal(packet->psn, fields[FIELD_PSN]);
	assert_int_equal(!!(packet->flags & PACKET_ACK_REQUEST), fields[FIELD_ACK_REQUEST]);
	assert_int_equal(packet->flags & PACKET_PAD_MASK, fields[FIELD_PAD]);
	assert_int_equal(packet->tos, fields[FIELD_TOS] + fields[FIELD_CLASS]);
	assert_int_equal(sent->priority, packet->tos >> 5);
	assert_true(packet->kind != PACKET_ROCE || frame_icrc_is_valid(sent->bytes, sent->length));
}

/* The captures' hosts have the addresses of our h1 and h2. */
static void soft_roce_is_classified_as_tshark_decodes_it(void **state)
{
	struct pcap_pkthdr *header;
	char line[PCAP_ERRBUF_SIZE];
	FILE *frames, *decoded;
	const u8 *bytes;
	struct rig *rig;
	pcap_t *pcap;
	u32 count = 0;

	(void)state;
	skip_without(DATA "soft-roce");
	rig = rig_new(TWO_HOSTS);
	frames = popen(ALL_CAPTURES, "r");	       /* NOLINT(cert-env33-c): fixed text */
	decoded = popen(ALL_CAPTURES "|" TSHARK, "r"); /* NOLINT(cert-env33-c) */
	pcap = pcap_fopen_offline(fdopen(dup(fileno(frames)), "r"), line);
	assert_non_null(pcap);
	for (; pcap_next_ex(pcap, &header, &bytes) == 1; count++) {
		u32 from = bytes[bytes[13] == 0xdd ? 14 + 8 + 3 : 14 + 12 + 2] - 1;

		rig_forget(rig);
		rig_send(rig, from, bytes, header->caplen);
		rig_run(rig, 20 * PS_PER_US);
		assert_non_null(fgets(line, sizeof(line), decoded));
		assert_non_null(rig_received(rig, !from, 0));
		compare_with_tshark(rig_received(rig, !from, 0), line);
	}
	assert_true(count > 300);
	assert_int_equal(rig->fabric->tables->nics[1].counters.np_ecn_marked_roce_packets, 40);
	pcap_close(pcap);
	assert_int_equal(pclose(frames) | pclose(decoded), 0);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tests_own_icrc_gives_the_known_answers),
		cmocka_unit_test(a_connectx_cnp_is_rebuilt_from_its_fields),
		cmocka_unit_test(the_icrc_is_right_at_every_payload_length),
		cmocka_unit_test(soft_roce_is_classified_as_tshark_decodes_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
