"""`fishworld.Mixture`: a mixed strategy, as a policy."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from fishworld import registry
from fishworld.checks import real_number
from fishworld.errors import BadTypeError, BadValueError
from fishworld.policies.mapping import MixtureSampler
from fishworld.policies.named import Named, homes_of, policy, ready_to_play, text_of
from fishworld.protocols import Policy, PolicyLike, ScriptedMix
from fishworld.settings import Settings


def normalised(shares: Mapping[Any, float]) -> dict[Any, float]:
    """The same shares, checked, and scaled to add up to one."""
    if not isinstance(shares, Mapping):
        raise BadTypeError(f"shares must be a dictionary of policies, not {shares!r:.80}")
    checked = {
        member: real_number(f"the share of {getattr(member, 'name', member)}", share, 0, 1e300)
        for member, share in shares.items()
    }
    if not (total := math.fsum(checked.values())):
        raise BadValueError("the shares are all zero; give some policy a share above zero")
    return {member: share / total for member, share in checked.items()}


def _is_thread_safe(member: Policy) -> bool:
    """A trained network is, but a name may stand for a function in a user's environment."""
    name = text_of(member)
    if name is None:
        return member.thread_safe
    scripts = (registry.game(env).scripted[name] for env in homes_of(name))
    return all(getattr(script, "thread_safe", False) for script in scripts)


class Mixture(MixtureSampler):
    """Each agent draws one of these policies for each episode, in these proportions.

    The draw depends on the episode and the agent alone. On the command line, a mixture is written
    as its name is: `producer=40%,scrounger=60%`.
    """

    def __init__(self, shares: Mapping[PolicyLike, float]) -> None:
        members: dict[Policy, float] = {}
        for source, share in normalised(shares).items():
            member = policy(source)
            if not share:
                continue
            parts = member.shares if isinstance(member, Mixture) else {member: 1.0}
            for each, part in parts.items():
                members[each] = members.get(each, 0) + share * part
        super().__init__(members)
        self.name = ",".join(
            f"{member.name}={100 * share:.4g}%" for member, share in self.shares.items()
        )
        self.thread_safe = all(map(_is_thread_safe, self.shares))

    def __repr__(self) -> str:
        return f"Mixture({self.name})"

    def bytes_per_row(self, settings: Settings) -> int:
        return sum(ready_to_play(each, settings).bytes_per_row(settings) for each in self.shares)

    def scripted(self, settings: Settings) -> ScriptedMix | None:
        """Its form for an environment's own kernels, if all its members are scripted there."""
        names = [text_of(member) or "" for member in self.members]
        if all(name in settings.game.scripted for name in names):
            return ScriptedMix(names, self.draw)
        return None


def first_named(policies: Iterable[object]) -> Named | None:
    """The first name or run folder, also within a mixture. It says where they all play."""
    for each in policies:
        for member in each.members if isinstance(each, Mixture) else [each]:
            if isinstance(member, Named):
                return member
    return None


def home_of(policies: Iterable[object]) -> str:
    """The id in which these policies play, unless one is given."""
    first = first_named(policies)
    return first.usual_env if first else registry.DEFAULT_ID
