"""Run some or all of the benchmarks, and print their tables as Markdown."""

import argparse
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.sets import Sets

# Each part's name -> its function in this package, which takes the data sets and the device.
PARTS = {
    "networks": "networks:run",
    "evidence": "evidence:run",
    "prediction": "lantern:prediction",
    "processes": "processes:run",
    "models": "lantern:models",
    "protocol": "lantern:protocol",
    "incidents": "streams:incidents",
    "streams": "streams:streams",
    "stream_scale": "streams:stream_scale",
    "incident_speed": "streams:incident_speed",
    "templates": "templates:quality",
    "template_speed": "templates:speed",
    "warnings": "precursors:run",
    "warning_speed": "precursors:speed",
    "baskets": "mmrnn:baskets",
    "kappa": "mmrnn:kappa",
    "endings": "endings:run",
    "reach": "reach:run",
    "outlook": "outlook:run",
    "budget": "outlook:budget",
    "speed": "speed:speed",
    "fits": "speed:fits",
    "scale": "speed:scale",
    "gpu": "gpu:run",
    "growth": "growth:run",
    "reading": "reading:run",
    "commands": "commands:run",
    "dashboard": "dashboard:run",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", help="the folder that docs/benchmarks.md describes, or just gpu")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    arguments = parser.parse_args()
    if arguments.data == "gpu" and not arguments.parts:  # That part makes its own data.
        arguments.parts = ["gpu"]
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")
    sets = Sets(Path(arguments.data).resolve())
    for part in arguments.parts or PARTS:
        resolve_name(f"benchmarks.{PARTS[part]}")(sets, arguments.device)


if __name__ == "__main__":
    main()
