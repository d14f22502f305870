"""What an evaluation returns."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Estimate(NamedTuple):
    """A mean over independent samples."""

    mean: float
    stderr: float
    count: int  # type: ignore[assignment]

    @classmethod
    def of(cls, samples: ArrayLike) -> "Estimate":
        values = np.asarray(samples, np.float64)
        spread = values.std(ddof=1) if len(values) > 1 else math.nan
        return cls(float(values.mean()), float(spread / math.sqrt(len(values))), len(values))

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval, from Student's t."""
        from scipy.special import stdtrit  # Slow to import, and most evaluations do not need it.

        return float(stdtrit(self.count - 1, 0.975)) * self.stderr

    def __str__(self) -> str:
        return with_error(self.mean, self.stderr)


def with_error(mean: float, error: float) -> str:
    """Two significant digits of the error, and as many places of the mean."""
    if not math.isfinite(error):
        return f"{mean:.4g} ± ?"
    places = min(max(1 - math.floor(math.log10(error)), 0), 6) if error else 2
    return f"{mean:.{places}f} ± {error:.{places}f}"


def json_number(value: float) -> float | None:
    return value if math.isfinite(value) else None


@dataclasses.dataclass(frozen=True)
class Result:
    """A policy's mean search time in Fishworld, or its mean return in a signalling game."""

    policy: str
    env: str
    settings: dict[str, Any] = dataclasses.field(repr=False)
    seed: int
    episodes: int
    actions: str | None
    """For a trained policy, "sampled" or "deterministic"."""
    mean: float
    """A lower bound if any search was truncated."""
    stderr: float
    """Over worlds, since the fish of one world are not independent."""
    truncated: float = 0.0
    """The share of searches that `max_steps` cut short."""
    search_times: NDArray[np.int64] | None = dataclasses.field(default=None, repr=False)
    """[world, focal fish]"""
    returns: NDArray[np.float64] | None = dataclasses.field(default=None, repr=False)
    """[episode], in a signalling game."""

    @property
    def samples(self) -> NDArray[np.float64]:
        """The independent values whose mean is `mean`: one for each world or episode."""
        if self.search_times is None:
            return np.asarray(self.returns)
        return self.search_times.mean(axis=1)  # type: ignore[no-any-return]

    def __str__(self) -> str:
        return ("≥ " if self.truncated else "") + with_error(self.mean, self.stderr)

    def as_json(self) -> dict[str, Any]:
        values = {**vars(self), "stderr": json_number(self.stderr)}
        return {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in values.items()
            if value is not None or name == "stderr"
        }
