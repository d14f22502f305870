"""What users' functions, models and wrapped policies have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from fishworld.policies.agent_env import SKIPS_FRAMES
from fishworld.policies.independence import CopiesInterfereError, fault_of
from fishworld.policies.mapping import PolicyGroup
from fishworld.policies.randomness import generators_near
from fishworld.policies.wrapped import Agent, Wrapper, Wrapping
from fishworld.protocols import Actor, Policy
from fishworld.settings import Settings


class UsersPolicy(Policy):
    """A policy that runs a user's code, perhaps behind a user's wrapper."""

    def __init__(self, name: str, wrapper: Wrapper | None, masked: bool = False) -> None:
        """With `masked`, its actors take the wrapper's action masks after the batch."""
        self.name = name
        self.wrapper = wrapper
        self._masked = masked
        # What has been worked out for the latest settings, which are asked for again and again.
        self._wrapping: Wrapping | None = None
        self._faults: list[str] | None = None

    @abstractmethod
    def start_inside(self, wrapping: Wrapping, n_rows: int, seed: int) -> Actor:
        """As `start`, for an actor that observes and acts in the wrapper's spaces."""

    def copier(self, wrapping: Wrapping) -> Callable[[int], Agent] | None:
        """If each agent needs its own copy of this policy, what makes one from a seed."""
        return None

    def code(self) -> list[object]:
        """The functions and classes that it is made of."""
        layers = self._wrapping.layers if self._wrapping else []
        return [self.wrapper, *map(type, layers)]

    def start(self, settings: Settings, n_rows: int, seed: int) -> Actor:
        if n_rows > 1:
            self.check_copies(settings)
        wrapping = self.wrapping(settings)
        return wrapping.around(self.start_inside(wrapping, n_rows, seed), n_rows, seed)

    def wrapping(self, settings: Settings) -> Wrapping:
        """Its wrapper in environments of these settings."""
        if self._wrapping is None or self._wrapping.settings is not settings:
            self._wrapping = Wrapping(settings, self.wrapper, self._masked)
            self._faults = None
        return self._wrapping

    def check_copies(self, settings: Settings, in_step: bool = True) -> None:
        """Refuse it if copies of it, or of its wrapper, cannot play side by side.

        They are `in_step` if one call steps them all, and then a wrapper cannot skip frames.
        """
        wrapping = self.wrapping(settings)
        if self._faults is None:
            agents: dict[str, Callable[[int], Agent]] = {}
            if wrapping.is_per_agent:
                agents[f"the wrapper of {self.name}"] = wrapping.arbitrary_agent
            if new_copy := self.copier(wrapping):
                agents[f"the policy {self.name}"] = new_copy
            faults = (
                fault_of(name, partial(wrapping.trial, new_agent), module_generators([self]))
                for name, new_agent in agents.items()
            )
            self._faults = [fault for fault in faults if fault]
        if self._faults:
            raise CopiesInterfereError(self._faults[0])
        if in_step and wrapping.skips_frames:
            raise CopiesInterfereError(SKIPS_FRAMES)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_wrapping": None}


class WrappedPolicy(UsersPolicy):
    """A `Policy` behind a wrapper."""

    def __init__(self, policy: Policy, wrapper: Wrapper) -> None:
        super().__init__(policy.name, wrapper)
        self.sampling = policy.sampling
        self._policy = policy

    def start_inside(self, wrapping: Wrapping, n_rows: int, seed: int) -> Actor:
        return self._policy.start(wrapping.settings, n_rows, seed)


def users_policies(policies: Iterable[object]) -> list[UsersPolicy]:
    """Those of these policies, and of their members if they have any, that run users' code."""
    found = []
    for policy in policies:
        if isinstance(policy, UsersPolicy):
            found.append(policy)
        elif isinstance(policy, PolicyGroup):
            found += users_policies(policy.members)
    return found


def module_generators(policies: Iterable[object]) -> list[Any]:
    """The random generators that these policies may take from their modules and classes."""
    return generators_near(part for policy in users_policies(policies) for part in policy.code())
