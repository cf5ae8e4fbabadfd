// SPDX-License-Identifier: MIT
#include "agent/attach/arguments.h"

#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "linux/system/namespace.h"
#include "linux/system/netdev.h"

/* What the lab's ip_mtu can be. */
#define LEAST_MTU_BYTES 1280
#define MOST_MTU_BYTES (MAX_FRAME_BYTES - ETH_BYTES - VLAN_BYTES)

static int read_item(json_t *entry, char *item, struct error *err)
{
	static const char *const keys[] = { "vlan", "trunk", "tag", "receive" };
	size_t length = strcspn(item, ":");

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!item[length] || length != strlen(keys[i]) ||
		    strncmp(item, keys[i], length) != 0)
			continue;
		if (!strcmp(keys[i], "trunk"))
			json_array_append_new(json_list_at(entry, "trunk"),
					      json_string(item + length + 1));
		else if (json_has(entry, keys[i]))
			return refuse(err, "%s is given twice", keys[i]);
		else
			json_set_text(entry, keys[i], item + length + 1);
		return 0;
	}
	if (!strcmp(item, "nic"))
		json_set_text(entry, "nic", "on");
	else if (strpbrk(item, "./") || strstr(item, "::"))
		json_array_append_new(json_list_at(entry, "addresses"), json_string(item));
	else
		return refuse(err,
			      "'%.60s' is none of ADDRESS/LENGTH, tag:N, vlan:N, trunk:N, nic, "
			      "receive:xdp and receive:tc",
			      item);
	return 0;
}

static int read_interface(json_t *entry, const char *word, struct error *err)
{
	CLEANUP(freep) char *copy = xstrdup(word);
	char *items = copy;

	json_set_text(entry, "name", strsep(&items, "="));
	for (char *item; (item = strsep(&items, ","));)
		if (read_item(entry, item, err))
			return error_prefix(err, "%.200s: ", word);
	return 0;
}

static int read_route(json_t *entry, const char *word, struct error *err)
{
	CLEANUP(freep) char *copy = xstrdup(word);
	char *routers = copy;

	json_set_text(entry, "to", strsep(&routers, "="));
	if (!routers)
		return refuse(err, "--route %.200s: write it as 10.9.0.0/16=10.1.0.2", word);
	json_set_text(entry, "via", routers);
	return 0;
}

/* Interfaces that cannot be found are left for the agent to refuse. */
static u32 largest_mtu_bytes(const char *namespace_name, const json_t *interfaces)
{
	CLEANUP(namespace_leave)
	int previous = namespace_name ? namespace_enter(namespace_name, &(struct error){ 0 }) : -1;
	u32 largest = LEAST_MTU_BYTES;
	struct netdev device;

	if (namespace_name && previous < 0)
		return largest;
	for (size_t i = 0; i < json_array_size(interfaces); i++)
		if (!netdev_find(json_get_text(json_array_get(interfaces, i), "name"), 0, &device))
			largest = max_u64(largest, device.mtu_bytes);
	return min_u64(largest, MOST_MTU_BYTES);
}

/* jansson takes nothing but UTF-8, and would leave other text out. */
static int check_text(const char *const *words, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		json_auto_t *text = json_string(words[i] ?: "");

		if (!text)
			return refuse(err, "an argument is not UTF-8 text");
	}
	return 0;
}

struct doc *attach_words_to_doc(const struct attach_words *words, struct error *err)
{
	json_auto_t *interfaces = json_array();
	json_auto_t *routes = json_array();
	json_auto_t *lab = NULL;

	if (check_text((const char *[]){ words->name, words->namespace_name, words->speed }, 3,
		       err))
		return NULL;
	for (char *const *word = words->interfaces; *word; word++) {
		json_t *entry = json_append_object(interfaces);

		if (words->nic)
			json_set_text(entry, "nic", "on");
		if (check_text((const char *const *)word, 1, err) ||
		    read_interface(entry, *word, err))
			return NULL;
	}
	for (char *const *word = words->routes; word && *word; word++)
		if (read_route(json_append_object(routes), *word, err))
			return NULL;
	lab = json_pack("{ss si s{ss si} s{ss*} s{ss* sO sO}}", "name", words->name ?: "attach",
			"ip_mtu", largest_mtu_bytes(words->namespace_name, interfaces), "topology",
			"kind", "star", "hosts", (int)json_array_size(interfaces), "link", "speed",
			words->speed, "attach", "namespace", words->namespace_name, "interfaces",
			interfaces, "routes", routes);
	return doc_from_json(lab, "attach", err);
}
