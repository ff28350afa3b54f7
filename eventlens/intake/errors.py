"""Refusals and questions, worded for the person who brought the file."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager


class IntakeError(ValueError):
    """The input cannot be read as asked.

    `cause` suits any audience. `str()` adds the command-line flags that would help. `files` are
    those that it concerns, if others were given that it does not.
    """

    def __init__(self, cause: str, flags: str = "") -> None:
        super().__init__(cause)
        self.cause, self.flags = printable(cause), flags
        self.files: Sequence[str] = ()

    def __str__(self) -> str:
        return printable(f"{self.cause} {self.advice()}".strip())

    def advice(self) -> str:
        """What to do on the command line."""
        if not (self.flags and self.files):
            return self.flags
        example = shlex.quote(f"{self.files[0]}:OPTION=VALUE")
        return f"{self.flags} For this file alone, give such a flag as --per-file {example}."


class Question(IntakeError):
    """The file can be read in several ways, and the field `option` of `Options` says which.

    `answers` maps each value of that field to its meaning. With `explained`, the message for the
    command line gives the meanings too.
    """

    def __init__(
        self,
        cause: str,
        option: str,
        answers: Mapping[str, str],
        otherwise: str = "",
        *,
        explained: bool = False,
    ) -> None:
        super().__init__(cause, otherwise)
        self.option, self.answers, self.explained = option, answers, explained

    def advice(self) -> str:
        """The flag of each answer."""
        choices = " or ".join(
            self._flag(answer) + (f" ({meaning})" if self.explained else "")
            for answer, meaning in self.answers.items()
        )
        advice = f"Pass {choices}. {self.flags}".strip()
        if others := self.files[1:]:
            advice += f" Say the same of {listed(others, 3)}, or name them all with a * pattern."
        return advice

    def _flag(self, answer: str) -> str:
        if not self.files:
            return f"{flag(self.option)} {shlex.quote(answer)}"
        return "--per-file " + shlex.quote(f"{self.files[0]}:{flag(self.option)[2:]}={answer}")


@contextmanager
def concerning(files: Sequence[str]) -> Iterator[None]:
    """Any `IntakeError` in the block is about these files alone, if there are any."""
    try:
        yield
    except IntakeError as error:
        error.files = files
        if files and not any(quoted(file) in error.cause for file in files):
            error.cause = f"{quoted(files[0])}: {error.cause}"
        raise


def flag(option: str) -> str:
    """The command-line flag for a field of `Options`."""
    return "--as" if option == "kind" else "--" + option.replace("_", "-")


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
