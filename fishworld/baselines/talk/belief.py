"""The talk belief: where the food may be, given the cells that a fish has sensed and what it heard.

A message has a *topic*, which is one of 25 blocks around the speaker, and a *value*, which is a
byte for the speaker's probability that the food is in that block.

The environment, the wrappers and the scripted fish all keep the belief with these functions, so
they agree exactly. Unlike the social belief, it does not slide as the fish moves, and it has a
running total in place of a sum of 1. Most updates then touch only one block.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.observation import (
    BLANK,
    MAX_COUNT,
    Observation,
    locate,
    next_nonzero,
    sensed_food,
)
from fishworld.grid.torus import (
    COLUMN_STEP,
    NO_MOVE,
    ROW_STEP,
    Torus,
    sensed_side,
    strip_offset,
    wrap,
)
from fishworld.kernels.compiler import as_int, helper, inline, merged, prefetch, vectorised
from fishworld.kernels.streams import Record

BLOCKS_ACROSS = 5
N_TOPICS = BLOCKS_ACROSS**2
OWN_SQUARE = N_TOPICS // 2
SILENCE = N_TOPICS
N_VOICES = 3
TRUTH, DENIAL, BOAST = range(N_VOICES)
"""The voices: a speaker sends its true value, or 0, or 255."""

RECORD = np.dtype(
    [
        ("total", np.float64),  # The sum of the cells, or 0 before the first observation.
        ("row", np.uint16),  # Where the fish is among the cells.
        ("column", np.uint16),
        ("has_sensed_food", np.uint8),
        ("topic", np.uint8),  # The message of the fish that holds this belief.
        ("value", np.uint8),
    ],
    align=True,
)

_SENSED = np.float32(-0.0)
"""A cell that the fish has sensed. Its sign tells it from one that only hearsay rules out."""
_FLOOR = np.float32(1e-20)
"""A possible cell must not underflow to impossible."""
_MOST_DRIFT = 1e3
"""A total that has grown or shrunk by this factor is summed afresh, before rounding matters."""


class TalkBeliefs(NamedTuple):
    """The talk beliefs of many fish."""

    records: NDArray[Any]
    cells: NDArray[np.float32]
    """[fish, cell]"""


class TalkBelief(NamedTuple):
    """One fish's part of `TalkBeliefs`."""

    torus: Torus
    record: Record
    cells: NDArray[np.float32]


def new_talk_beliefs(torus: Torus, count: int) -> TalkBeliefs:
    cells = np.zeros((count, torus.rows * torus.columns), np.float32)
    return TalkBeliefs(np.zeros(count, RECORD), cells)


@merged
def belief_of(torus: Torus, beliefs: TalkBeliefs, who: int) -> TalkBelief:
    return TalkBelief(torus, beliefs.records[np.uint64(who)], beliefs.cells[np.uint64(who)])


@inline
def block_offset(torus: Torus, topic: int) -> tuple[int, int]:
    """How far down and right of the speaker a topic's centre lies."""
    row, column = divmod(np.uint32(topic), np.uint32(BLOCKS_ACROSS))
    side, middle = sensed_side(torus), BLOCKS_ACROSS // 2
    return (as_int(row) - middle) * side, (as_int(column) - middle) * side


@inline
def flat_share(torus: Torus) -> float:
    """The share of one block in a flat belief."""
    return sensed_side(torus) * sensed_side(torus) / (torus.rows * torus.columns)


@inline
def as_byte(inside: float, outside: float) -> int:
    """A message's value: 255 x the square root of a block's share. Only certainty is 0 or 255."""
    byte = int(MAX_COUNT * math.sqrt(inside / (inside + outside)) + 0.5)
    lowest = as_int(inside > 0)
    highest = MAX_COUNT - as_int(outside > 0)
    return min(max(byte, lowest), highest)


@inline
def flat_byte(torus: Torus) -> int:
    """The value that a fish with a flat belief would send."""
    return as_byte(flat_share(torus), 1 - flat_share(torus))


@inline
def _corner(belief: TalkBelief, down: int, right: int) -> tuple[int, int]:
    """The first row and column of the block that is centred at this offset from the fish."""
    rows, columns, sensor_range = belief.torus
    # Whole laps keep the numbers positive, and the remainder of unsigned ones is quicker.
    top = np.uint32(belief.record.row + down - sensor_range + BLOCKS_ACROSS * rows)
    left = np.uint32(belief.record.column + right - sensor_range + BLOCKS_ACROSS * columns)
    return as_int(top % np.uint32(rows)), as_int(left % np.uint32(columns))


@inline
def _cell(torus: Torus, row: int, column: int) -> np.uint64:
    return np.uint64(wrap(row, torus.rows) * torus.columns + wrap(column, torus.columns))


@inline
def prefetch_block(belief: TalkBelief, down: int, right: int) -> None:
    """Start to bring a block into the processor's cache."""
    top, left = _corner(belief, down, right)
    side = sensed_side(belief.torus)
    for row in range(side):
        prefetch(belief.cells, _cell(belief.torus, top + row, left))
        prefetch(belief.cells, _cell(belief.torus, top + row, left + side - 1))


@inline
def mass_in(belief: TalkBelief, down: int, right: int) -> float:
    """The mass of the block that is centred at this offset."""
    top, left = _corner(belief, down, right)
    side = sensed_side(belief.torus)
    mass = 0.0
    for row in range(side):
        in_row = 0.0
        for column in range(side):
            in_row += belief.cells[_cell(belief.torus, top + row, left + column)]
        mass += in_row
    return mass


@inline
def _is_sensed(mass: float) -> bool:
    return math.copysign(1, mass) < 0


@helper
def has_sensed_block(belief: TalkBelief, down: int, right: int) -> bool:
    """Whether the fish has itself sensed that the whole of a block is empty."""
    top, left = _corner(belief, down, right)
    side = sensed_side(belief.torus)
    for row in range(side):
        for column in range(side):
            if not _is_sensed(belief.cells[_cell(belief.torus, top + row, left + column)]):
                return False
    return True


@helper
def _multiply_block(belief: TalkBelief, down: int, right: int, factor: float) -> None:
    """Multiply the possible cells of a block by a factor.

    A factor of -1 hides the block from the functions on positive cells, and a second undoes that.
    """
    top, left = _corner(belief, down, right)
    side = sensed_side(belief.torus)
    least = _FLOOR if factor > 0 else np.float32(-np.inf)
    for row in range(side):
        for column in range(side):
            cell = _cell(belief.torus, top + row, left + column)
            mass = belief.cells[cell]
            belief.cells[cell] = max(np.float32(mass * factor), least) if mass else mass


@vectorised
def _positive_mass(cells: NDArray[np.float32]) -> float:
    mass: Any = 0.0
    for cell in range(len(cells)):
        mass += cells[cell] if cells[cell] > 0 else np.float32(0)
    return float(mass)


@helper
def _rule_out_positive(cells: NDArray[np.float32]) -> None:
    for cell in range(len(cells)):
        cells[cell] = np.float32(0) if cells[cell] > 0 else cells[cell]


@helper
def masses(belief: TalkBelief, down: int, right: int) -> tuple[float, float]:
    """The mass inside a block, and outside it. Each is 0 only if no cell there is possible."""
    inside = mass_in(belief, down, right)
    outside = belief.record.total - inside
    # The difference may be mere rounding, unless one cell holds all.
    if outside < belief.record.total * 1e-4 and not belief.record.has_sensed_food:
        _multiply_block(belief, down, right, -1.0)
        outside = _positive_mass(belief.cells)
        _multiply_block(belief, down, right, -1.0)
    return inside, outside


@helper
def normalise(belief: TalkBelief) -> None:
    """Scale to a sum of 1. A belief that has died out restarts from the unsensed cells."""
    cells = belief.cells
    if _positive_mass(cells) == 0:
        for cell in range(len(cells)):
            cells[cell] = _SENSED if _is_sensed(cells[cell]) else 1
        if _positive_mass(cells) == 0:  # Only made-up observations can have sensed them all.
            cells[:] = 1
        belief.record.has_sensed_food = False
    scale = np.float32(1 / _positive_mass(cells))
    for cell in range(len(cells)):
        cells[cell] = max(cells[cell] * scale, _FLOOR) if cells[cell] > 0 else cells[cell]
    belief.record.total = _positive_mass(cells)


@inline
def _limit_drift(belief: TalkBelief) -> None:
    if not 1 / _MOST_DRIFT < belief.record.total < _MOST_DRIFT:
        normalise(belief)


@inline
def _rule_out(belief: TalkBelief, down: int, right: int) -> None:
    cell = _cell(belief.torus, belief.record.row + down, belief.record.column + right)
    belief.record.total -= belief.cells[cell]
    belief.cells[cell] = _SENSED


@helper
def rule_out_square(belief: TalkBelief) -> None:
    """Mark the whole of the fish's own square as sensed."""
    torus, record, cells = belief
    side = sensed_side(torus)
    top = record.row - torus.sensor_range
    left = record.column - torus.sensor_range
    mass = record.total  # Kept in a register, where the record's would wait for every store.
    for row in range(side):
        for column in range(side):
            cell = _cell(torus, top + row, left + column)
            mass -= cells[cell]
            cells[cell] = _SENSED
    record.total = mass


@helper
def sense(belief: TalkBelief, move: int, senses_food: bool, down: int, right: int) -> None:
    """Follow a move, and take in the square, with the food at this offset if it is sensed.

    NO_MOVE starts from a flat belief, and BLANK stands for a stay.
    """
    torus, record, cells = belief
    if move == NO_MOVE:
        cells[:] = np.float32(1 / len(cells))
        record.total = len(cells) * np.float64(cells[0])
        record.has_sensed_food = False
        record.row = torus.rows // 2
        record.column = torus.columns // 2
        record.topic = SILENCE
        rule_out_square(belief)
    elif move != BLANK:
        for along in range(-torus.sensor_range, torus.sensor_range + 1):
            strip_down, strip_right = strip_offset(torus, move, along)
            _rule_out(belief, strip_down, strip_right)
        record.row = wrap(record.row + ROW_STEP[move], torus.rows)
        record.column = wrap(record.column + COLUMN_STEP[move], torus.columns)
    if senses_food:
        _rule_out(belief, down, right)
        if record.total or not record.has_sensed_food:
            _rule_out_positive(cells)
        cells[_cell(torus, record.row + down, record.column + right)] = 1
        record.total = 1.0
        record.has_sensed_food = True
    _limit_drift(belief)


@inline
def sense_view(belief: TalkBelief, move: int, view: Observation) -> None:
    """`sense`, from an observation."""
    senses_food, down, right = sensed_food(belief.torus, view)
    sense(belief, move, senses_food, down, right)


@inline
def value_of(belief: TalkBelief, topic: int) -> int:
    """The value of a true message on this topic."""
    down, right = block_offset(belief.torus, topic)
    inside, outside = masses(belief, down, right)
    return as_byte(inside, outside)


@helper
def set_share(belief: TalkBelief, down: int, right: int, share: float, if_news: bool) -> None:
    """Give a block this share, and change nothing else: the maximum-entropy update (Eqs. 19-21).

    With `if_news`, only if that share is farther from flat than the block's own.
    """
    if belief.record.has_sensed_food:
        return
    inside, outside = masses(belief, down, right)
    if inside == 0 or outside == 0:
        return
    flat = flat_byte(belief.torus)
    if if_news and abs(as_byte(share, 1 - share) - flat) <= abs(as_byte(inside, outside) - flat):
        return
    if share < 1:
        _multiply_block(belief, down, right, share / inside * outside / (1 - share))
        belief.record.total = outside + mass_in(belief, down, right)
    else:  # Certainty: rule out everything outside the block.
        _multiply_block(belief, down, right, -1.0)
        _rule_out_positive(belief.cells)
        _multiply_block(belief, down, right, -1.0)
        belief.record.total = inside
    _limit_drift(belief)


@inline
def share_meant(torus: Torus, value: int, trust: float, doubt: float) -> float:
    """The share that a listener takes a value to mean, at least `doubt` away from certainty."""
    share = trust * (value / MAX_COUNT) ** 2 + (1 - trust) * flat_share(torus)
    return min(max(share, doubt), 1 - doubt)


@inline
def listen(belief: TalkBelief, heard: Observation, trust: float, doubt: float) -> None:
    """Apply each message in turn. `heard` begins with the planes of topics and of values."""
    torus = belief.torus
    area = sensed_side(torus) * sensed_side(torus)
    cell = next_nonzero(heard, 0, area)
    while cell < area:
        if heard[cell] <= N_TOPICS:
            _, down, right = locate(torus, cell)
            block_down, block_right = block_offset(torus, as_int(heard[cell]) - 1)
            share = share_meant(torus, as_int(heard[area + cell]), trust, doubt)
            set_share(belief, down + block_down, right + block_right, share, True)
        cell = next_nonzero(heard, cell + 1, area)


@helper
def write_centred(belief: TalkBelief, out: NDArray[np.float32], width: int) -> None:
    """Write the probabilities in rows of `width`, with the fish at `(rows // 2, columns // 2)`."""
    rows, columns, _ = belief.torus
    scale = np.float32(1 / belief.record.total)
    shift = wrap(belief.record.column - columns // 2, columns)
    if width > columns:
        out[: rows * width] = 0
    for row in range(rows):
        source = wrap(belief.record.row + row - rows // 2, rows) * columns
        target = row * width
        # The row is copied in two runs: up to the edge of the torus, and from there on.
        edge = columns - shift
        column = 0
        for start, stop in ((source + shift, edge), (source - edge, columns)):
            while column < stop:  # A `for` loop would be vectorised, which is slower for so few.
                mass = belief.cells[np.uint64(start + column)]
                out[np.uint64(target + column)] = abs(mass) * scale
                column += 1
