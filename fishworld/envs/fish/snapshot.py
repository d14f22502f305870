"""Snapshots: the whole state of each instance of a fish environment, as one row of bytes.

All that an episode changes lies in the arrays of `FishEnv.storage`, random streams and the scripted
fish's memories included. A row holds one instance's share of those arrays, end to end:

    fingerprint (8 bytes) | the arrays | the agents' infos | padding | checksum (8 bytes)

Kernels index with these values unchecked, so a row is restored only if its fingerprint shows that
it comes from the same rules and settings, and its checksum that it is intact.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld import __version__
from fishworld.digests import rules_digest
from fishworld.envs.background import WithBackground
from fishworld.envs.fish.env import FishEnv
from fishworld.envs.threaded import Threaded
from fishworld.errors import BadTypeError, BadValueError
from fishworld.kernels.compiler import kernel
from fishworld.kernels.streams import branch
from fishworld.protocols import BatchedEnv

Rows = NDArray[np.uint8]
"""[instance, byte]"""
_Path = tuple[int, ...]

_WORD = 8
"""The bytes in a fingerprint, in a checksum, and in each unit that the checksum adds up."""


class _Section(NamedTuple):
    """Where one array goes in a row."""

    path: _Path
    """The way to the array through a batch's nested tuples."""
    columns: slice
    pointers: NDArray[np.intp]
    """The section's bytes that say where in its batch an instance lies, and so must not move."""


class SnapshotFormat:
    """Copies instances to rows and back, for batches of any size with the same settings.

    It needs no list of the arrays. It makes a batch of one instance and a batch of two, and takes
    the arrays that grow. The rest are constants and scratch space.
    """

    def __init__(self, env: BatchedEnv) -> None:
        settings = _fish_batches(env)[0].settings
        self._env_id = settings.env
        single, pair = FishEnv(settings, 1), FishEnv(settings, 2)
        single_infos = single.new_timestep().infos
        storage_of_one = single.storage, single_infos
        storage_of_two = pair.storage, pair.new_timestep().infos

        # The version counts, because another release may give the same bytes another meaning.
        origin = __version__, settings.env, rules_digest(settings), settings.as_keywords()
        identity = hashlib.sha256(repr(origin).encode())
        self._sections: list[_Section] = []
        start = _WORD
        for path in _paths_to_arrays(storage_of_one):
            of_one = _array_at(storage_of_one, path)
            of_two = _array_at(storage_of_two, path)
            if of_two.nbytes > of_one.nbytes:
                assert len(of_two) == 2 * len(of_one), "an array is not laid out by instance"
                columns = slice(start, start + of_one.nbytes)
                self._sections.append(_Section(path, columns, _pointer_bytes(of_two)))
                identity.update(repr((of_one.dtype.descr, of_one.shape)).encode())
                identity.update(_as_rows(of_one, 1).tobytes())
                start = columns.stop
        self._fingerprint = np.frombuffer(identity.digest(), np.uint64)[0]

        padding = -start % _WORD
        self.n_bytes = start + padding + _WORD
        self.unused = self.take(single, single_infos)[0]
        """The row of an instance that has never been reset."""

    def take(self, env: BatchedEnv, infos: NDArray[Any]) -> Rows:
        """A new row for each instance.

        `infos` is that part of the last `Timestep`. It is state too, because an agent that has
        finished keeps its last info.
        """
        rows = np.zeros((env.n_envs, self.n_bytes), np.uint8)
        for live, stored, pointers in self._pair_up(env, infos, rows):
            stored[...] = live
            stored[:, pointers] = 0
        words = rows.view(np.uint64)
        words[:, 0] = self._fingerprint
        words[:, -1] = _checksums(words)
        return rows

    def restore(self, rows: ArrayLike, env: BatchedEnv, infos: NDArray[Any]) -> None:
        """Overwrite each instance and its `infos` with a row. If one is refused, none changes."""
        checked = self._checked(rows, env.n_envs)
        for live, stored, pointers in self._pair_up(env, infos, checked):
            own_pointers = live[:, pointers]
            live[...] = stored
            live[:, pointers] = own_pointers

    def _pair_up(
        self, env: BatchedEnv, infos: NDArray[Any], rows: Rows
    ) -> Iterator[tuple[Rows, Rows, NDArray[np.intp]]]:
        """For each section: views of its array and of its place in `rows`, and its pointers."""
        infos_by_instance = infos.reshape(env.n_envs, env.n_agents)
        first = 0
        for batch in _fish_batches(env):
            instances = slice(first, first + batch.n_envs)
            storage = batch.storage, infos_by_instance[instances]
            for section in self._sections:
                live = _as_rows(_array_at(storage, section.path), batch.n_envs)
                yield live, rows[instances, section.columns], section.pointers
            first = instances.stop

    def _checked(self, given: ArrayLike, n_instances: int) -> Rows:
        """`given` as an array, once every row is known to be an intact one of these settings."""
        rows = np.asarray(given)
        if rows.dtype != np.uint8:
            raise BadTypeError(f"snapshots are arrays of uint8, not of {rows.dtype}")
        if rows.ndim != 2 or len(rows) != n_instances:
            raise BadValueError(
                f"restore needs one row for each of the {n_instances:,} instances, in shape "
                f"{(n_instances, self.n_bytes)}, not {rows.shape}"
            )
        if rows.shape[1] != self.n_bytes:
            raise BadValueError(
                f"a snapshot of {self._env_id} with these settings has {self.n_bytes:,} bytes, not "
                f"{rows.shape[1]:,}: these rows were taken with other settings, or cut short"
            )
        rows = np.ascontiguousarray(rows)
        words = rows.view(np.uint64)
        is_damaged = words[:, -1] != _checksums(words)
        if is_damaged.any():
            raise BadValueError(
                f"row {is_damaged.argmax()} is no intact snapshot: its checksum does not match. "
                "Rows can be copied and reordered, but not edited"
            )
        is_foreign = words[:, 0] != self._fingerprint
        if is_foreign.any():
            raise BadValueError(
                f"row {is_foreign.argmax()} is no snapshot of {self._env_id} with these settings: "
                "it was taken with other settings, other rules or another version of Fishworld"
            )
        return rows


def _fish_batches(env: BatchedEnv) -> Sequence[FishEnv]:
    """The batches that hold `env`'s instances, one for each thread. Others are refused."""
    if isinstance(env, WithBackground):
        raise BadValueError(
            "a snapshot cannot hold the memory of co-players that run in Python, as functions, "
            "mixtures and trained policies do; name scripted fish as others, or make all fish focal"
        )
    batches = env.shares if isinstance(env, Threaded) else [env]
    fish_batches = [batch for batch in batches if isinstance(batch, FishEnv)]
    if not fish_batches:
        raise BadValueError(f"only fish environments have snapshots, not {env.settings.env}")
    return fish_batches


def _paths_to_arrays(nested: object, path: _Path = ()) -> Iterator[_Path]:
    """For each array in some nested tuples, the index to take at each level to reach it."""
    if isinstance(nested, np.ndarray):
        yield path
    elif isinstance(nested, tuple):
        for index, part in enumerate(nested):
            yield from _paths_to_arrays(part, (*path, index))


def _array_at(nested: Any, path: _Path) -> NDArray[Any]:
    for index in path:
        nested = nested[index]
    array: NDArray[Any] = nested
    return array


def _as_rows(array: NDArray[Any], n_instances: int) -> Rows:
    """A view of a contiguous array's bytes."""
    return np.frombuffer(array, np.uint8).reshape(n_instances, -1)


def _pointer_bytes(of_two: NDArray[Any]) -> NDArray[np.intp]:
    """Which of an instance's bytes point into its batch, given the array of two new instances.

    A scripted fish's record holds the number of its row among all the batch's beliefs, for example.
    Such fields are the only ones in which new instances differ.
    """
    first, second = of_two.reshape(2, -1)
    is_pointer = np.zeros((len(first), of_two.itemsize), np.bool_)
    for name, (kind, offset, *_) in (of_two.dtype.fields or {}).items():
        if first[name].tobytes() != second[name].tobytes():
            is_pointer[:, offset : offset + kind.itemsize] = True
    return np.flatnonzero(is_pointer)


def _checksums(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A hash of each row, but for its last word."""
    sums = np.empty(len(words), np.uint64)
    _fill_checksums(words, sums)
    return sums


@kernel
def _fill_checksums(words: NDArray[np.uint64], sums: NDArray[np.uint64]) -> None:
    for row in range(words.shape[0]):
        total = np.uint64(0)
        for column in range(words.shape[1] - 1):
            total += branch(words[row, column], column)
        sums[row] = total
