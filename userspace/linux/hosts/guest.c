// SPDX-License-Identifier: MIT
#include "linux/hosts/guest.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "linux/hosts/channel.h"
#include "linux/hosts/initramfs.h"
#include "linux/system/netdev.h"

#define BOOT_TIMEOUT_MS 300000
#define BOOT_POLL_MS 100
#define LAST_WORDS_BYTES 1000
#define CHANNEL_INTERFACE "control"

#ifdef __aarch64__
#define QEMU_PROGRAM "qemu-system-aarch64"
#define QEMU_PACKAGE "qemu-system-arm"
#define MACHINE "virt,gic-version=max"
#define EMULATED_CPU "cortex-a72"
#define CONSOLE "ttyAMA0"
#else
#define QEMU_PROGRAM "qemu-system-x86_64"
#define QEMU_PACKAGE "qemu-system-x86"
#define MACHINE "q35,sata=off,smbus=off,i8042=off"
/* Emulated vector instructions are slower than the plain code that they replace. */
#define EMULATED_CPU "qemu64,+rdrand"
#define CONSOLE "ttyS0"
#endif

/* On a busy machine an emulated CPU stalls for long enough to fail the kernel's timing checks. */
#define KERNEL_OPTIONS                                                                             \
	"console=" CONSOLE " quiet panic=-1 mitigations=off no_timer_check tsc=reliable "          \
	"nosoftlockup cryptomgr.notests init_on_alloc=0 audit=0"
#define SHARE_OPTIONS "security_model=none,multidevs=remap"

bool guest_accelerated(void)
{
#ifndef __aarch64__
	/* Some virtual machines have a /dev/kvm that cannot run an ordinary kernel. */
	CLEANUP(freep) char *cpus = file_read("/proc/cpuinfo", 1 << 24, NULL, &(struct error){ 0 });

	if (!cpus || (!strstr(cpus, " vmx ") && !strstr(cpus, " svm ")))
		return false;
#endif
	return !access("/dev/kvm", R_OK | W_OK);
}

int guest_check_tools(struct error *err)
{
	CLEANUP(freep) char *qemu = process_find(QEMU_PROGRAM);
	CLEANUP(freep) char *busybox = initramfs_find_busybox();
	CLEANUP(freep) char *depmod = process_find("depmod");

	if (!qemu || !busybox || !depmod)
		return fail(err, "guests need more packages: apt-get install%s%s%s",
			    qemu ? "" : " " QEMU_PACKAGE, busybox ? "" : " busybox-static",
			    depmod ? "" : " kmod");
	return 0;
}

static char *console_path(const struct guest *guest, const struct runtime *runtime)
{
	return xasprintf("%s/%s.console", runtime_directory(runtime), guest->namespace_name);
}

static char *monitor_file(const char *name)
{
	return xasprintf("%s.monitor", name);
}

PRINTF_LIKE(3)
static void add_option(struct name_list *words, const char *name, const char *format, ...)
{
	char value[8192];
	va_list args;

	va_start(args, format);
	vsnprintf(value, sizeof(value), format, args);
	va_end(args);
	*ARRAY_APPEND(words->names, words->count) = xstrdup(name);
	*ARRAY_APPEND(words->names, words->count) = xstrdup(value);
}

static struct name_list qemu_words(const struct guest_spec *spec, int initramfs, int channel_tap,
				   int monitor)
{
	bool accelerated = guest_accelerated();
	struct name_list words = { 0 };

	for (const char *const *word =
		     WORDS(QEMU_PROGRAM, "-nodefaults", "-no-user-config", "-no-reboot");
	     *word; word++)
		*ARRAY_APPEND(words.names, words.count) = xstrdup(*word);
	add_option(&words, "-machine", MACHINE);
	add_option(&words, "-accel", accelerated ? "kvm" : "tcg,tb-size=256");
	add_option(&words, "-cpu", accelerated ? "host" : EMULATED_CPU);
	add_option(&words, "-smp", "%u", spec->cores);
	add_option(&words, "-m", "%u", spec->memory_mib);
	add_option(&words, "-display", "none");
	add_option(&words, "-serial", "stdio");
	add_option(&words, "-kernel", "%s/vmlinuz", spec->kernel_directory);
	add_option(&words, "-initrd", "/proc/self/fd/%d", initramfs);
	add_option(&words, "-append", KERNEL_OPTIONS);
	add_option(&words, "-virtfs", "local,path=/,mount_tag=root," SHARE_OPTIONS);
	add_option(&words, "-virtfs", "local,path=/usr,mount_tag=usr,readonly=on," SHARE_OPTIONS);
	/* The guest numbers its interfaces in this order. */
	if (spec->tap) {
		add_option(&words, "-netdev", "tap,id=fabric,fd=%d", spec->tap);
		add_option(&words, "-device",
			   "virtio-net-pci,netdev=fabric,romfile=,rx_queue_size=1024");
		add_option(&words, "-chardev", "socket,id=monitor,fd=%d,server=on,wait=off",
			   monitor);
		add_option(&words, "-mon", "chardev=monitor,mode=control");
	}
	add_option(&words, "-netdev", "tap,id=channel,fd=%d", channel_tap);
	add_option(&words, "-device",
		   "virtio-net-pci,netdev=channel,romfile=,mac=" CHANNEL_GUEST_MAC);
	*ARRAY_APPEND(words.names, words.count) = NULL;
	return words;
}

static int open_channel_tap(const char *namespace_name, struct error *err)
{
	int tap = netdev_open_tap(namespace_name, CHANNEL_INTERFACE, err);

	if (tap >= 0 &&
	    namespace_ip(namespace_name,
			 "address add " CHANNEL_MACHINE_ADDRESS "/30 dev " CHANNEL_INTERFACE "\n"
			 "link set " CHANNEL_INTERFACE " up\n"
			 "neighbour add " CHANNEL_GUEST_ADDRESS " lladdr " CHANNEL_GUEST_MAC
			 " dev " CHANNEL_INTERFACE "\n",
			 err))
		closep(&tap);
	return tap;
}

int guest_start(struct guest *guest, const struct guest_spec *spec, const struct runtime *runtime,
		struct error *err)
{
	CLEANUP(name_list_free) struct name_list words = { 0 };
	CLEANUP(closep) int initramfs = -1;
	CLEANUP(closep) int tap = -1;
	CLEANUP(closep) int console = -1;
	CLEANUP(closep) int monitor = -1;
	CLEANUP(freep) char *path = NULL, *socket = monitor_file(spec->name);

	*guest = (struct guest){ .name = spec->name, .namespace_name = spec->namespace_name };
	if ((initramfs = initramfs_build(spec, err)) < 0 ||
	    (tap = open_channel_tap(spec->namespace_name, err)) < 0 ||
	    (monitor = runtime_listen(runtime, socket, err)) < 0)
		return -1;
	path = console_path(guest, runtime);
	console = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (console < 0)
		return fail_errno(err, "cannot write %s", path);
	words = qemu_words(spec, initramfs, tap, monitor);
	return process_start(&guest->qemu,
			     &(struct process_spec){
				     .argv = (const char *const *)words.names,
				     .namespace_name = spec->namespace_name,
				     .directory = "/",
				     .output = console,
				     .errors = console,
				     .keep = (const int[]){ initramfs, tap, spec->tap, monitor, 0 },
				     .outlives_parent = runtime_is_persistent(runtime),
			     },
			     err);
}

static int fail_with_console(const struct guest *guest, const struct runtime *runtime,
			     const char *what, struct error *err)
{
	CLEANUP(freep) char *path = console_path(guest, runtime);
	CLEANUP(closep) int console = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(freep) char *text = process_captured(console);
	/* The cause comes just before a panic's register dump. */
	char *panic = strstr(text, "Kernel panic");

	if (panic)
		panic[strcspn(panic, "\r\n")] = '\0';
	return fail(err, "the guest of %s %s%s%s", guest->name, what,
		    *text ? "; its console ends:\n" : "", text_tail(text, LAST_WORDS_BYTES));
}

int guest_check(struct guest *guest, const struct runtime *runtime, struct error *err)
{
	if (process_wait(&guest->qemu, 0) == PROCESS_RUNNING)
		return 0;
	return fail_with_console(guest, runtime, "has died", err);
}

/* QEMU drops what it has not read when a connection closes, so the caller keeps it. */
int guest_set_carrier(const struct guest *guest, const struct runtime *runtime, int *monitor,
		      bool on, struct error *err)
{
	CLEANUP(freep) char *socket = monitor_file(guest->name);
	CLEANUP(freep)
	char *request = xasprintf(
		"%s{\"execute\":\"set_link\",\"arguments\":{\"name\":\"fabric\",\"up\":%s}}\n",
		*monitor < 0 ? "{\"execute\":\"qmp_capabilities\"}\n" : "", on ? "true" : "false");
	char answers[1024];

	if (*monitor < 0 && (*monitor = runtime_connect(runtime, socket, err)) < 0)
		return -1;
	while (recv(*monitor, answers, sizeof(answers), MSG_DONTWAIT) > 0)
		continue;
	if (send(*monitor, request, strlen(request), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		return fail_errno(err, "cannot reach the QEMU of %s", guest->name);
	return 0;
}

int guest_wait(struct guest *guest, const struct runtime *runtime,
	       const volatile sig_atomic_t *interrupted, struct error *err)
{
	u64 deadline_ms = wall_ms() + BOOT_TIMEOUT_MS;

	while (wall_ms() < deadline_ms) {
		CLEANUP(closep) int channel = channel_connect(guest, BOOT_POLL_MS, err);

		if (channel >= 0)
			return 0;
		if (interrupted && *interrupted)
			return fail(err, "interrupted while the guest of %s was booting",
				    guest->name);
		if (process_wait(&guest->qemu, BOOT_POLL_MS) != PROCESS_RUNNING)
			return guest_check(guest, runtime, err);
	}
	return fail_with_console(guest, runtime, "did not boot in time", err);
}
