"""Loads the operator's own tools, which an entry lists as `module:attribute`."""

import inspect
import pkgutil
import re
from collections.abc import Sequence

from langchain_core.tools import BaseTool, StructuredTool, Tool, tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from agent_gateway.template.tools import NAMES
from turnout import ConfigError
from turnout.hosting import describe_crash, suggest

_NAME = r"[A-Za-z0-9_-]{1,64}"  # what the providers accept


def load_own_tools(listed: Sequence[str]) -> list[BaseTool]:
    """The listed tools that are not built in, or a `ConfigError` that names the one at fault."""
    tools: dict[str, BaseTool] = {}
    for reference in dict.fromkeys(name for name in listed if name not in NAMES):
        try:
            found = _resolve(reference)
            for one in map(_as_tool, found if isinstance(found, list | tuple) else [found]):
                if one.name in NAMES or one.name in tools:
                    raise ConfigError(f'another tool is already named "{one.name}". Rename this one.')
                tools[one.name] = one
        except ConfigError as error:
            raise ConfigError(f'tools: "{reference}": {error}') from None
        except Exception as error:
            raise ConfigError(f'tools: "{reference}": failed to load.\n{describe_crash(error)}') from error
    return list(tools.values())


def check_spelling(name: str) -> str:
    """An item of `tools` as it is, or a `ValueError`. It imports nothing."""
    if name not in NAMES and not re.fullmatch(r"[\w.]+:[\w.]+", name):
        raise ValueError(
            f'"{name}" is not a built-in tool. {suggest(name, NAMES)} For your own, write module:attribute.'
        )
    return name


def _resolve(reference: str) -> object:
    module, _, path = check_spelling(reference).partition(":")
    try:
        found = pkgutil.resolve_name(f"{module}:")
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # the module is there, and something that it imports is not
        raise ConfigError(f'there is no module "{module}". Install it, or put it beside config/.') from None
    for attribute in path.split("."):
        if not hasattr(found, attribute):
            public = [name for name in dir(found) if not name.startswith("_")]
            raise ConfigError(f'{module} has no "{attribute}". {suggest(attribute, public)}')
        found = getattr(found, attribute)
    return found


def _as_tool(found: object) -> BaseTool:
    if inspect.isfunction(found) or inspect.ismethod(found):
        if not inspect.getdoc(found):
            raise ConfigError(f"{found.__name__} needs a docstring that tells the model when to use it.")
        found = tool(found)
    if not isinstance(found, BaseTool):
        raise ConfigError(
            f"it gives a {type(found).__name__}. Name a function, a LangChain tool, or a list of them."
        )
    if isinstance(found, StructuredTool | Tool) and found.func is None:
        raise ConfigError(f"{found.name} is async, and tools run on threads. Write it with a plain def.")
    if not re.fullmatch(_NAME, found.name):
        raise ConfigError(f'a model cannot call "{found.name}". Use 1 to 64 ASCII letters, digits, _ or -.')
    convert_to_openai_tool(found)  # an argument that has no JSON form fails here, and not in a turn
    return found
