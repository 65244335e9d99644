"""The text of `wording.py`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from turnout._convert.capture import specs
from turnout._convert.capture.probing import Probe
from turnout._convert.capture.wording import Fields, delegation, trained, wording
from turnout._convert.literals import Construct, literal
from turnout._convert.moving.sources import is_crewai_tool
from turnout._convert.obstacles import is_supported
from turnout._convert.stage.stage import Stage
from turnout._convert.stage.stand_ins import is_machinery

TRAINING = Path("trained_agents_data.pkl")
_TEXT = '''"""What crewai {version} sent to the model besides the crew's own texts."""

from .runtime.specs import Alone, Delegation, ModelSpec, OutputSpec, Server, ToolSpec, Wording

WORDING = {wording}

MODELS: dict[str, ModelSpec] = {models}

TOOLS: dict[str, ToolSpec] = {tools}

OUTPUTS: dict[str, OutputSpec] = {outputs}
'''

# It is the same for every crew, and a process may convert many.
_wording: Fields = {}


def capture(stage: Stage, parts: Iterable[Any], *, delegates: bool) -> str:
    """`parts` are the user's tools, output models and models. Anything else among them is passed over."""
    from crewai import LLM, Agent, BaseLLM

    parts = list(parts)
    tools = {
        part.name: part for part in reversed(parts) if is_crewai_tool(type(part)) and not is_machinery(part)
    }
    schemas = {
        part.__name__: part for part in parts if isinstance(part, type) and issubclass(part, BaseModel)
    }
    _wording.update(_wording or wording(Probe(stage)))
    fields: Fields = _wording | {"alone": Construct("Alone", _wording["alone"])}
    named = {part.model: part for part in parts if isinstance(part, BaseLLM) and is_supported(part)}
    llms = dict(sorted(named.items())) or {fields["default_model"]: LLM(fields["default_model"])}
    if delegates:
        found, own_tools = delegation(Probe(stage), fields)
        fields["delegation"] = Construct("Delegation", found)
        tools |= dict(zip(found["tools"], own_tools, strict=True))
    if TRAINING.exists():
        roles = {part.role for part in parts if isinstance(part, Agent)}
        fields["trained"] = trained(Probe(stage), roles, fields["request"])
    if servers := _servers(llms.values()):
        fields["servers"] = servers
    probes = {name: Probe(stage, partial(_bare, llm)) for name, llm in llms.items()}
    models = {name: specs.model_spec(probe) for name, probe in probes.items()}

    def one_for_each(field: str) -> dict[str, Probe]:
        return {models[name][field]: probe for name, probe in probes.items()}

    outputs = {name: _output(schemas[name], one_for_each("schema_field"), fields) for name in sorted(schemas)}
    return _TEXT.format(
        version=version("crewai"),
        wording=literal(Construct("Wording", fields)),
        models=_table("ModelSpec", models),
        tools=_table("ToolSpec", _tools(dict(sorted(tools.items())), one_for_each("provider").values())),
        outputs=_table("OutputSpec", outputs),
    )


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
