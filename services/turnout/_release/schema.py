"""The base of every file format that users write, and the wording of their mistakes."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

Location = tuple[int | str, ...]

_WORDING = {
    "missing": "is required",
    "model_type": "must be a mapping of keys to values",
    "dict_type": "must be a mapping of keys to values",
    "list_type": "must be a list",
    "tuple_type": "must be a list",
    "string_type": "must be text, in quotes",
    "string_too_short": "must not be empty",
    "too_short": "must not be empty",
}


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or all of them when none is near."""
    by_lower = {name.lower(): name for name in known}
    if near := get_close_matches(word.lower(), by_lower, n=1):
        return f'Did you mean "{by_lower[near[0]]}"?'
    return f"Choose from: {', '.join(sorted(by_lower.values())) or '(none)'}."


class Section(BaseModel):
    """A part of a file in which every key must be known."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                advice = suggest(key, cls.model_fields)
                raise PydanticCustomError(
                    "unknown_key", "is not a known key. {advice}", {"key": key, "advice": advice}
                )
        return given


def first_mistake(error: ValidationError) -> tuple[Location, str]:
    """Where the first mistake is, and a sentence that names the place and the cause."""
    detail = error.errors()[0]
    location = tuple(part for part in detail["loc"] if part != "[key]")
    if detail["type"] == "unknown_key":
        location += (detail["ctx"]["key"],)
    # Positions count from 1, as turns do in reports.
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)
    cause = _WORDING.get(detail["type"], detail["msg"])
    cause = cause.removeprefix("Value error, ").replace("Input should", "must")
    return location, f"{place.lstrip('.') or 'the entry'} {cause}{'' if cause[-1] in '.?' else '.'}"
