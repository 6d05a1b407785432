"""How long a run has trained."""

import time

PAUSE = 20.0  # seconds


class Clock:
    """Wall time, less long spans in which the process hardly ran: asleep, or stopped by Ctrl-Z."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.read_at = seconds, (time.monotonic(), time.process_time())

    def __call__(self) -> float:
        before, self.read_at = self.read_at, (time.monotonic(), time.process_time())
        wall, busy = (now - then for now, then in zip(self.read_at, before, strict=True))
        self.seconds += wall if wall < PAUSE or busy > wall / 20 else busy
        return self.seconds
