"""The flags follow the settings, the tables of models and the input options."""

import ast
from dataclasses import fields
from pathlib import Path

import pytest
from typer.main import get_command

import lantern_core.models
import mmrnn_core.models
from eventlens.cli import app, main
from eventlens.intake import Options, Refinement

ROOT = Path(__file__).parents[3]
TABLES = {"network": lantern_core.models.MODEL_TABLE, "baskets": mmrnn_core.models.MODEL_TABLE}


def test_no_page_or_command_names_a_model():
    homonyms = {"topic", "paper"}  # a column, and Plotly's word for a chart's own frame
    names = {*TABLES["network"], *TABLES["baskets"]} - homonyms
    found = [
        f"{path}:{node.lineno}"
        for path in (*ROOT.glob("eventlens/**/*.py"), *ROOT.glob("pages/*.py"))
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and node.value in names
    ]
    assert found == []


@pytest.mark.parametrize("command", TABLES)
def test_help_lists_every_model(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit):
        main([command, "--help"])
    printed = capsys.readouterr().out
    assert [name for name in TABLES[command] if f"{name}:" not in printed] == []


@pytest.mark.parametrize(
    ("command", "flags", "expected"),
    [
        (
            "network",
            "--model netrate --parent-rule walk --seed 3 --no-repeats --epochs 0 "
            "--adversarial-steps 5 --look-back 7 --split time",
            ["netrate", "walk", 3, False, 0, 5, 7, "time"],
        ),
        ("network", "--repeats", ["lantern", "attention", 0, True, 10, 40, 256, "auto"]),
        (
            "baskets",
            "--model topic --level item --kappa 0.5 --t0 2 --learn-kappa --loss squared "
            "--base fitted --topics 4 --epochs 3 --held-out 2 --seed 1 --as-of 2024-03-31 "
            "--set-aside Bag --set-aside Box --keep Tip",
            [
                *("topic", "item", 0.5, 2.0, True, "squared", "fitted", 4, 3, 2, 1, "2024-03-31"),
                *(["Bag", "Box"], ["Tip"]),
            ],
        ),
        (
            "sweep",
            "--kappa 0,1 --held-out 2 --set-aside Bag --keep Tip",
            [None, "cross-entropy", "history", 25, None, 2, ["Bag"], ["Tip"]],
        ),
    ],
)
def test_flags_reach_the_run_as_its_settings(eventlens, monkeypatch, command, flags, expected):
    def open_run(kind, files, intake, settings, **_):
        given.extend(settings.values())
        raise SystemExit(0)

    given, module = [], "events" if command == "network" else "orders"
    monkeypatch.setattr(f"eventlens.cli.{module}.open_run", open_run)
    eventlens(command, "any.csv", *flags.split())
    assert given == expected


def test_a_setting_is_refused_before_any_file_is_read(eventlens):
    printed = eventlens("network", "missing.csv", "--look-back", 0, status=2)
    assert printed.err == "Error: look back must be a whole number from 1 up, not 0.\n"


def test_every_input_option_has_a_flag():
    options = {field.name for field in (*fields(Options), *fields(Refinement))}
    flags = {flag.name for flag in get_command(app).commands["read"].params}
    lacking = {name for name in options if f"intake_{name}" not in flags}
    assert lacking == {"refinement", "conditions"}  # --where gives the conditions.
