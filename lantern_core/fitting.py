"""A whole fit, from the user's table to a model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eventlens_base.arrays import unnest
from eventlens_base.checkpoint import Checkpoint
from eventlens_base.devices import Device
from eventlens_base.progress import OnProgress, Span
from eventlens_base.seeds import stream
from lantern_core import stages
from lantern_core.analysis.edges import (
    count_edges,
    edge_frame,
    marker_frame,
    provisional_edges,
)
from lantern_core.analysis.strengths import Strengths
from lantern_core.config import Config
from lantern_core.data.log import EventLog
from lantern_core.data.reading import NamedLog, read_log, read_topology
from lantern_core.data.recurrence import with_recurrence
from lantern_core.data.split import Split, is_stream
from lantern_core.holdout import HeldOutFit
from lantern_core.limits import check
from lantern_core.model import Model
from lantern_core.models.hawkes.process import HawkesProcess
from lantern_core.models.waits import Waits
from lantern_core.networks import Networks
from lantern_core.storage import ModelState

_UNKNOWN_NAMES_LISTED = 20


def fit(
    table: pd.DataFrame,
    config: Config = Config(),
    *,
    topology: pd.DataFrame | None = None,
    device: Device = "cpu",
    on_progress: OnProgress | None = None,
    checkpoint: Path | None = None,
) -> Model:
    """Fit a model to a table of `sequence_id`, `time` and `marker`.

    Without a `sequence_id` the table is one stream. A `topology` (source, target) names
    neighbouring sequences, between which an event can cause another in either direction.

    `on_progress` is called at least once a second, sometimes from another thread. To cancel the
    fit, raise an exception in it. A fit that is given the `checkpoint` folder of an interrupted
    one resumes, and ends with the same result.
    """
    with Span.whole(on_progress, stages.READING).heartbeat() as whole:
        check(table, config)
        topology = None if topology is None else read_topology(topology)
        # Tied events are shuffled alike for every seed, so that the edges never depend on it.
        named = read_log(table, seed=0).with_topology(topology)
        named = named.as_stream(config.repeats is not False and is_stream(named.log))
        whole.report(0, edges=provisional_edges(named.log, named.marker_names))
        log = with_recurrence(named.log, config.repeats)
        split = Split.of(log, config.split, stream(config.seed, "split"))
        split = replace(split, train=with_recurrence(split.train, config.repeats))
        spans = whole.stages(stages.expected_seconds(log, config))
        links = () if log.neighbours is None else log.neighbours.nonzero()
        saved = Checkpoint(checkpoint, config, log.offsets, log.clock, log.markers, *links)

        # The network that the user sees comes from the whole log.
        networks = Networks.fit(log, split.train, config, spans[stages.NETWORK], saved)
        network, edges = networks.whole, unnest("edges", networks.whole)

        # Held-out figures come from a second fit, which never sees the held-out events.
        figures, generator = HeldOutFit(config, split, networks, device, spans, saved).run()
        described = _describe(named, log, split, topology)
        test_sequences = named.sequence_ids[split.test_sequences].tolist()
        del networks, split  # They hold a third of a large fit's memory.

        # That fit's generator then moves to the network of all sequences.
        credit = edges["support"]
        if generator:
            generator = generator.on_table(unnest("descendants", network))
            credit = generator.attribute(log, spans[stages.CREDITING])
            credit = credit[generator.table.find(edges["source"], edges["target"])]

        hawkes = HawkesProcess.from_arrays(unnest("hawkes", network))
        edge_table = edge_frame(edges, credit, named.marker_names)
        markers, counts = marker_frame(named.log, edges, named.marker_names), count_edges(edges)
        waits = Waits.of(log)
        del network, edges, credit, log
        strengths = Strengths(hawkes, named, edge_table)
        changes = strengths.changes()[["change_time", "change_q_value"]]
        leaders = strengths.leaders()[["rank", "set_off", "set_off_low", "set_off_high"]]

        return Model(
            ModelState(
                config,
                edge_table.join(changes),
                markers.join(leaders),
                test_sequences,
                described | {"network": counts} | figures,
                hawkes,
                generator,
                named.attributes(table),
                topology,
                waits,
            )
        )


def _describe(
    named: NamedLog, log: EventLog, split: Split, topology: pd.DataFrame | None
) -> dict[str, Any]:
    """What was fitted, and how it was split."""
    start = split.test.since
    if start is not None:
        (start,) = named.on_clock(np.array([start]))
        start = pd.Timestamp(start).isoformat() if log.dated else float(start)
    figures: dict[str, Any] = {
        "log": {
            "sequences": len(log),
            "events": len(named.rows),
            "markers": log.marker_count,
            "repeats": log.repeats,
            "dated": log.dated,
            "stream": log.is_stream,
            "test_sequences": len(split.test_sequences),
            "test_events": split.test_events,
        },
        "split": {"by": split.by, "units": len(np.unique(split.test.units)), "test_from": start},
    }
    if topology is not None and log.neighbours is not None:
        unknown = pd.Index(topology.stack().unique()).difference(named.sequence_ids)
        figures["topology"] = {
            "links": log.neighbours.nnz // 2,
            "unknown": unknown[:_UNKNOWN_NAMES_LISTED].tolist(),
            "unknown_count": len(unknown),
        }
    return figures
