"""The guide's commands work and print what it shows, and the documentation's links lead somewhere."""

import re
from pathlib import Path

import pytest
from guide_pages import GUIDE, PYTORCH_PAGE, ROOT, read_steps, run_page

GUIDE_PAGES = sorted(GUIDE.glob("*.md"))
DOCUMENTS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


# pytorch/model_guide_test.py runs the remaining page, in the Python that has PyTorch.
@pytest.mark.parametrize(
    "page",
    [page for page in GUIDE_PAGES if read_steps(page) and page != PYTORCH_PAGE],
    ids=lambda page: page.stem,
)
def test_a_page_runs_as_it_shows(page, programs):
    run_page(page, programs)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\nfalse\ntrue\n```", "exited with 1"),
        ("<!-- exits with 1 -->\n```sh\ntrue\n```", "exited with 0"),
        ("```python\nprint('FAIL 2 ms')\n```\n\n```text\nPASS 1 us\n```", r"did not print \['PASS'\]"),
        ("<!-- not run: needs a GPU -->\n```sh\ntrue\n```\n\n```text\nPASS\n```", "no command that is run"),
        ("<!-- exit 1 -->\n```sh\ntrue\n```", "unknown mark"),
        ("```bash\nfalse\n```", "would not be tested"),
    ],
)
def test_a_wrong_page_is_caught(text, complaint, programs):
    page = Path("page.md")
    page.write_text(text)
    with pytest.raises(AssertionError, match=complaint):
        run_page(page, programs)


def test_the_guide_is_short():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in GUIDE_PAGES) <= 9000


def prose(document):
    return re.sub(r"^```.*?^```$", "", document.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(document):
    """The anchors that GitHub gives to the headings. It numbers the repeats of a heading from 1."""
    headings = re.findall(r"^#+ (.*)", prose(document), re.MULTILINE)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {*names, *(f"{name}-{repeat}" for name in names for repeat in range(1, names.count(name)))}


def links(document):
    """Each relative link, as the file that it names and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", prose(document)):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = link.partition("#")
            yield (document.parent / path).resolve() if path else document, anchor


def test_every_link_resolves():
    broken = [
        f"{document.relative_to(ROOT)} links to {target}#{anchor}"
        for document in DOCUMENTS
        for target, anchor in links(document)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


@pytest.mark.parametrize(
    ("index", "folder"), [("README.md", "docs/guide"), ("docs/reference/README.md", "docs/reference")]
)
def test_an_index_lists_every_page(index, folder):
    listed = {target for target, _ in links(ROOT / index)} | {ROOT / index}
    assert set((ROOT / folder).glob("*.md")) <= listed
