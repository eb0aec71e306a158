"""Work on Dask's scheduler. Dask is only imported once the caller has imported it."""

import sys
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any

from . import _featsmith as engine
from ._progress import Observer

_SECONDS_BETWEEN_POLLS = 0.2
# How often a search's rows are sent, should the workers that hold them keep dying.
_ATTEMPTS = 3


def active_client() -> Any:
    """The default `distributed` client, or None. A task has none, since waiting there for others could deadlock."""
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    try:
        distributed.get_worker()
    except ValueError:
        try:
            return distributed.default_client()
        except ValueError:
            pass
    return None


class Cluster:
    """Runs the tasks of one fit, and tells `observer` how far they have come."""

    def __init__(self, observer: Observer) -> None:
        self.client = active_client()
        self._observer = observer

    def compute(self, stage: str, tasks: Sequence[Any], seconds: float | None = None) -> list[Any]:
        """The results of delayed tasks, with None for each that the time limit or the user cut off."""
        if self.client is None:
            import dask

            return list(dask.compute(*tasks))
        return self._results(stage, self.client.compute(list(tasks)), seconds)

    def search(self, job: bytes, count: int, seconds: float | None) -> list[bytes | None]:
        """Runs each search as a task. Dask takes the tasks to the rows, or copies the rows to idle workers."""
        threads = max(1, sum(self.client.nthreads().values()))
        each = None if seconds is None else 0.8 * seconds / -(-count // threads)
        for _ in range(_ATTEMPTS):
            try:
                rows = self.client.scatter(job, hash=False)
                futures = [self.client.submit(_search, rows, position, each, pure=False) for position in range(count)]
                return self._results("searching", futures, seconds)
            except CancelledError:
                # Scattered data has no recipe, so Dask cannot make it again when its worker dies.
                continue
        raise RuntimeError("the workers that held the rows of the search kept dying")

    def _results(self, stage: str, futures: list[Any], seconds: float | None) -> list[Any]:
        from distributed import TimeoutError, wait

        end = time.monotonic() + (float("inf") if seconds is None else seconds)
        try:
            while waiting := [future for future in futures if not future.done()]:
                if not self._observer(stage, len(futures) - len(waiting), len(futures)) or time.monotonic() > end:
                    return [future.result() if future.done() else None for future in futures]
                try:
                    wait(waiting, timeout=_SECONDS_BETWEEN_POLLS)
                except TimeoutError:
                    continue
            return [future.result() for future in futures]
        finally:
            self.client.cancel(futures)


def _search(job: bytes, position: int, seconds: float | None) -> bytes:
    return engine.run_job(job, position, seconds)
