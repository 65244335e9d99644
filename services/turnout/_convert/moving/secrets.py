"""Literals that must not be copied into a second file."""

import os
import re
from collections.abc import Iterator

import libcst as cst

from turnout._convert.moving.sources import Source
from turnout._convert.refusals import Refusal
from turnout._privacy.keys import kind_of
from turnout._privacy.patterns import scan

_SHORTEST = 8
_NOT_THE_VALUE = re.compile(r"(?i)(url|uri|endpoint|path|file|header|name|env|var|pattern|prefix|field)$")
_VARIABLE_OR_WORDS = re.compile(r"[A-Z_]+|.*[\s{].*", re.DOTALL)


def refusals(
    source: Source, literal: cst.SimpleString | cst.FormattedStringText | cst.Comment
) -> Iterator[Refusal]:
    text = literal.raw_value if isinstance(literal, cst.SimpleString) else literal.value
    label = _label(source, literal)
    if is_in(text, label):
        advice = "A secret is never copied. Read it from the environment, and convert again."
        yield source.refusal(literal, f"the secret in {label}" if label else "a secret", advice)


def is_in(value: object, label: str) -> bool:
    if isinstance(value, dict):
        return any(is_in(each, str(key)) for key, each in value.items())
    if isinstance(value, list):
        return any(is_in(each, label) for each in value)
    if not isinstance(value, str) or len(value) < _SHORTEST:
        return False
    return _has_the_shape(value) or _is_labelled(value, label) or _is_set(value)


def _has_the_shape(text: str) -> bool:
    parts = (text[start:end] for kind, start, end in scan(text, {"secret"}) if kind == "secret")
    in_url = re.search(r"://[^\s/:@]*:[^\s/{%$]+@", text)
    return bool(in_url) or any(len(part) >= _SHORTEST and re.search(r"\d", part) for part in parts)


def _names_a_secret(label: str) -> bool:
    return kind_of(label) == "secret" and not _NOT_THE_VALUE.search(label)


def _is_labelled(text: str, label: str) -> bool:
    return _names_a_secret(label) and not _VARIABLE_OR_WORDS.fullmatch(text)


def _is_set(text: str) -> bool:
    return any(value == text != name and _names_a_secret(name) for name, value in os.environ.items())


def _label(source: Source, literal: cst.CSTNode) -> str:
    """The variable, keyword or key that the literal is given to."""
    node: cst.CSTNode | None
    match source.parents[literal]:
        case cst.Arg(keyword=None) as argument:  # the default in os.getenv("KEY", "...")
            call = source.parents[argument]
            is_second = isinstance(call, cst.Call) and len(call.args) > 1 and call.args[1] is argument
            node = call.args[0].value if is_second and isinstance(call, cst.Call) else None
            node = node if isinstance(node, cst.SimpleString) else None
        case (
            cst.Assign(targets=[cst.AssignTarget(target=node), *_])
            | cst.AnnAssign(target=node)
            | cst.Arg(keyword=node)
            | cst.Param(name=node)
            | cst.DictElement(key=node)
        ):
            pass
        case _:
            node = None
    words = re.findall(r"[\w-]+", source.code(node)) if node and node is not literal else []
    return words[-1] if words else ""
