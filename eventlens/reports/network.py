"""The part of the report on a run on an event log.

It is made to be passed on, so it names markers alone: no sequence, and no value of another column.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

import lantern_core
from eventlens.charts.clock import Clock
from eventlens.charts.network import selection
from eventlens.charts.network.export import to_svg
from eventlens.charts.network.figures import leader_bars, precision_recall
from eventlens.charts.network.process import MOST_EDGES, find_process, process_scene
from eventlens.charts.network.scene import build_scene, lay_out
from eventlens.charts.theme import shorten
from eventlens.findings import event_tables as tables
from eventlens.findings import evidence, incidents
from eventlens.findings.events import (
    change_finding,
    direction_note,
    end_finding,
    event_noun,
    leader_finding,
    prediction_finding,
    truth_finding,
)
from eventlens.periods import on_file_clock
from eventlens.reports.blocks import Html, chart, heading, note, paragraph, picture, table, verdict
from eventlens.runs import Run
from eventlens.runs.jobs import network as job
from eventlens.runs.jobs import stream
from eventlens.wording import Column, counted

_MARKERS_DRAWN, _EDGES_DRAWN, _CANDIDATES_DRAWN = 40, 120, 20
_EDGES_LISTED, _MARKERS_LISTED, _INCIDENTS_LISTED = 25, 10, 5


def results(run: Run) -> Iterator[Html]:
    """The sections on what a finished `run` found."""
    model, measured, log = job.load_network(run), job.results(run), run.dataset.table()
    if model.is_stream:
        yield from _incidents(run, model)
    yield from _network(model)
    yield from _leaders(model)
    yield from _changes(model, log)

    yield heading("Predicting the next event")
    yield paragraph(prediction_finding(measured).text)
    yield table(tables.method_table(measured.next_event), tables.METHOD_COLUMNS)
    yield note(f"On {counted(measured.log.test_events, 'held-out event')}.")
    yield note(_legend(tables.METHOD_COLUMNS))
    if measured.ends:
        yield paragraph(end_finding(measured.ends))
        yield table(tables.method_table(measured.ends.methods), tables.END_COLUMNS)
        yield note(_legend(tables.END_COLUMNS))

    if (scores := measured.truth) and (truth := job.stored_truth(run)) is not None:
        yield heading("Against the true network")
        yield paragraph(f"{truth_finding(scores)} {job.truth_warning(truth, log, naming=False)}")
        chance = tables.chance_precision(scores, measured.log.markers)
        yield chart(precision_recall(tables.truth_curve(scores), chance))


def _incidents(run: Run, model: lantern_core.Model) -> Iterator[Html]:
    summary = stream.stored_stream(run, model).summary
    yield verdict(incidents.incident_finding(summary, event_noun(run.dataset.report)))
    yield heading("Incidents")
    if later := stream.additions(run):
        events = counted(sum(added.events for added in later), "later event")
        yield paragraph(f"These include {events}, on which the model was not trained.")
    yield table(summary.roots, incidents.ROOT_COLUMNS, _MARKERS_LISTED)
    yield note(_legend(incidents.ROOT_COLUMNS))

    def with_times(columns: dict[str, Column]) -> dict[str, Column]:
        times = summary.events["time"]
        return columns | {name: _moment(columns[name], times) for name in ("start", "end")}

    yield paragraph("The largest incidents:")
    largest = summary.incidents.nlargest(_INCIDENTS_LISTED, "events")
    columns = with_times(incidents.INCIDENT_COLUMNS) | incidents.LIKELY_ROOT_COLUMNS
    yield table(largest, columns)
    yield note(_legend(columns))
    yield paragraph(incidents.PAUSE_NOTE)
    yield table(incidents.pause_table(summary), incidents.PAUSE_COLUMNS)
    yield note(_legend(incidents.PAUSE_COLUMNS))
    if standing := incidents.standing_note(summary):
        yield paragraph(standing)
        yield table(summary.standing, with_times(incidents.STANDING_COLUMNS), _MARKERS_LISTED)
    if len(summary.flapping):
        yield table(summary.flapping, incidents.FLAPPING_COLUMNS, _MARKERS_LISTED)


def _network(model: lantern_core.Model) -> Iterator[Html]:
    yield heading("Who triggers whom")
    yield from map(paragraph, evidence.log_notes(model, Clock.suiting(model.results.log.dated, 1)))
    if model.edges.empty:
        yield paragraph("No marker follows another often enough to be a candidate.")
        return
    names = pd.Index(model.markers["marker"].astype(str))
    edges = selection.numbered(model.edges, names).assign(standing=selection.standing(model.edges))
    if not len(shown := selection.ranked(edges, "score", ("triggers", "together"))):
        shown = selection.ranked(edges, "score", selection.STANDINGS).head(_CANDIDATES_DRAWN)
        yield paragraph("No edge passed. These are the best candidates, and each may be chance.")
    clock = Clock.suiting(model.results.log.dated, shown["median_delay"].median())
    shown = shown.assign(delay=clock.spans(shown["median_delay"]))

    if process := find_process(model.results.log, model.markers, edges):
        drawn = shown[shown["significant"]].head(MOST_EDGES)
        scene, caption = process_scene(process, model.markers, drawn, clock), process.note
    else:
        markers = selection.readable_part(shown, _MARKERS_DRAWN)
        drawn = selection.among(shown, markers).head(_EDGES_DRAWN)
        layout = lay_out(markers, list(map(shorten, names[markers])), drawn)
        scene, caption = build_scene(layout, model.markers, drawn, clock), tables.GRAPH_NOTE
    yield picture(to_svg(scene))
    if len(drawn) < len(shown):
        caption = f"The graph has {len(drawn):,} of the {counted(len(shown), 'edge')}. {caption}"
    yield note(caption)

    listed, figures = tables.with_relations(shown), tables.edge_columns(shown, clock)
    ends = tables.ends(listed)
    if listed["significant"].all():  # The page is too narrow for a column that says nothing.
        del ends["relation"]
    counts = {name: figures.pop(name) for name in tables.count_columns(clock) if name in figures}
    yield table(listed, ends | figures, _EDGES_LISTED)
    yield note(_legend(figures))
    if counts:
        yield paragraph("The same edges, by what anyone can count in the log:")
        yield table(listed, ends | counts, _EDGES_LISTED)
        yield note(_legend(counts))
    yield from _beside_the_edges(model, clock)


def _beside_the_edges(model: lantern_core.Model, clock: Clock) -> Iterator[Html]:
    if groups := list(evidence.group_sentences(model.edges).values()):
        yield heading("Causes that come together")
        yield from map(paragraph, groups[:_EDGES_LISTED])
        if len(groups) > _EDGES_LISTED:
            yield note(f"The first {_EDGES_LISTED} of {len(groups):,} groups.")
    if len(pairs := evidence.unproven(model.edges)):
        yield heading(tables.UNPROVEN_TITLE)
        yield table(pairs, tables.unproven_columns(clock), _EDGES_LISTED)
        yield note("\n".join(evidence.unproven_legend(pairs.head(_EDGES_LISTED))))
    if len(timed := tables.timed_markers(model.markers, clock)):
        yield heading("Markers that keep time, or chatter")
        columns = {name: tables.MARKER_COLUMNS[name] for name in ("marker", "events")}
        yield table(timed, columns | {"timing": tables.TIMING}, _EDGES_LISTED)
        yield note(_legend({"timing": tables.TIMING}))


def _leaders(model: lantern_core.Model) -> Iterator[Html]:
    yield heading("The markers that set off the most")
    if model.results.is_older:
        by_influence = model.markers.sort_values("influence", ascending=False)
        yield table(by_influence, tables.MARKER_COLUMNS, _MARKERS_LISTED)
        yield note(_legend(tables.MARKER_COLUMNS))
        return
    leaders = job.ranked_markers(model)
    yield paragraph(leader_finding(leaders).text)
    if few := direction_note(model.edges[model.edges["relation"] != ""]):
        yield note(few)
    if len(drawn := leaders[leaders["set_off"] > 0].head(_MARKERS_LISTED)):
        yield chart(leader_bars(drawn))


def _changes(model: lantern_core.Model, log: pd.DataFrame) -> Iterator[Html]:
    if model.results.is_older or model.edges["change_q_value"].isna().all():
        return
    changes = selection.changes_in_order(model.strengths(log))
    yield heading("What changed")
    yield paragraph(change_finding(changes).text)
    if len(changed := changes[changes["change"] != ""]):
        times = on_file_clock(changed["change_time"], log)
        when = {"change_time": _moment(tables.CHANGE_COLUMNS["change_time"], times)}
        columns = tables.ends(changed) | tables.CHANGE_COLUMNS | when
        yield table(tables.with_relations(changed).assign(change_time=times), columns)
        yield note(_legend(tables.CHANGE_COLUMNS))


def _moment(column: Column, times: pd.Series) -> Column:
    return replace(column, form="%Y-%m-%d %H:%M" if times.dtype.kind == "M" else ".15g")


def _legend(columns: Mapping[str, Column]) -> str:
    """What a page says in the tooltips of these columns."""
    labels: dict[str, list[str]] = {}
    for column in columns.values():
        if column.meaning:
            labels.setdefault(column.meaning, []).append(column.label)
    return " ".join(f"{', '.join(names)}: {meaning}" for meaning, names in labels.items())
