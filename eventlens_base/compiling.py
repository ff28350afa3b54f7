"""Loops that Numba compiles."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: object) -> Callable[[Callable], Any]:
    """`njit` that frees the GIL, and keeps its machine code on disk if it has anywhere to write."""

    def decorate(function: Callable) -> Any:
        try:
            return njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:  # A read-only install, and an account with no home.
            return njit(nogil=True, **options)(function)

    return decorate
