// SPDX-License-Identifier: MIT
#include "engine/engine.h"

u64 tables_bytes(const struct dp_sizes *sizes)
{
	u64 bytes = 0;

#define ADD_TABLE(name, accessor, type) bytes += (u64)sizes->name * sizeof(type);
	FOR_EACH_TABLE(ADD_TABLE)
#undef ADD_TABLE
	return bytes;
}
