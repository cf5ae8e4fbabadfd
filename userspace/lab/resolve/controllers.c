// SPDX-License-Identifier: MIT
/* Which congestion controller each NIC runs, and what that asks of the NIC and of the frames. */
#include <rocelab/wire.h>

#include "lab/own_controller.h"
#include "lab/resolve/own_controllers.h"
#include "lab/topology/round_trip.h"

/* Ultra Ethernet's receivers acknowledge this much at a time. */
#define NSCC_ACK_BYTES 16384

static const struct {
	const char *title;
	u8 signals;
} controllers[CONTROLLER_OWN] = {
#define CONTROLLER_ROW(constant, name, title, signals) [constant] = { title, signals },
	[CONTROLLER_NONE] = { "no controller", 0 }, FOR_EACH_CONTROLLER(CONTROLLER_ROW)
#undef CONTROLLER_ROW
};

const char *controller_name(const struct lab *lab, u8 controller)
{
	const struct own_controller *own = lab_own_controller(lab, controller);

	return own ? own->name : word_for(controller_words, controller);
}

const char *controller_title(const struct lab *lab, u8 controller)
{
	const struct own_controller *own = lab_own_controller(lab, controller);

	return own ? own->name : controllers[controller].title;
}

/* `dcqcn: off` is the older way to say none, so the later of the two keys decides. */
static int choose(struct builder *builder, const struct nic_spec *spec, struct nic_settings *nic)
{
	const struct setting *choice = &spec->congestion_control, *toggle = &spec->dcqcn.enabled;
	u64 controller = builder->lab->is_infiniband ? CONTROLLER_NONE : CONTROLLER_DCQCN;

	nic->dcqcn.enabled = false;
	if (choice->at && names_c_file(choice->at->text))
		return resolve_own_controller(builder, spec, nic);
	if (choice->at && !word_find(controller_words, choice->at->text, &controller))
		return node_refuse(choice->at, builder->err,
				   "congestion_control: '%.60s' is none of dcqcn, dctcp, timely, "
				   "hpcc, nscc and none, nor the path of a .c file",
				   choice->at->text);
	if (controller == CONTROLLER_DCQCN && !toggle->n &&
	    BLAME(builder, toggle, choice) == toggle->at)
		controller = CONTROLLER_NONE;
	nic->controller = controller;
	nic->signals = controllers[controller].signals;
	nic->dcqcn.enabled = controller == CONTROLLER_DCQCN;
	return 0;
}

/* What the NIC of a real host, which only watches that host's transport, cannot give. */
static const char *lacking_on_real_host(const struct lab *lab, const struct nic_settings *nic)
{
	const struct own_controller *own = lab_own_controller(lab, nic->controller);
	u8 signals = nic->signals;

	if (own && own->hears_timeouts)
		return "word of timeouts";
	if (signals & SIGNAL_TELEMETRY)
		return "telemetry in the frames";
	if (signals & SIGNAL_ECN_ECHO)
		return "ACKs that echo ECN marks";
	return signals & SIGNAL_WINDOW ? "a window" : NULL;
}

static u32 usual_ack_every(const struct lab *lab, const struct nic_settings *nic)
{
	if (nic->controller == CONTROLLER_NSCC ||
	    (nic->multipath && !(nic->signals & SIGNAL_WINDOW)))
		return max_u64(NSCC_ACK_BYTES / lab->mtu_bytes, 1);
	if (nic->signals & SIGNAL_TELEMETRY)
		return 1;
	return nic->signals & SIGNAL_WINDOW ? 2 : nic->ack_every;
}

int resolve_controller(struct builder *builder, u32 host, const struct nic_spec *spec)
{
	const struct doc_node *at = spec->congestion_control.at;
	struct lab *lab = builder->lab;
	struct lab_node *node = &lab->nodes[host];
	struct nic_settings *nic = &node->nic;
	const char *lacking;

	if (choose(builder, spec, nic))
		return -1;
	lacking = node->host_kind == HOST_BUILTIN ? NULL : lacking_on_real_host(lab, nic);
	if (lacking)
		return node_refuse(at, builder->err,
				   "congestion_control: %s needs %s, which %s cannot give, being a "
				   "%s host; dcqcn and timely run there, and so does your own if "
				   "it sets a rate by CNPs, NAKs or the RTT",
				   at->text, lacking, node->name, host_kind_name(node->host_kind));
	if (builder->running &&
	    nic->signals & ~builder->running->signals & SIGNALS_ON_WIRE & ~SIGNAL_CNP)
		return node_refuse(
			at, builder->err,
			"congestion_control: %s needs signals that this lab's frames have "
			"no room for; start the lab with it on at least one host",
			at->text);
	if (nic->timely.t_low_ps > nic->timely.t_high_ps)
		return node_refuse(BLAME(builder, &spec->timely.t_low, &spec->timely.t_high),
				   builder->err, "timely: t_low (%s) is above t_high (%s)",
				   spell_time(nic->timely.t_low_ps).text,
				   spell_time(nic->timely.t_high_ps).text);
	if (nic->telemetry_unit_bytes % TELEMETRY_UNIT_BYTES)
		return node_refuse(spec->telemetry_unit.at, builder->err,
				   "telemetry_unit: it must be a multiple of %dB, or exact",
				   TELEMETRY_UNIT_BYTES);
	if (!spec->ack_every.at)
		nic->ack_every = usual_ack_every(lab, nic);
	lab->signals |= nic->signals;
	return 0;
}

/* A given ip_mtu, or the one that real hosts get, may have room for the annex already. */
static int make_room_for_annex(struct builder *builder)
{
	const struct setting *ip_mtu = &builder->spec.ip_mtu;
	struct lab *lab = builder->lab;
	u32 frame_bytes = lab->mtu_bytes + ROCE_FRAME_OVERHEAD_BYTES + RETH_BYTES +
			  annex_bytes_for(lab->signals, false);

	if (ip_mtu->at && ip_mtu->n < frame_bytes - ETH_BYTES)
		return node_refuse(ip_mtu->at, builder->err,
				   "ip_mtu: mtu %u and the headers of its congestion control need "
				   "at least %u",
				   lab->mtu_bytes, frame_bytes - ETH_BYTES);
	lab->max_frame_bytes = max_u64(lab->max_frame_bytes, frame_bytes);
	return 0;
}

/* In a large lab, finding it takes time. */
static bool needs_round_trip(const struct lab *lab)
{
	for (u32 host = 0; host < lab->host_count; host++)
		if (lab->nodes[host].nic.controller > CONTROLLER_DCQCN)
			return true;
	return lab_has_multipath(lab) || lab_trims(lab);
}

/* A running lab keeps what it started with: no NIC would hear that a link has grown longer. */
int build_controllers(struct builder *builder)
{
	struct lab *lab = builder->lab;
	bool trims = lab_trims(lab);

	if (builder->running) {
		lab->signals = builder->running->signals;
		lab->round_trip_ps = builder->running->round_trip_ps;
	}
	if (make_room_for_annex(builder))
		return -1;
	if (!lab->round_trip_ps && needs_round_trip(lab))
		lab->round_trip_ps =
			cc_clamp(longest_round_trip_ps(lab), PS_PER_NS, MAX_BASE_RTT_PS);
	for (u32 host = 0; host < lab->host_count; host++) {
		struct nic_settings *nic = &lab->nodes[host].nic;

		nic->base_rtt_ps = nic->base_rtt_ps ?: lab->round_trip_ps;
		nic->nscc.target_delay_ps =
			nic->nscc.target_delay_ps ?: nic->base_rtt_ps * (trims ? 3 : 4) / 4;
		/* By then an ACK is overdue, even for a packet that was as late as is tolerated. */
		if (nic->tail_probe_ps == DERIVED)
			nic->tail_probe_ps =
				(trims || nic->multipath) && !nic->early_resend_ps
					? max_u64(nic->base_rtt_ps + nic->reorder_timeout_ps,
						  PS_PER_US)
					: 0;
	}
	return 0;
}
