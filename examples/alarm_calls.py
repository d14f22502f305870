"""An environment of your own: a shark hunts foragers, and they can raise the alarm.

A call warns the fish within earshot, but it also draws the shark to the caller. The example adds
two scripted fish, which forage like `producer` until they must flee. It then measures how often a
fish calls with the shark in view, once from trajectories and once with `analyse`.

python examples/alarm_calls.py
fishworld watch caller --env examples/alarm_calls.py:FishworldAlarm-v0 --out alarm.gif
fishworld train --env examples/alarm_calls.py:FishworldAlarm-v0 --n-focal 10
"""

from dataclasses import dataclass

import numpy as np

import fishworld
from fishworld import worlds

ENV = "FishworldAlarm-v0"
CALL, SILENCE = range(2)  # The last word is silence.


@dataclass(frozen=True)
class AlarmSettings(worlds.ForageSettings):
    others: object = worlds.co_players("caller")
    penalty: float = fishworld.setting(30.0, "the reward lost by being caught", (0.0, 1000.0))
    earshot: int = fishworld.setting(4, "how many moves away a call is heard", (0, 255))
    lure: float = fishworld.setting(4.0, "how much nearer a caller seems to the shark", (0.0, 1e3))
    shark_speed: float = fishworld.setting(0.8, "the probability that the shark moves", (0.0, 1.0))
    rest: int = fishworld.setting(10, "steps that the shark hides after a catch", (1, 10_000))


# The rules. The shark is a landmark, and it is out of sight while it rests.


def distance(world, start, place):
    down, right = worlds.way_to(world, start, place)
    return abs(down) + abs(right)


def reset(world):
    worlds.forage.reset(world)
    world.state.resting = world.settings.rest


def step(world):
    worlds.forage.step(world)
    if world.state.resting > 0:
        world.state.resting -= 1
    if world.state.resting == 0:
        chase(world)
        catch(world)


def chase(world):
    """The shark swims towards the fish that seems nearest. A caller seems nearer than it is."""
    shark = world.landmarks[0]
    nearest, move = np.inf, worlds.STAY
    for fish in world.school:
        seems = distance(world, shark, fish) - world.settings.lure * (fish.word == CALL)
        if not fish.finished and seems < nearest:
            down, right = worlds.way_to(world, shark, fish)
            nearest, move = seems, worlds.towards(down, right)
    if worlds.random_share(world.state) < world.settings.shark_speed:
        shark.row, shark.column = worlds.ahead(world, shark, move)


def catch(world):
    """The shark catches every fish on or next to its cell, and then rests."""
    for fish in world.school:
        if not fish.finished and distance(world, world.landmarks[0], fish) <= 1:
            fish.caught = True
            world.state.resting = world.settings.rest


def is_done(world, fish):
    return fish.caught


def reward(world, fish):
    return worlds.forage.reward(world, fish) - world.settings.penalty * fish.caught


def observe(world, fish, view):
    """Two compasses show the way to the shark, if it is in view, and to the nearest caller."""
    worlds.forage.observe(world, fish, view)
    shark = world.landmarks[0]
    if world.state.resting == 0 and worlds.senses(world, fish, shark):
        down, right = worlds.way_to(world, fish, shark)
        worlds.show_way(view, world.layout.shark, down, right)

    nearest = world.settings.earshot + 1
    for other in world.school:
        how_far = distance(world, fish, other)
        if other.word == CALL and not other.finished and 0 < how_far < nearest:
            nearest = how_far
            down, right = worlds.way_to(world, fish, other)
            worlds.show_way(view, world.layout.alarm, down, right)


# The scripted fish. Their last argument is what the fish that they call, `producer`, would do.


def silent(memory, beliefs, last_move, view, foraging_move):
    """Flee from the shark, or else from a call, or else forage."""
    for part in (memory.layout.shark, memory.layout.alarm):
        down, right = worlds.shown_way(view, part)
        if down or right:
            return worlds.towards(-down, -right)
    return foraging_move


def caller(memory, beliefs, last_move, view, foraging_move):
    """Move as `silent` does, and call if both the shark and a neighbour are in view."""
    move = silent(memory, beliefs, last_move, view, foraging_move)
    sees_shark = worlds.shown_way(view, memory.layout.shark) != (0, 0)
    has_audience = view[memory.layout.neighbours : memory.layout.last_move].any()
    return worlds.choice(move, CALL if sees_shark and has_audience else SILENCE, 0)


PRODUCER = worlds.FORAGE.scripted["producer"]
ALARM = worlds.variant(
    worlds.FORAGE,
    settings=AlarmSettings,
    landmarks=["shark"],
    world_fields={"resting": np.int32},
    fish_fields={"caught": np.bool_},
    parts=[worlds.Compass("shark"), worlds.Compass("alarm", heard=True)],
    words={"0 to call, or 1 for silence": 2},
    reset=reset,
    step=step,
    is_done=is_done,
    reward=reward,
    observe=observe,
    scripted={
        "caller": worlds.Script(caller, calls=[PRODUCER]),
        "silent": worlds.Script(silent, calls=[PRODUCER]),
    },
)
SIZE, SENSOR_RANGE = 17, 2
fishworld.register(ENV, ALARM, size=SIZE, sensor_range=SENSOR_RANGE, max_steps=100)


# The measurement.


def count_calls(path):
    """At how many steps of an episode the first fish saw the shark, and called as it did."""
    offset = (path.landmarks["shark"] - path.positions[:, 0]) % SIZE
    is_near = (np.minimum(offset, SIZE - offset) <= SENSOR_RANGE).all(axis=1)
    sees_shark = is_near & (path.fields["resting"] == 0) & path.active[:, 0]
    calls = path.said[:, 0, 0] == CALL
    return sees_shark.sum(), (sees_shark & calls).sum()


def report_calls(policy, episodes):
    """Print how often a fish calls with the shark in view, measured in two ways."""
    paths = fishworld.trajectories(policy, env=ENV, episodes=episodes)
    n_sightings, n_calls = np.sum([count_calls(path) for path in paths], axis=0)
    print(f"In {episodes} episodes, {policy} called at {n_calls} of {n_sightings} sightings.")

    analysis = fishworld.analyse(policy, env=ENV, episodes=episodes, words_about="shark")
    words = analysis.words_about["shark"]
    print(f"P(call | shark in view) = {words.speaks_when_shown}")
    print(f"P(call | no shark in view) = {words.speaks_otherwise}")
    print(f"A word tells {words.presence_information} bits about whether the shark is in view.")


if __name__ == "__main__":
    fishworld.check_game(ENV)
    for others in ("silent", "caller"):
        for policy in ("producer", "silent", "caller"):
            result = fishworld.evaluate(policy, env=ENV, others=others, episodes=10_000)
            print(f"Among nine {others} fish, a {policy} fish gets a return of {result}.")
    report_calls("caller", episodes=500)
