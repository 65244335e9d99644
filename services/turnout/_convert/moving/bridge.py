"""The one generated module that still imports CrewAI: the way to its ready-made tools."""

from collections.abc import Mapping

MODULE = "bridge"
ADAPTER = "Bridged"

_TEXT = '''"""Ready-made CrewAI tools, as LangChain tools.

This is the only module here that needs crewai, and `turnout audit` reports it. Replace each tool with a
function of your own, and delete the file.
"""

from typing import Any

{imports}
from langchain_core.tools import BaseTool

__all__ = {names}


class Bridged(BaseTool):
    inner: Any

    def __init__(self, inner: Any) -> None:
        super().__init__(
            inner=inner,
            name=inner.name,
            # Some versions put the tool's name and arguments before its description.
            description=inner.description.rpartition("Tool Description: ")[2],
            args_schema=inner.args_schema,
            return_direct=inner.result_as_answer,
        )

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        return self.inner.run(*args, **kwargs)
'''


def text(tools: Mapping[str, str]) -> str:
    """`tools` maps each name to the module that it comes from."""
    imports = "\n".join(f"from {tools[name]} import {name}" for name in sorted(tools))
    return _TEXT.format(imports=imports, names=sorted([*tools, ADAPTER]))
