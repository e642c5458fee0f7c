"""The arithmetic, the table and the plot of time_to_bleu.py. A curve is a list of (seconds, BLEU), in order of time."""

from pathlib import Path

from tabulate import tabulate

Curve = list[tuple[float, float]]

OURS = "ours"
LABELS = {OURS: "adv-mask-mt", "fairseq": "Stock fairseq", "eole": "Eole", "marian": "Marian"}
COLOURS = {OURS: "#d1432b", "fairseq": "#2f6db5", "eole": "#2a9470", "marian": "#8a63b8"}


def curves_of(runs: dict[str, dict]) -> dict[str, Curve]:
    """Each toolkit's scored points. Ours come from several runs, one point from each."""
    curves: dict[str, Curve] = {}
    for run in runs.values():
        for point in run.get("points", []):
            curves.setdefault(run["toolkit"], []).append((point["seconds"], point["bleu"]))
    return {name: sorted(curves[name]) for name in LABELS if name in curves}


def races_of(runs: dict[str, dict]) -> dict[int, dict[str, dict]]:
    """The runs of each seed with which a peer has been scored."""
    seeds = sorted({run["seed"] for run in runs.values() if run["toolkit"] != OURS and "points" in run})
    return {seed: {key: run for key, run in runs.items() if run["seed"] == seed} for seed in seeds}


def time_to(curve: Curve, bleu: float) -> float | None:
    """The time of the first measured point at or above `bleu`. Nothing is interpolated."""
    return min((seconds for seconds, score in curve if score >= bleu), default=None)


def goal_of(curves: dict[str, Curve]) -> tuple[str, float, float]:
    """The peer with the best BLEU, that BLEU, and when it was first reached. A tie goes to the earlier point."""
    points = [(name, bleu, seconds) for name, curve in curves.items() if name != OURS for seconds, bleu in curve]
    return max(points, key=lambda point: (point[1], -point[2]))


def ratio_of(curves: dict[str, Curve]) -> float | None:
    """Our time to the goal, divided by the best peer's."""
    _, goal, seconds = goal_of(curves)
    ours = time_to(curves.get(OURS, []), goal)
    return None if ours is None else ours / seconds


def failed_peers(curves: dict[str, Curve]) -> set[str]:
    """Peers that never reach half of the goal. They are set up wrongly, so their curves say nothing about them."""
    peers = curves.keys() - {OURS}
    return {name for name in peers if time_to(curves[name], goal_of(curves)[1] / 2) is None}


def table(runs: dict[str, dict]) -> str:
    curves = curves_of(runs)
    peer, goal, goal_seconds = goal_of(curves)
    rows = []
    for name, curve in curves.items():
        own = [run for run in runs.values() if run["toolkit"] == name and "points" in run]
        longest = max(own, key=lambda run: run["seconds"])
        best = max(bleu for _, bleu in curve)
        times = [time_to(curve, bleu) for bleu in (best, goal, goal - 1)]
        rows.append(
            [
                f"{LABELS[name]} {longest['version']}",
                f"{longest['parameters']:,}",
                f"{best:.2f}",
                *("not reached" if seconds is None else f"{seconds:,.0f} s" for seconds in times),
                f"{longest['cpu_seconds'] / longest['seconds']:.1f}",
                f"{longest['peak_mb']:,}",
            ]
        )
    headers = ["Toolkit", "Parameters", "Best BLEU", "At", "To the goal", "To 1 BLEU below", "Cores busy", "Peak MB"]
    body = tabulate(rows, headers, "pipe", disable_numparse=True, colalign=["left", *["right"] * 7])
    ratio = ratio_of(curves)
    verdict = "did not reach it" if ratio is None else f"reached it in {ratio:.2f} of that time"
    return f"Goal: {goal:.2f} BLEU, by {LABELS[peer]} at {goal_seconds:,.0f} s. {LABELS[OURS]} {verdict}.\n\n{body}"


def draw(curves: dict[str, Curve], hardware: str, path: Path) -> None:
    from matplotlib.figure import Figure

    peer, goal, _ = goal_of(curves)
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.axhline(goal, color="0.45", linewidth=1, linestyle=":", label=f"The best of any peer: {goal:.1f}")
    for name, curve in curves.items():
        minutes, scores = [seconds / 60 for seconds, _ in curve], [bleu for _, bleu in curve]
        label = LABELS[name] + (" (each point is a whole run)" if name == OURS else "")
        width = 2.4 if name == OURS else 1.5
        axes.plot(minutes, scores, "o-", color=COLOURS[name], linewidth=width, markersize=2.5 * width, label=label)
        if name in (OURS, peer) and (seconds := time_to(curve, goal)):
            place = seconds / 60, dict(curve)[seconds]
            axes.plot(*place, "o", markersize=13, markerfacecolor="none", color=COLOURS[name])
            style = {"ha": "center", "color": COLOURS[name], "weight": "bold"}
            axes.annotate(f"{seconds / 60:.1f} min", place, (0, -21), textcoords="offset points", **style)
    every = [bleu for curve in curves.values() for _, bleu in curve]
    axes.set_ylim(max(0, goal - 18, min(every) - 1), max(every) + 2)
    axes.set_xlim(left=0)
    axes.locator_params(steps=[1, 2, 5, 10])
    axes.set(xlabel="Minutes of wall time, start-up included", ylabel="Validation BLEU")
    axes.set_title(f"10,000 Multi30k pairs, German to English; {hardware}", loc="left", fontsize=10, color="0.35")
    figure.suptitle("Time to a good translator", weight="bold")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=150)
