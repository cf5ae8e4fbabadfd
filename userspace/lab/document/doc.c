// SPDX-License-Identifier: MIT
#include "lab/document/doc.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "lab/document/tree.h"
#include "lab/limits.h"

struct doc *doc_new(struct doc_node *root, const char *origin)
{
	CLEANUP(freep) char *path = xstrdup(origin);
	struct doc *doc = xcalloc(1, sizeof(*doc));
	const char *directory = dirname(path);

	doc->root = root;
	doc->origin = xstrdup(origin);
	doc->directory = realpath(directory, NULL) ?: xstrdup(directory);
	return doc;
}

static struct doc *parse_decoded(const char *text, const char *origin, struct error *err)
{
	CLEANUP(node_releasep)
	struct doc_node *source = node_new(NODE_TEXT, origin, (struct doc_place){ 0 });
	struct doc_node *root = node_parse(text, (struct doc_place){ source }, err);

	return root ? doc_new(root, origin) : NULL;
}

struct doc *doc_load(const char *path, struct error *err)
{
	CLEANUP(freep) char *text = text_load(path, LAB_MAX_FILE_BYTES, err);

	return text ? parse_decoded(text, path, err) : NULL;
}

struct doc *doc_parse(const char *text, size_t bytes, const char *origin, struct error *err)
{
	CLEANUP(freep) char *decoded = NULL;

	if (bytes > LAB_MAX_FILE_BYTES)
		refuse(err, "%s is larger than the limit of %s", origin,
		       spell_bytes(LAB_MAX_FILE_BYTES).text);
	else
		decoded = text_decode(text, bytes, origin, err);
	return decoded ? parse_decoded(decoded, origin, err) : NULL;
}

struct doc *doc_clone(const struct doc *doc)
{
	struct doc *copy = xcalloc(1, sizeof(*copy));

	*copy = (struct doc){ node_hold(doc->root), xstrdup(doc->origin), xstrdup(doc->directory),
			      doc->revision };
	return copy;
}

void doc_free(struct doc *doc)
{
	if (!doc)
		return;
	node_release(doc->root);
	free(doc->origin);
	free(doc->directory);
	free(doc);
}

void doc_freep(struct doc **doc)
{
	doc_free(*doc);
}

void doc_replace_root(struct doc *doc, struct doc_node *root)
{
	node_release(doc->root);
	doc->root = root;
}
