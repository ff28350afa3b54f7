"""The commands for event logs: their flags and their columns, which are a contract."""

import io
import json

import pandas as pd
import pytest

from eventlens.intake import write_csv


def table_of(text, columns):
    assert text.startswith(columns)
    return pd.read_csv(io.StringIO(text))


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
def test_times_with_a_zone_are_marked_as_utc_beside_the_files_clock(eventlens, log, tmp_path):
    clock = pd.Timestamp("2025-03-01 09:00") + pd.to_timedelta(log["time"].round(2), "h")
    local = clock.dt.round("s").dt.strftime("%Y-%m-%dT%H:%M:%S")
    write_csv(log.assign(time=local + "+05:30"), file := tmp_path / "india.csv")
    eventlens("network", file, "--out", tmp_path / "run", "--model", "structure")
    events = table_of(eventlens("incidents", tmp_path / "run", file).out, "sequence_id,time,")
    assert (events["time"].min(), events["local_time"].min()) == (
        f"{pd.Timestamp(local.min()) - pd.Timedelta('330min'):%Y-%m-%dT%H:%M:%S}Z",
        local.min(),
    )


def test_an_older_run_lists_the_open_sequences_of_a_new_file(eventlens, format_2, file):
    run = format_2["lantern"]
    log = run.dataset.table().sort_values("time", kind="stable")
    starts = log.groupby("sequence_id", observed=True).head(1).head(5)
    starts = starts.assign(time=log["time"].max())[["sequence_id", "time", "marker"]]
    printed = eventlens("open-sequences", run.folder, file(starts.to_csv(index=False)))
    table = pd.read_csv(io.StringIO(printed.out))
    assert f"{len(table)} of 5 sequences are likelier" in printed.err
    assert (table["last_time"] < table["end_time"]).all()
    assert table["next_marker"].notna().all()


def test_streams_do_not_end(eventlens, format_2, home):
    stream = home.folder / "files" / "stream.csv"
    printed = eventlens("open-sequences", format_2["stream"].folder, stream, status=2)
    assert "streams, which do not end" in printed.err
    assert not printed.out
