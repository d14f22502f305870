"""A league of foragers, by policy-space response oracles.

Each round trains a response to the table's equilibrium, and adds it to the table.

python examples/league.py
"""

from pathlib import Path

import fishworld

ENV, FOLDER, ROUNDS = "FishworldForage-v0", Path("runs/league"), 3
TRAINING = {"steps": 3_000_000, "checkpoint_steps": 3_000_000}

table = fishworld.payoffs(["producer", "scrounger", "peeker"], env=ENV, out=FOLDER / "table.json")
gains = []
for number in range(ROUNDS + 1):
    equilibrium, name = table.equilibria()[0], f"response-{number}"
    found = fishworld.exploitability(
        equilibrium.mixture, env=ENV, out=FOLDER / name, seed=number, **TRAINING
    )
    print(f"Round {number}: {equilibrium}. {found}", flush=True)
    gains.append(found.gain)
    if number < ROUNDS:  # The last response only tests the league, and does not join it.
        table = table.add(found.response, name=name)

assert gains[0].interval_95[0] > max(gains[-1].interval_95[1], 0)
