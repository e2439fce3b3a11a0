import re
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command

pytestmark = pytest.mark.one_mode
ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def test_the_block_reference_is_up_to_date():
    call_command("block_reference", stdout=(printed := StringIO()))
    remedy = "Run: python manage.py block_reference > docs/blocks.md"
    assert (ROOT / "docs/blocks.md").read_text() == printed.getvalue(), remedy


def without_code_blocks(page: Path) -> str:
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.+)", without_code_blocks(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    """The links and images of a page that name a local file or a heading which does not exist."""
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", without_code_blocks(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    assert broken_links(page) == []


def test_a_missing_file_image_or_heading_is_a_broken_link(tmp_path):
    (tmp_path / "other.md").write_text("## The paper's `fit`\n```sh\n# comment\n```\n")
    (page := tmp_path / "page.md").write_text(
        "# Top\n[a](#top) [b](other.md#the-papers-fit) [c](https://example.com/#x)\n"
        "[d](gone.md) ![e](gone.png) [f](#gone) [g](other.md#comment)\n"
    )
    assert broken_links(page) == ["gone.md", "gone.png", "#gone", "other.md#comment"]
