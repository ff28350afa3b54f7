"""The command line and the settings form follow the tables of models."""

import ast
from pathlib import Path

import pytest

import lantern_core.models
import mmrnn_core.models
from eventlens.cli import main
from eventlens.intake import read
from tests.visiting import control, visit

ROOT = Path(__file__).parents[2]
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


@pytest.mark.slow
def test_the_form_offers_a_new_model_with_only_the_settings_it_reads(home, log_file, monkeypatch):
    monkeypatch.setitem(TABLES["network"], "toy", lantern_core.models.ModelSpec("Toy", "small"))
    home.add_dataset("Alerts", read(log_file, "events"))
    form = visit("train")
    assert "Epochs" in [each.label for each in form.number_input]
    model = control(form, "Model")
    assert model.options[-1] == "Toy: small"
    model.set_value("toy").run()
    assert {"Epochs", "Look-back"} & {each.label for each in form.number_input} == {"Look-back"}
