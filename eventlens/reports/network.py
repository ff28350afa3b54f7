"""The results of a run on an event log."""

from collections.abc import Iterator

import pandas as pd

import lantern_core
from eventlens.charts.clock import Clock
from eventlens.charts.network import selection
from eventlens.charts.network.export import to_svg
from eventlens.charts.network.figures import leader_bars, precision_recall
from eventlens.charts.network.scene import build_scene, lay_out
from eventlens.charts.theme import shorten
from eventlens.findings import prediction_finding, truth_finding
from eventlens.findings.events import (
    change_finding,
    direction_note,
    event_noun,
    incident_finding,
    leader_finding,
)
from eventlens.findings.sentence import Metrics
from eventlens.intake.clock import local_times
from eventlens.periods import Periods
from eventlens.reports.blocks import (
    Columns,
    Html,
    chart,
    heading,
    note,
    paragraph,
    picture,
    table,
    verdict,
)
from eventlens.runs import Run
from eventlens.runs.jobs.network import load_network, ranked_markers, stored_truth, truth_warning
from eventlens.wording import counted

_MARKERS_DRAWN, _EDGES_DRAWN, _CANDIDATES_DRAWN, _LISTED = 40, 120, 20, 10
_RELATIONS = {"triggers": "triggers", "together": "together", "candidate": "may be chance"}
_ROLES = {"model": "This model", "stage": "An earlier stage", "baseline": "Simple baseline"}
_EDGE_NOTES = {
    "support": "Events: those of the effect that the edge explains.",
    "probability": "Probability: that an event of the cause sets off the effect.",
    "probability_low": "From and To: its 95% interval.",
    "crossing": "Crosses: the share that comes from a neighbouring sequence.",
    "median_delay": "The delay is the median.",
}
_ENDS: Columns = {"source": "Cause", "target": "Effect"}


def results(run: Run) -> Iterator[Html]:
    model, log = load_network(run), run.dataset.table()
    if model.is_stream:
        yield from _incidents(model, log, event_noun(run.dataset.report))
    yield from _network(model)
    yield from _leaders(model)
    yield from _changes(model, log)
    yield from _predictions(run.metrics())
    if (truth := stored_truth(run)) is not None:
        yield from _truth(run.metrics(), truth_warning(truth, log))


def _network(model: lantern_core.Model) -> Iterator[Html]:
    yield heading("Who triggers whom")
    if model.edges.empty:
        yield paragraph("No marker follows another often enough to be a candidate.")
        return
    names = pd.Index(model.markers["marker"].astype(str))
    edges = selection.numbered(model.edges, names).assign(standing=selection.standing(model.edges))
    if not len(shown := selection.ranked(edges, "score", ("triggers", "together"))):
        shown = selection.ranked(edges, "score", selection.STANDINGS).head(_CANDIDATES_DRAWN)
        yield paragraph("No edge passed. These are the best candidates, and each may be chance.")
    clock = Clock.suiting(model.metrics["log"]["dated"], shown["median_delay"].median())
    shown = shown.assign(delay=clock.spans(shown["median_delay"]))
    markers = selection.readable_part(shown, _MARKERS_DRAWN)
    drawn = selection.among(shown, markers).head(_EDGES_DRAWN)
    layout = lay_out(markers, list(map(shorten, names[markers])), drawn)
    yield picture(to_svg(build_scene(layout, model.markers, drawn, clock)))
    yield note(
        f"The graph has {len(drawn):,} of the {counted(len(shown), 'edge')}. "
        * (len(drawn) < len(shown))
        + "Width is strength and size is influence. A shared cause can also make an edge."
    )
    columns: Columns = {
        "relation": "Relation",
        "q_value": ("q", ".3f"),
        "support": ("Events", ",.0f"),
        "probability": ("Probability", ".1%"),
        "probability_low": ("From", ".1%"),
        "probability_high": ("To", ".1%"),
        "crossing": ("Crosses", ".0%"),
        "delay": (f"Delay ({clock.unit})", ",.3g"),
    }
    yield table(shown.assign(relation=shown["standing"].map(_RELATIONS)), {**_ENDS, **columns})
    yield note(" ".join(text for name, text in _EDGE_NOTES.items() if name in shown))


def _leaders(model: lantern_core.Model) -> Iterator[Html]:
    yield heading("The markers that set off the most")
    if "set_off" in model.markers:
        leaders = ranked_markers(model)
        yield paragraph(leader_finding(leaders).text)
        if few := direction_note(model.edges[model.edges["relation"] != ""]):
            yield note(few)
        if len(drawn := leaders[leaders["set_off"] > 0].head(_LISTED)):
            yield chart(leader_bars(drawn))
        return
    columns: Columns = {
        "marker": "Marker",
        "influence": ("Other markers’ events explained", ",.1f"),
        "events": ("Events", ",d"),
    }
    yield table(model.markers.sort_values("influence", ascending=False), columns, _LISTED)


def _incidents(model: lantern_core.Model, log: pd.DataFrame, noun: str) -> Iterator[Html]:
    times = local_times(log)
    summary = lantern_core.IncidentSummary(model.incidents(log).assign(time=times.to_numpy()))
    yield verdict(incident_finding(summary, noun))
    yield heading("Incidents")
    columns: Columns = {
        "marker": "Root marker",
        "incidents": ("Incidents opened", ",d"),
        "events": ("Their events", ",d"),
        "share": ("Share of all", ".1%"),
    }
    yield table(summary.roots, columns, _LISTED)
    columns = {
        "root": "Largest incidents, by root",
        "sequence_id": "Sequence",
        "start": ("Start", _time_format(times)),
        "end": ("End", _time_format(times)),
        "events": ("Events", ",d"),
        "markers": ("Markers", ",d"),
    }
    yield table(summary.incidents.nlargest(_LISTED // 2, "events"), columns)
    if len(summary.flapping):
        columns = {"marker": "Flapping marker", "repeats": ("Repeats", ",d")}
        yield table(summary.flapping, {**columns, "share": ("Share of its events", ".1%")}, _LISTED)


def _changes(model: lantern_core.Model, log: pd.DataFrame) -> Iterator[Html]:
    if "change_q_value" not in model.edges or model.edges["change_q_value"].isna().all():
        return
    changes = model.strengths(log).changes().sort_values("change_q_value", kind="stable")
    yield heading("What changed")
    yield paragraph(change_finding(changes).text)
    if len(changed := changes[changes["change"] != ""]):
        times = Periods.of(log).local(changed["change_time"])
        columns: Columns = {
            "change": "Change",
            "change_time": ("When", _time_format(times)),
            "before": ("Strength before", ".2f"),
            "after": ("After", ".2f"),
        }
        yield table(changed.assign(change_time=times), {**_ENDS, **columns})


def _time_format(times: pd.Series) -> str:
    return "%Y-%m-%d %H:%M" if times.dtype.kind == "M" else ".10g"


def _predictions(metrics: Metrics) -> Iterator[Html]:
    yield heading("Predicting the next event")
    yield paragraph(prediction_finding(metrics).text)
    methods = pd.DataFrame(metrics["next_event"])
    columns: Columns = {
        "method": "Method",
        "role": "Kind",
        "hits_at_1": ("First guess right", ".1%"),
        "hits_at_10": ("In the top ten", ".1%"),
        "log_likelihood": ("Log-likelihood", ".3f"),
    }
    yield table(methods.assign(role=methods["role"].map(_ROLES)), columns)
    yield note(f"On {counted(metrics['log']['test_events'], 'held-out event')}.")


def _truth(metrics: Metrics, warning: str) -> Iterator[Html]:
    scores, markers = metrics["truth"], metrics["log"]["markers"]
    yield heading("Against the true network")
    yield paragraph(f"{truth_finding(scores)} {warning}")
    curve = pd.DataFrame(scores["curve"], columns=["recall", "precision"])
    chance = min(scores["true_edges"] / max(markers * (markers - 1), 1), 1)
    yield chart(precision_recall(curve, chance))
