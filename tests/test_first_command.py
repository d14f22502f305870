"""How `scripts/run.py` chooses PyTorch. Every index here is a server of our own."""

import functools
import http.server
import importlib.util
import os
import socket
import sys
import threading
import time
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has two builds")


@pytest.fixture
def run(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location(
        "run", Path(__file__).parents[1] / "scripts/run.py"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "installed"))
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/usual")
        module.CPU_INDEX = f"http://127.0.0.1:{server.server_port}/cpu"
        yield module
        server.shutdown()


def offer(index, *versions):
    (index / "torch").mkdir(parents=True)
    for version in versions:
        with zipfile.ZipFile(index / f"torch/torch-{version}-py3-none-any.whl", "w") as wheel:
            for name, text in {
                "METADATA": f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n",
                "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                "RECORD": "",
            }.items():
                wheel.writestr(f"torch-{version}.dist-info/{name}", text)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("usual", "expected"), [(["2.9+cpu", "2.10+cpu", "2.12"], "2.10+cpu"), (["2.12"], "2.11+cpu")]
)
def test_a_cpu_build_comes_from_pips_sources_or_else_from_pytorch(run, tmp_path, usual, expected):
    offer(tmp_path / "usual", *usual)
    offer(tmp_path / "cpu", "2.11+cpu")
    assert run.install_cpu_torch(sys.executable)
    assert os.listdir(tmp_path / "installed") == [f"torch-{expected}.dist-info"]  # noqa: PTH208


@pytest.mark.heavy
def test_a_silent_index_is_given_up_within_seconds(run, tmp_path):
    offer(tmp_path / "usual", "2.12")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        run.CPU_INDEX, run.PATIENCE = f"http://127.0.0.1:{silent.getsockname()[1]}", 1
        start = time.monotonic()
        assert not run.install_cpu_torch(sys.executable)
    assert time.monotonic() - start < 20


def test_it_installs_once_and_again_for_a_gpu(run, tmp_path, monkeypatch):
    commands = []
    monkeypatch.setattr(run.subprocess, "check_call", lambda words, **_: commands.append(words))
    monkeypatch.setattr(run, "output_of", lambda command: "Name: torch\nVersion: 2.11+cpu\n")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").touch()

    def steps(*arguments):
        commands.clear()
        run.set_up(tmp_path, "train", [], run.asks_for_gpu(arguments))
        return [word for words in commands for word in words if word in ("install", "uninstall")]

    assert [steps(), steps(), steps("--device", "cpu")] == [["install"], [], []]
    assert [steps("--device=cuda:0"), steps("--device", "cuda")] == [["uninstall", "install"], []]


def test_an_old_python_is_refused_first(run, monkeypatch):
    monkeypatch.setattr(run, "set_up", lambda *arguments: pytest.fail("it went on"))
    run.OLDEST_PYTHON = (3, 99)
    with pytest.raises(SystemExit, match=r"needs Python 3\.99 or newer"):
        run.main("train")
