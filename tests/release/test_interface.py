"""A program written against any release keeps working: the interface may only grow."""

import json
from pathlib import Path

import pytest

from tests.release import interface
from tests.release.interface import REQUIRED


@pytest.fixture(params=sorted(Path(__file__).parent.glob("interface-*.json")), ids=lambda p: p.stem)
def released(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def lost(then, now):
    gone = {name: set(items) - set(now.get(name, ())) for name, items in then.items()}
    return {name: items for name, items in gone.items() if items}


def breaks_in_call(then, now):
    """Why a call that fitted the old parameters would fail, or mean something else."""
    current = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    for place, (name, kind, default) in enumerate(then):
        if name not in current:
            yield f"{name} is gone"
            continue
        new_place, new_kind, new_default = current.pop(name)
        if kind != "KEYWORD_ONLY" and (new_place, new_kind) != (place, kind):
            yield f"{name} has moved"
        if default not in (REQUIRED, new_default):
            yield f"{name} has another default"
    for name, (_, kind, default) in current.items():
        if default == REQUIRED and not kind.startswith("VAR_"):
            yield f"{name} is new and required"


def breaks_in_command(then, now):
    for flag, old in then.items():
        new = now.get(flag)
        if new is None or new["switch"] != old["switch"] or new["many"] < old["many"]:
            yield f"{flag} is gone, or takes other values"
        elif new["choices"] and not set(old["choices"] or [None]) <= set(new["choices"]):
            yield f"{flag} has lost a choice"
    for flag, new in now.items():
        if new[REQUIRED] and not then.get(flag, {}).get(REQUIRED):
            yield f"{flag} has become required"


def test_names_fields_and_constants_are_still_there(released):
    assert lost(released["members"], interface.members()) == {}


@pytest.mark.parametrize(
    ("part", "breaks"), [("callables", breaks_in_call), ("commands", breaks_in_command)]
)
def test_old_calls_and_command_lines_still_fit(released, part, breaks):
    then, now = released[part], getattr(interface, part)()
    assert then.keys() - now.keys() == set()
    assert [f"{name}: {why}" for name in then for why in breaks(then[name], now[name])] == []


@pytest.mark.slow
def test_columns_keep_their_places_and_metrics_their_keys(released, tmp_path):
    now = interface.outputs(tmp_path)
    first_columns = {
        name: now["columns"].get(name, [])[: len(columns)]
        for name, columns in released["columns"].items()
    }
    assert first_columns == released["columns"]
    assert lost(released["keys"], now["keys"]) == {}


@pytest.mark.parametrize(
    "now",
    [
        [["table", "POSITIONAL_OR_KEYWORD", REQUIRED]],
        [["top", "POSITIONAL_OR_KEYWORD", "10"], ["table", "POSITIONAL_OR_KEYWORD", REQUIRED]],
        [["table", "POSITIONAL_OR_KEYWORD", REQUIRED], ["top", "KEYWORD_ONLY", "10"]],
        [["table", "POSITIONAL_OR_KEYWORD", REQUIRED], ["top", "POSITIONAL_OR_KEYWORD", "5"]],
    ],
)
def test_the_check_sees_a_break(now):
    then = [["table", "POSITIONAL_OR_KEYWORD", REQUIRED], ["top", "POSITIONAL_OR_KEYWORD", "10"]]
    assert list(breaks_in_call(then, now))
    assert not list(breaks_in_call(then, [*then, ["seed", "KEYWORD_ONLY", "0"]]))
