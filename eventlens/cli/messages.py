"""The two streams of a command: messages that are only text, and output that is whole or fails."""

import io
import re
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from eventlens_base.files import naming

if TYPE_CHECKING:  # It loads pandas.
    from eventlens.intake import Report

# A name from a file could otherwise move the cursor, recolour the screen or retitle the window.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str) -> None:
    """Write `text` to standard error."""
    print(_CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text), file=sys.stderr)


def warn(text: str | None) -> None:
    """Say `text` as a warning, unless it is blank."""
    if text:
        say(f"Warning: {text}")


def say_how_read(report: "Report") -> None:
    """Say the import `report` of a file that a run is applied to, without advice on training."""
    notes = [it for it in report.messages if not it.is_warning and it.topic != "not goods"]
    say(replace(report, messages=notes + report.warning_messages(about_training=False)).text())


def prepare_output() -> None:
    """Make standard output UTF-8 whatever the locale, with no byte-order mark: programs read it.

    It gets a buffer whatever `PYTHONUNBUFFERED` says, since without one Python does not notice
    when a disk takes only part of a write.
    """
    if not sys.stdout.isatty() and sys.stdout is sys.__stdout__:
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(_Output(1, "w", closefd=False)))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")


class _Output(io.FileIO):
    """Fails once, by name. Python's last flush would otherwise report the same failure again."""

    has_failed = False

    def write(self, data: Any) -> int:
        if self.has_failed:
            return len(data)
        try:
            with naming("The output"):
                return super().write(data)
        except OSError:
            self.has_failed = True
            raise
