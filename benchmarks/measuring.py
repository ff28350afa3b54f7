"""The time and peak memory of a command, and the time of a call."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:,.1f} s, {self.gigabytes:.1f} GB"


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def eventlens(*arguments: object) -> Cost:
    """Run the command line from a small process, since a child inherits its parent's peak."""
    command = [sys.executable, "-m", __name__, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"eventlens {' '.join(command[3:])} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def _print_cost(arguments: list[str]) -> None:
    command = [sys.executable, "-m", "eventlens", *arguments]
    seconds = timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(seconds, peak / 1e9, used.ru_utime + used.ru_stime)


if __name__ == "__main__":
    _print_cost(sys.argv[1:])
