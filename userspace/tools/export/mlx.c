// SPDX-License-Identifier: MIT
/* A NIC as a shell script for a ConnectX adapter. */
#include <math.h>
#include <stdint.h>

#include "tools/export/target.h"

#define QOS "mlnx_qos -i \"$NETDEV\""
#define BYTE_RESET_UNIT 64
#define MOST_BYTE_RESET 32767
/* Bounds are those of mlxconfig_host.db, for adapters without its 32-bit rates. */
#define MOST_17_BITS 131071
#define LONGEST_CABLE_M 999

static void write_classes(struct export *export, FILE *out)
{
	const struct port_settings *port = export_port(export, 0);
	u32 percents[PRIORITIES];

	export_percents(export, port, UINT8_MAX, percents);
	fprintf(out, QOS " --trust %s\n", port->trust_pcp ? "pcp" : "dscp");
	fputs(QOS " --pfc ", out);
	for (u32 i = 0; i < PRIORITIES; i++)
		fprintf(out, "%s%d", i ? "," : "", port->classes[i].lossless);
	fprintf(out, "\n" QOS " --cable_len %llu\n",
		export_whole(export, "cable_len", max_u64(export_cable_m(export, 0), 1), 1, "m", 1,
			     LONGEST_CABLE_M));
	fputs(QOS " --prio_tc 0,1,2,3,4,5,6,7 --tsa ", out);
	for (u32 i = 0; i < PRIORITIES; i++)
		fprintf(out, "%s%s", i ? "," : "", percents[i] ? "ets" : "strict");
	for (u32 i = 0; i < PRIORITIES; i++)
		fprintf(out, "%s%u", i ? "," : " --tcbw ", percents[i]);
	fputc('\n', out);
	export_warn(export, "mlnx_qos --pfc flaps the link");
}

/* An adapter that already trusts DSCP keeps the map that it has, so all of it is given. */
static void write_dscp_map(const struct port_settings *port, FILE *out)
{
	for (u32 i = 0; i < PRIORITIES && !port->trust_pcp; i++) {
		if (!(device_fed_priorities(port) & BIT(i)))
			continue;
		fputs("for dscp in", out);
		for (u32 dscp = 0; dscp < DSCP_VALUES; dscp++)
			if (port->dscp_to_priority[dscp] == i)
				fprintf(out, " %u", dscp);
		fprintf(out, "; do " QOS " --dscp2prio \"set,$dscp,%u\"; done\n", i);
	}
}

static void write_default_class(struct export *export, FILE *out)
{
	u32 dscp;

	if (!export->lab->workload_count)
		return;
	dscp = export->lab->workloads[0].dscp;
	fprintf(out, "cma_roce_tos -d \"$RDMA_DEVICE\" -t %u\n", dscp << 2 | 2);
	export_remark(export,
		      "cma_roce_tos gives RDMA CM connections DSCP %u, as the lab's first "
		      "traffic entry has; other programs set their own traffic class",
		      dscp);
}

static void write_dcqcn(struct export *export, const struct dcqcn_settings *dcqcn, FILE *out)
{
	const struct {
		const char *name;
		u64 value, unit;
		const char *unit_name;
		u64 least, most;
	} fields[] = {
		{ "RPG_TIME_RESET", dcqcn->rpg_time_reset_ps, PS_PER_US, "us", 1, MOST_17_BITS },
		{ "RPG_BYTE_RESET",
		  dcqcn->rpg_byte_reset_bytes ? dcqcn->rpg_byte_reset_bytes
					      : (u64)MOST_BYTE_RESET * BYTE_RESET_UNIT,
		  BYTE_RESET_UNIT, " x 64B", 1, MOST_BYTE_RESET },
		{ "RPG_THRESHOLD", dcqcn->rpg_threshold, 1, "", 1, 31 },
		{ "RPG_AI_RATE", dcqcn->rpg_ai_rate_bps, BPS_PER_MBPS, "Mbps", 0, MOST_17_BITS },
		{ "RPG_HAI_RATE", dcqcn->rpg_hai_rate_bps, BPS_PER_MBPS, "Mbps", 0, MOST_17_BITS },
		{ "RPG_GD", dcqcn->rpg_gd, 1, "", 10, 11 },
		{ "RPG_MIN_DEC_FAC", llround(dcqcn->rpg_min_dec_fac.value * 1e6), 10000, "%", 1,
		  100 },
		{ "RPG_MIN_RATE", dcqcn->rpg_min_rate_bps, BPS_PER_MBPS, "Mbps", 1, MOST_17_BITS },
		{ "RPG_MAX_RATE", dcqcn->rpg_max_rate_bps, BPS_PER_MBPS, "Mbps", 0, ~0U },
		{ "DCE_TCP_G", dcqcn->dce_tcp_g, 1, "", 1, 1023 },
		{ "DCE_TCP_RTT", dcqcn->dce_tcp_rtt_ps, PS_PER_US, "us", 1, MOST_17_BITS },
		{ "INITIAL_ALPHA_VALUE", dcqcn->initial_alpha_value, 1, "", 0, 1023 },
		{ "RATE_TO_SET_ON_FIRST_CNP", dcqcn->rate_to_set_on_first_cnp_bps, BPS_PER_MBPS,
		  "Mbps", 0, MOST_17_BITS },
		{ "RATE_REDUCE_MONITOR_PERIOD", dcqcn->rate_reduce_monitor_period_ps, PS_PER_US,
		  "us", 1, MOST_17_BITS },
		{ "CLAMP_TGT_RATE", dcqcn->clamp_tgt_rate, 1, "", 0, 1 },
		{ "CLAMP_TGT_RATE_AFTER_TIME_INC", dcqcn->clamp_tgt_rate_after_time_inc, 1, "", 0,
		  1 },
		{ "MIN_TIME_BETWEEN_CNPS", dcqcn->min_time_between_cnps_ps, PS_PER_US, "us", 0,
		  4095 },
		{ "CNP_DSCP", dcqcn->cnp_dscp, 1, "", 0, 63 },
		{ "CNP_802P_PRIO", dcqcn->cnp_802p_prio, 1, "", 0, 7 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fprintf(out, " \\\n\t%s_P1=%llu", fields[i].name,
			export_whole(export, fields[i].name, fields[i].value, fields[i].unit,
				     fields[i].unit_name, fields[i].least, fields[i].most));
	if (!dcqcn->rpg_byte_reset_bytes)
		export_cannot(export,
			      "rpg_byte_reset 0, no byte counter: written as the longest count");
	if (dcqcn->algorithm != DCQCN_CONNECTX)
		export_cannot(export, "dcqcn.algorithm paper: the firmware applies its own rules");
	export_remark(export,
		      "newer adapters run another algorithm, which ignores these values, unless "
		      "ROCE_CC_LEGACY_DCQCN=1; and min_time_between_cnps holds for the whole port, "
		      "not for each flow as in the lab, unless ROCE_CC_CNP_MODERATION_P1=PER_FLOW. "
		      "Set each where `mlxconfig query` lists it");
	if (!dcqcn->rate_to_set_on_first_cnp_bps)
		export_remark(export,
			      "with RATE_TO_SET_ON_FIRST_CNP=0 the lab starts from line rate, as "
			      "mlxconfig's database says; NVIDIA's DOCA manual says 85%% of it");
}

/* To write DCQCN's values for these would pass off one NIC's results as another's. */
static int refuse_other_nics(struct export *export)
{
	const struct lab *lab = export->lab;
	const struct nic_settings *nic = &export->node->nic;

	if (nic->controller != CONTROLLER_DCQCN && nic->controller != CONTROLLER_NONE)
		return refuse(export->err,
			      "nic.congestion_control: mlxconfig cannot give a ConnectX %s; export "
			      "a lab that runs dcqcn or none",
			      controller_name(lab, nic->controller));
	if (nic->multipath != MULTIPATH_OFF)
		return refuse(export->err, "nic.multipath: mlxconfig cannot give each packet new "
					   "entropy; export a lab that has it off");
	for (u32 i = lab->host_count; i < lab->node_count; i++)
		if (lab->nodes[i].sw.trim.enabled)
			return refuse(export->err,
				      "switch.trim: mlxconfig cannot make a ConnectX answer "
				      "trimmed packets; export a lab that has it off");
	return 0;
}

static void note_transport(struct export *export, const struct nic_settings *nic)
{
	export_cannot(export,
		      "nic.buffer, and the transport's ack_every, ack_priority, window, "
		      "reordering, timeout and retries: the firmware or each program decides");
	if (nic->early_resend_ps || nic->window_follows_rate)
		export_cannot(export,
			      "nic.early_resend and window_follows_rate: the firmware decides");
	if (nic->post_ps || nic->fetch_ps || nic->completion_ps || nic->inline_bytes ||
	    nic->messages_per_s || nic->pcie_bps || nic->cnp_delay_ps)
		export_cannot(export, "nic.post_time, fetch_time, inline_size, completion_time, "
				      "message_rate, pcie and cnp_delay, which describe hardware");
	if (nic->receive_rate_bps != RECEIVE_RATE_UNLIMITED || nic->storm_priorities)
		export_cannot(export, "receive_rate and pause_storm, which are faults");
}

int export_mlx(struct export *export, FILE *out)
{
	const struct nic_settings *nic = &export->node->nic;

	if (refuse_other_nics(export))
		return -1;
	fputs("set -eu\n"
	      ": \"${NETDEV:?name the interface, such as eth2}\"\n"
	      ": \"${RDMA_DEVICE:?name the RDMA device, such as mlx5_0}\"\n",
	      out);
	write_classes(export, out);
	write_dscp_map(export_port(export, 0), out);
	write_default_class(export, out);
	fprintf(out, "mlxconfig -y -d \"$RDMA_DEVICE\" set ROCE_CC_PRIO_MASK_P1=%d",
		nic->dcqcn.enabled ? 255 : 0);
	if (nic->dcqcn.enabled)
		write_dcqcn(export, &nic->dcqcn, out);
	fputc('\n', out);
	export_remark(export,
		      "mlxconfig's settings are for the adapter's first port, and take effect "
		      "after a firmware reset; mlnx_qos's last until a reboot");
	if (export->node->port_count - export->node->gpu > 1)
		export_cannot(export, "every link but the first, and how QPs move between links");
	note_transport(export, nic);
	return 0;
}
