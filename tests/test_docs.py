"""The README's and the reference pages' examples run, and the pages cover every key."""

import os
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import nnkaggle
from nnkaggle.config import schema

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
@pytest.mark.parametrize(("required", "status"), [("0.70", 0), ("0.99", 3)])
def test_the_readmes_shell_script_gates_on_the_score(classics, required, status):
    (script,) = [block for block in blocks("README.md", "sh") if "--require 0.70" in block]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(["sh", "-c", script.replace("0.70", required)], env={**os.environ, "PATH": path})
    assert (done.returncode, Path("submission.csv").exists()) == (status, status == 0)


def test_the_features_example_trains(classics):
    Path("example.yaml").write_text(blocks("docs/features.md", "yaml")[0] + "dataset: {adapter: titanic}\n")
    run = nnkaggle.train("example.yaml")
    assert run.score > run.scores.baseline


def test_every_config_key_is_documented():
    text = "".join((ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8") for name in ("config", "features"))
    sections = [each for each in vars(schema).values() if isinstance(each, type) and issubclass(each, msgspec.Struct)]
    keys = {key for section in sections if section is not schema.Range for key in section.__struct_fields__}
    assert keys - set(re.findall(r"`(\w+)`", text)) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
