"""Names that a careless page would render as something else."""

TAG = "<img src=x alt=tag>"
MARKDOWN = "**bold** [a](b) $x$ :+1:"
NAMES = [
    TAG,
    MARKDOWN,
    "<b>Schrefler</b> href",
    '"it\'s" &amp; so',
    "🍎 pie",
    "שלום עולם",
    "007",
    "=1+1",
]


def as_seen(locator):
    """The text, less the invisible joiners that keep Markdown from rewriting it."""
    return "\n".join(locator.all_text_contents()).replace("\N{WORD JOINER}", "")
