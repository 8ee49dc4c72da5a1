"""Plots of CMC curves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from matching.lab.evaluation.curves import Curve

LINE_COLOUR = "#0072b2"


def plot_curves(curves: Sequence[Curve], title: str, path: Path) -> None:
    """Save a figure to `path` with one subplot per curve, each with its confidence band."""
    figure = Figure(figsize=(0.6 + 4 * len(curves), 3.8), layout="constrained")
    figure.suptitle(title)
    all_axes = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    all_axes[0].set_ylabel("Found within that rank (95% interval)")
    for axes, curve in zip(all_axes, curves):
        max_rank = min(curve.depth, curve.gallery, max(20, curve.gallery // 10))
        ranks = np.unique(np.linspace(1, max_rank, 200).round().astype(int))
        _, rates, lows, highs = zip(*map(curve.compute_rate, ranks))
        axes.fill_between(ranks, lows, highs, step="post", color=LINE_COLOUR, alpha=0.15, linewidth=0)
        axes.step(ranks, rates, where="post", color=LINE_COLOUR, marker="." if max_rank <= 20 else "", clip_on=False)
        axes.set(title=f"{curve.level} level, n = {len(curve.trials):,}", xlabel=f"Rank among {curve.gallery:,}")
        axes.set_ylim(0, 1)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.savefig(path, dpi=150)
