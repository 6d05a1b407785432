"""The HTTP client of every download: its timeouts and its retry policy."""

import re
import ssl
from collections.abc import Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import ConnectTimeoutError, MaxRetryError

from ..messages import duration, say
from ..threads import start_daemon

CONNECT_DEADLINE_SECONDS = 10.0  # name resolution, all addresses, proxy tunnel and TLS together
ADDRESS_TIMEOUT_SECONDS = 8.0  # leaves time for a second address if the first drops packets
READ_TIMEOUT_SECONDS = 20.0
MAX_RETRY_AFTER_SECONDS = 300


class ConnectDeadlineError(Exception):
    """No connection was made in time. It is not an `OSError`, so urllib3 does not retry it."""


class RetryPolicy(Retry):
    """Reports each delay that a server requests, and fails at once if the delay is too long."""

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        """Also read `RateLimit`, which the Hugging Face Hub sends instead of `Retry-After`."""
        reset = re.search(r"\br=0;\s*t=(\d+)", response.headers.get("RateLimit", ""))
        return float(reset[1]) if reset else super().get_retry_after(response)

    def increment(self, *args: Any, **kwargs: Any) -> "RetryPolicy":
        retry = super().increment(*args, **kwargs)
        response = kwargs.get("response")
        if response and (seconds := self.get_retry_after(response)):
            pool = kwargs["_pool"]
            say(f"{pool.host} answered HTTP {response.status}: retry in {duration(seconds)}.")
            if seconds > MAX_RETRY_AFTER_SECONDS:
                raise MaxRetryError(pool, "")
        return retry


# Connection errors get few retries, so that a machine with no network fails in about a second.
RETRY_POLICY = RetryPolicy(
    total=5,
    connect=2,
    read=2,
    other=2,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    backoff_factor=0.5,
    raise_on_status=False,
)


class _Adapter(HTTPAdapter):
    """Adds the connect deadline, and trusts the system's certificates as well as certifi's."""

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        base: Any = type(pool).ConnectionCls

        class Connection(base):  # type: ignore[misc]
            def connect(self) -> None:
                # A socket's timeout restarts for each address, and name resolution ignores it.
                attempt = start_daemon(super().connect)
                pending = wait([attempt], CONNECT_DEADLINE_SECONDS).not_done
                if pending or type(attempt.exception()) is ConnectTimeoutError:
                    raise ConnectDeadlineError(f"the connection to {self.host} timed out")
                attempt.result()

        pool.ConnectionCls = Connection
        if pool.scheme == "https":
            pool.conn_kw["ssl_context"] = ssl.create_default_context()
        return pool


class _Session(requests.Session):
    """Keeps an `Authorization` header, which requests would replace with a `.netrc` entry."""

    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        if "authorization" in map(str.lower, request.headers):
            request.auth = lambda prepared: prepared
        return super().prepare_request(request)

    def rebuild_auth(self, prepared_request: Any, response: requests.Response) -> None:
        is_other_origin = self.should_strip_auth(response.url, prepared_request.url)
        if is_other_origin or "Authorization" not in prepared_request.headers:
            super().rebuild_auth(prepared_request, response)


@contextmanager
def open_url(
    url: str, headers: Mapping[str, str] | None = None, *, retry: bool = True, method: str = "GET"
) -> Iterator[requests.Response]:
    """Send a request and yield the successful response, with its body unread."""
    with _Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, _Adapter(max_retries=RETRY_POLICY if retry else 0))
        session.headers["Accept-Encoding"] = "identity"  # so that ranges are offsets in the file
        timeout = ADDRESS_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS
        with session.request(
            method, url, headers=headers, stream=True, timeout=timeout
        ) as response:
            response.raise_for_status()
            yield response
