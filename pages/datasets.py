"""A stored data set: its import report, and new data sets made from it."""

from eventlens.ui.datasets import (
    show_joining,
    show_managing,
    show_slicing,
    show_stored_report,
    show_table_start,
)
from eventlens.ui.frame import page
from eventlens.ui.labels import show_undo
from eventlens.ui.result import show_tabs
from eventlens.ui.session import choose_dataset
from eventlens.ui.training import link_with

page("Data sets")
show_undo()
if dataset := choose_dataset():
    link_with(dataset, "train", "Train on it", "play_circle")
    views = {
        "Report": show_stored_report,
        "Rows": show_table_start,
        "Slice": show_slicing,
        "Add a table": show_joining,
        "Rename or delete": show_managing,
    }
    show_tabs(dataset, views)
