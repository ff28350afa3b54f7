"""Who triggers whom."""

from eventlens.findings import finding
from eventlens.ui.network.change import show_change, show_differences, show_leaders
from eventlens.ui.network.edges import show_edges, show_markers, show_matrix, show_notes
from eventlens.ui.network.graph import show_first_look, show_graph
from eventlens.ui.network.truth import show_truth
from eventlens.ui.result import result_page, show_finding, show_tabs
from eventlens.ui.training import show_training

if run := result_page("Network", "network"):
    if run.is_finished():
        show_finding(finding(run))
        show_notes(run)
        views = {
            "Graph": show_graph,
            "Edges": show_edges,
            "Markers": show_markers,
            "Matrix": show_matrix,
            "Change": show_change,
            "Compare": show_differences,
            "Leaders": show_leaders,
            "True network": show_truth,
            "Training": show_training,
        }
        show_tabs(run, views)
    else:
        show_first_look(run)
