"""`download`: a competition's files from Kaggle, with a record of their slug and metric."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec

from nnkaggle.dataset.competition import SYNTHETIC_MARKER
from nnkaggle.dataset.origin import ORIGIN_FILE, Origin, read_origin
from nnkaggle.dataset.sources import refuse_bomb
from nnkaggle.errors import DataError, OutputError, ServiceError
from nnkaggle.files import StrPath, locked, write_text, writing
from nnkaggle.kaggle import downloads
from nnkaggle.kaggle.client import Kaggle
from nnkaggle.kaggle.names import adapter_of, our_metric, page, slug_of
from nnkaggle.kaggle.unpack import move_in, unpack
from nnkaggle.listener import Listener


@dataclass
class Downloaded:
    slug: str
    folder: Path
    files: list[str]
    kaggle_metric: str
    metric: str | None  # ours, if we support Kaggle's
    preset: str | None  # the config that is made for it


def download(
    slug: str, *, output: StrPath | None = None, force: bool = False, listener: Listener | None = None
) -> Downloaded:
    """`slug` may be the competition's URL. Only `force` overwrites files that were changed."""
    listener = listener or Listener()
    slug = slug_of(slug)
    folder = downloads.usual_folder(slug) if output is None else Path(os.path.expanduser(output))
    last = read_origin(folder) or Origin(slug)
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise OutputError(f"{folder} is not a folder. Name another --output.")
    if last.slug.lower() != slug.lower() or os.path.exists(folder / SYNTHETIC_MARKER):
        held = last.slug if last.digests else "a synthetic competition"
        raise OutputError(f"{folder} holds the files of {held}. Name another --output.")
    kaggle = Kaggle(slug, listener)
    about = kaggle.competition()
    origin = Origin(slug, about.evaluation_metric, our_metric(about.evaluation_metric))
    # The work folder is hidden, and on the same disk, so that each file arrives by a rename.
    host = folder if folder.exists() else folder.parent
    work = host / ".nnkaggle-download"
    with writing(folder):
        host.mkdir(parents=True, exist_ok=True)
    with writing(folder), locked(host):
        shutil.rmtree(work, ignore_errors=True)  # of a download that was killed
        try:
            work.mkdir()
            with (work / f"{slug}.zip").open("wb") as file:
                for block in kaggle.download():
                    file.write(block)
                    refuse_bomb(slug, file.tell(), file.tell())
            origin.digests = unpack(work / f"{slug}.zip", work / "files", listener)
            write_text(work / "files" / ORIGIN_FILE, msgspec.json.encode(origin).decode())
            move_in(work / "files", folder, origin.digests, last.digests, force)
        except DataError as fault:
            raise ServiceError(f"{fault} Nothing was written. Try again, or use {page(slug, 'data')}.") from None
        finally:
            shutil.rmtree(work, ignore_errors=True)
    try:
        downloads.remember(slug, folder)
    except OutputError:
        listener.notice("The working directory is read-only, so `submit FILE` will need --competition and --sample.")
    if about.is_kernels_submissions_only:
        listener.notice(f"{slug} takes submissions only from Kaggle notebooks; docs/kaggle.md has the cell.")
    files = sorted(origin.digests)
    return Downloaded(slug, folder, files, origin.kaggle_metric, origin.metric, adapter_of(slug).preset)
