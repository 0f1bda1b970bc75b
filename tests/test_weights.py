"""The weights file holds data only, and a bad one is refused in one line that names it."""

import contextlib
import io
import json
import os
import random
import tracemalloc
import zipfile
from pathlib import Path

import made_up
import numpy as np
import pytest

import nnkaggle
from nnkaggle import limits
from nnkaggle.errors import OutputError, RunError
from nnkaggle.outputs.weights import VERSION, load_weights


@pytest.fixture
def arrays():
    made_up.competition("classes")
    with np.load(made_up.train("macro_f1").weights, allow_pickle=False) as file:
        return dict(file)


def index_of(arrays):
    return json.loads(arrays["index"].tobytes())


def save(arrays, index=None, **changed):
    if index is not None:
        changed["index"] = np.frombuffer(json.dumps(index).encode(), np.uint8)
    np.savez("bad.npz", **{**arrays, **changed})


def test_numpy_and_json_alone_can_read_it(arrays):
    index = index_of(arrays)
    assert (index["format"], index["version"]) == ("nnkaggle-weights", VERSION)
    assert index["model"]["task"]["labels"] == [["ant", "bee", "cat", "dog"]]
    place = index["model"]["fold_models"][1]["parameters"]
    stored = arrays[place["array"]][place["start"] :][: place["shape"][0]]
    assert (stored == load_weights(Path("run/weights.npz")).fold_models[1].parameters).all()


def test_a_compressed_copy_predicts_the_same(arrays):
    np.savez_compressed("small.npz", **arrays)
    assert nnkaggle.predict(weights="small.npz").equals(nnkaggle.predict())


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def flip_a_byte(_):
    whole = bytearray(Path("run/weights.npz").read_bytes())
    whole[len(whole) // 2] ^= 1
    Path("bad.npz").write_bytes(whole)


def swap_two_shapes(arrays):
    index = index_of(arrays)
    place = index["model"]["fold_models"][0]["parameters"]
    place["shape"] = [2, place["shape"][0] // 2]
    save(arrays, index)


def claim_a_terabyte(arrays):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (2**38,)})
    save({name: array for name, array in arrays.items() if name != "float32"})
    with zipfile.ZipFile("bad.npz", "a") as archive:
        archive.writestr("float32.npy", header.getvalue() + arrays["float32"].tobytes())


def bomb(arrays):
    np.savez_compressed("bad.npz", **{**arrays, "float32": np.zeros(limits.PACKING_RATIO_FROM // 3, np.float32)})


BAD = {
    "missing": (lambda _: None, "does not exist"),
    "empty": (lambda _: Path("bad.npz").touch(), "cut short"),
    "cut short": (lambda _: Path("bad.npz").write_bytes(Path("run/weights.npz").read_bytes()[:-99]), "cut short"),
    "a flipped bit": (flip_a_byte, "damaged"),
    "a table": (lambda _: os.link("data/train.csv", "bad.npz"), "not an nnkaggle weights file"),
    "foreign": (lambda _: np.savez("bad.npz", w=np.ones(3)), "another program"),
    "pickled": (lambda arrays: save(arrays, float32=np.array([Trap()])), "pickled"),
    "pickled beside": (lambda arrays: save(arrays, more=np.array([Trap()])), "pickled"),
    "newer": (lambda _: save({}, {"format": "nnkaggle-weights", "version": VERSION + 1}), "Upgrade"),
    "short array": (lambda arrays: save(arrays, float32=arrays["float32"][:-1]), "wrong shape"),
    "long array": (lambda arrays: save(arrays, float32=np.tile(arrays["float32"], 2)), "wrong shape"),
    "matrix": (lambda arrays: save(arrays, float32=arrays["float32"][None]), "wrong shape"),
    "other type": (lambda arrays: save(arrays, float32=arrays["float32"].astype(int)), "wrong shape"),
    "reshaped": (swap_two_shapes, "wrong shape"),
    "not finite": (lambda arrays: save(arrays, float32=arrays["float32"] * np.nan), "not finite"),
    "deep": (lambda _: save({"index": np.full(10**5, ord("["), np.uint8)}), "usable"),
    "a false size": (claim_a_terabyte, "wrong shape"),
    "a bomb": (bomb, "past the limit"),
}


@pytest.mark.parametrize(("spoil", "reason"), BAD.values(), ids=BAD)
def test_a_bad_file_is_refused_in_one_line_and_little_memory(cli, arrays, spoil, reason):
    spoil(arrays)
    for command in ("predict", "evaluate"):
        (line,) = cli(command, "--weights", "bad.npz", "--input", "data/train.csv", status=1).output.splitlines()
        assert line.startswith("Error: bad.npz") and reason in line
    tracemalloc.start()
    with pytest.raises(RunError):
        load_weights(Path("bad.npz"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 2**20 and not os.path.exists("unpickled")


def test_an_edit_of_the_index_gives_our_error_or_an_answer(cli, arrays):
    def leaves(node):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            yield node, key
            if isinstance(value, dict | list):
                yield from leaves(value)

    rng = random.Random(0)
    for _ in range(100):
        index = index_of(arrays)
        part = index["model"][rng.choice(["task", "rule", "form", "evaluation", "fingerprints"])]
        node, key = rng.choice(list(leaves(part)))
        node[key] = rng.choice(
            [None, -1, 0, 10**12, "", "auc", [], node[key] * 2 if isinstance(node[key], list) else 1]
        )
        save(arrays, index)
        with contextlib.suppress(nnkaggle.NnkaggleError):
            nnkaggle.evaluate("data/train.csv", weights="bad.npz")
            nnkaggle.predict(weights="bad.npz")
            cli("evaluate", "--weights", "bad.npz", "--require", -1)


def test_weights_that_could_not_be_loaded_again_are_not_written(monkeypatch):
    made_up.competition()
    monkeypatch.setattr(limits, "WEIGHTS_BYTES", 5000)
    with pytest.raises(OutputError, match="past the limit"):
        made_up.train()
    assert not made_up.contents("run")
