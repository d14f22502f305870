"""The renderer of the signalling games, which shows a conversation as text or as a picture.

Both are made from a `Transcript`. They show Alice's and Bob's beliefs over the situations, how much
each situation matters (its weight), and the messages so far.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import import_extra
from fishworld.envs.signalling.env import SignallingGames
from fishworld.envs.signalling.state import BETWEEN
from fishworld.envs.signalling.transcript import Heard, Transcript
from fishworld.information.workspace import Status
from fishworld.protocols import Mask, Renderer
from fishworld.rendering import palette

_BARS = " ▁▂▃▄▅▆▇█"
_MAX_COLUMNS = 64
_MAX_LISTED = 4
"""The most messages that a picture shows."""

_ALICE = palette.VERMILION
_BOB = palette.BLUE
_GREY = palette.GREY
_TOPIC_COLOURS = (palette.GREEN, palette.PURPLE, palette.ORANGE, palette.SKY)
_LOSS_NAMES = {
    "attention": "attention entropy",
    "relative": "relative entropy",
    "weighted": "weighted entropy",
    "regret": "regret",
}


def _headline(transcript: Transcript) -> str:
    """How far the conversation has come, and how Alice's loss has changed."""
    settings = transcript.settings
    parts = [f"round {transcript.rounds_gone} of {settings.rounds}"]
    if settings.conversations > 1:
        parts.insert(0, f"conversation {transcript.conversation + 1} of {settings.conversations}")
        parts.append(f"trust {transcript.trust:.2f}")
    if settings.channel != "clear":
        parts.append(f"{settings.channel} channel")
    change = f"{transcript.first_loss:.3f} → {transcript.loss:.3f}"
    parts.append(f"Alice's {_LOSS_NAMES[settings.loss]} {change}")
    return ", ".join(parts)


def _claim(message: Heard, separator: str = " ") -> str:
    """A message's value, with a note if it was a lie or was rejected."""
    notes = []
    if message.value != message.truth:
        notes.append(f"truth {message.truth:+.2f}")
    if message.status > Status.BOUNDARY:
        notes.append("rejected")
    claim = f"{message.value:+.2f}"
    if notes:
        claim += f"{separator}({', '.join(notes)})"
    return claim


def _decision(transcript: Transcript) -> str:
    """What Bob chose, or would choose now, beside what Alice wants."""
    verb = "chose" if transcript.bob_has_acted else "would choose"
    choice, wish = transcript.choice, transcript.wish
    if transcript.settings.loss != "regret":
        decision = f"Bob {verb} the belief shown"
    elif transcript.settings.bob_utility is None:
        decision = f"Bob {verb} {choice:+.2f}, Alice wants {wish:+.2f}"
    else:
        decision = f"Bob {verb} action {choice:.0f}, Alice wants action {wish:.0f}"
    if transcript.bob_has_acted:
        decision += f"; s was {transcript.situation:+.2f}"
    return decision


def _bars(values: NDArray[np.float64], top: float) -> str:
    """A bar chart in one line of text, in which `top` is the full height."""
    columns = np.array_split(values, min(len(values), _MAX_COLUMNS))
    peaks = np.array([column.max() for column in columns])
    heights = np.rint(peaks / top * (len(_BARS) - 1))
    return "│" + "".join(_BARS[int(height)] for height in heights) + "│"


def text(transcript: Transcript) -> str:
    """The beliefs, the weights and each message's topic, as bars over the situations."""
    beliefs = {"Alice": transcript.alice, "Bob": transcript.bob, "prior": transcript.prior}
    top = max(belief.max() for belief in beliefs.values())
    lines = [_headline(transcript)]
    lines += [f"{name:8}{_bars(belief, top)}" for name, belief in beliefs.items()]
    lines.append(f"{'weights':8}{_bars(transcript.weights, 1.0)}")
    for message in transcript.messages:
        shape = _bars(message.topic + 1, 2.0)  # A topic runs from -1 to 1.
        label = f"said {message.round + 1}"
        lines.append(f"{label:8}{shape} {message.name} = {_claim(message)}")
    lines.append(f"{'s':8} from {transcript.situations[0]:g} to {transcript.situations[-1]:g}")
    return "\n".join([*lines, _decision(transcript)])


def _draw_beliefs(axes: Any, transcript: Transcript) -> None:
    """The three beliefs, with marks for the players' choices and the true situation."""
    situations = transcript.situations
    axes.fill_between(situations, transcript.alice, color=_ALICE, alpha=0.15, linewidth=0)
    axes.plot(situations, transcript.alice, color=_ALICE, label="Alice's belief")
    axes.plot(situations, transcript.bob, color=_BOB, linewidth=2.5, label="Bob's belief")
    axes.plot(situations, transcript.prior, color=_GREY, linestyle=":", label="Bob's prior")
    marks = []
    if transcript.settings.loss == "regret" and transcript.settings.bob_utility is None:
        marks += [
            (transcript.wish, "v", _ALICE, "Alice's wish"),
            (transcript.choice, "D", _BOB, "Bob's action"),
        ]
    if transcript.bob_has_acted:
        marks.append((transcript.situation, "*", "black", "true s"))
    for place, marker, colour, label in marks:
        inside = np.clip(place, situations[0], situations[-1])
        axes.plot(inside, 0, marker, color=colour, label=label, clip_on=False, ms=9, zorder=3)
    axes.set(ylabel="probability", ylim=(0, None), xlim=(situations[0], situations[-1]))
    axes.set_title(_decision(transcript), fontsize=10, loc="left")


def _draw_weights(axes: Any, transcript: Transcript) -> None:
    """How much each situation matters, as a share of the one that matters most."""
    axes.fill_between(
        transcript.situations, transcript.weights, color=_GREY, alpha=0.5, linewidth=0
    )
    axes.set(ylabel="weight", ylim=(0, 1))


def _draw_messages(axes: Any, transcript: Transcript) -> None:
    """The last few messages: each topic as a curve, and its claimed mean as a dashed line."""
    for message, colour in zip(transcript.messages[-_MAX_LISTED:], _TOPIC_COLOURS, strict=False):
        name = message.name if len(message.name) <= 12 else "mixture"
        label = f"{message.round + 1}: {name} = " + _claim(message, "\n")
        axes.plot(transcript.situations, message.topic, color=colour, label=label)
        axes.axhline(message.value, color=colour, linestyle="--", linewidth=1)
    if not transcript.messages:
        axes.text(0.5, 0.5, "nothing heard", ha="center", color=_GREY, transform=axes.transAxes)
    axes.set(ylabel="topic and its\nclaimed mean (dashed)", xlabel="situation s", ylim=(-1.1, 1.1))


def picture(transcript: Transcript) -> NDArray[np.uint8]:
    """The conversation as an RGB image, 560 high and 800 wide. It needs no display."""
    figure = import_extra("matplotlib.figure", "render").Figure(figsize=(8, 5.6), dpi=100)
    canvas = import_extra("matplotlib.backends.backend_agg", "render").FigureCanvasAgg(figure)
    figure.subplots_adjust(left=0.11, right=0.72, bottom=0.09, top=0.88, hspace=0.15)
    figure.suptitle(_headline(transcript), fontsize=11, x=0.11, ha="left")
    beliefs, weights, messages = figure.subplots(3, sharex=True, height_ratios=(4, 1, 3))
    _draw_beliefs(beliefs, transcript)
    _draw_weights(weights, transcript)
    _draw_messages(messages, transcript)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        _, labels = axes.get_legend_handles_labels()
        if labels:
            axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)

    canvas.draw()
    rgba = np.array(canvas.buffer_rgba())
    return rgba[..., :3].copy()


class ConversationRenderer(Renderer):
    """Shows each instance's conversation, or the one that its last step has just ended."""

    def __init__(self, env: SignallingGames) -> None:
        self._conversations = env.conversations
        self._endings: dict[int, Transcript] = {}
        env.conversations.before_next_deal = self._remember_endings

    def _remember_endings(self) -> None:
        """Keep the conversations that have just ended, before the next ones overwrite them.

        Both happen within one step, so Bob's action would otherwise never be shown.
        """
        rows = np.flatnonzero(self._conversations.turns == BETWEEN).tolist()
        self._endings = {row: Transcript(self._conversations, row) for row in rows}

    def follow(self, observations: NDArray[Any], first: Mask, moved: Mask) -> None:
        """Forget the kept conversation of each instance that has begun a new episode."""
        self._endings = {row: ending for row, ending in self._endings.items() if not first[row]}

    def _transcript(self, env: int) -> Transcript:
        """The conversation to show for the instance with the number `env`."""
        return self._endings.get(env) or Transcript(self._conversations, env)

    def text(self, env: int) -> str:
        return text(self._transcript(env))

    def picture(self, env: int) -> NDArray[np.uint8]:
        return picture(self._transcript(env))
