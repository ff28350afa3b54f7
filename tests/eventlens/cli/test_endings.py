"""The command `open-sequences`, on runs that an earlier release stored."""

import io

import pandas as pd
import pytest

pytestmark = pytest.mark.slow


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
