"""Turning signals into requests that the loop answers between steps."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class Stopped(KeyboardInterrupt):
    """A signal ended the run, which was saved first."""


@dataclass
class Requests:
    stop: bool = False
    save: bool = False
    since: float = 0.0


@contextmanager
def listening(*, aloud: bool = False) -> Iterator[Requests]:
    """SIGINT and SIGTERM ask to stop, and SIGUSR1 to save. A later, second Ctrl-C stops at once."""
    requests = Requests()

    def stop(number: int, frame: object) -> None:
        if not requests.stop:
            requests.stop, requests.since = True, time.monotonic()
            if aloud:  # a handler may interrupt a print, so it cannot use one
                os.write(2, b"\nStopping after this step. Ctrl-C again quits without saving.\n")
        elif number == signal.SIGINT and time.monotonic() - requests.since > 1:
            raise KeyboardInterrupt

    def save(number: int, frame: object) -> None:
        requests.save = True

    handlers = {signal.SIGINT: stop, signal.SIGTERM: stop}
    if sys.platform != "win32":
        handlers[signal.SIGUSR1] = save
    if threading.current_thread() is not threading.main_thread():
        handlers = {}
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield requests
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
