"""The pieces of a report. All text passes through here, and is escaped on its way."""

import zlib
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import NewType

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from eventlens.findings import Finding

Html = NewType("Html", str)
Columns = Mapping[str, str | tuple[str, str]]  # name -> its heading, and a figure's format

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
    return Html(f"<h2>{escape(text)}</h2>")


def paragraph(text: str) -> Html:
    return Html(f"<p>{escape(text)}</p>")


def note(text: str) -> Html:
    return Html(f'<p class="note">{escape(text)}</p>')


def verdict(found: Finding) -> Html:
    look = "good" if found.beats_baseline else "doubt"
    return Html(f'<p class="{look}">{escape(found.text)}</p>')


def numbered_list(texts: Iterable[str]) -> Html:
    return Html(f'<ol class="note">{"".join(f"<li>{escape(text)}</li>" for text in texts)}</ol>')


def table(rows: pd.DataFrame, columns: Columns, most: int = 25) -> Html:
    """Columns that the rows lack, as an earlier release's may, are left out."""
    shown = {name: it if isinstance(it, tuple) else (it, "") for name, it in columns.items()}
    shown = {name: it for name, it in shown.items() if name in rows and rows[name].notna().any()}
    lines = ["".join(_cell("th", label, form) for label, form in shown.values())]
    for row in rows.head(most)[list(shown)].to_dict("records"):
        lines.append(
            "".join(
                _cell("td", "" if pd.isna(row[name]) else format(row[name], form), form)
                for name, (_, form) in shown.items()
            )
        )
    more = note(f"The first {most:,} of {len(rows):,} rows.") if len(rows) > most else ""
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return Html(f'<div class="table"><table>{body}</table></div>{more}')


def chart(figure: go.Figure) -> Html:
    name = f"chart-{zlib.crc32(figure.to_json().encode()):x}"  # The same run gives the same file.
    drawn = figure.to_html(config=_CHART, include_plotlyjs=False, full_html=False, div_id=name)
    return Html(f'<figure class="chart">{drawn}</figure>')


def picture(svg: str) -> Html:
    """For an SVG whose maker has escaped its text."""
    return Html(f"<figure>{svg}</figure>")


def _cell(tag: str, text: str, form: str) -> str:
    if form:
        return f'<{tag} class="figure">{escape(text)}</{tag}>'
    return f"<{tag}><span>{escape(text)}</span></{tag}>"
