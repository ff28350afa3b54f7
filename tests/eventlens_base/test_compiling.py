"""The cache of compiled loops: damaged, out of date, or with nowhere to write."""

import importlib
import sys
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


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Imports a loop afresh, as a new process would. Returns its answer, and if it was cached."""
    header = "from eventlens_base.compiling import compiled\n"
    (tmp_path / "caller.py").write_text(
        f"{header}import callee\n@compiled()\ndef outer(x):\n    return callee.inner(x) + 1\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")

    def answer(sign="*", factor=2, remark=""):
        (tmp_path / "callee.py").write_text(
            f"{header}FACTOR = {factor}\n@compiled()\ndef inner(x):\n"
            f"    return x {sign} FACTOR\n{remark}"
        )
        outer = importlib.import_module("caller").outer
        found = outer(10), bool(outer.stats.cache_hits)
        del sys.modules["caller"], sys.modules["callee"]
        return found

    return answer


def test_a_loop_follows_what_it_calls_in_another_file(start):
    assert start() == (21, False)
    assert start(remark="# Nothing that is compiled has changed.") == (21, True)
    assert start(sign="+") == (13, False)
    assert start(factor=30) == (301, False)


def test_a_damaged_cache_is_compiled_and_written_again(start, tmp_path):
    def zero_the_middle(content):
        third = len(content) // 3
        return content[:third] + bytes(third) + content[2 * third :]

    start()
    for pattern in ("*.nbi", "*.nbc"):
        for damage in (lambda content: b"", zero_the_middle):
            for path in tmp_path.rglob(pattern):
                path.write_bytes(damage(path.read_bytes()))
            assert start() == (21, False)
            assert start() == (21, True)
