"""Checks the set-up, takes the port and runs the workers until a signal ends them."""

import asyncio
import gc
import logging
import os
import signal
import sys
import time
from contextlib import ExitStack, suppress
from socket import socket
from tempfile import TemporaryDirectory
from typing import Any, cast

import uvicorn
from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from agent_gateway.access import Access
from agent_gateway.configuration import load_configuration
from agent_gateway.debt.hosting import DebtSettings
from agent_gateway.sandboxes import shared_sandboxes
from agent_gateway.server import create_app
from turnout import ConfigError
from turnout.hosting import is_loopback, listen
from turnout.tracing import start_tracing

_BACKLOG = 2048
_ACCEPTED_AT_ONCE = 4
_SECONDS_FOR_A_SIBLING = 0.001
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_SWITCH_SECONDS = 0.025
_SECONDS_FOR_A_SIGN_OF_LIFE = 60  # a worker that imports crewai on a busy machine is silent for a while


class _Config(uvicorn.Config):
    def __setstate__(self, state: dict[str, Any]) -> None:
        """Runs in a worker before uvicorn starts, which hands SIGTERM on to this handler after draining."""
        vars(self).update(state)
        _exit_on_sigterm()


class _SharingLoop(asyncio.SelectorEventLoop):
    """Leaves the other workers their share of a burst of connections, which stay where they are accepted."""

    async def create_server(self, protocol_factory: Any, *arguments: Any, **options: Any) -> asyncio.Server:
        def after_a_pause() -> Any:
            time.sleep(_SECONDS_FOR_A_SIBLING)  # it may be waiting for a core
            return protocol_factory()

        # To asyncio, the backlog is both the length of the queue and how many it takes from it in one go.
        few = {**options, "backlog": _ACCEPTED_AT_ONCE}
        server = await super().create_server(after_a_pause, *arguments, **few)
        options["sock"].listen(options["backlog"])
        return server


class _Supervisor(Multiprocess):
    def __init__(self, config: uvicorn.Config, listener: socket, *, pins: bool) -> None:
        super().__init__(config, sockets=[listener])
        self._cores = sorted(os.sched_getaffinity(0)) if pins and sys.platform == "linux" else []

    def keep_subprocess_alive(self) -> None:
        for worker in self.processes:
            worker.child_conn.close()  # or a worker that dies while it is pinged costs the whole time-out
        super().keep_subprocess_alive()
        if len(self._cores) == len(self.processes):
            self._give_each_a_core()

    def _give_each_a_core(self) -> None:
        """A worker runs one thread at a time. Left free, the next often waits on a sibling's core.

        The threads that a worker starts later inherit its core.
        """
        for worker, core in zip(self.processes, self._cores, strict=True):
            with suppress(OSError):  # it has just died, or a sandbox forbids this
                os.sched_setaffinity(cast(int, worker.pid), {core})

    def terminate_all(self) -> None:
        for listener in self.sockets:
            listener.close()  # or new callers would queue, unanswered, for as long as the workers drain
        super().terminate_all()


def serve(host: str, port: int, workers: int) -> None:
    settings = DebtSettings.from_environment()
    if not (Access(settings).has_keys or is_loopback(host)):
        raise ConfigError(
            f'To listen on "{host}", set GATEWAY_API_KEYS. Without keys only loopback is served.'
        )
    start_tracing()
    load_configuration(settings.gateway_config)
    _exit_on_sigterm()
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        listener = stack.enter_context(listen(host, port, _BACKLOG))
        port = listener.getsockname()[1]
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        os.environ["TURNOUT_STORE_URL"] = settings.store_url  # for an app's own dispatcher
        os.environ.update(stack.enter_context(shared_sandboxes(settings, host, port)))
        if workers > 1 and not os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
            folder = stack.enter_context(TemporaryDirectory(prefix="metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        config = _Config(
            _start_app() if workers == 1 else f"{__name__}:{_start_worker.__name__}",
            factory=workers > 1,
            workers=workers,
            backlog=_BACKLOG,
            loop="auto" if workers == 1 else f"{__name__}:{_SharingLoop.__name__}",
            ws="none",
            access_log=False,
            log_level="warning",
            server_header=False,
            timeout_worker_healthcheck=_SECONDS_FOR_A_SIGN_OF_LIFE,
        )
        processes = "1 worker" if workers == 1 else f"{workers} workers"
        print(f"Serving on {url} with {processes}. Ctrl-C ends it.", flush=True)
        if workers == 1:
            uvicorn.Server(config).run([listener])
            return
        supervisor = _Supervisor(config, listener, pins=settings.gateway_pin_workers)
        supervisor.run()
        if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
            raise ConfigError("A worker could not start, for the reason above.")


def _exit_on_sigterm() -> Any:
    """Return the handler that this replaces. The default one would skip every clean-up."""
    return signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def _start_app() -> FastAPI:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("agent_gateway").setLevel(logging.INFO)
    _tune_for_many_threads()
    app = create_app()
    # Hundreds of turns in flight bring on full collections, and each would walk every imported module.
    gc.freeze()
    return app


def _tune_for_many_threads() -> None:
    """Python's defaults suit a few threads. Threads that start later inherit these."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)  # or each turn's objects are walked while it waits
    sys.setswitchinterval(_SWITCH_SECONDS)  # every thread that waits for the interpreter wakes this often
    if sys.platform == "linux":
        # A thread that is woken only to wait for the interpreter must not push aside one that is running.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _start_worker() -> FastAPI:
    drain = _exit_on_sigterm()  # while it starts, there is no turn to finish
    try:
        return _start_app()
    except ConfigError as error:
        print(error, file=sys.stderr, flush=True)
        # Any other status would have it started again. It leaves at once: the supervisor would wait out its
        # whole time-out for a sign of life from an interpreter that is shutting down.
        os._exit(STARTUP_FAILURE)
    finally:
        signal.signal(signal.SIGTERM, drain)
