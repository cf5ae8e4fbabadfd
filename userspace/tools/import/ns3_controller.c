// SPDX-License-Identifier: MIT
/* The simulator's congestion controllers and their parameters as lab keys. */
#include <math.h>
#include <rocelab/frame.h>

#include "base/json.h"
#include "base/units.h"
#include "tools/import/ns3.h"

#define ALPHA_ONE 1024

static void draft_rate(json_t *map, const char *path, const struct ns3_case *ns3, enum ns3_key key)
{
	draft_text(map, path, "%s", spell_rate((u64)ns3_number(ns3, key)).text);
}

static void draft_microseconds(json_t *map, const char *path, double microseconds)
{
	draft_text(map, path, "%s", spell_time(llround(microseconds * PS_PER_US)).text);
}

static void draft_dcqcn(const struct ns3_case *ns3, json_t *dcqcn)
{
	double gain = ns3_number(ns3, NS3_EWMA_GAIN) * ALPHA_ONE;

	if (gain != round(gain))
		note_assumed(ns3->import, "EWMA_GAIN is rounded to %.0f/1024", round(gain));
	draft_microseconds(dcqcn, "rpg_time_reset", ns3_number(ns3, NS3_RP_TIMER));
	draft_text(dcqcn, "rpg_byte_reset", "0");
	draft_text(dcqcn, "rpg_threshold", "%.0f", ns3_number(ns3, NS3_FAST_RECOVERY_TIMES));
	draft_rate(dcqcn, "rpg_ai_rate", ns3, NS3_RATE_AI);
	draft_rate(dcqcn, "rpg_hai_rate", ns3, NS3_RATE_HAI);
	draft_rate(dcqcn, "rpg_min_rate", ns3, NS3_MIN_RATE);
	draft_text(dcqcn, "rpg_min_dec_fac", "0%%");
	draft_text(dcqcn, "dce_tcp_g", "%.0f", ALPHA_ONE - round(gain));
	draft_microseconds(dcqcn, "dce_tcp_rtt", ns3_number(ns3, NS3_ALPHA_RESUME_INTERVAL));
	draft_text(dcqcn, "initial_alpha_value", "%d", ALPHA_ONE);
	draft_microseconds(dcqcn, "rate_reduce_monitor_period",
			   ns3_number(ns3, NS3_RATE_DECREASE_INTERVAL));
	draft_set(dcqcn, "clamp_tgt_rate", json_boolean(ns3_number(ns3, NS3_CLAMP_TARGET_RATE)));
	draft_text(dcqcn, "min_time_between_cnps", "0");
}

static void draft_hpcc(const struct ns3_case *ns3, json_t *hpcc)
{
	draft_text(hpcc, "target", "%s", spell_share(ns3_number(ns3, NS3_U_TARGET)).text);
	draft_text(hpcc, "max_stage", "%.0f", ns3_number(ns3, NS3_MI_THRESH));
	draft_rate(hpcc, "increase", ns3, NS3_RATE_AI);
	draft_set(hpcc, "every_ack", json_boolean(ns3_number(ns3, NS3_FAST_REACT)));
	draft_rate(hpcc, "min_rate", ns3, NS3_MIN_RATE);
	if (ns3_number(ns3, NS3_MULTI_RATE))
		note_not_modelled(ns3->import,
				  "MULTI_RATE 1: a flow has one rate, not one for each hop");
	if (ns3_number(ns3, NS3_SAMPLE_FEEDBACK))
		note_not_modelled(ns3->import,
				  "SAMPLE_FEEDBACK 1: a hop without a queue counts in every ACK");
}

/* Its thresholds are not in the config. Ours are the same by default. */
static void draft_timely(const struct ns3_case *ns3, json_t *timely)
{
	draft_rate(timely, "increase", ns3, NS3_RATE_AI);
	draft_rate(timely, "hyper_increase", ns3, NS3_RATE_HAI);
	draft_rate(timely, "min_rate", ns3, NS3_MIN_RATE);
}

static void draft_dctcp(const struct ns3_case *ns3, json_t *dctcp)
{
	draft_text(dctcp, "gain", "%s", spell_share(ns3_number(ns3, NS3_EWMA_GAIN)).text);
	draft_rate(dctcp, "increase", ns3, NS3_DCTCP_RATE_AI);
	draft_rate(dctcp, "min_rate", ns3, NS3_MIN_RATE);
}

static const struct controller {
	const char *title, *block;
	void (*draft)(const struct ns3_case *ns3, json_t *block);
	enum ns3_key required[5]; /* up to a 0 */
} controllers[256] = {
	[NS3_NO_CONTROLLER] = { "no controller" },
	[NS3_DCQCN] = { "DCQCN",
			"dcqcn",
			draft_dcqcn,
			{ NS3_RP_TIMER, NS3_EWMA_GAIN, NS3_RATE_AI, NS3_RATE_HAI } },
	[NS3_HPCC] = { "HPCC", "hpcc", draft_hpcc, { NS3_RATE_AI } },
	[NS3_TIMELY] = { "TIMELY", "timely", draft_timely, { NS3_RATE_AI, NS3_RATE_HAI } },
	[NS3_DCTCP] = { "DCTCP", "dctcp", draft_dctcp, { NS3_EWMA_GAIN } },
	[NS3_HPCC_PINT] = { "HPCC-PINT" },
};

/* Whether the controller can slow a sender, by its rate or by a window that follows that. */
static bool binds(const struct ns3_case *ns3, const struct controller *controller)
{
	bool by_window = ns3_number(ns3, NS3_HAS_WIN) && ns3_number(ns3, NS3_VAR_WIN);

	if (ns3_number(ns3, NS3_RATE_BOUND))
		return true;
	if (by_window)
		note_not_modelled(ns3->import,
				  "RATE_BOUND 0: %s paces packets besides setting the window",
				  controller->title);
	else
		note_assumed(ns3->import,
			     "%s is off, since with RATE_BOUND 0 its rate binds no sender",
			     controller->title);
	return by_window;
}

int ns3_draft_controller(const struct ns3_case *ns3, json_t *lab)
{
	u32 written = (u32)ns3_number(ns3, NS3_CC_MODE), mode = ns3_mode(ns3);
	const char *title = controllers[written].title ?: "an unknown controller";
	const struct controller *controller = &controllers[mode];

	if (mode != NS3_NO_CONTROLLER && !controller->draft)
		return ns3_refuse_key(ns3, NS3_CC_MODE,
				      "%u is %s, which rocelab lacks; add --dcqcn to run DCQCN in "
				      "its place",
				      mode, title);
	if (mode != written)
		note_assumed(ns3->import,
			     "DCQCN, with this config's parameters, replaces %s (CC_MODE %u)",
			     title, written);
	if (mode == NS3_NO_CONTROLLER || !binds(ns3, controller)) {
		draft_set(lab, "nic.dcqcn", json_false());
		return 0;
	}
	for (const enum ns3_key *key = controller->required; *key; key++)
		if (!ns3->values[*key].line)
			return ns3_refuse_key(ns3, *key, "is missing, and %s needs it",
					      controller->title);
	if (mode != NS3_DCQCN)
		draft_text(lab, "nic.congestion_control", "%s", controller->block);
	if (mode == NS3_HPCC)
		draft_text(lab, "nic.telemetry_unit", "%.0fB",
			   ns3_number(ns3, NS3_INT_MULTI) * TELEMETRY_UNIT_BYTES);
	controller->draft(ns3, json_child(json_child(lab, "nic"), controller->block));
	return 0;
}
