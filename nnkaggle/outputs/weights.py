"""The weights file: a NumPy .npz of plain arrays, one of which is JSON that says what the others are."""

import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from nnkaggle import limits
from nnkaggle.arrays import Array
from nnkaggle.dataset.sources import open_archive, refuse_bomb
from nnkaggle.errors import OutputError, RunError
from nnkaggle.outputs.trained import Trained

FORMAT = "nnkaggle-weights"
VERSION = 1
WRONG_SHAPE = "an array is missing or has the wrong shape"


class _Stamp(msgspec.Struct):
    format: str = ""
    version: int = 0


class _Index(msgspec.Struct):
    format: str
    version: int
    model: Trained


def save_weights(trained: Trained, path: Path) -> None:
    """Arrays of one type are stored end to end: a wide table has thousands, and zip members are slow."""
    pools: dict[str, list[Array]] = {}
    sizes: dict[str, int] = {}

    def place(array: Array) -> dict[str, Any]:
        name = array.dtype.name
        start = sizes.get(name, 0)
        pools.setdefault(name, []).append(array.ravel())
        sizes[name] = start + array.size
        return {"array": name, "start": start, "shape": array.shape}

    index = msgspec.json.encode(_Index(FORMAT, VERSION, trained), enc_hook=place)
    if len(index) + sum(size * np.dtype(name).itemsize for name, size in sizes.items()) > limits.WEIGHTS_BYTES - 2**12:
        raise OutputError(
            f"The weights are past the limit of {limits.WEIGHTS_BYTES >> 30} GiB. Use fewer or smaller nets."
        )
    arrays: dict[str, Any] = {name: np.concatenate(parts) for name, parts in pools.items()}
    with path.open("wb") as file:
        np.savez(file, index=np.frombuffer(index, np.uint8), **arrays)


def load_weights(path: Path) -> Trained:
    try:
        with open_archive(path, path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            refuse_bomb(str(path), unpacked, path.stat().st_size, limits.WEIGHTS_BYTES)
            return _read(archive, path)
    except RunError, MemoryError:
        raise
    except FileNotFoundError:
        raise RunError(f"{path} does not exist. Train first, or name another file with --weights.") from None
    except zipfile.BadZipFile, EOFError, zlib.error:
        raise RunError(f"{path} is cut short, damaged or not an nnkaggle weights file. Copy it again.") from None
    except Exception as fault:  # whatever a file's contents set off, it is that file's fault
        reason = " ".join(str(fault).split())[:200].rstrip(".")
        raise RunError(f"{path} is not a usable nnkaggle weights file: {reason}. Name a run's weights.npz.") from None


def _read(archive: zipfile.ZipFile, path: Path) -> Trained:
    # np.load would trust each header's shape, and allocate whatever it claims.
    headers = {}
    for name in archive.namelist():
        with archive.open(name) as stream:
            if np.lib.format.read_magic(stream) != (1, 0):
                raise ValueError(f"{name} is not an array of ours")
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
            if dtype.hasobject:
                raise ValueError("it holds pickled objects, which are never loaded")
            headers[name.removesuffix(".npy")] = shape, dtype, stream.tell()

    def read(name: str, element_type: str) -> Array:
        shape, dtype, offset = headers[name]
        pool = np.frombuffer(archive.read(f"{name}.npy"), dtype, offset=offset)
        if pool.shape != shape or dtype.name != element_type:
            raise ValueError(WRONG_SHAPE)
        return pool

    index = read("index", "uint8").tobytes() if "index" in headers else b"{}"
    stamp = msgspec.json.decode(index, type=_Stamp)
    if stamp.format != FORMAT or stamp.version < 1:
        raise ValueError("another program wrote it")
    if stamp.version > VERSION:
        raise RunError(f"{path} has the newer format {stamp.version}; this nnkaggle reads {VERSION}. Upgrade nnkaggle.")
    pools = {
        name: read(name, name) for name, (_, dtype, _) in headers.items() if name != "index" and dtype.kind in "biuf"
    }
    unused = {name: pool.size for name, pool in pools.items()}

    def fetch(_: type, place: dict[str, Any]) -> Array:
        name, size = place["array"], math.prod(place["shape"])
        if name not in pools or not 0 <= size <= unused[name]:
            raise ValueError(WRONG_SHAPE)
        unused[name] -= size
        return pools[name][place["start"] :][:size].reshape(place["shape"])

    trained = msgspec.json.decode(index, type=_Index, dec_hook=fetch).model
    if any(unused.values()):
        raise ValueError(WRONG_SHAPE)
    task, form = trained.task, trained.form
    labels = [0] * len(task.targets) if task.kind == "regression" else list(map(len, task.labels))
    if list(map(len, form.labels)) != list(map(len, task.labels)) or not 0 < len(labels) == len(task.targets):
        raise ValueError("its labels do not fit its targets")
    if not 0 <= form.id_place < len(form.header):
        raise ValueError("its submission has no id column")
    trained.verify()
    return trained
