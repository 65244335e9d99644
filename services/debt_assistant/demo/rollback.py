"""Scene: an operator pulls a graph back from several worker processes."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any

from pydantic import SecretStr

from debt_assistant.assistant import Assistant
from debt_assistant.conversation.answer import AUTH
from debt_assistant.demo.stage import TURNOUT, SceneFailed, confirm
from debt_assistant.sandbox.samples import TENANT
from debt_assistant.settings import Settings
from debt_assistant.terminal import show
from turnout import ConversationKey

_WORKERS = 4
_TARGET_SECONDS = 0.5
_PATIENCE_SECONDS = 60


def timed_rollback(settings: Settings) -> None:
    """AUTH is rolled back on 4 worker processes, with no restart"""
    with tempfile.TemporaryDirectory(prefix="debt-demo-") as folder:
        store = f"sqlite:///{folder}/store.db"
        with _workers(settings.model_copy(update={"turnout_store_url": SecretStr(store)})) as workers:
            _engines(workers)
            _turnout(store, folder, "set", AUTH, "true")
            before = _engines(workers)
            started = time.perf_counter()
            report = _turnout(store, folder, "rollback", AUTH)
            command_seconds = time.perf_counter() - started
            after = _engines(workers)
    show(
        f"turnout rollback {AUTH}: {report['seconds']:.2f} s to the last confirmation "
        f"(target {_TARGET_SECONDS} s); {command_seconds:.2f} s with its start-up",
        "cyan",
    )
    confirm(
        before == ["graph"] * _WORKERS and report["confirmed"] == _WORKERS,
        f"{_WORKERS} workers were on the graph, and all confirmed the rollback",
    )
    confirm(after == ["legacy"] * _WORKERS, "legacy answered the next turn on every worker")


@contextmanager
def _workers(settings: Settings) -> Iterator[list[Connection]]:
    # A fork saves each worker the imports, but only Linux makes it safe.
    context = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing
    pipes, processes = [], []
    try:
        for _ in range(_WORKERS):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(settings, theirs), daemon=True)
            process.start()
            theirs.close()
            pipes.append(ours)
            processes.append(process)
        yield pipes
    finally:
        for process in processes:
            process.kill()
            process.join()


def _serve(settings: Settings, pipe: Connection) -> None:
    key = ConversationKey(TENANT, "debt", f"demo-{os.getpid()}")
    with Assistant(settings) as assistant:
        while pipe.poll(_PATIENCE_SECONDS):
            pipe.send(assistant.send(key, pipe.recv()).engine)


def _engines(workers: list[Connection]) -> list[str]:
    """Send each worker a message, and return the engine that answered it."""
    try:
        for worker in workers:
            worker.send("oi")
        return [worker.recv() if worker.poll(_PATIENCE_SECONDS) else "no answer" for worker in workers]
    except (EOFError, OSError) as error:
        raise SceneFailed("every worker kept running") from error


def _turnout(store: str, folder: str, *arguments: str) -> Any:
    command, environment = [TURNOUT, *arguments, "--json"], {**os.environ, "TURNOUT_STORE_URL": store}
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if ended.returncode:
        show(ended.stdout + ended.stderr)
        raise SceneFailed(f"turnout {arguments[0]} succeeded")
    return json.loads(ended.stdout)
