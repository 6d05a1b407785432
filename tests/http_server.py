"""A loopback file server with range requests and fault injection."""

import hashlib
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    """Each request consumes one dictionary from `server.faults`, with any of these keys.

    delay: seconds before the response. status: replaces the response. headers: overrides, where
    None removes a header. max_bytes: truncates the body. ignore_range: sends the whole file.
    content: replaces the file first.
    """

    def do_GET(self):
        self.server.requests.append(self.headers)
        fault = self.server.faults.pop(0) if self.server.faults else {}
        self.server.closed.wait(fault.get("delay", 0))
        path = self.server.root / self.path.lstrip("/")
        if "content" in fault:
            path.write_bytes(fault["content"])
        status, headers, body = fault.get("status", 404), {}, b""
        if "status" not in fault and path.is_file():
            status, body = 200, path.read_bytes()
            headers["ETag"] = f'"{hashlib.sha256(body).hexdigest()}"'
            if self.headers["Range"] and not fault.get("ignore_range"):
                start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
                headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
                status, body = 206 if start < len(body) else 416, body[start:]
        headers |= {"Content-Length": len(body), **self.server.headers, **fault.get("headers", {})}
        if self.command == "GET":  # like a mirror of the Hub
            headers.pop("X-Repo-Commit", None)
        with suppress(ConnectionError):  # a probe disconnects after the headers
            self.send_response(status)
            for name, value in headers.items():
                if value is not None:
                    self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[: fault.get("max_bytes")])

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_directory(root, tls_context=None):
    root.mkdir(exist_ok=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls_context:
            server.socket = tls_context.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls_context else 'http'}://127.0.0.1:{server.server_port}"
        server.root, server.requests, server.faults, server.headers = root, [], [], {}
        server.closed = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closed.set()
            server.shutdown()
