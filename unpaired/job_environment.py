"""The variables that torchrun and `--devices` set for each process of a distributed job."""

import os
from typing import NamedTuple

RENDEZVOUS = "UNPAIRED_RENDEZVOUS"  # the init method of the workers of --devices


class JobEnvironment(NamedTuple):
    rank: int = 0
    local_rank: int = 0
    world_size: int = 1


def read_job_environment() -> JobEnvironment:
    """Return the defaults of a single process unless the variables describe a complete job.

    That takes `RANK`, `WORLD_SIZE` and a rendezvous address. Other programs also set `RANK`.
    """
    try:
        rank, world_size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        local_rank = int(os.environ.get("LOCAL_RANK", 0))
    except (KeyError, ValueError):
        return JobEnvironment()
    has_address = os.environ.get("MASTER_ADDR") or os.environ.get(RENDEZVOUS)
    is_job = has_address and 0 <= rank < world_size
    return JobEnvironment(rank, local_rank, world_size) if is_job else JobEnvironment()
