// SPDX-License-Identifier: MIT
/* A SONiC switch's pools, and the cell and buffer size that they leave unsaid. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "lab/topology/device_ports.h"
#include "tools/import/sonic.h"

#define ASSUMED_CELL_BYTES 256

/* The pool sizes, where known, are egress_lossless_pool's in sonic-buildimage's devices. */
static const struct chip {
	const char *name;
	u32 cell_bytes;
	u64 pool_bytes;
	const char *models[7];
} chips[] = {
	{ "Trident 2", 208, 12766208, { "s6000", "7050-qx", "7050qx" } },
	{ "Trident 3", 256, 32599040, { "7050cx3", "s5232", "s5248" } },
	{ "Tomahawk", 208, 15982720, { "s6100", "z9100", "7060cx" } },
	{ "Tomahawk 2", 208, 43468672, { "z9264", "7260cx3" } },
	{ "Tomahawk 3", 254, 38462204, { "z9332", "7060dx4", "7060px4" } },
	{ "Tomahawk 5", 254, 164619432, { "7060x6" } },
	{ "Spectrum",
	  96,
	  13945824,
	  { "sn2010", "sn2100", "sn2410", "sn2700", "sn2201", "sn2740" } },
	{ "Spectrum-2", 144, 34287552, { "sn3420", "sn3700", "sn3800" } },
	{ "Spectrum-3", 144, 60817392, { "sn4410", "sn4600", "sn4700", "sn4280", "sn4800" } },
	{ "Spectrum-4",
	  SPECTRUM_4_CELL_BYTES,
	  SPECTRUM_4_BUFFER_BYTES,
	  { "sn5400", "sn5600", "sn5610" } },
	{ "Spectrum-5", 192, 0, { "sn5640" } },
	{ "Spectrum-6", 256, 0, { "sn6600", "sn6810" } },
};

static const struct chip *chip_of_model(const char *model)
{
	for (size_t i = 0; model && i < ARRAY_SIZE(chips); i++)
		for (size_t j = 0; chips[i].models[j]; j++)
			if (strcasestr(model, chips[i].models[j]))
				return &chips[i];
	return NULL;
}

/* `export sonic` puts the cell into its profiles' names, since no field holds it. */
static u64 exported_cell_bytes(struct sonic_switch *sw)
{
	static const char prefix[] = "rocelab_cell";
	const char *name;
	json_t *fields;

	json_object_foreach(sonic_table(&sw->db, "BUFFER_PROFILE"), name, fields)
		if (!strncmp(name, prefix, strlen(prefix)))
			return strtoull(name + strlen(prefix), NULL, 10);
	return 0;
}

void sonic_choose_cell(struct sonic_switch *sw)
{
	struct sonic_entry device = sonic_find(&sw->db, "DEVICE_METADATA", "localhost");
	struct sonic_entry pool = sonic_find(&sw->db, "BUFFER_POOL", "egress_lossless_pool");
	const struct chip *chip = chip_of_model(sonic_text(&sw->db, device, "hwsku"));
	const char *evidence = "the model";

	if (!chip)
		chip = chip_of_model(sonic_text(&sw->db, device, "platform"));
	sw->cell_bytes = sw->config->request->cell_bytes;
	if (!sw->cell_bytes && !chip)
		sw->cell_bytes = exported_cell_bytes(sw);
	if (sw->cell_bytes)
		return;
	for (size_t i = 0; !chip && i < ARRAY_SIZE(chips); i++)
		if (chips[i].pool_bytes &&
		    chips[i].pool_bytes == sonic_bytes(&sw->db, pool, "size")) {
			chip = &chips[i];
			evidence = "the size of egress_lossless_pool";
		}
	sw->cell_bytes = chip ? chip->cell_bytes : ASSUMED_CELL_BYTES;
	if (chip)
		note_assumed(sw->import,
			     "cells of %uB, since %s suggests a %s; --cell changes that",
			     chip->cell_bytes, evidence, chip->name);
	else
		note_assumed(sw->import,
			     "cells of %dB, since the chip is unknown; --cell changes that",
			     ASSUMED_CELL_BYTES);
}

struct pool_survey {
	u64 largest_bytes;
	u32 unsized_ingress;
};

static struct pool_survey survey_pools(struct sonic_switch *sw)
{
	struct pool_survey survey = { 0 };
	const char *name;
	json_t *fields;

	json_object_foreach(sonic_table(&sw->db, "BUFFER_POOL"), name, fields) {
		struct sonic_entry pool = sonic_find(&sw->db, "BUFFER_POOL", name);
		bool ingress = sonic_choice(&sw->db, pool, "type", "egress|ingress|both", 0);

		/* Each profile's threshold says whether it is static. */
		sonic_choice(&sw->db, pool, "mode", "static|dynamic", 0);
		survey.largest_bytes =
			max_u64(survey.largest_bytes, sonic_bytes(&sw->db, pool, "size"));
		survey.unsized_ingress += ingress && !sonic_has(pool, "size");
	}
	return survey;
}

u64 sonic_largest_pool_bytes(struct sonic_switch *sw)
{
	return survey_pools(sw).largest_bytes;
}

static void list_pool(struct sonic_db *db, struct sonic_entry pool, FILE *out)
{
	fprintf(out, "pool %s %s %s %llu, ", pool.key,
		sonic_choice(db, pool, "type", "egress|ingress|both", 0)
			? json_get_text(pool.fields, "type")
			: "egress",
		strcasecmp(json_get_text(pool.fields, "mode"), "static") ? "dynamic" : "static",
		sonic_bytes(db, pool, "size"));
}

/* "pool NAME TYPE MODE SIZE, ..., cables, queues 0-2 3-4", which an export follows. */
static char *list_tables(struct sonic_switch *sw)
{
	json_auto_t *spans = json_object();
	const char *name;
	json_t *fields;
	size_t bytes;
	char *list;
	FILE *out = xmemstream(&list, &bytes);

	json_object_foreach(sonic_table(&sw->db, "BUFFER_POOL"), name, fields)
		if (is_device_port_name(name))
			list_pool(&sw->db, sonic_find(&sw->db, "BUFFER_POOL", name), out);
	fputs(sonic_table(&sw->db, "CABLE_LENGTH") ? "cables, queues" : "queues", out);
	for (u32 i = 0; i < sw->port_count * PRIORITIES; i++) {
		struct sonic_entry entry = sw->ports[i / PRIORITIES].queue_buffers[i % PRIORITIES];

		if (entry.fields)
			json_set_flag(spans, strchr(entry.key, '|') + 1, true);
	}
	json_object_foreach(spans, name, fields)
		fprintf(out, " %s", name);
	fclose(out);
	return list;
}

/* Older chips' files give the shared headroom beside the pool, and newer ones' within it. */
static u64 shared_bytes(struct sonic_switch *sw, struct pool_survey survey)
{
	u64 size_bytes = sonic_bytes(&sw->db, sw->ingress_pool, "size");
	u64 xoff_bytes = sonic_bytes(&sw->db, sw->ingress_pool, "xoff");

	if (!xoff_bytes || xoff_bytes >= size_bytes || size_bytes < survey.largest_bytes ||
	    !sonic_has(sw->egress_pool, "size"))
		return size_bytes;
	note_assumed(sw->import, "%.60s's size includes its xoff, since no egress pool is larger",
		     sw->ingress_pool.key);
	return size_bytes - xoff_bytes;
}

static u64 choose_size(struct sonic_switch *sw, u64 largest_bytes, u64 needed_bytes)
{
	u64 size_bytes = max_u64(largest_bytes, needed_bytes);

	if (sw->config->request->buffer_bytes)
		return sw->config->request->buffer_bytes;
	note_assumed(sw->import,
		     "a buffer of %s, %s; give the chip's with --buffer to have check judge "
		     "whether it is overcommitted",
		     format_bytes(size_bytes).text,
		     size_bytes == largest_bytes
			     ? "the size of the largest pool"
			     : "which just holds the pool, reserves and headroom");
	return size_bytes;
}

void sonic_read_pools(struct sonic_switch *sw)
{
	struct switch_settings *settings = &sw->device->sw;
	struct pool_survey survey = survey_pools(sw);
	u64 aside_bytes, pool_bytes, size_bytes, lossy_bytes;

	if (!sw->ingress_pool.fields)
		sw->ingress_pool = sonic_find(&sw->db, "BUFFER_POOL", "ingress_lossless_pool");
	if (!sw->egress_pool.fields)
		sw->egress_pool = sonic_find(&sw->db, "BUFFER_POOL", "egress_lossless_pool");
	sw->device->tables = list_tables(sw);
	settings->cell_bytes = min_u64(sw->cell_bytes, ~0U);
	settings->headroom_pool_bytes = sonic_bytes(&sw->db, sw->ingress_pool, "xoff");
	pool_bytes = shared_bytes(sw, survey);
	aside_bytes = sw->db.failed ? 0 : config_set_aside_bytes(sw->config, sw->device);
	if (!survey.largest_bytes && !sw->config->request->buffer_bytes) {
		note_assumed(sw->import,
			     "no pool has a size, so the buffer is 32MiB, doubled until "
			     "half is shared; --buffer changes that");
		return;
	}
	size_bytes =
		choose_size(sw, survey.largest_bytes, pool_bytes ? pool_bytes + aside_bytes : 0);
	settings->buffer_bytes = size_bytes;
	if (!pool_bytes && size_bytes > aside_bytes) {
		pool_bytes = (size_bytes - aside_bytes) / max_u64(survey.unsized_ingress, 1);
		note_assumed(sw->import,
			     "pools without a size have %s: what reserves and headroom "
			     "leave, split evenly among the ingress pools",
			     format_bytes(pool_bytes).text);
	}
	settings->pool_bytes = pool_bytes;
	lossy_bytes = sonic_has(sw->lossy_pool, "size")
			      ? sonic_bytes(&sw->db, sw->lossy_pool, "size")
			      : pool_bytes;
	if (sw->lossy_pool.fields && sw->lossy_pool.fields != sw->egress_pool.fields &&
	    sw->lossy_pool.fields != sw->ingress_pool.fields)
		settings->lossy_pool_bytes = lossy_bytes;
}
