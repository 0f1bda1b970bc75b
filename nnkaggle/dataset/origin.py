"""What `download` remembers in a competition's folder."""

from pathlib import Path

import msgspec

from nnkaggle.config.schema import MetricName

ORIGIN_FILE = ".nnkaggle-origin.json"


class Origin(msgspec.Struct):
    slug: str
    kaggle_metric: str = ""  # in Kaggle's words
    metric: MetricName | None = None  # ours, if we support it
    digests: dict[str, str] = {}  # SHA-256 of each file as downloaded


def read_origin(folder: str | Path | None) -> Origin | None:
    try:
        return msgspec.json.decode(Path(folder or "", ORIGIN_FILE).read_bytes(), type=Origin) if folder else None
    except OSError, msgspec.MsgspecError:
        return None
