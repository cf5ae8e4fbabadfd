// SPDX-License-Identifier: MIT
#include "linux/controller/compile.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/memory.h"
#include "linux/system/process.h"
#include "model/loop/agent.h"

/* What clang is told that the user's file is called, whatever characters its real name has. */
#define STAND_IN "rocelab-controller.c"
#define PATIENCE_MS 120000

EMBED(controller_header, "include/rocelab/controller.h");
EMBED(types_header, "include/rocelab/types.h");
EMBED(entry_source, "bpf/nic/congestion/own/entry.h");

/* The same for both engines, and so is all that C leaves to the machine. */
#define COMMON_FLAGS                                                                               \
	"clang", "-xc", "-std=gnu11", "-O2", "-ffreestanding", "-nostdlibinc", "-Iinclude",        \
		"-fno-strict-aliasing", "-fwrapv", "-funsigned-char", "-fno-finite-loops",         \
		"-ftrivial-auto-var-init=pattern", "-fno-stack-protector", "-ferror-limit=3",      \
		"-fno-crash-diagnostics"
#define BPF_FLAGS                                                                                  \
	"-target", "bpf", "-mcpu=v3", "-g", "-c", "-fbuiltin", "-fno-jump-tables", "-Wall",        \
		"-Wno-unused-function", "-Werror=uninitialized",                                   \
		"-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types",     \
		"-Werror=int-conversion", "-Werror=return-type", "-Werror=undefined-internal",     \
		"-Werror=array-bounds", "-Werror=division-by-zero"
#define NATIVE_FLAGS                                                                               \
	"-shared", "-fPIC", "-nostdlib", "-fvisibility=hidden", "-w",                              \
		"-fsanitize=integer-divide-by-zero,array-bounds,shift-exponent,null",              \
		"-fno-sanitize-recover=all", "-fsanitize-coverage=trace-pc,no-prune",              \
		"-fno-sanitize-link-runtime"

/* In place of the kernel's header, so that the machine needs nothing but clang. */
static const char kernel_types[] =
	"typedef unsigned char __u8; typedef unsigned short __u16;\n"
	"typedef unsigned __u32; typedef unsigned long long __u64;\n"
	"typedef short __s16; typedef int __s32; typedef long long __s64;\n";

int compile_check_tools(struct error *err)
{
	CLEANUP(freep) char *clang = process_find("clang");

	return clang ? 0 : fail(err, "a controller of your own needs clang: apt-get install clang");
}

static int put(const struct workshop *workshop, const char *folder, const char *name,
	       const char *text, struct error *err)
{
	CLEANUP(freep) char *directory = xasprintf("%s/%s", workshop->directory, folder);
	CLEANUP(freep) char *path = xasprintf("%s/%s", directory, name);

	return directory_make(directory, 0700, err) ? -1
						    : file_write(path, text, strlen(text), err);
}

/*
 * From version 15 on, clang checks no index into an array that ends a struct unless it is told to.
 * clang 14 always does, and refuses the flag, so it gets one that changes nothing.
 */
static const char *strict_arrays_flag(void)
{
	static const char strict[] = "-fstrict-flex-arrays=2";
	const struct process_spec clang = { WORDS("clang", strict, "-fsyntax-only", "-xc", "-") };
	struct error ignored;

	return process_run(&clang, NULL, PATIENCE_MS, NULL, &ignored) ? "-O2" : strict;
}

int workshop_open(struct workshop *workshop, struct error *err)
{
	CLEANUP(freep) char *path = xasprintf("%s/rocelab-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	if (compile_check_tools(err))
		return -1;
	if (!mkdtemp(path))
		return fail_errno(err, "cannot make %s, to compile in", path);
	workshop->directory = xstrdup(path);
	workshop->arrays_flag = strict_arrays_flag();
	if (put(workshop, "include/rocelab", "controller.h", controller_header, err) ||
	    put(workshop, "include/rocelab", "types.h", types_header, err))
		return -1;
	return put(workshop, "include/linux", "types.h", kernel_types, err);
}

void workshop_close(struct workshop *workshop)
{
	struct error err;

	if (workshop->directory && directory_remove(workshop->directory, &err))
		notice("%s", err.text);
	free(workshop->directory);
}

/* The lab has read the parameters off the text, so the compiler must find the same. */
static void write_assertions(const struct own_controller *own, FILE *out)
{
	for (u32 i = 0; i < own->parameter_count; i++)
		fprintf(out,
			"#line %u\n_Static_assert(offsetof(struct parameters, %s) == %zu, "
			"ROCELAB_ONLY);\n",
			own->parameters[i].line, own->parameters[i].name, i * sizeof(u64));
	fprintf(out, "#line %u\n_Static_assert(sizeof(struct parameters) == %zu, ROCELAB_ONLY);\n",
		own_controller_line_of(own, "parameters"), own->parameter_count * sizeof(u64));
}

/*
 * The user's functions are all inlined, because the data plane has no call levels to spare. libbpf
 * finds a constant table only in the plain .rodata.
 */
static void write_source(const struct own_controller *own, u32 place, FILE *out)
{
	fprintf(out,
		"#include <rocelab/controller.h>\n"
		"#define ROCELAB_PLACE %1$u\n"
		"#define ROCELAB_ENTRY rocelab_own_%1$u\n"
		"#define ROCELAB_PROBE " PROBE_PREFIX "%1$u\n"
		"#define ROCELAB_FILE \"" STAND_IN "\"\n"
		"#define ROCELAB_ONLY \"struct parameters holds each PARAMETER, and nothing "
		"else\"\n"
		"#pragma clang section rodata = \".rodata\"\n"
		"#pragma clang attribute push\n"
		"#pragma clang attribute(__attribute__((always_inline)), apply_to = function)\n"
		"#pragma clang attribute(__attribute__((internal_linkage)), apply_to = function)\n"
		"#line 1 ROCELAB_FILE\n%2$s\n\n"
		"void rocelab_end(void) {} /* The end of the file. Is a } or a ; missing? */\n"
		"#pragma clang attribute pop\n",
		place, own->source);
	write_assertions(own, out);
	fprintf(out, "#line 1 \"rocelab's entry.h\"\n%s", entry_source);
}

/*
 * The verifier's log quotes source lines, but Linux 6.1 does not number them. clang takes their
 * text from the file that #line names, so that file says on each line which it is.
 */
static void write_line_marks(const struct own_controller *own, FILE *out)
{
	u32 line = 0;

	for (const char *at = own->source; at; at = strchr(at + !!*at, '\n'))
		fprintf(out, LINE_MARK "%u\n", ++line);
	fprintf(out, LINE_MARK "%u\n", ++line);
}

static int put_sources(const struct workshop *workshop, const struct own_controller *own, u32 place,
		       struct error *err)
{
	CLEANUP(freep) char *unit = NULL, *marks = NULL;
	size_t bytes;
	FILE *out = xmemstream(&unit, &bytes);

	write_source(own, place, out);
	fclose(out);
	out = xmemstream(&marks, &bytes);
	write_line_marks(own, out);
	fclose(out);
	return put(workshop, ".", "unit", unit, err) ? -1
						     : put(workshop, ".", STAND_IN, marks, err);
}

/* What clang has said, with the user's name for the file, and without tabs; to be freed. */
static char *messages_of(int fd, const struct own_controller *own)
{
	char *text = process_captured(fd), *found;

	for (size_t done = 0; (found = strstr(text + done, STAND_IN));) {
		CLEANUP(freep) char *before = text;

		done = found - before + strlen(own->name);
		text = xasprintf("%.*s%s%s", (int)(found - before), before, own->name,
				 found + strlen(STAND_IN));
	}
	/* clang 14 names what BPF lacks, with its line, and then prints pages of its own state. */
	found = strstr(text, "\nfatal error: error in backend");
	if (found)
		*found = '\0';
	while ((found = strchr(text, '\t')))
		*found = ' ';
	return text;
}

/* The first such complaint names the routine, and its line may only follow in a note. */
static bool refuse_floats(const char *messages, const struct own_controller *own, struct error *err)
{
	const char *call = strstr(messages, "built-in function '__");
	CLEANUP(freep) char *mark = xasprintf("%s:", own->name);
	const char *place = call;
	char routine[32] = "";

	while (place && place > messages && place[-1] != '\n')
		place--;
	place = place ? strstr(place, mark) : NULL;
	if (!place || sscanf(call, "built-in function '__%31[a-z0-9]", routine) != 1 ||
	    (!strstr(routine, "df") && !strstr(routine, "sf")))
		return false;
	refuse(err,
	       "%s%lu: a controller has no floating point; "
	       "for x * 0.8 write cc_scale(x, CC_ONE * 8 / 10)",
	       mark, strtoul(place + strlen(mark), NULL, 10));
	return true;
}

static char *compile(const struct workshop *workshop, const struct lab *lab, u32 place, bool bpf,
		     struct error *err)
{
	const struct own_controller *own = &lab->own[place];
	CLEANUP(freep) char *name = xasprintf("%u.%s", place, bpf ? "o" : "so");
	CLEANUP(closep) int errors = memfd_create("errors", MFD_CLOEXEC);
	CLEANUP(freep) char *messages = NULL;
	const struct process_spec clang = {
		bpf ? WORDS(COMMON_FLAGS, BPF_FLAGS, workshop->arrays_flag, "-o", name, "unit")
		    : WORDS(COMMON_FLAGS, NATIVE_FLAGS, workshop->arrays_flag, "-o", name, "unit"),
		.directory = workshop->directory,
		.errors = errors,
		.interrupted = &agent_interrupted,
	};
	int failed;

	if (put_sources(workshop, own, place, err))
		return NULL;
	failed = process_run(&clang, NULL, PATIENCE_MS, NULL, err);
	messages = messages_of(errors, own);
	if (failed && refuse_floats(messages, own, err))
		return NULL;
	if (failed && *messages)
		refuse(err, "%s does not compile:\n%s", own->name, messages);
	else if (*messages)
		notice("%s", messages);
	return failed ? NULL : xasprintf("%s/%s", workshop->directory, name);
}

/* A variable would be shared by all QPs, and lie outside the maps that a lab resumes from. */
static int check_symbol(Elf *elf, const GElf_Sym *symbol, const char *name,
			const struct own_controller *own, struct error *err)
{
	GElf_Shdr section = { 0 };

	/* A function's static variable is called FUNCTION.VARIABLE. */
	name = strchr(name, '.') ? strchr(name, '.') + 1 : name;
	gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section);
	if (symbol->st_shndx == SHN_UNDEF && *name)
		return refuse(err,
			      "%s:%u: '%s' is not in this file, and a controller has no library",
			      own->name, own_controller_line_of(own, name), name);
	if (GELF_ST_TYPE(symbol->st_info) == STT_OBJECT && section.sh_flags & SHF_WRITE)
		return refuse(
			err,
			"%s:%u: '%s' is a global variable; move it into struct state, or make "
			"it const",
			own->name, own_controller_line_of(own, name), name);
	return 0;
}

static int check_symbols(const char *path, const struct own_controller *own, struct error *err)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf = elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	int failed = elf ? 0 : fail(err, "cannot read %s: %s", path, elf_errmsg(-1));
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; !failed && (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		for (int i = 0; !failed && gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
			failed = check_symbol(elf, &symbol,
					      elf_strptr(elf, header.sh_link, symbol.st_name) ?: "",
					      own, err);
	}
	elf_end(elf);
	return failed;
}

char *compile_for_bpf(const struct workshop *workshop, const struct lab *lab, u32 place,
		      struct error *err)
{
	CLEANUP(freep) char *path = compile(workshop, lab, place, true, err);

	return path && !check_symbols(path, &lab->own[place], err) ? xstrdup(path) : NULL;
}

/* For BPF first, so that the offline engine takes no C that the kernel's could not be given. */
char *compile_natively(const struct workshop *workshop, const struct lab *lab, u32 place,
		       struct error *err)
{
	CLEANUP(freep) char *for_bpf = compile_for_bpf(workshop, lab, place, err);

	return for_bpf ? compile(workshop, lab, place, false, err) : NULL;
}
