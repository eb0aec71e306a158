"""Work on Dask's scheduler. Dask is only imported once the caller has imported it."""

import contextlib
import math
import queue
import sys
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

from . import _featsmith as engine
from ._progress import Observer

_SECONDS_BETWEEN_POLLS = 0.05
# What a stopped search gets to send its best model, and late tasks to follow those that a fit cannot do without.
_SECONDS_TO_FINISH = 0.6
_SECONDS_TO_FOLLOW = 0.25
# The share of a time limit that the searches themselves get.
_SEARCHING_SHARE = 0.8

# In each process that runs tasks, the tickets of those that must stop. Dask cannot interrupt a running task.
_stopped: set[str] = set()


class OutOfTimeError(Exception):
    """Work that cannot be cut short has not come within `Cluster.giving_up`."""


class Clock:
    """A time limit, or none, that starts now."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._began = time.monotonic()

    def spent(self) -> float:
        return time.monotonic() - self._began

    def left(self, share: float = 1) -> float | None:
        """The seconds until this share of the limit has passed."""
        return None if self._seconds is None else share * self._seconds - self.spent()


def _deadline(seconds: float | None) -> float:
    """The reading of the monotonic clock so many seconds from now. With no limit it is infinite."""
    return math.inf if seconds is None else time.monotonic() + seconds


def _worker() -> Any:
    """The `distributed` worker that runs the calling task, or None."""
    try:
        return sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return None


def active_client() -> Any:
    """The default `distributed` client, or None. A task has none, since waiting there for others could deadlock."""
    try:
        return sys.modules["distributed"].default_client() if _worker() is None else None
    except (KeyError, ValueError):
        return None


def task_observer(ticket: str) -> Callable[[str, int, int], bool]:
    """Tells the engine, within a task, whether its result is still wanted."""
    worker = _worker()
    task = None if worker is None else worker.state.tasks[worker.get_current_task()]

    def goes_on(stage: str, done: int, total: int) -> bool:
        # Dask also cancels the tasks of a client that was killed. It may take one up again, and would then trust
        # whatever that returns.
        if task is not None and task.state == "cancelled":
            raise sys.modules["distributed"].Reschedule
        return ticket not in _stopped

    return goes_on


class _Arrivals:
    """The results of futures as they come, with None for those that have not."""

    def __init__(self, futures: Sequence[Any]) -> None:
        self.results: list[Any] = [None] * len(futures)
        self.pending = dict(enumerate(futures))
        self._done: queue.SimpleQueue[int] = queue.SimpleQueue()
        for place, future in self.pending.items():
            future.add_done_callback(lambda _, place=place: self._done.put(place))

    def wait(self) -> None:
        """Takes the next result if it comes in a moment."""
        try:
            place = self._done.get(timeout=_SECONDS_BETWEEN_POLLS)
        except queue.Empty:
            return
        self.results[place] = self.pending.pop(place).result()


class Cluster:
    """Runs the tasks of one fit, and tells `observer` how far they have come.

    A task that calls the engine takes the present `ticket` along, for `task_observer`.
    """

    def __init__(self, observer: Observer) -> None:
        self.client = active_client()
        self.ticket = uuid.uuid4().hex
        self._observer = observer
        self._give_up_at = math.inf

    @contextlib.contextmanager
    def giving_up(self, seconds: float | None) -> Iterator[None]:
        """Raises `OutOfTimeError` after so many seconds, where a time limit would wait on."""
        self._give_up_at = _deadline(seconds)
        try:
            yield
        finally:
            self._give_up_at = math.inf

    def call(self, stage: str, job: Callable[[], Any]) -> Any:
        """The result of a job in this process. It runs in another thread, so that a stop need not wait for it."""
        pool = ThreadPoolExecutor(1)
        arrivals = _Arrivals([pool.submit(job)])
        pool.shutdown(wait=False)
        self._wait(stage, arrivals, None, None)
        return arrivals.results[0]

    def compute(
        self,
        stage: str,
        tasks: Sequence[Any],
        seconds: float | None = None,
        suffices: Callable[[list[Any]], bool] | None = None,
    ) -> list[Any]:
        """The results of delayed tasks, with None for each that the time limit or the user cut off.

        The time limit waits until `suffices` accepts the results so far.
        """
        futures = self._submit(tasks)
        arrivals = _Arrivals(futures)
        try:
            self._wait(stage, arrivals, seconds, suffices)
            return arrivals.results
        finally:
            if self.client is not None:
                self.client.cancel(futures)
            elif arrivals.pending:
                _stop(self._retire_ticket())

    def _submit(self, tasks: Sequence[Any]) -> list[Any]:
        """A future for each delayed task."""
        if self.client is None:
            return _on_local_scheduler(tasks, self.ticket)
        return list(self.client.compute(list(tasks)))

    def compute_lengths(self, tasks: Sequence[Any]) -> list[Any]:
        """The lengths that pair the rows of `X` and `y`. The time limit waits, as only all of them show a mismatch."""
        return self.compute("counting the rows", tasks)

    def search(self, job: bytes, count: int, seconds: float | None) -> list[bytes | None]:
        """Runs each search as a task. Dask takes the tasks to the rows, or copies the rows to idle workers."""
        threads = max(1, sum(self.client.nthreads().values()))
        rounds = math.ceil(count / threads)
        seconds_each = None if seconds is None else _SEARCHING_SHARE * seconds / rounds
        end = _deadline(seconds)
        with warnings.catch_warnings():
            # Dask would have large data scattered. But only as a task can it be made again when its worker dies.
            warnings.filterwarnings("ignore", "Sending large graph")
            shipment = self.client.submit(bytes, job, key=f"shipment-{uuid.uuid4().hex}")
        futures = [shipment]
        try:
            for position in range(count):
                # The first fold's search goes ahead, since a stopped fit falls back on its model.
                arguments = (shipment, position, seconds_each, self.ticket)
                futures.append(self.client.submit(_search, *arguments, pure=False, priority=int(position == 0)))
            arrivals = _Arrivals(futures[1:])
            self._wait("searching", arrivals, end - time.monotonic(), None)
            if 0 in arrivals.pending:
                threading.Thread(target=self._stop_workers, args=[self._retire_ticket()], daemon=True).start()
                end = time.monotonic() + _SECONDS_TO_FINISH
                while 0 in arrivals.pending and time.monotonic() < end:
                    arrivals.wait()
            return arrivals.results
        finally:
            self.client.cancel(futures)

    def _wait(
        self, stage: str, arrivals: _Arrivals, seconds: float | None, suffices: Callable[[list[Any]], bool] | None
    ) -> None:
        """Waits for all results, or until the user or the time limit stops it."""
        end = _deadline(seconds)
        count = len(arrivals.results)
        while arrivals.pending and self._observer(stage, count - len(arrivals.pending), count):
            if suffices is None and time.monotonic() > end:
                return
            would_wait_on = seconds is None or suffices is not None
            if would_wait_on and time.monotonic() > self._give_up_at:
                raise OutOfTimeError
            arrivals.wait()
            if seconds is not None and suffices is not None and suffices(arrivals.results):
                # From here on the time limit holds.
                suffices = None
                end = max(end, time.monotonic() + _SECONDS_TO_FOLLOW)

    def _retire_ticket(self) -> str:
        retired = self.ticket
        self.ticket = uuid.uuid4().hex
        return retired

    def _stop_workers(self, ticket: str) -> None:
        """It waits for every worker, even one that hangs, and the client may be closed meanwhile."""
        with contextlib.suppress(OSError, RuntimeError, CancelledError):
            self.client.run(_stop, ticket, on_error="ignore")


def _stop(ticket: str) -> None:
    _stopped.add(ticket)


def _on_local_scheduler(tasks: Sequence[Any], ticket: str) -> list[Future[Any]]:
    """Computes in another thread, which leaves this one free to watch the time and Ctrl-C."""
    import dask
    from dask.callbacks import Callback

    futures: dict[Any, Future[Any]] = {task.key: Future() for task in tasks}

    def before(*_: Any) -> None:
        if ticket in _stopped:
            raise CancelledError

    def after(key: Any, result: Any, *_: Any) -> None:
        if key in futures and not futures[key].done():
            futures[key].set_result(result)

    def run() -> None:
        try:
            results = dask.compute(*tasks, callbacks=[*Callback.active, (None, None, before, after, None)])
            # A scheduler of the user's may ignore callbacks.
            for task, result in zip(tasks, results, strict=True):
                after(task.key, result)
        except BaseException as error:
            for future in futures.values():
                if not future.done():
                    future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return [futures[task.key] for task in tasks]


def _search(job: bytes, position: int, seconds: float | None, ticket: str) -> bytes | None:
    if ticket in _stopped:
        return None
    return engine.run_job(job, position, seconds, task_observer(ticket))
