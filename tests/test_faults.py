"""Kills, Ctrl-C, full disks, races, closed pipes and hostile text: one run survives whole, and nothing else is lost."""

import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import made_up
import pandas as pd
import pytest

import nnkaggle
from nnkaggle.errors import OutputError
from nnkaggle.outputs import run_folder, swap

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and links")
NAMES = run_folder.FILES
DISK_CALLS = ("mkdir", "replace", "link", "symlink", "unlink", "rmdir", "fsync")


def write_set(label):
    with swap.swapping(Path("run"), NAMES) as draft:
        for name in NAMES:
            (draft / name).write_text(label)


def labels():
    return [Path("run", name).read_text() if Path("run", name).exists() else None for name in NAMES]


def break_at(step, patch, fault, links=True):
    """Calls `fault` in place of the step-th change to the disk."""
    count = itertools.count()

    def counted(name, real):
        def call(*arguments, **options):
            if next(count) == step:
                fault()
            if name == "symlink" and not links:
                raise OSError(errno.EPERM, "This file system has no links")
            return real(*arguments, **options)

        return call

    for name in DISK_CALLS:
        patch.setattr(os, name, counted(name, getattr(os, name)))


class Killed(BaseException):
    pass


def disk_full():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def ctrl_c():
    raise KeyboardInterrupt


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("earlier", ["old", None])
@pytest.mark.parametrize("how", ["killed", "disk full", "ctrl-c"])
def test_a_swap_broken_at_any_step_leaves_one_whole_set(how, earlier, links, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)  # slow, and only a power cut would miss it
    outcomes = set()
    for step in itertools.count():
        shutil.rmtree("run", ignore_errors=True)
        Path("run").mkdir()
        Path("run/notes.txt").write_text("mine")
        if earlier:
            write_set(earlier)
        with pytest.MonkeyPatch.context() as patch:
            struck = []

            def die():
                raise Killed

            def fault(patch=patch, struck=struck):
                struck.append(True)
                if how == "killed":  # a dead process changes nothing more, not even to tidy up
                    for name in DISK_CALLS:
                        patch.setattr(os, name, lambda *_, **__: die())
                {"killed": die, "disk full": disk_full, "ctrl-c": ctrl_c}[how]()

            break_at(step, patch, fault, links)
            try:
                write_set("new")
            except Killed, OutputError, KeyboardInterrupt:
                assert struck
        found = labels()
        # Without links the set may be mixed until the next command, but then it has no submission.
        assert len(set(found)) == 1 or (not links and found[-1] is None), step
        with swap.holding(Path("run"), NAMES):
            assert len(set(labels())) == 1, step
        assert set(os.listdir("run")) <= {"notes.txt", *NAMES} and Path("run/notes.txt").read_text() == "mine"
        assert not any(path.is_symlink() for path in Path("run").iterdir())
        outcomes.add(labels()[0])
        if not struck:
            break
    assert outcomes == {earlier, "new"} and step > 10


def assert_whole(folder="run"):
    submitted = Path(folder, "submission.csv").read_bytes()
    assert nnkaggle.evaluate(weights=folder).score == json.loads(Path(folder, "scores.json").read_text())["score"]
    assert nnkaggle.predict_to(weights=folder).read_bytes() == submitted
    assert sorted(os.listdir(folder)) == sorted(NAMES)


@pytest.fixture
def trained():
    """A run in run/, and my.yaml to train another over it. Returns the run's files."""
    made_up.competition()
    shutil.copy(made_up.train("auc").folder / "config.yaml", "my.yaml")
    return made_up.contents("run")


RETRAIN = ("train", "--config", "my.yaml", "--out", "run", "--set", "seed=1")


@pytest.mark.parametrize("renames", [3, len(NAMES) + 2])
def test_a_train_that_is_really_killed_mid_swap_needs_no_clean_up(trained, renames):
    kill = (
        "import itertools, os, sys; from nnkaggle.cli import run; count = itertools.count(); sys.addaudithook("
        f"lambda event, to: event == 'os.rename' and 'run' in to[1][:3] and next(count) == {renames} "
        "and os.kill(os.getpid(), 9)); run()"
    )
    assert subprocess.run([sys.executable, "-c", kill, *RETRAIN]).returncode == -signal.SIGKILL
    assert (made_up.contents("run") == trained) == (renames < len(NAMES))
    assert_whole()


def test_ctrl_c_stops_the_workers_and_leaves_the_earlier_run(trained):
    endless = ["--set", "optimizer.type=gd", "--set", "optimizer.epochs=1000000000", "--jobs", "2"]
    terminal, theirs = os.openpty()
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job would ignore Ctrl-C
    with (
        made_up.process(*RETRAIN, *endless, stderr=theirs, preexec_fn=heed) as process,
        open(terminal, "rb", 0) as screen,
    ):
        os.close(theirs)
        try:
            shown = b""
            while b"Training [" not in shown:  # progress shows on a terminal
                shown += screen.read(1000)
            process.send_signal(signal.SIGINT)
            while b"Interrupted" not in shown:
                shown += screen.read(1000)
            assert process.wait(60) == 130 and b"Traceback" not in shown
        finally:
            process.kill()
    assert made_up.contents("run") == trained


@pytest.mark.parametrize("command", [RETRAIN, ("predict",)])
def test_a_disk_that_fills_up_mid_file_gives_one_line_and_loses_nothing(trained, command):
    import resource

    process = made_up.process(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    _, errors = process.communicate()
    assert process.returncode == 1 and errors.splitlines()[-1].startswith("Error: Cannot write run")
    assert made_up.contents("run") == trained and sorted(os.listdir("run")) == sorted(NAMES)


def test_a_folder_that_cannot_be_written_is_refused_before_the_fit(cli, trained, monkeypatch):
    monkeypatch.setattr("nnkaggle.workflow.train._fit", None)
    for out in ("my.yaml", "my.yaml/run"):
        assert "my.yaml is not a folder" in cli("train", "--config", "my.yaml", "--out", out, status=1).stderr
    assert "Cannot write my.yaml/out.csv" in cli("predict", "--output", "my.yaml/out.csv", status=1).stderr
    assert "not a plain file" in cli("predict", "--output", "data", status=1).stderr
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions would not stop root
    assert "not a folder that you can write to" in cli(*RETRAIN, status=1).stderr


def test_racing_trains_and_readers_see_only_whole_runs(trained):
    stop = threading.Event()

    def read():
        while not stop.is_set():
            nnkaggle.predict_to(weights="run")
            nnkaggle.evaluate(weights="run")
            time.sleep(0.005)

    with ThreadPoolExecutor(4) as pool:
        reader = pool.submit(read)
        try:
            scores = list(pool.map(lambda seed: made_up.train("auc", {"seed": seed}).score, range(6)))
        finally:
            stop.set()
        reader.result()
    assert nnkaggle.evaluate().score in scores
    assert_whole()


def test_out_leaves_a_folders_other_files(cli, trained):
    before = made_up.contents("data")
    for _ in range(2):
        cli("train", "--config", "my.yaml", "--out", "data")
    assert before.items() <= made_up.contents("data").items()


@pytest.mark.parametrize("name", NAMES)
def test_out_refuses_to_replace_a_users_file_that_has_one_of_our_names(cli, trained, name):
    Path(name).write_text("mine")
    assert f"{name} is not from an nnkaggle run" in cli("train", "--config", "my.yaml", "--out", ".", status=1).stderr
    assert Path(name).read_text() == "mine"


def test_train_does_not_replace_the_config_that_it_reads(cli, trained):
    assert "must be kept" in cli("train", "--config", "run/config.yaml", "--out", "run", status=1).stderr


@pytest.mark.parametrize(
    ("command", "status"), [(("predict", "--output", "-"), 0), (("evaluate", "--require", "1"), 3), (RETRAIN, 0)]
)
def test_a_closed_pipe_is_quiet_and_changes_neither_the_work_nor_the_status(trained, command, status):
    ours, theirs = os.pipe()
    os.close(ours)
    training = command == RETRAIN
    more = ["--set", "optimizer.type=gd"] * training  # which gives a notice, before the fit
    process = made_up.process(*command, *more, stdout=theirs, **{"stderr": theirs} if training else {})
    os.close(theirs)
    _, errors = process.communicate()
    assert process.returncode == status and "pipe" not in (errors or "").lower()
    assert (made_up.contents("run") != trained) == training


HOSTILE = ["\x1b]0;title\x07\x1b[2J", '=HYPERLINK("a","b")', "two\nlines", "\u202egnp", "../up"]


def test_users_text_is_exact_in_the_submission_and_inert_elsewhere(cli):
    def change(rows):
        names = dict(zip(["ant", "bee", "cat", "dog"], HOSTILE, strict=False))
        return rows.assign(id="@r" + rows.id.astype(str), y=rows.y.map(names), colour=HOSTILE * 80)

    _, test = made_up.competition("classes", change=change)
    Path("a\x1b[31m\nb.yaml").write_text(json.dumps(made_up.config()))
    results = [
        cli("train", "--config", "a\x1b[31m\nb.yaml"),
        cli("evaluate"),
        cli("evaluate", "--json"),
        cli("predict"),
    ]
    shown = "".join(result.output for result in results)
    assert all(line.isprintable() for line in shown.split("\n")) and "two\nlines" not in shown and "a\\x1b" in shown
    (folder,) = Path("runs").iterdir()
    submitted = pd.read_csv(folder / "submission.csv")
    assert list(submitted.id) == list(test.id) and set(submitted.y) == set(HOSTILE[:4])
    for name in (run_folder.HELD_OUT, run_folder.TEST):
        blend = pd.read_csv(folder / name)
        assert not any(cell.startswith(("=", "@")) for cell in [*blend, *blend.id])


def test_a_name_that_is_not_text_is_refused_in_one_line(cli, trained):
    assert "not UTF-8" in cli("train", "--config", "my.yaml", "--out", os.fsdecode(b"r\xff"), status=1).stderr
