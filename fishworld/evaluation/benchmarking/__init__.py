"""`fishworld.benchmark`: several policies in several scenarios, all on the same episodes.

`run` plays them, in the scenarios that `points` lists and under the `controls` that measure gains.
It fills one table of per-episode scores, which `scores.Benchmark` holds. Everything else is a view
of that table: the `overall` scores, the `rows` for files, the printed `tables` and the `plot`.
"""
