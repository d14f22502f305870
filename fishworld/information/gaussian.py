"""The paper's worked example (Eqs. 7-15): two peaks, told to a Bob who can hold only one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fishworld import checks
from fishworld.information.arrays import Floats, finite_array


class Gaussian(NamedTuple):
    """A normal distribution, as a belief about the situation s."""

    mean: float
    variance: float

    def density(self, s: ArrayLike) -> Floats:
        """The probability density at `s` (Eqs. 8 and 9)."""
        squares = (finite_array("s", s, min_axes=0) - self.mean) ** 2
        return np.asarray(np.exp(-squares / self.variance / 2) / np.sqrt(2 * np.pi * self.variance))

    def attention(self, slope: float) -> "Gaussian":
        """This belief's attention under the weights exp(slope * s) (Eq. 11)."""
        return Gaussian(self.mean + slope * self.variance, self.variance)


@dataclass(frozen=True)
class GaussianExample:
    """Alice believes in peaks of width `deviation` at ±1, and the weights are exp(slope * s)."""

    slope: float
    deviation: float

    def __post_init__(self) -> None:
        checks.real_number("slope", self.slope, -1e6, 1e6)
        checks.real_number("deviation", self.deviation, 1e-6, 1e6)

    def alice_belief(self, s: ArrayLike) -> Floats:
        """The density of Alice's belief at `s` (Eq. 7)."""
        left, right = self._peaks()
        return (left.density(s) + right.density(s)) / 2

    def alice_attention(self, s: ArrayLike) -> Floats:
        """The density of her attention at `s`: her belief, weighted (Eq. 10)."""
        left, right = (peak.attention(self.slope).density(s) for peak in self._peaks())
        left_share, right_share = self._shares()
        return np.asarray(left_share * left + right_share * right)

    @property
    def attention_optimal(self) -> Gaussian:
        """The belief for Bob that minimises the attention entropy (Eqs. 12 and 13)."""
        between_peaks = 4 * math.prod(self._shares())  # The variance that their distance adds.
        mean = math.tanh(self.slope) - self.slope * between_peaks
        return Gaussian(mean, variance=self.deviation**2 + between_peaks)

    @property
    def weighted_optimal(self) -> Gaussian:
        """The one that minimises the weighted entropy (Eq. 14, and Eq. 15 corrected)."""
        return self.attention_optimal.attention(self.slope)

    def _shares(self) -> Floats:
        """The peaks' shares of the attention. 1 - tanh² is four times their product."""
        return np.exp(-np.logaddexp(0, [2 * self.slope, -2 * self.slope]))

    def _peaks(self) -> tuple[Gaussian, Gaussian]:
        return Gaussian(-1.0, self.deviation**2), Gaussian(1.0, self.deviation**2)
