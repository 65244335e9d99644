"""The templates, which escape everything, and the filters that they use."""

from __future__ import annotations

import json
import time
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files

import jinja2
from starlette.responses import HTMLResponse, Response

from turnout._console import charts
from turnout._flags.values import short_name


def page(template: str, status: int = 200, **values: object) -> Response:
    html = _templates().get_template(template).render(now=time.time(), **values)
    # Customers' text can hold half of a surrogate pair.
    return HTMLResponse(html.encode("utf-8", "backslashreplace"), status)


def stylesheet() -> Response:
    return Response((files("turnout._console") / "console.css").read_bytes(), media_type="text/css")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("turnout._console"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["plot"] = charts
    templates.filters.update(ago=_ago, utc=_utc, shown=_shown, short_name=short_name, count="{:,}".format)
    return templates


def _ago(at: float) -> str:
    seconds = max(time.time() - at, 0)
    for unit, length, until in (("s", 1, 90), ("min", 60, 5400), ("h", 3600, 172_800)):
        if seconds < until:
            return f"{seconds / length:.0f} {unit} ago"
    return f"{seconds / 86_400:.0f} days ago"


def _utc(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S}"


def _shown(value: object) -> str:
    """As JSON, so that the text "1" and the number 1 do not look alike."""
    return json.dumps(value, ensure_ascii=False)
