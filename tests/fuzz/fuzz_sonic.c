// SPDX-License-Identifier: MIT
/* The parts are SONiC files, to be merged. */
#include "input.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t bytes)
{
	try_device_import("sonic", data, bytes);
	return 0;
}
