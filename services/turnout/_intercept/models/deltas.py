"""Adds up the pieces of a streamed answer."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from turnout._intercept.models.framing import Json


def added(total: Json, delta: Json, names: Container[str] = ()) -> Json:
    """Texts and lists grow, at any depth. The texts in `names` come whole, and some servers repeat them."""
    return total | {key: _sum(total.get(key), more, key in names, names) for key, more in delta.items()}


def _sum(so_far: Any, more: Any, is_name: bool, names: Container[str]) -> Any:
    if more is None:
        return so_far
    if isinstance(so_far, dict):
        return added(so_far, more, names)
    if isinstance(so_far, str | list):
        return (so_far or more) if is_name else so_far + more
    return more
