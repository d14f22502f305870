"""Allocating scripted fish's memories, and the tables that they consult."""

import functools
import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines import tables
from fishworld.baselines.belief import Beliefs, padded_width
from fishworld.baselines.decide import Needs, Script, Scripts, decisions_per_call
from fishworld.baselines.memory import (
    NO_BELIEF,
    POLICY_RECORD,
    PolicyStates,
    sensed_windows,
    words_in_row,
    wrapped_positions,
)
from fishworld.baselines.search.likelihood import (
    PROGRESS,
    count_infotaxis_moves,
    likelihood_from_counts,
    pool_symmetries,
)
from fishworld.baselines.search.planner_tables import (
    fill_discerning_tables,
    fill_planner_tables,
    habits,
)
from fishworld.baselines.search.scripted import SCRIPTS
from fishworld.baselines.search.talkers import new_talk_memory
from fishworld.baselines.tables import OffsetMap
from fishworld.checks import fits_in_memory
from fishworld.errors import DoesNotFitError
from fishworld.grid.observation import observation_length
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import N_MOVES, Torus, new_torus
from fishworld.kernels.interpreter import never_interpreted
from fishworld.kernels.streams import FITTING, streams_for


def torus_of(settings: WorldSettings) -> Torus:
    return new_torus(settings.shape, settings.sensor_range)


def _talks(table: Sequence[Script]) -> bool:
    return any(script.needs >= Needs.TALK for script in table)


def _n_beliefs(script: Script) -> int:
    return script.n_beliefs * (script.needs >= Needs.BELIEF or script.n_notes is not None)


def _n_notes(settings: WorldSettings, fish: Sequence[Script]) -> int:
    counts = (script.n_notes or 0 for script in {*fish})
    return max((count(settings) if callable(count) else count for count in counts), default=0)


def _map_shape(torus: Torus, fish: Sequence[Script]) -> tuple[int, int]:
    return words_in_row(torus), torus.rows * any(script.needs >= Needs.MAP for script in fish)


def bytes_for_memories(settings: WorldSettings, fish: Sequence[Script], table: Scripts) -> int:
    torus = torus_of(settings)
    for_memory = POLICY_RECORD.itemsize + 4 * math.prod(_map_shape(torus, fish))
    for_belief = 4 * torus.rows * padded_width(torus) + observation_length(torus.sensor_range)
    for_belief += 2 * _n_notes(settings, fish)
    n_beliefs = sum(map(_n_beliefs, fish)) * (3 if _talks(table) else 1)
    return len(fish) * for_memory + n_beliefs * for_belief


def new_memories(
    settings: WorldSettings,
    fish: Sequence[Script],
    copies: int,
    table: Scripts = (),
    *,
    with_tables: bool = True,
) -> tuple[PolicyStates, Beliefs | None]:
    """The memories of `copies` groups of fish, for the `decider` of a table that holds them all.

    There are beliefs if any of them observes.
    """
    n_memories, torus, present = copies * len(fish), torus_of(settings), dict.fromkeys(fish)
    table = table or tuple(present)
    layout = layout_of(settings)
    for script in present:
        if script.reads not in layout.starts:
            raise DoesNotFitError(f"this fish needs a world whose observations have {script.reads}")
        if script.check:
            script.check(settings)
    n_bytes = copies * bytes_for_memories(settings, fish, table)
    fits_in_memory(f"the memories of {n_memories:,} fish", n_bytes)
    records = np.zeros(n_memories, POLICY_RECORD)
    records["policy"] = np.tile([table.index(script) for script in fish], copies)
    needs = np.array([script.needs for script in table], np.uint8)[records["policy"]]
    records["has_map"], records["observes"] = needs >= Needs.MAP, needs >= Needs.OBSERVATION
    parts = [layout.get(script.reads, slice(0, 0)) for script in table]
    ends = np.array([(part.start, part.stop) for part in parts], np.int32).reshape(-1, 2)
    records["start"], records["stop"] = ends[records["policy"]].T
    n_rows = np.array([*map(_n_beliefs, table)], np.int64)[records["policy"]]
    records["belief"] = np.where(n_rows, n_rows.cumsum() - n_rows, NO_BELIEF)
    seen = np.zeros((n_memories, *_map_shape(torus, fish)), np.uint32)
    memories = PolicyStates(torus, records, seen, sensed_windows(torus), wrapped_positions(torus))
    if not records["observes"].any():
        return memories, None
    n_believers, n_cells = int(n_rows.sum()), torus.rows * padded_width(torus)
    return memories, Beliefs(
        cells=np.zeros((n_believers, n_cells), np.float32),
        scratch=np.zeros(n_cells, np.float32),
        last_seen=np.zeros((n_believers, observation_length(torus.sensor_range)), np.uint8),
        notes=np.zeros((n_believers, _n_notes(settings, fish)), np.int16),
        tables=_tables(settings, [script.tables for script in present if with_tables]),
        habits=habits(settings),
        talk=new_talk_memory(torus, n_believers) if _talks(table) else None,
    )


@functools.lru_cache(maxsize=16)
@never_interpreted
def infotaxis_likelihood(torus: Torus) -> OffsetMap:
    """The table that social fish use by default, fitted on demand with a fixed seed."""
    alone = WorldSettings((torus.rows, torus.columns), torus.sensor_range, n_fish=1)
    memories, _ = new_memories(alone, [SCRIPTS["infotaxis"]], 1)
    memories.records["stream"] = streams_for(FITTING, 0, 0, 1)
    counts = np.zeros((N_MOVES, torus.rows, torus.columns), np.int64)
    progress, budget = np.zeros(1, PROGRESS), decisions_per_call(torus, None, 1)
    while not count_infotaxis_moves(memories, counts, progress, budget):
        pass
    likelihood = likelihood_from_counts(torus, pool_symmetries(counts))
    likelihood.flags.writeable = False
    return likelihood


def _tables(settings: WorldSettings, whose: Collection[str | None]) -> NDArray[np.float32]:
    torus = torus_of(settings)
    discerns = "discerning" in whose
    plans = discerns or "planner" in whose
    n_tables = tables.AGREEMENT + 1 if discerns else tables.N_TABLES if plans else N_MOVES
    result = np.zeros((n_tables, tables.table_length(torus)), np.float32)
    if "social" in whose:
        given = settings.likelihood
        likelihood = infotaxis_likelihood(torus) if given is None else given
        # Scaled to a mean near 1, so that a product of many does not drift towards underflow.
        scaled = tables.around_neighbour(torus, N_MOVES * likelihood)
        result[tables.SOCIAL_MOVE : tables.SOCIAL_MOVE + N_MOVES] = scaled
    if plans:
        fill_planner_tables(torus, settings, habits(settings).trust, result)
    if discerns:
        fill_discerning_tables(torus, settings, result)
    return result
