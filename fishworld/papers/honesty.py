"""A figure of our own: whether honesty, silence or lying is stable in a population (6.1).

Nine residents speak in one way, and a tenth fish, the invader, tries another. The residents' way
holds if every invader clearly loses by switching. That depends on the `mouths` needed to feed.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from fishworld.evaluation.results import Estimate
from fishworld.papers.comparison import N_ERRORS, Comparison, our_claim, sample_text
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.policies.named import Named
from fishworld.populations.table import payoffs
from fishworld.rendering import style

Outcomes = Mapping[int, dict[str, dict[str, Estimate]]]
"""[mouths][residents][invader]: what one fish gains by switching from the residents' policy."""

_WAYS = {"caller": "honesty", "mute": "silence", "liar": "lying"}
"""All three believe everyone, and so differ only in what they say."""
_MOUTHS = range(1, 7)
_EPISODES = 500


def measure(mouths: int, episodes: int, seed: int) -> dict[str, dict[str, Estimate]]:
    """[residents][invader]: the gains from switching, at one number of mouths."""
    policies = [Named(name) for name in _WAYS]
    game = payoffs(
        policies, env="FishworldTrust-v0", mouths=mouths, episodes=episodes, seed=seed, workers=1
    )
    # A table's estimates count its groups of episodes, where the figure reports the episodes.
    return {
        residents: {
            invader: Estimate(gain.mean, gain.stderr, episodes, relation=gain.relation)
            for invader, gain in game.invasions(residents).items()
        }
        for residents in _WAYS
    }


def tasks(sampling: Sampling) -> Tasks:
    episodes = sampling.episodes(_EPISODES)
    return {mouths: partial(measure, mouths, episodes, sampling.seed) for mouths in _MOUTHS}


def _verdict(gains: Mapping[str, Estimate]) -> str:
    """Whether some invader clearly gains, or all clearly lose, or neither."""
    if any(gain.mean > N_ERRORS * gain.stderr for gain in gains.values()):
        return "invaded"
    holds = all(gain.mean < -N_ERRORS * gain.stderr for gain in gains.values())
    return "holds" if holds else "too close"


def table(outcomes: Outcomes) -> list[Row]:
    return [
        {
            "mouths": mouths,
            "residents": residents,
            "invader": invader,
            **columns("gain", gain),
            "residents_verdict": _verdict(gains),
            "worlds": gain.count,
        }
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
    return [
        our_claim(f"{what} (portions)", ours, sample_text(ours.count))
        for what, ours in claims.items()
    ]


def draw(outcomes: Outcomes, figure: Any) -> None:
    figure.set_size_inches(9.6, 3.9)
    figure.suptitle(
        "Which way of speaking holds against both others? (our figure, not the paper's)"
    )
    panels = figure.subplots(1, len(_WAYS), sharey=True)
    for axes, residents in zip(panels, _WAYS, strict=True):
        _draw_invasions(axes, outcomes, residents)
    panels[0].set(ylabel="portions gained by switching")
    episodes = outcomes[1]["mute"]["caller"].count
    style.footnote(figure, f"{sample_text(episodes)} a point. {style.ERROR_NOTE}")


def _draw_invasions(axes: Any, outcomes: Outcomes, residents: str) -> None:
    """Each invader's gain against the number of mouths, shaded where the residents hold."""
    way = _WAYS[residents]
    for number, invader in enumerate(_WAYS):
        if invader != residents:
            gains = [outcomes[mouths][residents][invader] for mouths in _MOUTHS]
            style.series(axes, _MOUTHS, gains, number, label=invader)
    held = [mouths for mouths in _MOUTHS if _verdict(outcomes[mouths][residents]) == "holds"]
    for mouths in held:
        label = f"{way} holds" if mouths == held[0] else None
        axes.axvspan(mouths - 0.5, mouths + 0.5, color="0.9", lw=0, zorder=0, label=label)
    axes.axhline(0, **style.REFERENCE)
    axes.set(title=f"{way.capitalize()}: nine {residents}s", xticks=_MOUTHS)
    axes.set(xlabel="mouths needed to feed", xlim=(0.5, _MOUTHS[-1] + 0.5))
    axes.legend(loc="upper right", frameon=True, framealpha=1)
