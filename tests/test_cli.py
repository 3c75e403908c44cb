"""The command line, as a whole process."""

import csv
import os
import subprocess
import sys
import zipfile

import pytest

import dla_store
from dla_store.cli import COMMANDS
from tests.helpers import REPOSITORY, cli, cli_json, read, write


def test_every_command_is_a_verb_of_the_api():
    assert set(COMMANDS) == set(dla_store.__all__) - {"InputError"}
    assert all(name in cli("--help").stdout for name in ["ingest", "verify"])


def test_help_imports_no_heavy_library():
    check = "import sys, dla_store.cli; assert not {'numpy', 'dask', 'xarray'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_normal_run_is_quiet_and_its_records_are_flat(inputs, tmp_path):
    done = cli("ingest", store := tmp_path / "s.zarr", **inputs)
    assert "Dashboard: http://127.0.0.1:" in done.stderr
    assert all(
        line.startswith(("Dashboard", "Kept in")) or line.endswith("...")
        for line in done.stderr.splitlines()
    )
    rows = cli_json("evaluate", store, known="2,max", trials=500, csv=tmp_path / "t.csv")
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
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as table:
        assert [float(row["accuracy"]) for row in csv.DictReader(table)] == [
            row["accuracy"] for row in rows
        ]
    again = cli("evaluate", store, known="2,max", trials=500)
    assert f"{accuracy:.1%}" in again.stdout
    assert again.stderr == ""


CTRL_C_WHILE_DELETING = """
import signal, time
from dla_store import api
from dla_store import cli

class Doomed:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def work(store):
    Doomed()
    for _ in range(500):
        time.sleep(0.01)

api.info = work
cli.main(["info", "s.zarr"])
"""


def test_ctrl_c_is_never_lost():
    done = subprocess.run([sys.executable, "-c", CTRL_C_WHILE_DELETING], capture_output=True)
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
    assert all(catalog[name].to_dask().format_version == 1 for name in catalog)
    assert "cube" in catalog["appearance_texton"].to_dask()
