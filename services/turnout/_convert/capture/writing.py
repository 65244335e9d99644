"""The text of `wording.py`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel

from turnout._convert.capture import specs
from turnout._convert.capture.probing import Probe
from turnout._convert.capture.wording import Fields, delegation, wording
from turnout._convert.literals import Construct, literal
from turnout._convert.moving.sources import is_crewai_tool
from turnout._convert.refusals import Refusal, Refused
from turnout._convert.stage.stage import Stage

_TEXT = '''"""What crewai {version} sent to the model besides the crew's own texts."""

from .runtime.specs import Delegation, ModelSpec, OutputSpec, Server, ToolSpec, Wording

WORDING = {wording}

MODELS: dict[str, ModelSpec] = {models}

TOOLS: dict[str, ToolSpec] = {tools}

OUTPUTS: dict[str, OutputSpec] = {outputs}
'''
_CLIENTS = ("OpenAICompletion", "OpenAICompatibleCompletion", "AnthropicCompletion")

# It is the same for every crew, and a process may convert many.
_wording: Fields = {}


@dataclass(frozen=True)
class Captured:
    """`marked_answer` is an answer with the marks in it at which CrewAI cuts one."""

    text: str
    marked_answer: str


def capture(stage: Stage, parts: Iterable[Any], *, delegates: bool) -> Captured:
    """`parts` are the user's tools, output models and models. Anything else among them is passed over."""
    parts = list(parts)
    llms = usable_models(parts)
    tools = {part.name: part for part in reversed(parts) if is_crewai_tool(type(part))}
    schemas = {
        part.__name__: part for part in parts if isinstance(part, type) and issubclass(part, BaseModel)
    }
    _wording.update(_wording or wording(Probe(stage)))
    fields = dict(_wording)
    if delegates:
        found, own_tools = delegation(Probe(stage), fields)
        fields["delegation"] = Construct("Delegation", found)
        tools |= dict(zip(found["tools"], own_tools, strict=True))
    if servers := _servers(llms.values()):
        fields["servers"] = servers
    probes = {name: Probe(stage, partial(_bare, llm)) for name, llm in llms.items()}
    models = {name: specs.model_spec(probe) for name, probe in probes.items()}

    def one_for_each(field: str) -> dict[str, Probe]:
        return {models[name][field]: probe for name, probe in probes.items()}

    outputs = {name: _output(schemas[name], one_for_each("schema_field"), fields) for name in sorted(schemas)}
    text = _TEXT.format(
        version=version("crewai"),
        wording=literal(Construct("Wording", fields)),
        models=_table("ModelSpec", models),
        tools=_table("ToolSpec", _tools(dict(sorted(tools.items())), one_for_each("provider").values())),
        outputs=_table("OutputSpec", outputs),
    )
    stop = next((spec["stop"] for spec in models.values() if spec["stop"]), "")
    return Captured(text, f"First this.\n{fields['answer_marker']} Answer {{mark}}. {stop} And more.")


def usable_models(parts: Iterable[Any]) -> dict[str, Any]:
    """The models among the parts, by name. Raises `Refused` for those that the runtime cannot ask."""
    from crewai import BaseLLM

    llms = {part.model: part for part in parts if isinstance(part, BaseLLM)}
    advice = 'Only Anthropic and OpenAI\'s protocol are converted. Try LLM("openai/NAME", base_url=...).'
    if others := [name for name, llm in llms.items() if type(llm).__name__ not in _CLIENTS]:
        raise Refused(*(Refusal(name, None, None, advice) for name in others))
    return dict(sorted(llms.items()))


def _bare(llm: Any) -> Any:
    """The same model with none of the user's settings, which stay in the moved code."""
    return type(llm)(model=llm.model, provider=llm.provider, api_key="scripted")


def _servers(llms: Iterable[Any]) -> dict[str, Construct]:
    from crewai.llms.providers.openai_compatible.completion import OPENAI_COMPATIBLE_PROVIDERS

    return {
        name: Construct(
            "Server",
            {
                "url": server.base_url,
                "url_variable": server.base_url_env,
                "key_variable": server.api_key_env,
                "default_key": server.default_api_key,
            },
        )
        for name, server in OPENAI_COMPATIBLE_PROVIDERS.items()
        if any(llm.provider == name for llm in llms)
    }


def _tools(tools: Mapping[str, Any], probes: Iterable[Probe]) -> dict[str, Fields]:
    found: dict[str, Fields] = {}
    for probe in probes if tools else ():
        for name, spec in zip(tools, specs.tool_specs(probe, list(tools.values())), strict=True):
            found.setdefault(name, spec)["offer"].update(spec["offer"])
    return found


def _output(schema: type[BaseModel], probes: Mapping[str, Probe], fields: Fields) -> Fields:
    found = {field: specs.output_spec(probe, schema, fields["request"]) for field, probe in probes.items()}
    return next(iter(found.values())) | {"request": {field: spec["request"] for field, spec in found.items()}}


def _table(kind: str, rows: Mapping[str, Fields]) -> str:
    return literal({name: Construct(kind, fields) for name, fields in rows.items()})
