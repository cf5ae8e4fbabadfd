/* SPDX-License-Identifier: MIT */
/*
 * Table-driven reading of a lab file's maps. One row gives a key's name, type, range, default and
 * help, and so its parsing, its messages and its part of the JSON Schema. Maps are read in layers
 * onto a struct of settings, and each setting remembers which layer gave it.
 */
#pragma once

#include "base/units.h"
#include "lab/document/tree.h"

enum key_type {
	/* These set setting.n. */
	KEY_WORD,
	KEY_COUNT,
	KEY_BYTES,
	KEY_RATE,
	KEY_TIME,
	KEY_CABLE,	/* a length, kept as its delay */
	KEY_PRIORITIES, /* kept as a bit for each */
	/* These set setting.x. */
	KEY_NUMBER,
	KEY_SHARE,
	/* These keep only setting.at, for whoever knows what the value refers to. */
	KEY_TEXT,
	KEY_NAMES,     /* text, or a list of text */
	KEY_SIZES,     /* a file's name, or a list of points */
	KEY_LAYER,     /* a map of `keys`, or of any keys */
	KEY_LIST,      /* of maps of `keys`, or of text */
	KEY_OVERRIDES, /* a map from names to maps of `keys` */
	/* These hold further settings, at offsets from their own. */
	KEY_BLOCK,
	KEY_TOGGLE,	 /* a block, `on` or `off`; its first setting says which */
	KEY_NAMED,	 /* a block whose first key is its preset, or only that preset's name */
	KEY_BY_PRIORITY, /* a block for each priority, `stride` bytes apart */
	KEY_CLASS_MAP,	 /* a priority for each code point up to `max` */
	KEY_INCLUDE,	 /* `keys`, as if they were rows of this table */
	KEY_PRESET,	 /* some of `presets`, as layers beneath the rest of its map */
};

struct word {
	const char *text;
	u64 value;
};

struct preset {
	const char *name;
	const char *source; /* where its figures come from */
	const char *yaml;
};

/* Tables of keys, words and presets each end with an empty row. */
struct key {
	const char *name;
	size_t offset;
	enum key_type type;
	const char *fallback; /* the default, as a lab file would spell it */
	const char *help;
	long double min, max;	  /* no range where max is 0 */
	const struct word *words; /* accepted besides, or instead of, a quantity */
	const struct key *keys;
	bool words_are_aliases; /* of quantities, which are never spelled by them */
	const struct preset *presets;
	bool resets; /* the preset starts from the defaults, not from the layers beneath */
	size_t stride;
	u32 only;   /* the scopes in which it applies; 0 for all */
	u32 needed; /* the scopes in which it must be given */
	bool fixed; /* a running lab refuses a change, as the data plane is shaped by it */
	/* Its member of the struct that keeps the map. A toggle's starts with `enabled`. */
	size_t kept_offset, kept_bytes;
	bool kept_here; /* its `keys` are kept in that same struct */
};

#define ANY_SCOPE 0xffffffffU

static inline bool key_applies(const struct key *key, u32 scope)
{
	return !key->only || key->only & scope;
}

struct setting {
	union {
		u64 n;
		double x;
	};
	const struct doc_node *at; /* NULL while it has its default */
	const struct key *key;
	u32 rank; /* higher for a later layer */
};

struct reader {
	struct error *err;
	u32 scope;
	const char *scope_name; /* "a port", for messages */
	u32 layer;
	const struct doc_node *preset_at;
	char path[256];
	/* Notes the first assignment after this revision that something older overrides. */
	u32 old_revision;
	char *warning;
};

extern const struct word on_off_words[];

bool word_find(const struct word *words, const char *text, u64 *value);
const char *word_for(const struct word *words, u64 value);
/* Whether it is one of the words for on, or for off. */
bool node_says(const struct doc_node *node, bool on);

void keys_set_defaults(const struct key *keys, void *spec);
/* Reads `map`, which may be NULL, as the next layer. `path` names it in messages. */
int keys_read(struct reader *reader, const struct key *keys, const struct doc_node *map, void *spec,
	      const char *path);
/* The same, but refuses the keys that do not apply in `scope`, and asks for those it needs. */
int keys_read_as(struct reader *reader, u32 scope, const char *scope_name, const struct key *keys,
		 const struct doc_node *map, void *spec, const char *path);
/* Of a general setting and one priority's, the later layer's; within a layer, the priority's. */
const struct setting *setting_pick(struct reader *reader, const struct setting *general,
				   const struct setting *specific);

/* Copies each key that has a member from `spec` to the struct that keeps it. */
void keys_keep(const struct key *keys, const void *spec, void *kept);
/* Those of them that apply in `scope`, as a lab file spells them. */
json_t *keys_to_json(const struct key *keys, const void *kept, u32 scope);
/* The path of a fixed key in which two such structs differ, to be freed; or NULL. */
char *keys_fixed_difference(const struct key *keys, const void *before, const void *after);

/* These refuse without saying where. */
int key_parse_text(const struct key *key, const char *text, struct setting *out, struct error *err);
/* "3", "3,4" or "0..2", as a bit for each number. */
int parse_number_set(const char *text, u32 max, u64 *bits, struct error *err);
/* "unknown key 'tpyo'; did you mean 'typo'?", or else all of `choices`. */
int refuse_unknown(const char *noun, const char *typed, const char *const *choices, size_t count,
		   struct error *err);
void append_choice(struct error *err, const char *before, const char *choice);
/* A bound of the key's range, as a lab file would spell it. */
struct phrase key_spell(const struct key *key, long double value);
