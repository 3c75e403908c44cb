"""Runs a pipeline on SLURM, through dask-jobqueue. The inputs and the store must be shared.

Usage: python slurm.py PIPELINE.yaml --interface ib0 [--queue NAME] [--jobs 4]
"""

import argparse
import logging
import os
import tempfile

from dask_jobqueue import SLURMCluster
from distributed import Client

import dla_store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipeline")
    parser.add_argument("--interface", required=True, help="The cluster's private network.")
    parser.add_argument("--queue")
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--cores", type=int, default=4, help="Of each job.")
    parser.add_argument("--memory", default="8GB", help="Of each job.")
    parser.add_argument("--walltime", default="02:00:00")
    chosen = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dla_store").setLevel(logging.INFO)
    with (
        # Other users share the network, so it takes TLS, with keys that only this user can read.
        tempfile.TemporaryDirectory(prefix=".dla-store-keys-", dir=os.getcwd()) as keys,
        SLURMCluster(
            queue=chosen.queue,
            cores=chosen.cores,
            processes=-(-chosen.cores // 4),
            memory=chosen.memory,
            walltime=chosen.walltime,
            interface=chosen.interface,
            security=True,
            shared_temp_directory=keys,
            scheduler_options={"dashboard_address": "127.0.0.1:0"},
            worker_extra_args=["--dashboard-address", "127.0.0.1:0"],
        ) as cluster,
        Client(cluster) as client,
    ):
        print(f"Dashboard: {client.dashboard_link}")
        cluster.scale(jobs=chosen.jobs)
        print(dla_store.run(chosen.pipeline).to_dataframe())


if __name__ == "__main__":
    main()
