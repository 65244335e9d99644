"""Reads `agents.yaml` and each agent's three files. A mistake names its file, line and key."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from agent_gateway import guardrails, judges
from agent_gateway.template.tools import NAMES as TOOLS
from turnout import ConfigError
from turnout.hosting import Section, as_data, first_mistake, read_entries, suggest

SHIPPED = Path(__file__).parent / "config" / "agents.yaml"


def _one_of(known: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            raise ValueError(f'"{name}" is not known here. {suggest(name, known)}')
        return name

    return AfterValidator(check)


def _shaped(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


def _once_each(key: str) -> AfterValidator:
    def check(items: list[Any]) -> list[Any]:
        names = [getattr(item, key) for item in items]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f'has the {key} "{twice}" twice. Keep one')
        return items

    return AfterValidator(check)


class _Part(Section):
    @model_validator(mode="before")
    @classmethod
    def _a_blank_value_is_left_out(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = cls.model_fields
        return {key: value for key, value in given.items() if key not in known or as_data(value) is not None}


class _Prompt(_Part):
    id: str = ""
    version: str = ""
    description: str = ""
    system_prefix: str


class _Input(_Part):
    code: Annotated[str, _one_of(guardrails.STAGES["input"])]
    enabled: bool = True


class _Output(_Input):
    code: Annotated[str, _one_of(guardrails.STAGES["output"])]


class _Guardrails(_Part):
    input: Annotated[list[_Input], _once_each("code")] = Field(default_factory=list)
    output: Annotated[list[_Output], _once_each("code")] = Field(default_factory=list)


class _Judge(_Part):
    name: Annotated[str, _one_of(judges.NAMES)]
    enabled: bool = True
    threshold: float = Field(default=0.7, ge=0, le=1)


class _Judges(_Part):
    judges: Annotated[list[_Judge], _once_each("name")] = Field(default_factory=list)


class AgentEntry(_Part):
    agent_id: Annotated[str, _shaped(r"\w[\w.-]{0,63}", "must be 1 to 64 letters, digits or the signs _ . -")]
    prompt_policy_path: str
    guardrails_config_path: str
    judges_config_path: str
    name: str = ""
    description: str = ""
    metadata: Annotated[dict[str, Any], BeforeValidator(as_data)] = Field(default_factory=dict)
    tools: list[Annotated[str, _one_of(TOOLS)]] | None = None
    app: Annotated[str, _shaped(r"[\w.]+:[\w.]+", "must read module:attribute")] | None = None


class _Agents(_Part):
    default_agent_id: str | None = None
    agents: Annotated[list[AgentEntry], Field(min_length=1), _once_each("agent_id")]


@dataclass(frozen=True)
class AgentConfig:
    """One agent's entry, with what its files enable. `place` says where the entry is, for errors."""

    entry: AgentEntry
    place: str
    prompt_id: str
    prompt_version: str
    system_prefix: str
    input_codes: Sequence[str]
    output_codes: Sequence[str]
    judges: Sequence[tuple[str, float]]


@dataclass(frozen=True)
class Configuration:
    """`root` is the folder that paths and `app` modules are found in. `notes` are for the operator."""

    root: Path
    default_agent_id: str
    agents: Sequence[AgentConfig]
    notes: Sequence[str]


_Content = TypeVar("_Content", bound=_Part)


class _File(Generic[_Content]):
    def __init__(self, path: Path, shape: type[_Content]) -> None:
        self._path = path
        entries = list(read_entries(path))
        if len(entries) != 1:
            raise ConfigError(f"{path}: must be one mapping, with the keys {', '.join(shape.model_fields)}.")
        self._entry = entries[0]
        try:
            self.content = shape.model_validate(self._entry.tree)
        except ValidationError as error:
            location, mistake = first_mistake(error)
            raise ConfigError(f"{self.place(location)}: {mistake}") from None

    def place(self, location: tuple[int | str, ...]) -> str:
        return f"{self._path}:{self._entry.line_of(location)}"


def load_configuration(path: Path | None) -> Configuration:
    """The agents that `path` lists or, for None, the shipped ones that can run here."""
    listing = _File(path or SHIPPED, _Agents)
    folder = (path or SHIPPED).absolute().parent.resolve()
    root = folder.parent if folder.name == "config" else folder
    agents = [_agent(listing, number, root) for number in range(len(listing.content.agents))]
    ids = [agent.entry.agent_id for agent in agents]
    default = listing.content.default_agent_id or ids[0]
    if default not in ids:
        place = listing.place(("default_agent_id",))
        raise ConfigError(f'{place}: default_agent_id "{default}" is not an agent. {suggest(default, ids)}')
    notes = []
    if path is None and find_spec("crewai") is None:
        agents = [agent for agent in agents if agent.entry.agent_id != "debt"]
        notes.append('debt is left out: its legacy engine needs crewai. pip install "turnout[crewai]"')
    return Configuration(root, default, agents, notes)


def _agent(listing: _File[_Agents], number: int, root: Path) -> AgentConfig:
    entry = listing.content.agents[number]

    def read(key: str, shape: type[_Content]) -> _Content:
        path = root / getattr(entry, key)
        if not path.is_file():
            place = listing.place(("agents", number, key))
            raise ConfigError(f"{place}: {key}: there is no file {path}. Paths start at {root}.")
        return _File(path, shape).content

    prompt = read("prompt_policy_path", _Prompt)
    rails = read("guardrails_config_path", _Guardrails)
    panel = read("judges_config_path", _Judges)
    return AgentConfig(
        entry=entry,
        place=listing.place(("agents", number, "app")),
        prompt_id=prompt.id,
        prompt_version=prompt.version,
        system_prefix=prompt.system_prefix,
        input_codes=[rail.code for rail in rails.input if rail.enabled],
        output_codes=[rail.code for rail in rails.output if rail.enabled],
        judges=[(judge.name, judge.threshold) for judge in panel.judges if judge.enabled],
    )
