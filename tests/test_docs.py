"""The manual's examples work as printed, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from eventlens.intake import read
from eventlens.ui.importing.templates import TEMPLATES

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("example", blocks("python.md", "python"), ids=lambda it: it.split()[1])
def test_python_examples_run(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("kind", ["events", "orders"])
def test_layout_examples_and_templates_are_read_whole(kind, tmp_path):
    templates = [text for _, text in TEMPLATES.values() if ("marker" in text) == (kind == "events")]
    for example in blocks("input-files.md", f"csv {kind}") + templates:
        (tmp_path / "example.csv").write_text(example)
        report = read(tmp_path / "example.csv", kind).report
        assert report.kept == report.rows >= 2


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda it: it.name
)
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
