"""Draws a comparison: latency percentiles on a log scale, and how the cases went."""

import math
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

OUTCOMES = {
    "pass": "#3a923a",
    "refused": "#a0a0a0",
    "timed_out": "#585858",
    "wrong_reject": "#e1a02c",
    "wrong_accept": "#c03d3e",
    "fault": "#7a1f7a",
}


def nines(column: str) -> float:
    """Spreads out the tail: p90 is 1, p99 is 2 and p99.9 is 3."""
    return -math.log10(1 - float(column.removeprefix("p")) / 100)


def draw_latency(axes: Axes, rows: dict[str, dict[str, float]], title: str) -> None:
    for name, row in rows.items():
        columns = [column for column in row if column.startswith("p")]
        axes.plot([*map(nines, columns)], [row[column] for column in columns], ".-", label=name)
    ticks = ["p50", "p90", "p99", "p99.9"]
    axes.set_xticks([*map(nines, ticks)], ticks)
    axes.set(title=title, yscale="log", ylabel="µs")
    axes.grid(alpha=0.3)


def draw_outcomes(axes: Axes, outcomes: dict[str, dict[str, int]]) -> None:
    left = [0] * len(outcomes)
    for outcome, colour in OUTCOMES.items():
        counts = [seen.get(outcome, 0) for seen in outcomes.values()]
        if any(counts):
            axes.barh([*outcomes], counts, left=left, color=colour, label=outcome.replace("_", " "))
            left = [start + count for start, count in zip(left, counts, strict=True)]
    axes.invert_yaxis()
    axes.set_title("Cases")
    axes.legend(loc="lower left", fontsize="small")


def draw(engines: dict[str, dict[str, Any]], title: str, path: Path) -> None:
    """Each engine has `step` and `first_mask` by percentile, and `outcomes`."""
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    step, first_mask, cases = figure.subplots(1, 3)
    draw_latency(step, {name: run["step"] for name, run in engines.items()}, "Step")
    first_masks = {name: run["first_mask"] for name, run in engines.items()}
    draw_latency(first_mask, first_masks, "Schema text to first mask")
    step.legend(fontsize="small")
    draw_outcomes(cases, {name: run["outcomes"] for name, run in engines.items()})
    figure.suptitle(title)
    save(figure, path)


def draw_bars(panels: dict[str, dict[str, dict[str, float]]], path: Path) -> None:
    """Each panel has a group of bars for each task. A label keeps its colour in all of them."""
    figure = Figure(figsize=(4.5 * len(panels), 4.4), layout="constrained")
    colours: dict[str, str] = {}
    for index, (title, tasks) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), index)
        labels = list(next(iter(tasks.values())))
        width = 0.85 / len(labels)
        for place, label in enumerate(labels):
            places = [task + (place - (len(labels) - 1) / 2) * width for task in range(len(tasks))]
            colour = colours.setdefault(label, f"C{len(colours)}")
            heights = [row[label] for row in tasks.values()]
            bars = axes.bar(places, heights, width, color=colour, label=label)
            axes.bar_label(bars, fmt="%.1f", fontsize="x-small")
        axes.set_xticks(range(len(tasks)), list(tasks))
        axes.set_title(title)
        axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=2)
    save(figure, path)


def save(figure: Figure, path: Path) -> None:
    # The same figures give the same small file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None})
