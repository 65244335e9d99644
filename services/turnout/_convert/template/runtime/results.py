"""What tasks, crews and agents give back."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any


@dataclass
class AgentFinish:
    """What a step callback is given: the agent's answer, and the model's whole text."""

    thought: str
    output: Any
    text: str


@dataclass
class AgentOutput:
    raw: str = ""
    pydantic: Any = None
    json_dict: Any = None

    @property
    def structured(self) -> Any:
        """The output model's instance, the dictionary of an `output_json` task, or None."""
        return self.json_dict if self.pydantic is None else self.pydantic

    @property
    def json(self) -> str | None:
        return None if self.json_dict is None else json.dumps(self.json_dict)

    def to_dict(self) -> dict[str, Any]:
        return dict(self.json_dict or (self.pydantic.model_dump() if self.pydantic else {}))

    def __getitem__(self, key: str) -> Any:
        if self.pydantic is not None and hasattr(self.pydantic, key):
            return getattr(self.pydantic, key)
        return self.to_dict()[key]

    def __str__(self) -> str:
        return str(self.structured or self.raw)


@dataclass
class TaskOutput(AgentOutput):
    name: str | None = None
    description: str = ""
    expected_output: str = ""
    agent: str = ""

    @property
    def summary(self) -> str:
        return " ".join(self.description.split(" ")[:10]) + "..."


@dataclass
class CrewOutput(AgentOutput):
    tasks_output: list[TaskOutput] = field(default_factory=list)
