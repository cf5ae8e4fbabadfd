// SPDX-License-Identifier: MIT
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "cli/cli.h"
#include "lab/document/bundled.h"

/* Every bundled lab begins with a comment that says what it shows. */
static void print_entry(const struct bundled_file *file)
{
	const char *comment = file->text + strspn(file->text, "# ");

	printf("  %-26s %.*s\n", file->name, (int)strcspn(comment, "\n"), comment);
}

/* Whether both are in one lesson's directory, or are one example. */
static bool together(const char *name, const char *other)
{
	size_t length = strcspn(name, "/");

	return length == strcspn(other, "/") && !strncmp(name, other, length);
}

static int list_labs(void)
{
	for (struct bundled_file first = { 0 }; bundled_next(&first);) {
		if (!first.is_lab || strchr(first.name, '/'))
			continue;
		print_entry(&first);
		for (struct bundled_file file = { 0 }; bundled_next(&file);)
			if (strchr(file.name, '/') && together(file.name, first.name))
				print_entry(&file);
	}
	puts("\nRun one with 'rocelab run NAME'. Those with numbers are lessons: see "
	     "'rocelab labs --page'.");
	return STATUS_OK;
}

static int print_page(const char *name, struct error *err)
{
	for (struct bundled_file file = { 0 }; bundled_next(&file);) {
		if (!file.is_lab && together(file.name, name)) {
			fputs(file.text, stdout);
			return STATUS_OK;
		}
	}
	return refuse(err, "%s is an example, and only lessons have pages", name);
}

/* The first pass only looks, so that a refusal leaves nothing half copied. */
static int copy_out(const char *name, const char *directory, struct error *err)
{
	for (int writing = 0; writing < 2; writing++) {
		for (struct bundled_file file = { 0 }; bundled_next(&file);) {
			CLEANUP(freep) char *path = xasprintf("%s/%s", directory, file.path);
			CLEANUP(freep) char *parent = xstrdup(path);
			struct stat status;

			if (name && !together(file.name, name))
				continue;
			if (!lstat(path, &status))
				return refuse(err, "%s exists already; choose another directory",
					      path);
			if (!writing)
				continue;
			if (directory_make(dirname(parent), 0777, err) ||
			    file_write(path, file.text, strlen(file.text), err))
				return -1;
			puts(path);
		}
	}
	return STATUS_OK;
}

static int run_labs(const struct cli_args *args, struct error *err)
{
	const char *name = cli_operands(args).items[0], *directory = cli_value(args, "output");
	struct bundled_file file;

	if (directory && cli_flag(args, "page"))
		return refuse(err, "give only one of --page and --output; a copy has its page");
	if (directory && !*directory)
		return refuse(err, "--output needs a directory's name");
	if (name && bundled_find(name, &file, err))
		return -1;
	if (directory)
		return copy_out(name, directory, err);
	if (cli_flag(args, "page"))
		return print_page(name ? name : "README.md", err);
	if (!name)
		return list_labs();
	fputs(file.text, stdout);
	return STATUS_OK;
}

const struct cli_command labs_command = {
	.name = "labs",
	.operands = "[NAME]",
	.summary = "List the bundled examples and lessons, or print or copy one",
	.details = "Wherever a command takes LAB, these names work from any directory.\n"
		   "A file called NAME, NAME.yaml or NAME/lab.yaml comes first.",
	.examples = "rocelab labs\n"
		    "rocelab labs incast > mine.yaml\n"
		    "rocelab labs 04-victim --page\n"
		    "rocelab labs -o course",
	.options =
		(const struct cli_option[]){
			{ "page", 0, NULL, "print the lesson's page, or the course's index" },
			{ "output", 'o', "DIR",
			  "copy the lab or lesson, or all, into a directory" },
			{ 0 } },
	.max_operands = 1,
	.run = run_labs,
};
