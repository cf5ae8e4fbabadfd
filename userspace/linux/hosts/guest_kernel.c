// SPDX-License-Identifier: MIT
#include "linux/hosts/guest_kernel.h"

#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/memory.h"
#include "linux/system/process.h"

#define FETCH_TIMEOUT_MS (30 * 60 * 1000)
/* 6.1 can hang on large READs. */
#define SOFT_ROCE_SERIES "6.12"
/* In place of a series, in the cache. */
#define OWN_KERNEL "own"

EMBED(fetch_script, "userspace/linux/hosts/fetch-kernel.sh");

static const struct {
	const char *series, *suite;
} sources[] = {
	{ "6.1", "bookworm" },
	{ "6.12", "trixie" },
	{ "7.3", "trixie-backports" },
};

static const char *cache_directory(void)
{
	const char *chosen = getenv("ROCELAB_CACHE_DIR");

	return chosen && *chosen ? chosen : "/var/cache/rocelab";
}

char *guest_kernel_cached(const char *series)
{
	CLEANUP(freep)
	char *path = xasprintf("%s/linux-%s", cache_directory(), series ?: SOFT_ROCE_SERIES);
	CLEANUP(freep) char *own = xasprintf("%s/linux-" OWN_KERNEL, cache_directory());

	return realpath(path, NULL) ?: series ? NULL : realpath(own, NULL);
}

static int fetch(int lock, const char *series, const char *suite,
		 const volatile sig_atomic_t *interrupted, struct error *err)
{
	CLEANUP(freep) char *cache = realpath(cache_directory(), NULL);
	struct process_spec script = {
		.argv = WORDS("bash", "-c", fetch_script, "fetch-kernel", cache,
			      series ?: SOFT_ROCE_SERIES, suite, series ? "" : OWN_KERNEL),
		/* If we are killed, its children must keep others out until they too have ended. */
		.keep = (const int[]){ lock, 0 },
		.interrupted = interrupted,
	};

	if (!cache || strpbrk(cache, "\"\n"))
		return refuse(err, "apt cannot work in %s; set ROCELAB_CACHE_DIR to a plainer path",
			      cache_directory());
	notice("fetching a kernel for guests into %s; this happens once", cache);
	if (process_run(&script, NULL, FETCH_TIMEOUT_MS, NULL, err))
		return error_prefix(err, "cannot fetch Linux %s: ", series ?: "for guests");
	return 0;
}

char *guest_kernel_fetch(const char *series, const volatile sig_atomic_t *interrupted,
			 struct error *err)
{
	CLEANUP(closep) int lock = directory_open_trusted(cache_directory(), 0755, err);
	char *found;

	if (lock < 0)
		return NULL;
	found = guest_kernel_cached(series);
	for (size_t i = 0; !found && i < ARRAY_SIZE(sources); i++) {
		if (strcmp(series ?: SOFT_ROCE_SERIES, sources[i].series) != 0)
			continue;
		if (flock(lock, LOCK_EX))
			return fail_errno(err, "cannot lock %s", cache_directory()), NULL;
		found = guest_kernel_cached(series);
		if (!found && fetch(lock, series, sources[i].suite, interrupted, err))
			return NULL;
		found = found ?: guest_kernel_cached(series);
	}
	if (!found)
		refuse(err, "there is no guest kernel '%s'; choose 6.1, 6.12 or 7.3", series);
	return found;
}
