// SPDX-License-Identifier: MIT
#include "tools/export/export.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/notes.h"
#include "base/units.h"
#include "lab/resolve/headroom.h"
#include "lab/topology/device_ports.h"
#include "tools/export/edit.h"

static const struct target {
	const char *name;
	/* For a whole device, where the target has one; and for changes to a configuration. */
	int (*write)(struct export *export, FILE *out);
	const struct dialect *dialect;
	const char *comment; /* NULL where the language has none */
	/* Ports are prefix + first, first + step, ... A target for hosts has no prefix. */
	const char *port_prefix;
	u32 first_port, port_step;
	const char *source;
} targets[] = {
	{ "sonic", export_sonic, &sonic_dialect, NULL, "Ethernet", 0, 4,
	  "SONiC's YANG models and shipped files" },
	{ "nvue", NULL, &nvue_dialect, "# ", "swp", 1, 1, "the manual of Cumulus Linux 5.13" },
	{ "junos", NULL, &junos_dialect, "# ", "et-0/0/", 0, 1,
	  "Juniper's YANG models and its validated design for the QFX5240" },
	{ "eos", NULL, &eos_dialect, "! ", "Ethernet", 1, 1,
	  "Arista's AVD templates and published examples" },
	{ "mlx", export_mlx, NULL, "# ", NULL, 0, 0, "the sources of mlxconfig and mlnx_qos" },
	{ "nccl", export_nccl, NULL, "# ", NULL, 0, 0, "the sources of NCCL" },
};

static void export_free(struct export *export)
{
	name_list_free(&export->port_names);
	json_decref(export->unexpressed);
	json_decref(export->warnings);
	json_decref(export->remarks);
	free(export->undo);
}

static int choose_node(struct export *export, const struct target *target, const char *name,
		       struct error *err)
{
	const struct lab *lab = export->lab;
	bool host = !target->port_prefix;
	u32 node = name ? lab_find_node(lab, name) : host ? 0 : lab->host_count;
	u32 count = 0;

	for (u32 other = 0; other < lab->node_count; other++)
		count += host ? lab_is_host(lab, other) : lab_is_router(lab, other);
	if (node == LAB_NONE || lab_is_host(lab, node) != host)
		return refuse(err, "export %s needs a %s, such as %s, and '%.60s' is not one",
			      target->name, host ? "host" : "switch",
			      lab->nodes[host ? 0 : lab->host_count].name, name);
	if (host && lab_nic_host(lab, node) != node)
		return refuse(err, "%s has no NIC of its own; export %s, whose NIC it uses", name,
			      lab->nodes[lab_nic_host(lab, node)].name);
	export->node = &lab->nodes[node];
	if (!name && count > 1 && target->write != export_nccl)
		export_remark(export,
			      "these are the settings of %s, one of %u; --node picks another",
			      export->node->name, count);
	return 0;
}

static int name_ports(struct export *export, const struct target *target, struct error *err)
{
	struct name_list *names = &export->port_names;
	u32 count = export->node->port_count;

	if (lab_node_device_ports(export->lab, export->node, target->name, names, err))
		return -1;
	if (names->count && names->count < count)
		return refuse(err, "device_ports.%s names %zu ports, but %s has %u; list them all",
			      target->name, names->count, export->node->name, count);
	export->named = names->count;
	if (export->named)
		return 0;
	for (u32 i = 0; i < count; i++)
		*ARRAY_APPEND(names->names, names->count) = xasprintf(
			"%s%u", target->port_prefix, target->first_port + i * target->port_step);
	if (!export->request->against_count)
		export_remark(
			export,
			"the ports are taken to be %s to %s; list the real ones in device_ports.%s",
			names->names[0], names->names[count - 1], target->name);
	return 0;
}

/* What a device's hardware fixes, or what only a lab has. */
static void note_port_limits(struct export *export, u32 index)
{
	const struct port_settings *port = export_port(export, index);
	const struct lab_link *link = export_link(export, index);

	if (port->credit_bytes)
		export_cannot(export, "credits: the lossless priorities get PFC");
	if (!port->transmit)
		export_cannot(export, "transmit: off");
	if (port->pause_quanta != LONGEST_PAUSE_QUANTA)
		export_cannot(export, "pfc.quanta %u", port->pause_quanta);
	if (port->response_ps != pause_response_ps(link->speed_bps))
		export_cannot(export, "pfc.response_time %s: the hardware decides",
			      spell_time(port->response_ps).text);
	if (!link->up || link->jitter_ps || link->loss > 0 || link->corruption > 0)
		export_cannot(export, "a link's jitter, loss, corruption and state");
	for (u32 i = 0; i < PRIORITIES; i++)
		if (port->classes[i].ecn.enabled && port->classes[i].ecn.mark_at_enqueue)
			export_cannot(export, "ecn.mark enqueue: the hardware decides");
}

static void note_switch_limits(struct export *export)
{
	const struct switch_settings *sw = &export->node->sw;

	if (!export->request->against_count)
		export_cannot(export,
			      "buffer.size %s and buffer.cell %uB: these must be the chip's",
			      spell_bytes(sw->buffer_bytes).text, sw->cell_bytes);
	if (sw->latency_ps)
		export_cannot(export, "latency %s", spell_time(sw->latency_ps).text);
	if (sw->cut_through)
		export_cannot(export, "forwarding: cut-through");
	if (sw->trim.enabled)
		export_cannot(export, "trim: the device will drop what the lab trims");
	if (export->lab->signals & SIGNAL_TELEMETRY)
		export_cannot(export, "the telemetry that the lab's congestion controller needs");
	if (export->lab->route_count)
		export_cannot(export, "routes");
	if (export->lab->runs_bgp)
		export_cannot(export, "routing.protocol: bgp");
	if (export->lab->tenant_count)
		export_cannot(export, "tenants");
	if (export->lab->sflow.enabled)
		export_cannot(export, "sflow");
	export_remark(export, "the NICs' settings come from export mlx");
}

static void write_notes(const struct export *export, const struct target *target,
			const char *prefix, FILE *out)
{
	fprintf(out, "%sUNTESTED: this syntax follows %s, and was never tried on a device\n",
		prefix, target->source);
	notes_write(export->warnings, prefix, "WARNING", out);
	notes_write(export->unexpressed, prefix, "cannot express", out);
	notes_write(export->remarks, prefix, "note", out);
}

static int choose_target(const struct lab *lab, const struct export_request *request,
			 const struct target **target, struct error *err)
{
	for (*target = targets; strcmp((*target)->name, request->target) != 0;)
		if (++*target == targets + ARRAY_SIZE(targets))
			return refuse(err,
				      "there is no target '%s'; use sonic, nvue (Cumulus), junos, "
				      "eos (Arista), mlx (ConnectX) or nccl",
				      request->target);
	if (lab->is_infiniband && (*target)->write != export_nccl)
		return refuse(err,
			      "export %s configures Ethernet, and this fabric is InfiniBand; "
			      "only export nccl applies to it",
			      request->target);
	if (request->against_count && !(*target)->dialect)
		return refuse(
			err,
			"--against takes a switch's configuration, and does not apply to export %s",
			request->target);
	if (request->undo && !request->against_count)
		return refuse(err, "--undo needs --against, with the configuration to go back to");
	return 0;
}

/* As comments, so that to paste the whole output is safe. */
static void write_undo(const char *undo, const char *prefix, FILE *out)
{
	for (size_t length; undo && *undo; undo += length + 1) {
		length = strcspn(undo, "\n");
		fprintf(out, "%sundo: %.*s\n", prefix, (int)length, undo);
	}
}

int export_write(const struct lab *lab, const struct export_request *request, FILE *out,
		 FILE *remarks, struct error *err)
{
	CLEANUP(export_free) struct export export = { lab, request, .err = err };
	const struct target *target;
	CLEANUP(freep) char *body = NULL;
	size_t bytes;
	FILE *stream;
	int failed;

	if (choose_target(lab, request, &target, err) ||
	    choose_node(&export, target, request->node, err) ||
	    (target->port_prefix && name_ports(&export, target, err)))
		return -1;
	/* The body comes first, since writing it finds what the comments above it must say. */
	stream = xmemstream(&body, &bytes);
	failed = target->write && !request->against_count
			 ? target->write(&export, stream)
			 : edit_device(&export, target->dialect, stream);
	fclose(stream);
	if (failed)
		return -1;
	for (u32 i = 0; target->write != export_nccl && i < export.node->port_count; i++)
		note_port_limits(&export, i);
	if (target->port_prefix)
		note_switch_limits(&export);
	/* A terminal would show them twice. */
	if (!target->comment || !isatty(fileno(out)))
		write_notes(&export, target, "", remarks);
	if (target->comment)
		write_notes(&export, target, target->comment, out);
	fputs(request->undo ? export.undo : body, out);
	if (!request->undo)
		write_undo(export.undo, target->comment ?: "", target->comment ? out : remarks);
	return fflush(out) || ferror(out) ? fail_errno(err, "cannot write the settings") : 0;
}
