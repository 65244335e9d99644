"""The templates, which escape everything, and the filters that they use."""

from __future__ import annotations

import re
import shlex
import time
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from turnout._console import charts
from turnout._flags.values import MASTER_FLAG, short_name
from turnout._release.contrast import MASKED_ALIKE, contrast
from turnout._release.effects_report import describe_doubt
from turnout._release.rollout_report import describe_change, how_to_lift

ASSETS = {"/console.css": "text/css", "/console.js": "text/javascript"}
_ON_THE_STORE = re.compile(r"turnout (?!golden|init|convert|graph)")


def page(template: str, status: int = 200, **values: object) -> Response:
    html = _templates().get_template(template).render(now=time.time(), **values)
    # Customers' text can hold half of a surrogate pair.
    return HTMLResponse(html.encode("utf-8", "backslashreplace"), status)


def asset(request: Request) -> Response:
    path = request.scope["path"]
    return Response((files("turnout._console") / path.lstrip("/")).read_bytes(), media_type=ASSETS[path])


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("turnout._console"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        plot=charts, contrast=contrast, MASKED_ALIKE=MASKED_ALIKE, MASTER_FLAG=MASTER_FLAG
    )
    templates.globals.update(
        describe_change=describe_change, describe_doubt=describe_doubt, how_to_lift=how_to_lift
    )
    templates.filters.update(
        ago=_ago, utc=_utc, commands=_commands, short_name=short_name, count="{:,}".format
    )
    return templates


def _ago(at: float) -> str:
    seconds = max(time.time() - at, 0)
    for unit, length, until in (("s", 1, 90), ("min", 60, 5400), ("h", 3600, 172_800)):
        if seconds < until:
            return f"{seconds / length:.0f} {unit} ago"
    return f"{seconds / 86_400:.0f} days ago"


def _utc(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S}"


@jinja2.pass_context
def _commands(context: jinja2.runtime.Context, text: str) -> Markup:
    """Advice, with what it has in backticks as code, and its commands aimed at this console's store."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    option = f" --store {shlex.quote(context['store'])}"
    return Markup().join(
        Markup("<code>{}{}</code>").format(part, option if _ON_THE_STORE.match(part) else "")
        if n % 2
        else part
        for n, part in enumerate(parts)
    )
