"""The commands, their flags and their columns, which are a contract."""

import io
import json

import pandas as pd
import pytest

from eventlens.cli import main
from eventlens.intake import write_csv


def table_of(text, columns):
    assert text.startswith(columns)
    return pd.read_csv(io.StringIO(text))


def test_read_writes_the_table_and_reports_apart(eventlens, file, tmp_path):
    path = file("Wer;Date;Item\n007;01.02.2024;=Tea\n007;;Mug\n")
    assert "--customer" in eventlens("read", path, "--as", "orders", status=2).err
    flags = ("read", path, "--as", "orders", "--customer", "Wer")
    assert "--date-order day-first" in eventlens(*flags, status=2).err
    printed = eventlens(*flags, "--date-order", "day-first", "--dropped", tmp_path / "dropped.csv")
    assert printed.out.splitlines() == [
        "customer_id,order_id,time,item,category,quantity",
        "007,007/2024-02-01,2024-02-01,'=Tea,,1",
    ]
    assert "Kept 1 of 2 rows" in printed.err
    assert list(pd.read_csv(tmp_path / "dropped.csv")["reason"]) == ["no time"]


def test_output_is_utf_8_in_any_locale(file, monkeypatch):
    monkeypatch.setattr("sys.stdout", output := io.TextIOWrapper(io.BytesIO(), "ascii"))
    with pytest.raises(SystemExit):
        main(["read", str(file("sequence,time,marker\n1,2,Zoë\n")), "--as", "events"])
    output.flush()
    assert output.buffer.getvalue().endswith("1,2,Zoë\n".encode())


@pytest.mark.slow
def test_from_a_simulated_log_to_edges_predictions_and_cascades(eventlens, tmp_path, home):
    eventlens("simulate", "events", "--out", tmp_path, "--markers", 25, "--sequences", 400)
    log, run = tmp_path / "events.csv", tmp_path / "run"
    quick = ("--epochs", 1, "--adversarial-steps", 1, "--parent-rule", "walk", "--device", "cpu")
    printed = eventlens("network", log, "--out", run, "--truth", tmp_path / "edges.csv", *quick)
    assert "stand out from chance" in printed.err
    columns = "source,target,score,significant,support,probability,median_delay,generator_score"
    edges = table_of((run / "edges.csv").read_text(), columns)
    assert ",true," in (run / "edges.csv").read_text()
    assert json.loads((run / "metrics.json").read_text())["truth"]["true_share_of_best"] > 0.9

    guesses = eventlens("next", run, log, "--top", 3).out
    assert len(table_of(guesses, "sequence_id,rank,marker,probability,expected_time")) == 3 * 400
    drawn = eventlens("generate", run, "--count", 7, "--source", edges["source"][0]).out
    cascades = table_of(drawn, "sequence_id,time,marker,parent,parent_event")
    assert list(cascades.groupby("sequence_id")["marker"].first()) == [edges["source"][0]] * 7

    eventlens("export", run, "--out", tmp_path / "run.zip")
    for source in (run, tmp_path / "run.zip"):
        eventlens("import", source)
    assert [each.is_finished() for each in home.runs()] == [True, True]


@pytest.mark.slow
def test_a_true_network_changes_no_edge(eventlens, log_file, truth, tmp_path):
    write_csv(truth, tmp_path / "truth.csv")
    for name, flags in (("blind", []), ("scored", ["--truth", tmp_path / "truth.csv"])):
        eventlens("network", log_file, "--out", tmp_path / name, "--model", "structure", *flags)
    assert (tmp_path / "blind/edges.csv").read_text() == (tmp_path / "scored/edges.csv").read_text()


def test_noise_is_called_noise(eventlens, log, tmp_path):
    write_csv(log.assign(marker=log["marker"].sample(frac=1, random_state=0).array), tmp_path / "n")
    assert "No edge among" in eventlens("network", tmp_path / "n", "--model", "structure").err


@pytest.mark.slow
def test_from_a_simulated_shop_to_errors_and_baskets(eventlens, tmp_path, file):
    eventlens("simulate", "orders", "--out", tmp_path, "--customers", 40, "--items", 50)
    run = tmp_path / "run"
    flags = ("--level", "item", "--kappa", 0.5, "--t0", 2, "--epochs", 2, "--seed", 1)
    eventlens("baskets", tmp_path / "orders.csv", "--out", run, *flags)
    errors = table_of(
        (run / "error_by_gap.csv").read_text(), "model,gap_days,orders,mean_error,std"
    )
    assert {"mm-rnn", "lstm", "exchangeable"} < set(errors["model"])
    columns = "customer_id,rank,item,probability"
    assert len(table_of((run / "next_baskets.csv").read_text(), columns)) == 40 * 10
    newcomer = file("customer,date,item\nnew,2026-01-01,Item 01\n")
    forecast = table_of(eventlens("forecast", run, newcomer, "--gap-days", 3).out, columns)
    assert list(forecast["customer_id"]) == ["new"] * 10


@pytest.mark.slow
def test_a_sweep_takes_more_values_and_keeps_its_trials(eventlens, shop_file, tmp_path):
    out = tmp_path / "sweep"
    eventlens("sweep", shop_file, "--out", out, "--kappa", "0,0.1", "--seeds", 2, "--epochs", 1)
    written = {path: path.stat().st_mtime_ns for path in (out / "trials").iterdir()}
    eventlens("sweep", shop_file, "--out", out, "--kappa", "0.5", "--seeds", 2, "--epochs", 1)
    trials = table_of((out / "sweep.csv").read_text(), "model,kappa,t0,seed,validation_error,error")
    assert list(trials["kappa"].dropna()) == [0, 0, 0.1, 0.1, 0.5, 0.5]
    assert (trials["kappa"].notna() == (trials["model"] == "mm-rnn")).all()
    assert written == {path: path.stat().st_mtime_ns for path in written}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("read {tmp}/missing.csv --as events", "cannot be read"),
        ("network {log} --model magic", "model must be one of lantern, "),
        ("network {log} --device cuda:99", "There is no device"),
        ("network {log} --out {tmp}", "is not empty"),
        ("baskets {log}", "recognised as the customer"),
        ("baskets {shop} --kappa -1", "kappa must be"),
        ("sweep {shop} --kappa a,b", "not a list of κ"),
        ("generate {tmp} --count 1", "not a run folder"),
        ("simulate events --out {tmp}", "exists"),
    ],
)
def test_bad_input_exits_with_one_message(eventlens, log_file, shop_file, file, arguments, message):
    precious = file("precious", "events.csv")
    places = {"log": log_file, "shop": shop_file, "tmp": precious.parent}
    printed = eventlens(*(word.format(**places) for word in arguments.split()), status=2)
    assert message in printed.err.splitlines()[-1]
    assert printed.out == ""
    assert precious.read_text() == "precious"
