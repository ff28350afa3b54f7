"""Refusals and questions, worded for the person who brought the file."""

import shlex
from collections.abc import Iterable, Mapping


class IntakeError(ValueError):
    """The input cannot be read as asked.

    `cause` suits any audience. `str()` adds the command-line flags that would help.
    """

    def __init__(self, cause: str, flags: str = "") -> None:
        super().__init__(printable(f"{cause} {flags}".strip()))
        self.cause = printable(cause)


class Question(IntakeError):
    """The file can be read in several ways, and the field `option` of `Options` says which.

    `answers` maps each value of that field to its meaning.
    """

    def __init__(
        self, cause: str, option: str, answers: Mapping[str, str], otherwise: str = ""
    ) -> None:
        choices = " or ".join(f"{flag(option)} {shlex.quote(answer)}" for answer in answers)
        super().__init__(cause, f"Pass {choices}. {otherwise}")
        self.option = option
        self.answers = answers


def flag(option: str) -> str:
    """The command-line flag for a field of `Options`."""
    return "--" + option.replace("_", "-")


def quoted(text: object, longest: int = 60) -> str:
    """A user's text as part of a message: in quotes, on one line, and not too long."""
    return f"“{shortened(str(text), longest)}”"


def shortened(text: str, longest: int) -> str:
    """The text on one line, cut after `longest` characters."""
    return printable(text if len(text) <= longest else f"{text[:longest]}…")


def printable(text: str) -> str:
    """Without line breaks, and without the codes that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def listed(names: Iterable[object], most: int = 12) -> str:
    """The first `most` names in quotes, and how many more there are."""
    every = list(names)
    shown = ", ".join(map(quoted, every[:most]))
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"
