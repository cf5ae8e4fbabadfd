// SPDX-License-Identifier: MIT
/* The environment in which NCCL runs as the lab's library does. Names are from NCCL's sources. */
#include <math.h>

#include "base/memory.h"
#include "base/units.h"
#include "lab/document/tree.h"
#include "tools/export/target.h"

#define MOST_RETRIES 7

static void write_library(const struct nccl_settings *nccl, FILE *out)
{
	static const char *const protocols[] = {
		[PROTOCOL_SIMPLE] = "Simple", [PROTOCOL_LL] = "LL", [PROTOCOL_LL128] = "LL128"
	};

	/* Other collectives have no tree, and would fail without their ring. */
	if (nccl->algorithm == ALGORITHM_RING)
		fputs("export NCCL_ALGO=Ring\n", out);
	else if (nccl->algorithm != ALGORITHM_AUTO)
		fprintf(out, "export NCCL_ALGO='ring;allreduce:%s'\n",
			nccl->algorithm == ALGORITHM_TREE ? "tree" : "nvls,nvlstree");
	if (nccl->protocol != PROTOCOL_AUTO)
		fprintf(out, "export NCCL_PROTO=%s\n", protocols[nccl->protocol]);
	if (nccl->channels)
		fprintf(out, "export NCCL_MIN_NCHANNELS=%u\nexport NCCL_MAX_NCHANNELS=%u\n",
			nccl->channels, nccl->channels);
	fprintf(out, "export NCCL_IB_QPS_PER_CONNECTION=%u\n", nccl->qps_per_connection);
	if (nccl->qps_per_connection > 1)
		fputs("export NCCL_IB_SPLIT_DATA_ON_QPS=0\n", out);
	fprintf(out, "export NCCL_BUFFSIZE=%u\nexport NCCL_PXN_DISABLE=%d\n", nccl->buffer_bytes,
		!nccl->pxn);
}

static void write_transport(struct export *export, FILE *out)
{
	const struct nic_settings *nic = &export->node->nic;
	double units = (double)nic->timeout_ps / TIMEOUT_UNIT_PS;
	int exponent = nearest_exponent(units, 1, 31);
	CLEANUP(freep) char *timeout = doc_lookup(export->lab->doc, "nic.timeout");

	/* A lab's default is far shorter than NCCL's, and would end jobs that NCCL's lets live. */
	if (timeout)
		fprintf(out, "export NCCL_IB_TIMEOUT=%d\n", exponent);
	else
		export_remark(export, "the lab says nothing of nic.timeout, so NCCL keeps its own");
	if (timeout && ldexp(1, exponent) != units)
		export_cannot(export, "nic.timeout %s: written as %s",
			      spell_time(nic->timeout_ps).text,
			      format_time((u64)ldexp(TIMEOUT_UNIT_PS, exponent)).text);
	fprintf(out, "export NCCL_IB_RETRY_CNT=%llu\n",
		export_whole(export, "nic.retries", nic->retries, 1, "", 0, MOST_RETRIES));
}

int export_nccl(struct export *export, FILE *out)
{
	const struct lab *lab = export->lab;

	if (lab->workload_count && lab->is_infiniband) {
		/* A workload keeps its service level in place of a DSCP. */
		fprintf(out, "export NCCL_IB_SL=%u\n", lab->workloads[0].dscp);
		export_remark(export, "NCCL takes the service level of the lab's first traffic "
				      "entry; lanes and routing are the subnet manager's to set");
	} else if (lab->workload_count) {
		fprintf(out, "export NCCL_IB_TC=%u\nexport NCCL_IB_SL=%u\n",
			lab->workloads[0].dscp << 2 | 2, lab->workloads[0].priority);
		export_remark(export,
			      "NCCL sends with DSCP %u, in priority %u, as the lab's first traffic "
			      "entry does",
			      lab->workloads[0].dscp, lab->workloads[0].priority);
	}
	write_transport(export, out);
	if (!node_get(lab->doc->root, "gpu")) {
		export_remark(
			export,
			"the lab has no `gpu`, and so says nothing of algorithms or channels");
		return 0;
	}
	write_library(&lab->nccl, out);
	export_remark(export, "where the lab says auto NCCL makes its own choice, which may "
			      "differ; the times and rates under `nccl` describe hardware");
	return 0;
}
