"""Where this working directory's downloads went, so that `submit` finds a competition's slug and sample."""

from pathlib import Path

from nnkaggle.dataset.origin import read_origin
from nnkaggle.files import write_text
from nnkaggle.kaggle.names import adapter_of
from nnkaggle.outputs.run_index import STATE, portable

INDEX = STATE / "downloads"


def usual_folder(slug: str) -> Path:
    return Path(adapter_of(slug).path or f"data/{slug}")


def remember(slug: str, folder: Path) -> None:
    write_text(INDEX / f"{slug}.txt", portable(folder))


def downloads() -> dict[str, Path]:
    """Each downloaded competition's folder, by slug."""
    folders = [*Path("data").glob("*"), *(Path(note.read_text("utf-8", "replace")) for note in INDEX.glob("*.txt"))]
    return {origin.slug: folder for folder in folders if (origin := read_origin(folder))}
