"""`turnout init`."""

from pathlib import Path

from turnout._cli.output import reporting
from turnout._core.errors import ConfigError

_TEMPLATE = Path(__file__).with_name("template")
_NEXT_STEPS = """
Next steps:
  turnout golden        play the golden conversations on both engines (needs turnout[eval])
  turnout status        see where each state stands
  turnout graph AUTH    draw the graph, as Mermaid
  MIGRATE_AUTH_TO_LANGGRAPH=true turnout explain AUTH acme:support:s-1

Then, for your own service:
  1. Put your process_turn behind the dispatcher in migration.py, and keep intercept=True.
  2. Set TURNOUT_STORE_URL, serve some turns, and see what they write: turnout effects --unmarked
  3. Mark each charge, and whatever else must not happen twice, with @effect.
  4. Write one state's graph, and shadow it: turnout set AUTH shadow
  5. With your service running, rehearse a rollback: turnout drill AUTH
  6. Move the state on, a step at a time: turnout promote AUTH. If it holds, it says what to do."""


def init() -> None:
    """Write a small working migration into the current folder. Never overwrites a file."""
    with reporting() as out:
        sources = {
            source.relative_to(_TEMPLATE): source
            for source in sorted(_TEMPLATE.rglob("*"))
            if source.suffix in (".py", ".toml", ".yaml")
        }
        if taken := [str(target) for target in sources if target.exists() or target.is_symlink()]:
            raise ConfigError(
                f"Nothing was written, because this folder already has {', '.join(taken)}. "
                "Run `turnout init` in an empty folder and copy what you need."
            )
        for target, source in sources.items():
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("xb") as file:
                    file.write(source.read_bytes())
            except OSError as error:
                raise ConfigError(f"{target}: cannot be written ({error.strerror}).") from None
            out.line(f"wrote {target}")
        out.line(_NEXT_STEPS)
