"""Before a file is sent: which run made it, which competition it is for, and whether it passes `check`."""

import hashlib
import io
import os
import re
import shutil
from contextlib import nullcontext, suppress
from pathlib import Path

from nnkaggle.config.schema import Dataset
from nnkaggle.dataset.adapters import ADAPTERS
from nnkaggle.dataset.competition import SYNTHETIC_MARKER, find_files
from nnkaggle.dataset.origin import read_origin
from nnkaggle.dataset.reader import Reader
from nnkaggle.dataset.sources import Source
from nnkaggle.errors import ConfigError, DataError, NnkaggleError, RunError
from nnkaggle.files import StrPath, writing
from nnkaggle.kaggle.downloads import downloads, usual_folder
from nnkaggle.kaggle.ledger import Submission
from nnkaggle.kaggle.names import adapter_of
from nnkaggle.listener import Listener
from nnkaggle.outputs import run_folder, run_index, swap
from nnkaggle.outputs.check import check_submission
from nnkaggle.workflow.predict import predict_to
from nnkaggle.workflow.runs import run_folders
from nnkaggle.workflow.stored import Stored


def gather(file: Path, slug: str | None, sample: StrPath | None, into: Path, listener: Listener) -> Submission:
    """Check the file, and copy it into `into` with its run's weights and config. The message is left blank."""
    folder = _run_of(file)
    with swap.holding(folder, run_folder.FILES) if folder else nullcontext():  # no train may swap them in between
        stored = Stored.load(folder / run_folder.WEIGHTS) if folder else None
        if (stored and stored.trained.synthetic) or file.resolve().with_name(SYNTHETIC_MARKER).exists():
            raise RunError(
                f"{file} comes from synthetic demo data, so it is not worth a submission. "
                "Get the real files with `nnkaggle download`, and train on those."
            )
        suffix = "".join(re.findall(r"(?i)\.zip$|\.csv\.gz$|\.gz$", file.name)).lower() or ".csv"
        copy = into / f"sent{suffix}"  # not submission.csv, which `predict` would rewrite
        with writing(into):
            shutil.copyfile(file, copy)
        digest = Source(copy).digest()
        slug = slug or (_slug_of_run(stored) if stored else _only_competition(file))
        if slug is None:
            raise ConfigError(f"Cannot tell which competition {file} is for. Name it with --competition SLUG.")
        rows, metric = _check(file, slug, sample, stored, listener)
        name = f"submission-{digest[:12]}{suffix}"
        record = Submission(
            competition=slug, file=file.as_posix(), name=name, digest=digest, rows=rows, message="", metric=metric
        )
        if stored and _wrote(stored, digest):
            record.run = stored.weights.parent.as_posix()
            with writing(into):
                for kept in (stored.weights, stored.weights.with_name(run_folder.CONFIG)):
                    if kept.exists():
                        shutil.copyfile(kept, into / kept.name)
            try:
                stored.refuse_changed_data()
                record.score = stored.trained.evaluation.score
            except RunError as stale:
                listener.notice(str(stale))
        elif stored:
            listener.notice(f"{file} is not what {stored.weights} predicts, so it has no held-out score or weights.")
    return record


def _run_of(file: Path) -> Path | None:
    """The run that wrote these bytes, wherever they were copied to, else the run whose folder they lie in."""
    digest = Source(file).digest()
    beside = [folder for folder in (file.parent, file.resolve().parent) if (folder / run_folder.WEIGHTS).exists()]
    for folder in (*beside, *run_folders(), *run_index.DEMO.glob("*")):
        scores = run_folder.read_scores(folder)
        if scores and scores.submission_digest == digest and (folder / run_folder.WEIGHTS).exists():
            return folder
    for folder in beside:
        with suppress(RunError):  # another tool's weights.npz
            Stored.load(folder / run_folder.WEIGHTS)
            return folder
    return None


def _wrote(stored: Stored, digest: str) -> bool:
    scores = run_folder.read_scores(stored.weights.parent)
    if scores and scores.submission_digest == digest:
        return True
    again = io.BytesIO()  # `predict` may have rewritten it from a newer test file
    with suppress(NnkaggleError):
        predict_to(again, weights=stored.weights)
    return hashlib.sha256(again.getbuffer()).hexdigest() == digest


def _slug_of_run(stored: Stored) -> str | None:
    dataset = stored.dataset()
    origin = read_origin(dataset.path)
    return origin.slug if origin else ADAPTERS[dataset.adapter].slug


def _only_competition(file: Path) -> str | None:
    """Of those downloaded here, the only one, or the only one whose sample has the file's header."""
    slugs = sorted(downloads())
    header = set(Reader(file).names)
    fitting = [slug for slug in slugs if (sample := _sample_of(slug)) and set(Reader(sample).names) == header]
    return slugs[0] if len(slugs := fitting or slugs) == 1 else None


def _folder_of(slug: str) -> Path:
    return next((path for other, path in downloads().items() if other.lower() == slug.lower()), usual_folder(slug))


def _sample_of(slug: str) -> Source | None:
    found = find_files(Dataset(path=os.fspath(_folder_of(slug))), needed=()).get("sample")
    return found[1] if found else None


def _check(
    file: Path, slug: str, sample: StrPath | None, stored: Stored | None, listener: Listener
) -> tuple[int, str | None]:
    """The rows and the metric. A run's sample serves only if the run is not known to be for another competition."""
    same = stored and (_slug_of_run(stored) or slug).lower() == slug.lower()
    source = sample or _sample_of(slug) or (stored.files().get("sample") if stored and same else None)
    if source is None:
        listener.notice(f"No sample of {slug} is at hand, so the header and ids are unchecked. --sample names one.")
    origin = read_origin(_folder_of(slug))
    metric = stored.trained.config.metric if stored else (origin and origin.metric) or adapter_of(slug).metric
    example = Reader(source or file, expected=stored.trained.form.header if stored else ())
    form = stored.trained.form if stored and stored.trained.form.header == example.names else None
    checked = check_submission(Reader(file, expected=example.names), example, metric, form)
    for notice in checked.notices:
        listener.notice(notice)
    if not checked.ok:
        raise DataError("\n".join([f"{file} fails the check for {slug}, so nothing was sent.", *checked.errors[:10]]))
    return checked.rows, metric
