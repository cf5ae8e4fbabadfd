// SPDX-License-Identifier: MIT
#include <jansson.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/json.h"
#include "base/memory.h"
#include "cli/cli.h"
#include "linux/controller/compile.h"
#include "linux/hosts/guest.h"
#include "linux/hosts/guest_kernel.h"
#include "linux/hosts/rxe.h"
#include "linux/infiniband/opensm.h"
#include "linux/routers/routers.h"
#include "linux/system/probe.h"

/* What a check is needed for. */
enum {
	FOR_KERNEL_ENGINE = BIT(0),
	FOR_SOFT_ROCE = BIT(1),
	FOR_NAMESPACE_RXE = BIT(2),
	FOR_GUESTS = BIT(3),
	FOR_ROUTERS = BIT(4),
	FOR_BGP = BIT(5),
};

static int check_root(struct error *err)
{
	return geteuid() ? fail(err, "use sudo, or give 'run' and 'up' --engine offline") : 0;
}

static int check_version(struct error *err)
{
	struct utsname system;
	long major, minor;
	char *rest;

	uname(&system);
	major = strtol(system.release, &rest, 10);
	minor = *rest ? strtol(rest + 1, NULL, 10) : 0;
	if (major < 6 || (major == 6 && minor < 1))
		return fail(err, "this is %s; boot a newer kernel", system.release);
	return 0;
}

static int check_verbs_tools(struct error *err)
{
	CLEANUP(freep) char *perftest = process_find("ib_write_bw");
	CLEANUP(freep) char *rdma = process_find("rdma");

	if (!perftest || !rdma || access("/etc/libibverbs.d/rxe.driver", F_OK))
		return fail(err, "apt-get install perftest ibverbs-providers iproute2");
	return 0;
}

static int check_kvm(struct error *err)
{
	if (!guest_accelerated())
		return fail(err, "guests are emulated, and slower; KVM needs /dev/kvm and a CPU "
				 "with virtualisation switched on");
	return 0;
}

static int check_guest_kernel(struct error *err)
{
	CLEANUP(freep) char *cached = guest_kernel_cached(NULL);

	if (!cached)
		return fail(err, "the first lab that needs it unpacks one, without installing it");
	return 0;
}

static const struct check {
	const char *key, *title;
	int (*run)(struct error *err);
	bool needs_root;
	u32 needed_for;
} checks[] = {
	{ "root", "root", check_root, false, FOR_KERNEL_ENGINE },
	{ "kernel_version", "Linux 6.1 or later", check_version, false, FOR_KERNEL_ENGINE },
	{ "bpf", "BPF programs", probe_bpf, true, FOR_KERNEL_ENGINE },
	{ "veth", "namespaces and veth", probe_veth, true, FOR_KERNEL_ENGINE },
	{ "xdp", "native XDP", probe_xdp, true, FOR_KERNEL_ENGINE },
	{ "clsact", "tc clsact", probe_clsact, true, FOR_KERNEL_ENGINE },
	{ "tap", "tap devices", probe_tap, true, FOR_ROUTERS },
	{ "frr", "FRR", frr_check, false, FOR_BGP },
	{ "clang", "clang, for your own controller", compile_check_tools, false, 0 },
	{ "perftest", "perftest and rxe's library", check_verbs_tools, false, FOR_SOFT_ROCE },
	{ "rxe_in_namespaces", "rxe in namespaces", rxe_probe_namespaces, true, FOR_NAMESPACE_RXE },
	{ "qemu", "QEMU and busybox", guest_check_tools, false, FOR_GUESTS },
	{ "opensm", "OpenSM and ibsim", opensm_check_tools, false, 0 },
	{ "kvm", "KVM", check_kvm, true, 0 },
	{ "guest_kernel", "guest kernel cached", check_guest_kernel, false, 0 },
};

static const char *soft_roce_place(u32 lacking)
{
	if (lacking & (FOR_KERNEL_ENGINE | FOR_ROUTERS | FOR_SOFT_ROCE))
		return NULL;
	if (!(lacking & FOR_NAMESPACE_RXE))
		return "namespaces";
	return lacking & FOR_GUESTS ? NULL : "guests";
}

static bool can_run_bgp(u32 lacking)
{
	return !(lacking & (FOR_KERNEL_ENGINE | FOR_ROUTERS | FOR_BGP));
}

static void print_verdicts(u32 lacking)
{
	const char *place = soft_roce_place(lacking);

	printf("\nOffline engine:                 yes\n");
	printf("Kernel engine and linux hosts:  %s\n", lacking & FOR_KERNEL_ENGINE ? "no"
						       : lacking & FOR_ROUTERS
							       ? "built-in hosts only"
							       : "yes");
	printf("BGP on switches:                %s\n", can_run_bgp(lacking) ? "yes" : "no");
	printf("Soft-RoCE hosts:                %s%s\n", place ? "yes, in " : "no", place ?: "");
}

static int run_doctor(const struct cli_args *args, struct error *err)
{
	json_auto_t *found = json_object(), *report = NULL;
	bool as_json = cli_flag(args, "json");
	u32 lacking = 0;

	for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
		bool tried = !check->needs_root || !geteuid();
		bool passed = tried && !check->run(err);
		const char *answer = passed ? "yes" : tried ? "no" : "untried";
		const char *advice = passed ? NULL : tried ? err->text : "needs root";

		if (!passed)
			lacking |= check->needed_for;
		json_object_set_new(found, check->key,
				    json_pack("{ss ss*}", "answer", answer, "advice", advice));
		if (!as_json)
			printf("%-31s %s%s%s\n", check->title, answer, advice ? ": " : "",
			       advice ?: "");
	}
	if (!as_json)
		return print_verdicts(lacking), STATUS_OK;
	report = json_pack("{sO sb sb ss?}", "checks", found, "kernel_engine",
			   !(lacking & FOR_KERNEL_ENGINE), "bgp", can_run_bgp(lacking), "soft_roce",
			   soft_roce_place(lacking));
	json_print(report, stdout);
	return STATUS_OK;
}

const struct cli_command doctor_command = {
	.name = "doctor",
	.operands = "",
	.summary = "Say what this machine can do, and how to get what it lacks",
	.details =
		"Tries each kernel feature in a throwaway network namespace. The kernel may load\n"
		"modules such as veth and rdma_rxe to answer.",
	.examples = "sudo rocelab doctor\nsudo rocelab doctor --json",
	.options = (const struct cli_option[]){ CLI_OPTION_JSON, { 0 } },
	.run = run_doctor,
};
