"""The pieces of a report. All text passes through here, and is escaped on its way."""

import zlib
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import NewType

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from eventlens.wording import Column, Finding

Html = NewType("Html", str)
Columns = Mapping[str, str | Column]  # name -> its heading

# The browser itself then refuses any request, whatever a library or a name might ask for.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)
_CHART = {
    "displaylogo": False,
    "modeBarButtons": [["resetScale2d", "toImage"]],
    "toImageButtonOptions": {"format": "svg"},
}


def page(title: str, blocks: Iterable[Html]) -> str:
    """The whole document, with its style and, if it has a chart, Plotly's script."""
    body = "\n".join(blocks)
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    script = f"<script>{get_plotlyjs()}</script>" if '<figure class="chart">' in body else ""
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{style}</style>{script}</head>
<body><h1>{escape(title)}</h1>
{body}
</body></html>
"""


def heading(text: str) -> Html:
    """The heading of a section."""
    return Html(f"<h2>{escape(text)}</h2>")


def paragraph(text: str) -> Html:
    """A paragraph of plain text."""
    return Html(f"<p>{escape(text)}</p>")


def note(text: str) -> Html:
    """A paragraph in small print."""
    return Html(f'<p class="note">{escape(text)}</p>')


def verdict(found: Finding) -> Html:
    """A finding, marked as good news only if it beats its baseline."""
    look = "good" if found.beats_baseline else "doubt"
    return Html(f'<p class="{look}">{escape(found.text)}</p>')


def numbered_list(texts: Iterable[str]) -> Html:
    """A list in small print, numbered from 1."""
    return Html(f'<ol class="note">{"".join(f"<li>{escape(text)}</li>" for text in texts)}</ol>')


def table(rows: pd.DataFrame, columns: Columns, most: int = 25) -> Html:
    """The first `most` rows, in the given columns. Those that are absent or blank are left out."""
    shown = {
        name: Column(heading) if isinstance(heading, str) else heading
        for name, heading in columns.items()
        if name in rows and rows[name].notna().any()
    }
    lines = ["".join(_cell("th", column.label, column) for column in shown.values())]
    for row in rows.head(most)[list(shown)].to_dict("records"):
        cells = []
        for name, column in shown.items():
            text = "" if pd.isna(row[name]) else column.spell(row[name])
            cells.append(_cell("td", text, column))
        lines.append("".join(cells))
    more = note(f"The first {most:,} of {len(rows):,} rows.") if len(rows) > most else ""
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return Html(f'<div class="table"><table>{body}</table></div>{more}')


def chart(figure: go.Figure) -> Html:
    """A Plotly figure, which the reader can zoom and save."""
    name = f"chart-{zlib.crc32(figure.to_json().encode()):x}"  # The same run gives the same file.
    drawn = figure.to_html(config=_CHART, include_plotlyjs=False, full_html=False, div_id=name)
    return Html(f'<figure class="chart">{drawn}</figure>')


def picture(svg: str) -> Html:
    """An SVG as it is, so its maker must have escaped its text."""
    return Html(f"<figure>{svg}</figure>")


def _cell(tag: str, text: str, column: Column) -> str:
    if column.form:
        return f'<{tag} class="figure">{escape(text)}</{tag}>'
    return f"<{tag}><span>{escape(text)}</span></{tag}>"
