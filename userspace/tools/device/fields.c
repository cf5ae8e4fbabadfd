// SPDX-License-Identifier: MIT
#include "tools/device/fields.h"

#include <string.h>

#include "lab/keys/spec.h"

struct walk {
	const char *base;
	field_visitor *visit;
	void *context;
	int priority;
};

static struct phrase as_word(const char *word)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%s", word);
	return phrase;
}

#define SPELLER(name, type, spelt)                                                                 \
	static struct phrase name(const void *at)                                                  \
	{                                                                                          \
		type value = *(const type *)at;                                                    \
                                                                                                   \
		return spelt;                                                                      \
	}

SPELLER(as_flag, bool, as_word(value ? "on" : "off"))
SPELLER(as_trust, bool, as_word(value ? "pcp" : "dscp"))
SPELLER(as_non_ect, bool, as_word(value ? "drop" : "forward"))
SPELLER(as_small, u8, spell_number(value))
SPELLER(as_priorities, u8, list_bits(value, ","))
SPELLER(as_count, u32, spell_number(value))
SPELLER(as_bytes, u64, value == DERIVED ? as_word("auto") : spell_bytes(value))
SPELLER(as_time, u64, spell_time(value))
SPELLER(as_alpha, double, value > 0 ? spell_number(value) : as_word("none"))
SPELLER(as_share, double, spell_share(value))
SPELLER(as_action, enum watchdog_action, as_word(word_for(watchdog_words, value)))
SPELLER(as_mode, enum balancing_mode,
	as_word(value == BALANCE_ECMP	   ? "ecmp"
		: value == BALANCE_FLOWLET ? "flowlet"
		: value == BALANCE_SPRAY   ? "spray"
					   : "letflow"))

#define VISIT(name, topic, member, spell)                                                          \
	walk->visit(&(struct field){ name, topic, walk->priority,                                  \
				     (const char *)&(member) - walk->base, sizeof(member),         \
				     spell },                                                      \
		    walk->context)

static void class_fields(const struct walk *walk, const struct class_settings *class)
{
	const struct class_buffer *buffer = &class->buffer;

	VISIT("pfc", TOPIC_PFC, class->lossless, as_flag);
	VISIT("alpha", TOPIC_LIMITS, buffer->alpha, as_alpha);
	if (buffer->alpha == 0)
		VISIT("buffer.static", TOPIC_LIMITS, buffer->static_bytes, as_bytes);
	VISIT("buffer.reserved", class->lossless ? TOPIC_HEADROOM : TOPIC_LIMITS,
	      buffer->reserved_bytes, as_bytes);
	if (class->lossless) {
		VISIT("buffer.headroom", TOPIC_HEADROOM, buffer->headroom_bytes, as_bytes);
		VISIT("buffer.xon", TOPIC_HEADROOM, buffer->xon_bytes, as_bytes);
		VISIT("buffer.xon_offset", TOPIC_HEADROOM, buffer->xon_offset_bytes, as_bytes);
	}
	VISIT("ecn", TOPIC_ECN, class->ecn.enabled, as_flag);
	if (class->ecn.enabled) {
		VISIT("ecn.kmin", TOPIC_ECN, class->ecn.kmin_bytes, as_bytes);
		VISIT("ecn.kmax", TOPIC_ECN, class->ecn.kmax_bytes, as_bytes);
		VISIT("ecn.pmax", TOPIC_ECN, class->ecn.pmax, as_share);
		VISIT("ecn.non_ect", TOPIC_ECN, class->ecn.drop_non_ect, as_non_ect);
	}
	VISIT("strict", TOPIC_SCHEDULER, class->strict, as_flag);
	if (!class->strict)
		VISIT("weight", TOPIC_SCHEDULER, class->weight, as_count);
}

void port_fields(const struct port_settings *port, field_visitor *visit, void *context)
{
	struct walk *walk = &(struct walk){ (const char *)port, visit, context, -1 };
	const struct watchdog_settings *watchdog = &port->watchdog;

	VISIT("trust", TOPIC_MAPS, port->trust_pcp, as_trust);
	for (u32 i = 0; !port->trust_pcp && i < DSCP_VALUES; i++)
		VISIT("dscp_map to priority", TOPIC_MAPS, port->dscp_to_priority[i], as_small);
	for (u32 i = 0; port->trust_pcp && i < PRIORITIES; i++)
		VISIT("pcp_map to priority", TOPIC_MAPS, port->pcp_to_priority[i], as_small);
	VISIT("watchdog", TOPIC_WATCHDOG, watchdog->enabled, as_flag);
	if (watchdog->enabled) {
		VISIT("watchdog.detection", TOPIC_WATCHDOG, watchdog->detection_ps, as_time);
		VISIT("watchdog.restoration", TOPIC_WATCHDOG, watchdog->restoration_ps, as_time);
		VISIT("watchdog.action", TOPIC_WATCHDOG, watchdog->action, as_action);
		VISIT("watchdog.priorities", TOPIC_WATCHDOG, watchdog->priorities, as_priorities);
	}
	for (walk->priority = 0; walk->priority < PRIORITIES; walk->priority++)
		class_fields(walk, &port->classes[walk->priority]);
}

#define BALANCING(key, member, spell)                                                              \
	VISIT("load_balancing." key, TOPIC_BALANCING, sw->balancing.member, spell)

void switch_fields(const struct switch_settings *sw, field_visitor *visit, void *context)
{
	struct walk *walk = &(struct walk){ (const char *)sw, visit, context, -1 };

	VISIT("buffer.pool", TOPIC_POOLS, sw->pool_bytes, as_bytes);
	VISIT("buffer.headroom_pool", TOPIC_POOLS, sw->headroom_pool_bytes, as_bytes);
	VISIT("buffer.lossy.pool", TOPIC_POOLS, sw->lossy_pool_bytes, as_bytes);
	BALANCING("mode", mode, as_mode);
	BALANCING("hash_qp", hash_qp, as_flag);
	BALANCING("weighted", weighted, as_flag);
	if (sw->balancing.mode != BALANCE_FLOWLET)
		return;
	BALANCING("inactivity", inactivity_ps, as_time);
	BALANCING("table", table_entries, as_count);
	BALANCING("sampling", sampling_ps, as_time);
	BALANCING("load_weight", load_weight, as_count);
	BALANCING("queue_weight", queue_weight, as_count);
	BALANCING("reassign", reassign.enabled, as_flag);
	if (!sw->balancing.reassign.enabled)
		return;
	BALANCING("reassign.quality_delta", reassign.quality_delta, as_small);
	BALANCING("reassign.prob_threshold", reassign.prob_threshold, as_small);
}

bool field_differs(const struct field *field, const void *a, const void *b)
{
	return memcmp((const char *)a + field->offset, (const char *)b + field->offset,
		      field->bytes) != 0;
}

void field_copy(const struct field *field, void *to, const void *from)
{
	memcpy((char *)to + field->offset, (const char *)from + field->offset, field->bytes);
}

struct phrase field_spell(const struct field *field, const void *settings)
{
	return field->spell((const char *)settings + field->offset);
}

struct field_comparison {
	const void *a, *b;
	u32 topics; /* that differ */
};

static void compare(const struct field *field, void *context)
{
	struct field_comparison *comparison = context;

	if (field_differs(field, comparison->a, comparison->b))
		comparison->topics |= field->topic;
}

static void look_for(const struct field *field, void *context)
{
	const struct field **sought = context;

	if (*sought && (*sought)->offset == field->offset && (*sought)->topic == field->topic)
		*sought = NULL;
}

bool field_is_in_effect(const struct field *field, const struct port_settings *port)
{
	port_fields(port, look_for, (void *)&field);
	return !field;
}

bool switches_differ(const struct switch_settings *a, const struct switch_settings *b)
{
	struct field_comparison comparison = { a, b };

	switch_fields(a, compare, &comparison);
	return comparison.topics;
}

bool classes_differ(const struct class_settings *a, const struct class_settings *b, u32 topics)
{
	struct field_comparison comparison = { a, b };

	class_fields(&(struct walk){ (const char *)a, compare, &comparison }, a);
	return comparison.topics & topics;
}

bool ports_differ(const struct port_settings *a, const struct port_settings *b, u32 topics)
{
	struct field_comparison comparison = { a, b };

	port_fields(a, compare, &comparison);
	return comparison.topics & topics;
}
