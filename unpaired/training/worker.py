"""One process of a `--devices` job. `launch` starts it, and reads how it ended from a file."""

import json
import os
import signal
import sys
import threading
from pathlib import Path

from ..files import write_text
from ..registry import load_registry
from .launch import ENDINGS
from .proceed import proceed
from .replicas import joined
from .run import Run
from .signals import Stopped


def stop_with_launcher() -> None:
    """Stdin ends when the launcher asks to stop, and also when it is killed."""
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)


def main() -> None:
    meeting, run, device_names, changes, files = json.loads(sys.argv[1])
    threading.Thread(target=stop_with_launcher, daemon=True).start()
    try:
        with joined(device_names[int(os.environ["RANK"])]) as (replicas, device):
            proceed(Run(Path(run)), load_registry(*files), device, replicas, changes)
    except ENDINGS as ending:
        kind = next(kind for kind in ENDINGS if isinstance(ending, kind))
        if Path(meeting).exists():
            write_text(Path(meeting, kind.__name__), str(ending))
        sys.exit(0 if kind is Stopped else 2)


if __name__ == "__main__":
    main()
