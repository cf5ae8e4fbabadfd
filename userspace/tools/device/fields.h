/* SPDX-License-Identifier: MIT */
/* The settings of a device as a list, so that two devices can be compared and blended. */
#pragma once

#include "base/units.h"
#include "lab/settings.h"

enum topic {
	TOPIC_MAPS = BIT(0),
	TOPIC_PFC = BIT(1),
	TOPIC_HEADROOM = BIT(2), /* with a lossless class's reserve and xon */
	TOPIC_LIMITS = BIT(3),	 /* alpha or static, and a lossy class's reserve */
	TOPIC_ECN = BIT(4),
	TOPIC_SCHEDULER = BIT(5),
	TOPIC_WATCHDOG = BIT(6),
	TOPIC_POOLS = BIT(7),
	TOPIC_BALANCING = BIT(8),
	ALL_TOPICS = BIT(9) - 1,
};

/* One value within a struct port_settings or switch_settings. */
struct field {
	const char *name; /* as a lab file has it */
	enum topic topic;
	int priority; /* or -1 */
	size_t offset, bytes;
	struct phrase (*spell)(const void *value);
};

typedef void field_visitor(const struct field *field, void *context);

/* Each visits the fields that have an effect in `settings`, those that enable others first. */
void port_fields(const struct port_settings *settings, field_visitor *visit, void *context);
void switch_fields(const struct switch_settings *settings, field_visitor *visit, void *context);

bool field_differs(const struct field *field, const void *a, const void *b);
void field_copy(const struct field *field, void *to, const void *from);
struct phrase field_spell(const struct field *field, const void *settings);
/* Whether a port's field is among those that port_fields() visits. */
bool field_is_in_effect(const struct field *field, const struct port_settings *port);
bool switches_differ(const struct switch_settings *a, const struct switch_settings *b);
bool classes_differ(const struct class_settings *a, const struct class_settings *b, u32 topics);
bool ports_differ(const struct port_settings *a, const struct port_settings *b, u32 topics);
