"""Working files that outlive a crash, for results whose shapes are not known beforehand."""

import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dla_store.core.run import compute
from dla_store.core.tasks import task
from dla_store.store.location import Location

CLAIM = "claim"


@dataclass(frozen=True)
class Scratch:
    """A draft's folder. It is deleted once the draft is published."""

    folder: Location

    def place(self, name: str) -> Location:
        """Where a new working file goes."""
        # A worker that cannot see the store must fail, not write to its own disk.
        if not (self.folder / CLAIM).exists():
            raise FileNotFoundError(f"{self.folder} cannot be seen from this worker")
        return self.folder / name

    def save(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        packed = io.BytesIO()
        np.savez(packed, allow_pickle=False, **arrays)
        self.place(f"{name}.npz").write(packed.getbuffer())

    def load(self, name: str, *keys: str) -> list[np.ndarray]:
        filesystem, path = (self.folder / f"{name}.npz").resolve()
        with filesystem.open(path) as file, np.load(file) as arrays:
            return [arrays[key] for key in keys]

    def save_numbers(self, name: str, numbers: np.ndarray) -> None:
        """For a long run of int32, which is not worth copying into an archive."""
        self.place(f"{name}.int32").write(numbers.view(np.uint8).data)

    def load_numbers(self, name: str) -> np.ndarray:
        return np.frombuffer((self.folder / f"{name}.int32").read(), np.int32)

    def once(self, label: str, name: str, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        """The jobs' small JSON results, running only those that no earlier attempt finished."""
        tasks = [task(name, self._remember, f"{name}-{i}.json", job) for i, job in enumerate(jobs)]
        return compute(label, tasks, independent=True)

    def _remember(self, name: str, job: Callable[[], Any]) -> Any:
        if (record := (self.folder / name).read_json()) is None:
            content = json.dumps({"result": job()})
            self.place(name).write(content.encode())
            record = json.loads(content)
        return record["result"]
