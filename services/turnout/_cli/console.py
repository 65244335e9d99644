"""`turnout console`."""

import os
from contextlib import closing
from typing import Annotated

import typer

from turnout._cli.output import DEFAULT_CONFIG, ConfigOption, reporting
from turnout._cli.store_options import DispatcherOption, StoreOption, find_store
from turnout._runtime.extras import require_extra
from turnout._runtime.listening import listen, url_of


def console(
    host: Annotated[str, typer.Option(help="Beyond loopback, set TURNOUT_CONSOLE_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 8400,
    store: StoreOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
    dispatcher: DispatcherOption = None,
) -> None:
    """Serve the operators' web page: flags, traffic, differences, gates, and rolling back."""
    with reporting() as out:
        for module in ("jinja2", "python_multipart", "starlette", "uvicorn"):
            require_extra("console", module)
        import uvicorn

        from turnout._console.access import TOKEN_VARIABLE, Access
        from turnout._console.project import Project
        from turnout._console.web import Console

        access = Access(host, os.environ.get(TOKEN_VARIABLE, ""))
        with closing(Project(config)) as project:
            if not store:
                project.wait_for_app()  # so that two threads do not import it at once
            with closing(find_store(store or None, config)) as opened, listen(host, port) as listener:
                out.line(f"The console is at {url_of(host, listener)}/")
                page = Console(opened, project, access, dispatcher).app()
                options = uvicorn.Config(page, log_level="warning", server_header=False, ws="none")
                uvicorn.Server(options).run([listener])
