"""A league of foragers, by policy-space response oracles (Lanctot and others, 2017).

Each round trains a response to the table's equilibrium, and adds it to the table.

python examples/league.py
"""

from pathlib import Path

import fishworld

ENV, FOLDER, ROUNDS, STEPS = "FishworldForage-v0", Path("runs/league"), 3, 3_000_000

table = fishworld.payoffs(["producer", "scrounger", "peeker"], env=ENV, out=FOLDER / "table.json")
gains = []
for number in range(ROUNDS + 1):
    equilibrium = table.equilibria()[0]
    found = fishworld.exploitability(
        equilibrium.mixture, env=ENV, out=FOLDER / f"response-{number}", steps=STEPS, seed=number
    )
    print(f"After {number} rounds, {equilibrium}. {found}", flush=True)
    gains.append(found.gain)
    if number < ROUNDS:  # The last response is only a test, and does not join.
        table = table.add(found.response, name=f"response-{number}")

table.plot(FOLDER / "shares.png")
assert gains[-1].interval_95[1] < gains[0].interval_95[0]
