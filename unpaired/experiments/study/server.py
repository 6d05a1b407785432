"""The participants' pages. Nothing that they send names a model, or tells how the vote stands."""

import logging
import socket
from urllib.parse import urlsplit

from flask import Flask, Response, abort, redirect, request
from werkzeug.serving import BaseWSGIServer, make_server
from werkzeug.wrappers import Response as Reply

from ...messages import UserError
from ...report.html import render
from .store import INPUT, Store

LOOPBACK, COOKIE, LONGEST_TEXT = "127.0.0.1", "participant", 2000
HEADERS = {
    "Cache-Control": "no-store",  # an address means another picture to the next participant
    "Content-Security-Policy": (
        "default-src 'none'; img-src 'self'; style-src 'unsafe-inline'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
}


def pages(store: Store, hosts: list[str] | None) -> Flask:
    """With `hosts`, a request under any other name is refused, so no web site can pose as one."""
    app, total = Flask(__name__, static_folder=None), store.design.sets + 1
    app.config.update(TRUSTED_HOSTS=hosts, MAX_CONTENT_LENGTH=16 * LONGEST_TEXT)
    cookie = f"{COOKIE}-{store.name}"  # browsers share cookies between ports

    def participant() -> tuple[str, int]:
        token = request.cookies.get(cookie, "")
        if (done := store.progress(token)) is None:
            abort(redirect("/", 303))
        return token, done

    def text(field: str) -> str:
        return request.form.get(field, "").strip()[:LONGEST_TEXT]

    @app.before_request
    def from_these_pages() -> None:
        if request.origin and urlsplit(request.origin).netloc != request.host:
            abort(403)

    @app.after_request
    def with_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.get("/")
    def page() -> str:
        done = store.progress(request.cookies.get(cookie, ""))
        return render(
            "study.html",
            done=done,
            total=total,
            question=store.design.question,
            choices=len(store.design.models),
            longest=LONGEST_TEXT,
            thanks="thanks" in request.args,
        )

    @app.post("/start")
    def start() -> Reply:
        response = redirect("/", 303)
        response.set_cookie(cookie, store.join(text("name")), httponly=True, samesite="Lax")
        return response

    @app.get("/picture/<int:position>/input")
    @app.get("/picture/<int:position>/<int:place>")
    def picture(position: int, place: int | None = None) -> Response:
        token, done = participant()
        if position > min(done, total - 1) or (place or 0) >= len(store.design.models):
            abort(404)
        shown = store.sets(token)[position]
        model = INPUT if place is None else shown.models[place]
        return Response(store.picture(shown.image, model), mimetype="image/png")

    @app.post("/vote/<int:position>")
    def vote(position: int) -> Reply:
        token, done = participant()
        place = request.form.get("place", -1, type=int)
        if not 0 <= place < len(store.design.models):
            abort(400)
        if position == done < total:  # otherwise it is a second click, or an old tab
            store.vote(token, position, place)
        return redirect("/", 303)

    @app.post("/finish")
    def finish() -> Reply:
        store.comment(participant()[0], text("comment"))
        response = redirect("/?thanks", 303)
        response.delete_cookie(cookie)
        return response

    return app


def server(store: Store, host: str, port: int) -> BaseWSGIServer:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = pages(store, [LOOPBACK, "localhost"] if host in (LOOPBACK, "localhost") else None)
    try:  # given no socket, werkzeug would end the process
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as listener:
            return make_server(host, listener.getsockname()[1], app, True, fd=listener.fileno())
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port} ({error}). Try another --port.") from None
