// SPDX-License-Identifier: MIT
#include "tools/tune/space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "lab/keys/spec.h"
#include "lab/own_controller.h"

#define KMIN "switch.ecn.kmin"
#define KMAX "switch.ecn.kmax"
#define VALUE_DIGITS 2
#define EXAMPLE KMIN "=20KB..500KB"

/* `start` is NULL where the lab has no value. */
static void add_default(json_t *defaults, const char *key, const char *extent, bool applies,
			const char *start)
{
	json_object_set_new(
		defaults, key,
		json_pack("{ss? sb ss?}", "extent", extent, "applies", applies, "start", start));
}

/* Each starts from the value that `show config` gives. */
static void add_controller_defaults(const struct lab *lab, u32 sender, json_t *defaults)
{
	static const struct {
		u8 controller;
		const char *key, *extent;
	} rows[] = {
		{ CONTROLLER_DCQCN, "rpg_time_reset", "10us..1ms" },
		{ CONTROLLER_DCQCN, "rpg_ai_rate", "5Mbps..2Gbps" },
		{ CONTROLLER_DCQCN, "rpg_hai_rate", "50Mbps..10Gbps" },
		{ CONTROLLER_DCQCN, "rate_reduce_monitor_period", "2us..200us" },
		{ CONTROLLER_DCTCP, "gain", "1%..50%" },
		{ CONTROLLER_DCTCP, "increase", "100Mbps..10Gbps" },
		{ CONTROLLER_TIMELY, "t_low", "5us..100us" },
		{ CONTROLLER_TIMELY, "t_high", "100us..1ms" },
		{ CONTROLLER_TIMELY, "min_rtt", "2us..100us" },
		{ CONTROLLER_TIMELY, "beta", "10%..100%" },
		{ CONTROLLER_TIMELY, "increase", "10Mbps..2Gbps" },
		{ CONTROLLER_HPCC, "target", "80%..100%" },
		{ CONTROLLER_HPCC, "max_stage", "0..10" },
		{ CONTROLLER_HPCC, "increase", "10Mbps..2Gbps" },
		{ CONTROLLER_NSCC, "target_delay", "1us..50us" },
		{ CONTROLLER_NSCC, "max_window", "1..3" },
		{ CONTROLLER_NSCC, "gamma", "20%..100%" },
	};
	const struct nic_settings *nic = &lab->nodes[sender].nic;
	struct nic_settings shown = *nic;
	json_auto_t *values = NULL;

	shown.dcqcn.enabled = true;
	values = keys_to_json(nic_keys, &shown, ANY_SCOPE);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const char *block = controller_name(lab, rows[i].controller);
		const json_t *value = json_object_get(json_object_get(values, block), rows[i].key);
		CLEANUP(freep) char *key = xasprintf("nic.%s.%s", block, rows[i].key);
		CLEANUP(freep) char *count = xasprintf("%lld", json_integer_value(value));

		add_default(defaults, key, rows[i].extent, rows[i].controller == nic->controller,
			    json_is_integer(value) ? count : json_string_value(value));
	}
}

static void add_parameters(const struct own_controller *own, const struct nic_settings *nic,
			   json_t *defaults)
{
	for (u32 i = 0; own && i < own->parameter_count; i++) {
		const struct own_parameter *parameter = &own->parameters[i];
		CLEANUP(freep) char *key = xasprintf("nic.parameters.%s", parameter->name);

		add_default(defaults, key, parameter->search, parameter->search,
			    own_parameter_spell(parameter, nic->parameters[i]).text);
	}
}

/* The first lab's own RoCE class at its first switch port, and its first sender's NIC. */
static void add_defaults(const struct lab *lab, json_t *defaults)
{
	u32 sender = lab->workloads[0].from.nodes[0];
	const struct lab_port *port = &lab->ports[lab->ports[lab_host_port(lab, sender, 0)].peer];
	const struct nic_settings *nic = &lab->nodes[sender].nic;
	const struct class_settings *class = &port->settings.classes[lab->workloads[0].priority];
	bool heeds = nic_heeds_marks(nic), marks;

	for (u32 i = lab->workload_count; i-- > 0;)
		if (lab->workloads[i].transport == TRANSPORT_RC)
			class = &port->settings.classes[lab->workloads[i].priority];
	marks = class->ecn.enabled;
	add_default(defaults, KMIN, "10KB..2MB", heeds,
		    marks ? spell_bytes(class->ecn.kmin_bytes).text : NULL);
	add_default(defaults, KMAX, "40KB..8MB", heeds,
		    marks ? spell_bytes(class->ecn.kmax_bytes).text : NULL);
	add_default(defaults, "switch.ecn.pmax", "1%..100%", heeds,
		    marks ? spell_share(class->ecn.pmax).text : NULL);
	add_default(defaults, "switch.buffer.alpha", "0.015625..4:x2",
		    class->lossless && !port->settings.credit_bytes,
		    class->buffer.alpha > 0 ? spell_number(class->buffer.alpha).text : NULL);
	add_controller_defaults(lab, sender, defaults);
	add_parameters(lab_own_controller(lab, nic->controller), nic, defaults);
}

static int add_dimension(struct space *space, const struct lab *lab, const char *key,
			 const char *extent, const json_t *usual, struct error *err)
{
	CLEANUP(freep) char *written = doc_lookup(lab->doc, key);
	struct dimension *dimension;

	if (space->count == MOST_DIMENSIONS)
		return refuse(err, "tune searches at most %d keys", MOST_DIMENSIONS);
	dimension = &space->dimensions[space->count++];
	*dimension = (struct dimension){ xstrdup(key), xstrdup(extent), .everywhere = usual };
	dimension->start = usual ? json_incref(json_object_get(usual, "start"))
				 : json_string(written) ?: json_null();
	if (range_is_meant(extent) && !strchr(extent, ':')) {
		if (range_parse(extent, &dimension->range, err))
			return error_prefix(err, "--search %s: ", key);
		return 0;
	}
	dimension->choices = values_parse(extent, err);
	return dimension->choices ? 0 : error_prefix(err, "--search %s: ", key);
}

static int choose_extents(const struct space_request *request, json_t *defaults, json_t *extents,
			  struct error *err)
{
	json_auto_t *given = json_object();
	const char *key, *rest;
	json_t *value;
	void *spare;

	json_object_foreach(defaults, key, value)
		if (!request->only && json_has(value, "applies"))
			json_object_set(extents, key, json_object_get(value, "extent"));
	for (char *const *kept = request->keep; *kept; kept++) {
		size_t before = json_object_size(extents);

		json_object_foreach_safe(extents, spare, key, value)
			if (key_is_under(key, *kept))
				json_object_del(extents, key);
		if (json_object_size(extents) == before)
			return refuse(err, "--keep %.80s: nothing under it would be searched",
				      *kept);
	}
	for (char *const *text = request->search; *text; text++) {
		CLEANUP(freep) char *own = split_key(*text, &rest, EXAMPLE, err);

		if (!own)
			return error_prefix(err, "--search: ");
		if (json_has(given, own) || !strcmp(own, "seed"))
			return refuse(err, "--search %s: give each key once, and never the seed",
				      own);
		json_set_text(given, own, rest);
	}
	return json_object_update(extents, given);
}

int space_build(struct space *space, const struct lab *first, const struct space_request *request,
		struct error *err)
{
	json_auto_t *defaults = json_object(), *extents = json_object();
	const char *key;
	json_t *extent;

	add_defaults(first, defaults);
	if (choose_extents(request, defaults, extents, err))
		return -1;
	if (!request->only && !first->is_infiniband &&
	    !first->nodes[first->workloads[0].from.nodes[0]].nic.controller)
		notice("DCQCN is off, so ECN and DCQCN are not searched; --set nic.dcqcn=on adds "
		       "them");
	json_object_foreach(extents, key, extent)
		if (add_dimension(space, first, key, json_string_value(extent),
				  json_object_get(defaults, key), err))
			return -1;
	if (space->count)
		return 0;
	return refuse(err, "there is nothing to search; add --search %s",
		      first->is_infiniband ? "switch.credits.buffer=32KiB..1MiB" : EXAMPLE);
}

void space_free(struct space *space)
{
	for (u32 i = 0; i < space->count; i++) {
		free(space->dimensions[i].key);
		free(space->dimensions[i].extent);
		json_decref(space->dimensions[i].choices);
		json_decref(space->dimensions[i].start);
	}
}

/* Settings act by ratios, so a range of more than a factor of 4 is searched by its logarithm. */
static bool is_logarithmic(const struct range *range)
{
	return range->low > 0 && range->high > 4 * range->low;
}

/* Kmax starts at Kmin, so that no part of the cube is wasted on curves that run backwards. */
static struct range range_given(const struct dimension *dimension, const json_t *values)
{
	struct range range = dimension->range;
	double kmin;

	if (!strcmp(dimension->key, KMAX) &&
	    !quantity_parse(range.kind, json_get_text(values, KMIN), &kmin))
		range.low = fmin(fmax(range.low, kmin), range.high);
	return range;
}

static json_t *value_at(const struct dimension *dimension, const json_t *values, double place)
{
	size_t count = json_array_size(dimension->choices);
	double value, granule;
	struct range range;

	if (count)
		return json_incref(
			json_array_get(dimension->choices, min_u64(place * count, count - 1)));
	range = range_given(dimension, values);
	granule = range.kind->granule;
	if (is_logarithmic(&range)) {
		value = round_to_digits(range.low * pow(range.high / range.low, place),
					VALUE_DIGITS);
	} else {
		double width = range.high - range.low;
		double step = width > 0 ? pow(10, ceil(log10(width)) - VALUE_DIGITS) : 1;

		value = round((range.low + width * place) / step) * step;
	}
	if (granule > 0 && value >= granule && range.high - range.low >= 4 * granule)
		value = round(value / granule) * granule;
	return json_string(
		quantity_spell(range.kind, fmin(fmax(value, range.low), range.high)).text);
}

json_t *space_values(const struct space *space, const double *point)
{
	json_t *values = json_object();

	for (u32 i = 0; i < space->count; i++)
		json_object_set_new(values, space->dimensions[i].key,
				    value_at(&space->dimensions[i], values, fmax(point[i], 0)));
	return values;
}

static double place_of_start(const struct dimension *dimension, const json_t *values)
{
	const char *text = json_string_value(dimension->start);
	size_t i, count = json_array_size(dimension->choices);
	struct range range;
	json_t *choice;
	double value;

	json_array_foreach(dimension->choices, i, choice)
		if (json_equal(choice, dimension->start))
			return (i + 0.5) / count;
	if (count || !text || quantity_parse(dimension->range.kind, text, &value))
		return 0.5;
	range = range_given(dimension, values);
	if (value <= range.low || value >= range.high)
		return value > range.low;
	return is_logarithmic(&range) ? log(value / range.low) / log(range.high / range.low)
				      : (value - range.low) / (range.high - range.low);
}

void space_start(const struct space *space, double *point)
{
	json_auto_t *values = json_object();

	for (u32 i = 0; i < space->count; i++) {
		const struct dimension *dimension = &space->dimensions[i];

		point[i] = place_of_start(dimension, values);
		json_object_set_new(values, dimension->key, value_at(dimension, values, point[i]));
	}
}
