"""The parts of `scripts/leaderboard.py`.

`protocol` says how the standard learners are trained. `scoring` turns a policy into one of the
stored `entries`, and `page` and `pictures` build docs/leaderboard.md from those alone.
"""
