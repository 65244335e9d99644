"""Where two lists of effects disagree. Their order means nothing."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any

from turnout._core.outcome import EffectCall
from turnout._parity.difference import Difference
from turnout._parity.places import Place
from turnout._parity.values import differences, fingerprint

# This many calls of one effect are compared each with each.
_FEW = 12


def effect_differences(
    place: Place, legacy: Sequence[EffectCall], graph: Sequence[EffectCall]
) -> Iterator[Difference]:
    old, new = Counter(call.name for call in legacy), Counter(call.name for call in graph)
    if old != new:
        ignored = all(place.child(name).ignored for name in (old - new) + (new - old))
        yield Difference("effects", sorted(old.elements()), sorted(new.elements()), ignored)
    old_args, new_args = _arguments_by_name(legacy), _arguments_by_name(graph)
    for name in sorted(old & new):
        at, ours, theirs = place.child(name), old_args[name], new_args[name]
        if max(len(ours), len(theirs)) > _FEW:
            excused, ours, theirs = _pair_agreeing(at, ours, theirs)
            yield from excused
        for start in range(0, min(len(ours), len(theirs)), _FEW):
            yield from _pair_most_alike(at, ours[start : start + _FEW], theirs[start : start + _FEW])


def _arguments_by_name(calls: Sequence[EffectCall]) -> dict[str, list[Any]]:
    by_name = defaultdict(list)
    for call in calls:
        by_name[call.name].append(call.args)
    return by_name


def _pair_agreeing(
    place: Place, legacy: list[Any], graph: list[Any]
) -> tuple[list[Difference], list[Any], list[Any]]:
    """The ignored differences of the calls that agree, and each side's other calls."""
    alike: dict[int, deque[int]] = defaultdict(deque)
    for at, new in enumerate(graph):
        alike[fingerprint(place, new, {})].append(at)
    excused, unpaired, left = [], [], dict(enumerate(graph))
    for old in legacy:
        candidates = alike[fingerprint(place, old, {})]
        for at in candidates:
            found = differences(place, old, left[at])
            if all(each.ignored for each in found):
                excused += found
                candidates.remove(at)
                del left[at]
                break
        else:
            unpaired.append(old)
    return excused, unpaired, list(left.values())


def _pair_most_alike(place: Place, legacy: list[Any], graph: list[Any]) -> Iterator[Difference]:
    pairs = [
        (i, j, differences(place, old, new)) for i, old in enumerate(legacy) for j, new in enumerate(graph)
    ]
    pairs.sort(key=lambda pair: (sum(not found.ignored for found in pair[2]), len(pair[2])))
    paired: dict[int, int] = {}
    for i, j, found in pairs:
        if i not in paired and j not in paired.values():
            paired[i] = j
            yield from found
