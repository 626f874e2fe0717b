"""Progress on standard error: one live line at a terminal, plain lines elsewhere, and nothing for short work."""

import os
import sys
from contextlib import suppress
from threading import Event, Lock, Thread
from time import monotonic

from vtharness.contracts.progress import Notice
from vtharness.report.text import printable

TICK_SECONDS, QUIET_SECONDS, REPEAT_SECONDS = 0.25, 1.0, 60.0


class Meter:
    """Only its thread draws, since the work may spend minutes inside one statement."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._stopped: Event | None = None
        self._stage, self._drawn, self._said, self._said_at = "", 0, "", 0.0

    def __call__(self, text: str) -> None:
        with self._lock:
            if isinstance(text, Notice):
                self._erase()
                _write(f"{printable(text).removesuffix('.')}.\n")
                return
            self._stage = printable(" ".join(text.split()))
            if not self._stopped:
                self._stopped = Event()
                Thread(target=self._tick, args=(self._stopped, monotonic()), daemon=True).start()

    def stop(self) -> None:
        """Before anything else is printed. The next stage starts it again."""
        with self._lock:
            if self._stopped:
                self._stopped.set()
            self._erase()
            self._stopped, self._said = None, ""

    def _tick(self, stopped: Event, began: float) -> None:
        while not stopped.wait(TICK_SECONDS):
            with self._lock:
                if (elapsed := monotonic() - began) >= QUIET_SECONDS and not stopped.is_set():
                    self._draw(elapsed)

    def _draw(self, elapsed: float) -> None:
        clock = "[{}:{:02}] ".format(*divmod(int(elapsed), 60))
        if width := _width():
            # A line that wraps cannot be drawn over.
            line = (clock + self._stage)[: width - 1]
            _write(f"\r{line:{self._drawn}}")
            self._drawn = len(line)
        elif self._stage != self._said or elapsed - self._said_at >= REPEAT_SECONDS:
            _write(f"{clock}{self._stage}\n")
            self._said, self._said_at = self._stage, elapsed

    def _erase(self) -> None:
        if self._drawn:
            _write(f"\r{' ' * self._drawn}\r")
        self._drawn = 0


def _width() -> int:
    """0 unless it is a terminal."""
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except (OSError, ValueError, AttributeError):
        return 0


def _write(text: str) -> None:
    # Losing the display must not lose the work.
    with suppress(OSError, ValueError):
        print(text, end="", file=sys.stderr, flush=True)


meter = Meter()
