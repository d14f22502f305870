"""Teams of independent learners in one environment.

The teams take turns to learn a batch, each in its own instances, among its current rivals.
"""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fishworld.baselines.learned.run_folder import COPIES, RunFolder, team_folders
from fishworld.envs.background import WithBackground
from fishworld.envs.making import make_env
from fishworld.errors import BadValueError
from fishworld.evaluation.results import Result
from fishworld.policies.mapping import PolicyMapping
from fishworld.protocols import BatchedEnv, Mask, Policy, PolicyLike
from fishworld.training.co_learners import CoLearner
from fishworld.training.job import Job, Learners, Score
from fishworld.training.learner import Tensors


class TeamsJob(Job):
    """For any environment. The teams fill its agent slots in order."""

    def check(self) -> None:
        if self.n_agents == 1:
            raise BadValueError(
                f"teams need several agents that are alike, but {self.settings.env} has one here"
            )
        sizes = list(self.sizes.values())
        if sum(sizes) != self.n_agents:
            raise BadValueError(
                f"teams {sizes} add up to {sum(sizes)}, but {self.settings.env} has "
                f"{self.n_agents} agents for them to move"
            )
        if self.training.joint:
            raise BadValueError("give teams or joint, not both")
        if self.training.informing and min(sizes) == 1:
            raise BadValueError("informing rewards the fish of one team, so each needs two or more")
        super().check()

    @property
    def sizes(self) -> dict[str, int]:
        teams = self.training.teams or ()
        return dict(zip(team_folders(len(teams)), teams, strict=True))

    @property
    def roles(self) -> Sequence[str]:
        return list(self.sizes)

    def slots(self, team: str) -> slice:
        first = sum(self.sizes[each] for each in itertools.takewhile(team.__ne__, self.sizes))
        return slice(first, first + self.sizes[team])

    def steps_in(self, batches: Sequence[int]) -> int:
        """Each team has the whole budget, so that it learns as much as a lone learner."""
        return min(batches)

    def settings_among(self, team: str, policies: Mapping[str, PolicyLike]) -> Any:
        """The settings of a team's own run folder."""
        return self.settings

    def rivals(self, team: str, policies: Mapping[str, PolicyLike]) -> dict[PolicyLike, int]:
        return {policies[each]: size for each, size in self.sizes.items() if each != team}

    def _co_learners(self, learners: Learners) -> dict[str, Policy]:
        return {team: CoLearner(self, learners, team) for team in self.roles}

    def new_env(self, role: str, learners: Learners, n_envs: int) -> BatchedEnv:
        env = make_env(self.settings, n_envs, live=True)
        env.background = list(self.rivals(role, self._co_learners(learners)).items())
        return _AmongRivals(env, self.slots(role).start)

    def n_learning(self, role: str) -> int:
        return self.sizes[role]

    def results(self, policies: Mapping[str, Policy], score: Score) -> dict[str, Result]:
        slots = np.repeat(range(len(self.sizes)), list(self.sizes.values()))
        whole = score(PolicyMapping([policies[team] for team in self.roles], slots))
        return {
            team: dataclasses.replace(whole, policy=team, scores=whole.scores[:, self.slots(team)])
            for team in self.roles
        }

    def _policies(self, actors: Mapping[str, Tensors]) -> dict[str, Policy]:
        policies: dict[str, Policy] = {}
        for team, weights in actors.items():
            policies[team] = self.player(weights, self.settings)
            policies[team].name = team
        return policies

    def validate(self, actors: Mapping[str, Tensors]) -> Result:
        teams = self.results(self._policies(actors), self.validation)
        scores = np.hstack([each.scores for each in teams.values()])
        truncated = sum(teams[team].truncated * n for team, n in self.sizes.items()) / self.n_agents
        first = teams[self.roles[0]]
        return dataclasses.replace(first, scores=scores, truncated=truncated, groups=teams)

    def trials(self, runs: Mapping[str, Path], score: Score) -> dict[str, dict[str, Result]]:
        name, results = self.settings.game.agent_name, {}
        for seed, path in runs.items():
            actors = {team: RunFolder.open(path / team).read_tensors(name) for team in self.roles}
            results[seed] = self.results(self._policies(actors), score)
        return {team: {seed: results[seed][team] for seed in runs} for team in self.roles}

    def publish(self, run: RunFolder, actors: Mapping[str, Tensors]) -> None:
        """Each team gets a run folder, which holds a copy of each rival that its settings name."""
        name = self.settings.game.agent_name
        for team in self.roles:
            path = (run.path / team).resolve()
            copies = {each: str(path / COPIES / each) for each in self.roles}
            among_copies = self.settings_among(team, copies)
            own = self.folder_for(run, path, among_copies, teams=None)
            for each in self.roles:
                if copies[each] in among_copies.policies():
                    copy = dataclasses.replace(own, path=Path(copies[each]))
                    copy.publish({name: actors[each]}, home=path)
            own.publish({name: actors[team]})


class FishTeamsJob(TeamsJob):
    """Settings can say who the other fish are, so each team is focal in its own instances."""

    def settings_among(self, team: str, policies: Mapping[str, PolicyLike]) -> Any:
        rest = {policy: count for policy, count in self.settings.mix if count}
        others = self.rivals(team, policies) | rest
        return self.settings.replace(n_focal=self.sizes[team], others=others)

    def settings_of(self, role: str, learners: Learners) -> Any:
        return self.settings_among(role, self._co_learners(learners))

    def new_env(self, role: str, learners: Learners, n_envs: int) -> BatchedEnv:
        return make_env(self.settings_of(role, learners), n_envs, live=True)

    def results(self, policies: Mapping[str, Policy], score: Score) -> dict[str, Result]:
        settings = {team: self.settings_among(team, policies) for team in self.roles}
        return {
            team: score(policies[team], n_focal=own.n_focal, others=own.others)
            for team, own in settings.items()
        }


class _AmongRivals(WithBackground):
    def running(self) -> Mask:
        """A team has nothing to learn from what its rivals do once it has finished."""
        return self.active().any(axis=1)  # type: ignore[return-value]
