// SPDX-License-Identifier: MIT
/* Which nodes are hosts and which switches, and what belongs to the management network. */
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "tools/import/cabling.h"
#include "tools/import/config.h"

#define SWITCH_SYSTEMS                                                                             \
	"cumulus|cvx|sonic|srl|sros|srsim|nokia|arista|[cv]eos|juniper|junos|qfx|crpd|cisco|n9k|"  \
	"dell|aruba|huawei|arcos|ocnos|vyos|mikrotik|bridge|^vr-"
#define HOST_WORDS "host|server|srv|client|node|gpu|dgx|hgx|compute|storage|worker|pc|h"
#define SWITCH_WORDS "leaf|spine|superspine|core|tor|agg|switch|sw|router|border|exit|rail"
#define MANAGEMENT_WORDS "oob|mgmt|management|ipmi|bmc"
#define MANAGEMENT_PORTS "mgmt|management|oob|^(ma|fxp|me|vme|bmc|ipmi|idrac|ilo)[0-9/]*$"
#define SWITCH_PORTS "^(swp|ethernet|[egx][et]-|e[0-9]+-)"

/* How a node is cabled. */
struct tally {
	u32 cables, switch_ports;
	u32 to_management_ports, to_eth0;
};

/* The place, from 1, of the name's last run of letters that is among `words`; or 0. */
static u32 last_word(const char *name, const char *words)
{
	u32 found = 0;

	for (u32 place = 1; name && *name; place++) {
		char word[LAB_NAME_BYTES], *list[] = { word };
		size_t length = 0;

		while (isalpha((unsigned char)*name) && length + 1 < sizeof(word))
			word[length++] = (char)tolower(*name++);
		word[length] = '\0';
		name += !length;
		if (length && words_start(list, 1, words))
			found = place;
		/* Groups are often named in the plural. */
		if (length > 3 && word[length - 1] == 's') {
			word[length - 1] = '\0';
			found = words_start(list, 1, words) ? place : found;
		}
	}
	return found;
}

/* In leaf1-server2, the last word tells. */
static enum role role_by_words(const char *name)
{
	u32 host = last_word(name, HOST_WORDS), sw = last_word(name, SWITCH_WORDS);

	return host > sw ? ROLE_HOST : sw ? ROLE_SWITCH : ROLE_UNKNOWN;
}

static enum role infer_role(const struct cabled_node *node, const struct tally *tally)
{
	if (last_word(node->function, "fake") || last_word(node->name, "outbound|unconnected"))
		return ROLE_LEFT_OUT;
	if (cabling_says(node->system, SWITCH_SYSTEMS))
		return ROLE_SWITCH;
	if (role_by_words(node->function))
		return role_by_words(node->function);
	if (role_by_words(node->name))
		return role_by_words(node->name);
	if (tally->switch_ports)
		return ROLE_SWITCH;
	return (node->system && *node->system) || tally->cables < 2 ? ROLE_HOST : ROLE_UNKNOWN;
}

static int choose(struct cabling *cabling, const char *option, const char *patterns, enum role role)
{
	CLEANUP(freep) char *copy = patterns ? xstrdup(patterns) : NULL;

	for (char *rest = copy, *pattern; (pattern = strsep(&rest, ","));) {
		bool any = false;

		for (u32 i = 0; i < cabling->node_count; i++) {
			struct cabled_node *node = &cabling->nodes[i];

			if (fnmatch(pattern + strspn(pattern, " "), node->name, 0))
				continue;
			node->role = role;
			node->chosen = any = true;
		}
		if (!any)
			return cabling_refuse(cabling, 0, "%s: no node matches '%.80s'", option,
					      pattern);
	}
	return 0;
}

/* A plain Linux container that routes may well forward on its eth0. */
static bool is_management_port(const struct cabled_node *node, const char *port)
{
	if (!strcmp(port, "eth0"))
		return node->role == ROLE_SWITCH && !cabling_says(node->system, "^linux$");
	return cabling_says(port, MANAGEMENT_PORTS);
}

static void infer_roles(struct cabling *cabling, struct tally *tallies)
{
	json_auto_t *guessed = json_array();

	FOR_EACH_CABLE(cable, cabling)
		for (int side = 0; side < 2; side++) {
			struct tally *tally = &tallies[cable->ends[side].node];

			tally->cables++;
			tally->switch_ports = tally->switch_ports ||
					      cabling_says(cable->ends[side].port, SWITCH_PORTS);
		}
	for (u32 i = 0; i < cabling->node_count; i++) {
		struct cabled_node *node = &cabling->nodes[i];

		node->role = node->role ?: infer_role(node, &tallies[i]);
		if (node->role)
			continue;
		node->role = ROLE_SWITCH;
		json_array_append_new(guessed, json_string(node->name));
	}
	cabling_note_names(cabling, "switches, only because they have several links", guessed,
			   "; --hosts changes that");
}

/* A host called mgmt-01 may be on the fabric. One that is not loses its links anyway. */
static bool is_management_node(const struct cabled_node *node, const struct tally *tally)
{
	const char *words = node->role == ROLE_SWITCH ? MANAGEMENT_WORDS : "oob";

	return last_word(node->name, words) || last_word(node->function, words) ||
	       (node->role == ROLE_SWITCH && tally->to_management_ports > 1 &&
		2 * (tally->to_management_ports + tally->to_eth0) > tally->cables);
}

static void leave_out_management(struct cabling *cabling, struct tally *tallies)
{
	json_auto_t *names = json_array();
	u32 count = 0;

	FOR_EACH_CABLE(cable, cabling)
		for (int side = 0; side < 2; side++) {
			const char *port = cable->ends[side].port;
			bool manages = is_management_port(node_at(cabling, cable, side), port);

			tallies[cable->ends[!side].node].to_management_ports += manages;
			tallies[cable->ends[!side].node].to_eth0 +=
				!manages && !strcmp(port, "eth0");
			cable->left_out |= manages;
		}
	for (u32 i = 0; i < cabling->node_count; i++) {
		struct cabled_node *node = &cabling->nodes[i];

		if (!node->chosen && is_management_node(node, &tallies[i]))
			node->role = ROLE_LEFT_OUT;
		if (node->role == ROLE_LEFT_OUT)
			json_array_append_new(names, json_string(node->name));
	}
	for (u32 i = 0; i < cabling->cable_count; i++) {
		struct cable *cable = &cabling->cables[i];

		cable->left_out |= node_at(cabling, cable, 0)->role == ROLE_LEFT_OUT ||
				   node_at(cabling, cable, 1)->role == ROLE_LEFT_OUT;
		count += cable->left_out;
	}
	cabling_note_names(cabling, "outside the fabric, and left out", names,
			   "; --switches or --hosts keeps them");
	if (count + cabling->loose_ends)
		note_assumed(
			cabling->import,
			"%u links are for management or lead out of the fabric, and are left out",
			count + cabling->loose_ends);
}

static void leave_out_unswitched(struct cabling *cabling)
{
	json_auto_t *names = json_array();

	FOR_EACH_CABLE(cable, cabling) {
		const struct cabled_node *a = node_at(cabling, cable, 0),
					 *b = node_at(cabling, cable, 1);

		cable->left_out = a == b || (a->role == ROLE_HOST && b->role == ROLE_HOST);
		if (cable->left_out)
			json_array_append_new(names, json_sprintf("%s to %s", a->name, b->name));
	}
	cabling_note_names(cabling, "loops and cables between hosts are left out", names,
			   "; --switches names further switches");
}

/* Cabling plans often list a cable from both of its ends. */
static int drop_repeats(struct cabling *cabling)
{
	json_auto_t *peers = json_object();

	FOR_EACH_CABLE(cable, cabling)
		for (int side = 0; side < 2; side++) {
			CLEANUP(freep)
			char *own = xasprintf("%s:%s", node_at(cabling, cable, side)->name,
					      cable->ends[side].port);
			CLEANUP(freep)
			char *peer = xasprintf("%s:%s", node_at(cabling, cable, !side)->name,
					       cable->ends[!side].port);

			if (!*cable->ends[side].port)
				continue;
			if (json_has(peers, own) && strcmp(json_get_text(peers, own), peer) != 0)
				return cabling_refuse(
					cabling, cable->line,
					"%.150s is cabled to both %.150s and %.150s; keep one", own,
					json_get_text(peers, own), peer);
			cable->left_out |= json_has(peers, own);
			json_set_text(peers, own, peer);
		}
	return 0;
}

static int add_host(struct cabling *cabling, u32 sw)
{
	const char *owner = cabling->nodes[sw].name;
	CLEANUP(freep) char *name = xasprintf("h-%.*s", (int)strcspn(owner, "."), owner);
	struct cable cable = { .ends[1].node = sw, .added = true };

	if (cabling_find_node(cabling, name) != LAB_NONE)
		return 0;
	cable.ends[0].node = cabling_add_node(cabling, name);
	if (cable.ends[0].node == LAB_NONE)
		return -1;
	cabling->nodes[cable.ends[0].node].role = ROLE_HOST;
	return cabling_add_cable(cabling, &cable);
}

static bool is_leaf(const struct cabled_node *node)
{
	return last_word(node->name, "leaf|tor") || last_word(node->function, "leaf|tor");
}

/* Many plans show the switches alone, and a lab needs hosts. */
static int add_hosts_if_none(struct cabling *cabling)
{
	CLEANUP(freep) bool *cabled = xcalloc(cabling->node_count, sizeof(*cabled));
	u32 count = cabling->node_count;
	bool leaves = false;

	FOR_EACH_CABLE(cable, cabling)
		for (int side = 0; side < 2; side++) {
			if (node_at(cabling, cable, side)->role == ROLE_HOST)
				return 0;
			cabled[cable->ends[side].node] = true;
			leaves |= is_leaf(node_at(cabling, cable, side));
		}
	note_assumed(cabling->import, "no host is cabled, so each %s gets one, called h-SWITCH",
		     leaves ? "leaf" : "switch");
	for (u32 i = 0; i < count; i++)
		if (cabled[i] && (!leaves || is_leaf(&cabling->nodes[i])) && add_host(cabling, i))
			return -1;
	return 0;
}

int cabling_assign_roles(struct cabling *cabling)
{
	CLEANUP(freep) struct tally *tallies = xcalloc(cabling->node_count, sizeof(*tallies));
	const struct cabling_request *request = cabling->request;

	if (choose(cabling, "--switches", request->switches, ROLE_SWITCH) ||
	    choose(cabling, "--hosts", request->hosts, ROLE_HOST) ||
	    choose(cabling, "--without", request->without, ROLE_LEFT_OUT))
		return -1;
	infer_roles(cabling, tallies);
	leave_out_management(cabling, tallies);
	leave_out_unswitched(cabling);
	return drop_repeats(cabling) ?: add_hosts_if_none(cabling);
}
