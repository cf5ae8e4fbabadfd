// SPDX-License-Identifier: MIT
/* What broke: a link, a transfer, or the whole fabric in a deadlock. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/units.h"
#include "report/findings/advice.h"

#define MOST_LINKS 3

void explain_deadlock(struct inquiry *inquiry)
{
	const json_t *deadlock = json_object_get(inquiry->result, "deadlock");
	json_t *cycle = json_object_get(deadlock, "cycle"), *finding, *port;
	const char *first = json_string_value(json_array_get(cycle, 0));
	size_t i;

	if (!first)
		return;
	finding = finding_at(inquiry, "deadlock",
			     (struct place){ lab_find_port(inquiry->lab, first),
					     json_get_count(deadlock, "priority") });
	finding_stands(inquiry, STANDING_FATAL);
	finding_offers(inquiry, remedy_watchdog);
	json_object_set(finding, "cycle", cycle);
	finding_say(finding, "From %s, %zu queues of priority %llu were deadlocked in a loop: %s",
		    format_time(json_get_count(deadlock, "since_ns") * PS_PER_NS).text,
		    json_array_size(cycle), json_get_count(deadlock, "priority"), first);
	json_array_foreach(cycle, i, port)
		if (i)
			finding_say(finding, "%s waited for %s", i > 1 ? ", which" : "",
				    json_string_value(port));
	finding_say(finding, ", which waited for %s again.%s", first,
		    json_has(deadlock, "broken_by_watchdog") ? " The watchdog broke the loop."
							     : "");
}

u64 fault_mended_ps(const struct inquiry *inquiry, const struct link_fault *fault)
{
	const struct lab *first = inquiry->agent->first_lab;
	CLEANUP(lab_freep) struct lab *later = NULL;
	struct error err;

	for (u32 i = inquiry->agent->next_event; fault_is_down(fault) && i < first->event_count;
	     i++) {
		const struct lab_event *event = &first->events[i];
		struct lab *next = lab_change_quietly(later ?: inquiry->lab, event->assignments,
						      event->assignment_count, NULL, &err);

		lab_free(later);
		later = next;
		if (!later)
			break;
		if (later->links[fault->link].up)
			return event->at_ps;
	}
	return fault->up_ps;
}

/* As `links` and events name it. */
static void name_link(const struct inquiry *inquiry, json_t *finding, u32 link)
{
	const u32 *ports = inquiry->lab->links[link].ports;

	json_object_set_new(finding, "link",
			    json_sprintf("%s/%s", inquiry_node_name(inquiry, ports[0]),
					 inquiry_node_name(inquiry, ports[1])));
	finding_say(finding, "link %s (%s to %s)", json_get_text(finding, "link"),
		    inquiry_port_name(inquiry, ports[0]), inquiry_port_name(inquiry, ports[1]));
}

static void say_outage(const struct inquiry *inquiry, json_t *finding,
		       const struct link_fault *fault)
{
	u64 up_ps = fault_mended_ps(inquiry, fault);
	u64 longest_ps = max_u64(fault->longest_outage_ps, up_ps - fault->down_ps);

	json_set_count(finding, "down_ns", fault->first_down_ps / PS_PER_NS);
	json_set_count_if(finding, "outage_ns", up_ps != NEVER_PS, longest_ps / PS_PER_NS);
	if (fault->outages > 1)
		finding_say(finding, " went down %u times from %s", fault->outages,
			    format_time(fault->first_down_ps).text);
	else if (fault->down_ps)
		finding_say(finding, " went down at %s", format_time(fault->down_ps).text);
	else
		finding_say(finding, " was down from the start");
	if (up_ps == NEVER_PS)
		finding_say(finding, " and stayed down");
	else
		finding_say(finding, ", for %s%s", fault->outages > 1 ? "up to " : "",
			    format_time(longest_ps).text);
}

/* Says all that was wrong with the link, and gives the word for the gravest. */
static const char *say_fault(const struct inquiry *inquiry, json_t *finding,
			     const struct link_fault *fault)
{
	const struct link_norm *norm = &inquiry->evidence->links.norms[fault->link];
	const char *cause = NULL;

	name_link(inquiry, finding, fault->link);
	if (fault->outages) {
		say_outage(inquiry, finding, fault);
		cause = "down";
	}
	if (fault->speed_bps < norm->speed_bps) {
		finding_say(finding, "%s was slow, at %s in place of %s", cause ? ", and" : "",
			    format_rate(fault->speed_bps).text, format_rate(norm->speed_bps).text);
		cause = cause ?: "slow";
	}
	if (fault->loss) {
		finding_say(finding, "%s lost %s of frames", cause ? ", and" : "",
			    spell_share(fault->loss).text);
		cause = cause ?: "loss";
	}
	if (fault->corruption) {
		finding_say(finding, "%s corrupted %s of frames", cause ? ", and" : "",
			    spell_share(fault->corruption).text);
		cause = cause ?: "corruption";
	}
	if (fault->delay_ps > norm->delay_ps) {
		finding_say(finding, "%s delayed frames by up to %s in place of %s",
			    cause ? ", and" : "", format_time(fault->delay_ps).text,
			    format_time(norm->delay_ps).text);
		cause = cause ?: "delay";
	}
	return cause;
}

static void say_tenant(const struct lab *lab, json_t *finding, u32 host, const char *ending)
{
	if (lab->nodes[host].tenant)
		finding_say(finding, " %s is in tenant %s%s", lab->nodes[host].name,
			    name_shown(lab_tenant_of(lab, host)->name).text, ending);
	else
		finding_say(finding, " %s has no tenant%s", lab->nodes[host].name, ending);
}

static void say_why_failed(const struct inquiry *inquiry, json_t *finding,
			   const struct failure *failure)
{
	u32 port = failure->cause.port, met = failure->met.port;

	if (failure->cause.kind == COST_LINK) {
		json_set_text(finding, "cause", "link_fault");
		finding_say(finding, " The ");
		say_fault(inquiry, finding,
			  links_fault(&inquiry->evidence->links, inquiry->lab->ports[port].link));
		finding_say(finding, ".");
	} else if (failure->cause.kind != COST_SPURIOUS) {
		json_set_text(finding, "cause", drop_name(failure->loss_reason));
		finding_say(finding, " Its last loss was at %s: %s.",
			    inquiry_port_name(inquiry, port), drop_meaning(failure->loss_reason));
		if (failure->loss_reason == DROP_TENANT) {
			say_tenant(inquiry->lab, finding, failure->hosts.from, ", and");
			say_tenant(inquiry->lab, finding, failure->hosts.to, ".");
		}
	} else if (json_has(inquiry->result, "deadlock")) {
		json_set_text(finding, "cause", "deadlock");
		finding_say(finding, " Nothing was lost: its packets stood behind the deadlock.");
	} else {
		json_set_text(finding, "cause", "spurious_timeout");
		finding_say(finding, " Nothing was lost: ");
		if (met == LAB_NONE)
			finding_say(finding, "the round trip took longer than that.");
		else
			finding_say(finding, "its packets were held up at %s for longer than that.",
				    inquiry_port_name(inquiry, met));
	}
}

void explain_failure(struct inquiry *inquiry)
{
	const struct failure *failure = &inquiry->evidence->first_failure;
	const struct lab_node *nodes = inquiry->lab->nodes;
	u64 others = inquiry->evidence->failures - 1;
	u64 allowed_ps = min_u64(failure->timeout_ps, failure->at_ps / (failure->retries + 1)) *
			 (failure->retries + 1);
	bool held = failure->cause.kind == COST_SPURIOUS && failure->met.port != LAB_NONE;
	json_t *finding;

	if (!inquiry->evidence->failures)
		return;
	finding = finding_at(inquiry, "failed_transfer",
			     (struct place){ held ? failure->met.port : failure->cause.port,
					     failure->priority });
	finding_stands(inquiry, STANDING_FATAL);
	finding_offers(inquiry, remedy_failure);
	json_set_text(finding, "from", nodes[failure->hosts.from].name);
	json_set_text(finding, "to", nodes[failure->hosts.to].name);
	json_set_text_or_null(finding, "traffic", failure->workload_name);
	json_set_count(finding, "failed_ns", failure->at_ps / PS_PER_NS);
	json_set_count(finding, "allowed_ns", allowed_ps / PS_PER_NS);
	json_set_count(finding, "others", others);
	finding_say(finding,
		    "The transfer from %s to %s failed at %s: a timeout of %s and %u retr%s allow "
		    "%s without an acknowledgement.",
		    nodes[failure->hosts.from].name, nodes[failure->hosts.to].name,
		    format_time(failure->at_ps).text, format_time(failure->timeout_ps).text,
		    failure->retries, failure->retries == 1 ? "y" : "ies",
		    format_time(allowed_ps).text);
	say_why_failed(inquiry, finding, failure);
	if (others)
		finding_say(finding, " %llu more failed after it.", others);
}

struct damage {
	const struct link_fault *fault;
	struct cost cost;
	u64 drops;
};

static struct damage assess(const struct inquiry *inquiry, const struct link_fault *fault)
{
	struct damage damage = { fault };

	for (int end = 0; end < 2; end++) {
		u32 port = inquiry->lab->links[fault->link].ports[end];
		const u64 *drops = tables_port_counters(inquiry->tables, port)->drops;

		damage.drops += drops[DROP_LINK_DOWN] + drops[DROP_LINK_LOSS];
		if (fault->corruption)
			damage.drops += drops[DROP_FCS] +
					tables_port_counters(inquiry->tables, port)->corrupt_passed;
		for (u32 priority = 0; priority < PRIORITIES; priority++)
			cost_add(&damage.cost, inquiry_cost(inquiry, COST_LINK,
							    (struct place){ port, priority }));
	}
	return damage;
}

static int worst_first(const void *left, const void *right)
{
	const struct damage *a = left, *b = right;

	if (a->cost.ps != b->cost.ps)
		return a->cost.ps > b->cost.ps ? -1 : 1;
	if (a->drops != b->drops)
		return a->drops > b->drops ? -1 : 1;
	return a->fault < b->fault ? -1 : 1;
}

/* `rest` are the links that it stands for. */
static void describe_link(struct inquiry *inquiry, const struct damage *damage, u32 rest)
{
	const u32 *ports = inquiry->lab->links[damage->fault->link].ports;
	json_t *finding = finding_new(inquiry, "link_fault");
	struct cost cost = damage->cost;
	u64 other_drops = 0;

	inquiry->findings[inquiry->finding_count - 1].place.port = ports[0];
	json_set_text(finding, "port", inquiry_port_name(inquiry, ports[0]));
	json_set_text(finding, "peer", inquiry_port_name(inquiry, ports[1]));
	json_set_count(finding, "drops", damage->drops);
	json_set_count(finding, "others", rest);
	finding_say(finding, "The ");
	json_set_text(finding, "cause", say_fault(inquiry, finding, damage->fault));
	finding_say(finding, ".");
	if (damage->drops)
		finding_say(finding, " %llu frame%s lost on it.", damage->drops,
			    damage->drops == 1 ? " was" : "s were");
	else if (damage->fault->outages && !cost.resent_packets)
		finding_say(finding, " Flows had to share the paths that were left.");
	for (u32 i = 1; i <= rest; i++) {
		cost_add(&cost, damage[i].cost);
		other_drops += damage[i].drops;
	}
	if (rest)
		finding_say(finding, " %u other links were at fault too, and lost %llu frame%s.",
			    rest, other_drops, plural(other_drops));
	finding_say_resends(finding, &cost);
	finding_costs(inquiry, cost.ps, 0);
	finding_offers(inquiry, remedy_link);
}

void explain_links(struct inquiry *inquiry)
{
	const struct link_history *history = &inquiry->evidence->links;
	CLEANUP(freep) struct damage *damages = NULL;
	u32 count = 0;

	for (u32 i = 0; i < history->fault_count; i++) {
		struct damage damage = assess(inquiry, &history->faults[i]);

		if (damage.drops || damage.cost.resent_packets ||
		    inquiry_reaches(inquiry, damage.cost.ps, SLIGHT_SHARE))
			*ARRAY_APPEND(damages, count) = damage;
	}
	if (!count)
		return;
	qsort(damages, count, sizeof(*damages), worst_first);
	if (count > MOST_LINKS)
		describe_link(inquiry, damages, count - 1);
	for (u32 i = 0; count <= MOST_LINKS && i < count; i++)
		describe_link(inquiry, &damages[i], 0);
}
