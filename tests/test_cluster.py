"""--scheduler, against `dask scheduler` and `dask worker` started on the loopback address."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import nnkaggle

distributed = pytest.importorskip("distributed")
QUICK = ["--config", "ghouls.yaml", "--set", "optimizer.max_evaluations=30"]

# Loaded by the workers. It notes each arrival of the data, and holds a fit for as long as the file `hold` is there.
SPY = """
import os, pathlib, time
from nnkaggle.folds import cluster, fit

def arrived(self, state):
    self.__dict__.update(state)
    with open("arrivals", "a") as file:
        file.write("data\\n")

def held(*arguments):
    pathlib.Path("fitting").touch()
    while os.path.exists("hold"):
        time.sleep(0.02)
    return fit.fit(*arguments)

fit.Problem.__setstate__, cluster.fit = arrived, held
"""


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Cluster:
    """Each process has an empty folder of its own, where the competition's relative paths lead nowhere."""

    def __init__(self, root):
        self.root, self.processes, self.started = root, {}, 0
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", "address.json")
        file = self.scheduler / "address.json"
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def start(self, role, *arguments, preload=""):
        self.started += 1
        folder = self.root / f"{role}-{self.started}"
        folder.mkdir()
        (folder / "preload.py").write_text(preload)
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (folder / "log").open("w") as log:
            self.processes[folder] = subprocess.Popen(
                [sys.executable, "-m", "dask", role, *local, "--preload", "preload.py", *arguments],
                cwd=folder,
                stdout=log,
                stderr=log,
                env={**os.environ, "DASK_TEMPORARY_DIRECTORY": str(folder)},
            )
        return folder

    def add_workers(self, count, preload=SPY):
        arguments = [self.address, "--nthreads", "1", "--no-nanny"]
        folders = [self.start("worker", *arguments, preload=preload) for _ in range(count)]
        until(lambda: len(self.client.nthreads()) == len(self.processes) - 1)
        return folders

    def kill(self, folder):
        process = self.processes.pop(folder)
        process.kill()
        process.wait()

    def remove(self, worker):
        self.kill(worker)
        until(lambda: len(self.client.nthreads()) == len(self.processes) - 1)

    def close(self):
        self.client.close()
        for folder in list(self.processes):
            self.kill(folder)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.workers = cluster.add_workers(2)
        yield cluster
    finally:
        cluster.close()


def arrivals(workers):
    files = [worker / "arrivals" for worker in workers]
    return [len(file.read_text().split()) if file.exists() else 0 for file in files]


def when_fitting(worker, action):
    """Do it once the worker is in the middle of a fit."""
    (worker / "hold").touch()
    thread = threading.Thread(target=lambda: (until((worker / "fitting").exists), action()))
    thread.start()
    return thread


@pytest.mark.parametrize("optimizer", ["tnc", "adam"])
def test_the_submission_and_predictions_equal_the_local_ones(cli, classics, cluster, optimizer):
    settings = (
        QUICK if optimizer == "tnc" else [*QUICK[:2], "--set", "optimizer.type=adam", "--set", "optimizer.epochs=2"]
    )
    before = arrivals(cluster.workers)
    cli("train", *settings, "--out", "here", "--jobs", 1)
    cli("train", *settings, "--out", "there", "--scheduler", cluster.address)
    for name in ("submission.csv", "test_predictions.csv", "held_out_predictions.csv"):
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes()
    assert arrivals(cluster.workers) == [count + 1 for count in before]


def test_a_search_equals_the_local_one_and_sends_the_data_once(cli, classics, cluster):
    pytest.importorskip("optuna")
    before = arrivals(cluster.workers)
    here, there = (
        json.loads(cli("tune", *QUICK, "--trials", 11, "--json", *where).stdout)
        for where in (["--jobs", 1], ["--scheduler", cluster.address])
    )
    assert [(t["settings"], t["merits"]) for t in there["trials"]] == [
        (t["settings"], t["merits"]) for t in here["trials"]
    ]
    assert there["rematch"] == here["rematch"]
    assert arrivals(cluster.workers) == [count + 1 for count in before]
    until(lambda: not any(cluster.client.has_what().values()))  # nothing is left behind


def test_a_fit_that_fails_on_a_worker_gives_its_own_error(cli, classics, cluster):
    wild = ["--set", "optimizer.type=gd", "--set", "optimizer.learning_rate=1e9", "--set", "optimizer.epochs=50"]
    assert "diverged" in cli("train", *QUICK[:2], *wild, "--scheduler", cluster.address, status=1).stderr


def test_a_worker_killed_mid_fit_costs_only_time(cli, classics, cluster):
    [doomed] = cluster.add_workers(1)
    killer = when_fitting(doomed, lambda: cluster.remove(doomed))
    cli("train", *QUICK, "--out", "there", "--scheduler", cluster.address)
    killer.join()
    assert doomed not in cluster.processes
    cli("train", *QUICK, "--out", "here", "--jobs", 1)
    assert Path("there/test_predictions.csv").read_bytes() == Path("here/test_predictions.csv").read_bytes()


@pytest.mark.parametrize(
    ("preload", "message"),
    [
        ("import nnkaggle; nnkaggle.__version__ = '0.0.1'", "has nnkaggle 0.0.1"),
        ("import sys; sys.modules['nnkaggle'] = None", "has no nnkaggle"),
    ],
)
def test_a_worker_with_another_version_is_refused(cli, classics, cluster, preload, message):
    [odd] = cluster.add_workers(1, preload)
    try:
        error = cli("train", *QUICK, "--scheduler", cluster.address, status=1).stderr
    finally:
        cluster.remove(odd)
    assert message in error and nnkaggle.__version__ in error and "tcp://127.0.0.1" in error
    assert not Path("runs").exists()


def test_no_worker_then_the_only_worker_replaced_then_the_scheduler_lost(cli, classics, tmp_path, monkeypatch):
    monkeypatch.setattr("nnkaggle.folds.cluster.CONNECT_SECONDS", 2)
    monkeypatch.setattr("nnkaggle.folds.cluster.WORKER_SECONDS", 120)
    cluster = Cluster(tmp_path)
    command = ["train", *QUICK, "--scheduler", cluster.address]
    try:
        assert "has no workers" in cli(*command, status=1).stderr
        workers = cluster.add_workers(1)
        replacer = when_fitting(
            workers[0], lambda: (cluster.remove(workers[0]), workers.extend(cluster.add_workers(1)))
        )
        cli(*command)
        replacer.join()
        assert arrivals(workers) == [1, 1]
        (workers[1] / "fitting").unlink()
        killer = when_fitting(workers[1], lambda: (cluster.client.close(), cluster.kill(cluster.scheduler)))
        assert "Lost the Dask scheduler" in cli(*command, status=1).stderr
        killer.join()
    finally:
        cluster.close()


@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_scheduler_is_one_clear_error(cli, classics, monkeypatch, listening):
    monkeypatch.setattr("nnkaggle.folds.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        if listening:
            reserved.listen()
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        error = cli("train", *QUICK, "--scheduler", address, status=1).stderr
    assert f"Cannot reach a Dask scheduler at '{address}'" in error and "Traceback" not in error


def test_a_missing_extra_gives_the_install_command(cli, classics, monkeypatch):
    monkeypatch.delitem(sys.modules, "nnkaggle.folds.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "nnkaggle[cluster]" in cli("train", *QUICK, "--scheduler", "never-used", status=1).stderr
