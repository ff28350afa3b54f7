"""Files as people have them -> a checked table and an import report.

imported = read(["orders.csv"], "orders")
print(imported.report.text())
"""

from eventlens.intake.csv_output import csv_bytes as csv_bytes
from eventlens.intake.csv_output import write_csv
from eventlens.intake.edges import read_edges, read_topology
from eventlens.intake.errors import IntakeError
from eventlens.intake.imported import Imported
from eventlens.intake.options import Kind as Kind
from eventlens.intake.options import Options, Refinement
from eventlens.intake.reading import read, read_like
from eventlens.intake.report import Report
from eventlens.intake.slices import refine

__all__ = [
    "Imported",
    "IntakeError",
    "Options",
    "Refinement",
    "Report",
    "read",
    "read_edges",
    "read_like",
    "read_topology",
    "refine",
    "write_csv",
]
