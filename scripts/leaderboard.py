"""Rewrites docs/leaderboard.md, with its pictures and its CSV file."""

import hashlib
import pickle
from pathlib import Path

import tyro

import fishworld
from fishworld.evaluation.benchmarking.leaderboard import check_replaceable, write_leaderboard
from fishworld.evaluation.benchmarking.scores import Benchmark
from fishworld.evaluation.scenarios import SCENARIOS
from fishworld.files import write_atomically

PAGE = Path(__file__).resolve().parent.parent / "docs" / "leaderboard.md"

# For each game, its policies, and the multiple of its scenarios' samples that tells them apart.
GAMES = {
    "Fishworld-v0": ("infotaxis social sweep planner learned-map learned-generalist", 1),
    "FishworldKinds-v0": ("infotaxis social planner discerning", 1),
    "FishworldForage-v0": ("producer scrounger peeker sly learned-forager", 2),
    "FishworldTalk-v0": ("infotaxis planner babbler talker learned-talker learned-chorus", 3),
    "FishworldForageTalk-v0": ("producer scrounger peeker talker liar", 4),
    "FishworldTrust-v0": ("mute producer caller liar sceptic learned-sceptic", 2),
}


def main(scale: float = 1.0, cache: Path | None = None, workers: int | None = None) -> None:
    """Play every policy in every scenario of its game.

    Args:
        scale: multiply every sample by this, for a draft
        cache: a folder that keeps finished scenarios for a later call; empty it when code changes
        workers: how many cores to use
    """
    check_replaceable(PAGE)
    names = dict.fromkeys(name for policies, _ in GAMES.values() for name in policies.split())
    board = Benchmark(tuple(names), {}, seed=0)
    for env, (policies, multiple) in GAMES.items():
        for scenario in (name for name, each in SCENARIOS.items() if each.env == env):
            part = played(policies, scenario, scale * multiple, cache, workers)
            for name in ("points", "scores", "misfits", "references"):
                getattr(board, name).update(getattr(part, name))
    draft = f" --scale {scale:g}" if scale != 1 else ""
    write_leaderboard(PAGE, board, f"python scripts/leaderboard.py{draft}")


def played(policies, scenario, scale, cache, workers):
    key = hashlib.sha256(repr((policies, scale)).encode()).hexdigest()[:12]
    kept = cache and cache / f"{scenario}-{key}.pickle"
    if kept and kept.exists():
        return pickle.loads(kept.read_bytes())
    part = fishworld.benchmark(
        *policies.split(),
        scenario=scenario,
        scale=scale,
        gains=False,
        workers=workers,
        progress=True,
    )
    if part.failures:
        raise SystemExit("\n".join(part.causes(part.failures)))
    if kept:
        cache.mkdir(parents=True, exist_ok=True)
        write_atomically(kept, pickle.dumps(part))
    return part


if __name__ == "__main__":
    tyro.cli(main)
