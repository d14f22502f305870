"""A benchmark as a picture."""

import itertools
from pathlib import Path

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from fishworld.evaluation.benchmarking.scores import Benchmark
from fishworld.rendering import style


def draw(benchmark: Benchmark, path: Path) -> None:
    scenarios, n_policies = benchmark.scenarios, len(benchmark.policies)
    with style.new_figure() as figure:
        height = 1.8 + len(scenarios) * max(0.25, 0.06 * n_policies)
        figure.set_size_inches(9, height)
        times, gains = figure.subplots(1, 2, sharey=True)
        shifts = np.linspace(-0.5, 0.5, n_policies + 2)[1:-1]
        handles = []
        for number, (policy, shift) in enumerate(zip(benchmark.policies, shifts, strict=True)):
            rows = [row for row, name in enumerate(scenarios) if (policy, name) in benchmark.scores]
            scores = [benchmark.scores[policy, scenarios[row]] for row in rows]
            for axes, measure in ((times, "search_time"), (gains, "social_gain")):
                estimates = [getattr(score, measure).estimate for score in scores]
                handle = axes.errorbar(
                    [estimate.mean for estimate in estimates],
                    np.add(rows, shift),
                    xerr=[estimate.margin for estimate in estimates],
                    linestyle="none",
                    capsize=0,
                    **style.look(number),
                )
            handles.append(handle)
            cut = [
                (score.seen.mean, row + shift)
                for row, score in zip(rows, scores, strict=True)
                if score.seen.truncated
            ]
            for place in cut:
                times.annotate("≥", place, (-10, -2), textcoords="offset points", fontsize=6)

        for axes, row in itertools.product((times, gains), range(0, len(scenarios), 2)):
            axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
        gains.axvline(0, color="black", linewidth=0.6)
        gains.set_xlabel("social gain (moves), 95% interval")
        times.set(xscale="log", xlabel="search time (moves), 95% interval; ≥ if truncated")
        times.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 3, 5)),
            major_formatter=ScalarFormatter(),
            minor_formatter=NullFormatter(),
        )
        times.set_yticks(range(len(scenarios)), scenarios)
        times.set_ylim(len(scenarios) - 0.5, -0.5)
        figure.legend(handles, benchmark.policies, loc="outside upper center", ncols=5)
        style.save(figure, path)
