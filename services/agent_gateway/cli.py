"""The `agent-gateway` command."""

import os
from pathlib import Path
from typing import Annotated

import typer

from service_commons.entry import new_app, run

app = new_app("Many agents and tenants behind one HTTP service.")


@app.command()
def serve(
    config: Annotated[Path | None, typer.Option(help="An agents.yaml. Default: the shipped agents.")] = None,
    host: Annotated[str, typer.Option(help="Beyond loopback needs GATEWAY_API_KEYS.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=64, help="Processes that share the store.")] = 1,
) -> None:
    """Serve the agents. With nothing set: on loopback, with SQLite, the scripted model and the sandboxes."""
    from agent_gateway import serving  # here, so that `--help` is quick and a missing extra is named

    if config:
        os.environ["GATEWAY_CONFIG"] = str(config)
    serving.serve(host, port, workers)


def main() -> None:
    run(app, "agent-gateway", "gateway")
