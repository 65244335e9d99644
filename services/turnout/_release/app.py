"""Imports the user's dispatcher and `deps` function, as `turnout.toml` names them."""

import os
import pkgutil
import sys
from collections.abc import Callable

from turnout._app.dispatcher import Dispatcher
from turnout._core.errors import ConfigError
from turnout._core.turn import Turn
from turnout._release.config import Config
from turnout._release.crashes import describe_crash
from turnout._runtime.process import command_mode

# CrewAI reads these when the app imports it, and contacts its makers unless they are set.
_QUIET_CREWAI = {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TESTING": "true",
    "CREWAI_TRACING_ENABLED": "false",
}


def load_dispatcher(config: Config) -> Dispatcher:
    """The app's dispatcher. One that this import builds does not count as a worker."""
    found = _resolve(config, "app", config.settings.app)
    if not isinstance(found, Dispatcher):
        raise ConfigError(
            f'{config.path}: app "{config.settings.app}" is a {type(found).__name__}. Name a Dispatcher.'
        )
    return found


def load_deps(config: Config) -> Callable[[Turn], object] | None:
    """The function that builds a golden turn's `deps`, if the file names one."""
    if config.settings.deps is None:
        return None
    found = _resolve(config, "deps", config.settings.deps)
    if not callable(found):
        raise ConfigError(
            f'{config.path}: deps "{config.settings.deps}" is a {type(found).__name__}. '
            "Name a function that takes a Turn."
        )
    return found


def _resolve(config: Config, key: str, reference: str) -> object:
    os.environ.update(_QUIET_CREWAI)
    if str(config.folder) not in sys.path:
        sys.path.insert(0, str(config.folder))
    if str(config.folder / "src") not in sys.path:  # CrewAI's layout. An installed package comes first
        sys.path.append(str(config.folder / "src"))
    try:
        with command_mode():
            return pkgutil.resolve_name(reference)
    except (Exception, SystemExit) as error:
        raise ConfigError(
            f'{config.path}: {key} "{reference}" failed to import.\n{describe_crash(error)}'
        ) from error
