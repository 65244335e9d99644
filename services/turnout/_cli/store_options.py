"""The options of the commands that work on the store."""

from __future__ import annotations

import os
import shlex
import sys
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnout._app.dispatcher import Dispatcher, store_link_of
from turnout._cli.output import DEFAULT_CONFIG
from turnout._core.errors import ConfigError
from turnout._release.output import Output

if TYPE_CHECKING:
    from turnout._store.store import Store

_NO_STORE = "No store is set. Set TURNOUT_STORE_URL, or pass --store, to the workers' store."

StoreOption = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="URL",
        envvar="TURNOUT_STORE_URL",
        help="The workers' store. Default: the app's own.",
    ),
]
DispatcherOption = Annotated[
    str | None, typer.Option("--dispatcher", metavar="NAME", help="Only this dispatcher. Default: all.")
]


def find_store(url: str | None, config: Path) -> Store:
    """The store that the command was given, or else the app's own. Only then is the app imported.

    An empty `url` is refused: it is a script's variable that was not set, and may have meant any store.
    """
    if url is None and (config != DEFAULT_CONFIG or config.exists()):
        from turnout._release.app import load_dispatcher
        from turnout._release.config import load_config

        try:
            url = store_of(load_dispatcher(load_config(config)))
        except ConfigError as error:
            raise ConfigError(f"{_NO_STORE}\nThe app could not be asked for its own: {error}") from None
    return open_store(url)


def store_option(store: Store, url: str | None, config: Path) -> str:
    """What to add to a suggested command, so that it reaches the store that this one did."""
    from turnout._store.address import address_of

    if not url:
        return "" if config == DEFAULT_CONFIG else f" --config {shlex.quote(str(config))}"
    return "" if url == os.environ.get("TURNOUT_STORE_URL") else f" --store {shlex.quote(address_of(store))}"


def open_store(url: str | None) -> Store:
    from turnout._store.store import Store

    if not url:
        raise ConfigError(_NO_STORE)
    store = Store(url)
    if store.engine.name == "sqlite" and not Path(file := str(store.engine.url.database)).exists():
        # A relative path, from the wrong folder, would otherwise look like a store where all is quiet.
        Output(sys.stderr).line(f"note: there was no store at {file}, so this is a new, empty one.", "yellow")
    return store


def store_of(app: Dispatcher) -> str | None:
    """The URL that the app's own code gave its dispatcher."""
    link = store_link_of(app)
    return link.url if link else None


def store_if_any(url: str | None, app: Dispatcher) -> AbstractContextManager[Store | None]:
    """The store that the command was given, or else the app's own, if it has one."""
    url = url or store_of(app)
    return closing(open_store(url)) if url else nullcontext()
