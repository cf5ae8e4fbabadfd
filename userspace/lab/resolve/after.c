// SPDX-License-Identifier: MIT
#include "lab/resolve/after.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/order.h"
#include "base/text.h"

#define AMBIGUOUS (-1)

struct entries {
	const struct lab *lab;
	const json_t *numbers; /* by name */
};

void after_read(const struct doc_node *names, struct workload *workload)
{
	const struct doc_node *name;

	for (u32 i = 0; (name = node_item(names, i)); i++)
		*ARRAY_APPEND(workload->after, workload->after_count) = xstrdup(name->text);
}

static int check_name(const struct entries *entries, const struct workload *workload,
		      const char *name, struct error *err)
{
	const struct lab *lab = entries->lab;
	const json_t *number = json_object_get(entries->numbers, name);
	struct suggestion near = { .typed = name };

	if (number && json_integer_value(number) == AMBIGUOUS)
		return refuse(err, "several entries are named '%.60s'; give each its own name",
			      name);
	if (number) {
		u32 host = lab->workloads[json_integer_value(number)].from.nodes[0];

		if (lab->nodes[host].host_kind != HOST_SOFT_ROCE)
			return 0;
		return refuse(err,
			      "'%.60s' is between soft-roce hosts, which cannot be waited for; "
			      "use 'start'",
			      name);
	}
	for (u32 i = 0; i < lab->workload_count; i++)
		if (&lab->workloads[i] != workload)
			suggestion_offer(&near, lab->workloads[i].name);
	if (near.best)
		return refuse(err, "no entry is named '%.60s'. Did you mean '%.60s'?", name,
			      near.best);
	return refuse(err, "no entry is named '%.60s'; give the one to wait for that 'name'", name);
}

static u32 awaited(const void *context, u32 item, u32 nth)
{
	const struct entries *entries = context;
	const struct workload *workload = &entries->lab->workloads[item];

	return nth < workload->after_count ? json_get_count(entries->numbers, workload->after[nth])
					   : ORDER_END;
}

static int refuse_cycle(const struct lab *lab, const struct order *cycle, struct error *err)
{
	const struct workload *first = &lab->workloads[cycle->items[0]];

	refuse(err, "%.60s; take one of these out", first->name);
	for (u32 i = min_u64(cycle->count, 12); i--;)
		error_prefix(err, "%.60s after %s", lab->workloads[cycle->items[i]].name,
			     i == 11 && cycle->count > 12 ? "... after " : "");
	return error_prefix(err, "%s: 'after' makes a cycle: ", first->place);
}

static json_t *number_by_name(const struct lab *lab)
{
	json_t *numbers = json_object();

	for (u32 i = 0; i < lab->workload_count; i++) {
		const char *name = lab->workloads[i].name;

		json_object_set_new(
			numbers, name,
			json_integer(json_object_get(numbers, name) ? AMBIGUOUS : (json_int_t)i));
	}
	return numbers;
}

struct order after_order(const struct lab *lab)
{
	json_auto_t *numbers = number_by_name(lab);

	return order_find(lab->workload_count, awaited, &(struct entries){ lab, numbers });
}

int after_check(const struct lab *lab, struct error *err)
{
	json_auto_t *numbers = number_by_name(lab);
	struct entries entries = { lab, numbers };

	for (u32 i = 0; i < lab->workload_count; i++) {
		const struct workload *workload = &lab->workloads[i];

		for (u32 j = 0; j < workload->after_count; j++)
			if (check_name(&entries, workload, workload->after[j], err))
				return error_prefix(err, "%s: %.60s: after: ", workload->place,
						    workload->name);
	}
	CLEANUP(order_free) struct order order = order_find(lab->workload_count, awaited, &entries);

	return order.cycle ? refuse_cycle(lab, &order, err) : 0;
}
