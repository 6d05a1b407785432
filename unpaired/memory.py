"""The memory that this process can allocate before the kernel would kill it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

PROC, CGROUP = Path("/proc"), Path("/sys/fs/cgroup")
CGROUP_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # v2 and v1


def get_available_memory() -> int | None:
    """Return bytes, within any container's limit. None outside Linux, where swap grows instead."""
    try:
        available = _sum_fields(PROC / "meminfo", "MemAvailable|SwapFree")
        used = _sum_fields(PROC / "self/status", "RssAnon")
        return min([available, *(limit - used for limit in _iterate_cgroup_limits())])
    except OSError:
        return None


def _sum_fields(path: Path, names: str) -> int:
    values = re.findall(rf"^(?:{names}):\s+(\d+) kB", path.read_text(errors="replace"), re.M)
    return 1024 * sum(map(int, values))


def _iterate_cgroup_limits() -> Iterator[int]:
    for line in (PROC / "self/cgroup").read_text().splitlines():
        _, controller, name = line.split(":", 2)
        if controller in CGROUP_LIMIT_FILES:
            group = Path(name.lstrip("/"))
            for ancestor in (group, *group.parents):
                limit_path = CGROUP / controller / ancestor / CGROUP_LIMIT_FILES[controller]
                with suppress(OSError, ValueError):  # "max" means no limit
                    yield int(limit_path.read_text())
