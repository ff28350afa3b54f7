"""What every command shares: its output, its refusals, how it ends, and what it loads."""

import io
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

from eventlens import __version__
from eventlens.cli import main
from eventlens.runs import State
from eventlens.runs.jobs.history import refreshes, undo_refresh

LOADED = """
import sys
from eventlens.cli import main
try:
    main(sys.argv[1:])
finally:
    print(*sys.modules)
"""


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


def test_output_is_utf_8_without_a_byte_order_mark_in_any_locale(file, monkeypatch):
    monkeypatch.setattr("sys.stdout", output := io.TextIOWrapper(io.BytesIO(), "ascii"))
    with pytest.raises(SystemExit):
        main(["read", str(file("sequence,time,marker\n1,2,Zoë\n")), "--as", "events"])
    output.flush()
    assert output.buffer.getvalue() == "sequence_id,time,marker\n1,2,Zoë\n".encode()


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


def test_a_run_records_the_version_that_the_command_prints(eventlens, log_file, home):
    assert eventlens("--version").out == f"eventlens {__version__}\n"
    eventlens("network", log_file, "--model", "structure")
    assert home.runs()[0].versions["eventlens"] == __version__


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP")
def test_kill_interrupts_a_run_and_nohup_is_respected(eventlens, log_file, home, monkeypatch):
    monkeypatch.setattr("lantern_core.fit", lambda *_, **__: signal.raise_signal(signal.SIGTERM))
    inherited = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert "eventlens resume" in eventlens("network", log_file, status=130).err
    finally:
        assert signal.signal(signal.SIGHUP, inherited) is signal.SIG_IGN
    assert home.runs()[0].status().state is State.INTERRUPTED


def loaded_by(*arguments):
    command = [sys.executable, "-c", LOADED, *map(str, arguments)]
    return set(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split())


def test_help_loads_no_library_for_data():
    assert loaded_by("--help") & {"numpy", "pandas", "pyarrow", "streamlit", "torch"} == set()


@pytest.mark.slow
def test_a_network_alone_loads_only_what_it_needs(log_file):
    unneeded = {"torch", "streamlit", "plotly", "sklearn", "networkx", "scipy.stats", "distributed"}
    unneeded |= {"mmrnn_core.data.history"}
    assert loaded_by("network", log_file, "--model", "structure") & unneeded == set()


@pytest.mark.slow
@pytest.mark.parametrize("command", ["customers {run}", "report {run} --out {home}/report.html"])
def test_reading_a_finished_shop_loads_nothing_that_trains(home, format_2, command):
    shop = format_2["shop"]
    undo_refresh(shop, refreshes(shop)[-1].id)  # Later orders would need a new forecast.
    words = (word.format(run=shop.folder, home=home.folder) for word in command.split())
    assert loaded_by(*words) & {"torch", "sklearn", "numba", "scipy.stats"} == set()


@pytest.mark.slow
def test_the_commands_that_move_runs_load_no_model():
    assert loaded_by("export", "--help") & {"scipy", "torch", "numba", "plotly", "sklearn"} == set()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it limits the size of files")
def test_unbuffered_output_that_is_cut_short_is_an_error(file, tmp_path):
    import resource

    log = file("sequence,time,marker\n" + "".join(f"1,{time},a\n" for time in range(500)))
    with (tmp_path / "out.csv").open("wb") as output:
        ending = subprocess.run(
            [sys.executable, "-B", "-m", "eventlens", "read", log, "--as", "events"],
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert ending.returncode == 2
    assert ending.stderr.splitlines()[-1] == "Error: The output: File too large."


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lantern", "shop"])
def test_a_report_loads_no_neural_network(format_2, name, tmp_path):
    assert "torch" not in loaded_by("report", format_2[name].folder, "--out", tmp_path / "r.html")
