// SPDX-License-Identifier: MIT
/* Finds and reads the files of a trace. */
#include <stdlib.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "model/step/sources.h"

#define MAX_AICB_BYTES (64U << 20)
/* For each rank, once unpacked. */
#define MAX_CHAKRA_BYTES (1U << 30)

static bool is_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode);
}

/* To be freed. NULL if the rank has none. */
static char *rank_path(const char *prefix, u32 rank)
{
	static const char *const endings[] = { "et", "et.gz" };

	for (u32 i = 0; i < ARRAY_SIZE(endings); i++) {
		char *path = xasprintf("%s.%u.%s", prefix, rank, endings[i]);

		if (is_file(path))
			return path;
		free(path);
	}
	return NULL;
}

static bool has_rank(const char *prefix, u32 rank)
{
	CLEANUP(freep) char *path = rank_path(prefix, rank);

	return path;
}

static int unpack(gzFile file, FILE *out, struct error *err)
{
	char piece[1 << 16];
	size_t total = 0;
	int count, code;

	while ((count = gzread(file, piece, sizeof(piece))) > 0) {
		if ((total += count) > MAX_CHAKRA_BYTES)
			return refuse(err, "it is larger than the limit of %s",
				      spell_bytes(MAX_CHAKRA_BYTES).text);
		if (fwrite(piece, 1, count, out) != (size_t)count)
			return fail_errno(err, "cannot hold it");
	}
	gzerror(file, &code);
	return code ? refuse(err, "its compressed data is cut short or damaged") : 0;
}

/* zlib passes on as it is what is not compressed. */
static u8 *read_file(const char *path, size_t *bytes, struct error *err)
{
	gzFile file = gzopen(path, "rbe");
	char *data;
	FILE *out = xmemstream(&data, bytes);
	int failed = file ? unpack(file, out, err) : fail_errno(err, "cannot read it");

	fclose(out);
	gzclose(file);
	if (!failed)
		return (u8 *)data;
	free(data);
	error_prefix(err, "%s: ", path);
	return NULL;
}

static u8 *read_rank(const void *context, u32 rank, size_t *bytes, char **origin, struct error *err)
{
	const struct workload *workload = context;

	*origin = rank_path(workload->trace, rank);
	if (*origin)
		return read_file(*origin, bytes, err);
	if (rank)
		refuse(err,
		       "rank %u is missing: there is no %s.%u.et. Each of the entry's %u hosts "
		       "needs a file; if the job had fewer ranks, give as many 'hosts'",
		       rank, workload->trace, rank, workload->from.count);
	else
		refuse(err,
		       "rank 0 is missing: there is no %s.0.et. 'trace' is what comes before "
		       ".RANK.et",
		       workload->trace);
	return NULL;
}

static struct graph *read_chakra(const struct workload *workload, double flops, struct error *err)
{
	struct chakra_source source = { workload, read_rank, workload->from.count, flops };
	u32 ranks = source.ranks;

	while (has_rank(workload->trace, ranks))
		ranks++;
	if (ranks == source.ranks)
		return chakra_graph(&source, err);
	refuse(err, "%s has %u ranks, and the entry has %u hosts; give it as many", workload->trace,
	       ranks, source.ranks);
	return NULL;
}

struct graph *trace_graph(const struct workload *workload, double flops, struct error *err)
{
	CLEANUP(freep) char *text = NULL;

	if (workload->trace_format == TRACE_CHAKRA)
		return read_chakra(workload, flops, err);
	if (is_file(workload->trace))
		text = text_load(workload->trace, MAX_AICB_BYTES, err);
	else
		refuse(err, "there is no regular file %s", workload->trace);
	return text ? aicb_graph(text, workload->trace, workload->from.count, err) : NULL;
}
