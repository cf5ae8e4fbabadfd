// SPDX-License-Identifier: MIT
#include "engine/engine.h"

#include <sys/mman.h>

u64 tables_bytes(const struct dp_sizes *sizes)
{
	u64 bytes = 0;

#define ADD_TABLE(name, accessor, type) bytes += (u64)sizes->name * sizeof(type);
	FOR_EACH_TABLE(ADD_TABLE)
#undef ADD_TABLE
	return bytes;
}

void tables_unmap(struct dp_tables *tables)
{
#define UNMAP_TABLE(name, accessor, type)                                                          \
	if (tables->name)                                                                          \
		munmap(tables->name, (size_t)tables->sizes.name * sizeof(type));
	FOR_EACH_TABLE(UNMAP_TABLE)
#undef UNMAP_TABLE
}
