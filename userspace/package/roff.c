// SPDX-License-Identifier: MIT
#include "package/roff.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <rocelab/version.h>

#include "base/memory.h"

/*
 * Typeset dashes and quotes would break a command that is copied from the page. A line may break
 * after a bar, because lists of choices are long.
 */
static const char *const escapes[128] = {
	['\\'] = "\\e",	 ['-'] = "\\-",	  ['\''] = "\\(aq", ['"'] = "\\(dq",
	['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",  ['|'] = "|\\:",
};

void roff_text(FILE *out, const char *format, ...)
{
	CLEANUP(freep) char *text = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		abort();
	va_end(args);
	for (const char *at = text; *at; at++) {
		if (*at == '.' && (at == text || at[-1] == '\n'))
			fputs("\\&", out);
		if (isascii(*at) && escapes[(int)*at])
			fputs(escapes[(int)*at], out);
		else
			fputc(*at, out);
	}
}

void roff_begin(FILE *out, const char *name, int section, const char *summary)
{
	/* An acronym keeps its capital. */
	int first = islower(summary[1]) ? tolower(summary[0]) : summary[0];

	fputs(".TH ", out);
	for (const char *at = name; *at; at++)
		fputc(toupper(*at), out);
	fprintf(out, " %d \"\" \"rocelab %s\" \"rocelab manual\"\n.nh\n.ad l\n.SH NAME\n", section,
		ROCELAB_VERSION);
	roff_text(out, "%s - %c%s\n", name, first, summary + 1);
}

void roff_paragraphs(FILE *out, const char *text)
{
	CLEANUP(freep) char *copy = xstrdup(text);

	fputs(".PP\n", out);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		if (!*line) {
			fputs(".PP\n", out);
		} else if (*line == ' ') {
			fputs(".nf\n", out);
			roff_text(out, "%s\n", line);
			fputs(".fi\n", out);
		} else {
			roff_text(out, "%s\n", line);
		}
	}
}

void roff_example(FILE *out, const char *text)
{
	fputs(".PP\n.EX\n", out);
	roff_text(out, "%s\n", text);
	fputs(".EE\n", out);
}

void roff_term(FILE *out, const char *term)
{
	fputs(".TP\n\\fB", out);
	roff_text(out, "%s", term);
	fputs("\\fR", out);
}
