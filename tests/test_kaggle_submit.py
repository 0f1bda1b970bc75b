"""`submit` and `runs`, through the real client and a local server."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from kaggle_server import (  # noqa: F401
    BASIC,
    KEY,
    SIGNATURE,
    allow_only,
    error,
    impatient_fixture,
    server_fixture,
    zipped,
)

import nnkaggle
from nnkaggle.dataset.synthetic import write_synthetic
from nnkaggle.kaggle.client import Kaggle

FILES = {
    "train.csv": "id,x,y\n" + "".join(f"{i},{i % 9 / 2},{'cat' if i % 9 > 3 else 'dog'}\n" for i in range(45)),
    "test.csv": "id,x\n50,0.5\n51,3.5\n52,4\n",
    "sample_submission.csv": "id,y\n50,cat\n51,dog\n52,cat\n",
}
CONFIG = "dataset: {path: data/toy}\nmodel: {type: perceptron}\noptimizer: {type: lbfgs}\nvalidation: {folds: 2}\n"
RUN, KEPT = Path("runs/toy"), Path("submissions/001-toy")
OTHER = "id,y\n50,cat\n51,cat\n52,dog\n"


@pytest.fixture
def downloaded(server):
    server.archives["toy"] = zipped(FILES)
    nnkaggle.download("toy")
    Path("mine.csv").write_text(OTHER)


@pytest.fixture
def run(downloaded):
    Path("toy.yaml").write_text(CONFIG)
    return nnkaggle.train("toy.yaml", jobs=1)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def statuses():
    return [sent.status for sent in nnkaggle.runs().submissions]


def test_the_round_trip(cli, server, tmp_path_factory):
    write_synthetic("titanic", made := tmp_path_factory.mktemp("made"))
    server.archives["titanic"] = zipped({path.name: path.read_bytes() for path in made.glob("*.csv")})
    cli("download", "titanic")
    score = json.loads(cli("train", "--config", "titanic.yaml", "--jobs", 1, "--json").stdout)["score"]
    result = cli("submit", "--yes")
    assert result.stdout == f"Leaderboard: 0.77511 (held-out accuracy {score:.4f})\n"
    assert "runs/titanic/submission.csv (418 rows, checked)" in result.stderr and "5 remaining today" in result.stderr
    [sent] = server.submissions
    assert (sent["competitionName"], sent["bytes"]) == ("titanic", Path("runs/titanic/submission.csv").read_bytes())
    lines = cli("runs").stdout.splitlines()
    assert [line.split()[0] for line in lines if line.split()[-3:] == ["accuracy", f"{score:.4f}", "0.77511"]] == [
        "runs/titanic",
        "submissions/001-titanic",
    ]
    for path in Path().rglob("*"):
        assert path.is_dir() or not any(secret.encode() in path.read_bytes() for secret in (KEY, BASIC, SIGNATURE))


def test_keeps_what_earned_the_score(cli, server, run):
    sent = json.loads(cli("submit", "--yes", "--json", "--message", "première\tidée").stdout)
    wanted = {"competition": "toy", "metric": "accuracy", "score": run.score, "public_score": 0.77511, "ref": 1000}
    assert sent.items() >= (wanted | {"status": "complete", "run": "runs/toy", "folder": KEPT.as_posix()}).items()
    assert server.submissions[0]["description"] == "première\tidée"
    kept, made = contents(KEPT), contents(RUN)
    assert json.loads(kept["record.json"]) == sent
    assert [kept[name] for name in ("sent.csv", "weights.npz", "config.yaml")] == [
        made[name] for name in ("submission.csv", "weights.npz", "config.yaml")
    ]
    cli("train", "--config", "toy.yaml", "--set", "seed=1")
    cli("train", "--config", "toy.yaml", "--out", KEPT, status=1)
    assert cli("predict", "--weights", KEPT, "--output", "-").stdout_bytes == kept["sent.csv"]
    assert contents(KEPT) == kept


def test_off_a_terminal_it_needs_yes(cli, server, run):
    result = cli("submit", status=1, input="y\n")
    assert "5 remaining today" in result.stderr and "--yes" in result.stderr
    assert server.uploads == statuses() == []


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "sent"), [(b"\n", 0), (b"y\n", 1)])
def test_on_a_terminal_it_asks(server, downloaded, answer, sent):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    command = [sys.executable, "-m", "nnkaggle", "submit", "mine.csv", "--json"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    assert "Send it? [y/N]" in done.stderr
    assert (done.returncode, len(server.submissions)) == (1 - sent, sent)
    assert json.loads(done.stdout)["status"] == "complete" if sent else not done.stdout.strip()


def test_any_file_goes_to_the_downloaded_competition(cli, server, run):
    assert cli("submit", "mine.csv", "--yes").stdout == "Leaderboard: 0.77511 (no held-out score)\n"
    assert sorted(contents(KEPT)) == ["record.json", "sent.csv"]
    assert nnkaggle.runs().runs[0].public_score is None


def test_the_header_chooses_among_downloads_or_it_asks(cli, server, downloaded):
    server.archives |= {"unlike": zipped(FILES | {"sample_submission.csv": "id,z\n1,0\n"}), "alike": zipped(FILES)}
    cli("download", "unlike")
    assert nnkaggle.submit("mine.csv").competition == "toy"
    cli("download", "alike", "--output", "elsewhere")
    assert "--competition" in cli("submit", "mine.csv", "--yes", status=1).stderr
    assert nnkaggle.submit("mine.csv", competition="kaggle.com/c/alike").competition == "alike"


def test_files_that_were_not_downloaded_need_a_competition(cli, server, run):
    Path("data/toy/.nnkaggle-origin.json").unlink()
    assert "--competition" in cli("submit", "--yes", status=1).stderr
    cli("submit", "--yes", "--competition", "toy")
    shutil.rmtree("data")
    assert "ids are unchecked" in cli("submit", "mine.csv", "--yes", "--competition", "toy").stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [("id,y\n50,cat\n", "has 1 rows"), (OTHER.replace("cat", "Cat"), "another spelling"), ("id,z\n1,2\n", "lacks")],
)
def test_a_file_that_fails_the_check_is_not_sent(cli, server, downloaded, text, expected):
    Path("mine.csv").write_text(text)
    server.requests.clear()
    assert expected in cli("submit", "mine.csv", "--yes", "--force", status=1).stderr
    assert server.requests == []


def test_bad_arguments(cli, server, downloaded):
    assert "No run has been trained" in cli("submit", "--yes", status=1).stderr
    assert "missing.csv" in cli("submit", "missing.csv", "--yes", status=1).stderr
    assert "folder" in cli("submit", "data", "--yes", status=1).stderr
    cli("submit", "mine.csv", "--weights", RUN, status=2)
    shutil.copy("mine.csv", "submission.csv")
    assert "not the weights.npz of a run" in cli("submit", "--weights", "typo.npz", "--yes", status=1).stderr
    assert server.uploads == []


def test_a_copy_has_its_runs_score_and_an_edit_has_none(server, run):
    shutil.copy(run.submission, "copy.csv")
    assert nnkaggle.submit("copy.csv").score == run.score
    run.submission.write_text(OTHER.replace("dog", "bird"))
    with pytest.raises(nnkaggle.NnkaggleError, match="none of the labels"):
        nnkaggle.submit()
    run.submission.write_text(OTHER)
    edited = nnkaggle.submit()
    assert (edited.score, edited.run, sorted(contents(edited.folder))) == (None, None, ["record.json", "sent.csv"])


def test_a_submission_rewritten_by_predict_is_still_the_runs(cli, run):
    before = run.submission.read_bytes()
    Path("data/toy/test.csv").write_text("id,x\n50,4\n51,0\n52,0\n")
    cli("predict")
    assert run.submission.read_bytes() != before
    assert nnkaggle.submit().score == run.score


def test_a_stale_score_is_not_shown(cli, server, run):
    Path("data/toy/train.csv").write_text(FILES["train.csv"] + "45,1,cat\n")
    result = cli("submit", "--yes")
    assert "stale" in result.stderr and "no held-out score" in result.stdout
    assert "held-out" not in server.submissions[0]["description"]
    [listed] = json.loads(cli("runs", "--json").stdout)["runs"]
    assert (listed["status"], listed["score"], listed["public_score"]) == ("stale", None, 0.77511)


def test_what_was_shown_is_sent_though_the_file_changes(server, downloaded):
    nnkaggle.submit("mine.csv", confirm=lambda _: Path("mine.csv").write_text("changed"))
    assert server.submissions[0]["bytes"].decode().split() == OTHER.split()


def test_a_demo_run_is_never_sent(cli, server):
    demo = nnkaggle.demo()["titanic"]
    shutil.copy(demo.submission, "copy.csv")
    edited = demo.folder / "edited.csv"
    edited.write_text(demo.submission.read_text().replace(",1\n", ",0\n", 1))
    sample = "runs/synthetic-demo/titanic-files/gender_submission.csv"
    for arguments in ([demo.submission], ["copy.csv"], [edited], [sample], ["--weights", demo.weights]):
        assert "synthetic" in cli("submit", *arguments, "--competition", "titanic", "--yes", "--force", status=1).stderr
    cli("submit", "--yes", status=1)
    assert server.requests == []


def test_the_same_bytes_need_force(cli, server, downloaded):
    cli("submit", "mine.csv", "--yes")
    Path("packed.csv.gz").write_bytes(gzip.compress(Path("mine.csv").read_bytes()))
    for name in ("mine.csv", "packed.csv.gz"):
        assert "already sent to toy (leaderboard score 0.77511)" in cli("submit", name, "--yes", status=1).stderr
    cli("submit", "packed.csv.gz", "--yes", "--force")
    assert [one["fileName"].partition(".")[2] for one in server.submissions] == ["csv", "csv.gz"]
    assert sorted(os.listdir("submissions")) == ["001-toy", "002-toy"]


def test_bytes_sent_from_another_machine_are_known_past_the_first_page(cli, server, downloaded):
    cli("submit", "mine.csv", "--yes")
    shutil.rmtree("submissions")
    server.allowed = 100
    server.submissions += [server.submissions[0] | {"ref": ref, "fileName": "other.csv"} for ref in range(2000, 2045)]
    assert "already sent" in cli("submit", "mine.csv", "--yes", status=1).stderr


def test_racing_commands_send_once(server, downloaded):
    both_asked = Barrier(2, timeout=30)
    with ThreadPoolExecutor() as pool:
        racing = [pool.submit(nnkaggle.submit, "mine.csv", confirm=lambda _: both_asked.wait() >= 0) for _ in "ab"]
    assert sorted("already sent" in str(future.exception()) for future in racing) == [False, True]
    assert len(server.submissions) == 1


REFUSALS = {
    "not joined": ({"GetCompetition": (200, {}), "GetSubmissionLimits": (200, {})}, "competitions/toy/rules"),
    "rules": ({"StartSubmissionUpload": error(403, "Rules first")}, "Rules first (HTTP 403). Check the slug, and acc"),
    "allowance": ({"GetSubmissionLimits": (200, {"numToday": 5, "numTotal": 9})}, "5 sent, 0 left"),
    "whole allowance": ({"GetSubmissionLimits": (200, {"numTotal": 9, "limitedByTotal": True})}, "whole allowance"),
    "allowance, late": ({"CreateSubmission": error(400, "Daily allowance used.")}, "Daily allowance used (HTTP 400)"),
    "notebooks": ({"GetCompetition": (200, {"isKernelsSubmissionsOnly": True})}, "only from Kaggle notebooks"),
    "disabled": ({"GetCompetition": (200, {"submissionsDisabled": True})}, "disabled"),
    "upload refused": ({"upload": (503, b"")}, "Could not upload the file. Kaggle says: Service Unavailable"),
    "upload incomplete": ({"upload": (308, b"")}, "Could not upload"),
    "upload dropped": ({"upload": "drop"}, "Could not upload"),
    "upload hangs": ({"upload": "hang"}, "Could not upload the file: Kaggle did not answer"),
    "list hangs": ({"ListSubmissions": "hang"}, "did not answer"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_gives_its_reason_and_blocks_no_later_try(cli, server, downloaded, impatient, name):
    server.faults, expected = REFUSALS[name]
    result = cli("submit", "mine.csv", "--yes", "--json", status=1)
    assert expected in result.stderr and SIGNATURE not in result.stderr
    assert (result.stdout, server.submissions, statuses()) == ("", [], [])
    server.faults = {}
    cli("submit", "mine.csv", "--yes")


def test_a_message_that_is_not_text(downloaded):
    assert nnkaggle.submit("mine.csv", message="caf\udce9").message == "caf?"


def test_a_user_with_no_team_yet_may_submit(cli, server, downloaded):
    server.faults["GetSubmissionLimits"] = 200, {}
    assert "Allowance:   not known" in cli("submit", "mine.csv", "--yes").stderr


def test_the_scorers_refusal(cli, server, downloaded):
    server.result = {"status": "ERROR", "errorDescription": f"Expected 4 rows, {KEY}."}
    assert "scorer refused mine.csv: Expected 4 rows, ***." in cli("submit", "mine.csv", "--yes", status=1).stderr
    assert statuses() == ["error"] and KEY not in (KEPT / "record.json").read_text()


def test_waits_through_404_pending_and_a_passing_fault(server, downloaded):
    server.faults["GetSubmission"] = [error(404, "Not found"), (200, {"ref": 1000}), "drop", error(500, "Oops")]
    assert nnkaggle.submit("mine.csv").public_score == 0.77511


def test_a_late_score_is_fetched_by_refresh_only(cli, server, downloaded):
    server.result = {"status": "PENDING"}
    result = cli("submit", "mine.csv", "--yes", "--wait", 0)
    assert result.stdout.startswith("Leaderboard: pending") and "runs --refresh" in result.stderr
    server.result = {"status": "COMPLETE", "publicScore": "0.00000"}
    assert cli("runs").stdout.split()[-1] == "pending"
    assert cli("runs", "--refresh").stdout.split()[-1] == cli("runs").stdout.split()[-1] == "0.0"


def test_a_late_refusal_is_shown_with_its_reason(cli, server, downloaded):
    server.result = {"status": "PENDING"}
    cli("submit", "mine.csv", "--yes", "--wait", 0)
    server.result = {"status": "ERROR", "errorDescription": "Unknown label"}
    assert "refused submissions/001-toy: Unknown label." in cli("runs", "--refresh").stdout
    assert "Unknown label" in cli("submit", "mine.csv", "--yes", status=1).stderr


def test_ctrl_c_while_sending_says_that_it_may_have_counted(cli, server, downloaded, monkeypatch):
    create = Kaggle.create
    monkeypatch.setattr(Kaggle, "create", lambda *given: create(*given) and signal.raise_signal(signal.SIGINT))
    assert "may have counted" in cli("submit", "mine.csv", "--yes", status=130).stderr
    assert "0.77511" in cli("runs", "--refresh").stdout


def test_a_tilde_is_the_home_folder(server, downloaded, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert nnkaggle.download("toy", output="~/toy").folder == tmp_path / "home/toy"
    shutil.move("mine.csv", tmp_path / "home")
    assert nnkaggle.submit("~/mine.csv").status == "complete"


def test_kept_weights_have_no_submission_to_send(cli, run):
    nnkaggle.submit()
    assert "or the file to send" in cli("submit", "--weights", KEPT, "--yes", status=1).stderr


def test_a_hang_while_waiting_says_that_it_counted(cli, server, downloaded, impatient):
    server.faults["GetSubmission"] = "hang"
    assert "The submission counted" in cli("submit", "mine.csv", "--yes", "--wait", 0, status=1).stderr
    assert statuses() == ["pending"]


@pytest.mark.parametrize("fault", ["drop", "hang", (502, b""), (200, b"<html>"), (200, {})], ids=str)
def test_no_answer_but_it_counted(cli, server, downloaded, impatient, fault):
    server.faults["CreateSubmission"] = "after", fault
    result = cli("submit", "mine.csv", "--yes")
    assert "counted all the same" in result.stderr and "0.77511" in result.stdout
    assert server.requests.count("CreateSubmission") == 1


def test_no_answer_and_it_did_not_count(cli, server, downloaded):
    cli("submit", "mine.csv", "--yes")  # an older twin, which must not be taken for the new one
    server.faults["CreateSubmission"] = ["drop"]
    assert "did not count" in cli("submit", "mine.csv", "--yes", "--force", status=1).stderr
    assert (statuses(), server.requests.count("CreateSubmission")) == (["unconfirmed", "complete"], 2)
    cli("submit", "mine.csv", "--yes", "--force")
    assert (statuses(), len(server.submissions)) == (["complete", "complete"], 2)


@pytest.mark.parametrize(("later", "status"), [(None, "complete"), ((200, {}), "pending")], ids=["listed", "lagging"])
def test_no_answer_and_no_way_to_ask(cli, server, downloaded, later, status):
    server.faults = {"CreateSubmission": ("after", "drop"), "ListSubmissions": [None, None] + ["drop"] * 100}
    assert "unknown whether" in cli("submit", "mine.csv", "--yes", status=1).stderr
    server.faults = {"ListSubmissions": later}
    assert "already sent" in cli("submit", "mine.csv", "--yes", status=1).stderr
    assert (statuses(), len(server.submissions)) == ([status], 1)


def test_a_teammates_submission_is_not_taken_for_the_lost_one(cli, server, downloaded):
    server.faults["CreateSubmission"] = ["drop"]
    cli("submit", "mine.csv", "--yes", status=1)
    server.submissions.append({"competitionName": "toy", "ref": 7, "fileName": "theirs.csv", "description": ""})
    assert nnkaggle.submit("mine.csv").ref == 1001


def test_no_answer_and_only_the_allowance_shows_it(cli, server, downloaded):
    server.faults = {"CreateSubmission": ("after", "drop"), "ListSubmissions": (200, {})}
    assert "counted all the same" in cli("submit", "mine.csv", "--yes", "--wait", 0).stderr
    assert "already sent" in cli("submit", "mine.csv", "--yes", status=1).stderr
    assert len(server.submissions) == 1


def test_runs_lists_what_is_there(cli, run):
    for name in ("second", "gone", "broken"):
        nnkaggle.train("toy.yaml", out=f"elsewhere/{name}", settings=["metric=macro_f1"], jobs=1)
    shutil.rmtree("elsewhere/gone")
    Path("elsewhere/broken/weights.npz").write_text("broken")
    listed = json.loads(cli("runs", "--json").stdout)
    assert [(one["folder"], one["status"], one["metric"]) for one in listed["runs"]] == [
        ("elsewhere/broken", "damaged", None),
        ("elsewhere/second", "ok", "macro_f1"),
        ("runs/toy", "ok", "accuracy"),
    ]
    assert (listed["runs"][2]["score"], listed["submissions"]) == (run.score, [])


def test_runs_in_an_empty_folder_writes_nothing(cli):
    assert cli("runs").stdout.startswith("No runs here yet.")
    assert json.loads(cli("runs", "--refresh", "--json").stdout) == {"runs": [], "submissions": []}
    assert os.listdir() == []


def test_other_commands_need_neither_network_nor_client(cli, run, monkeypatch):
    nnkaggle.submit()
    allow_only(monkeypatch)
    monkeypatch.setitem(sys.modules, "kaggle", None)
    cli("init", "data/toy", "--output", "again.yaml")
    cli("train", "--config", "toy.yaml")
    cli("check", run.submission, "--sample", "data/toy/sample_submission.csv")
    for command in ("evaluate", "predict", "runs"):
        cli(command)
