"""The format of a golden case, and the loading and filtering of a folder of them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from turnout._core.errors import ConfigError
from turnout._core.turn import ConversationKey
from turnout._release.config import Config
from turnout._release.golden.as_typed import input_data, spelt_data, whole_text
from turnout._release.golden.yaml_file import read_entries
from turnout._release.schema import Section, first_mistake, suggest


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return pattern


def _check_key(key: str) -> str:
    try:
        ConversationKey.parse(key)
    except ValueError:
        raise ValueError('must be "tenant:agent:session"') from None
    return key


_Text = Annotated[str, Field(min_length=1)]
_Prose = Annotated[str, BeforeValidator(whole_text)]
_Words = Annotated[_Text, BeforeValidator(whole_text)]
_Texts = Annotated[list[_Words], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
_Data = Annotated[Any, BeforeValidator(input_data)]
_Mapping = Annotated[dict[str, Any], BeforeValidator(input_data)]
_Expected = Annotated[dict[str, Any], BeforeValidator(spelt_data)]


class ExpectedEffect(Section):
    name: _Text
    args: _Expected = Field(default_factory=dict)


class Expect(Section):
    """What one turn must produce, on any engine. `declines` and `pauses` are asked of the graphs alone."""

    message: _Prose | None = None
    contains: _Texts = Field(default_factory=list)
    not_contains: _Texts = Field(default_factory=list)
    matches: Annotated[_Words, AfterValidator(_check_pattern)] | None = None
    next_state: _Text | None = None
    handoff: bool | None = None
    context: _Expected = Field(default_factory=dict)
    data: _Expected = Field(default_factory=dict)
    telemetry: _Expected = Field(default_factory=dict)
    effects: list[ExpectedEffect] | None = None
    judge: _Words | None = None
    continues_to: _Text | None = None
    declines: bool | None = None
    pauses: bool | None = None

    @model_validator(mode="after")
    def _refuse_blanks(self) -> Self:
        for name in sorted(self.model_fields_set):
            if getattr(self, name) is None:
                raise ValueError(f'gives "{name}" no value. Give it one, or remove it')
        return self

    @property
    def checks_nothing(self) -> bool:
        return not self.model_dump(exclude_defaults=True)


class Call(Section):
    """The answer to one call of an effect or a query."""

    name: _Text
    returns: Annotated[Any, BeforeValidator(spelt_data)] = None
    raises: _Words | None = None

    @model_validator(mode="after")
    def _one_answer(self) -> Self:
        if {"returns", "raises"} <= self.model_fields_set:
            raise ValueError('has both "returns" and "raises". Keep one')
        return self


class Step(Section):
    """One turn of a case."""

    user: _Prose
    calls: list[Call] = Field(default_factory=list)
    metadata: _Mapping = Field(default_factory=dict)
    attachments: list[_Data] = Field(default_factory=list)
    expect: Expect = Expect()


class Message(Section):
    role: Literal["user", "assistant"]
    content: _Prose


class Script(Section):
    """One conversation, as written in a file."""

    name: _Text
    category: _Text = "uncategorised"
    state: _Text
    key: Annotated[str, AfterValidator(_check_key)] = "golden:golden:golden"
    context: _Mapping = Field(default_factory=dict)
    history: list[Message] = Field(default_factory=list)
    deps: _Data = Field(default_factory=dict)
    turns: Annotated[list[Step], Field(min_length=1)]

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if all(step.expect.checks_nothing for step in self.turns):
            raise ValueError(f'"{self.name}" has no expectation. Add "expect" to one of its turns')
        return self


@dataclass(frozen=True)
class GoldenCase:
    """A conversation and where it was written. It prints as its name, so `ids=str` names a pytest case."""

    script: Script = field(repr=False)
    file: Path
    line: int
    config: Config = field(repr=False)

    @property
    def name(self) -> str:
        return self.script.name

    @property
    def category(self) -> str:
        return self.script.category

    @property
    def state(self) -> str:
        return self.script.state

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    def __str__(self) -> str:
        return self.name


def load_cases(config: Config) -> list[GoldenCase]:
    """Every case under the golden folder: at least one, each with a name of its own."""
    folder = config.folder / config.settings.golden
    if not folder.is_dir():
        raise ConfigError(f"{config.path}: golden names {folder}, which is not a folder.")
    cases: dict[str, GoldenCase] = {}
    for file in _case_files(folder, set()):
        for entry in read_entries(file):
            try:
                case = GoldenCase(Script.model_validate(entry.tree), file, entry.line_of(), config)
            except ValidationError as error:
                location, mistake = first_mistake(error)
                raise ConfigError(f"{file}:{entry.line_of(location)}: {mistake}") from None
            if (first := cases.setdefault(case.name, case)) is not case:
                raise ConfigError(
                    f'{case.place}: the name "{case.name}" is taken by {first.place}. Rename one.'
                )
    if not cases:
        raise ConfigError(f"{folder}: no golden cases. Add a .yaml file with a list of conversations.")
    return list(cases.values())


def _case_files(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """The YAML files under a folder. `rglob` would pass over linked and unreadable folders in silence."""
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise ConfigError(f"{folder}: cannot be read ({error.strerror}).") from None
    for path in paths:
        if path.is_dir():
            yield from _case_files(path, seen)
        elif path.name.startswith("."):  # Editors and macOS leave hidden companions beside files.
            continue
        elif path.suffix.lower() in (".yaml", ".yml"):
            yield path
        elif path.name.lower().endswith((".yaml.txt", ".yml.txt")):
            raise ConfigError(f'{path}: its cases would not be played. Remove ".txt" from its name.')


def select(
    cases: list[GoldenCase], *, categories: Sequence[str], states: Sequence[str], names: Sequence[str]
) -> list[GoldenCase]:
    """The cases that pass every kind of filter. A filter that matches nothing is a `ConfigError`."""
    filters: list[tuple[str, Sequence[str], Callable[[GoldenCase, str], bool]]] = [
        ("category", categories, lambda case, wanted: case.category == wanted),
        ("state", states, lambda case, wanted: case.state == wanted),
        ("name", names, lambda case, wanted: wanted.casefold() in case.name.casefold()),
    ]
    for kind, values, fits in filters:
        for value in values:
            if not any(fits(case, value) for case in cases):
                known = (getattr(case, kind) for case in cases)
                raise ConfigError(f'No golden case matches the {kind} "{value}". {suggest(value, known)}')
        cases = [case for case in cases if not values or any(fits(case, value) for value in values)]
    return cases
