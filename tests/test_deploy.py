"""No container engine is needed: the files are validated, and their commands run as processes."""

import json
import os
import re
import shlex
import subprocess
import sys

import psutil
import yaml

import dla_store
from tests import servers
from tests.helpers import PROGRAMS, REPOSITORY, cli_json, tool, write

DEPLOY = REPOSITORY / "deploy"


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


def test_compose(store):
    config = [tool("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    assert subprocess.run(config, capture_output=True).returncode, (
        "there must be no default password"
    )
    chosen = os.environ | {"S3_USER": "tester", "S3_PASSWORD": "a test's own"}
    services = json.loads(subprocess.check_output(config, env=chosen))["services"]
    assert {port["host_ip"] for own in services.values() for port in own.get("ports", [])} == {
        "127.0.0.1"
    }
    assert_commands_make_a_cluster(
        services["scheduler"]["command"], services["worker"]["command"], store
    )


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


def test_the_image_is_not_root_and_copies_what_exists():
    lines = [line.split() for line in (DEPLOY / "Dockerfile").read_text().splitlines()]
    assert [line[1] for line in lines if line[0] == "USER"] == ["1000"]
    assert all(
        (REPOSITORY / name).exists() for line in lines if line[0] == "COPY" for name in line[1:-1]
    )


def test_slurm_s_job_script_runs(store, tmp_path):
    """In place of SLURM, two small scripts run the rendered job here, and stop it."""
    write(
        tmp_path / "bin/sbatch",
        f'#!/bin/sh\ncp "$1" {tmp_path}/job.sh\nsetsid bash {tmp_path}/job.sh >/dev/null 2>&1 '
        "&\necho $!",
    ).chmod(0o755)
    write(tmp_path / "bin/scancel", '#!/bin/bash\nkill -9 -- -"$1"').chmod(0o755)
    pipeline = write(tmp_path / "p.yaml", f"store: {store}\nsteps:\n- evaluate: {{known: max}}")
    loopback = next(name for name in psutil.net_if_addrs() if name.startswith("lo"))
    subprocess.run(
        [
            sys.executable,
            DEPLOY / "slurm.py",
            pipeline,
            "--interface",
            loopback,
            "--jobs",
            "1",
            "--cores",
            "1",
        ],
        env=os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"},
        cwd=tmp_path,
        check=True,
        timeout=200,
    )
    assert re.search(r"(?s)#SBATCH --mem=8G.*tls://127\.0\.0\.1", (tmp_path / "job.sh").read_text())
    assert any(
        name.startswith("results/evaluate") for name in dla_store.info(store)["dataset"].values
    )
