"""Rendering pages. All text is escaped, and pictures are embedded, so a page stands alone."""

import base64
from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def embedded(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
