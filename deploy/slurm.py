"""Runs a pipeline on a SLURM cluster, with one Dask worker in each job.

    pip install -c constraints.txt . dask-jobqueue cryptography
    python deploy/slurm.py PIPELINE.yaml --interface ib0 [--queue NAME] [--jobs 4]

Other options, such as --set and --overwrite, go to `dla-store run`. Every node must see the
current folder, the inputs, the store and this Python. docs/clusters.md says more.
"""

import argparse
import math
import os
import re
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from dask_jobqueue import SLURMCluster
from distributed import Security

from dla_store.cli import tls


def seconds_in(walltime: str) -> int:
    """Reads SLURM's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", walltime):
        raise argparse.ArgumentTypeError(f"{walltime} is not a time such as 02:00:00 or 1-12")
    days, _, clock = walltime.rpartition("-")
    units = (3600, 60, 1) if days or clock.count(":") == 2 else (60, 1)
    parts = zip(clock.split(":"), units, strict=False)
    return 86400 * int(days or 0) + sum(int(number) * unit for number, unit in parts)


def arguments() -> tuple[argparse.Namespace, list[str]]:
    """This script's options, and those that are left for `dla-store run`."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("pipeline")
    add("--interface", required=True, help="The network that joins the nodes, from `ip addr`.")
    add("--queue", help="The partition to submit to.")
    add("--account", help="The account to charge.")
    add("--jobs", type=int, default=4, help="How many jobs to keep running (%(default)s).")
    add("--cores", type=int, default=4, help="Cores of each job (%(default)s).")
    add("--memory", default="8GB", help="Memory of each job (%(default)s).")
    add("--walltime", type=seconds_in, default="02:00:00", help="Time limit of each (%(default)s).")
    return parser.parse_known_args()


def new_keys(folder: str) -> Security:
    """TLS keys for one run. Other users share the network, and must not reach the scheduler."""
    made = Security.temporary()  # this needs `cryptography`
    certificate, key = Path(folder, "certificate.pem"), Path(folder, "key.pem")
    certificate.write_text(made.tls_ca_file)
    key.write_text(made.tls_client_key)
    files = {"tls_ca_file": str(certificate)}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_cert": str(certificate), f"tls_{role}_key": str(key)}
    return Security(require_encryption=True, **files)


def client_environment(security: Security) -> dict[str, str]:
    return os.environ | {
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": security.tls_ca_file,
        "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT": security.tls_client_cert,
        "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY": security.tls_client_key,
    }


def slurm_cluster(chosen: argparse.Namespace, security: Security) -> SLURMCluster:
    return SLURMCluster(
        queue=chosen.queue,
        account=chosen.account,
        cores=chosen.cores,
        processes=1,  # Dask does not notice the end of a job that holds several workers
        memory=chosen.memory,
        walltime=str(math.ceil(chosen.walltime / 60)),  # SLURM counts whole minutes
        interface=chosen.interface,
        security=security,
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
        worker_extra_args=[
            "--dashboard-address=127.0.0.1:0",
            f"--preload={tls.__name__}",
            # Workers leave one by one before the time limit, and hand their results to the rest.
            f"--lifetime={0.75 * chosen.walltime:.0f}s",
            f"--lifetime-stagger={0.2 * chosen.walltime:.0f}s",
        ],
    )


def main() -> int:
    signal.signal(signal.SIGINT, lambda *_: sys.exit(130))  # dask-jobqueue's handler exits with 0
    tls.dask_setup()  # the scheduler runs in this process
    chosen, run_options = arguments()
    run = [Path(sysconfig.get_path("scripts"), "dla-store"), "run", chosen.pipeline, *run_options]
    with (
        # Only this user can open the folder.
        tempfile.TemporaryDirectory(prefix=".dla-store-keys-", dir=os.getcwd()) as keys,
        slurm_cluster(chosen, new_keys(keys)) as cluster,
        subprocess.Popen(
            [*run, "--scheduler", cluster.scheduler_address],
            env=client_environment(cluster.security),
        ) as command,
    ):
        while command.poll() is None:
            # This resubmits jobs that have ended. `adapt` does not, while its target is unchanged.
            cluster.scale(jobs=chosen.jobs)
            time.sleep(1)
        # Otherwise Dask retires each worker first, and a lost one can make that fail, leaving jobs.
        cluster.shutdown_scheduler = False
        cluster.sync(cluster.scheduler.close)
        return command.returncode


if __name__ == "__main__":
    sys.exit(main())
