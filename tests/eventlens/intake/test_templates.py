"""Messages become templates, the same ones in a later file, and codes stay as they are."""

import json

import pandas as pd
import pytest

from benchmarks.messages import DEVELOPMENT, message_log
from benchmarks.templates import grouping_accuracy
from eventlens.intake import Options, Refinement, Report, read, read_like, refine, templates

USERS = ["alice", "bob", "carol", "dave", "erin", "frank", "grace", "heidi"]
LOGINS = [f"Login of {USERS[n % 8]} from 10.0.0.{n} accepted" for n in range(40)]
LINKS = [f"Link eth{n} is {('up', 'down')[n % 2]} now" for n in range(20)]
LOGIN, UP, DOWN = "Login of <*> from <*> accepted", "Link <*> is up now", "Link <*> is down now"


def log(messages, header="message"):
    return pd.DataFrame({"time": range(len(messages)), header: messages}).to_csv(index=False)


def in_a_run(imported):
    return Report.from_dict(json.loads(json.dumps(imported.kept_only().report.to_dict())))


@pytest.mark.parametrize("style", DEVELOPMENT)
def test_planted_templates_are_found(imports, style):
    planted = message_log(DEVELOPMENT[style], 1000, seed=7)
    markers = imports(log(planted["message"])).table["marker"]
    assert grouping_accuracy(markers, planted["template"]) > 0.9


@pytest.mark.parametrize("header", ["Content", "marker"])
def test_each_template_has_its_count_and_examples(imports, header):
    imported = imports(log(LOGINS + LINKS, header))
    found = imported.templates
    assert found[["template", "events"]].to_numpy().tolist() == [[LOGIN, 40], [DOWN, 10], [UP, 10]]
    assert list(found.iloc[1, -3:]) == LINKS[1:6:2]
    assert list(imported.table[imported.report.message_column]) == LOGINS + LINKS
    assert list(imports(log(LOGINS, header), messages="text").table["marker"]) == LOGINS


@pytest.mark.parametrize(
    "markers",
    [
        [f"E{n}" for n in range(2000)],
        [f"link-{n % 150} {('up', 'down')[n % 7 % 2]}" for n in range(400)],
        [f"Pump {n % 120} temperature is high" for n in range(1200)],
        [f"site{n}.example.com/news/{n}" for n in range(2000)],
        [
            f"{one} calls {other} about {other}{one} {one}{other}"
            for one in USERS[:2]
            for other in USERS
        ],
    ],
    ids=["codes", "short", "closed vocabulary", "addresses", "few"],
)
def test_codes_and_vocabularies_are_left_alone(imports, markers):
    imported = imports(log(markers))
    assert list(imported.table["marker"]) == markers
    assert imported.templates is None


def test_fields_between_commas_are_no_list_of_values(imports):
    texts = ["ERROR,disk,full", "INFO,fan,started", "WARN, link, flapping"]
    assert list(imports(log(LOGINS + texts)).table["marker"])[-3:] == texts


def test_a_later_file_gets_the_same_templates_however_short_it_is(imports, file):
    report = in_a_run(imports(log(LOGINS + LINKS)))
    later = ["Login of zoe from fe80::1 accepted", "Login of zoe from 10.1.1.1 refused", LINKS[0]]
    imported = read_like(file(log(later)), report)
    assert list(imported.table["marker"]) == [LOGIN, "Login of zoe from <*> refused", UP]
    assert "new to the run: 1." in imported.report.text()
    assert (
        list(read_like(file(log(later)), report, Options(messages="text")).table["marker"]) == later
    )
    assert list(read_like(file(log([LOGIN, UP])), report).table["marker"]) == [LOGIN, UP]


def test_a_run_that_was_trained_on_the_text_reads_later_files_as_text(imports, file):
    report = in_a_run(imports(log(LOGINS), messages="text"))
    del report.settings["messages"]  # As a release without templates stored it.
    assert list(read_like(file(log(LOGINS)), report).table["marker"]) == LOGINS


def test_a_run_holds_no_word_of_other_rows_but_still_leaves_their_template_out(imports, file):
    whole = imports(log([*LOGINS, *LINKS, "Secret plan 7 was read"]))
    imported = refine(whole, Refinement(leave_out=[LOGIN], until="59"))
    kept = imported.kept_only()
    held = json.dumps(kept.report.to_dict()) + str(kept.table["message"].cat.categories.tolist())
    assert [word for word in ("Login", "accepted", "alice", "Secret") if word in held] == []
    later = read_like(file(log(["Login of zoe from 10.1.1.1 accepted", LINKS[0]])), kept.report)
    assert list(later.table["marker"]) == [UP]


def test_only_the_messages_of_a_joined_marker_are_grouped(imports, file):
    rows = "".join(f"{n},web{n % 2},{text},{n + 5}\n" for n, text in enumerate(LOGINS))
    imported = imports(f"time,host,message,time_off\n{rows}", marker=["host", "message"])
    assert set(imported.table["marker"]) == {f"web0 · {LOGIN}", f"web1 · {LOGIN}"}
    assert imported.table["cleared"][0] == 5
    later = file("time,host,message\n1,web1,Login of zoe from 10.1.1.1 accepted\n")
    assert list(read_like(later, in_a_run(imported)).table["marker"]) == [f"web1 · {LOGIN}"]


def test_two_messages_of_one_template_and_moment_are_no_copies(file):
    first, second = (
        file(log(part), f"{n}.csv") for n, part in enumerate([LOGINS[:20], LOGINS[20:]])
    )
    imported = read([first, second], "events")
    assert (len(imported.table), imported.report.counts["markers"]) == (40, 1)
    assert "come again" not in imported.report.text()


def test_a_template_that_the_first_sample_misses_is_found_in_a_later_one(imports, monkeypatch):
    monkeypatch.setattr(templates, "_SAMPLE", 50)
    names = [f"{one}{other}x" for one in USERS for other in USERS]
    common = [f"{one} copied a file to {other}" for one in names[:30] for other in names[30:]]
    rare = [f"The quota of {name} was raised" for name in USERS]
    markers = imports(log(common + rare)).table["marker"]
    assert set(markers) == {"<*> copied a file to <*>", "The quota of <*> was raised"}


@pytest.mark.parametrize(
    "text", ["...", "<*>", "<1> {0}", "a\nb 1", "用户7登录失败", "x " * 500, "E101"]
)
def test_an_odd_message_loses_no_row_and_keeps_its_template(imports, file, text):
    imported = imports(log([*LOGINS, text]))
    *logins, odd = imported.table["marker"]
    assert logins == [LOGIN] * 40
    assert list(read_like(file(log([text])), in_a_run(imported)).table["marker"]) == [odd]


@pytest.mark.slow
def test_commands_show_examples_and_the_report_none(eventlens, file, tmp_path):
    messages = [text for n in range(300) for text in (LINKS[n % 20], f"Sent {n} to 10.9.8.{n}")]
    source, run, report = file(log(messages)), tmp_path / "run", tmp_path / "report.html"
    assert "Sent 0 to 10.9.8.0" in eventlens("read", source).err
    assert "Sent <*> to <*>,300,300,Sent 0 to" in eventlens("read", source, "--templates").out
    eventlens("network", source, "--model", "structure", "--out", run)
    eventlens("report", run, "--out", report)
    html = report.read_text(encoding="utf-8")
    assert ("Sent &lt;*&gt; to" in html, "10.9.8." in html) == (True, False)
    later = file(log(["Sent 7000 to 10.1.1.1"]).replace("\n0,", "\n900,"), "later.csv")
    assert "Sent <*> to <*>" in eventlens("incidents", run, later).out
