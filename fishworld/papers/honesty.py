"""Ours, not the paper's: which of honesty, silence and lying holds a population (6.1)."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from fishworld.evaluation.results import Estimate
from fishworld.papers.comparison import N_ERRORS, Comparison, our_claim, worlds
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.populations.table import payoffs
from fishworld.rendering import style
from fishworld.settings import Settled

Outcomes = Mapping[int, dict[str, dict[str, Estimate]]]
"""[mouths][residents][invader]: what one fish gains by leaving the residents' way."""

_WAYS = {"caller": "honesty", "mute": "silence", "liar": "lying"}
"""All three believe everyone, and so differ only in what they say."""
_MOUTHS = range(1, 7)
_WORLDS = 500


def measure(mouths: int, episodes: int, seed: int) -> dict[str, dict[str, Estimate]]:
    names, env = [Settled(name) for name in _WAYS], "FishworldTrust-v0"
    game = payoffs(names, env=env, mouths=mouths, episodes=episodes, seed=seed, workers=1)
    # A table's estimates count its groups of worlds.
    return {
        residents: {
            invader: Estimate(gain.mean, gain.stderr, episodes)
            for invader, gain in game.invasions(residents).items()
        }
        for residents in _WAYS
    }


def tasks(sampling: Sampling) -> Tasks:
    return {n: partial(measure, n, sampling.episodes(_WORLDS), sampling.seed) for n in _MOUTHS}


def _verdict(gains: Mapping[str, Estimate]) -> str:
    if any(gain.mean > N_ERRORS * gain.stderr for gain in gains.values()):
        return "invaded"
    holds = all(gain.mean < -N_ERRORS * gain.stderr for gain in gains.values())
    return "holds" if holds else "too close"


def table(outcomes: Outcomes) -> list[Row]:
    return [
        {"mouths": mouths, "residents": residents, "invader": invader}
        | columns("gain", gain)
        | {"residents_verdict": _verdict(gains), "worlds": gain.count}
        for mouths, populations in outcomes.items()
        for residents, gains in populations.items()
        for invader, gain in gains.items()
    ]


def compare(outcomes: Outcomes) -> list[Comparison]:
    claims = {
        "a liar's gain among callers, 1 mouth": outcomes[1]["caller"]["liar"],
        "a liar's loss among callers, 6 mouths": -outcomes[6]["caller"]["liar"],
        "a caller's loss among mutes, 1 mouth": -outcomes[1]["mute"]["caller"],
        "a caller's gain among mutes, 6 mouths": outcomes[6]["mute"]["caller"],
    }
    return [our_claim(f"{what} (portions)", e, worlds(e.count)) for what, e in claims.items()]


def draw(outcomes: Outcomes, figure: Any) -> None:
    figure.set_size_inches(9.6, 3.9)
    figure.suptitle(
        "Which way of speaking holds against both others? (our figure, not the paper's)"
    )
    panels = figure.subplots(1, len(_WAYS), sharey=True)
    for axes, (residents, way) in zip(panels, _WAYS.items(), strict=True):
        gains = [outcomes[mouths][residents] for mouths in _MOUTHS]
        for number, invader in enumerate(_WAYS):
            if invader != residents:
                style.series(
                    axes, _MOUTHS, [each[invader] for each in gains], number, label=invader
                )
        held = [n for n, each in zip(_MOUTHS, gains, strict=True) if _verdict(each) == "holds"]
        for mouths in held:
            label = f"{way} holds" if mouths == held[0] else None
            axes.axvspan(mouths - 0.5, mouths + 0.5, color="0.9", lw=0, zorder=0, label=label)
        axes.axhline(0, **style.REFERENCE)
        axes.set(title=f"{way.capitalize()}: nine {residents}s", xticks=_MOUTHS)
        axes.set(xlabel="mouths needed to feed", xlim=(0.5, _MOUTHS[-1] + 0.5))
        axes.legend(loc="upper right", frameon=True, framealpha=1)
    panels[0].set(ylabel="portions gained by switching")
    count = outcomes[1]["mute"]["caller"].count
    style.footnote(figure, f"{worlds(count)} a point. {style.ERROR_NOTE}")
