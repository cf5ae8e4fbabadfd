// SPDX-License-Identifier: MIT
#include <poll.h>
#include <string.h>

#include "agent/control/client.h"
#include "base/json.h"
#include "base/memory.h"
#include "cli/cli.h"
#include "cli/columns.h"
#include "lab/lab.h"

#define WAIT_INTERVAL_MS 50

static const struct listing listings[] = {
	{ NULL, "traffic", "No traffic.",
	  COLUMNS({ "Name", "name" }, { "Kind", "kind" }, { "State", "state" },
		  { "Flows", "flows" }, { "Finished", "finished" }, { "Failed", "failed" },
		  { "Delivered/bytes", "delivered_bytes" }, { "Goodput", "goodput_bps", CELL_RATE },
		  { "FCT p50", "fct_p50_ns", CELL_TIME }, { "FCT max", "fct_max_ns", CELL_TIME },
		  { "Resent/pkts", "retransmitted_packets" }, { "Failure", "failure" }) },
	{ "Collectives", "jobs", NULL,
	  COLUMNS({ "Name", "name" }, { "Collective", "collective" }, { "Ranks", "ranks" },
		  { "Status", "status" },
		  { "Iterations", "iterations_done", CELL_PLAIN, "/", "repeat" },
		  { "JCT", "jct_ns", CELL_TIME }, { "busbw/bytes/s", "busbw_bytes_per_s" }) },
	{ "Flows", "flows", NULL,
	  COLUMNS({ "From", "from" }, { "To", "to" }, { "Status", "status" }, { "Bytes", "bytes" },
		  { "Delivered/bytes", "delivered_bytes" }, { "Start", "start_ns", CELL_TIME },
		  { "FCT", "fct_ns", CELL_TIME }, { "Goodput", "goodput_bps", CELL_RATE },
		  { "CNPs", "cnps" }, { "Resent/pkts", "retransmitted_packets" }) },
	{ 0 },
};

static json_t *ask(const struct cli_args *args, const char *request, const char *key,
		   const char *value, struct error *err)
{
	return control_ask(cli_value(args, "lab"),
			   json_pack("{ss ss*}", "request", request, key, value), err);
}

static int start(const struct cli_args *args, const char *entry, struct error *err)
{
	CLEANUP(freep) char *whole = NULL;
	json_auto_t *reply = NULL;

	if (!entry)
		return refuse(err, "give one entry of a traffic list, such as "
				   "'{from: h1, to: h2, size: 10MB}'");
	whole = workload_standalone(entry, err);
	reply = whole ? ask(args, "traffic_start", "entry", whole, err) : NULL;
	if (!reply)
		return -1;
	if (cli_flag(args, "json"))
		json_print(reply, stdout);
	else
		puts(name_shown(json_get_text(reply, "name")).text);
	return STATUS_OK;
}

static int stop(const struct cli_args *args, const char *name, struct error *err)
{
	json_auto_t *reply = ask(args, "traffic_stop", "name", name, err);

	if (reply && cli_flag(args, "json"))
		json_print(reply, stdout);
	return reply ? STATUS_OK : -1;
}

static json_t *print_list(const struct cli_args *args, const char *name, struct error *err)
{
	json_t *reply = ask(args, "traffic_list", "name", name, err);

	if (reply)
		listings_print(listings, reply, cli_flag(args, "json"), stdout);
	if (json_get_count(reply, "flows_left_out"))
		notice("%llu later flows are not listed", json_get_count(reply, "flows_left_out"));
	return reply;
}

static int list(const struct cli_args *args, const char *name, struct error *err)
{
	json_auto_t *reply = print_list(args, name, err);

	return reply ? STATUS_OK : -1;
}

static bool any_failed(const json_t *rows)
{
	for (size_t i = 0; i < json_array_size(rows); i++)
		if (json_get_count(json_array_get(rows, i), "failed") ||
		    json_has(json_array_get(rows, i), "failure"))
			return true;
	return false;
}

static int await_end(const struct cli_args *args, const char *name, struct error *err)
{
	json_auto_t *result = NULL;

	for (;; poll(NULL, 0, WAIT_INTERVAL_MS)) {
		json_auto_t *reply = ask(args, "traffic_running", "name", name, err);

		if (!reply)
			return -1;
		if (!json_has(reply, "running"))
			break;
	}
	result = print_list(args, name, err);
	if (!result)
		return -1;
	return any_failed(json_object_get(result, "traffic")) ||
			       any_failed(json_object_get(result, "jobs"))
		       ? STATUS_FAILED
		       : STATUS_OK;
}

static int run_traffic(const struct cli_args *args, struct error *err)
{
	static const struct {
		const char *name;
		int (*run)(const struct cli_args *args, const char *operand, struct error *err);
	} verbs[] = {
		{ "start", start }, { "stop", stop }, { "list", list }, { "wait", await_end }
	};
	struct cli_values operands = cli_operands(args);

	if (!operands.count)
		return list(args, NULL, err);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(operands.items[0], verbs[i].name))
			return verbs[i].run(args, operands.items[1], err);
	return refuse(err, "traffic cannot '%s'; use start, stop, list or wait", operands.items[0]);
}

const struct cli_command traffic_command = {
	.name = "traffic",
	.operands = "start ENTRY | stop [NAME] | list [NAME] | wait [NAME]",
	.summary = "Start, stop or list the traffic of a running lab",
	.details = "ENTRY is one entry of a lab file's traffic list; 'start' prints its name.\n"
		   "With a NAME, 'list' shows each flow. 'wait' lists once the traffic has ended, "
		   "and\n"
		   "exits with 1 if a flow failed.",
	.examples = "sudo rocelab traffic start '{name: big, from: h1..h8, to: h9, size: 1GB}'\n"
		    "sudo rocelab traffic list big\nsudo rocelab traffic stop big",
	.options = (const struct cli_option[]){ CLI_OPTION_JSON, CLI_OPTION_LAB, { 0 } },
	.max_operands = 2,
	.run = run_traffic,
};
