"""The availability check that precedes any download."""

from collections.abc import Sequence
from functools import partial
from urllib.parse import urlsplit

from ..threads import start_daemon
from .downloads import Download
from .network_errors import CONNECTION_ERRORS


class Reach:
    """Probes each source once, concurrently. A host that fails is not probed for later files."""

    def __init__(self) -> None:
        self.problems: dict[str, str | None] = {}
        self._host_errors: dict[str, str] = {}

    def problem(self, need: Download) -> str | None:
        return self.problems.get(repr(need))

    def explain(self, need: Download) -> str:
        return f"{need.directions()}\n  ({self.problem(need)})"

    def missing(self, needs: Sequence[Download]) -> list[Download]:
        unchecked = {repr(x): x for x in needs if repr(x) not in self.problems and not x.local()}
        host_errors = dict(self._host_errors)  # concurrent probes do not affect each other
        probes = {
            key: start_daemon(partial(self._probe_source, download, host_errors))
            for key, download in unchecked.items()
        }
        self.problems |= {key: probe.result() for key, probe in probes.items()}
        return [need for need in needs if self.problem(need)]

    def _probe_source(self, download: Download, host_errors: dict[str, str]) -> str | None:
        try:
            if (host := urlsplit(download.url or "").netloc) in host_errors:
                return host_errors[host]
            download.probe()
        except CONNECTION_ERRORS as error:
            self._host_errors[host] = download.format_error(error)
            return self._host_errors[host]
        except Exception as error:
            return download.format_error(error)
        return None
