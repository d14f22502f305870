"""`fishworld record`."""

from dataclasses import dataclass

from fishworld.cli.options import Policy, parse, resolve_policy
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.evaluation.record import DEFAULT_EPISODES, record
from fishworld.grid.settings import WorldSettings


@dataclass(frozen=True)
class Options:
    """Save the episodes that evaluate plays as a Minari dataset."""

    policy: Policy
    dataset: str
    """a new id, such as fishworld/social-v0; MINARI_DATASETS_PATH says where it is kept"""
    env: str | None = None
    """an environment's id; by default Fishworld-v0, or the one that a run folder trained in"""
    episodes: int = DEFAULT_EPISODES
    """how many worlds or games; a world gives one episode for each focal fish"""
    seed: int = 0
    """policies meet the same episodes for the same seed"""
    deterministic: bool = False
    """a trained policy takes its likeliest action, and does not sample"""


def main(arguments: list[str]) -> None:
    options, settings = parse(
        "record", Options, arguments, world=WorldSettings, signalling=SignallingSettings
    )
    dataset = record(
        resolve_policy(options.policy),
        options.dataset,
        env=options.env,
        episodes=options.episodes,
        seed=options.seed,
        deterministic=options.deterministic,
        progress=True,
        **settings,
    )
    size = f"{dataset.total_episodes:,} episodes of {dataset.total_steps:,} steps in all"
    print(f"{size} are in {dataset.storage.data_path.parent}")
    print(f"To load them: minari.load_dataset({options.dataset!r})")
