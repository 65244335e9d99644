"""Reads `agents.yaml` and each agent's three files. A mistake names its file, line and key."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from agent_gateway import guardrails, judges
from agent_gateway.template.own_tools import check_spelling
from turnout import ConfigError
from turnout.hosting import Section, as_data, first_mistake, read_entries, suggest

SHIPPED = Path(__file__).parent / "config" / "agents.yaml"

# Keys of the gateway whose file format this one follows.
_WHY_UNUSED = {
    "routing_config_path": "the agent's own rules route a message",
    "tools_config_path": "list an agent's tools under tools",
    "mcp_servers_config_path": "no MCP server is called. Wrap one in a tool of your own",
    "profile": "judges use ASSISTANT_MODEL",
    "fallback_on_block": "a judge never blocks or replaces a reply",
    "type": "a judge is llm or, for groundedness alone, deterministic. The model judges instead",
    "fail_on_negative": "only the sentiment judge reads it",
    "threshold": "the sentiment judge reads it only with fail_on_negative",
}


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


class _Judging(_Part):
    """What the judges file may say of all its judges, and each judge of itself."""

    enabled: bool = True
    fail_closed: bool = False
    max_context_chars: int | None = Field(default=None, ge=1)
    profile: str | None = None
    fallback_on_block: bool = False


class _Judge(_Judging):
    name: Annotated[str, _one_of(judges.NAMES)]
    threshold: float | None = Field(default=None, ge=0, le=1)
    type: str = "llm"
    fail_on_negative: bool = False

    def spec(self, panel: _Judging) -> judges.Judge:
        threshold = 0.7 if self.threshold is None else self.threshold
        if self.name == "sentiment":
            threshold = (self.threshold or judges.NEUTRAL) if self.fail_on_negative else 0
        return judges.Judge(
            self.name,
            threshold,
            fail_closed=(self if "fail_closed" in self.model_fields_set else panel).fail_closed,
            max_context_chars=self.max_context_chars or panel.max_context_chars,
            by_rule=self.type == "deterministic" and self.name == "groundedness",
        )


class _Judges(_Judging):
    judges: Annotated[list[_Judge], _once_each("name")] = Field(default_factory=list)


def _with_a_text_prefix(metadata: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(metadata.get("system_prefix") or "", str):
        raise ValueError("has a system_prefix that is not text. Put it in quotes")
    return metadata


class AgentEntry(_Part):
    agent_id: Annotated[str, _shaped(r"\w[\w.-]{0,63}", "must be 1 to 64 letters, digits or the signs _ . -")]
    prompt_policy_path: str
    guardrails_config_path: str
    judges_config_path: str
    name: str = ""
    description: str = ""
    metadata: Annotated[dict[str, Any], BeforeValidator(as_data), AfterValidator(_with_a_text_prefix)] = (
        Field(default_factory=dict)
    )
    tools: list[Annotated[str, AfterValidator(check_spelling)]] | None = None
    app: Annotated[str, _shaped(r"[\w.]+:[\w.]+", "must read module:attribute")] | None = None
    routing_config_path: str | None = None
    tools_config_path: str | None = None
    mcp_servers_config_path: str | None = None


class _Agents(_Part):
    default_agent_id: str | None = None
    agents: Annotated[list[AgentEntry], Field(min_length=1), _once_each("agent_id")]


@dataclass(frozen=True)
class AgentConfig:
    """One agent's entry, with what its files enable. `place` says where the entry is, for errors.

    `unused` are the keys that it gives and that have no effect here.
    """

    entry: AgentEntry
    place: str
    prompt_id: str
    prompt_version: str
    system_prefix: str
    input_codes: Sequence[str]
    output_codes: Sequence[str]
    judges: Sequence[judges.Judge]
    unused: Collection[str] = ()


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
    notes = list(_notes_on_unused(agents))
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
    active = [judge for judge in panel.judges if panel.enabled and judge.enabled]
    prefixes = filter(None, [entry.metadata.get("system_prefix"), prompt.system_prefix])
    return AgentConfig(
        entry=entry,
        place=listing.place(("agents", number, "app")),
        prompt_id=prompt.id,
        prompt_version=prompt.version,
        system_prefix="\n".join(dict.fromkeys(prefixes)),
        input_codes=[rail.code for rail in rails.input if rail.enabled],
        output_codes=[rail.code for rail in rails.output if rail.enabled],
        judges=[judge.spec(panel) for judge in active],
        unused=set(_unused(entry, panel, active)),
    )


def _unused(entry: AgentEntry, panel: _Judges, active: Sequence[_Judge]) -> Iterator[str]:
    paths = ("routing_config_path", "tools_config_path", "mcp_servers_config_path")
    yield from (key for key in paths if getattr(entry, key))
    for part in (panel, *active):
        yield from (key for key in ("profile", "fallback_on_block") if getattr(part, key))
    for judge in active:
        if judge.type != "llm" and not judge.spec(panel).by_rule:
            yield "type"
        if judge.name != "sentiment" and judge.fail_on_negative:
            yield "fail_on_negative"
        if judge.name == "sentiment" and judge.threshold and not judge.fail_on_negative:
            yield "threshold"


def _notes_on_unused(agents: Sequence[AgentConfig]) -> Iterator[str]:
    for key, why in _WHY_UNUSED.items():
        if ids := [agent.entry.agent_id for agent in agents if key in agent.unused]:
            yield f"{key} is not used ({', '.join(ids)}): {why}."
