// SPDX-License-Identifier: MIT
/* From `gpu` and `nccl:` to the library's settings. docs/training.md gives each figure's source. */
#include "lab/resolve/builder.h"

#define GBPS 1000000000ULL

static const struct gpu_settings gpus[] = {
	[GPU_A100] = { "a100", GPU_AMPERE, 312e12, 2400 * GBPS },
	[GPU_H100] = { "h100", GPU_HOPPER, 989e12, 3600 * GBPS },
	[GPU_H200] = { "h200", GPU_HOPPER, 989e12, 3600 * GBPS },
	[GPU_B200] = { "b200", GPU_BLACKWELL, 2250e12, 7200 * GBPS },
};

static const struct software {
	u64 launch_ns, step_ns, channel_gbps, network_ns, proxy_ns;
} software[GPU_GENERATIONS] = {
	[GPU_AMPERE] = { 11000, 2400, 215, 6800, 1250 },
	[GPU_HOPPER] = { 6000, 2400, 340, 7200, 1100 },
	[GPU_BLACKWELL] = { 9000, 2400, 280, 3800, 1100 },
};

const char *algorithm_name(enum nccl_algorithm algorithm)
{
	return word_for(algorithm_words, algorithm) ?: "direct";
}

const char *protocol_name(enum nccl_protocol protocol)
{
	return word_for(protocol_words, protocol);
}

static void start_from(struct nccl_spec *spec, const struct software *times)
{
	spec->launch_time.n = times->launch_ns * PS_PER_NS;
	spec->step_time.n = times->step_ns * PS_PER_NS;
	spec->channel_rate.n = times->channel_gbps * GBPS;
	spec->network_time.n = times->network_ns * PS_PER_NS;
	spec->proxy_time.n = times->proxy_ns * PS_PER_NS;
}

static int check_nvls(struct builder *builder, const struct nccl_spec *spec)
{
	if (spec->algorithm.n != ALGORITHM_NVLS)
		return 0;
	if (builder->lab->gpu.generation == GPU_AMPERE)
		return node_refuse(
			spec->algorithm.at, builder->err,
			"nccl.algorithm: the a100's NVLink cannot reduce; use ring or tree");
	if (spec->protocol.n < PROTOCOL_SIMPLE)
		return node_refuse(spec->protocol.at, builder->err,
				   "nccl.protocol: nvls has only simple; change one of the two");
	return 0;
}

int build_gpu(struct builder *builder)
{
	const struct doc_node *block = builder->spec.nccl.at;
	struct lab *lab = builder->lab;
	struct nccl_spec spec = { 0 };

	if (block && !lab->gpu_kind)
		return node_refuse(block, builder->err,
				   "nccl: these settings need a GPU; add a line such as gpu: h100");
	lab->gpu = gpus[lab->gpu_kind];
	keys_set_defaults(nccl_keys, &spec);
	if (lab->gpu_kind)
		start_from(&spec, &software[lab->gpu.generation]);
	else
		spec.send_rate.n = 0;
	if (keys_read(&builder->reader, nccl_keys, block, &spec, "nccl"))
		return -1;
	keys_keep(nccl_keys, &spec, &lab->nccl);
	return check_nvls(builder, &spec);
}

/* A ConnectX-7 cabled to another writes 2 bytes in 1.43 us, and takes 0.65 us more above 220. */
void start_from_gpu_host(const struct lab *lab, struct nic_spec *spec)
{
	if (!lab->gpu_kind)
		return;
	spec->post_time.n = spec->completion_time.n = 700 * PS_PER_NS;
	spec->fetch_time.n = 650 * PS_PER_NS;
	spec->inline_size.n = 220;
}
