"""Compiled loops on a read-only install, for an account with no home."""

from pathlib import Path

import pytest
from numba import njit
from numba.core.caching import _CacheLocator

from eventlens_base.compiling import compiled

ROOT = Path(__file__).parents[2]


def double(number):
    return 2 * number


def test_a_loop_compiles_where_no_cache_can_be_written(monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(_CacheLocator, "ensure_cache_path", refuse)
    with pytest.raises(RuntimeError, match="cannot cache"):
        njit(cache=True)(double)
    assert compiled()(double)(4) == 8


def test_no_loop_asks_for_a_cache_by_itself():
    sources = (*ROOT.glob("*_core/**/*.py"), *ROOT.glob("eventlens/**/*.py"))
    assert [path for path in sources if b"cache=True" in path.read_bytes()] == []
