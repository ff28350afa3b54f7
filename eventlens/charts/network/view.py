"""The markup, style and script that draw a scene, built on the vis-network that pyvis carries."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

MARKUP = """
<div class="network" role="figure" aria-label="Network of markers">
  <div class="map"></div><button class="fit">Fit</button><div class="legend"></div>
</div>
"""
STYLE = Path(__file__).with_name("view.css").read_text(encoding="utf-8")


@cache
def script() -> str:
    """Defines `drawScene`. pyvis's own page would call a CDN, and render names as HTML."""
    library = distribution("pyvis").locate_file("pyvis/lib/vis-9.1.2/vis-network.min.js")
    sources = (Path(str(library)), Path(__file__).with_name("view.js"))
    return "\n;".join(source.read_text(encoding="utf-8") for source in sources)
