"""Gives back what YAML takes from a golden case: "#4821", the plus of a phone, the last zero of 25.50."""

import re
from collections.abc import Callable
from typing import Any

from turnout._release.golden.yaml_file import Unquoted
from turnout._runtime import log

_REFERENCE = re.compile(r" #\S*\d")
_PHONE = re.compile(r"\+\d{10,}")


class Spelt:
    """A number that would print otherwise than it was typed. Only what it meets can say which was meant."""

    text: str


class _SpeltInt(Spelt, int):
    pass


class _SpeltFloat(Spelt, float):
    pass


def whole_text(given: Any) -> Any:
    """A "#" belongs to the text when its word has a digit. "#promo" may be a comment, and stays one."""
    if not isinstance(given, Unquoted) or not given.tail:
        return given
    if _REFERENCE.match(given.tail):
        return given + given.tail
    log.warn_once(
        "golden.text_cut",
        'The text ends before "#". Put it in quotes or, if a comment follows, put a space after "#".',
        place=given.place,
    )
    return str(given)


def spelt_data(tree: Any) -> Any:
    """The tree with each unquoted scalar as its value, which may be `Spelt`."""
    return _map(_read, tree)


def input_data(tree: Any) -> Any:
    """The tree in plain types, for the app. No number is written like a phone."""
    return _map(
        lambda item: _text(item) if _PHONE.fullmatch(str(_text(item))) else _number(item), spelt_data(tree)
    )


def with_numbers(data: Any) -> Any:
    """`spelt_data` in plain types, with a number for each `Spelt`."""
    return _map(_number, data)


def with_texts(data: Any) -> Any:
    """`spelt_data` in plain types, with a text for each `Spelt`."""
    return _map(_text, data)


def _read(item: Any) -> Any:
    if not isinstance(item, Unquoted):
        return item
    if isinstance(item.value, str):
        return whole_text(item)
    if isinstance(item.value, bool) or not isinstance(item.value, int | float) or str(item.value) == item:
        return item.value
    number = _SpeltInt(item.value) if isinstance(item.value, int) else _SpeltFloat(item.value)
    number.text = str(item)
    return number


def _text(item: Any) -> Any:
    return item.text if isinstance(item, Spelt) else item


def _number(item: Any) -> Any:
    return item.real if isinstance(item, _SpeltInt | _SpeltFloat) else item


def _map(change: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _map(change, item) for key, item in tree.items()}
    return [_map(change, item) for item in tree] if isinstance(tree, list) else change(tree)
