// SPDX-License-Identifier: MIT
#include "lab/resolve/files.h"

#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "lab/resolve/frr.h"
#include "lab/resolve/own_controllers.h"
#include "lab/resolve/sizes.h"

char *path_from(const char *directory, const char *name)
{
	return *name == '/' ? xstrdup(name) : xasprintf("%s/%s", directory, name);
}

char *named_file_load(const char *path, size_t max_bytes, struct error *err)
{
	struct stat status;

	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return refuse(err, "%s is not a regular file", path), NULL;
	return text_load(path, max_bytes, err);
}

struct doc_node *entry_standalone(struct doc_node *entry, const char *directory, struct error *err)
{
	const struct doc_node *name = node_get(entry, "trace");
	CLEANUP(freep) char *path = NULL;

	if (!name || name->kind != NODE_TEXT)
		return sizes_inline(entry, directory, err);
	path = path_from(directory, name->text);
	return node_with_key(entry, "trace", node_new(NODE_TEXT, path, name->place));
}

static void name_after_file(struct doc *doc)
{
	const char *slash = strrchr(doc->origin, '/');
	CLEANUP(freep) char *stem = xstrdup(slash ? slash + 1 : doc->origin);
	CLEANUP(freep) char *name = NULL;
	char *dot = strrchr(stem, '.');
	struct doc_node *root = node_new(NODE_MAP, "", doc->root->place);
	struct error not_text;

	if (dot && dot != stem)
		*dot = '\0';
	name = text_decode(stem, strlen(stem), doc->origin, &not_text);
	node_append(root, node_new(NODE_TEXT, "name", root->place),
		    node_new(NODE_TEXT, name && *name ? name : "lab", root->place));
	for (u32 i = 0; i < doc->root->count; i++)
		node_share(root, &doc->root->entries[i]);
	doc_replace_root(doc, root);
}

int doc_make_standalone(struct doc *doc, struct error *err)
{
	const struct doc_node *traffic;
	CLEANUP(node_releasep) struct doc_node *inlined = NULL;

	if (doc->root->kind == NODE_MAP && !node_get(doc->root, "name"))
		name_after_file(doc);
	if (frr_inline_files(doc, err) || own_controllers_inline(doc, err))
		return -1;
	traffic = node_get(doc->root, "traffic");
	if (!traffic || traffic->kind != NODE_LIST)
		return 0;
	inlined = node_new(NODE_LIST, "", traffic->place);
	for (u32 i = 0; i < traffic->count; i++) {
		struct doc_node *entry =
			entry_standalone(traffic->entries[i].value, doc->directory, err);

		if (!entry)
			return -1;
		node_append(inlined, NULL, entry);
		if (node_check_limits(inlined, err))
			return -1;
	}
	doc_replace_root(doc, node_with_key(doc->root, "traffic", node_hold(inlined)));
	return 0;
}
