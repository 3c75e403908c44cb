"""Pipeline files, and the scripts beside them."""

import json
import re
import shutil
import subprocess
import sys

import pytest

import dla_store
from dla_store import InputError
from dla_store.pipeline.definition import read_pipeline
from dla_store.settings import Run
from dla_store.store.location import Location
from tests.helpers import REPOSITORY, cli_json, files_of, read, write, write_study

PIPELINES = REPOSITORY / "pipelines"
NOUNS = """
apple axe bat bear bed boat bridge car cat cherry cow dog duck fox frog goat hammer hat horse
house kettle lake lamp lemon lion nail owl pear piano pig road snake table tiger tree whale
""".split()  # noqa: SIM905
SMALL = """store: out/s.zarr
ingest:
  corpus: corpus.txt
  images: photos
  min-images: 4
  lemmatise: no
steps:
  - evaluate:
      known: [2, max]
      trials: 1e3
"""


@pytest.fixture
def folder(inputs, tmp_path):
    return shutil.copytree(inputs["images"].parent, tmp_path / "study")


def results_of(store):
    """The settings of each saved learning curve."""
    return [
        own for own in dla_store.info(store)["settings"].values if own.get("command") == "evaluate"
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_start_from_the_file_and_a_second_run_does_nothing(folder, encoding):
    file = write(folder / "p.yaml", SMALL.replace("\n", "\r\n").encode(encoding))
    assert dla_store.run(file)["new_datasets"].values.tolist() == [6, 4]
    before = files_of(folder)
    assert dla_store.run(file)["new_datasets"].values.tolist() == [0, 0]
    assert files_of(folder) == before
    assert json.loads(read(folder / "out/s.zarr", "coals").settings)["lemmatise"] is False


def test_overrides_start_from_the_working_folder(folder, tmp_path):
    file = write(folder / "p.yaml", SMALL)
    write(
        tmp_path / "few.txt", "\n".join(sorted(p.name for p in (folder / "photos").iterdir())[:9])
    )
    dry = cli_json("run", file, dry_run=True)
    assert [row["command"] for row in dry] == ["ingest", "evaluate"]
    assert dry[0]["disk_gb"] > 0
    assert not (folder / "out").exists()
    cli_json("run", file, store="here.zarr", set="evaluate.words=few.txt", cwd=tmp_path)
    assert [own["n_words"] for own in results_of(tmp_path / "here.zarr")] == [9]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("trials", "trails", "in evaluate: There is no setting 'trails'. Did you mean trials"),
        ("- evaluate", "- evaluat", "no step 'evaluat'. Did you mean evaluate"),
        ("steps", "Steps", "no key 'Steps'. Did you mean steps"),
        ("trials: 1e3", "known: 4", "line 9, is not valid YAML: known is given twice"),
        ("  images", "\timages", "line 4, is not valid YAML"),
        ("      ", "    ", "settings indented below it"),
        ("corpus.txt", '"C:\\Users\\corpus.txt"', "Windows paths"),
        ("store: out/s.zarr", "", "names no store"),
    ],
)
def test_a_faulty_pipeline_is_refused_before_any_work(folder, old, new, cause):
    with pytest.raises(InputError, match=f"p.yaml.*{cause}"):
        dla_store.run(write(folder / "p.yaml", SMALL.replace(old, new)))
    assert not (folder / "out").exists()


def test_the_paper_s_pipeline_and_the_one_beyond(tmp_path, wordnet):
    inputs = write_study(tmp_path, len(NOUNS), names=NOUNS)
    places = {"store": tmp_path / "s.zarr", "output": tmp_path / "r.html"}
    quick = {"evaluate.trials": 20, "evaluate.known": "2,max"}
    quick |= {"bootstrap.replicates": 5, "permute.permutations": 5}
    quick |= {"bootstrap.trials": 200, "breakdown.replicates": 5, "breakdown.permutations": 5}
    first = quick | {"ingest.min_images": 4, "curriculum.candidates": 5}
    dla_store.run(
        PIPELINES / "paper.yaml",
        corpus=inputs["corpus"],
        images=inputs["images"],
        wordnet=wordnet,
        set=first,
        **places,
    )
    results = results_of(places["store"])
    assert len({(own["measure"], own["features"], own["algorithm"]) for own in results}) == 54
    second = quick | {"sweep.tokens": "9k,max", "sweep.images_per_word": "1,max"}
    second |= {"sweep.candidate_images": 1, "sweep.repeats": 2, "rank.among": 50}
    second |= {"align.replicates": 5, "align.permutations": 5, "align.measure": "dst"}
    dla_store.run(PIPELINES / "beyond.yaml", set=second, **places)
    # The rest need an encoder, and people's judgements.
    lacking = places["output"].read_text().partition("Not in this store yet")[2]
    assert re.findall("<li>(.*?):", lacking) == ["Layer by layer", "Agreement with people"]


@pytest.mark.parametrize("name", ["paper", "beyond", "things", "public"])
def test_each_pipeline_is_valid(name):
    pipeline = read_pipeline(Location.of(PIPELINES / f"{name}.yaml"), Run())
    assert pipeline.steps[-1][0] == "report"


def test_the_public_pipeline_downloads_once(tmp_path, web, wordnet):
    from dla_store.ingestion.wordnet.database import open_wordnet

    names = ["apple", "bear", "bridge", "cat", "dog", "lemon", "lion", "owl", "piano", "snake"]
    inputs = write_study(tmp_path, len(names), names=names)
    root = tmp_path / "p/tiny-imagenet-200"
    for name in names:
        offset = open_wordnet(wordnet).synsets(name)[0].offset()
        shutil.copytree(inputs["images"] / name, root / f"train/n{offset:08}/images")
        write(root / f"train/n{offset:08}/boxes.txt", "0 0 1 1")
    for part in ("val", "test"):
        shutil.copytree(inputs["images"] / "cat", root / part / "images")
    shutil.make_archive(web.folder / "tiny-imagenet-200", "zip", root.parent)
    shutil.make_archive(
        web.folder / "dc/text8",
        "zip",
        write(tmp_path / "t/text8", " ".join(inputs["corpus"].read_text().split())).parent,
    )
    text = re.sub(r"https://[^/]+", web.url, (PIPELINES / "public.yaml").read_text())
    file, quick = (
        write(tmp_path / "public.yaml", text),
        {"ingest.min_images": 4, "bootstrap.replicates": 9, "breakdown.replicates": 9},
    )
    dla_store.run(file, wordnet=wordnet, set=quick)
    assert read(tmp_path / "public.zarr", "images")["word"].values.tolist() == names
    assert "GET /dc/text8.zip" in web.requests
    web.requests.clear()
    assert not dla_store.run(file, set=quick)["new_datasets"].any()
    assert web.requests == []
    with pytest.raises(InputError, match=r"absent\.zip cannot be fetched"):
        dla_store.run(file, corpus=f"{web.url}/absent.zip")


@pytest.mark.parametrize(
    ("script", "expected"),
    [("contexts", "counts"), ("look_alikes", "surprise"), ("typical_photos", ".png")],
)
def test_the_analysts_scripts(ingested, script, expected):
    path, word = PIPELINES / f"{script}.py", read(ingested, "words")["word"].values[0]
    assert "dla_store" not in path.read_text()
    output = subprocess.check_output(
        [sys.executable, "-W", "error", path, ingested, word], text=True
    )
    assert expected in output
    assert output.count("\n") >= 11
