"""Run some or all of the benchmarks, and print their tables as Markdown."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.sets import Sets

PARTS = sorted(
    path.stem
    for path in Path(__file__).parent.glob("[a-z]*.py")
    if "\ndef run(" in path.read_text(encoding="utf-8")
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/benchmarks.md describes")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")
    sets = Sets(arguments.data.resolve())
    for part in arguments.parts or PARTS:
        import_module(f"benchmarks.{part}").run(sets, arguments.device)


if __name__ == "__main__":
    main()
