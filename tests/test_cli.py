"""The command line, as a whole process."""

import csv
import io
import itertools
import json
import os
import pty
import shutil
import subprocess
import sys
import zipfile

import pytest

import dla_store
from dla_store.cli import main
from tests.helpers import REPOSITORY, cli, cli_json, command, read, write

CONDITION = "measure features algorithm n_words"
POINT = f"{CONDITION} task known rivals accuracy trials exact"
FEW = "--replicates 4 --permutations 4"
# Each command's arguments, the start of what it prints, and its records' keys.
COMMANDS = {
    "report": ("", "file", "file"),
    "distances": ("", "dataset", "dataset n_words variables"),
    "bootstrap": (
        "--replicates 4 --algorithm mirroring,ridge",
        "The best of 2 conditions was",
        f"{POINT} kind low high replicate_mean degenerate first second difference",
    ),
    "permute": ("--permutations 4", "With 18 of 20", f"{POINT} null_mean null_sd p_value"),
    "curriculum": (
        "--candidates 3",
        "The best words to learn first",
        f"{CONDITION} task known rivals accuracy held_out_accuracy random_accuracy words",
    ),
    "sweep": (
        "--images-per-word 1,2 --repeats 2",
        "From 1 to 2",
        f"{POINT} kind images_per_word sd",
    ),
    "compare": (
        "other.zarr --replicates 4",
        "The best of 2 conditions was",
        f"{POINT} kind store word_set low high replicate_mean degenerate first second difference",
    ),
    "align": (
        f"{FEW} --features colour",
        "By rsa_spearman",
        "kind measure features n_words score value low high null_mean p_value",
    ),
    "agree": (
        "--ratings ratings.csv --replicates 4 --measure dst",
        "dst predicts people's ratings",
        "kind judgements model n value low high coverage ceiling",
    ),
    "rank": ("--among 30", "Among the", f"{CONDITION} among top_1 top_10 top_100 median_rank"),
    "remove": ("appearance/colour", "removed", "removed"),
    "verify": ("", "Every dataset is whole", ""),
}
# These have tests of their own, below.
OTHERS = {
    "demo",
    "ingest",
    "evaluate",
    "breakdown",
    "neighbours",
    "identify",
    "name",
    "info",
    "run",
}


def records(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def test_every_command_is_a_verb_of_the_api_and_is_run_here():
    assert set(main.commands) == set(dla_store.__all__) - {"InputError", "Study", "trial_table"}
    assert set(main.commands) == {*COMMANDS, *OTHERS}


IN_TURN = """
import contextlib, sys
from dla_store.cli import main

for line in sys.stdin:
    verb, *rest = line.split()
    shared = ["--csv", f"{verb}.csv", "--dashboard", "127.0.0.1:0"]
    with open(f"{verb}.txt", "w", encoding="utf-8") as file, contextlib.redirect_stdout(file):
        main([verb, "s.zarr", *rest, *shared], standalone_mode=False)
"""


@pytest.fixture(scope="module")
def outputs(ingested, tmp_path_factory):
    """What each command printed and saved. They share a process, since starting takes longest."""
    folder = tmp_path_factory.mktemp("commands")
    for name in ("s.zarr", "other.zarr"):
        shutil.copytree(ingested, folder / name)
    pairs = enumerate(itertools.pairwise(read(ingested, "words")["word"].values))
    write(folder / "ratings.csv", "".join(f"{a},{b},{n}\n" for n, (a, b) in pairs))
    lines = "\n".join(f"{verb} {arguments}" for verb, (arguments, *_) in COMMANDS.items())
    subprocess.run([sys.executable, "-c", IN_TURN], input=lines, text=True, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("verb", COMMANDS)
def test_a_command_prints_its_finding_and_saves_its_records(outputs, verb):
    _, start, keys = COMMANDS[verb]
    assert (outputs / f"{verb}.txt").read_text("utf-8").startswith(start)
    header = (outputs / f"{verb}.csv").read_text("utf-8-sig").splitlines()[0]
    assert set(header.replace(",", " ").split()) == set(keys.split())


def test_a_breakdown_prints_a_few_words_and_pipes_them_all(store):
    options = {"replicates": 4, "permutations": 4}
    done = cli("breakdown", store, csv="/dev/stdout", **options)
    piped, _, printed = done.stdout.rpartition("With 18 of 20 appearances known")
    result = dla_store.breakdown(store, **options).squeeze()
    rows, scores = records(piped), result["word_score"].to_series()
    assert {r["word"]: float(r["score"]) for r in rows if r["kind"] == "word"} == scores.to_dict()
    assert sum(word in printed for word in scores.index) == 10
    assert printed.endswith("10 more rows are not shown. --csv FILE or --json gives every row.\n")
    assert max(map(len, printed.splitlines())) <= 100
    assert "No category can pass" in done.stderr
    assert [float(row["slope"]) for row in rows if row["slope"]] == [result["slope"].item()]
    assert f"{100 * result['slope'].item():+.2f} points" in printed
    # Each depth has four words.
    assert {(r["low"], r["above_chance"]) for r in rows if r["kind"] == "depth"} == {("", "")}
    assert "above chance" not in printed.partition("By depth")[2]


def test_answers_say_how_reliable_they_are(store, inputs):
    first, second, *_ = sorted(inputs["images"].iterdir())
    done = cli("identify", store, first.name, first, second)
    assert done.stdout.startswith("The likeliest is")
    assert (
        (done.stdout + done.stderr).count("Reliability:") == done.stdout.count("Reliability:") == 1
    )
    done = cli("name", store, first, "--json", among=f"{first.name},{second.name}")
    assert {row["candidate"] for row in json.loads(done.stdout)} == {first.name, second.name}
    assert "Reliability:" in done.stderr


def test_a_pipeline_runs(store, tmp_path):
    pipeline = write(
        tmp_path / "p.yaml", f"store: {store.name}\nsteps:\n  - evaluate: {{known: max}}"
    )
    assert [row["command"] for row in cli_json("run", pipeline)] == ["evaluate"]
    assert len(list(store.glob("results/evaluate-*"))) == 1


def test_escape_codes_never_reach_a_terminal_and_notices_wrap(tmp_path):
    names = [f"\x1b]0;title\x07\x1b[41m{'long' * 5}{number}" for number in range(300)]
    for name in names:
        write(tmp_path / f"texts/{name}.pdf", "%PDF-1.4\0")
    write(tmp_path / "texts/a.txt", "the otter ate a crab")
    ingest = command("ingest", "s.zarr", corpus="texts")
    shown = []
    for arguments in (ingest, command("info", "s.zarr"), command("info", f"{names[0]}.zarr")):
        ours, theirs = pty.openpty()
        environment = os.environ | {"TERM": "dumb", "COLUMNS": "80"}
        subprocess.run(arguments, stdout=theirs, stderr=theirs, cwd=tmp_path, env=environment)
        shown.append(os.read(ours, 65536).decode())
        os.close(ours), os.close(theirs)
    for text in shown:
        assert "?[41mlong" in text
        assert not {"\x1b", "\x07"} & set(text)
    assert max(map(len, "".join(shown[:2]).splitlines())) <= 80
    assert "more (`dla-store info --json` lists all)" in " ".join(shown[0].split())


def test_help_imports_no_heavy_library():
    check = "import sys, dla_store.cli; assert not {'numpy', 'dask', 'xarray'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_normal_run_is_quiet_and_its_records_are_flat(inputs, tmp_path):
    done = cli("ingest", store := tmp_path / "s.zarr", **inputs)
    assert "Dashboard: http://127.0.0.1:" in done.stderr
    assert all(
        line.startswith(("Dashboard", "Kept in", "Corpus files read")) or line.endswith("...")
        for line in done.stderr.splitlines()
    )
    (link := tmp_path / "link.csv").symlink_to(tmp_path / "t.csv")
    rows = cli_json("evaluate", store, known="2,max", trials=500, csv=link)
    accuracy = dla_store.evaluate(store, known="2,max", trials=500)["accuracy"].values.ravel()[-1]
    assert rows[-1] == {
        "task": "naming",
        "measure": "dst",
        "features": "colour+texton",
        "algorithm": "mirroring",
        "known": 18,
        "rivals": 1,
        "n_words": 20,
        "trials": 380,
        "exact": True,
        "accuracy": accuracy,
    }
    saved = records((tmp_path / "t.csv").read_text())
    assert [float(row["accuracy"]) for row in saved] == [row["accuracy"] for row in rows]
    assert link.is_symlink()
    again = cli("evaluate", store, known="2,max", trials=500)
    assert f"naming in {accuracy:.1%}" in " ".join(again.stdout.split()[:20])
    assert again.stderr == ""


CTRL_C_WHILE_DELETING = """
import signal, sys, time
from dla_store import cli, overview

class Doomed:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def work(store):
    Doomed()
    for _ in range(500):
        time.sleep(0.01)

overview.overview = work
cli.main(["info", sys.argv[1]])
"""


def test_ctrl_c_is_never_lost(ingested):
    script = [sys.executable, "-c", CTRL_C_WHILE_DELETING, ingested]
    done = subprocess.run(script, capture_output=True)
    assert (done.returncode, done.stderr.count(b"\n")) == (130, 1)


def test_quick_look_ups_start_no_cluster(ingested):
    word = read(ingested, "words")["word"].values[0]
    for arguments, expected in (
        (["info"], "word 20; image 7"),
        (["neighbours", word], "distance"),
    ):
        done = cli(arguments[0], ingested, *arguments[1:])
        assert (expected in done.stdout, done.stderr) == (True, "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "absent.zarr"], "absent.zarr does not exist"),
        (["ingest", "s.zarr", "--corpus", "absent.txt"], "absent.txt does not exist"),
        (["evaluate", "s.zarr", "--trials", "lots"], "--trials cannot be 'lots'"),
        (["evaluate", "s.zarr", "--trials", "1e999"], "--trials cannot be '1e999'"),
        (["evaluate", "s.zarr", "--csv", "absent/t.csv"], "folder of absent/t.csv does not exist"),
        (["ingest", "s.zarr"], "nothing to ingest"),
    ],
)
def test_bad_usage_exits_2_with_one_line(tmp_path, arguments, cause):
    done = cli(*arguments, status=2, cwd=tmp_path)
    assert (cause in done.stderr, done.stderr.count("\n"), list(tmp_path.iterdir())) == (
        True,
        1,
        [],
    )


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        tmp_path,
    ]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    # Files stand where the caches of compiled kernels would go, as if all were read-only.
    for package in (tmp_path / "site/dla_store").glob("**/"):
        write(package / "__pycache__", "")
    nowhere = str(write(tmp_path / "no-cache", ""))
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "site"),
        "XDG_CACHE_HOME": nowhere,
        "MPLCONFIGDIR": str(tmp_path),
    }
    script = "import dla_store.cli as cli; assert 'site/dla_store' in cli.__file__; cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "demo", "--dashboard", "127.0.0.1:0"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "synthetic" in done.stderr
    assert "identification" in done.stdout
    assert (tmp_path / "demo/demo-report.html").exists()

    import intake

    catalog = intake.open_catalog(
        str(write(tmp_path / "catalog.yaml", (REPOSITORY / "catalog.yaml").read_text()))
    )
    assert len(list(catalog)) == dla_store.info(tmp_path / "demo/demo.zarr").sizes["dataset"]
    assert all(catalog[name].to_dask().attrs["fingerprint"] for name in catalog)
    assert "cube" in catalog["appearance_texton"].to_dask()
