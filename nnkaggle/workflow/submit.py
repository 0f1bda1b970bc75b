"""`submit`: send a checked file to Kaggle once, wait for its score, and keep what earned it."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from nnkaggle.errors import ConfigError, NnkaggleError, ServiceError
from nnkaggle.files import StrPath
from nnkaggle.kaggle import ledger
from nnkaggle.kaggle.client import Failed, Kaggle
from nnkaggle.kaggle.ledger import Submission
from nnkaggle.kaggle.names import page, slug_of
from nnkaggle.listener import Listener
from nnkaggle.outputs import run_folder
from nnkaggle.workflow.outgoing import gather
from nnkaggle.workflow.stored import find_weights

FIRST_PAUSE = 1.0  # seconds between questions to Kaggle; each pause is longer by half, up to ten times this
SEARCH_SECONDS = 8.0  # how long a submission that got no answer is looked for
LATER = "`nnkaggle runs --refresh` asks Kaggle again."


def submit(
    file: StrPath | None = None,
    *,
    competition: str | None = None,
    message: str | None = None,
    weights: StrPath | None = None,
    config: StrPath | None = None,
    sample: StrPath | None = None,
    force: bool = False,
    wait: float = 60,
    confirm: Callable[[Submission], bool] | None = None,
    listener: Listener | None = None,
) -> Submission:
    """Send a file, else a run's submission. `confirm` sees it first, and may say no.

    The status is "complete", or "pending" if no score came within `wait` seconds. Anything else raises.
    """
    listener = listener or Listener()
    if file is None:
        found = find_weights(weights, config, listener)
        file = found.parent / run_folder.SUBMISSION
        if found.name != run_folder.WEIGHTS or not found.exists() or not file.exists():
            raise ConfigError(
                f"{found} is not the weights.npz of a run with a submission. Name a run's folder, or the file to send."
            )
    elif weights is not None or config is not None:
        raise ConfigError("Give either a file, or a run's --weights or --config.")
    slug = None if competition is None else slug_of(competition)
    with tempfile.TemporaryDirectory() as temporary:
        files = Path(temporary, "files")
        files.mkdir()
        record = gather(Path(os.path.expanduser(file)), slug, sample, files, listener)
        held_out = "" if record.score is None else f", held-out {record.metric} {record.score:.5g}"
        message = message or f"nnkaggle: {Path(record.run or record.file).resolve().name}{held_out}"
        # Arguments can hold bytes that are not text, which JSON cannot.
        record.file, record.message = (text.encode(errors="replace").decode() for text in (record.file, message))
        kaggle = Kaggle(record.competition, listener)
        with ledger.holding():
            _refuse_repeat(kaggle, record, force)
        if confirm and not confirm(record):
            raise NnkaggleError("Nothing was sent.")
        with ledger.holding():
            _refuse_repeat(kaggle, record, force)  # another command may have sent it while we asked
            _send(kaggle, record, files)
    listener.notice(f"Kaggle has the submission. It is kept in {record.folder}.")
    _await_score(kaggle, record, wait)
    return record


def _remaining(kaggle: Kaggle) -> int | None:
    """Today's allowance. Its figures are all zero for a user who has no team yet, which leaves it unknown."""
    slug, about = kaggle.slug, kaggle.competition()
    if about.is_kernels_submissions_only:
        raise ServiceError(f"{slug} takes submissions only from Kaggle notebooks. docs/kaggle.md has the cell to run.")
    if about.submissions_disabled:
        raise ServiceError(f"Kaggle has disabled submissions to {slug}. See {page(slug, 'overview')}.")
    limits = kaggle.allowance()
    if limits.num_allowed_now > 0:
        return int(limits.num_allowed_now)
    if limits.limited_by_total:
        raise ServiceError(f"Your team has used its whole allowance for {slug}. See {page(slug, 'submissions')}.")
    if limits.num_today or limits.num_total:
        raise ServiceError(
            f"Today's allowance for {slug} is used up: {limits.num_today} sent, 0 left. Try after midnight UTC."
        )
    if not about.user_has_entered:
        raise ServiceError(f"You have not joined {slug}. Accept the rules at {page(slug, 'rules')}, and submit again.")
    return None


def _refuse_repeat(kaggle: Kaggle, record: Submission, force: bool) -> None:
    record.remaining, listing = _remaining(kaggle), kaggle.submissions()
    record.earlier = [entry.ref for entry in listing]
    records = ledger.catch_up(record.competition, listing, record.remaining)
    here = [other for other in records if other.digest == record.digest and other.status != "unconfirmed"]
    there = [entry for entry in listing if entry.file_name == record.name]
    if (here or there) and not force:
        twin = here[0] if here else there[0]
        result = f"status {twin.status}" if twin.public_score is None else f"leaderboard score {twin.public_score}"
        result += f": {twin.error}" if twin.error else ""
        raise NnkaggleError(
            f"The bytes of {record.file} were already sent to {record.competition} ({result}). "
            "Train something new, or send them again with --force."
        )


def _send(kaggle: Kaggle, record: Submission, files: Path) -> None:
    token = kaggle.upload(next(files.glob("sent.*")), record.name)
    for lost in ledger.submissions(record.competition):
        if (lost.digest, lost.status, lost.run) == (record.digest, "unconfirmed", record.run):
            lost.discard()  # Kaggle does not list it, and this one takes its place
    record.keep(files)
    try:
        record.ref = kaggle.create(token, record.message)
        record.status, record.earlier = "pending", []
        record.save()
    except Failed as fault:
        if fault.refused:
            record.discard()
            raise
        _search(kaggle, record, fault.reason)
    except KeyboardInterrupt:
        kaggle.listener.notice(f"The submission may have counted. {LATER}")
        raise


def _search(kaggle: Kaggle, record: Submission, reason: str) -> None:
    """No answer came. Return if the submission counted all the same."""
    try:
        for _ in _polls(SEARCH_SECONDS):
            record.look_in(kaggle.submissions(), kaggle.allowance().num_allowed_now)
            if record.status != "unconfirmed":
                break
    except Failed:
        raise ServiceError(
            f"{reason} It is unknown whether the submission counted. See {page(kaggle.slug, 'submissions')}, "
            "or submit again later: that asks Kaggle first, and does not send it twice."
        ) from None
    if record.status == "unconfirmed":
        raise ServiceError(f"{reason} Kaggle does not list the submission, so it did not count. Submit again.")
    kaggle.listener.notice(f"{reason} The submission counted all the same.")


def _await_score(kaggle: Kaggle, record: Submission, wait: float) -> None:
    failure = None
    for _ in _polls(wait):
        try:
            failure = None
            if record.ref is None:
                record.look_in(kaggle.submissions())
            elif record.status == "pending" and (news := kaggle.submission(record.ref)):
                record.update(news._replace(ref=record.ref))
        except Failed as fault:
            failure = fault
        if record.status != "pending":
            break
    if failure:
        raise ServiceError(f"{failure.reason} The submission counted, so do not send it again. {LATER}")
    if record.status == "error":
        raise ServiceError(
            f"Kaggle's scorer refused {record.file}: {record.error or 'it gave no reason'}. "
            f"Compare the file with {page(record.competition, 'overview/evaluation')}, correct it, and submit again."
        )
    if record.status == "pending":
        kaggle.listener.notice(f"It has no score after {wait:g} seconds. {LATER}")


def _polls(seconds: float) -> Iterator[None]:
    """Yield at once, then at growing pauses until the time is up."""
    end, pause = time.monotonic() + seconds, FIRST_PAUSE
    yield
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(1.5 * pause, 10 * FIRST_PAUSE)
        yield
