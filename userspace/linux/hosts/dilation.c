// SPDX-License-Identifier: MIT
/* How much slower than the wall the fabric's clock must run for real hosts to keep up with it. */
#include <math.h>

#include "linux/hosts/inventory.h"
#include "linux/system/machine.h"

/* Room for the fabric's own work, and for a machine slower than the one measured. */
#define MARGIN 2.0

/* CPU time for one host to send or receive a packet. docs/hosts.md has the measurements. */
struct cost {
	double packet_ns, byte_ns;
};

static const struct cost linux_cost = { 10000, 1 };
static const struct cost namespace_rxe_cost = { 12000, 2 };
static const struct cost accelerated_guest_cost = { 25000, 3 };
static const struct cost emulated_guest_cost = { 30000, 25 };

static struct cost host_cost(const struct host *host, bool accelerated)
{
	if (host->in_guest)
		return accelerated ? accelerated_guest_cost : emulated_guest_cost;
	return host->rdma_device ? namespace_rxe_cost : linux_cost;
}

static double round_up_to_two_digits(double value)
{
	double step = pow(10, floor(log10(value)) - 1);

	return ceil(value / step) * step;
}

double hosts_dilation(const struct hosts *hosts, const struct lab *lab)
{
	double all_cores = 0, most_cores = 0;
	bool accelerated = guest_accelerated();

	if (lab->dilation > 0)
		return lab->dilation;
	for (u32 i = 0; i < hosts->count; i++) {
		struct cost cost = host_cost(&hosts->all[i], accelerated);
		double link_bps = (double)lab_port_link(lab, lab->nodes[i].first_port)->speed_bps;
		double packets_per_s = link_bps / 8 / (lab->mtu_bytes + ROCE_WIRE_OVERHEAD_BYTES);
		double cores =
			packets_per_s * (cost.packet_ns + cost.byte_ns * lab->mtu_bytes) / 1e9;

		if (hosts->all[i].namespace_name) {
			all_cores += cores;
			most_cores = fmax(most_cores, cores);
		}
	}
	/* Hosts share the cores, but one host cannot use more than one. */
	return round_up_to_two_digits(
		fmax(1, MARGIN * fmax(most_cores, all_cores / machine_cores())));
}
