// SPDX-License-Identifier: MIT
/* The reader of SONiC's CONFIG_DB. */
#include "tools/import/sonic.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"

static void forget_ports(struct sonic_switch *sw)
{
	free(sw->ports);
	json_decref(sw->names);
	*sw = (struct sonic_switch){ sw->db };
}

void sonic_switch_free(struct sonic_switch *sw)
{
	if (!sw)
		return;
	forget_ports(sw);
	sonic_db_free(&sw->db);
	free(sw);
}

/*
 * Blanks each line from a prompt such as "admin@leaf1:~$" on, which no line of JSON resembles.
 * After a file without a last line end, the prompt follows its brace.
 */
static void blank_prompts(char *text)
{
	for (char *line = text, *end; *line; line = end + !!*end) {
		char *start = line + (*line == '}');

		end = strchrnul(line, '\n');
		if (*line == '$' || start[strcspn(start, "@\" \n")] == '@')
			memset(start, ' ', end - start);
	}
}

static void parse(struct config *config, char *text)
{
	if (!config->sonic) {
		config->sonic = xcalloc(1, sizeof(*config->sonic));
		config->sonic->db =
			(struct sonic_db){ json_object(), json_object(), config->request->files,
					   .import = config->import, .err = config->err };
	}
	blank_prompts(text);
	config->failed = sonic_db_add(&config->sonic->db, text);
}

static void describe(struct config *config, struct device *device)
{
	struct sonic_switch *sw = config->sonic;
	struct sonic_entry metadata = sonic_find(&sw->db, "DEVICE_METADATA", "localhost");

	forget_ports(sw);
	sw->config = config;
	sw->import = config->import;
	sw->device = device;
	sw->names = json_object();
	sonic_find_ports(sw);
	sonic_choose_cell(sw);
	for (u32 i = 0; i < sw->port_count && !sw->db.failed; i++) {
		sonic_read_classes(sw, &sw->ports[i]);
		sonic_read_buffers(sw, &sw->ports[i]);
	}
	if (!strcmp(json_get_text(metadata.fields, "default_pfcwd_status"), "enable") &&
	    !sonic_table(&sw->db, "PFC_WD"))
		note_not_modelled(
			sw->import,
			"default_pfcwd_status: the watchdog is off without a PFC_WD table");
	if (!sw->db.failed)
		sonic_read_pools(sw);
	config->failed |= sw->db.failed;
	sonic_note_unread(&sw->db);
}

const struct vendor sonic_vendor = {
	"sonic",
	"\"(PORT|BUFFER_[A-Z]+|PORT_QOS_MAP|QUEUE|DEVICE_METADATA|WRED_PROFILE)[\"|]",
	parse,
	describe,
};
