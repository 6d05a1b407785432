"""Serving a model's page, with no requests to other machines and no files but its own."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..messages import UserError, needs_extra
from .translator import Translator

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
with needs_extra("serve"):
    import gradio as gr
    from starlette.middleware import Middleware
    from starlette.middleware.base import BaseHTTPMiddleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.responses import Response

    from .page import page

LOOPBACK = ["127.0.0.1", "localhost"]
MOST_MB = 200
CACHE = "GRADIO_TEMP_DIR"
OFF = ("share", "inline", "ssr_mode", "mcp_server", "enable_monitoring", "run_history")
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


@contextmanager
def serving(model: Translator, host: str, port: int) -> Iterator[str]:
    """Serve in a thread, and yield the address. Uploads and results are deleted at the end."""
    guards = [Middleware(BaseHTTPMiddleware, dispatch=_stay_here)]
    if host in LOOPBACK:  # or a web page could reach it under a name of its own
        guards.append(Middleware(TrustedHostMiddleware, allowed_hosts=LOOPBACK))
    with tempfile.TemporaryDirectory(prefix="unpaired-") as name, _cache_in(name):
        blocks = page(model, Path(name).resolve())
        try:
            blocks.launch(
                server_name=host,
                server_port=port or None,
                max_file_size=f"{MOST_MB}mb",
                app_kwargs={"middleware": guards},
                theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
                footer_links=["api"],
                allowed_paths=[name],  # given none, it would read some from the environment
                prevent_thread_lock=True,
                quiet=True,
                **dict.fromkeys(OFF, False),
            )
        except (OSError, OverflowError) as error:
            raise UserError(f"Cannot listen on {host}:{port}. Try another --port.") from error
        try:
            yield blocks.local_url
        finally:
            blocks.close(verbose=False)


async def _stay_here(request: Any, onward: Any) -> Response:
    """gradio would pass on a file's address, and its page may ask for fonts and scripts."""
    if re.search(r"\w\w:/", request.scope["path"]):  # one letter is a Windows drive
        return Response(status_code=403)
    response = await onward(request)
    response.headers.append("Content-Security-Policy", POLICY)
    return response


@contextmanager
def _cache_in(folder: str) -> Iterator[None]:
    """By default every gradio app on the machine shares one, and serves all that is in it."""
    before = os.environ.pop(CACHE, None)
    os.environ[CACHE] = folder
    try:
        yield
    finally:
        del os.environ[CACHE]
        os.environ.update({CACHE: before} if before else {})
