// SPDX-License-Identifier: MIT
/* Putting searched values into a lab, so that none of its own overrides hides them. */
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "tools/tune/space.h"

/* One value on its way into a lab's blocks: for switch.ecn.kmin, group "ecn" and leaf "kmin". */
struct placement {
	char *group;
	const char *leaf, *value;
	u8 priorities; /* those that carry RoCE */
	json_t *assignments;
};

static bool overrides(const struct placement *placement, const json_t *group)
{
	return json_object_get(group, placement->leaf) ||
	       (!strcmp(placement->leaf, "alpha") && json_object_get(group, "static")) ||
	       json_object_get(group, "preset");
}

static void place_in_block(const struct placement *placement, const json_t *block, const char *path,
			   bool outermost)
{
	const json_t *priorities = json_object_get(block, "priorities");
	u8 general = placement->priorities;

	for (u32 i = 0; i < PRIORITIES; i++) {
		const char number[] = { '0' + i, '\0' };
		const json_t *own =
			json_object_get(json_object_get(priorities, number), placement->group);

		if (!(general & BIT(i)) || !(outermost ? !!own : overrides(placement, own)))
			continue;
		general &= ~BIT(i);
		json_array_append_new(placement->assignments,
				      json_sprintf("%s.priorities.%u.%s.%s=%s", path, i,
						   placement->group, placement->leaf,
						   placement->value));
	}
	if (general && (outermost || json_object_get(block, "preset") ||
			overrides(placement, json_object_get(block, placement->group))))
		json_array_append_new(placement->assignments,
				      json_sprintf("%s.%s.%s=%s", path, placement->group,
						   placement->leaf, placement->value));
}

static void place_everywhere(const struct placement *placement, const json_t *file, bool nic)
{
	static const char *const maps[][2] = { { "switches", "ports" }, { "hosts" } };
	const char *root = nic ? "nic" : "switch", *name;
	json_t *block;

	place_in_block(placement, json_object_get(file, root), root, true);
	for (u32 i = 0; i < 2 && maps[nic][i]; i++)
		json_object_foreach(json_object_get(file, maps[nic][i]), name, block) {
			CLEANUP(freep)
			char *path = xasprintf("%s.%s%s", maps[nic][i], name, nic ? ".nic" : "");

			place_in_block(placement, nic ? json_object_get(block, "nic") : block, path,
				       false);
		}
}

static void switch_controllers_off(const json_t *file, json_t *assignments)
{
	const char *name;
	json_t *block;

	json_array_append_new(assignments, json_string("nic.congestion_control=none"));
	json_object_foreach(json_object_get(file, "hosts"), name, block)
		if (json_object_get(json_object_get(block, "nic"), "congestion_control"))
			json_array_append_new(
				assignments,
				json_sprintf("hosts.%s.nic.congestion_control=none", name));
}

json_t *space_assignments(const struct space *space, const json_t *values, const struct lab *lab)
{
	struct placement placement = { .assignments = json_array() };
	json_auto_t *file = doc_to_json(lab->doc);

	for (u32 i = 0; i < lab->workload_count; i++)
		if (lab->workloads[i].transport == TRANSPORT_RC)
			placement.priorities |= BIT(lab->workloads[i].priority);
	for (u32 i = 0; i < space->count; i++) {
		const char *key = space->dimensions[i].key;
		CLEANUP(freep) char *parts = xstrdup(key);
		char *rest = parts;

		if (!json_has(values, key))
			continue;
		placement.value = json_get_text(values, key);
		if (!space->dimensions[i].everywhere || !placement.priorities) {
			json_array_append_new(placement.assignments,
					      json_sprintf("%s=%s", key, placement.value));
			continue;
		}
		strsep(&rest, ".");
		placement.group = strsep(&rest, ".");
		placement.leaf = rest;
		place_everywhere(&placement, file, !strcmp(parts, "nic"));
	}
	if (json_has(values, PFC_ONLY))
		switch_controllers_off(file, placement.assignments);
	return placement.assignments;
}
