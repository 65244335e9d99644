"""Whether a graph's outcome is the same as legacy's, and where it is not."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from turnout._core.errors import ConfigError
from turnout._parity.difference import Difference, Rewording
from turnout._parity.effects import effect_differences
from turnout._parity.places import FREE_WORDING, Place, Rules
from turnout._parity.values import differences
from turnout._runtime.callers import is_async

if TYPE_CHECKING:
    from turnout._core.outcome import Outcome

_FLAT_ROOTS = ("message", "next_state", "handoff")
_ROOTS = (*_FLAT_ROOTS, "context", "data", "effects")


class Comparison(NamedTuple):
    """`reworded` are the texts that passed "meaning" or "facts" without being equal, and so need a judge."""

    differences: tuple[Difference, ...]
    reworded: tuple[Rewording, ...] = ()


def compare(
    legacy: Outcome, graph: Outcome, *, rules: Rules = "exact", ignore: Iterable[str] = ()
) -> tuple[Difference, ...]:
    """Every difference, unmasked. Those under an `ignore` path are included, and marked as ignored.

    A single rule judges the message; a mapping gives a rule to each path and what is beneath it.
    """
    return compare_in_full(legacy, graph, rules=rules, ignore=ignore).differences


def compare_in_full(
    legacy: Outcome, graph: Outcome, *, rules: Rules = "exact", ignore: Iterable[str] = ()
) -> Comparison:
    """What `compare` finds, and the wording that it let pass. Both are unmasked."""
    ignore = ignore if isinstance(ignore, str) else tuple(ignore)
    check_rules(rules, ignore)
    top = Place.top(rules if isinstance(rules, Mapping) else {"message": rules}, ignore)
    found: list[Difference] = []
    for root in _ROOTS:
        place, old, new = top.child(root), getattr(legacy, root), getattr(graph, root)
        walk = effect_differences if root == "effects" and not callable(place.rule) else differences
        try:
            found += list(walk(place, old, new))
        except RecursionError:
            found.append(Difference(root, old, new, place.ignored))
    return Comparison(
        tuple(each for each in found if not isinstance(each, Rewording)),
        tuple(each for each in found if isinstance(each, Rewording)),
    )


def free_wording(rules: Rules) -> set[str]:
    """Which of "facts" and "meaning" are among these rules."""
    used = rules.values() if isinstance(rules, Mapping) else [rules]
    return {rule for rule in FREE_WORDING if rule in used}


def check_rules(rules: Rules, ignore: Iterable[str] = ()) -> None:
    """Raise ConfigError for a rule or a path that could never apply."""
    if isinstance(ignore, str):
        raise ConfigError(f"ignore takes a list of paths, not one string. Write ignore=[{ignore!r}].")
    by_path = rules if isinstance(rules, Mapping) else {"message": rules}
    for path, rule in by_path.items():
        _check_path("compare", path)
        if is_async(rule):
            raise ConfigError(f"compare has an async function for {path}. Use a plain function.")
        if not callable(rule) and rule not in ("exact", *FREE_WORDING):
            raise ConfigError(
                f'compare has the unknown rule {rule!r} for {path}. Use "exact", "facts", "meaning" or a '
                "function of legacy's value and the graph's."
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
