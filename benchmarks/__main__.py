"""`python -m benchmarks [PART]...` times the product beside its baselines, in the same run."""

import importlib
import logging
import sys

from benchmarks.measure import HEADING

USUAL = ("main_job", "analyses", "commands", "inputs", "field", "assignment")
LONG = ("scale", "sizes", "faults", "calibration", "encoders", "dealing")

if __name__ == "__main__":
    logging.disable()
    for name in sys.argv[1:] or USUAL:
        module, _, function = name.partition(".")
        if module not in (*USUAL, *LONG):
            sys.exit(f"The parts are {', '.join((*USUAL, *LONG))}.")
        print(f"\n{name}\n{HEADING}")
        for line in getattr(importlib.import_module(f"benchmarks.{module}"), function or "run")():
            print(line, flush=True)
