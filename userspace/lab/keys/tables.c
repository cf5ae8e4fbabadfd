// SPDX-License-Identifier: MIT
/* Turns each map's list into its table of keys, and holds the words that several rows share. */

#include "lab/attached_hosts.h"
#include "lab/keys/spec.h"
#include "lab/lab.h"
#include "lab/limits.h"

/* Shorthands for the columns of a row. */
#define WORDS(...) ((const struct word[]){ __VA_ARGS__, { NULL } })
#define ANY_RATE 0, LAB_MAX_SPEED_BPS
#define NEEDED .needed = ANY_SCOPE
#define NEEDED_BY(scopes) .only = (scopes), .needed = (scopes)
#define FIXED .fixed = true
#define KEPT_HERE .kept_here = true
/* The first two columns of a PART, whose key is named as its member is or otherwise. */
#define FIELD(map, member) #member, offsetof(struct map##_spec, member)
#define FIELD_AS(name, map, member) name, offsetof(struct map##_spec, member)

static const struct word auto_words[] = { { "auto", DERIVED }, { NULL } };
static const struct word priority_words[] = { { "all", BIT(PRIORITIES) - 1 },
					      { "none", 0 },
					      { NULL } };
const struct word watchdog_words[] = {
	{ "drop", WATCHDOG_DROP },
	{ "forward", WATCHDOG_FORWARD },
	{ "alert", WATCHDOG_ALERT },
	{ NULL },
};
#define CONTROLLER_WORD(constant, name, ...) { #name, constant },
const struct word controller_words[] = {
	FOR_EACH_CONTROLLER(CONTROLLER_WORD){ "none", CONTROLLER_NONE },
	{ NULL },
};
const struct word host_kind_words[] = {
	{ "builtin", HOST_BUILTIN },
	{ "linux", HOST_LINUX },
	{ "soft-roce", HOST_SOFT_ROCE },
	{ "attached", HOST_ATTACHED },
	{ NULL },
};
const struct word pattern_words[] = {
	{ "incast", SCOPE_INCAST },   { "all-to-all", SCOPE_ALL_TO_ALL },
	{ "shift", SCOPE_SHIFT },     { "permutation", SCOPE_PERMUTATION },
	{ "poisson", SCOPE_POISSON }, { NULL },
};

const struct word collective_words[] = {
	{ "all-reduce", COLLECTIVE_ALL_REDUCE },	 { "all-gather", COLLECTIVE_ALL_GATHER },
	{ "reduce-scatter", COLLECTIVE_REDUCE_SCATTER }, { "all-to-all", COLLECTIVE_ALL_TO_ALL },
	{ "broadcast", COLLECTIVE_BROADCAST },		 { "gather", COLLECTIVE_GATHER },
	{ "send-receive", COLLECTIVE_SEND_RECEIVE },	 { NULL },
};
const struct word algorithm_words[] = {
	{ "auto", ALGORITHM_AUTO }, { "ring", ALGORITHM_RING },	    { "tree", ALGORITHM_TREE },
	{ "nvls", ALGORITHM_NVLS }, { "nvlstree", ALGORITHM_NVLS }, { NULL },
};
const struct word protocol_words[] = {
	{ "auto", PROTOCOL_AUTO },
	{ "simple", PROTOCOL_SIMPLE },
	{ "ll", PROTOCOL_LL },
	{ "ll128", PROTOCOL_LL128 },
	{ NULL },
};
const struct word engine_words[] = {
	{ "minhop", ENGINE_MINHOP },	{ "updn", ENGINE_UPDN }, { "ftree", ENGINE_FTREE },
	{ "dnup", ENGINE_DNUP },	{ "dor", ENGINE_DOR },	 { "sssp", ENGINE_SSSP },
	{ "dfsssp", ENGINE_DFSSSP },	{ "lash", ENGINE_LASH }, { "nue", ENGINE_NUE },
	{ "torus-2QoS", ENGINE_TORUS }, { "file", ENGINE_FILE }, { NULL },
};
/* InfiniBand's data rates on four lanes, and those of two lanes that have names of their own. */
static const struct word rate_words[] = {
	{ "EDR", 100000000000 },
	{ "HDR100", 100000000000 },
	{ "HDR", 200000000000 },
	{ "NDR200", 200000000000 },
	{ "NDR", 400000000000 },
	{ "XDR", 800000000000 },
	{ NULL },
};

#define KEPT_AT(map, member)                                                                       \
	.kept_offset = offsetof(map##_kept, member), .kept_bytes = sizeof(((map##_kept *)0)->member)
#define KEY_ROW(map, name, c_type, member, ...)                                                    \
	{ FIELD(map, name), __VA_ARGS__, KEPT_AT(map, member) },
#define INPUT_ROW(map, name, ...) { FIELD(map, name), __VA_ARGS__ },
#define BLOCK_ROW(map, name, inner, ...)                                                           \
	{ FIELD(map, name), __VA_ARGS__, .keys = inner##_keys, KEPT_AT(map, inner) },
#define PART_ROW(declaration, ...) { __VA_ARGS__ },
#define DEFINE_MAP(map, LIST, kept_in)                                                             \
	typedef kept_in map##_kept;                                                                \
	const struct key map##_keys[] = { LIST(KEY_ROW, INPUT_ROW, BLOCK_ROW, PART_ROW){ NULL } };

FOR_EACH_MAP(DEFINE_MAP)
