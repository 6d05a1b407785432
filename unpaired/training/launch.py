"""`--devices N`: one process for each device of this machine, set up as torchrun would.

Starting them here lets a signal, or a user's mistake, end the job as it ends a single process.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote

import torch

from ..job_environment import RENDEZVOUS
from ..messages import Shortage, UserError
from ..recipe.layers import Values
from ..registry import Registry
from .run import Run
from .signals import Stopped, listening

ENDINGS = (UserError, Shortage, Stopped)  # what a worker passes on, by its message


def launch(run: Run, registry: Registry, devices: list[torch.device], changes: Values) -> None:
    """Train `run` in one worker per device. Closing a worker's stdin asks it to save and stop."""
    with ExitStack() as stack:
        meeting = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        requests = stack.enter_context(listening())
        job = [str(meeting), str(run.path), list(map(str, devices)), changes, registry.files]
        environment = {
            "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // len(devices))),
            **os.environ,
            "WORLD_SIZE": str(len(devices)),
            RENDEZVOUS: unquote((meeting / "store").as_uri()),
        }
        workers = []
        for rank in map(str, range(len(devices))):
            command = [sys.executable, "-P", "-m", f"{__package__}.worker", json.dumps(job)]
            own = environment | {"RANK": rank, "LOCAL_RANK": rank}
            workers.append(
                stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, env=own))
            )
            stack.callback(workers[-1].kill)
        while None in (codes := [worker.poll() for worker in workers]) and not any(codes):
            if requests.stop and workers[0].stdin:
                workers[0].stdin.close()
            if requests.save and sys.platform != "win32":
                requests.save = False
                workers[0].send_signal(signal.SIGUSR1)
            time.sleep(0.05)
        for ending in ENDINGS:
            if (message := meeting / ending.__name__).exists():
                raise ending(message.read_text("utf-8"))
    if requests.stop and any(codes):
        raise Stopped("Stopped before the first step.")
    if any(codes):
        raise ChildProcessError(f"A process of {run.path} failed. Its last checkpoint is intact.")
