// SPDX-License-Identifier: MIT
#include "agent/capture/run_capture.h"

#include <stdlib.h>

#include "agent/capture/pcapng.h"
#include "base/memory.h"

struct run_capture {
	struct service service;
	struct file_draft draft;
};

/* An interface of the capture is the sending port, and has that port's number. */
static void capture_frame(struct service *self, struct agent *agent,
			  const struct dp_crossing *crossing, const u8 *bytes, u32 length)
{
	if (crossing->port < agent->lab->port_count)
		pcapng_write_frame(((struct run_capture *)self)->draft.stream, crossing->port,
				   crossing->inbound, crossing->time_ps, bytes, length,
				   agent->lab->is_infiniband);
}

static int capture_serve(struct service *self, struct agent *agent, struct error *err)
{
	struct file_draft *draft = &((struct run_capture *)self)->draft;

	(void)agent;
	if (!ferror(draft->stream))
		return 0;
	self->wants_frames = false;
	self->finish = NULL;
	return file_commit(draft, err);
}

static int capture_finish(struct service *self, struct agent *agent, struct error *err)
{
	(void)agent;
	self->wants_frames = false;
	return file_commit(&((struct run_capture *)self)->draft, err);
}

static void capture_free(struct service *self)
{
	file_abort(&((struct run_capture *)self)->draft);
	free(self);
}

void run_capture_start(struct agent *agent, struct file_draft *draft)
{
	struct run_capture *capture = xcalloc(1, sizeof(*capture));
	const struct lab *lab = agent->lab;

	capture->service = (struct service){ .wants_frames = true,
					     .on_frame = capture_frame,
					     .serve = capture_serve,
					     .finish = capture_finish,
					     .free = capture_free };
	capture->draft = *draft;
	*draft = (struct file_draft){ 0 };
	pcapng_write_header(capture->draft.stream);
	for (u32 port = 0; port < lab->port_count; port++)
		pcapng_write_interface(capture->draft.stream, lab->ports[port].name,
				       lab->nodes[lab_peer_node(lab, port)].name,
				       lab->is_infiniband);
	agent_add_service(agent, &capture->service);
}
