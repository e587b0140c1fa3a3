"""Ctrl-C, SIGTERM and a closed terminal stop the work, but never the saving of what is finished."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_DEFAULTS: dict[signal.Signals, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
    signal.SIGHUP: signal.SIG_DFL,
}
_thread = threading.local()


class Signals:
    """At first each signal raises KeyboardInterrupt. After `hold` or `run` it is only noted."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._raises_left = math.inf

    def hold(self) -> None:
        self._raises_left = 0

    def run(self, work: Callable[[], object]) -> None:
        """Does `work` until a signal comes. Only the first raises, as a second could escape."""
        try:
            try:
                self._raises_left = 1
                if not self.received:
                    work()
            finally:
                self._raises_left = 0
        except KeyboardInterrupt:
            self.received = self.received or signal.SIGINT
        except Exception:
            if not self.received:  # A library that is being imported raises an error of its own.
                raise

    def install(self) -> list[signal.Signals]:
        """For the rest of the thread's life. Returns the signals that it handles: not those that
        the program ignores or handles itself."""
        _thread.signals = self
        if threading.current_thread() is not threading.main_thread():
            return []
        taken = [each for each, default in _DEFAULTS.items() if signal.getsignal(each) is default]
        for number in taken:
            signal.signal(number, self._handle)
        return taken

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.received = self.received or number
        if self._raises_left:
            self._raises_left -= 1
            raise KeyboardInterrupt


@contextmanager
def watching() -> Iterator[Signals]:
    """When the outermost of these ends, a signal that came has its usual effect."""
    if outer := getattr(_thread, "signals", None):
        yield outer
        return
    signals, taken = Signals(), []
    try:
        taken = signals.install()
        yield signals
    finally:
        signals.hold()
        _thread.signals = None
        for number in taken:
            signal.signal(number, _DEFAULTS[number])
        if signals.received and signals.received != signal.SIGINT:
            signal.raise_signal(signals.received)
    if signals.received:
        raise KeyboardInterrupt
