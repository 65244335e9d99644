"""One thing that an audit found."""

import re
from dataclasses import dataclass
from typing import Literal

Kind = Literal["import", "process_turn", "requirement", "unreadable", "app", "traffic", "thread", "unchecked"]


@dataclass(frozen=True)
class Remark:
    """`file` is relative to the audited folder."""

    kind: Kind
    file: str
    line: int
    what: str

    @property
    def blocks(self) -> bool:
        """A thread is only pointed out, since it may never call an effect. So is having no store."""
        return self.kind not in ("thread", "unchecked")


def is_crewai(name: str) -> bool:
    """A module or a distribution of the CrewAI family, such as crewai.tools or crewai-tools."""
    return re.match(r"crewai(?:$|[._-](?:tools|core|cli)\b|\.)", name, re.IGNORECASE) is not None
