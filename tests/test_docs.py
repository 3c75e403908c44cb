"""The manual's examples run, its links lead somewhere, and its generated tables are current."""

import os
import re
import subprocess
import sys

from dla_store.pipeline.definition import read_pipeline
from dla_store.settings import Run
from dla_store.store.location import Location
from docs import generate
from tests.helpers import PROGRAMS, REPOSITORY, write

DOCS = REPOSITORY / "docs"


def examples(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (DOCS / page).read_text())


def test_the_tutorial_and_the_new_measure(tmp_path):
    environment = os.environ | {"PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
    for language, code in examples("tutorial.md") + examples("architecture.md"):
        program = ["bash", "-e"] if language == "sh" else [sys.executable]
        done = subprocess.run(
            [*program, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert (done.returncode, "Warning" in done.stderr) == (0, False), done.stderr
    for name in ("intervals.csv", "curve.pdf", "report-figures/learning_curve.svg"):
        assert (tmp_path / name).stat().st_size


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
