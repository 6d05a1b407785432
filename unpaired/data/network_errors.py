"""The cause of a failed request, taken from the chain of exceptions that wraps it."""

import socket
import ssl
from http.client import IncompleteRead
from urllib.parse import urlsplit

import requests
from requests.utils import get_environ_proxies, select_proxy
from urllib3.exceptions import ReadTimeoutError
from urllib3.util import parse_url

from .http_client import ConnectDeadlineError

CONNECTION_ERRORS = (requests.ConnectionError, requests.Timeout, ConnectDeadlineError)


def format_network_error(error: BaseException, url: str) -> str:
    """One line for a failed download of `url`. It omits signed URLs and proxy passwords."""
    if isinstance(error, requests.HTTPError) and (response := error.response) is not None:
        status = f"{urlsplit(response.url).hostname} answered HTTP {response.status_code}"
        return f"{status}: {response.headers.get('X-Error-Message', response.reason)}"
    if isinstance(error, requests.exceptions.InvalidSchema) and "SOCKS" in str(error):
        return 'a SOCKS proxy is set, which needs PySocks: pip install "requests[socks]"'
    if not isinstance(error, CONNECTION_ERRORS):
        return _format_cause(error)
    url = getattr(getattr(error, "request", None), "url", url)  # the last of any redirects
    route = str(urlsplit(url).hostname)
    if proxy := select_proxy(url, get_environ_proxies(url)):
        route += f" through the proxy {parse_url(proxy)._replace(auth=None).url}"
    return f"{route}: {_format_cause(error)}"


def _format_cause(error: BaseException) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return (
                f"TLS certificate verification failed: {error.verify_message.rstrip('.')}. "
                "To trust another certificate authority, set SSL_CERT_FILE to its PEM file"
            )
        case socket.gaierror():
            return f"DNS lookup failed: {error.strerror}"
        case ReadTimeoutError():
            return "timed out waiting for the server to send data"
        case IncompleteRead():
            return "the connection closed before the end of the file"
    wrapped = (x for x in error.args if isinstance(x, BaseException))
    if cause := error.__cause__ or next(wrapped, None):
        return _format_cause(cause)
    return str(error).strip().partition("\n")[0] or type(error).__name__
