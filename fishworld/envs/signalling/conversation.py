"""A conversation as text and as a picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import import_extra
from fishworld.envs.signalling.state import BETWEEN
from fishworld.envs.signalling.transcript import Heard, Transcript
from fishworld.information.workspace import Status
from fishworld.protocols import Mask, Renderer
from fishworld.rendering import palette

_BARS = " ▁▂▃▄▅▆▇█"
_MAX_COLUMNS = 64
_MAX_LISTED = 4

_ALICE, _BOB, _GREY = palette.VERMILION, palette.BLUE, palette.GREY
_TOPIC_COLOURS = (palette.GREEN, palette.PURPLE, palette.ORANGE, palette.SKY)
_LOSS_NAMES = {
    "attention": "attention entropy",
    "relative": "relative entropy",
    "weighted": "weighted entropy",
    "regret": "regret",
}


def _headline(told: Transcript) -> str:
    settings = told.settings
    parts = [f"round {told.rounds_gone} of {settings.rounds}"]
    if settings.conversations > 1:
        parts.insert(0, f"conversation {told.conversation + 1} of {settings.conversations}")
        parts.append(f"trust {told.trust:.2f}")
    if settings.channel != "clear":
        parts.append(f"{settings.channel} channel")
    parts.append(f"Alice's {_LOSS_NAMES[settings.loss]} {told.first_loss:.3f} → {told.loss:.3f}")
    return ", ".join(parts)


def _claim(message: Heard, separator: str = " ") -> str:
    notes = [] if message.value == message.truth else [f"truth {message.truth:+.2f}"]
    if message.status > Status.BOUNDARY:
        notes.append("rejected")
    return f"{message.value:+.2f}" + (f"{separator}({', '.join(notes)})" if notes else "")


def _decision(told: Transcript) -> str:
    verb = "chose" if told.bob_has_acted else "would choose"
    if told.settings.loss != "regret":
        decision = f"Bob {verb} the belief shown"
    elif told.settings.bob_utility is None:
        decision = f"Bob {verb} {told.choice:+.2f}, Alice wants {told.wish:+.2f}"
    else:
        decision = f"Bob {verb} action {told.choice:.0f}, Alice wants action {told.wish:.0f}"
    return decision + (f"; s was {told.situation:+.2f}" if told.bob_has_acted else "")


def _bars(values: NDArray[np.float64], top: float) -> str:
    columns = np.array_split(values, min(len(values), _MAX_COLUMNS))
    heights = np.rint(np.array([column.max() for column in columns]) / top * (len(_BARS) - 1))
    return "│" + "".join(_BARS[int(height)] for height in heights) + "│"


def text(told: Transcript) -> str:
    beliefs = {"Alice": told.alice, "Bob": told.bob, "prior": told.prior}
    top = max(belief.max() for belief in beliefs.values())
    lines = [_headline(told)]
    lines += [f"{name:8}{_bars(belief, top)}" for name, belief in beliefs.items()]
    lines.append(f"{'weights':8}{_bars(told.weights, 1.0)}")
    for message in told.messages:
        shape = _bars(message.topic + 1, 2.0)
        lines.append(f"{f'said {message.round + 1}':8}{shape} {message.name} = {_claim(message)}")
    lines.append(f"{'s':8} from {told.situations[0]:g} to {told.situations[-1]:g}")
    return "\n".join([*lines, _decision(told)])


def _draw_beliefs(axes: Any, told: Transcript) -> None:
    situations = told.situations
    axes.fill_between(situations, told.alice, color=_ALICE, alpha=0.15, linewidth=0)
    axes.plot(situations, told.alice, color=_ALICE, label="Alice's belief")
    axes.plot(situations, told.bob, color=_BOB, linewidth=2.5, label="Bob's belief")
    axes.plot(situations, told.prior, color=_GREY, linestyle=":", label="Bob's prior")
    marks = []
    if told.settings.loss == "regret" and told.settings.bob_utility is None:
        marks += [
            (told.wish, "v", _ALICE, "Alice's wish"),
            (told.choice, "D", _BOB, "Bob's action"),
        ]
    if told.bob_has_acted:
        marks.append((told.situation, "*", "black", "true s"))
    for place, marker, colour, label in marks:
        inside = np.clip(place, situations[0], situations[-1])
        axes.plot(inside, 0, marker, color=colour, label=label, clip_on=False, ms=9, zorder=3)
    axes.set(ylabel="probability", ylim=(0, None), xlim=(situations[0], situations[-1]))
    axes.set_title(_decision(told), fontsize=10, loc="left")


def _draw_messages(axes: Any, told: Transcript) -> None:
    for message, colour in zip(told.messages[-_MAX_LISTED:], _TOPIC_COLOURS, strict=False):
        name = message.name if len(message.name) <= 12 else "mixture"
        label = f"{message.round + 1}: {name} = " + _claim(message, "\n")
        axes.plot(told.situations, message.topic, color=colour, label=label)
        axes.axhline(message.value, color=colour, linestyle="--", linewidth=1)
    if not told.messages:
        axes.text(0.5, 0.5, "nothing heard", ha="center", color=_GREY, transform=axes.transAxes)
    axes.set(ylabel="topic and its\nclaimed mean (dashed)", xlabel="situation s", ylim=(-1.1, 1.1))


def picture(told: Transcript) -> NDArray[np.uint8]:
    """An RGB image, 560 high and 800 wide. It needs no display."""
    figure = import_extra("matplotlib.figure", "render").Figure(figsize=(8, 5.6), dpi=100)
    canvas = import_extra("matplotlib.backends.backend_agg", "render").FigureCanvasAgg(figure)
    figure.subplots_adjust(left=0.11, right=0.72, bottom=0.09, top=0.88, hspace=0.15)
    figure.suptitle(_headline(told), fontsize=11, x=0.11, ha="left")
    beliefs, weights, messages = figure.subplots(3, sharex=True, height_ratios=(4, 1, 3))
    _draw_beliefs(beliefs, told)
    weights.fill_between(told.situations, told.weights, color=_GREY, alpha=0.5, linewidth=0)
    weights.set(ylabel="weight", ylim=(0, 1))
    _draw_messages(messages, told)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()


class ConversationRenderer(Renderer):
    def __init__(self, env: Any) -> None:
        self._games, self._endings = env.games, dict[int, Transcript]()
        env.games.before_next_deal = self._remember_endings

    def _remember_endings(self) -> None:
        """Keep conversations that have just ended, or the next deal would hide Bob's action."""
        rows = np.flatnonzero(self._games.turns == BETWEEN).tolist()
        self._endings = {row: Transcript(self._games, row) for row in rows}

    def follow(self, observations: NDArray[Any], first: Mask, moved: Mask) -> None:
        self._endings = {row: told for row, told in self._endings.items() if not first[row]}

    def text(self, env: int) -> str:
        return text(self._endings.get(env) or Transcript(self._games, env))

    def picture(self, env: int) -> NDArray[np.uint8]:
        return picture(self._endings.get(env) or Transcript(self._games, env))
