"""The charts of the pages, as inline SVG."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from adv_mask_mt.evaluation.significance import Difference
from adv_mask_mt.runs.history import Curve

# Okabe and Ito's palette, which colour-blind readers can tell apart. Lines also differ in dashes and markers.
COLOURS = ("#222222", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_LINES = {"color": COLOURS, "linestyle": ("-", "--", "-.", ":"), "marker": "os^DvPX<>*h"}
_STYLE = Path(__file__).parent / "templates" / "charts.mplstyle"


def svg(description: str, size: tuple[float, float], draw: Callable[..., None], *values: Any) -> Markup:
    """Return what `draw` makes of `values`, as an <svg> element. `description` is its alt text; `size` is in inches."""
    file = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": description}, _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        figure = Figure(figsize=size, layout="constrained")
        draw(figure.add_subplot(), *values)
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    rest = file.getvalue().partition("<svg")[2]  # matplotlib has escaped the text in it
    return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(rest)


def draw_curves(axes: Axes, curves: Mapping[str, Curve], unit: str = "") -> None:
    """One figure by update: in "training", in "validation" or in both, or for the "policy" and its control."""
    for label, curve in curves.items():
        style, colour = ("-", COLOURS[1]) if label in ("training", "policy") else ("--", COLOURS[2])
        marker = "o" * (len(curve) < 30)
        axes.plot(*zip(*curve, strict=True), style + marker, color=colour, label=label, markersize=3.5)
    axes.set(xlabel="update", ylabel=unit)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if curves.keys() != {"training"}:
        axes.legend()


def draw_progress(axes: Axes, stages: Mapping[str, Sequence[tuple[float, float]]], copied: float | None) -> None:
    """Each stage's chrF by seconds of training, above that of the `copied` source. The last stage has no name."""
    unit, seconds = ("hours", 3600) if max(curve[-1][0] for curve in stages.values()) > 7200 else ("minutes", 60)
    for number, (name, curve) in enumerate(stages.items()):
        style: dict[str, Any] = {
            "color": COLOURS[1],
            "marker": "o",
            "label": "last stage" if stages.keys() - {""} else "",
        }
        if name:
            style = {"color": COLOURS[2 + number % 5], "marker": "s^D"[number % 3], "linestyle": "--", "label": name}
        axes.plot([time / seconds for time, _ in curve], [chrf for _, chrf in curve], markersize=3.5, **style)
    if copied is not None:
        axes.axhline(copied, color=COLOURS[0], linestyle=":", linewidth=1.2, label="the source, copied")
    axes.update_datalim([(0, 0)])  # so that the margins are a share of the whole chart
    axes.autoscale_view()
    axes.set(xlabel=f"{unit} of training", ylabel="chrF", xlim=(0, None), ylim=(0, None))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderpad=0)


def draw_bars(axes: Axes, groups: Mapping[str, Sequence[float]], label: str, rate: float) -> None:
    """Each group's mean chance of being masked, beside the `rate` of random masks."""
    names = [f"{name}\n({len(chances):,})" for name, chances in groups.items()]
    bars = axes.bar(names, [fmean(chances) for chances in groups.values()], color=COLOURS[1], width=0.65)
    axes.axhline(rate, color=COLOURS[0], linestyle="--", linewidth=1, label="random masks")
    axes.bar_label(bars, fmt="{:.0%}", padding=3, bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5})
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.xaxis.grid(False)
    axes.margins(y=0.15)
    axes.set(xlabel=f"{label} (tokens)", ylabel="chance of being masked")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), borderpad=0)


def draw_intervals(axes: Axes, baseline: str, changes: Mapping[str, Difference]) -> None:
    """Each recipe's BLEU less the baseline's."""
    axes.axvline(0, color=COLOURS[0], linewidth=1)
    for place, change in enumerate(changes.values()):
        line, fill = ("-", COLOURS[1]) if change.kind else (":", "white")
        axes.plot([change.low, change.high], [place, place], color=COLOURS[1], linestyle=line, marker="|")
        axes.plot(change.value, place, "o", color=COLOURS[1], markerfacecolor=fill)
    labels = [f"{name} ({change.kind})" if change.kind else f"{name} †" for name, change in changes.items()]
    axes.set_yticks(range(len(changes)), labels)
    axes.set(ylim=(len(changes) - 0.5, -0.5), xlabel=f"BLEU above {baseline}")


def draw_bands(axes: Axes, recipes: Mapping[str, Sequence[Curve]]) -> None:
    """Each recipe's mean loss over seeds, with a band from the lowest seed to the highest."""
    lines, late = [], []
    for number, curves in enumerate(recipes.values()):
        # Seeds need not log at the same updates, nor stop at the same one.
        updates = sorted({update for curve in curves for update, _ in curve})
        losses = np.array([np.interp(updates, xs, ys, np.nan, np.nan) for xs, ys in map(np.transpose, curves)])
        means, lowest, highest = (pick(losses, axis=0) for pick in (np.nanmean, np.nanmin, np.nanmax))
        style: dict[str, Any] = {name: options[number % len(options)] for name, options in _LINES.items()}
        lines += axes.plot(updates, means, markevery=max(1, len(updates) // 10), markersize=4.5, **style)
        axes.fill_between(updates, lowest, highest, color=style["color"], alpha=0.15, linewidth=0)
        late += [min(lowest), *highest[len(updates) // 6 :]]
    if (margin := (max(late) - min(late)) / 20) > 0:  # the first, steep fall would flatten all that follows
        axes.set_ylim(min(late) - margin, max(late) + margin)
    axes.set(xlabel="update", ylabel="bits per target token")
    axes.legend(lines, list(recipes), loc="upper left", bbox_to_anchor=(1.01, 1), handlelength=3.5)
