"""The commands that train on orders: their flags and their columns, which are a contract."""

import io

import pandas as pd
import pytest


def table_of(text, columns):
    assert text.startswith(columns)
    return pd.read_csv(io.StringIO(text))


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
