"""The manual's examples run, its links lead somewhere, and its generated tables are current."""

import itertools
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import dla_store
from dla_store.pipeline.definition import read_pipeline
from dla_store.settings import Run
from dla_store.store.location import Location
from docs import generate
from tests.helpers import PROGRAMS, REPOSITORY, write

DOCS = REPOSITORY / "docs"


def examples(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (DOCS / page).read_text())


def run(language, code, folder):
    environment = os.environ | {"PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
    program = ["bash", "-e"] if language == "sh" else [sys.executable]
    done = subprocess.run(
        [*program, "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, "Warning" in done.stderr) == (0, False), done.stderr


def test_the_tutorial(tmp_path):
    for example in examples("tutorial.md"):
        run(*example, tmp_path)
    for name in ("intervals.csv", "curve.pdf", "report-figures/learning_curve.svg"):
        assert (tmp_path / name).stat().st_size


@pytest.fixture
def files(inputs, tmp_path, monkeypatch):
    """A folder with the files that the README and the API reference speak of."""
    shutil.copytree(inputs["images"], tmp_path / "photos")
    text = inputs["corpus"].read_text()
    first, second, third, *_ = words = sorted(own.name for own in inputs["images"].iterdir())
    write(tmp_path / "texts/all.txt", f"{text}\n\n{text.replace(first, 'adze')}")
    for name, word in (("one.jpg", second), ("two.jpg", third)):
        shutil.copy(min((tmp_path / "photos" / word).iterdir()), tmp_path / name)
    pairs = enumerate(itertools.pairwise(words))
    write(tmp_path / "ratings.csv", "".join(f"{a},{b},{rating}\n" for rating, (a, b) in pairs))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_readme(files):
    _, commands, (_, code) = examples("../README.md")  # the first runs these very tests
    run(*commands, files)
    rng = np.random.default_rng(0)
    np.save("word_vectors.npy", rng.normal(size=(12, 5)))
    np.save("photo_vectors.npy", rng.normal(size=(12, 3, 5)))
    write(files / "words.txt", "\n".join("abcdefghijkl"))
    exec(code, {})
    assert (files / "report.html").stat().st_size


def test_the_library_page(files):
    exec("\n".join(code for _, code in examples("library.md")), names := {"__name__": __name__})
    assert names["curve"]["accuracy"].max() > 0.7


def test_the_api_reference(files):
    (_, ingest), *others = examples("api.md")
    exec(ingest, names := {"dla": dla_store})
    names["study"] = dla_store.Study.open("study.zarr")
    assert len(others) > 12
    for _, code in others:
        assert eval(code, names) is not None


def test_the_example_pipeline(tmp_path):
    ((_, text),) = examples("commands.md")
    pipeline = read_pipeline(Location.of(write(tmp_path / "p.yaml", text)), Run())
    assert [name for name, _ in pipeline.steps] == ["ingest", "evaluate", "bootstrap", "report"]


def test_links():
    for page in [REPOSITORY / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_generated_tables_are_current():
    for path, text in generate.pages().items():
        assert path.read_text() == text, "run `make generated`"
