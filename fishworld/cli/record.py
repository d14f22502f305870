"""`fishworld record`: save a policy's episodes as a Minari dataset."""

from dataclasses import dataclass

from fishworld.cli.options import Playing, parse
from fishworld.evaluation.record import record


@dataclass(frozen=True, kw_only=True)
class Options(Playing):
    """Save the episodes that evaluate plays as a Minari dataset; 1,000 of them by default."""

    dataset: str
    """a new id, such as fishworld/social-v0; MINARI_DATASETS_PATH says where it is kept"""


def main(arguments: list[str]) -> None:
    options, settings = parse("record", Options, arguments)
    dataset = record(dataset=options.dataset, progress=True, **options.keywords(), **settings)
    size = f"{dataset.total_episodes:,} episodes of {dataset.total_steps:,} steps in all"
    print(f"{size} are in {dataset.storage.data_path.parent}")
    print(f"To load them: minari.load_dataset({options.dataset!r})")
