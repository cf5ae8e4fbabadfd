// SPDX-License-Identifier: MIT
/* From a tree back to YAML. */
#include <string.h>
#include <yaml.h>

#include "base/memory.h"
#include "lab/document/tree.h"

#define SHORT_LINE_BYTES 84

static bool emit_text(yaml_emitter_t *emitter, const struct doc_node *node)
{
	const char *text = node->kind == NODE_NULL ? "null" : node->text;
	bool quoted = node->kind == NODE_TEXT && (text_reads_as_null(text) || strchr(text, '\n'));
	yaml_event_t event;

	return yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text, -1, true, true,
					    quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
						   : YAML_ANY_SCALAR_STYLE) &&
	       yaml_emitter_emit(emitter, &event);
}

static bool fits_a_line(const struct doc_node *node)
{
	return node->total_bytes + 2 * node->total_nodes <= SHORT_LINE_BYTES &&
	       (node->kind == NODE_MAP ? node->nesting <= 2 : node->nesting == 1);
}

static bool emit_node(yaml_emitter_t *emitter, const struct doc_node *node, bool one_line)
{
	yaml_event_t event;
	bool ok;

	if (node->kind == NODE_MAP)
		ok = yaml_mapping_start_event_initialize(&event, NULL, NULL, true,
							 one_line ? YAML_FLOW_MAPPING_STYLE
								  : YAML_BLOCK_MAPPING_STYLE);
	else if (node->kind == NODE_LIST)
		ok = yaml_sequence_start_event_initialize(&event, NULL, NULL, true,
							  one_line ? YAML_FLOW_SEQUENCE_STYLE
								   : YAML_BLOCK_SEQUENCE_STYLE);
	else
		return emit_text(emitter, node);
	ok = ok && yaml_emitter_emit(emitter, &event);
	for (u32 i = 0; ok && i < node->count; i++) {
		const struct doc_entry *entry = &node->entries[i];

		ok = (!entry->key || emit_text(emitter, entry->key)) &&
		     emit_node(emitter, entry->value, one_line || fits_a_line(entry->value));
	}
	return ok &&
	       (node->kind == NODE_MAP ? yaml_mapping_end_event_initialize(&event)
				       : yaml_sequence_end_event_initialize(&event)) &&
	       yaml_emitter_emit(emitter, &event);
}

static bool emit_document(const struct doc_node *root, bool one_line, FILE *out)
{
	yaml_emitter_t emitter;
	yaml_event_t event;
	bool ok;

	if (!yaml_emitter_initialize(&emitter))
		return false;
	yaml_emitter_set_output_file(&emitter, out);
	yaml_emitter_set_unicode(&emitter, true);
	yaml_emitter_set_width(&emitter, -1);
	ok = yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
	     yaml_emitter_emit(&emitter, &event) &&
	     yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true) &&
	     yaml_emitter_emit(&emitter, &event) && emit_node(&emitter, root, one_line) &&
	     yaml_document_end_event_initialize(&event, true) &&
	     yaml_emitter_emit(&emitter, &event) && yaml_emitter_flush(&emitter);
	yaml_emitter_delete(&emitter);
	return ok && !fflush(out);
}

char *node_spell(const struct doc_node *node)
{
	CLEANUP(freep) char *text = NULL;
	size_t bytes = 0;
	FILE *out = xmemstream(&text, &bytes);

	/* Nodes hold valid text, so only memory can fail; doc_assign() refuses the empty result. */
	if (!emit_document(node, true, out))
		fseek(out, 0, SEEK_SET);
	fclose(out);
	return xasprintf("%.*s", bytes ? (int)bytes - 1 : 0, text);
}

int node_write(const struct doc_node *node, FILE *out, struct error *err)
{
	return emit_document(node, false, out) ? 0 : fail_errno(err, "cannot write the lab");
}

int doc_write(const struct doc *doc, FILE *out, struct error *err)
{
	CLEANUP(doc_freep) struct doc *copy = doc_clone(doc);

	if (doc_make_standalone(copy, err))
		return -1;
	return node_write(copy->root, out, err);
}

char *doc_text(const struct doc *doc, struct error *err)
{
	CLEANUP(freep) char *text = NULL;
	size_t bytes;
	FILE *out = xmemstream(&text, &bytes);
	int failed = doc_write(doc, out, err);

	fclose(out);
	return failed ? NULL : xstrdup(text);
}
