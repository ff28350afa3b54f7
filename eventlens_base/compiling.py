"""Loops that Numba compiles, and a cache of their machine code that can be trusted.

Numba's own cache has two faults. It loads a damaged file, which raises an error or crashes the
process. And it watches only the function's own source file, although the machine code also holds
the functions that it calls and the constants that it reads, which may come from other files.
"""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps
from numba.extending import is_jitted


def compiled(**options: object) -> Callable[[Callable], Any]:
    """A decorator like `njit(**options)` that frees the GIL and keeps the machine code on disk."""

    def decorate(function: Callable) -> Any:
        dispatcher = njit(nogil=True, **options)(function)
        # Numba refuses where it has nowhere to write: a read-only install, an account with no home.
        with suppress(RuntimeError):
            dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate


class _Cache(FunctionCache):
    """Keys each entry by everything that was compiled into it."""

    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self._cache_path, self._impl.filename_base, stamp)

    def _index_key(self, signature: object, codegen: object) -> tuple:
        ingredients = repr(list(_ingredients(self._py_func, seen=set()))).encode()
        return *super()._index_key(signature, codegen), hashlib.sha256(ingredients).hexdigest()


class _CheckedFiles(IndexDataCacheFile):
    """Takes a damaged entry for a missing one, so that it is compiled and written again."""

    def save(self, key: tuple, machine_code: object) -> None:
        content = dumps((key, machine_code))
        with suppress(OSError):  # A full disk costs only another compilation.
            super().save(key, (hashlib.sha256(content).digest(), content))

    def load(self, key: tuple) -> object:
        with suppress(Exception):  # Unpickling damaged bytes can raise anything.
            checksum, content = super().load(key)
            if hashlib.sha256(content).digest() == checksum:
                stored_key, machine_code = pickle.loads(content)
                # Two processes that compile at once can give two entries the same file.
                return machine_code if stored_key == key else None
        return None

    def _load_index(self) -> dict:
        with suppress(Exception):
            return super()._load_index()
        return {}


def _ingredients(function: Callable, seen: set[Callable]) -> Iterator[object]:
    """The bytecode of a function and of the compiled ones that it calls, and their constants."""
    seen.add(function)
    names: list[str] = []
    for code in _code_blocks(function.__code__):
        yield code.co_code, code.co_names
        yield [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
        names += code.co_names
    for value in [*(function.__defaults__ or ()), *_globals_named(function, names)]:
        if is_jitted(value) and value.py_func not in seen:
            yield value.targetoptions
            yield from _ingredients(value.py_func, seen)
        elif isinstance(value, np.ndarray):
            yield value.tolist()
        elif isinstance(value, bool | int | float | str | tuple | np.generic):
            yield value
        elif isinstance(value, type) and issubclass(value, tuple):
            yield getattr(value, "_fields", ())


def _code_blocks(code: CodeType) -> Iterator[CodeType]:
    """A function's own code, and that of its inner functions and comprehensions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_blocks(constant)


def _globals_named(function: Callable, names: list[str]) -> list[Any]:
    """What these names stand for in a function, whether written as `name` or as `module.name`."""
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    for module in [value for value in values if isinstance(value, ModuleType)]:
        values += [vars(module)[name] for name in names if name in vars(module)]
    return values
