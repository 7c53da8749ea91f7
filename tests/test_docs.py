"""The examples in the manual and the docstrings run, and the manual is complete."""

import doctest
import json
import re
import subprocess
import sys
from importlib import import_module
from itertools import pairwise

import pytest

import jsonmill as jm
from tests.modules import MODULES, ROOT
from tests.notebooks import NOTEBOOKS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(path):
    return path.read_text(encoding="utf-8")


def name_of(path):
    return path.name


def program(text):
    """The Python blocks of a page, each on the line where it stands there."""
    lines = []
    for block in FENCE.finditer(text):
        if block[1] == "python":
            lines += [""] * (text.count("\n", 0, block.start(2)) - len(lines))
            lines += block[2].splitlines()
    return "\n".join(lines)


def shown_outputs(text):
    """The text blocks that come straight after a Python block that prints."""
    blocks = list(FENCE.finditer(text))
    for code, shown in pairwise(blocks):
        adjacent = not text[code.end() : shown.start()].strip()
        if adjacent and (code[1], shown[1]) == ("python", "text") and "print(" in code[2]:
            yield shown[2]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    if page.suffix == ".ipynb":
        cells = json.loads(read(page))["cells"]
        text = "\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
    else:
        text = re.sub(r"`[^`\n]*`", "", FENCE.sub("", read(page)))
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", text)


@pytest.mark.parametrize("name", [name for name, path in MODULES.items() if ">>>" in read(path)])
def test_doctests(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(name), verbose=False)
    assert attempted and not failed


@pytest.mark.parametrize("page", [page for page in PAGES if program(read(page))], ids=name_of)
def test_examples_run_and_print_what_is_shown(page, tmp_path):
    # A process of its own, since pages register classes and set the switch.
    script = tmp_path / f"{page.stem}_page.py"
    script.write_text(program(read(page)), encoding="utf-8")
    command = [sys.executable, "-X", "utf8", script.name]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    for shown in shown_outputs(read(page)):
        assert shown in result.stdout


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md", *NOTEBOOKS], ids=name_of)
def test_relative_links_resolve(page):
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_links_to_every_page_and_notebook():
    linked = {ROOT / link for link in links(ROOT / "README.md")}
    assert not {*PAGES[1:], *NOTEBOOKS} - linked


def test_the_api_page_lists_exactly_the_public_names():
    listed = set(re.findall(r"`(jm\.[\w.]+)`", read(ROOT / "docs/api.md")))
    public = {f"jm.{name}" for name in jm.__all__} | {"jm.testing.check_extractor"}
    for module in ("learning", "models", "text"):
        names = set(getattr(jm, module).__all__) - set(jm.__all__)
        public |= {f"jm.{module}.{name}" for name in names}
    assert listed == public
