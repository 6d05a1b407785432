"""Commands in processes that can be killed, starved and paused. They fork, to start at once."""

import ctypes
import multiprocessing
import os
import re
import signal
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

import pytest

from unpaired.cli import main

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it causes faults by Linux calls")
LOADED = ["unpaired.api", "unpaired.experiments.evaluate", "torch._dynamo", "matplotlib.figure"]


class Child:
    """`unpaired ARGUMENTS`, after `before()`."""

    def __init__(self, *arguments, before=None):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([*LOADED, __name__])
        self.output = NamedTemporaryFile()  # noqa: SIM115
        work = [*map(str, arguments)], dict(os.environ), self.output.name, before
        self.process = context.Process(target=_run, args=work, daemon=True)
        self.process.start()

    @property
    def said(self):
        return Path(self.output.name).read_text("utf-8")

    def wait_for(self, condition):
        deadline = time.monotonic() + 240
        while not condition():
            assert self.process.is_alive() or condition(), self.said
            assert time.monotonic() < deadline, self.said
            time.sleep(0.0005)

    def send(self, number):
        os.kill(self.process.pid, number)

    def status(self):
        self.process.join(240)
        return self.process.exitcode

    def kill(self):
        self.process.kill()
        assert self.status() in (0, -signal.SIGKILL), self.said


def _run(arguments, environment, output, before):
    os.environ.clear()
    os.environ.update(environment)
    with Path(output).open("a") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
    sys.stdout = sys.stderr = open(2, "w", 1, "utf-8", closefd=False)  # noqa: SIM115
    sys.argv = ["unpaired", *arguments]
    if before:
        before()
    main()


def _limit(kind, amount):
    import resource

    if kind == "RLIMIT_DATA":
        amount += 1024 * int(
            re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1]
        )
    resource.setrlimit(getattr(resource, kind), (amount, amount))


def memory_of(megabytes):
    return partial(_limit, "RLIMIT_DATA", megabytes * 2**20)


def files_of(size):
    return partial(_limit, "RLIMIT_FSIZE", size)


def offline_and_unprivileged():
    """No connection is made, and even root must keep to a file's mode."""

    def refuse(event, arguments):
        if event in ("socket.connect", "socket.getaddrinfo"):
            print("It used the network:", arguments)
            os._exit(9)

    sys.addaudithook(refuse)
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, none) == 0
