"""Finds the checkpoints that `prune` and `forget` must cover."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import sqlalchemy as sa

from turnout._app.dispatcher import wiring_of
from turnout._core.errors import ConfigError
from turnout._dispatch.checkpoints import Checkpoints
from turnout._store.hangs import patiently
from turnout._store.savers import open_checkpointer
from turnout._store.schema import workers
from turnout._store.store import Store


@contextmanager
def find_checkpoints(store: Store, config: Path, dispatcher: str | None) -> Iterator[Checkpoints | None]:
    """The official tables in the store's own database, or else the app's saver, if any worker has one."""
    with store.connection() as db:
        beside_the_store = sa.inspect(db).has_table("checkpoints")
        reports = db.execute(sa.select(workers.c.dispatcher, workers.c.report).distinct()).all()
    with patiently(), ExitStack() as stack:
        if beside_the_store:
            url = store.engine.url.render_as_string(hide_password=False)
            yield Checkpoints(stack.enter_context(open_checkpointer(url)))
        elif any(row.report.get("checkpoints") and dispatcher in (None, row.dispatcher) for row in reports):
            yield _of_the_app(config)
        else:
            yield None


def _of_the_app(config: Path) -> Checkpoints | None:
    from turnout._release.app import load_dispatcher
    from turnout._release.config import load_config

    if not config.exists():
        raise ConfigError(
            "Workers keep checkpoints outside the store, and only the app can reach them. "
            "Name its turnout.toml with --config. Nothing was deleted."
        )
    return wiring_of(load_dispatcher(load_config(config))).pipeline.checkpoints
