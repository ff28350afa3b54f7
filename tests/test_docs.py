"""What the manual shows keeps working: its examples, commands, flags, columns, names and links."""

import inspect
import io
import json
import re
import shlex
import shutil
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest
import typer

import lantern_core
import mmrnn_core
from eventlens import cli, intake
from eventlens.ui.upload import TEMPLATES
from mmrnn_core import sweep

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md"))}
MANUAL = "\n".join(text for name, text in PAGES.items() if name != "architecture.md")
SOURCES = ("eventlens", "eventlens_base", "lantern_core", "mmrnn_core", "tests")
PACKAGES = (lantern_core, mmrnn_core, sweep, intake)
# Shorter training changes the examples' figures, but not their files and columns.
QUICK = {"network": "--model structure", "baskets": "--epochs 1", "sweep": "--epochs 1"}
# Each row of the table of outputs -> a command that prints it, or a file that the examples wrote.
OUTPUTS = {
    "read --as events": "read open.csv --as events",
    "read --as orders": "read week.csv --as orders",
    "RUN/edges.csv": "alerts/edges.csv",
    "RUN/markers.csv": "alerts/markers.csv",
    "next": "next alerts open.csv",
    "open-sequences": "open-sequences alerts open.csv",
    "incidents": "incidents alerts open.csv",
    "precursors": "precursors alarms --target 'Service timeout' --within 1h",
    "generate --count": "generate alerts --count 1",
    "generate --span": "generate alarms --span 2h",
    "RUN/error_by_gap.csv": "shop/error_by_gap.csv",
    "RUN/next_baskets.csv": "shop/next_baskets.csv",
    "forecast": "forecast shop week.csv",
    "RUN/new_items.csv": "shop/new_items.csv",
    "forecast --new-items": "forecast shop week.csv --new-items",
    "RUN/outlook.csv": "shop/outlook.csv",
    "outlook": "outlook shop week.csv",
    "budget": "budget shop",
    "RUN/sweep.csv": "study/sweep.csv",
}
HEADER = re.compile(r"[a-z]\w*(?:,[a-z]\w*)+")


def blocks(language, text=MANUAL):
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return found


def code_spans(text):
    return re.findall(r"`([^`\n]+)`", re.sub(r"(?s)```.*?```", "", text))


def eventlens(line):
    """The standard output and standard error of a command, which must succeed."""
    arguments = shlex.split(f"{line} {QUICK.get(line.split()[0], '')}")
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
        cli.main(arguments)
    assert not ended.value.code, f"{line}: {err.getvalue()}"
    return out.getvalue(), err.getvalue()


def header_of(file):
    return file.read_text(encoding="utf-8").splitlines()[0].split(",")


def run_examples():
    """Run each command once, and hold what it prints against the lines below it."""
    printed = {}
    for example in blocks("console"):
        for line, shown in re.findall(r"(?m)^\$ eventlens (.*)\n((?:[^$].*\n)*)", example):
            command, _, file = line.partition(" > ")
            if command not in printed:
                printed[command] = eventlens(command)
            out, err = printed[command]
            if file:
                Path(file).write_text(out, encoding="utf-8")
            for text in shown.splitlines():
                if HEADER.fullmatch(text) or command.startswith("read "):
                    assert text in (err + out).splitlines(), line


def check_table_of_outputs():
    table = PAGES["command-line.md"].split("## Outputs")[1]
    rows = re.findall(rf"(?m)^\| (.*?) \| `({HEADER.pattern})`", table)
    shown = {name: columns.split(",") for names, columns in rows for name in code_spans(names)}
    assert shown.keys() == OUTPUTS.keys()
    for name, source in OUTPUTS.items():
        if " " in source:
            file = Path(f"printed {name}.csv")
            file.write_text(eventlens(source)[0], encoding="utf-8")
        else:
            file = Path(source)
        assert header_of(file)[: len(shown[name])] == shown[name], name


def columns_in_other_tables():
    """Those that head an example's table, or that a table headed "Column" explains."""
    headings = re.findall(r"(?m)^(\| `\w.*)\n\|---", MANUAL)
    explained = re.findall(r"(?m)^\| Column \|.*\n((?:\|.*\n)+)", MANUAL)
    first_cells = [row.split("|")[1] for table in explained for row in table.splitlines()]
    assert headings
    assert first_cells
    return set(code_spans("\n".join(headings + first_cells)))


@pytest.mark.slow
def test_commands_run_as_shown_and_write_the_columns_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "data", "data")
    for name, text in blocks(r"csv (\w+\.csv)"):
        Path(name).write_text(text, encoding="utf-8")
    run_examples()
    check_table_of_outputs()
    written = {name for file in tmp_path.rglob("*.csv") for name in header_of(file)}
    mailing = code_spans(PAGES["customers.md"])
    assert columns_in_other_tables() - written == set()
    assert {name for name in mailing if name.startswith("item_")} - written == set()
    eventlens("simulate orders --out planted --customers 10")
    planted = json.loads(Path("planted/planted.json").read_text(encoding="utf-8"))
    assert {"kappa", "t0", "gap_matters", "seed"} <= planted.keys()


def flags_of(command):
    inner = getattr(command, "commands", {})
    own = {flag for each in command.params for flag in each.opts + each.secondary_opts}
    return {flag for flag in own if flag[0] == "-"}.union(*(flags_of(inner[it]) for it in inner))


@pytest.mark.slow
def test_the_manual_has_every_command_and_flag_and_no_other():
    group = typer.main.get_group(cli.app)
    reference = PAGES["command-line.md"] + PAGES["input-files.md"]
    assert [name for name in group.commands if f"| `{name} " not in reference] == []
    # Each simulator's sizes and traps are left to its --help.
    commands = [group.commands[name] for name in group.commands if name != "simulate"]
    assert set().union(*map(flags_of, commands)) - flags_in(reference) == set()

    lines = code_spans(MANUAL) + re.findall(r"(?m)^(?:\$ )?(eventlens .*)", MANUAL)
    known = flags_of(group) | {"--help"}
    for line in lines:
        first = line.removeprefix("eventlens ").split()[0]
        if first in group.commands:
            assert flags_in(line) <= flags_of(group.commands[first]), line
        elif first.startswith("--") and first not in ("--nworkers", "--nthreads"):  # Dask's
            assert flags_in(line) <= known, line
        else:
            assert not re.match("eventlens [a-z]", line), line


def flags_in(text):
    return set(re.findall(r"--[a-z][\w-]*", text))


def test_the_manual_has_every_model():
    for core in (lantern_core, mmrnn_core):
        assert set(core.models.MODEL_TABLE) - set(code_spans(MANUAL)) == set()


@pytest.mark.slow
def test_python_examples_run_and_the_names_around_them_exist(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    known = {"ValueError", "refinement", *inspect.signature(lantern_core.fit).parameters}
    known |= {name for package in PACKAGES for name in (package.__name__, *package.__all__)}
    for example in blocks("python"):
        exec(example, variables := {})
        assert capsys.readouterr().out
        known |= variables.keys()
        for value in variables.values():
            known |= set(value.columns if isinstance(value, pd.DataFrame) else dir(value))
        if imported := variables.get("imported"):
            known |= set(dir(imported.report))
        if hasattr(model := variables.get("model"), "next_baskets"):
            known |= set(model.next_baskets(variables["orders"], top=1).columns)
    spans = code_spans(PAGES["python.md"])
    names = {re.split("[(=]", span)[0].removeprefix("model.") for span in spans if span[0] != '"'}
    assert names - known == set()


def test_every_public_name_is_in_the_manual():
    code = "\n".join(code_spans(MANUAL) + blocks("python"))
    public = {name for package in PACKAGES for name in package.__all__}
    assert public - set(re.findall(r"\w+", code)) == set()


def test_the_files_and_names_that_the_architecture_points_to_exist():
    files = [path for top in SOURCES for path in (ROOT / top).rglob("*.py")] + [ROOT / "app.py"]
    places = re.findall(r"`([\w/]+\.py)`((?:[:,] `[\w.]+(?<!\.py)`)*)", PAGES["architecture.md"])
    assert places
    for name, listed in places:
        matches = [path for path in files if path.as_posix().endswith(f"/{name}")]
        assert matches, name
        source = "".join(path.read_text(encoding="utf-8") for path in matches)
        for word in re.findall(r"\w+", listed):
            assert re.search(rf"(?m)^\s*(def |class ){word}\b|^{word} =", source), (name, word)


def test_every_option_of_the_reader_has_its_flag_in_the_manual():
    names = {it.name for it in (*fields(intake.Options), *fields(intake.Refinement))}
    flags = {f"--{name.replace('_', '-')}" for name in names - {"refinement", "conditions"}}
    assert flags - flags_in(PAGES["input-files.md"]) == set()


@pytest.mark.parametrize("kind", ["events", "orders"])
def test_layout_examples_and_templates_are_read_whole(kind, tmp_path):
    templates = [text for _, text in TEMPLATES.values() if ("marker" in text) == (kind == "events")]
    for example in blocks(f"csv {kind}") + templates:
        (tmp_path / "example.csv").write_text(example)
        report = intake.read(tmp_path / "example.csv", kind).report
        assert report.kept == report.rows >= 2


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda it: it.name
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
