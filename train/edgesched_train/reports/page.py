"""One HTML page of text, tables and charts, which loads nothing from anywhere. All text is escaped."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from edgesched.storage.files import write_atomically
from edgesched_train.reports.page_path import MARK

# Names come from users, so "$" must not start mathtext. Text stays text for the browser's fonts.
_CHART_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "edgesched",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "legend.frameon": False,
}

_TEMPLATE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{{ mark | safe }}
<title>{{ title }}</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2530; background: #fff; max-width: 64rem;
       margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.2rem; font-size: 1.25rem; }
img { max-width: 100%; }
.scroll { overflow-x: auto; margin-bottom: 1rem; }
table { border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums; }
th, td { padding: 0.3rem 0.7rem; text-align: right; border-bottom: 1px solid #dde2e8; }
td { white-space: nowrap; }
th:first-child, td:first-child { text-align: left; }
tr.marked { background: #eaf2fb; font-weight: 600; }
.verdict { font-size: 1.2rem; font-weight: 600; border-left: 4px solid #1f63b5; padding-left: 0.8rem; }
pre { background: #f3f5f7; padding: 0.7rem; overflow-x: auto; }
</style>
</head>
<body>
<h1>{{ title }}</h1>
{% for kind, item, extra in blocks %}
{% if kind == "heading" %}<h2>{{ item }}</h2>
{% elif kind == "text" %}<p>{{ item }}</p>
{% elif kind == "verdict" %}<p class="verdict">{{ item }}</p>
{% elif kind == "code" %}<pre>{{ item }}</pre>
{% elif kind == "chart" %}<p><img alt="{{ extra }}" src="data:image/svg+xml;base64,{{ item }}"></p>
{% else %}<div class="scroll"><table>
<tr>{% for cell in item[0] %}<th>{{ cell }}</th>{% endfor %}</tr>
{% for row in item[1:] %}
<tr{% if row[0] == extra %} class="marked"{% endif %}>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</table></div>
{% endif %}
{% endfor %}
</body>
</html>
"""


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._blocks: list[tuple[str, object, str | None]] = []

    def heading(self, text: str) -> None:
        self._blocks.append(("heading", text, None))

    def text(self, text: str) -> None:
        self._blocks.append(("text", text, None))

    def verdict(self, text: str) -> None:
        """The one sentence that a reader must not miss."""
        self._blocks.append(("verdict", text, None))

    def code(self, text: str) -> None:
        self._blocks.append(("code", text, None))

    def table(self, rows: Sequence[Sequence[str]], marked: str | None = None) -> None:
        """The first row is the header. The row whose first cell is `marked` stands out."""
        self._blocks.append(("table", rows, marked))

    @contextmanager
    def chart(self, description: str, height: float = 3.4) -> Iterator[Figure]:
        """Draw on the figure inside the `with` block. `height` is in inches."""
        with matplotlib.rc_context(_CHART_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser draws the text
            figure = Figure(figsize=(10, height), layout="constrained")
            yield figure
            svg = io.BytesIO()
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        self._blocks.append(("chart", base64.b64encode(svg.getvalue()).decode(), description))

    def save(self, path: str | Path) -> None:
        template = jinja2.Template(_TEMPLATE, autoescape=True, trim_blocks=True)
        write_atomically(path, template.render(mark=MARK, title=self._title, blocks=self._blocks).encode())
