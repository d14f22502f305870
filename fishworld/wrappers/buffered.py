"""A view for observations that come one by one, where gathering them would cost a step's time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fishworld.wrappers.views import View, Viewed


class Buffered:
    """A view with a row for each of `agents`, fed through fixed buffers."""

    def __init__(self, view: View, agents: Sequence[Any]) -> None:
        self.view, self.rows = view, {agent: row for row, agent in enumerate(agents)}
        self._seen = np.zeros((len(agents), view.length), np.uint8)
        # A memoryview takes only its own type and length, so copying is also the check.
        self._slots = [row.data for row in self._seen]
        self._shown, self._shown_rows = tuple(agents), np.arange(len(agents))
        self._write, self._results = view.bound_to(self._seen, self._shown_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Buffered, (self.view, list(self.rows))

    def one(self, observation: Any) -> Viewed:
        """For the only agent."""
        try:
            self._slots[0][:] = observation
        except (TypeError, ValueError):
            self._seen[:] = self.view.checked([observation], 1)
        self._write()
        return self._results[0]()

    def each(self, observations: Mapping[str, Any]) -> dict[str, Viewed]:
        if (agents := tuple(observations)) != self._shown:
            self._shown_rows[: len(agents)] = [self.rows[agent] for agent in agents]
            self._shown_rows[len(agents) :] = -1
            self._shown = agents
        slots, results, viewed = self._slots, self._results, {}
        try:
            for index, agent in enumerate(agents):
                slots[index][:] = observations[agent]
        except (TypeError, ValueError):
            self._seen[: len(agents)] = self.view.checked([*observations.values()], len(agents))
        self._write()
        for index, agent in enumerate(agents):
            viewed[agent] = results[index]()
        return viewed
