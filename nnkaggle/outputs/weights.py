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
from nnkaggle.errors import NnkaggleError, RunError
from nnkaggle.outputs.trained import Trained

FORMAT = "nnkaggle-weights"
VERSION = 1
ELEMENT_TYPES = ("float32", "float64", "int32", "int64", "uint32", "uint64")


class _Stamp(msgspec.Struct):
    format: str
    version: int


class _Index(_Stamp):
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
    arrays: dict[str, Any] = {name: np.concatenate(parts) for name, parts in pools.items()}
    with path.open("wb") as file:
        np.savez(file, index=np.frombuffer(index, np.uint8), **arrays)


def load_weights(path: Path) -> Trained:
    try:
        arrays = _read_arrays(path)
        index = arrays["index"].tobytes()
        stamp = msgspec.json.decode(index, type=_Stamp)
        if stamp.format != FORMAT or stamp.version < 1:
            raise KeyError(stamp.format)
        if stamp.version > VERSION:
            raise RunError(
                f"{path} has the newer format {stamp.version}; this nnkaggle reads up to {VERSION}. Upgrade nnkaggle."
            )

        def fetch(_: type, place: dict[str, Any]) -> Array:
            pool = arrays.get(place.get("array", ""))
            if (
                pool is None
                or pool.ndim != 1
                or pool.dtype.name != place["array"]
                or place["array"] not in ELEMENT_TYPES
            ):
                raise ValueError("an array is missing or has the wrong shape")
            return pool[place["start"] :][: math.prod(place["shape"])].reshape(place["shape"])

        trained = msgspec.json.decode(index, type=_Index, dec_hook=fetch).model
        trained.verify()
    except RunError:
        raise
    except FileNotFoundError:
        raise RunError(f"{path} does not exist. Train first, or name another file with --weights.") from None
    except KeyError:
        raise RunError(f"{path} is not an nnkaggle weights file. Name the weights.npz of a run.") from None
    except (zipfile.BadZipFile, EOFError, zlib.error):
        raise RunError(
            f"{path} is cut short, damaged or not an nnkaggle weights file. Copy it again, or train again."
        ) from None
    except (ValueError, TypeError, LookupError, OSError, RuntimeError, msgspec.MsgspecError, NnkaggleError) as fault:
        reason = " ".join(str(fault).split())[:200].rstrip(".")
        raise RunError(f"{path} is not a usable nnkaggle weights file: {reason}. Train again.") from None
    return trained


def _read_arrays(path: Path) -> dict[str, Array]:
    arrays = {}
    with open_archive(path, path) as archive:
        members = archive.infolist()
        refuse_bomb(str(path), sum(member.file_size for member in members), path.stat().st_size, limits.WEIGHTS_BYTES)
        for member in members:
            with archive.open(member) as stream:
                if np.lib.format.read_magic(stream) != (1, 0):
                    raise ValueError(f"{member.filename} is not an array of ours")
                # np.load would trust the header's shape, and allocate whatever it claims.
                shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
                if dtype.hasobject:
                    raise ValueError("it holds pickled objects, which are never loaded")
                arrays[member.filename.removesuffix(".npy")] = np.frombuffer(stream.read(), dtype).reshape(shape)
    return arrays
