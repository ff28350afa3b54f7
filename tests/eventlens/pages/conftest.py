"""Runs that are trained once, and copied into the home folder of each test that asks for one."""

import codecs
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import streamlit as st

from eventlens.cli import app
from eventlens.intake import write_csv
from eventlens.runs import Run
from lantern_core import ring_topology, simulate_events, simulate_stream

FORMAT_1 = Path(__file__).parents[1] / "runs" / "format-1.zip"


def _cascades():
    """Dated, with delays of hours. `twin` always comes at the very time of `c`."""
    log, truth = simulate_events(names=list("abcdefgh"), degree=2, sequences=300, chance=0.7)
    log = pd.concat([log, log[log["marker"] == "c"].assign(marker="twin")])
    hours = 5 * log["time"] + 24 * pd.factorize(log["sequence_id"])[0]
    dates = pd.Timestamp("2025-01-01") + pd.to_timedelta(hours, "h").dt.round("s")
    return {"events": log.assign(time=dates), "truth": truth}


def _stream():
    log, _ = simulate_stream(markers=6, sequences=4, days=20, events=2500, storms=60, crossing=0.5)
    dates = pd.Timestamp("2025-01-01") + pd.to_timedelta(log["time"], "s").dt.round("ms")
    topology = ring_topology(4)
    topology.loc[len(topology)] = [topology["source"][0], "stranger"]
    return {"events": log.drop(columns="incident").assign(time=dates), "topology": topology}


def _noise():
    rng = np.random.default_rng(0)
    log = {"sequence": np.arange(2000) // 5, "time": rng.integers(0, 4, 2000)}
    return {"events": pd.DataFrame(log | {"marker": rng.integers(0, 200, 2000)})}


@pytest.fixture(scope="session")
def templates(tmp_path_factory):
    root = tmp_path_factory.mktemp("templates")

    def template(make):
        folder = root / make.__name__.strip("_")
        if not folder.exists():
            arguments = ["network", root / "events.csv", "--out", folder, "--model", "structure"]
            for name, table in make().items():
                write_csv(table, root / f"{name}.csv")
                if name != "events":
                    arguments += [f"--{name}", root / f"{name}.csv"]
            app(list(map(str, arguments)), standalone_mode=False)
        return folder

    return template


@pytest.fixture
def cascades(templates, home):
    return Run(shutil.copytree(templates(_cascades), home.new_run_folder()))


@pytest.fixture
def stream(templates, home):
    return Run(shutil.copytree(templates(_stream), home.new_run_folder()))


@pytest.fixture
def noise(templates, home):
    return Run(shutil.copytree(templates(_noise), home.new_run_folder()))


@pytest.fixture
def older(home):
    shutil.unpack_archive(FORMAT_1, home.folder)
    return next(run for run in home.runs() if run.name == "lantern")


@pytest.fixture
def downloaded(monkeypatch):
    """Gives the file behind a download button of the last page: a table if it is CSV."""
    offers = {}

    def offer(label, make, name, **_):
        offers[label] = make, name

    def file(label):
        make, name = offers[label]
        contents = make()
        if not name.endswith(".csv"):
            return contents
        assert contents.startswith(codecs.BOM_UTF8)  # Without it, Excel garbles "Österreich".
        assert contents.count(codecs.BOM_UTF8) == 1
        return pd.read_csv(io.BytesIO(contents))

    monkeypatch.setattr(st, "download_button", offer)
    return file
