"""Logarithmic axes must have labels that read well without Matplotlib's formulas."""

import pytest

import fishworld
from fishworld.evaluation.benchmarking import plot
from fishworld.rendering import style


def labels_in_view(axis):
    low, high = axis.get_view_interval()
    ticks = [*axis.get_major_ticks(), *axis.get_minor_ticks()]
    texts = [tick.label1.get_text() for tick in ticks if low <= tick.get_loc() <= high]
    return [text for text in texts if text]


@pytest.mark.parametrize(
    ("limits", "multiples", "expected"),
    [
        ((0.0005, 20), (1,), "0.001 0.01 0.1 1 10"),
        ((4, 60), (1, 2, 5), "5 10 20 50"),
        ((0.9, 2e4), (1, 3), "1 3 10 30 100 300 1000 3000 10000"),
    ],
)
def test_a_log_axis_is_labelled_with_plain_numbers(limits, multiples, expected):
    with style.new_figure() as figure:
        figure.set_size_inches(2, 1)  # In so little room, Matplotlib would choose no ticks at all.
        axes = figure.subplots()
        style.use_log_scale(axes, "y", multiples)
        axes.set_ylim(limits)
        figure.draw_without_rendering()
        assert labels_in_view(axes.yaxis) == expected.split()


def test_a_sweep_over_several_powers_of_ten_has_plain_labels(tmp_path, monkeypatch):
    labels = []

    def read_labels(figure, path):
        figure.draw_without_rendering()
        labels.extend(labels_in_view(figure.axes[0].xaxis))

    outcome = fishworld.benchmark(
        "sweep", vary={"observe_prob": [0.001, 1.0]}, episodes=4, gains=False, workers=1
    )
    monkeypatch.setattr(style, "save", read_labels)
    plot.draw(outcome, tmp_path / "sweep.png")
    assert labels == ["0.001", "0.01", "0.1", "1"]
