"""The labelled pairs, and the rule that splits them in half."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import yaml

HALVES = ("tuning", "held-out")


class Pair(NamedTuple):
    """`group` is the file's name. `kind` is "same", or how the two replies differ."""

    group: str
    scenario: str
    kind: str
    legacy: str
    graph: str


def pairs_of(half: str) -> Iterator[Pair]:
    """Each file's scenarios are sorted by the SHA-256 of their names, and the first half is for tuning."""
    for file in sorted(Path(__file__).parent.glob("*.yaml")):
        scenarios = yaml.safe_load(file.read_text(encoding="utf-8"))
        scenarios.sort(key=lambda scenario: sha256(scenario["name"].encode()).digest())
        middle = len(scenarios) // 2
        for scenario in scenarios[:middle] if half == "tuning" else scenarios[middle:]:
            for kind, graph in _replies(scenario):
                yield Pair(file.stem, scenario["name"], kind, scenario["legacy"], graph)


def _replies(scenario: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield from (("same", reply) for reply in scenario["same"])
    for kind, change in scenario["different"].items():
        if isinstance(change, str):
            yield kind, change
        else:
            part, replacement = change
            if scenario["same"][0].count(part) != 1:
                raise ValueError(f"{scenario['name']}: {part!r} is not once in the first rewording.")
            yield kind, scenario["same"][0].replace(part, replacement)
