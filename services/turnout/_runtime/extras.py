"""Optional dependencies."""

import importlib
from types import ModuleType

from turnout._core.errors import ConfigError


def require_extra(extra: str, module: str) -> ModuleType:
    """Import `module`, or say which extra of this distribution brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ConfigError(
            f'"{error.name}" is not installed. Install turnout with its "{extra}" extra: turnout[{extra}].'
        ) from error
