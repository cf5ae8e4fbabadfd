// SPDX-License-Identifier: MIT
/* A SONiC switch's buffer profiles. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/units.h"
#include "lab/resolve/headroom.h"
#include "lab/limits.h"
#include "tools/import/sonic.h"

#define ASSUMED_MTU_BYTES 9100

static bool is_computed(struct sonic_switch *sw, struct sonic_entry profile)
{
	return !profile.fields ||
	       sonic_choice(&sw->db, profile, "headroom_type", "static|dynamic", 0);
}

bool sonic_group_has_headroom(struct sonic_switch *sw, struct sonic_entry group)
{
	struct sonic_entry profile = sonic_follow(&sw->db, group, "profile", "BUFFER_PROFILE");

	return !profile.fields || sonic_has(profile, "xoff") ||
	       !strcasecmp(json_get_text(profile.fields, "headroom_type"), "dynamic");
}

static double read_alpha(struct sonic_switch *sw, struct sonic_entry entry, const char *field,
			 s64 fallback)
{
	return ldexp(1, (int)sonic_number(&sw->db, entry, field, -8, 7, fallback));
}

static void read_limit(struct sonic_switch *sw, struct sonic_entry profile,
		       struct class_buffer *buffer)
{
	u64 static_bytes = sonic_bytes(&sw->db, profile, "static_th");

	sonic_text(&sw->db, profile, "mode"); /* old files repeat what the threshold's name says */
	if (sonic_has(profile, "dynamic_th") == sonic_has(profile, "static_th"))
		sonic_refuse(&sw->db, profile, NULL,
			     "a profile needs one of dynamic_th and static_th");
	if (sonic_has(profile, "dynamic_th"))
		buffer->alpha = read_alpha(sw, profile, "dynamic_th", 0);
	else
		buffer->static_bytes = static_bytes ?: LAB_MAX_BUFFER_BYTES;
}

static void note_pool(struct sonic_switch *sw, struct sonic_entry profile, struct sonic_entry *kept)
{
	struct sonic_entry pool = sonic_follow(&sw->db, profile, "pool", "BUFFER_POOL");

	if (!kept->fields)
		*kept = pool;
	else if (pool.fields && pool.fields != kept->fields)
		note_not_modelled(sw->import, "BUFFER_POOL %.60s: its users share %.60s", pool.key,
				  kept->key);
}

/* What SONiC's dynamic buffer manager computes on Spectrum, in buffer_headroom_mellanox.lua. */
static u64 spectrum_xoff_bytes(struct sonic_switch *sw, const struct device_port *port)
{
	struct sonic_entry pattern = sonic_only(&sw->db, "LOSSLESS_TRAFFIC_PATTERN");
	double mtu = (double)sonic_number(&sw->db, pattern, "mtu", 64, 9216, 1024);
	double small =
		(double)sonic_number(&sw->db, pattern, "small_packet_percentage", 0, 100, 100) /
		100;
	double waste = sw->cell_bytes > 128 ? ceil((double)sw->cell_bytes / 64) : 2;
	double occupancy = 1 + (waste - 1) * 64 / (small * 64 + (1 - small) * mtu);
	double bytes_per_s = (double)port->speed_bps / 8;
	double delay_bytes = (double)(port->mtu_bytes ?: ASSUMED_MTU_BYTES) + 819 +
			     bytes_per_s * (2 * (double)port->cable_m / 1.98e8 +
					    (double)pause_response_ps(port->speed_bps) / PS_PER_S);

	if (sw->cell_bytes == SPECTRUM_4_CELL_BYTES)
		delay_bytes += 15 * (double)port->speed_bps / 1e9;
	return 1024 * (u64)ceil((mtu + delay_bytes * occupancy) / 1024);
}

/* Eight lanes double the pipeline's latency, and add a frame unless headroom is shared. */
static struct class_buffer spectrum_group(struct sonic_switch *sw, const struct sonic_port *port,
					  struct sonic_entry defaults)
{
	const struct device_port *link = port->described;
	struct class_buffer buffer = { .xon_bytes = SPECTRUM_XON_BYTES };
	u32 lanes = 1;

	for (const char *at = json_get_text(port->port.fields, "lanes"); *at; at++)
		lanes += *at == ',';
	if (lanes == 8) {
		buffer.xon_bytes *= 2;
		if (!sonic_number(&sw->db, defaults, "over_subscribe_ratio", 0, 65535, 0) &&
		    !sonic_bytes(&sw->db,
				 sonic_find(&sw->db, "BUFFER_POOL", "ingress_lossless_pool"),
				 "xoff"))
			buffer.reserved_bytes = link->mtu_bytes ?: ASSUMED_MTU_BYTES;
	}
	buffer.reserved_bytes = (buffer.reserved_bytes + buffer.xon_bytes + 1023) / 1024 * 1024;
	buffer.headroom_bytes = spectrum_xoff_bytes(sw, link);
	note_assumed(sw->import,
		     "computed lossless profiles follow SONiC's formula for Spectrum, with no "
		     "gearbox, and at most 4 lanes and an MTU of %d unless PORT gives them",
		     ASSUMED_MTU_BYTES);
	return buffer;
}

/* A switch fills in these profiles itself when it starts, so saved files often lack them. */
static void assume_group(struct sonic_switch *sw, const struct sonic_port *port,
			 struct sonic_entry profile, struct class_settings *class)
{
	struct sonic_entry defaults = sonic_only(&sw->db, "DEFAULT_LOSSLESS_BUFFER_PARAMETER");
	double alpha = read_alpha(sw, profile, "dynamic_th",
				  sonic_number(&sw->db, defaults, "default_dynamic_th", -8, 7, 0));

	device_make_lossless(class, alpha);
	if (sonic_table(&sw->db, "LOSSLESS_TRAFFIC_PATTERN")) {
		class->buffer = spectrum_group(sw, port, defaults);
		class->buffer.alpha = alpha;
		return;
	}
	note_assumed(
		sw->import,
		"lossless groups without a profile get a reserve of 4KiB, alpha %s and automatic "
		"headroom; the switch's own come from its pg_profile_lookup.ini, so import its "
		"running configuration to check them",
		spell_number(alpha).text);
}

static void read_group(struct sonic_switch *sw, const struct sonic_port *port,
		       struct sonic_entry profile, struct class_settings *class)
{
	u64 size_bytes = sonic_bytes(&sw->db, profile, "size"),
	    xoff_bytes = sonic_bytes(&sw->db, profile, "xoff");

	note_pool(sw, profile, &sw->ingress_pool);
	if (is_computed(sw, profile)) {
		assume_group(sw, port, profile, class);
		return;
	}
	if (!sonic_bytes(&sw->db, sw->ingress_pool, "xoff") && size_bytes >= xoff_bytes) {
		size_bytes -= xoff_bytes;
		note_assumed(sw->import,
			     "with no shared headroom pool, a profile's size includes its "
			     "xoff, and the rest is its reserve");
	}
	class->lossless = true;
	class->buffer = (struct class_buffer){
		.reserved_bytes = size_bytes,
		.headroom_bytes = xoff_bytes,
		.xon_bytes = sonic_bytes(&sw->db, profile, "xon"),
		.xon_offset_bytes = sonic_bytes(&sw->db, profile, "xon_offset"),
	};
	read_limit(sw, profile, &class->buffer);
}

static struct class_buffer read_lossy_queue(struct sonic_switch *sw, struct sonic_entry profile)
{
	struct class_buffer buffer = { sonic_bytes(&sw->db, profile, "size"), !profile.fields };

	note_pool(sw, profile, &sw->lossy_pool);
	if (profile.fields)
		read_limit(sw, profile, &buffer);
	else
		note_assumed(sw->import,
			     "a lossy queue without a profile has no reserve, and alpha 1");
	return buffer;
}

static void note_other_side(struct sonic_switch *sw, struct sonic_entry profile, const char *why)
{
	const char *limit = sonic_has(profile, "static_th") ? "static_th" : "dynamic_th";

	sonic_text(&sw->db, profile, "size");
	sonic_text(&sw->db, profile, "pool");
	sonic_text(&sw->db, profile, limit);
	if (profile.fields)
		note_not_modelled(sw->import, "BUFFER_PROFILE %.60s (size %.20s, %s %.20s): %s",
				  profile.key, json_get_text(profile.fields, "size"), limit,
				  json_get_text(profile.fields, limit), why);
}

void sonic_read_buffers(struct sonic_switch *sw, struct sonic_port *port)
{
	struct class_settings *classes = port->described->settings.classes;

	for (u32 i = 0; i < PRIORITIES; i++) {
		struct sonic_entry queue =
			sonic_follow(&sw->db, port->queue_buffers[i], "profile", "BUFFER_PROFILE");
		struct sonic_entry group = sonic_follow(&sw->db, port->groups[port->group_of[i]],
							"profile", "BUFFER_PROFILE");

		if (port->lossless & BIT(i)) {
			read_group(sw, port, group, &classes[i]);
			note_other_side(sw, queue, "a lossless class is limited at ingress alone");
			if (!sw->egress_pool.fields)
				note_pool(sw, queue, &sw->egress_pool);
		} else {
			classes[i].buffer = read_lossy_queue(sw, queue);
			note_other_side(sw, group, "a lossy class is limited at egress alone");
		}
	}
}
