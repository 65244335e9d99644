"""Whether a graph's outcome is the same as legacy's, and where it is not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Literal

from turnout._core.errors import ConfigError
from turnout._parity.facts import facts
from turnout._privacy.masking import mask
from turnout._runtime.callers import is_async

if TYPE_CHECKING:
    from turnout._core.outcome import Outcome

Rule = Literal["exact", "facts"] | Callable[[Any, Any], bool]
Rules = Rule | Mapping[str, Rule]
_Path = tuple[str, ...]

_FLAT_ROOTS = ("message", "next_state", "handoff")
_ROOTS = (*_FLAT_ROOTS, "context", "data", "effects")


class _Missing(StrEnum):
    MISSING = "<missing>"


MISSING = _Missing.MISSING
"""The side of a difference that has no such key or item, which is not the same as None."""


@dataclass(frozen=True)
class Difference:
    """A dotted path at which the engines disagree, with what each has there."""

    path: str
    legacy: Any
    graph: Any
    ignored: bool = False

    def masked(self, *, beside: object = None) -> Difference:
        """A copy that is safe to log: masked by the keys in its path, and by what `beside` gives away.

        Pass the turn's context as `beside`, so that a name in it is masked in a reply too.
        """
        root, *keys = self.path.split(".")
        # An effect's name, such as send_otp, says nothing about each of its arguments.
        keys = keys[1:] if root == "effects" else keys
        sides: Any = [self.legacy, self.graph]
        for key in reversed(keys):
            sides = {key: sides}
        _, path, sides = mask([beside, self.path, sides])
        while isinstance(sides, dict):
            (sides,) = sides.values()
        legacy, graph = sides if isinstance(sides, list) else (sides, sides)
        return replace(
            self,
            path=path,
            legacy=MISSING if self.legacy is MISSING else legacy,
            graph=MISSING if self.graph is MISSING else graph,
        )


def compare(
    legacy: Outcome, graph: Outcome, *, rules: Rules = "exact", ignore: Iterable[str] = ()
) -> tuple[Difference, ...]:
    """Every difference, unmasked. Those under an `ignore` path are included, and marked as ignored.

    A single rule judges the message; a mapping gives a rule to each path and what is beneath it.
    """
    ignore = ignore if isinstance(ignore, str) else tuple(ignore)
    check_rules(rules, ignore)
    judge = _Judge(rules if isinstance(rules, Mapping) else {"message": rules}, tuple(ignore))
    differences: list[Difference] = []
    for root in _ROOTS:
        sides = getattr(legacy, root), getattr(graph, root)
        try:
            differences += list(judge.differences((root,), *sides, "exact"))
        except RecursionError:
            differences.append(judge.difference((root,), *sides))
    return tuple(differences)


def check_rules(rules: Rules, ignore: Iterable[str] = ()) -> None:
    """Raise ConfigError for a rule or a path that could never apply."""
    if isinstance(ignore, str):
        raise ConfigError(f"ignore takes a list of paths, not one string. Write ignore=[{ignore!r}].")
    by_path = rules if isinstance(rules, Mapping) else {"message": rules}
    for path, rule in by_path.items():
        _check_path("compare", path)
        if is_async(rule):
            raise ConfigError(f"compare has an async function for {path}. Use a plain function.")
        if not callable(rule) and rule not in ("exact", "facts"):
            raise ConfigError(
                f'compare has the unknown rule {rule!r} for {path}. Use "exact", "facts" or a function of '
                "legacy's value and the graph's."
            )
    for path in ignore:
        _check_path("ignore", path)


def _check_path(option: str, path: object) -> None:
    root, *rest = path.split(".") if isinstance(path, str) else [""]
    if root not in (*_ROOTS, "*") or "" in rest or (rest and root in _FLAT_ROOTS):
        raise ConfigError(
            f"{option} has the path {path!r}, which no outcome has. A path is {', '.join(_FLAT_ROOTS)}, or "
            "starts with context, data or effects, as in context.offer.amount."
        )


@dataclass(frozen=True)
class _Judge:
    rules: Mapping[str, Rule]
    ignore: tuple[str, ...]

    def differences(self, path: _Path, legacy: Any, graph: Any, inherited: Rule) -> Iterator[Difference]:
        named = [pattern for pattern in self.rules if _matches(pattern, path)]
        rule = self.rules[min(named, key=lambda pattern: pattern.count("*"))] if named else inherited
        if legacy is MISSING or graph is MISSING:
            yield self.difference(path, legacy, graph)
        elif not callable(rule) and path == ("effects",):
            yield from self._effects(legacy, graph, rule)
        elif not callable(rule) and (children := _children(legacy, graph)) is not None:
            for key, old, new in children:
                yield from self.differences((*path, str(key)), old, new, rule)
        elif not _agree(rule, legacy, graph):
            yield self.difference(path, legacy, graph)

    def difference(self, path: _Path, legacy: Any, graph: Any) -> Difference:
        return Difference(".".join(path), legacy, graph, self._ignores(path))

    def _ignores(self, path: _Path) -> bool:
        return any(_matches(pattern, path[: end + 1]) for pattern in self.ignore for end in range(len(path)))

    def _effects(self, legacy: Sequence[Any], graph: Sequence[Any], rule: Rule) -> Iterator[Difference]:
        old, new = Counter(call.name for call in legacy), Counter(call.name for call in graph)
        if old != new:
            ignored = all(self._ignores(("effects", name)) for name in (old - new) + (new - old))
            yield Difference("effects", sorted(old.elements()), sorted(new.elements()), ignored)
        for name in sorted(old & new):
            calls = ([call.args for call in side if call.name == name] for side in (legacy, graph))
            yield from self._arguments(("effects", name), next(calls), next(calls), rule)

    def _arguments(
        self, path: _Path, legacy: list[Any], graph: list[Any], rule: Rule
    ) -> Iterator[Difference]:
        """Pair the calls of one effect, the most alike first, since their order means nothing."""
        pairs = [
            (i, j, list(self.differences(path, old, new, rule)))
            for i, old in enumerate(legacy)
            for j, new in enumerate(graph)
        ]
        pairs.sort(key=lambda pair: (sum(not found.ignored for found in pair[2]), len(pair[2])))
        paired: dict[int, int] = {}
        for i, j, found in pairs:
            if i not in paired and j not in paired.values():
                paired[i] = j
                yield from found


def _matches(pattern: str, path: _Path) -> bool:
    # A key, or an effect that is a method, may hold dots of its own: `*` stands for all of it.
    for head in (path[0], "*"):
        if pattern == head and len(path) == 1:
            return True
        if len(path) > 1 and pattern.startswith(f"{head}.") and _matches(pattern[len(head) + 1 :], path[1:]):
            return True
    return False


def _children(legacy: Any, graph: Any) -> list[tuple[Any, Any, Any]] | None:
    if isinstance(legacy, Mapping) and isinstance(graph, Mapping):
        return [(key, legacy.get(key, MISSING), graph.get(key, MISSING)) for key in {**legacy, **graph}]
    if isinstance(legacy, list | tuple) and isinstance(graph, list | tuple):
        return [(at, *pair) for at, pair in enumerate(zip_longest(legacy, graph, fillvalue=MISSING))]
    return None


def _agree(rule: Rule, legacy: Any, graph: Any) -> bool:
    if rule == "facts" and isinstance(legacy, str) and isinstance(graph, str):
        return bool(legacy.strip()) == bool(graph.strip()) and facts(legacy) == facts(graph)
    try:
        if callable(rule):
            return bool(rule(legacy, graph))
        both_nan = legacy != legacy and graph != graph
        return isinstance(legacy, bool) == isinstance(graph, bool) and bool(legacy == graph or both_nan)
    except Exception:  # noqa: BLE001 - what cannot be compared is not known to match
        return False
