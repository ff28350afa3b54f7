"""An activity or an alarm counts once, however many rows it has."""

import pytest

from eventlens.intake import read_like
from eventlens.intake.errors import Question


def journal(header, states, rounds=6):
    """Two alarms in turn, each of which goes through its states within seconds."""
    rows = (
        f"{100 * turn + step},{'ab'[turn % 2]},0,{state}\n"
        for turn in range(rounds)
        for step, state in enumerate(states.split())
    )
    return f"time,alarm,flags,{header}\n" + "".join(rows)


@pytest.mark.parametrize(
    ("column", "first", "second", "times"),
    [
        ("lifecycle:transition", "start", "complete", [2, 4]),
        ("Lifecycle", "SCHEDULE", "COMPLETE", [2, 4]),
        ("status", "started", "finished", [2, 4]),
        ("event_type", "begin", "end", [2, 4]),
        ("status", "firing", "resolved", [1, 3]),
    ],
)
def test_an_activity_counts_once(imports, column, first, second, times):
    text = f"case,time,task,{column}\n" + "".join(
        f"c,{time},{task},{stage}\n"
        for time, task, stage in zip("1234", "aabb", [first, second] * 2, strict=True)
    )
    assert list(imports(text).table["time"]) == times
    assert list(imports(text, row_kind=first).table["time"]) == [1, 3]
    assert len(imports(text, row_kind="*").table) == 4
    assert len(imports(text, marker=["task", column]).table) == 4


def test_on_and_off_are_a_question_where_most_alarms_never_go_off(imports):
    rows = [f"db,{time},fan,{'OFF' if time % 4 == 1 else 'ON'}\n" for time in range(12)]
    with pytest.raises(Question, match="--row-kind ON"):
        imports("host,time,alarm,state\n" + "".join(rows))


def test_the_status_of_separate_events_is_no_stage(imports):
    assert len(imports("case,time,event,status\n1,1,a,open\n1,2,b,open\n2,1,a,closed\n").table) == 3


@pytest.mark.parametrize(
    ("states", "times"),
    [
        ("gestartet abgeschlossen gestartet abgeschlossen", [2, 4]),
        ("running success running success", [2, 4]),
        ("Major Cleared Critical Cleared", [1, 3]),
        ("start complete start complete start", [2, 4]),
        ("ON OFF ON OFF", [1, 3]),
        # Each row is an alarm, with the state that it had at the export.
        ("RESOLVED RESOLVED PROBLEM PROBLEM", [1, 2, 3, 4]),
    ],
)
def test_stages_come_in_turn(imports, states, times):
    rows = (f"h,disk,{time},{state}\n" for time, state in enumerate(states.split(), start=1))
    assert list(imports("host,alarm,time,status\n" + "".join(rows)).table["time"]) == times


@pytest.mark.parametrize("states", ["0 2 1", "1 0", "true false"])
def test_of_coded_states_the_raising_counts_and_so_it_does_in_a_short_file(imports, file, states):
    imported = imports(journal("state", states))
    assert list(imported.table["time"]) == [0, 100, 200, 300, 400, 500]
    assert len(read_like(file(journal("state", states, rounds=1)), imported.report).table) == 1


@pytest.mark.parametrize(
    ("header", "states"), [("lifecycle", "S C"), ("x", "tuli meni"), ("x", "0 1")]
)
def test_stages_of_unknown_meaning_are_a_question(imports, header, states):
    first, second = states.split()
    with pytest.raises(Question, match=f"--row-kind {first} or --row-kind {second} or"):
        imports(journal(header, states))
    assert list(imports(journal(header, states), row_kind=first).table["time"])[:2] == [0, 100]
    assert len(imports(journal(header, states), row_kind="*").table) == 12
