"""Warnings about how an app uses its marks. Each names the cure, once for a function."""

import logging
import sys
from collections.abc import Sequence

from turnout._core.outcome import EffectCall, EffectStatus
from turnout._journal.calls import Mark
from turnout._runtime.log import emit, warn_once


def repeat_dropped(mark: Mark, status: EffectStatus) -> None:
    if status != "performed":
        advice = (
            "It may have worked, so a second call got the first one's error and did not run. "
            "Name the errors that certainly did nothing with not_performed=, or mark it idempotent=True."
        )
        warn_once("effect.retry_dropped", advice, effect=mark.name)
    elif mark.key is None:
        advice = "An equal second call got the first one's result. If each is meant, mark it repeat=True."
        warn_once("effect.repeat_dropped", advice, effect=mark.name)


def check_deferred(described: Sequence[EffectCall], returned: Sequence[EffectCall]) -> None:
    advice = (
        "It did not run: .defer() only describes a call, and the outcome does not hold this one. "
        'If it must run, return it in "effects".'
    )
    for call in described:
        if call not in returned:
            warn_once("effect.discarded", advice, effect=call.name)


def outside_turn(name: str) -> None:
    advice = (
        "It is not protected. If a turn started it on another thread, use intercept=True or turnout.carry()."
    )
    warn_once("effect.outside_turn", advice, effect=name)


def key_after_the_turn(name: str) -> None:
    advice = "Its turn had ended, so its key protected nothing. Call it before the reply, or defer it."
    warn_once("effect.key_unchecked", advice, effect=name)


def called_too_late(name: str) -> None:
    """Logged every time, since each is work that was not done."""
    advice = (
        "It was refused, because a failed graph, a shadow run or a golden run started the calling task. "
        "Start a lasting worker outside any turn."
    )
    emit(logging.WARNING, "effect.too_late", effect=name, advice=advice)


def iterator_returned(name: str) -> None:
    advice = "An iterator can be read only once, so a later attempt runs this query again. Return a list."
    warn_once("query.not_recorded", advice, query=name)


def key_without_name(name: str) -> None:
    advice = f'Renaming this function would forget its keys. Write @effect(name="{name}", key=...).'
    warn_once("effect.unnamed", advice, effect=name)


def check_crewai() -> None:
    """Looks only at a CrewAI that the host has loaded."""
    version = getattr(sys.modules.get("crewai"), "__version__", "")
    major, _, rest = version.partition(".")
    minor = rest.partition(".")[0]
    if major.isdigit() and minor.isdigit() and (int(major), int(minor)) < (1, 11):
        advice = (
            "Before 1.11, CrewAI runs async tasks and agents with max_execution_time on threads that drop "
            "the turn, so a fallback can repeat their effects. Pass Dispatcher(intercept=True)."
        )
        warn_once("crewai.drops_turn", advice, version=version)
