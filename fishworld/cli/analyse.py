"""`fishworld analyse`: print what a policy's moves or messages tell."""

import contextlib
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import tyro

from fishworld.cli.options import Playing, RayAddress, WorkerCount, parse
from fishworld.cli.output import print_json, print_table
from fishworld.errors import BadValueError, UndersampledWarning
from fishworld.evaluation.analyse import analyse
from fishworld.evaluation.plan import Plan
from fishworld.files import new_file


@dataclass(frozen=True, kw_only=True)
class Options(Playing):
    """Measure what a policy's moves or messages tell others, and how its fish swim together."""

    words_about: Annotated[tuple[str, ...], tyro.conf.arg(metavar="PART ...")] = ()
    """also measure what a word tells about these parts of the speaker's observation"""
    save_likelihood: Path | None = None
    """a new .npy file for the policy's likelihood table, which --likelihood reads"""
    json: bool = False
    """print the whole result as JSON, with the trade-off between information and progress"""
    workers: WorkerCount = None
    ray: RayAddress = None


def main(arguments: list[str]) -> None:
    options, settings = parse("analyse", Options, arguments)
    keywords = options.keywords() | settings
    policy = keywords.pop("policy")
    path = options.save_likelihood
    if path and Plan.of(policy, **keywords).settings.game.analysis:
        raise BadValueError(
            "--save-likelihood needs a fish environment; this one's analysis has no table"
        )
    with (
        new_file(path) if path else contextlib.nullcontext() as draft,
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", UndersampledWarning)
        analysis = analyse(
            policy,
            words_about=options.words_about,
            workers=options.workers,
            ray=options.ray,
            progress=True,
            **keywords,
        )
        if draft:
            with draft.open("wb") as file:
                np.save(file, analysis.likelihood())
    if options.json:
        print_json(analysis.as_json())
    else:
        print_table(analysis.title, ["quantity", "value ± standard error", "unit"], analysis.rows())
    for warning in caught:
        print(f"fishworld: warning: {warning.message}", file=sys.stderr)
