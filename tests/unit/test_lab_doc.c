// SPDX-License-Identifier: MIT
/* The file as a tree: syntax, assignments, writing, and the schema. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "lab/keys/spec.h"
#include "support/lab_text.h"

#define RICH_LAB                                                                                   \
	LEAF_SPINE_2X2                                                                             \
	"name: \"a: \\\"b\\\" #\\n\\u00b5\"\n"                                                     \
	"description: 'null'\n"                                                                    \
	"links: {leaf1/spine2: {speed: 40G, cable: 7m, loss: 0.07%}}\n"                            \
	"switch: {watchdog: on, dscp_map: {3..4: 4}, buffer: {lossy: {pool: 1MB}},\n"              \
	"  priorities: {0: {ecn: off}, 4: {ecn: {kmin: 1KB}, buffer: {static: 9KB}}}}\n"           \
	"ports: {leaf1-p2: {pfc: {priorities: [3, 4]}, ecn: {kmin: 2KB}}}\n"                       \
	"hosts: {h1: {kind: linux}, h2: {nic: {dcqcn: {preset: paper}, window: 9}}}\n"             \
	"routes: [{node: leaf1, to: 'fd00::/16', via: spine1}]\n"

static void syntax_errors_name_the_line_and_cause(void **state)
{
	(void)state;
	LAB_TEXT_REFUSED("test.yaml:3: duplicate key 'mtu', first given at test.yaml:2",
			 STAR_OF_4 "mtu: 256\nmtu: 512\n");
	LAB_TEXT_REFUSED("test.yaml:3: a tab is used as indent", STAR_OF_4 "link:\n\tspeed: 1G\n");
	LAB_TEXT_REFUSED("test.yaml:3: a second YAML document", STAR_OF_4 "---\n" STAR_OF_4);
	LAB_TEXT_REFUSED("starts on line 2", STAR_OF_4 "link: {speed: 1G\nmtu: 256\n");
	LAB_TEXT_REFUSED("needs a space after its colon", STAR_OF_4 "link: {speed:1G}");
	LAB_TEXT_REFUSED("no finished anchor", STAR_OF_4 "link: &a {speed: *a}");
	LAB_TEXT_REFUSED("zero character", STAR_OF_4 "name: \"a\\0b\"");
	LAB_TEXT_REFUSED("tag !include", STAR_OF_4 "link: !include other.yaml");
	LAB_TEXT_REFUSED("the file is empty", "# nothing\n");
	LAB_TEXT_REFUSED("'topology' is missing", "mtu: 1024\n");
	LAB_TEXT_REFUSED("newer rocelab", "new_key: 1\nformat: 2\n");
}

static void bad_keys_and_values_name_the_line_and_remedy(void **state)
{
	(void)state;
	LAB_TEXT_REFUSED("test.yaml:3: switch.ecn: unknown key 'kmni'; did you mean 'kmin'?",
			 STAR_OF_4 "switch:\n  ecn: {kmni: 1KB}");
	LAB_TEXT_REFUSED("test.yaml:2: switch.ecn.pmax: '1' is ambiguous",
			 STAR_OF_4 "switch: {ecn: {pmax: 1}}");
	LAB_TEXT_REFUSED("must be from 1Mbps to 12800Gbps", STAR_OF_4 "link: {speed: 13T}");
	LAB_TEXT_REFUSED("did you mean 'leaf-spine'?", "topology: {kind: leaf_spine}");
	LAB_TEXT_REFUSED("link.speed: has no value", STAR_OF_4 "link:\n  speed:\n");
	LAB_TEXT_REFUSED("'delay' and 'cable' are alternatives",
			 STAR_OF_4 "link: {delay: 1us, cable: 3m}");
	LAB_TEXT_REFUSED("tenants=off: this is a map, and cannot be switched off; null removes it",
			 STAR_OF_4, "tenants=off");
	LAB_TEXT_REFUSED("test.yaml:2: traffic: this is a list, and cannot be switched off; remove",
			 STAR_OF_4 "traffic: off");
	LAB_TEXT_REFUSED("or a map, not '127.0.0.1:6343'; the map's keys are collector, rate,",
			 STAR_OF_4, "sflow=127.0.0.1:6343");
	LAB_TEXT_REFUSED("with a space after each colon", STAR_OF_4 "link:\n  speed:1G");
	LAB_TEXT_REFUSED("unknown preset 'x'", STAR_OF_4 "switch: {preset: x}");
	LAB_TEXT_REFUSED("unknown key '?[2J'", STAR_OF_4 "\"\\e[2J\": 1");
	LAB_TEXT_REFUSED("switch.ecn.kmin=4Kb: '4Kb' is ambiguous", STAR_OF_4,
			 "switch.ecn.kmin=4Kb");
}

static void other_spellings_give_the_same_lab(void **state)
{
	(void)state;
	CLEANUP(lab_freep)
	struct lab *clean = LAB_TEXT(STAR_OF_4 "link: {speed: 40Gbps, delay: 2us}\n"
					       "links: {h1: {speed: 10Gbps, delay: 2us}}\n"
					       "switch: {ecn: {pmax: 50%}}");
	CLEANUP(lab_freep)
	struct lab *untidy = LAB_TEXT("\xef\xbb\xbf---\r\n" STAR_OF_4 "nic:  # none\r\n"
				      "link: &wire {speed: 40 Gb/s, cable: 400m}  \r\n"
				      "links: {h1: {<<: *wire, speed: 10g}}\r\n"
				      "switch: {\"ecn\": {\"pmax\": 0.5}, pfc: true}\r\n---\r\n");

	assert_true(lab_text_same(clean, untidy));
}

static void assert_lookup(const struct doc *doc, const char *path, const char *expected)
{
	CLEANUP(freep) char *found = doc_lookup(doc, path);

	assert_string_equal(found ? found : "absent", expected);
}

static void assignments_edit_one_place(void **state)
{
	(void)state;
	static const char text[] = "a: &x {delay: 1us}\nb: *x\necn: {kmin: 1KB}\npfc: off\n";
	static const struct {
		const char *assignment, *path, *result;
	} steps[] = {
		{ "a.cable=3m", "a", "{cable: 3m}" },
		{ "c.d.e=[1, 2]", "b", "{delay: 1us}" },
		{ "c.d.e.2=3", "c", "{d: {e: [1, 2, 3]}}" },
		{ "c.d.e=null", "c", "absent" },
		{ "traffic.0.size=1MB", "traffic", "[{size: 1MB}]" },
		{ "hosts.h1..h4.kind=linux", "hosts", "{h1..h4: {kind: linux}}" },
		{ "pfc.quanta=9", "pfc", "{quanta: 9}" },
		{ "ecn=off", "ecn", "off" },
		{ "ecn=on", "ecn", "{kmin: 1KB}" },
		{ "set={x.y: 1}", "set.x.y", "1" },
	};
	static const char *const bad[] = { "a",	  "a=",		 "a=#1",
					   "=1",  "a.=1",	 "traffic.2.size=1MB",
					   "a={", "b.delay.x=1", "nothing=null" };
	struct error err;
	CLEANUP(doc_freep) struct doc *doc = doc_parse(text, strlen(text), "test.yaml", &err);
	CLEANUP(doc_freep) struct doc *before = doc_clone(doc);

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		assert_int_equal(doc_assign(doc, steps[i].assignment, &err), 0);
		assert_lookup(doc, steps[i].path, steps[i].result);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(doc_assign(doc, bad[i], &err), -1);
		lab_text_assert_message(&err, bad[i]);
	}
	assert_lookup(doc, "traffic", "[{size: 1MB}]");
	assert_lookup(before, "a", "{delay: 1us}");
}

static struct lab *write_and_load(const struct doc *doc)
{
	CLEANUP(freep) char *text = NULL;
	struct error err;
	size_t bytes;
	FILE *out = open_memstream(&text, &bytes);

	assert_int_equal(doc_write(doc, out, &err), 0);
	fclose(out);
	return LAB_TEXT(text);
}

static void a_written_lab_loads_back(void **state)
{
	(void)state;
	CLEANUP(lab_freep) struct lab *lab = LAB_TEXT(RICH_LAB);
	CLEANUP(lab_freep) struct lab *back = write_and_load(lab->doc);

	assert_string_equal(back->name, "a: \"b\" #\n\u00b5");
	assert_string_equal(back->description, "null");
	assert_true(lab_text_same(lab, back));
}

static void effective_settings_load_back_to_the_same_ports(void **state)
{
	(void)state;
	CLEANUP(lab_freep) struct lab *lab = LAB_TEXT(RICH_LAB);
	json_t *json = lab_effective_json(lab, LAB_NONE);
	struct error err;
	CLEANUP(doc_freep) struct doc *doc = doc_from_json(json, "effective", &err);
	CLEANUP(lab_freep) struct lab *back = write_and_load(doc);

	json_decref(json);
	assert_true(lab_text_same(lab, back));
	assert_memory_equal(&lab->nodes[1].nic.dcqcn.rpg_time_reset_ps,
			    &back->nodes[1].nic.dcqcn.rpg_time_reset_ps, sizeof(u64));
	for (u32 i = 0; i < lab->port_count * PRIORITIES; i++) {
		const struct class_settings *a = &lab->ports[i / 8].settings.classes[i % 8];
		const struct class_settings *b = &back->ports[i / 8].settings.classes[i % 8];

		assert_true(a->lossless == b->lossless && a->ecn.enabled == b->ecn.enabled);
		assert_true(!a->ecn.enabled || a->ecn.kmin_bytes == b->ecn.kmin_bytes);
		assert_true(a->buffer.alpha == b->buffer.alpha);
		assert_int_equal(a->buffer.static_bytes, b->buffer.static_bytes);
		assert_int_equal(a->buffer.headroom_bytes, b->buffer.headroom_bytes);
	}
}

/* The map that a schema describes, looking through lists, overrides and on/off. */
static json_t *properties_of(json_t *schema)
{
	json_t *choices = json_object_get(schema, "anyOf");

	if (!json_is_object(schema))
		return NULL;
	if (json_object_get(schema, "properties"))
		return json_object_get(schema, "properties");
	if (choices)
		return properties_of(json_array_get(choices, 1));
	return properties_of(json_object_get(
		schema, json_object_get(schema, "items") ? "items" : "additionalProperties"));
}

static u32 check_documented(json_t *schema, const char *manual)
{
	json_t *properties = properties_of(schema), *property;
	const char *key;
	u32 count = 0;

	json_object_foreach(properties, key, property) {
		CLEANUP(freep) char *alone = xasprintf("`%s`", key);
		CLEANUP(freep) char *dotted = xasprintf(".%s`", key);

		if (!strstr(manual, alone) && !strstr(manual, dotted))
			fail_msg("the manual does not mention %s", alone);
		count += 1 + check_documented(property, manual);
	}
	return count;
}

static void the_manual_names_every_key_of_the_schema(void **state)
{
	(void)state;
	CLEANUP(freep) char *manual = xstrdup("");
	json_t *schema = lab_schema_json();
	struct error err;
	glob_t pages;

	/* The lab file's page leaves some families of keys to the others. */
	assert_int_equal(glob("docs/*.md", 0, NULL, &pages), 0);
	for (size_t i = 0; i < pages.gl_pathc; i++) {
		CLEANUP(freep) char *page = text_load(pages.gl_pathv[i], 1 << 20, &err);
		CLEANUP(freep) char *before = manual;

		assert_non_null(page);
		manual = xasprintf("%s%s", before, page);
	}
	globfree(&pages);
	assert_true(check_documented(schema, manual) > 200);
	json_decref(schema);
}

static void check_members(const struct key *keys, u32 *count)
{
	for (const struct key *key = keys; key->name; key++) {
		bool is_real = key->type == KEY_NUMBER || key->type == KEY_SHARE;
		u64 most = key->type == KEY_PRIORITIES ? BIT(PRIORITIES) - 1 : key->max;

		if (key->keys || !key->kept_bytes)
			continue;
		for (const struct word *word = key->words; word && word->text; word++)
			most = word->value == DERIVED ? most : max_u64(most, word->value);
		if (key->type >= KEY_TEXT || (is_real ? key->kept_bytes < sizeof(double)
						      : key->kept_bytes > sizeof(u64) || !most ||
								(key->kept_bytes < sizeof(u64) &&
								 most >> 8 * key->kept_bytes)))
			fail_msg("'%s' does not fit the C type of its member", key->name);
		++*count;
	}
}

static void every_value_in_range_fits_its_member(void **state)
{
	(void)state;
	u32 count = 0;

#define CHECK_MAP(map, ...) check_members(map##_keys, &count);
	FOR_EACH_MAP(CHECK_MAP)
	assert_true(count > 70);
}

static u32 check_defaults(json_t *schema, const char *path, const struct lab *plain)
{
	json_t *properties = properties_of(schema), *property;
	const char *key;
	u32 count = 0;

	json_object_foreach(properties, key, property) {
		const char *fallback = json_string_value(json_object_get(property, "default"));
		CLEANUP(freep) char *inner = xasprintf("%s.%s", path, key);

		if (fallback) {
			CLEANUP(freep) char *assignment = xasprintf("%s=%s", inner, fallback);
			CLEANUP(lab_freep) struct lab *lab = LAB_TEXT(STAR_OF_4, assignment);

			if (!lab_text_same(plain, lab))
				fail_msg("%s changes the lab", assignment);
			count++;
		}
		if (strcmp(key, "priorities") != 0 && !(fallback && !strcmp(fallback, "off")))
			count += check_defaults(property, inner, plain);
	}
	return count;
}

static void the_schemas_defaults_are_the_loaders(void **state)
{
	(void)state;
	static const char *const blocks[] = { "link", "switch", "nic" };
	CLEANUP(lab_freep) struct lab *plain = LAB_TEXT(STAR_OF_4);
	json_t *schema = lab_schema_json();

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		assert_true(check_defaults(json_object_get(properties_of(schema), blocks[i]),
					   blocks[i], plain) >= 5);
	json_decref(schema);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(syntax_errors_name_the_line_and_cause),
		cmocka_unit_test(bad_keys_and_values_name_the_line_and_remedy),
		cmocka_unit_test(other_spellings_give_the_same_lab),
		cmocka_unit_test(assignments_edit_one_place),
		cmocka_unit_test(a_written_lab_loads_back),
		cmocka_unit_test(effective_settings_load_back_to_the_same_ports),
		cmocka_unit_test(the_manual_names_every_key_of_the_schema),
		cmocka_unit_test(every_value_in_range_fits_its_member),
		cmocka_unit_test(the_schemas_defaults_are_the_loaders),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
