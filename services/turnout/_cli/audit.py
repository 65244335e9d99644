"""`turnout audit`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnout._cli.output import DEFAULT_CONFIG, JsonOption, Status, reporting
from turnout._cli.store_options import StoreOption, store_if_any
from turnout._core.errors import ConfigError

if TYPE_CHECKING:
    from turnout._release.audit.remark import Remark


def audit(
    path: Annotated[Path, typer.Argument(help="A repository, a folder or a file.")] = Path(),
    exclude: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Paths to leave out.")] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also audit this app. Default: PATH/turnout.toml, if any."),
    ] = None,
    no_app: Annotated[bool, typer.Option("--no-app", help="Only read files; import nothing.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what still uses process_turn or crewai, with file and line. Exits 1 unless there is nothing."""
    with reporting(as_json) as out:
        from turnout._release.audit.tree import audit_tree

        files, findings = audit_tree(path, exclude or ())
        if config is None and (path / DEFAULT_CONFIG).is_file():
            config = path / DEFAULT_CONFIG
        if config and not no_app:
            findings += _of_the_app(config, store)
        blocking = [finding for finding in findings if finding.blocks]
        notes = [finding for finding in findings if not finding.blocks]
        if as_json:
            found = {"findings": list(map(asdict, blocking)), "notes": list(map(asdict, notes))}
            out.json({"clean": not blocking, "files": files, **found})
        else:
            for finding in (*blocking, *notes):
                label, style = ("", "red") if finding.blocks else ("note: ", "yellow")
                out.line(f"{finding.file}:{finding.line}: {label}{finding.what}", style)
            verdict = f"{len(blocking)} finding(s)" if blocking else "Clean"
            out.line(
                f"{verdict} in {files} file(s){' and the app' if config and not no_app else ''}.", "bold"
            )
    if blocking:
        raise typer.Exit(Status.FAIL)


def _of_the_app(config: Path, store: str | None) -> list[Remark]:
    from turnout._release.app import load_dispatcher
    from turnout._release.audit.app import audit_app
    from turnout._release.audit.remark import Remark
    from turnout._release.config import load_config

    settings = load_config(config)
    try:
        app = load_dispatcher(settings)
    except ConfigError as error:  # often for the very reason that the files show
        return [Remark("unreadable", config.name, 1, str(error))]
    with store_if_any(store, app) as opened:
        return list(audit_app(settings, app, opened))
