// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "support/lab_text.h"

typedef int parser(const char *text, u64 *value, struct error *err);

static void quantities_are_read_as_people_write_them(void **state)
{
	(void)state;
	static const struct {
		parser *parse;
		const char *text;
		u64 value;
	} rows[] = {
		{ parse_bytes, "400KB", 400000 },
		{ parse_bytes, "400 kB ", 400000 },
		{ parse_bytes, "1.5KiB", 1536 },
		{ parse_bytes, "32MiB", 32 << 20 },
		{ parse_bytes, "256 kbytes", 256000 },
		{ parse_bytes, "0", 0 },
		{ parse_rate, "100G", 100000000000 },
		{ parse_rate, "100 Gb/s", 100000000000 },
		{ parse_rate, "100gbps", 100000000000 },
		{ parse_rate, "100GbE", 100000000000 },
		{ parse_rate, "12.8Tbps", 12800000000000 },
		{ parse_rate, "2.5e3Mbit/s", 2500000000 },
		{ parse_time, "1\u00b5s", 1000000 },
		{ parse_time, "1\u00a0\u03bcs", 1000000 },
		{ parse_time, "0.1us", 100000 },
		{ parse_time, "67.108864ms", 4096000ULL << 14 },
		{ parse_length, "2.5m", 2500 },
		{ parse_count, "18446744073709551615", ~0ULL },
		{ parse_count, "1000.000", 1000 },
		{ parse_count, "900.000000", 900 },
		{ parse_count, "1.000e3", 1000 },
		{ parse_count, "0.000", 0 },
		{ parse_rate, "3.125Gbps", 3125000000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct error err;
		u64 value;

		if (rows[i].parse(rows[i].text, &value, &err))
			fail_msg("%s", err.text);
		assert_int_equal(value, rows[i].value);
	}
}

static void unclear_quantities_are_refused_with_the_cause(void **state)
{
	(void)state;
	static const struct {
		parser *parse;
		const char *text, *cause;
	} rows[] = {
		{ parse_bytes, "400Kb", "small b means bits" },
		{ parse_bytes, "32M", "decimal" },
		{ parse_bytes, "400", "no unit" },
		{ parse_bytes, "1,5MB", "comma" },
		{ parse_bytes, "-1KB", "negative" },
		{ parse_bytes, "1.5B", "finer" },
		{ parse_bytes, "1e20B", "too large" },
		{ parse_bytes, "", "not a size" },
		{ parse_rate, "10GB/s", "capital B" },
		{ parse_rate, "100", "no unit" },
		{ parse_time, "1m", "ms or min" },
		{ parse_time, "5KB", "unknown unit" },
		{ parse_time, "0.0001ns", "finer" },
		{ parse_count, "1.5", "whole number" },
		{ parse_count, "900.000", "decimals or thousands" },
		{ parse_count, "1.024", "decimals or thousands" },
		{ parse_count, "1.000.000", "decimals or thousands" },
		{ parse_bytes, "900.000 B", "decimals or thousands" },
		{ parse_bytes, "1.000.000KB", "decimals or thousands" },
		{ parse_rate, "10.000bps", "decimals or thousands" },
		{ parse_count, "18446744073709551616", "too large" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct error err;
		u64 value = 7;

		assert_int_equal(rows[i].parse(rows[i].text, &value, &err), -1);
		lab_text_assert_message(&err, rows[i].cause);
		assert_int_equal(value, 7);
	}
}

static void a_share_has_three_spellings(void **state)
{
	(void)state;
	static const char *const fifths[] = { "20%", "20 %", "0.2", ".2", "1/5", "2e-1" };
	static const char *const unclear[] = { "1", "20", "101%", "1/0", "nan", "3/2" };
	struct error err;
	double share;

	for (size_t i = 0; i < ARRAY_SIZE(fifths); i++) {
		assert_int_equal(parse_share(fifths[i], &share, &err), 0);
		assert_true(share == 0.2);
	}
	for (size_t i = 0; i < ARRAY_SIZE(unclear); i++)
		assert_int_equal(parse_share(unclear[i], &share, &err), -1);
}

static void what_is_spelled_reads_back_exactly(void **state)
{
	(void)state;
	u64 seed = 1;

	for (int i = 0; i < 2000; i++) {
		u64 value = (random_next(&seed) >> (10 + i % 54)) * (i % 3 ? 1000 : 1024), back[3];
		double share = (random_next(&seed) >> 11) / 0x1p53, share_back;
		struct error err;

		assert_int_equal(parse_bytes(spell_bytes(value).text, &back[0], &err), 0);
		assert_int_equal(parse_rate(spell_rate(value).text, &back[1], &err), 0);
		assert_int_equal(parse_time(spell_time(value).text, &back[2], &err), 0);
		assert_true(back[0] == value && back[1] == value && back[2] == value);
		assert_int_equal(parse_share(spell_share(share).text, &share_back, &err), 0);
		assert_true(share_back == share);
	}
	assert_string_equal(spell_bytes(32 << 20).text, "32MiB");
	assert_string_equal(spell_bytes(3200000).text, "3200KB");
	assert_string_equal(spell_time(1500000).text, "1500ns");
	assert_string_equal(spell_share(0.07).text, "7%");
}

static void formatting_rounds_to_three_digits(void **state)
{
	(void)state;
	assert_string_equal(format_bytes(1638400).text, "1.64 MB");
	assert_string_equal(format_bytes(999999).text, "1 MB");
	assert_string_equal(format_rate(100000000000).text, "100 Gb/s");
	assert_string_equal(format_time(6912000000).text, "6.91 ms");
	assert_string_equal(format_time(3600 * PS_PER_S).text, "3600 s");
}

#define BYTES(literal) literal, sizeof(literal) - 1

static void every_way_of_saving_gives_the_same_text(void **state)
{
	(void)state;
	static const struct {
		const char *bytes;
		size_t count;
	} saved[] = {
		{ BYTES("x\n\xc2\xb5\xf0\x9f\x98\x80") },
		{ BYTES("\xef\xbb\xbfx\r\n\xc2\xb5\xf0\x9f\x98\x80") },
		{ BYTES("x\r\xc2\xb5\xf0\x9f\x98\x80") },
		{ BYTES("\xff\xfex\0\r\0\n\0\xb5\0\x3d\xd8\x00\xde") },
		{ BYTES("\xfe\xff\0x\0\n\0\xb5\xd8\x3d\xde\x00") },
		{ BYTES("x\0\n\0\xb5\0\x3d\xd8\x00\xde") },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(saved); i++) {
		CLEANUP(freep) char *text = text_decode(saved[i].bytes, saved[i].count, "f", &err);

		assert_non_null(text);
		assert_string_equal(text, saved[0].bytes);
	}
	assert_null(text_decode(BYTES("ok\n1\xb5s"), "latin1", &err));
	lab_text_assert_message(&err, "latin1:2: this is not UTF-8");
	assert_null(text_decode(BYTES("\xff\xfex\0\x3d\xd8"), "cut short", &err));
	assert_null(text_decode(BYTES("ok\r\n\r\nx\0y"), "binary", &err));
	lab_text_assert_message(&err, "binary:3: this is not UTF-8");
	assert_null(text_decode(BYTES("\xed\xa0\xbd"), "half a pair", &err));
	assert_null(text_decode(BYTES("\xc0\xaf"), "overlong", &err));
	assert_null(text_decode(BYTES("\xf4\x90\x80\x80"), "beyond Unicode", &err));
	assert_null(text_load("/dev/zero", 1024, &err));
	lab_text_assert_message(&err, "larger than the limit of 1KiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantities_are_read_as_people_write_them),
		cmocka_unit_test(unclear_quantities_are_refused_with_the_cause),
		cmocka_unit_test(a_share_has_three_spellings),
		cmocka_unit_test(what_is_spelled_reads_back_exactly),
		cmocka_unit_test(formatting_rounds_to_three_digits),
		cmocka_unit_test(every_way_of_saving_gives_the_same_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
