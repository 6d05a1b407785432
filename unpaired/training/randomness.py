"""Random state is a function of the seed and the step, so there is none to save or to disturb."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def reseed(*key: int) -> None:
    """Seed the global generators of torch, NumPy and Python from some numbers."""
    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    torch.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)


def host_state() -> tuple[object, ...]:
    """A value that changes whenever a random number is drawn on the host."""
    numpy = np.random.get_state(legacy=False)["state"]
    return torch.get_rng_state().tolist(), numpy["key"].tolist(), numpy["pos"], random.getstate()


@contextmanager
def own_randomness(device: torch.device) -> Iterator[None]:
    """Give the caller's random generators back as they were."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else [], device_type="cuda"):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
