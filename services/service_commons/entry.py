"""How both services' commands start: `.env` is loaded, and a set-up mistake is a message and status 2."""

import sys
from pathlib import Path

import typer
from dotenv import load_dotenv

from turnout import ConfigError


def new_app(about: str) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help=about)(lambda: None)  # without a callback, a lone command would lose its name
    return app


def run(app: typer.Typer, name: str, extras: str) -> None:
    try:
        _load_env_file()
        app(prog_name=name)
    except ConfigError as error:
        mistake = str(error)
    except ModuleNotFoundError as error:
        mistake = f'{error.name} is not installed. Install the extras: pip install "turnout[{extras}]"'
    typer.echo(mistake, err=True)
    sys.exit(2)


def _load_env_file() -> None:
    try:
        load_dotenv(Path(".env"), encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(".env is not UTF-8 text. Save it as UTF-8.") from None
