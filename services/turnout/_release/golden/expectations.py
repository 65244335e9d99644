"""Checks one outcome against what a golden turn expects."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python

from turnout._core.outcome import EffectCall, Outcome
from turnout._journal.dry import refers_to
from turnout._release.golden.as_typed import with_texts
from turnout._release.golden.cases import Expect, ExpectedEffect
from turnout._release.golden.rehearsal import Rehearsed
from turnout._release.golden.report import Mismatch


def show(value: object) -> str:
    """A value as JSON, so that "1" and 1 look different."""
    return json.dumps(_plain(value), ensure_ascii=False)


def unmet(expect: Expect, outcome: Outcome) -> Iterator[Mismatch]:
    """Each expectation, other than the judge's, that the outcome does not meet."""
    message = _composed(outcome.message)
    wanted = [(f"to contain {show(text)}", _composed(text) in message) for text in expect.contains]
    wanted += [(f"not to contain {show(t)}", _composed(t) not in message) for t in expect.not_contains]
    if expect.matches is not None:
        wanted.append((f"to match {expect.matches}", bool(re.search(_composed(expect.matches), message))))
    yield from (Mismatch("message", wish, show(message)) for wish, met in wanted if not met)

    for name in ("message", "next_state", "handoff"):
        if (expected := getattr(expect, name)) is not None:
            yield from _outside(name, expected, getattr(outcome, name))
    for name in ("context", "data", "telemetry"):
        if expected := getattr(expect, name):
            yield from _outside(name, expected, dict(getattr(outcome, name)))
    if expect.effects is not None and not _pair_off(expect.effects, outcome.effects):
        yield Mismatch("effects", _show_calls(expect.effects), _show_calls(outcome.effects))


def unmet_on_the_way(expect: Expect, played: Rehearsed, *, on_graphs: bool) -> Iterator[Mismatch]:
    """Each expectation about how the turn got to its outcome that it does not meet."""
    if expect.continues_to is not None and expect.continues_to not in played.states[1:]:
        yield Mismatch("continues_to", show(expect.continues_to), show(played.states[1:]))
    for name, did in (("declines", played.declined), ("pauses", played.pause is not None)):
        if on_graphs and getattr(expect, name) not in (None, did):
            yield Mismatch(name, show(not did), show(did))


def _plain(value: object) -> Any:
    return to_jsonable_python(value, fallback=repr, bytes_mode="base64")


def _composed(text: str) -> str:
    # Text that looks the same must match, or a pasted `not_contains` could never fail.
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def _outside(path: str, expected: Any, actual: Any) -> Iterator[Mismatch]:
    """Where `expected` is not a subset of `actual`. Only mappings may leave things out."""
    actual = _opened(actual)
    if isinstance(expected, dict) and expected and isinstance(actual, dict):
        for key, value in expected.items():
            if key in actual:
                yield from _outside(f"{path}.{key}", value, actual[key])
            else:
                yield Mismatch(f"{path}.{key}", show(value), f"no such key among {show(list(actual))}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, (value, item) in enumerate(zip(expected, actual, strict=True)):
            yield from _outside(f"{path}.{index}", value, item)
    elif not _equal(expected, actual):
        yield Mismatch(path, show(expected), show(actual))


def _opened(value: Any) -> Any:
    """As JSON would hold it, but only one level down, and a `Decimal` stays one."""
    if isinstance(value, dict):
        return {name: item for key, item in value.items() for name in _plain({key: None})}
    if isinstance(value, list | tuple):
        return list(value)
    plain = value if isinstance(value, Decimal) else _plain(value)
    if isinstance(plain, dict):  # a dataclass or a model, which may write a field in its own way
        fields = {name: getattr(value, name, None) for name in plain}
        return {name: own if _plain(own) == plain[name] else plain[name] for name, own in fields.items()}
    return plain


def _equal(expected: object, actual: object) -> bool:
    if isinstance(actual, Decimal):
        is_number = isinstance(expected, int | float) and not isinstance(expected, bool)
        return Decimal(str(with_texts(expected))) == actual if is_number else expected == str(actual)
    if isinstance(actual, str):
        expected = with_texts(expected)
    if isinstance(expected, str) and isinstance(actual, str):
        return _composed(expected) == _composed(actual)
    return expected == actual and isinstance(expected, bool) == isinstance(actual, bool)


def _pair_off(expected: Sequence[ExpectedEffect], actual: Sequence[EffectCall]) -> bool:
    """Whether each call can have an expectation of its own, in any order (a bipartite matching)."""
    taken: dict[int, ExpectedEffect] = {}

    def place(wish: ExpectedEffect, tried: set[int]) -> bool:
        # A free call first: moving the others aside for each new wish would take cubic time.
        for index in sorted(range(len(actual)), key=taken.__contains__):
            if index not in tried and _fits(wish, actual[index]):
                tried.add(index)
                if index not in taken or place(taken[index], tried):
                    taken[index] = wish
                    return True
        return False

    return len(expected) == len(actual) and all(place(wish, set()) for wish in expected)


def _fits(wish: ExpectedEffect, call: EffectCall) -> bool:
    other_args = wish.args and any(_outside("", wish.args, dict(call.args)))
    return refers_to(wish.name, call.name) and not other_args


def _show_calls(calls: Sequence[ExpectedEffect | EffectCall]) -> str:
    shown = (f"{c.name}({', '.join(f'{k}={show(v)}' for k, v in c.args.items())})" for c in calls)
    return ", ".join(shown) or "no effects"
