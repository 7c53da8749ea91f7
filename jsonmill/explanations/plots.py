"""Plots of a fitted estimator. matplotlib is an optional extra."""

from collections.abc import Mapping, Sequence
from typing import Any

_LONGEST_LABEL = 44


def plot_history(history: Mapping[str, Sequence[Any]], ax: Any = None) -> Any:
    """Draw the training and the held-out loss against the epoch, and return the axes."""
    ax = _axes(ax, height=3.2)
    ax.plot(history["epoch"], history["loss"], marker=".", label="training")
    points = [point for point in zip(history["epoch"], history["held_out"]) if point[1] is not None]
    if points:
        ax.plot(*zip(*points), marker="o", label="held out")
        ax.legend(frameon=False)
    ax.set(xlabel="epoch", ylabel="loss")
    ax.set_xlim(left=0)
    ax.set_ylim(bottom=0)
    return ax


def plot_importances(bars: Mapping[str, tuple[float, float]], label: str, ax: Any = None) -> Any:
    """Draw a bar for each path from its mean and its deviation, and return the axes."""
    ax, rows = _axes(ax, height=0.9 + 0.28 * len(bars)), range(len(bars))
    means, deviations = [mean for mean, _ in bars.values()], [std for _, std in bars.values()]
    ax.barh(rows, means, xerr=deviations, ecolor="gray")
    # The end of a long path says more than its start.
    names = [p if len(p) <= _LONGEST_LABEL else f"…{p[1 - _LONGEST_LABEL :]}" for p in bars]
    ax.set_yticks(rows, names, parse_math=False, usetex=False)
    ax.set(xlabel=label, ylim=(len(bars) - 0.4, -0.6))
    return ax


def _axes(given: Any, height: float) -> Any:
    if given is not None:
        return given
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install 'jsonmill[plot]'") from error
    ax = pyplot.subplots(figsize=(7.5, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax
