"""Users' text in places where Streamlit renders Markdown, and in the names of files."""

import re

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit makes links, emoji and arrows of text after its backslashes are gone. An invisible
# word joiner inside the pattern prevents that.
_REWRITTEN = re.compile(r":(?=[\w/+-])|(?<=www)(?=\.)|@(?=\w)|-(?=[->])|<(?=[-=])|[>~](?==)", re.I)
_FOLDED_SPACE = re.compile(r"(?<= ) ")


def plain(text: object) -> str:
    """`text` as Markdown that displays exactly as typed."""
    guarded = _REWRITTEN.sub("\\g<0>\N{WORD JOINER}", str(text))
    guarded = _FOLDED_SPACE.sub("\N{NO-BREAK SPACE}", guarded)
    return _PUNCTUATION.sub(r"\\\g<0>", guarded).replace("\n", "  \n")


def file_stem(name: str) -> str:
    """The words of `name`, as the start of a file's name that any system allows."""
    return "-".join(re.findall(r"\w+", name))[:60] or "eventlens"
