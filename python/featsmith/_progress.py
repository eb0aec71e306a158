"""Progress and Ctrl-C during a fit."""

import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

_SECONDS_BETWEEN_LINES = 0.8


class Observer:
    """Prints progress, and holds back a Ctrl-C until the fit has turned its best features into a model.

    Without it the interrupt could strike inside a scikit-learn learner, and the search would be lost. A second
    Ctrl-C is not held back.
    """

    def __init__(self, *, verbose: bool) -> None:
        self._verbose = verbose
        self._interrupt: BaseException | None = None
        self._previous: Callable[[int, FrameType | None], Any] | None = None
        self._start = self._printed = time.monotonic()
        self._stage = ""

    def __enter__(self) -> "Observer":
        previous = signal.getsignal(signal.SIGINT)
        if callable(previous) and threading.current_thread() is threading.main_thread():
            self._previous = previous
            signal.signal(signal.SIGINT, self._hold_back)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._previous is not None:
            signal.signal(signal.SIGINT, self._previous)
        if self._interrupt is not None and not isinstance(error, KeyboardInterrupt):
            raise self._interrupt

    def _hold_back(self, number: int, frame: FrameType | None) -> None:
        assert self._previous is not None
        try:
            self._previous(number, frame)
        except BaseException as interrupt:
            if self._interrupt is not None:
                raise
            self._interrupt = interrupt

    def __call__(self, stage: str, done: int, total: int) -> bool:
        """Hears from the engine, and says whether it should go on."""
        now = time.monotonic()
        if self._verbose and (stage != self._stage or now - self._printed >= _SECONDS_BETWEEN_LINES):
            self._stage = stage
            self._printed = now
            share = f" {done / total:.0%}" if total > 1 else ""
            print(f"[featsmith {now - self._start:6.1f}s] {stage}{share}", file=sys.stderr, flush=True)
        return self._interrupt is None
