// SPDX-License-Identifier: MIT
/* The parts are a config, a topology and flows. A fourth stands for --dcqcn. */
#include "input.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t bytes)
{
	CLEANUP(parts_free) struct parts parts = parts_split(data, bytes);
	struct ns3_request request = { parts.all[0], parts.all[1], parts.all[2], parts.count > 3 };
	struct import import = { 0 };
	struct error err = { 0 };

	require_imported_or_refused(import_ns3(&request, &import, &err), &import, &err);
	return 0;
}
