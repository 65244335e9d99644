"""A place in an outcome, and what the rules and the ignored paths say about it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Rule = Literal["exact", "facts", "meaning"] | Callable[[Any, Any], bool]
Rules = Rule | Mapping[str, Rule]

FREE_WORDING = ("facts", "meaning")


@dataclass(frozen=True, slots=True, eq=False)
class Place:
    """`ahead` holds the paths that may yet match beneath: what is left of each, and the whole of it.

    Their third part says that it is a path to ignore, and not a key of `rules`.
    """

    rules: Mapping[str, Rule]
    ahead: tuple[tuple[str, str, bool], ...]
    rule: Rule = "exact"
    ignored: bool = False
    parent: Place | None = None
    key: str = ""

    @classmethod
    def top(cls, rules: Mapping[str, Rule], ignore: Iterable[str]) -> Place:
        ruled, ignored = ((path, path, False) for path in rules), ((path, path, True) for path in ignore)
        return cls(rules, (*ruled, *ignored))

    def child(self, key: object) -> Place:
        key = str(key)
        ahead, named, ignored = [], [], self.ignored
        for left, whole, ignores in self.ahead:
            # A key, or an effect that is a method, may hold dots of its own: `*` stands for all of it.
            for head in {key, "*"}:
                if left.startswith(f"{head}."):
                    ahead.append((left[len(head) + 1 :], whole, ignores))
                elif left == head and ignores:
                    ignored = True
                elif left == head:
                    named.append(whole)
        rule = self.rules[min(named, key=lambda path: path.count("*"))] if named else self.rule
        return Place(self.rules, tuple(ahead), rule, ignored, self, key)

    @property
    def terms(self) -> Hashable:
        """Equal for places at which the same values would be judged alike."""
        return self.ahead, id(self.rule), self.ignored

    @property
    def path(self) -> str:
        keys, place = [], self
        while place.parent is not None:
            keys.append(place.key)
            place = place.parent
        return ".".join(reversed(keys))
