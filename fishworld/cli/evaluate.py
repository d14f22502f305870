"""`fishworld evaluate`."""

from dataclasses import dataclass

from fishworld.cli.options import Policy, RayAddress, WorkerCount, parse, resolve_policy
from fishworld.cli.output import print_json, print_table
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.results import Result
from fishworld.grid.settings import WorldSettings


@dataclass(frozen=True)
class Options:
    """Run a fixed list of episodes to their end, and print the policy's mean with its error."""

    policy: Policy
    env: str | None = None
    """an environment's id; by default Fishworld-v0, or the one that a run folder trained in"""
    episodes: int | None = None
    """how many worlds or games; the default gives an error of about 1%"""
    seed: int = 0
    """policies meet the same episodes for the same seed"""
    deterministic: bool = False
    """a trained policy takes its likeliest action, and does not sample"""
    json: bool = False
    """print the whole result as JSON"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, settings = parse(
        "evaluate", Options, arguments, world=WorldSettings, signalling=SignallingSettings
    )
    result = evaluate(
        resolve_policy(options.policy),
        env=options.env,
        episodes=options.episodes,
        seed=options.seed,
        deterministic=options.deterministic,
        workers=options.workers,
        ray=options.ray,
        progress=True,
        **settings,
    )
    if options.json:
        print_json(result.as_json())
    else:
        _print(result)


def _print(result: Result) -> None:
    cells: dict[str, object] = {"policy": result.policy}
    if result.search_times is None:
        cells |= {"return": result, "episodes": f"{result.episodes:,}"}
    else:
        cells |= {
            "search time": result,
            "truncated": f"{100 * result.truncated:.3g}%",
            "worlds": f"{result.episodes:,}",
            "focal fish": f"{result.settings['n_focal']} of {result.settings['n_fish']}",
        }
    if result.actions:
        cells["actions"] = result.actions
    title = f"{result.env}, seed {result.seed}: mean ± standard error"
    print_table(title, list(cells), [list(cells.values())])
