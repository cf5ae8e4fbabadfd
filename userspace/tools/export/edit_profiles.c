// SPDX-License-Identifier: MIT
/* Changing what several ports share, without changing it for those that did not ask. */
#include <string.h>

#include "base/memory.h"
#include "tools/export/edit.h"

struct member {
	struct profile_user user;
	bool changes;
	u32 group, group_size; /* the first member with its profile and its wishes, and how many */
	bool has_unchanged, written; /* of a group's first */
	char new_name[24];
};

static struct profile_user user_at(struct edit *edit, const struct profile_kind *kind, u32 index,
				   u32 priority)
{
	const struct device_port *have = &edit->present.ports[index],
				 *want = &edit->wanted.ports[index];
	struct profile_user user = { index,
				     priority,
				     have->queue_of[priority],
				     &edit->before.ports[index],
				     have,
				     want,
				     &have->settings.classes[priority],
				     &want->settings.classes[priority],
				     kind->name };

	user.name = kind->find(edit, &user);
	return user;
}

static bool differ(const struct profile_kind *kind, const struct profile_user *user,
		   const struct device_port *other, u32 priority)
{
	return kind->by_class ? classes_differ(user->wanted, &other->settings.classes[priority],
					       kind->topics)
			      : ports_differ(&user->want->settings, &other->settings, kind->topics);
}

/* To be freed. The users point into the configuration, until it is reloaded. */
static struct member *survey(struct edit *edit, const struct profile_kind *kind, u32 *count)
{
	struct member *members =
		xcalloc((size_t)edit->wanted.port_count * PRIORITIES, sizeof(*members));
	u32 classes = kind->by_class ? PRIORITIES : 1;

	*count = 0;
	for (u32 slot = 0; slot < edit->wanted.port_count * classes; slot++) {
		struct member *member = &members[*count], *first = members;
		struct profile_user user = user_at(edit, kind, slot / classes, slot % classes);

		if (!user.name)
			continue;
		*member = (struct member){ user, differ(kind, &user, user.have, user.priority) ||
							 differ(kind, &user, user.before,
								user.priority) };
		while (first < member &&
		       (!first->group_size || strcmp(first->user.name, user.name) != 0 ||
			differ(kind, &user, first->user.want, first->user.priority)))
			first++;
		member->group = first - members;
		first->group_size++;
		first->has_unchanged |= !member->changes;
		++*count;
	}
	return members;
}

/* A profile stays with those that are content with it, or else with the most. */
static bool keeps_profile(const struct member *members, u32 count, const struct member *group)
{
	if (group->has_unchanged || !*group->user.name)
		return *group->user.name;
	for (const struct member *other = members; other < members + count; other++)
		if (other != group && other->group_size &&
		    !strcmp(other->user.name, group->user.name) &&
		    (other->has_unchanged || other->group_size > group->group_size ||
		     (other->group_size == group->group_size && other < group)))
			return false;
	return true;
}

/* An earlier export may have left names of ours. */
static void make_name(struct edit *edit, char *name, size_t bytes)
{
	bool taken = true;

	while (taken) {
		snprintf(name, bytes, "rocelab%u", ++edit->names_made);
		taken = false;
		for (size_t i = 0; i < edit->export->request->against_count; i++)
			taken |= !!strstr(edit->files[i].bytes, name);
	}
}

static void split(struct edit *edit, const struct profile_kind *kind)
{
	u32 count;
	CLEANUP(freep) struct member *members = survey(edit, kind, &count);

	for (struct member *member = members; member < members + count; member++) {
		struct member *group = &members[member->group];

		if (!member->changes || keeps_profile(members, count, group))
			continue;
		if (!*group->new_name)
			make_name(edit, group->new_name, sizeof(group->new_name));
		kind->bind(edit, &member->user, group->new_name);
	}
}

void edit_profiles(struct edit *edit, const struct profile_kind *kind)
{
	CLEANUP(freep) struct member *members = NULL;
	u32 count;

	if (edit_reload(edit) && kind->bind)
		split(edit, kind);
	if (!edit_reload(edit) || !kind->write)
		return;
	members = survey(edit, kind, &count);
	for (u32 i = 0; i < count; i++) {
		struct member *group = &members[members[i].group];

		if (!members[i].changes || !*members[i].user.name || group->written)
			continue;
		group->written = true;
		kind->write(edit, &members[i].user);
	}
	edit_reload(edit);
}

u64 edit_cable_m(struct edit *edit, const struct profile_kind *kind,
		 const struct profile_user *user)
{
	u64 longest_m = 1;

	if (user->want->cable_m == user->have->cable_m)
		return 0;
	for (u32 i = 0; i < edit->wanted.port_count; i++)
		if (!strcmp(user_at(edit, kind, i, 0).name, user->name))
			longest_m = max_u64(longest_m, edit->wanted.ports[i].cable_m);
	if (longest_m < user->have->cable_m)
		export_warn(edit->export,
			    "the switch will size its headroom for cables of %llum, not %llum; a "
			    "longer one can then drop lossless frames",
			    longest_m, user->have->cable_m);
	return longest_m == user->have->cable_m ? 0 : longest_m;
}

void edit_fit_weights(struct edit *edit)
{
	for (u32 i = 0; i < edit->wanted.port_count; i++) {
		struct port_settings *want = &edit->wanted.ports[i].settings;
		u32 total = 0, percents[PRIORITIES];
		u8 counted = device_fed_priorities(want);

		for (u32 j = 0; j < PRIORITIES; j++) {
			counted |= (want->classes[j].weight > 1) << j;
			total += counted & BIT(j) && !want->classes[j].strict
					 ? want->classes[j].weight
					 : 0;
		}
		if (!ports_differ(want, &edit->present.ports[i].settings, TOPIC_SCHEDULER) ||
		    (edit->against && total <= 100))
			continue;
		export_percents(edit->export, want, counted, percents);
		export_remark(edit->export,
			      "weights are written as percentages that add up to 100");
		for (u32 j = 0; j < PRIORITIES; j++)
			want->classes[j].weight = percents[j] ?: want->classes[j].weight;
	}
}
