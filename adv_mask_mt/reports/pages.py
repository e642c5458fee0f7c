"""Self-contained HTML pages: templates that escape every value, and charts as inline SVG."""

import io
import logging
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from adv_mask_mt.runs.history import Curve
from adv_mask_mt.system.outputs import open_output

logger = logging.getLogger(__name__)

# Okabe and Ito's palette, which colour-blind readers can tell apart. Lines also differ in dashes and markers.
COLOURS = ("#222222", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^DvPX<>*h"
_STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, in the reader's fonts
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("adv_mask_mt.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: Path, template: str, **values: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_output(path) as file:
        file.write(_templates.get_template(template).render(values).encode(errors="replace"))
    logger.info(f"Wrote {path}")


def line_style(number: int) -> dict[str, Any]:
    choices = {"color": COLOURS, "linestyle": _DASHES, "marker": _MARKERS}
    return {name: options[number % len(options)] for name, options in choices.items()}


def chart(description: str, draw: Callable[[Axes], object], size: tuple[float, float] = (5.0, 2.8)) -> Markup:
    """Return the plot that `draw` makes, as an <svg> element. `description` is its alt text; `size` is in inches."""
    svg = io.StringIO()
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": description}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        figure = Figure(figsize=size, layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    rest = svg.getvalue().partition("<svg")[2]  # matplotlib has escaped the text in it
    return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(rest)


def curves_chart(title: str, curves: Mapping[str, Curve], unit: str = "") -> Markup:
    """One figure by update, in "training", in "validation", or in both."""

    def draw(axes: Axes) -> None:
        for label, curve in curves.items():
            style, colour = ("-", COLOURS[1]) if label == "training" else ("--", COLOURS[2])
            marker = "o" * (len(curve) < 30)
            axes.plot(*zip(*curve, strict=True), style + marker, color=colour, label=label, markersize=3.5)
        axes.set(xlabel="update", ylabel=unit)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        if "validation" in curves:
            axes.legend()

    return chart(f"{title}, by update", draw, (5.0, 2.6))
