"""Where each marker is drawn, and which community it is in. The same input gives the same map."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd

_ASPECT = 1.65
_LETTER_WIDTH, _PADDING, _ROW_HEIGHT = 7.5, 26, 52
_ROOM = 2.3  # The map's area over that of all its labels.
_EDGES_PER_MARKER = 2.5


@dataclass(frozen=True)
class Layout:
    markers: np.ndarray
    points: np.ndarray  # (markers, 2), in pixels
    communities: list[set[int]]  # largest first


def lay_out(markers: np.ndarray, labels: list[str], edges: pd.DataFrame) -> Layout:
    """Only the strongest edges pull, since a dense graph collapses into a ball."""
    backbone = edges.head(int(_EDGES_PER_MARKER * len(markers)))
    firsts = pd.concat([edges.drop_duplicates("head"), edges.drop_duplicates("tail")])
    graph = nx.Graph()
    graph.add_nodes_from(markers.tolist())
    graph.add_edges_from(pd.concat([backbone, firsts])[["tail", "head"]].to_numpy().tolist())
    places = nx.spring_layout(graph, seed=0, iterations=150, method="energy")
    points = np.array([places[marker] for marker in markers]).reshape(-1, 2)
    widths = np.array([len(label) * _LETTER_WIDTH + _PADDING for label in labels])
    communities = sorted(nx.community.louvain_communities(graph, seed=0), key=len, reverse=True)
    return Layout(markers, _separate(_fill(points, widths), widths), communities)


def _fill(points: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Stretch the points over a wide box, drawing in outliers and opening up the middle."""
    if len(points) < 2:
        return np.zeros_like(points)
    points = points - points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False).Vh.T
    linear = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-6)
    even = points.argsort(axis=0).argsort(axis=0) / (len(points) - 1)
    height = max(np.sqrt(_ROOM * widths.sum() * _ROW_HEIGHT / _ASPECT), 75 * np.sqrt(len(points)))
    return (linear + even) / 2 * [_ASPECT * height, height]


def _separate(points: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Push apart markers whose labels would overlap."""
    needed = np.stack(np.broadcast_arrays((widths[:, None] + widths) / 2, _ROW_HEIGHT), axis=-1)
    for _ in range(60):
        apart = points[:, None] - points  # (markers, markers, 2)
        overlap = (needed - np.abs(apart)).clip(0)
        push = np.sign(apart) * np.where(overlap <= overlap[..., ::-1], overlap, 0)
        if np.abs(push).max(initial=0) < 1:
            break
        points = points + 0.4 * push.sum(axis=1)
    return points
