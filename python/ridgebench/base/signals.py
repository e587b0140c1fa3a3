"""Ctrl-C, SIGTERM and SIGHUP stop the work, but not the saving of what has finished."""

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
    """A signal raises KeyboardInterrupt at first. After `hold` or `run` it only sets `received`."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._raises_left = math.inf

    def hold(self) -> None:
        self._raises_left = 0

    def run(self, work: Callable[[], object]) -> None:
        """Runs `work`, unless or until a signal arrives. Only the first signal raises: a second
        could interrupt the handling of the first."""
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
            if not self.received:  # Ctrl-C during an import may surface as another error.
                raise

    def install(self) -> list[signal.Signals]:
        """Installs the handlers, and returns the signals that it took. It leaves alone those that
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
    """Defers signals. One that arrived takes its usual effect when the outermost block ends."""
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
