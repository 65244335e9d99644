"""Where two nested values disagree, in time proportional to their size."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

from turnout._parity.difference import MISSING, Difference, Rewording
from turnout._parity.facts import amounts, facts
from turnout._parity.meaning import may_mean_the_same
from turnout._parity.places import FREE_WORDING, Place, Rule
from turnout._privacy.visits import Visits

_MAX_DEPTH = 10_000

_Children = list[tuple[Any, Any, Any]]


def differences(top: Place, legacy: Any, graph: Any) -> list[Difference]:
    """In the order of a depth-first walk, rewordings too. What lies on a cycle is reported once."""
    found: list[Difference] = []
    visits = Visits()
    # The pairs of containers that are being walked, outermost first, each with the children that are left.
    walking: dict[Hashable, tuple[Place, Iterator[tuple[Any, Any, Any]]]] = {}

    def visit(place: Place, old: Any, new: Any) -> None:
        children = None if callable(place.rule) else _children(old, new)
        if children is None:
            if old is MISSING or new is MISSING or not _agree(place.rule, old, new):
                found.append(Difference(place.path, old, new, place.ignored))
            elif place.rule in FREE_WORDING and not place.ignored and _is_reworded(old, new):
                found.append(Rewording(place.path, old, new, rule=str(place.rule)))
        elif (pair := (id(old), id(new), place.terms)) in walking:
            visits.repeats = False
        elif visits.admit(pair, (old, new), len(children)):
            walking[pair] = place, iter(children)

    visit(top, legacy, graph)
    while walking:
        if len(walking) > _MAX_DEPTH:
            return [Difference(top.path, legacy, graph, top.ignored)]
        place, children = next(reversed(walking.values()))
        if child := next(children, None):
            visit(place.child(child[0]), *child[1:])
        else:
            walking.popitem()
    return found


def fingerprint(place: Place, value: Any, done: dict[Hashable, tuple[int, object]]) -> int:
    """Equal for values that differ in nothing but what is ignored, or what a function judges."""
    if callable(place.rule):
        return 0
    if (children := _children(value, value)) is None:
        try:
            if place.rule == "facts" and isinstance(value, str):
                return hash(facts(value))
            if place.rule == "meaning" and isinstance(value, str):
                return hash(frozenset(amounts(value)))
            return hash(value) if value == value else 0
        except Exception:  # noqa: BLE001 - it has no hash, or no single answer to ==
            return 0
    if (identity := (id(value), place.terms)) not in done:
        done[identity] = 0, value
        inner = ((key, place.child(key), item) for key, item, _ in children)
        parts = frozenset((key, fingerprint(at, item, done)) for key, at, item in inner if not at.ignored)
        done[identity] = hash(parts), value
    return done[identity][0]


def _children(legacy: Any, graph: Any) -> _Children | None:
    if isinstance(legacy, Mapping) and isinstance(graph, Mapping):
        return [(key, legacy.get(key, MISSING), graph.get(key, MISSING)) for key in {**legacy, **graph}]
    if isinstance(legacy, list | tuple) and isinstance(graph, list | tuple):
        return [(at, *pair) for at, pair in enumerate(zip_longest(legacy, graph, fillvalue=MISSING))]
    return None


def _is_reworded(legacy: Any, graph: Any) -> bool:
    return isinstance(legacy, str) and isinstance(graph, str) and legacy.split() != graph.split()


def _agree(rule: Rule, legacy: Any, graph: Any) -> bool:
    if rule in FREE_WORDING and isinstance(legacy, str) and isinstance(graph, str):
        if rule == "meaning":
            return legacy == graph or may_mean_the_same(legacy, graph)
        return bool(legacy.strip()) == bool(graph.strip()) and facts(legacy) == facts(graph)
    try:
        if callable(rule):
            return bool(rule(legacy, graph))
        both_nan = legacy != legacy and graph != graph
        return isinstance(legacy, bool) == isinstance(graph, bool) and bool(legacy == graph or both_nan)
    except Exception:  # noqa: BLE001 - what cannot be compared is not known to match
        return False
