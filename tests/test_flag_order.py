"""A command means the same wherever its policy stands among the flags."""

import itertools

import pytest

from fishworld.cli import analyse, benchmark, main, watch
from fishworld.cli.options import parse


@pytest.mark.parametrize(
    ("options", "policy", "flags"),
    [
        (analyse.Options, "producer", ["--json", "--portions 50", "--size 11 17", "--seed=3"]),
        (analyse.Options, "greedy", ["--lying", "--rounds 2", "--deterministic"]),
        (analyse.Options, "talker", ["--lying false", "--others talker", "--channel muted"]),
        (watch.Options, "producer", ["--size 9", "--others scrounger", "--out a.gif"]),
    ],
)
def test_a_policy_may_follow_any_flag(options, policy, flags):
    def parsed(place):
        return parse("test", options, " ".join([*flags[:place], policy, *flags[place:]]).split())

    readings = [parsed(place) for place in range(len(flags) + 1)]
    assert readings[0][0].policy == policy
    assert len(readings[0][1]) >= 2
    assert all(first == second for first, second in itertools.pairwise(readings))


def test_flags_may_stand_between_policies_and_take_several_values():
    line = "--json producer --portions 50 scrounger --vary size=9,11 n_fish=2,3"
    options, settings = parse("benchmark", benchmark.Options, line.split())
    assert options.policies == ("producer", "scrounger")
    assert options.vary == (("size=9,11", "n_fish=2,3"),)
    assert settings == {"portions": 50}


def test_the_policy_is_not_a_flag(capsys):
    assert main(["watch", "--policy", "random"]) == 1
    assert "unknown setting or argument --policy" in capsys.readouterr().err
