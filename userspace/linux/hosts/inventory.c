// SPDX-License-Identifier: MIT
#include "linux/hosts/inventory.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "linux/system/evict.h"

#define INVENTORY_FILE "hosts.json"

char *switch_directory(const struct hosts *hosts, u32 node)
{
	return xasprintf("%s/switches/%s", runtime_directory(hosts->runtime),
			 hosts->all[node].name);
}

int inventory_save(const struct hosts *hosts, struct error *err)
{
	CLEANUP(freep) char *path = runtime_path(hosts->runtime, INVENTORY_FILE);
	json_auto_t *list = json_array();
	CLEANUP(freep) char *text = NULL;

	for (const struct host *host = hosts->all; host < hosts->all + hosts->node_count; host++) {
		CLEANUP(freep) char *identity = process_identity(host->guest.qemu.pid);

		json_array_append_new(list,
				      json_pack("{ss ss* ss* si sb sb si ss*}", "name", host->name,
						"namespace", host->namespace_name, "rdma_device",
						host->rdma_device, "roce_tos", host->roce_tos,
						"in_guest", host->in_guest, "is_switch",
						host >= hosts->all + hosts->count, "pid",
						host->guest.qemu.pid, "identity", identity));
	}
	text = json_dumps(list, JSON_INDENT(1));
	if (!text)
		return fail(err, "cannot write %s", path);
	return file_write(path, text, strlen(text), err);
}

static char *copy_text(const json_t *entry, const char *key)
{
	const char *text = json_get_text_or_null(entry, key);

	return text ? xstrdup(text) : NULL;
}

static void load_host(struct host *host, const json_t *entry)
{
	CLEANUP(freep) char *identity = copy_text(entry, "identity");
	int pid = (int)json_get_count(entry, "pid");
	int fd = identity ? process_reopen(pid, identity) : -1;

	host->name = xstrdup(json_get_text(entry, "name"));
	host->namespace_name = copy_text(entry, "namespace");
	host->rdma_device = copy_text(entry, "rdma_device");
	host->roce_tos = json_get_count(entry, "roce_tos");
	host->in_guest = json_has(entry, "in_guest");
	host->guest = (struct guest){ host->name, host->namespace_name, { fd < 0 ? 0 : pid, fd } };
}

struct hosts *hosts_open(struct runtime *runtime, struct error *err)
{
	CLEANUP(freep) char *path = runtime_path(runtime, INVENTORY_FILE);
	json_auto_t *list = json_load_file(path, 0, NULL);
	struct hosts *hosts;

	if (!json_is_array(list)) {
		fail(err,
		     "the hosts of %s are not up; if the lab is not just starting, run 'rocelab "
		     "down %s'",
		     runtime_name(runtime), runtime_name(runtime));
		return NULL;
	}
	hosts = xcalloc(1, sizeof(*hosts));
	hosts->runtime = runtime;
	hosts->node_count = json_array_size(list);
	hosts->all = xcalloc(hosts->node_count, sizeof(*hosts->all));
	for (u32 i = 0; i < hosts->node_count; i++) {
		load_host(&hosts->all[i], json_array_get(list, i));
		hosts->count += !json_has(json_array_get(list, i), "is_switch");
	}
	return hosts;
}

void hosts_freep(struct hosts **handle)
{
	struct hosts *hosts = *handle;

	if (!hosts)
		return;
	for (struct host *host = hosts->all; host < hosts->all + hosts->node_count; host++) {
		if (hosts->ends_guests)
			process_end(&host->guest.qemu);
		else if (host->guest.qemu.pid)
			closep(&host->guest.qemu.fd);
		free(host->name);
		free(host->namespace_name);
		free(host->rdma_device);
	}
	free(hosts->all);
	free(hosts);
	*handle = NULL;
}
