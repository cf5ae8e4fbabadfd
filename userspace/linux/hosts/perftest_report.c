// SPDX-License-Identifier: MIT
/* The real hosts' own side of a result. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/json.h"
#include "base/memory.h"
#include "linux/hosts/perftest_state.h"

#define COUNTERS_TIMEOUT_MS 30000
/* A sender was the limit if its NIC had nothing to send for this long, with no link this busy. */
#define STARVED_SHARE 0.1
#define FULL_LINK_SHARE 0.9

/* JSON null if the host does not answer. */
static json_t *read_rxe_counters(struct hosts *hosts, u32 index)
{
	CLEANUP(freep)
	char *directory = xasprintf("/sys/class/infiniband/%s/ports/1/hw_counters",
				    hosts->all[index].rdma_device);
	CLEANUP(closep) int output = memfd_create("counters", MFD_CLOEXEC);
	CLEANUP(process_end) struct process grep = { 0 };
	CLEANUP(freep) char *text = NULL;
	struct process_spec spec = {
		.argv = WORDS("grep", "-r", "--exclude=lifespan", ".", directory), .output = output
	};
	struct error err;
	json_t *counters;
	char *rest;

	/* The kernel shows a device's counters in the initial namespace only. */
	if (hosts->all[index].in_guest ? host_start(hosts, index, spec.argv, output, &grep, &err)
				       : process_start(&grep, &spec, &err))
		return json_null();
	if (process_wait(&grep, COUNTERS_TIMEOUT_MS))
		return json_null();
	counters = json_object();
	rest = text = process_captured(output);
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *value = strrchr(line, '/'), *name = strsep(&value, ":");

		if (value)
			json_set_count(counters, name + 1, strtoull(value, NULL, 10));
	}
	return counters;
}

static json_t *describe_host(struct perftest *perftest, u32 index)
{
	const struct host *host = &perftest->hosts->all[index];
	json_t *entry = json_pack("{ss ss ss}", "name", host->name, "kind",
				  host->rdma_device ? "soft-roce" : "linux", "place",
				  host->in_guest ? "guest" : "namespace");
	double starved_share = 0;
	bool limited = false;
	u64 timeout_ms = 0;

	for_each_transfer(transfer, perftest) {
		if (transfer->plan->from != index)
			continue;
		starved_share = fmin(1, starved_share + transfer->starved_share);
		timeout_ms = max_u64(timeout_ms, transfer->timeout_ms);
		limited |= starved_share >= STARVED_SHARE &&
			   transfer->busiest_link_share < FULL_LINK_SHARE;
	}
	if (timeout_ms) {
		json_set_real(entry, "starved_share", starved_share);
		json_set_flag(entry, "limited", limited);
		json_set_count(entry, "rxe_timeout_wall_ms", timeout_ms);
	}
	if (host->rdma_device)
		json_object_set_new(entry, "rxe", read_rxe_counters(perftest->hosts, index));
	return entry;
}

static void add_note(json_t *run, json_t *note)
{
	json_array_append_new(json_list_at(run, "notes"), note);
}

static void note_rxe_counters(json_t *run, const json_t *list)
{
	u64 sent = 0, retries = 0, gaps = 0, duplicates = 0, silent = 0;
	json_t *host;
	size_t i;

	json_array_foreach(list, i, host) {
		const json_t *rxe = json_object_get(host, "rxe");

		silent += json_is_null(rxe);
		sent += json_get_count(rxe, "sent_pkts");
		retries += json_get_count(rxe, "completer_retry_err");
		gaps += json_get_count(rxe, "out_of_seq_request");
		duplicates += json_get_count(rxe, "duplicate_request");
	}
	if (silent)
		add_note(run,
			 json_string(
				 "A host did not answer, so rxe's own counters are incomplete."));
	else if (sent)
		add_note(run,
			 json_sprintf(
				 "By rxe's own counters: %llu packets sent, %llu retries, %llu out "
				 "of sequence, %llu duplicates.",
				 sent, retries, gaps, duplicates));
}

static void note_limit(json_t *run, const json_t *host)
{
	add_note(run,
		 json_sprintf("THE HOSTS, NOT THE LINKS, WERE THE LIMIT: the NIC of %s had nothing "
			      "to send for %.0f%% of its time. Raise dilation or qps.",
			      json_get_text(host, "name"),
			      100 * json_get_real(host, "starved_share")));
	json_set_flag(run, "host_limited", true);
}

void perftest_report(struct perftest *perftest, json_t *run)
{
	json_t *list = json_array(), *host;
	size_t i;

	for (i = 0; i < perftest->hosts->count; i++)
		if (perftest->hosts->all[i].namespace_name)
			json_array_append_new(list, describe_host(perftest, i));
	json_object_set_new(run, "hosts", list);
	json_set_flag(run, "host_limited", false);
	note_rxe_counters(run, list);
	json_array_foreach(list, i, host)
		if (json_has(host, "limited"))
			note_limit(run, host);
}
