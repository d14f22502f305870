"""Set up a virtual environment if need be, then train or test in it.

usage: run.py train|test|test-heavy|test-agilerl|test-benchmarl|test-jaxmarl [arguments]

The arguments go to train.py or to pytest.
"""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OLDEST_PYTHON = (3, 11)
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
INSTALL = ("install", "--quiet", "--no-compile")
"""Python compiles the few modules that are imported. To compile them all takes a minute."""
PATIENCE = 4
"""Seconds for which PyTorch's index may stay silent."""

SIDE_BY_SIDE = ("--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal")
WITH_AGILERL = (
    "tests/ecosystem/test_examples.py",
    "tests/interfaces/test_flat_actions.py",
    "tests/interfaces/test_pettingzoo.py",
    "tests/interfaces/test_wrappers.py",
)

# Each task's folder, extras and pinned packages, and what it runs.
TASKS = {
    "train": (".venv", "train", [], [str(ROOT / "train.py")]),
    "test": (".venv", "dev", [], ["-m", "pytest", *SIDE_BY_SIDE]),
    "test-heavy": (
        ".venv-heavy",
        "dev,ecosystem",
        ["gymnasium==1.2.2"],  # The oldest that we support.
        ["-m", "pytest", "-m", "not (agilerl or benchmarl or jaxmarl)"],
    ),
    "test-agilerl": (
        ".venv-agilerl",
        "train",
        ["agilerl", "pettingzoo==1.25.0", "pytest"],  # The oldest PettingZoo that we support.
        ["-m", "pytest", "-m", "not (heavy or benchmarl)", *WITH_AGILERL],
    ),
    "test-benchmarl": (
        ".venv-benchmarl",
        "plot",
        ["benchmarl", "pytest"],
        ["-m", "pytest", "-m", "benchmarl", "tests/ecosystem/test_examples.py"],
    ),
    "test-jaxmarl": (
        ".venv-jaxmarl",
        "jax",
        ["jaxmarl>=0.2", "jaxnasium[algs]", "pytest"],
        ["-m", "pytest", "-m", "jaxmarl", "tests/ecosystem/test_jaxmarl.py"],
    ),
}
WITHOUT_TORCH = ("jax",)
"""The extras of the environments in which nothing needs PyTorch."""


def say(message):
    print(message, file=sys.stderr, flush=True)


def pip(python, *arguments):
    return [str(python), "-m", "pip", "--disable-pip-version-check", *arguments]


def output_of(command, timeout=None):
    try:
        return subprocess.run(command, capture_output=True, timeout=timeout).stdout.decode("latin1")
    except subprocess.TimeoutExpired:
        return ""


def install_cpu_torch(python):
    """From where pip is configured to look, or else from PyTorch. Returns whether it could."""
    own_index = ["--index-url", CPU_INDEX, "--retries=0", f"--timeout={PATIENCE}"]
    for source, options, timeout in (
        ("pip's own sources", [], None),
        (CPU_INDEX, own_index, 3 * PATIENCE),
    ):
        listing = output_of(pip(python, "index", "versions", "torch", *options), timeout)
        newest = re.search(r"[\d.]+\+cpu\b", listing)
        if newest:
            say(f"Installing PyTorch {newest[0]} from {source}.")
            # What PyTorch needs comes later, from pip's own sources. A download may be slow.
            wanted = [f"torch=={newest[0]}", "--no-deps", *options[:2]]
            if not subprocess.call(pip(python, *INSTALL, *wanted), stdout=sys.stderr):
                return True
    return False


def choose_torch(python, gpu):
    """On Linux the ordinary build brings gigabytes of CUDA libraries. Elsewhere it has none."""
    installed = re.search(r"^Version: (\S+)", output_of(pip(python, "show", "torch")), re.M)
    if gpu and installed and installed[1].endswith("+cpu"):
        say("Removing PyTorch's CPU build, since a GPU is asked for.")
        subprocess.check_call(pip(python, "uninstall", "--quiet", "--yes", "torch"))
    elif installed or sys.platform != "linux" or (not gpu and install_cpu_torch(python)):
        return
    reason = "A GPU is asked for" if gpu else "No CPU build of PyTorch is within reach"
    say(f"{reason}, so the ordinary build is next. It takes about 6 GB.")


def set_up(folder, extras, pinned, gpu):
    """Returns the environment's Python. Once it is set up, this needs no network."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    wanted = repr((ROOT, (ROOT / "pyproject.toml").read_bytes(), extras, pinned, gpu))
    done = folder / f".set-up-{hashlib.sha256(wanted.encode()).hexdigest()[:12]}"
    if not (done.exists() and python.exists()):
        say(f"Setting up {folder}. This takes a few minutes, once.")
        subprocess.check_call([sys.executable, "-m", "venv", str(folder)])
        if extras not in WITHOUT_TORCH:
            choose_torch(python, gpu)
        say(f"Installing Fishworld and what it needs for: {extras}.")
        install = pip(python, *INSTALL, "--editable", f".[{extras}]", *pinned)
        subprocess.check_call(install, cwd=ROOT, stdout=sys.stderr)
        done.touch()
    return python


def asks_for_gpu(arguments):
    devices = re.findall(r"--device[ =](\S+)", " ".join(arguments))
    return bool(devices) and devices[-1] != "cpu"


def main(task=None, *arguments):
    if sys.version_info < OLDEST_PYTHON:
        needed, found = ".".join(map(str, OLDEST_PYTHON)), sys.version.split()[0]
        sys.exit(f"Fishworld needs Python {needed} or newer, but {sys.executable} is {found}.")
    if task not in TASKS:
        sys.exit(__doc__)
    folder, extras, pinned, program = TASKS[task]
    try:
        python = set_up(ROOT / folder, extras, pinned, asks_for_gpu(arguments))
        if task != "train":
            os.chdir(ROOT)
        command = [str(python), *program, *arguments]
        if os.name != "nt":  # On Windows, the shell would not wait for the new program.
            os.execv(python, command)
        sys.exit(subprocess.call(command))
    except subprocess.CalledProcessError:
        sys.exit("Setting up failed, for the reason above. Run this again once it is fixed.")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main(*sys.argv[1:])
