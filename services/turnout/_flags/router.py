"""The table look-up from a conversation and its state to a decision."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from turnout._core.turn import ConversationKey
from turnout._flags.decision import Decision, Opinion, decide
from turnout._flags.standing import Standing, stand
from turnout._flags.values import ACCEPTED, parse
from turnout._runtime import log

_NO_ROUTE = Decision("legacy", "no_route")
_NO_LEGACY = Decision("graph", "no_legacy")
_ANY_KEY = ConversationKey("*", "*", "*")


class Values(Protocol):
    """A source's flags as they are now. None: it has never answered."""

    @property
    def name(self) -> str: ...

    @property
    def values(self) -> Mapping[str, str] | None: ...


class Given(NamedTuple):
    name: str
    values: Mapping[str, str]


ENVIRONMENT = Given("env", os.environ)


class _Reading(NamedTuple):
    raw: list[str | None]
    opinions: tuple[Opinion, ...]
    same_for_all: Decision | None


class Router:
    """Reads each routed state's flags from every source, and parses them only when they change."""

    def __init__(
        self,
        flags: Mapping[str, Sequence[str]],
        sources: Sequence[Values],
        has_legacy: bool,
        on_first_decision: Callable[[], None] | None = None,
    ) -> None:
        self.flags = flags
        self._sources = sources
        self._has_legacy = has_legacy
        self._on_first_decision = on_first_decision
        self._readings: dict[str, _Reading] = {}
        self._invalid: set[Opinion] = set()

    def with_sources(self, sources: Sequence[Values]) -> Router:
        return Router(self.flags, sources, self._has_legacy)

    def decide(self, key: ConversationKey, state: str) -> Decision:
        if notify := self._on_first_decision:
            self._on_first_decision = None
            notify()
        if state not in self.flags:
            return _NO_ROUTE
        if not self._has_legacy:
            return _NO_LEGACY
        reading = self._read(state)
        return reading.same_for_all or decide(reading.opinions, key, state)

    def standing(self, state: str) -> Standing:
        if state not in self.flags:
            return Standing("legacy", "no_route")
        if not self._has_legacy:
            return Standing("graph", "no_legacy")
        return stand(self.opinions(state))

    def opinions(self, state: str) -> tuple[Opinion, ...]:
        return self._read(state).opinions

    def _read(self, state: str) -> _Reading:
        flags = self.flags[state]
        raw: list[str | None] = []
        for source in self._sources:
            values = source.values
            for flag in flags:
                raw.append(None if values is None else values.get(flag, ""))
        reading = self._readings.get(state)
        if reading is None or reading.raw != raw:
            reading = self._readings[state] = self._interpret(state, raw)
        return reading

    def _interpret(self, state: str, raw: list[str | None]) -> _Reading:
        flags = self.flags[state]
        places = ((source.name, flag) for source in self._sources for flag in flags)
        opinions = []
        for (source, flag), value in zip(places, raw, strict=True):
            if value is None and flag == flags[0]:
                opinions.append(Opinion(flag, source, "false", answered=False))
            elif value and parse(value) != ():
                opinions.append(Opinion(flag, source, value))
        for opinion in opinions:
            if not opinion.valid and opinion not in self._invalid:
                self._invalid.add(opinion)
                log.emit(
                    logging.WARNING,
                    "flags.invalid",
                    flag=opinion.flag,
                    source=opinion.source,
                    value=opinion.value,
                    accepted=ACCEPTED,
                )
        rules = [rule for opinion in opinions for rule in parse(opinion.value) or ()]
        varies = any(rule.selective or rule.share is not None for rule in rules)
        return _Reading(raw, tuple(opinions), None if varies else decide(opinions, _ANY_KEY, state))
