"""Tasks that report where they ran, or lose their worker. Ray's workers import this module."""

import itertools
import os
import sys
import time

import psutil

CALLS_BEFORE_THE_KILL = 5


def killed_at_first_try(task, log):
    """Run `task`, writing a line `event process` to `log` for each thing that happens to it."""

    def note(event):
        with log.open("a") as file:
            print(event, os.getpid(), file=file)

    def kill_within_our_code(frame, event, _):
        is_ours = event == "call" and frame.f_globals.get("__name__", "").startswith("fishworld.")
        if is_ours and next(calls) == CALLS_BEFORE_THE_KILL:
            note("killed")
            psutil.Process().kill()

    calls, is_first_try = itertools.count(1), not log.exists()
    note("began")
    if is_first_try:
        sys.setprofile(kill_within_our_code)
    outcome = task()
    sys.setprofile(None)
    note("finished")
    return outcome


def always_killed():
    psutil.Process().kill()


def beside_another(task, folder):
    """The node and outcome of `task`, which holds its core until a second task has begun."""
    import ray

    (folder / str(os.getpid())).touch()
    for _ in range(1200):
        if len(list(folder.iterdir())) > 1:
            break
        time.sleep(0.1)
    return ray.get_runtime_context().get_node_id(), task()
