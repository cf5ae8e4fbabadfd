// SPDX-License-Identifier: MIT
/* The parts are EOS files, to be merged. */
#include "input.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t bytes)
{
	try_device_import("eos", data, bytes);
	return 0;
}
