// SPDX-License-Identifier: MIT
/* Whether trimmed headers, served first, can take a link from the data that they stand for. */
#include <rocelab/wire.h>

#include "tools/check/review.h"

/* Of a link. Headers take it from data byte for byte, so the harm has no threshold of its own. */
#define MOST_HEADER_SHARE 0.5

static const struct rule starving = {
	"headers-starve-data", SEVERITY_WARNING, PLACE_PORT,
	"Trimmed headers go first, and can take the link from data",
	"Each header brings a resend, which is trimmed again, so the senders never let up."
};

/* A workload in this priority whose first sender has no controller, or NULL. */
static const struct workload *unchecked_workload(const struct lab *lab, u32 priority)
{
	for (const struct workload *each = lab->workloads;
	     each < lab->workloads + lab->workload_count; each++)
		if (each->transport == TRANSPORT_RC && each->priority == priority &&
		    !lab->nodes[each->from.nodes[0]].nic.controller)
			return each;
	return NULL;
}

static void review_port(struct review *review, u32 port, const struct workload *workload)
{
	const struct lab *lab = review->now;
	const struct trim_settings *trim = &lab_port_node(lab, port)->sw.trim;
	u32 data = workload->priority;
	u32 headers = lab->ports[port].settings.dscp_to_priority[trim->dscp];
	u32 header_bytes = ROCE_FRAME_OVERHEAD_BYTES + FCS_BYTES + GAP_BYTES;
	u32 frame_bytes = header_bytes + workload->mtu_bytes;
	u64 speed_bps = speed_of(lab, port);
	double offered_bps = review->loads[data][port].offered_bps;
	double header_bps = (offered_bps - speed_bps) * header_bytes / frame_bytes;

	if (!trim->enabled || class_of(lab, port, data)->lossless ||
	    !class_of(lab, port, headers)->strict ||
	    (class_of(lab, port, data)->strict && data >= headers) ||
	    header_bps < MOST_HEADER_SHARE * speed_bps ||
	    !review_is_news(review, &starving, port, data))
		return;
	finding_fix(review_note(review, &starving, port, data,
				"headers = (%s offered - %s link) x %u B / %u B a frame = %s\n"
				"Their priority, %u, is strict, and senders have no controller.",
				format_rate(offered_bps).text, format_rate(speed_bps).text,
				header_bytes, frame_bytes, format_rate(header_bps).text, headers),
		    FIX_PORT, port, "priorities.%u.strict=off", headers);
}

void review_headers(struct review *review)
{
	const struct lab *lab = review->now;

	for (u32 priority = 0; priority < PRIORITIES; priority++) {
		const struct workload *workload = unchecked_workload(lab, priority);

		for (u32 port = first_switch_port(lab); workload && port < lab->port_count; port++)
			review_port(review, port, workload);
	}
}
