// SPDX-License-Identifier: MIT
#include "system/machine.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

#define AVAILABLE_KEY "MemAvailable:"

u32 machine_cores(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return sysconf(_SC_NPROCESSORS_ONLN);
	return CPU_COUNT(&allowed);
}

u64 machine_available_bytes(void)
{
	CLEANUP(freep) char *text = file_read("/proc/meminfo", 1 << 16, NULL, &(struct error){ 0 });
	const char *line = text ? strstr(text, AVAILABLE_KEY) : NULL;

	if (!line)
		return (u64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	return strtoull(line + strlen(AVAILABLE_KEY), NULL, 10) << 10;
}
