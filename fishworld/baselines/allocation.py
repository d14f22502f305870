"""Allocating the memories of scripted fish, and the constants that their scripts consult.

Each `Script` declares what it needs, so nothing here knows any particular fish.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import SCRIPT_RECORD, Beliefs, padded_width
from fishworld.baselines.decide import Needs, Script, Scripts, with_called
from fishworld.baselines.memory import (
    NO_BELIEF,
    POLICY_RECORD,
    PolicyStates,
    sensed_windows,
    words_in_row,
    wrapped_positions,
)
from fishworld.baselines.tables import table_length
from fishworld.checks import fits_in_memory
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.grid.layout import Layout
from fishworld.grid.observation import observation_length
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import Torus, new_torus


def torus_of(settings: GridSettings) -> Torus:
    return new_torus(settings.shape, settings.sensor_range)


def new_memories(
    settings: GridSettings, fish: Sequence[Script], copies: int, table: Scripts = ()
) -> tuple[PolicyStates, Beliefs | None]:
    """The memories of `copies` groups of these fish, one group after another.

    They are for the `decider` of a `table` that holds all their scripts, and by default just those.
    There are beliefs only if some fish observes.
    """
    torus = torus_of(settings)
    table = table or tuple(dict.fromkeys(fish))
    for script in _in_use(fish):
        _check_fits(script, settings)
    n_memories = copies * len(fish)
    n_bytes = copies * bytes_for_memories(settings, fish, table)
    fits_in_memory(f"the memories of {n_memories:,} fish", n_bytes)

    scripts = _script_records(layout_of(settings), table)
    code_of = {script: table.index(script) for script in set(fish)}
    codes = np.tile(np.array([code_of[script] for script in fish], np.int64), copies)
    memories = PolicyStates(
        torus=torus,
        records=_new_records(table, scripts, codes),
        seen=np.zeros((n_memories, *_seen_shape(torus, fish)), np.uint32),
        windows=sensed_windows(torus),
        wrapped=wrapped_positions(torus),
        layout=_layout_record(settings, table),
    )
    if not memories.records["observes"].any():
        return memories, None
    n_rows = copies * sum(script.n_rows for script in fish)
    return memories, _new_beliefs(settings, _in_use(fish), n_rows, table, scripts)


def bytes_for_memories(settings: GridSettings, fish: Sequence[Script], table: Scripts) -> int:
    """The memory that one group of these fish takes."""
    torus, in_use = torus_of(settings), _in_use(fish)
    per_fish = POLICY_RECORD.itemsize + 4 * math.prod(_seen_shape(torus, fish))
    n_cells, n_entries, n_notes = _row_lengths(settings, in_use)
    per_row = 4 * n_cells + n_entries + 2 * n_notes
    if make_more := _more_memory(in_use):
        per_row += _n_bytes(make_more(torus, 1)) - _n_bytes(make_more(torus, 0))
    return len(fish) * per_fish + per_row * sum(script.n_rows for script in fish)


def _in_use(fish: Sequence[Script]) -> list[Script]:
    """The scripts that these fish run, including those that they call."""
    return with_called(list(dict.fromkeys(fish)))


def _check_fits(script: Script, settings: GridSettings) -> None:
    if script.reads is not None and script.reads not in layout_of(settings).starts:
        raise DoesNotFitError(
            f"this fish needs an environment whose observations have {script.reads}"
        )
    if script.check:
        script.check(settings)


def _script_records(layout: Layout, table: Scripts) -> NDArray[Any]:
    """`Beliefs.scripts`, except for where each script's tables are."""
    scripts = with_called(table)
    records = np.zeros(len(scripts), SCRIPT_RECORD)
    first_call = len(table)
    for record, script in zip(records, scripts, strict=True):
        if script.reads is not None and script.reads in layout:
            record["start"] = layout[script.reads].start
            record["stop"] = layout[script.reads].stop
        record["first_call"] = first_call
        first_call += len(script.calls)
    return records


def _new_records(table: Scripts, scripts: NDArray[Any], codes: NDArray[np.int64]) -> NDArray[Any]:
    """A `POLICY_RECORD` for each fish, given its script's place in the table."""
    needs = np.array([script.needs for script in table], np.int64)[codes]
    n_rows = np.array([script.n_rows for script in table], np.int64)[codes]
    records = np.zeros(len(codes), POLICY_RECORD)
    records["policy"] = codes
    records["has_map"] = needs >= Needs.MAP
    records["observes"] = needs >= Needs.OBSERVATION
    records["start"] = scripts["start"][codes]
    records["stop"] = scripts["stop"][codes]
    records["belief"] = np.where(n_rows, n_rows.cumsum() - n_rows, NO_BELIEF)
    return records


def _seen_shape(torus: Torus, fish: Sequence[Script]) -> tuple[int, int]:
    """The shape of each fish's part of `PolicyStates.seen`, which is empty if none has a map."""
    has_maps = any(script.needs >= Needs.MAP for script in fish)
    return words_in_row(torus), torus.rows if has_maps else 0


def _layout_record(settings: GridSettings, table: Scripts) -> NDArray[Any]:
    """`PolicyStates.layout`.

    Each new set of names has scripts compiled again, so an environment's own parts are left out
    if no script of the table may read them.
    """
    may_read_more = any(script.reads is not None for script in with_called(table))
    layout = layout_of(settings) if may_read_more else Layout(settings.sensor_range)
    fields = [(name, np.int64) for name in layout.starts]
    return np.array([tuple(layout.starts.values())], np.dtype(fields, align=True))


def _row_lengths(settings: GridSettings, in_use: Sequence[Script]) -> tuple[int, int, int]:
    """The lengths of a row of `Beliefs.cells`, of `last_seen` and of `notes`."""
    counts = [script.n_notes or 0 for script in in_use]
    n_notes = max((count(settings) if callable(count) else count for count in counts), default=0)
    if all(script.needs < Needs.BELIEF for script in in_use):
        return 0, 0, n_notes
    torus = torus_of(settings)
    return torus.rows * padded_width(torus), observation_length(torus.sensor_range), n_notes


def _more_memory(scripts: Sequence[Script]) -> Callable[[Torus, int], Any] | None:
    """The one function that makes `Beliefs.more` for these scripts, if any of them has one."""
    makers = {script.more_memory for script in scripts if script.more_memory}
    if len(makers) > 1:
        raise BadValueError("the scripts of one environment must all have the same more_memory")
    return makers.pop() if makers else None


def _n_bytes(arrays: Any) -> int:
    """The size of an array, or of nested tuples of them."""
    return sum(map(_n_bytes, arrays)) if isinstance(arrays, tuple) else int(arrays.nbytes)


def _new_beliefs(
    settings: GridSettings,
    in_use: Sequence[Script],
    n_rows: int,
    table: Scripts,
    scripts: NDArray[Any],
) -> Beliefs:
    torus = torus_of(settings)
    n_cells, n_entries, n_notes = _row_lengths(settings, in_use)
    # The whole table is compiled, so `more` has its type even if no fish here uses it.
    make_more = _more_memory(with_called(table))
    n_more_rows = n_rows if _more_memory(in_use) else 0
    tables, first_tables = _stacked_tables(settings, in_use)
    scripts["first_table"] = [first_tables.get(each.tables, 0) for each in with_called(table)]
    return Beliefs(
        cells=np.zeros((n_rows, n_cells), np.float32),
        last_seen=np.zeros((n_rows, n_entries), np.uint8),
        notes=np.zeros((n_rows, n_notes), np.int16),
        more=make_more(torus, n_more_rows) if make_more else None,
        scratch=np.zeros(torus.rows * padded_width(torus), np.float32),
        scripts=scripts,
        parameters=_parameters(settings, in_use, table),
        tables=tables,
    )


def _stacked_tables(
    settings: GridSettings, in_use: Sequence[Script]
) -> tuple[NDArray[np.float32], dict[Any, int]]:
    """`Beliefs.tables`, and the first row of those that each function has made."""
    tables = np.zeros((0, table_length(torus_of(settings))), np.float32)
    first_rows = {}
    for make in dict.fromkeys(script.tables for script in in_use if script.tables):
        first_rows[make] = len(tables)
        tables = np.concatenate([tables, make(settings)], dtype=np.float32)
    return tables, first_rows


def _parameters(
    settings: GridSettings, in_use: Sequence[Script], table: Scripts
) -> NDArray[np.float64]:
    """`Beliefs.parameters`. Those of scripts that no fish runs are zeros."""
    numbers = [
        script.parameters(settings) if script.parameters and script in in_use else ()
        for script in with_called(table)
    ]
    parameters = np.zeros((len(numbers), max(map(len, numbers))))
    for row, own in zip(parameters, numbers, strict=True):
        row[: len(own)] = own
    return parameters
