"""Past a limit, the refusal is quick and clear: each case runs in a process with capped memory and processor time."""

import gzip
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from tables import parts, save, shoppers

from nnkaggle import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from nnkaggle.cli import run
run()
"""
TABLES = parts(shoppers(), "Bought")


def refusal(*arguments):
    done = subprocess.run([sys.executable, "-c", CAPPED, *arguments], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr


def test_a_gzip_that_unpacks_without_end():
    rows = gzip.compress((b"1," + b"a" * 8189 + b"\n") * 2**11)
    save("data", {"train.csv.gz": gzip.compress(b"id,y\n") + rows * 200, "test": "id\n1\n"})
    assert "train.csv.gz unpacks past the limit" in refusal("init", "data")


def test_a_zip_that_declares_too_much():
    with zipfile.ZipFile("data.zip", "w") as archive:
        archive.writestr("train.csv", "id,y\n")
    packed = bytearray(Path("data.zip").read_bytes())
    struct.pack_into("<I", packed, packed.index(b"PK\1\2") + 24, 2**31)
    Path("data.zip").write_bytes(packed)
    assert "data.zip unpacks past the limit" in refusal("init", "data.zip")


def test_a_zip_of_too_many_files(cli, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 2)
    with zipfile.ZipFile("data.zip", "w") as archive:
        for name in "abc":
            archive.writestr(name, "")
    assert "more than the limit of 2 files" in cli("init", "data.zip", status=1).stderr


@pytest.mark.parametrize(
    ("train", "wanted"),
    [
        (lambda: "x" * 2 * limits.LINE_CHARACTERS, "a line past the limit"),
        (lambda: (",".join(map(str, range(limits.COLUMNS + 1))) + "\n") * 3, "20,001 columns, past the limit"),
        (lambda: "Id,Bought\n" + "".join(f"{i},c{i}\n" for i in range(limits.CLASSES + 1)), "too many classes"),
    ],
    ids=["line", "columns", "classes"],
)
def test_a_table_past_a_limit(train, wanted):
    save("data", TABLES | {"train": train()})
    assert wanted in refusal("init", "data")


def aliases():
    return "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))


@pytest.mark.parametrize(
    ("config", "wanted"),
    [
        (lambda: "#" * (limits.CONFIG_BYTES + 1), "past the limit of 4 MiB"),
        (lambda: "seed: " + "[" * 100 + "]" * 100, "nested deeper than the limit"),
        (lambda: "seed: " + "[" * 10**6, "nest"),
        (aliases, "aliases expand past the limits"),
        (lambda: "seed: &a [*a]", "aliases expand past the limits"),
        (lambda: "dataset: {path: data}\nmodel: {hidden: [100000, 100000]}", "parameters, past the limit"),
        (lambda: "validation: {folds: 100, repeats: 100}", "past the limit of 1,000"),
    ],
    ids=["size", "nesting", "endless nesting", "aliases", "alias loop", "parameters", "fits"],
)
def test_a_config_past_a_limit(config, wanted):
    save("data", TABLES | {"c.yaml": config()})
    assert wanted in refusal("train", "--config", "data/c.yaml", "--jobs", "1")


def test_the_docs_state_the_limits():
    page = (Path(__file__).parents[1] / "docs/inputs.md").read_text(encoding="utf-8").split("## Limits")[1]
    for name, limit in vars(limits).items():
        if name.isupper():
            assert any(
                f" {size}" in page for size in (f"{limit:,}", f"{limit / 2**20:g} MiB", f"{limit / 2**30:g} GiB")
            )
