"""Every relative link of the manual and the lessons leads to a file, and to a heading in it."""
import re

import harness

PAGES = [harness.ROOT / "README.md", *sorted(harness.ROOT.glob("docs/*.md")),
         *sorted(harness.ROOT.glob("netns-lab/**/*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them: lower case, no punctuation, and a hyphen for each space."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(target, anchor):
    return target.exists() and (not anchor or anchor in anchors(target))


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        if not resolves(page.parent / path if path else page, anchor):
            yield link


def test_relative_links_resolve():
    assert [(str(page), link) for page in PAGES for link in broken_links(page)] == []


def test_pages_that_code_and_labs_name_exist():
    """In messages, comments and the build, a page is written from the top of the tree."""
    sources = [path for folder in ("bpf", "include", "userspace", "netns-lab", "tests")
               for path in (harness.ROOT / folder).rglob("*")
               if path.suffix in (".c", ".h", ".py", ".js", ".mk", ".yaml")]
    named = {found for path in sources for found in re.findall(
        r"(?<![\w/])(docs/[\w-]+\.md)#?([\w-]*)", path.read_text(errors="replace"))}
    assert len(named) > 5
    assert [(page, anchor) for page, anchor in named
            if not resolves(harness.ROOT / page, anchor)] == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("## The `key`\n[a](#the-key) [b](#code) [c](gone.md)\n```\n# code\n```\n")
    assert list(broken_links(page)) == ["#code", "gone.md"]


def test_the_readme_lists_every_page():
    readme = (harness.ROOT / "README.md").read_text()
    pages = harness.ROOT.glob("docs/*.md")
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []
