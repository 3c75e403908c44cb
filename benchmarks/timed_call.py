"""The process in which `measure` times one call. The release runs this file too."""

import importlib
import logging
import pickle
import sys
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

# No side pays for imports. Each version of the package has some of these.
_IMPORTED_FIRST = (
    "distributed",
    "dla_store.ingestion",
    "dla_store.ingestion.stages",
    "dla_store.core.analyses.compare",
    "dla_store.stored.source",
    "dla_store.stored.study",
    "dla_store.stats.compare",
    "tests.plain",
)


def main(file):
    logging.disable()
    function, arguments, options, prepare = pickle.loads(file.read_bytes())
    for name in _IMPORTED_FIRST:
        try:
            importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not name.startswith(error.name):
                raise
    arguments = prepare(*arguments) if prepare else arguments
    wall, cpu = time.perf_counter(), time.process_time()
    with threadpool_limits(1):  # idle BLAS threads would pad a baseline's CPU time
        function(*arguments, **options)
    file.write_bytes(pickle.dumps((time.perf_counter() - wall, time.process_time() - cpu)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
