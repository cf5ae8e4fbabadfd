/* SPDX-License-Identifier: MIT */
/*
 * Every counter, declared once: X(kind, field, meaning, options). From that line it has its field,
 * its key in results, its place in `show`, its baseline for `clear`, its Prometheus metric, and its
 * entry in rocelab-counters(7). Only the increment is written elsewhere.
 *
 *	COUNT	only grows, and gets its field from here
 *	HOT	the same, but its field is placed by hand, among those that every frame touches
 *	GAUGE	a level or a watermark that the model keeps anyway, and `clear` leaves alone
 *
 * Options: .key in JSON, if not the field's name; .metric, if not like port_KEY_total or
 * queue_KEY; and .total, the key of the result's `totals` that adds it up over the lab.
 */
#pragma once

#include <rocelab/types.h>

/* clang-format off */
#define FOR_EACH_HOT_PORT_COUNTER(X) \
	X(HOT, tx_frames, "Frames sent, PFC frames included", \
	  .metric = "port_transmit_frames_total", .total = "frame_hops") \
	X(HOT, tx_data_frames, "Frames sent, without ACKs, NAKs, CNPs and flow control", \
	  .metric = "port_transmit_data_frames_total", .total = "data_frame_hops") \
	X(HOT, tx_bytes, "Bytes sent", .metric = "port_transmit_bytes_total") \
	X(HOT, rx_frames, "Frames received, corrupt ones included", \
	  .metric = "port_receive_frames_total") \
	X(HOT, rx_bytes, "Bytes received", .metric = "port_receive_bytes_total")

#define FOR_EACH_PORT_COUNTER(X) \
	X(COUNT, pause_frames, "PFC frames sent that pause, refreshes included", \
	  .total = "pause_frames") \
	X(COUNT, resume_frames, "PFC frames sent that only resume", .total = "resume_frames") \
	X(COUNT, credit_frames, "Credit updates sent", .total = "credit_frames") \
	X(COUNT, global_pauses, "802.3x frames received, which a PFC port ignores", \
	  .key = "global_pause_frames", .total = "global_pause_frames") \
	X(COUNT, link_local_frames, "Multicast and broadcast frames that ended at a routed port", \
	  .total = "link_local_frames") \
	X(COUNT, roce_lossy, "RoCE packets received in a lossy class, ACKs and CNPs apart", \
	  .key = "roce_in_lossy_class") \
	X(COUNT, roce_not_ect, "RoCE packets received without ECT, ACKs and CNPs apart", \
	  .key = "roce_without_ect") \
	X(COUNT, roce_already_marked, "RoCE packets received with CE set, ACKs and CNPs apart") \
	X(COUNT, roce_v1_frames, "RoCEv1 packets received on a bridged port") \
	X(COUNT, corrupt_passed, "Frames with a bad FCS that the switch cut through", \
	  .key = "corrupt_frames_forwarded", .total = "corrupt_frames_forwarded") \
	X(COUNT, flowlets, "Flowlets that began on this port") \
	X(COUNT, path_changes, "Times that dynamic load balancing moved an entry of its table here", \
	  .total = "path_changes")

#define FOR_EACH_QUEUE_COUNTER(X) \
	X(HOT, tx_frames, "Frames sent from the queue", .metric = "queue_transmit_frames_total") \
	X(HOT, tx_bytes, "Bytes sent from the queue", .metric = "queue_transmit_bytes_total") \
	X(COUNT, marked, "Packets that the queue changed to CE", .key = "ecn_marked", \
	  .metric = "queue_ecn_marked_frames_total", .total = "ecn_marked") \
	X(COUNT, drop_frames, "Frames dropped in the queue or on the way into it", \
	  .key = "egress_drops", .metric = "queue_dropped_frames_total") \
	X(COUNT, drop_bytes, "Bytes dropped in the queue or on the way into it", \
	  .key = "egress_drop_bytes", .metric = "queue_dropped_bytes_total") \
	X(COUNT, limit_drops, "Frames dropped because the queue had no room") \
	X(COUNT, trimmed, "Frames that lost their payload because the queue had no room", \
	  .metric = "queue_trimmed_frames_total", .total = "trimmed") \
	X(COUNT, watchdog_drops, "Frames that the watchdog discarded from the queue", \
	  .key = "egress_watchdog_drops") \
	X(COUNT, rx_pfc_frames, "PFC frames received that name the priority", \
	  .key = "pfc_frames_received", .metric = "pfc_receive_frames_total") \
	X(COUNT, storms_detected, "Pause storms that the watchdog detected", \
	  .metric = "watchdog_storms_detected_total", .total = "watchdog_storms") \
	X(COUNT, storms_restored, "Pause storms that have ended", \
	  .metric = "watchdog_storms_restored_total") \
	X(GAUGE, depth_bytes, "Buffer held by the queue. A frame leaves as its first bit does", \
	  .key = "queue_bytes", .metric = "queue_depth_bytes") \
	X(GAUGE, watermark.peak_bytes, "The most buffer held by the queue", \
	  .key = "peak_queue_bytes", .metric = "queue_watermark_bytes")

#define FOR_EACH_GROUP_COUNTER(X) \
	X(HOT, rx_frames, "Frames received in the priority", \
	  .metric = "group_receive_frames_total") \
	X(HOT, rx_bytes, "Bytes received in the priority", .metric = "group_receive_bytes_total") \
	X(COUNT, tx_pfc_frames, "PFC frames sent that name the priority", \
	  .key = "pfc_frames_sent", .metric = "pfc_transmit_frames_total") \
	X(COUNT, xoffs, "Times that the group crossed its XOFF threshold") \
	X(COUNT, drop_frames, "Frames dropped for want of headroom", .key = "headroom_drops") \
	X(COUNT, watchdog_drops, "Frames that the watchdog discarded on arrival", \
	  .key = "ingress_watchdog_drops") \
	X(GAUGE, watermark.peak_bytes, "The most held of reserve, pool and headroom together", \
	  .key = "peak_ingress_bytes", .metric = "group_watermark_bytes") \
	X(GAUGE, account.shared_used_bytes, "Shared buffer held", .key = "shared_bytes") \
	X(GAUGE, shared_peak_bytes, "The most shared buffer held", .key = "peak_shared_bytes", \
	  .metric = "group_shared_watermark_bytes") \
	X(GAUGE, headroom_bytes, "Headroom configured", .metric = "group_headroom_size_bytes") \
	X(GAUGE, headroom_used_bytes, "Headroom in use", .metric = "group_headroom_bytes") \
	X(GAUGE, headroom_peak_bytes, "The most headroom used", .key = "peak_headroom_bytes", \
	  .metric = "group_headroom_watermark_bytes")

#define FOR_EACH_POOL_COUNTER(X) \
	X(GAUGE, size_bytes, "Size of the buffer pool") \
	X(GAUGE, used_bytes, "Use of the buffer pool") \
	X(GAUGE, peak_bytes, "The greatest use of the buffer pool", .key = "watermark_bytes")

/* A NIC's are named as mlx5 names them, where it has them. Each list is a table of `show nic`. */
#define FOR_EACH_CONGESTION_COUNTER(X) \
	X(COUNT, np_ecn_marked_roce_packets, "Marked RoCE packets received") \
	X(COUNT, np_cnp_sent, "CNPs sent", .total = "cnps") \
	X(COUNT, np_cnp_unaddressed, \
	  "CNPs not sent, because no ACK had yet shown a real sender's QP number") \
	X(COUNT, rp_cnp_handled, "CNPs acted on") \
	X(COUNT, rp_cnp_ignored, "CNPs for no open QP, or for a controller that takes none")

#define FOR_EACH_TRANSPORT_COUNTER(X) \
	X(COUNT, out_of_sequence, "Packets that a built-in host received beyond a gap") \
	X(COUNT, packet_seq_err, "Sequence NAKs received") \
	X(COUNT, duplicate_request, "Packets that a built-in host received twice") \
	X(COUNT, local_ack_timeout_err, "Waits for an ACK that ran out on a built-in host", \
	  .total = "timeouts") \
	X(COUNT, roce_adp_retrans, "Those waits that early_resend had shortened") \
	X(COUNT, trimmed_received, "Headers of trimmed packets received") \
	X(COUNT, tail_probes, "Probes for a loss that nothing else had shown", \
	  .total = "tail_probes") \
	X(COUNT, retransmitted_packets, "Packets sent again", .total = "retransmitted_packets") \
	X(COUNT, reordered_packets, \
	  "Packets that a built-in host received after a later one of their QP", \
	  .total = "reordered_packets") \
	X(COUNT, link_changes, "Times that a QP moved to another of the NIC's links") \
	X(COUNT, stale_packets, "Packets for a built-in host's closed QP. They are not drops")
/* clang-format on */

#define FOR_EACH_NIC_COUNTER(X) FOR_EACH_CONGESTION_COUNTER(X) FOR_EACH_TRANSPORT_COUNTER(X)

#define COUNTER_FIELD(kind, field, ...) COUNTER_FIELD_##kind(field)
#define COUNTER_FIELD_COUNT(field) u64 field;
#define COUNTER_FIELD_HOT(field)
#define COUNTER_FIELD_GAUGE(field)
