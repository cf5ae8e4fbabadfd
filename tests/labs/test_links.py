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


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_relative_links_resolve():
    assert [(str(page), link) for page in PAGES for link in broken_links(page)] == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("## The `key`\n[a](#the-key) [b](#code) [c](gone.md)\n```\n# code\n```\n")
    assert list(broken_links(page)) == ["#code", "gone.md"]


def test_the_readme_lists_every_page():
    readme = (harness.ROOT / "README.md").read_text()
    pages = harness.ROOT.glob("docs/*.md")
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []
