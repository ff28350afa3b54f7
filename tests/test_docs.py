"""The manual's examples work as printed, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import typer

from eventlens.cli import app
from eventlens.intake import read
from eventlens.ui.upload import TEMPLATES

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return found


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_manual_has_every_command_and_flag_and_no_other():
    pages = (ROOT / "docs" / page for page in ("command-line.md", "input-files.md"))
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    commands = typer.main.get_group(app).commands
    assert [name for name in commands if f"| `{name} " not in text] == []
    parameters = [each for name in commands for each in commands[name].params]
    flags = {it for each in parameters for it in each.opts + each.secondary_opts if it[0] == "-"}
    assert set(re.findall(r"--[a-z][\w-]*", text)) - {"--help", "--markers"} == flags


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda it: it.name
)
def test_links(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / (name or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings]
