"""No container engine is needed: the files are validated, and their commands run as processes."""

import json
import os
import re
import runpy
import shlex
import shutil
import socket
import ssl
import subprocess
import sys
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from dla_store.cli import tls
from tests import servers
from tests.helpers import PROGRAMS, REPOSITORY, cli_json, tool, write

DEPLOY = REPOSITORY / "deploy"
PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]


def assert_commands_make_a_cluster(scheduler, worker, store):
    """Their host names become loopback, and their ports free ones."""
    ports = {"8786": str(servers.free_port()), "8787": str(servers.free_port())}

    def here(command):
        text = re.sub(r"\$\(POD_IP\)|(dla-store-)?scheduler", servers.HOST, " ".join(command[2:]))
        return [
            PROGRAMS / command[0],
            command[1],
            *re.sub("878[67]", lambda port: ports[port[0]], text).split(),
        ]

    with servers.running(here(scheduler)), servers.running(here(worker)):
        servers.wait_until(lambda: servers.is_listening(int(ports["8786"])))
        rows = cli_json(
            "evaluate", store, known="max", scheduler=f"tcp://{servers.HOST}:{ports['8786']}"
        )
    assert rows[0]["accuracy"] > 0.6


def compose_services(**variables):
    command = [tool("docker-compose"), "-f", DEPLOY / "compose.yaml", "--profile", "client"]
    config = subprocess.check_output([*command, "config", "--format", "json"], env=variables)
    return json.loads(config)["services"]


def test_compose(store, tmp_path):
    variables = {"S3_USER": "tester", "OUTPUTS": str(tmp_path), "RUN_AS": "501:20"}
    with pytest.raises(subprocess.CalledProcessError):
        compose_services(**variables)  # there is no default password
    services = compose_services(**variables, S3_PASSWORD="a test's own")
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert [name for name, service in services.items() if "image" in service] == ["minio"]

    client, worker = services["client"], services["worker"]
    writable = {v["target"]: v["source"] for v in client["volumes"] if not v.get("read_only")}
    assert writable == {client["working_dir"]: str(tmp_path)}
    assert client["user"] == worker["user"] == "501:20"
    assert client["volumes"] == worker["volumes"]
    assert_commands_make_a_cluster(services["scheduler"]["command"], worker["command"], store)


def test_compose_s_minio_makes_its_bucket(tmp_path):
    import s3fs

    service = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["minio"]
    tool("minio")
    server = servers.Minio(tmp_path / "unused")
    script = (
        service["command"][0]
        .replace("/data", shlex.quote(str(tmp_path / "data")))
        .replace("minio:9000", f"{servers.HOST}:{server.port}")
    )
    keys = {"MINIO_ROOT_USER": "tester", "MINIO_ROOT_PASSWORD": server.password}
    with servers.running(
        [*service["entrypoint"], script], env=os.environ | service["environment"] | keys
    ):
        servers.wait_until(lambda: servers.is_listening(server.port))
        endpoint = server.environment["AWS_ENDPOINT_URL"]
        assert s3fs.S3FileSystem(key="tester", secret=server.password, endpoint_url=endpoint).ls(
            ""
        ) == ["studies"]


def test_kubernetes(store):
    subprocess.run(
        [PROGRAMS / "kubernetes-validate", "--strict", DEPLOY / "kubernetes.yaml"], check=True
    )
    scheduler, worker, service, policy = yaml.safe_load_all(
        (DEPLOY / "kubernetes.yaml").read_text()
    )
    assert (service["spec"]["type"], policy["kind"]) == ("ClusterIP", "NetworkPolicy")
    commands = [
        own["spec"]["template"]["spec"]["containers"][0]["command"] for own in (scheduler, worker)
    ]
    assert_commands_make_a_cluster(*commands, store)


def test_the_image_is_not_root_and_copies_enough_to_build_the_package(tmp_path):
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    assert re.findall(r"(?m)^USER (.*)", dockerfile) == ["1000"]
    extras = re.search(r"/source\[(.*)\]", dockerfile)[1].split(",")
    assert set(extras) <= set(PROJECT["optional-dependencies"])

    (tmp_path / "source").mkdir()
    for *names, target in map(str.split, re.findall(r"(?m)^COPY (.*)", dockerfile)):
        for source in (REPOSITORY / name for name in names):
            copy = shutil.copytree if source.is_dir() else shutil.copy
            copy(source, tmp_path / target.lstrip("/"))
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel"]
    subprocess.run(build, cwd=tmp_path / "source", check=True)
    with zipfile.ZipFile(next(tmp_path.glob("source/dist/*.whl"))) as wheel:
        assert "dla_store/cli/__init__.py" in wheel.namelist()


def test_every_dependency_has_a_pin_that_the_project_allows():
    lines = (REPOSITORY / "constraints.txt").read_text().splitlines()
    versions = dict(line.split("==") for line in lines if not line.startswith("#"))
    for needed in map(Requirement, PROJECT["dependencies"]):
        assert versions[canonicalize_name(needed.name)] in needed.specifier, needed


def test_slurm_s_time_limits_are_read_as_sbatch_reads_them():
    seconds_in = runpy.run_path(DEPLOY / "slurm.py")["seconds_in"]
    forms = ["90", "90:30", "02:00:05", "1-12", "1-00:30", "2-01:01:01"]
    assert list(map(seconds_in, forms)) == [5400, 5430, 7205, 129600, 88200, 176461]


def test_a_lost_tls_connection_breaks_no_other(tmp_path, monkeypatch):
    for name in ("read", "send"):  # so that they are put back afterwards
        monkeypatch.setattr(ssl.SSLSocket, name, getattr(ssl.SSLSocket, name))
    tls.dask_setup()
    keys = runpy.run_path(DEPLOY / "slurm.py")["new_keys"](tmp_path)
    serving = keys.get_listen_args("scheduler")["ssl_context"]
    calling = keys.get_connection_args("worker")["ssl_context"]

    @contextmanager
    def connected():
        with socket.create_server((servers.HOST, 0)) as listener, ThreadPoolExecutor() as pool:
            far = pool.submit(calling.wrap_socket, socket.create_connection(listener.getsockname()))
            with serving.wrap_socket(listener.accept()[0], server_side=True) as near, far.result():
                near.setblocking(False)
                yield near, far.result()

    with connected() as (lost, killed), connected() as (healthy, _):
        killed.close()
        with pytest.raises((ConnectionError, ssl.SSLEOFError)):
            servers.wait_until(lambda: not lost.send(b"work"), 10)
        with pytest.raises(ssl.SSLWantReadError):  # which only says that nothing has come yet
            healthy.recv(1)


# Runs each job on this machine. The first is killed as soon as its worker has joined.
SBATCH = """#!/bin/bash
exec 3>&1 >/dev/null 2>&1
job=jobs/$(ls jobs | wc -l)
mkdir -p $job && cp "$1" $job/script
setsid bash $job/script >$job/log 2>&1 3>&- &
id=$!
echo $id >&3
if [ $job = jobs/0 ]; then
    (until grep -q "Registered to" $job/log || ! kill -0 $id; do sleep 0.02; done
     kill -9 -- -$id) 3>&- &
fi
"""


def run_on_slurm(folder, *arguments):
    write(folder / "bin/sbatch", SBATCH).chmod(0o755)
    write(folder / "bin/scancel", '#!/bin/bash\nkill -9 -- -"$1"').chmod(0o755)
    loopback = next(name for name in psutil.net_if_addrs() if name.startswith("lo"))
    script = [sys.executable, DEPLOY / "slurm.py", *arguments]
    variables = {
        "PATH": f"{folder}/bin:{os.environ['PATH']}",
        "DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT": "0.1s",
    }
    with servers.running(
        [*script, "--interface", loopback, "--jobs", 1], env=os.environ | variables, cwd=folder
    ) as process:
        return process.wait(200)


def test_slurm_replaces_a_job_that_ends(store, tmp_path):
    pipeline = write(tmp_path / "p.yaml", f"store: {store}\nsteps:\n- evaluate: {{known: max}}")
    options = ["--cores", 8, "--walltime", "1:40:00", "--csv", "steps.csv"]
    assert run_on_slurm(tmp_path, pipeline, *options) == 0
    assert sorted(job.name for job in (tmp_path / "jobs").iterdir()) == ["0", "1"]
    script = (tmp_path / "jobs/1/script").read_text()
    assert re.search(
        r"(?s)--mem=8G\n#SBATCH -t 100\n.*tls://127\.0\.0\.1.*--lifetime=4500s", script
    )
    assert list((store / "results").glob("evaluate*"))
    assert "evaluate" in (tmp_path / "steps.csv").read_text()
    assert not list(tmp_path.glob(".dla-store-keys-*"))


def test_slurm_ends_with_the_command_s_status(tmp_path):
    assert run_on_slurm(tmp_path, "missing.yaml") == 2
