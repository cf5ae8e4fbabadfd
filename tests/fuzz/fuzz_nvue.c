// SPDX-License-Identifier: MIT
/* The parts are NVUE files, to be merged. */
#include "input.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t bytes)
{
	try_device_import("nvue", data, bytes);
	return 0;
}
