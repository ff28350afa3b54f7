"""Stored data sets and runs, and the jobs that fill them."""

from eventlens.runs.dataset import Dataset
from eventlens.runs.files import StoreError
from eventlens.runs.home import Home
from eventlens.runs.run import Run, State

__all__ = ["Dataset", "Home", "Run", "State", "StoreError"]
